//! The header and the program headers, from which everything else in a file is reached.

use object::Endianness;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader};
use whyfail_core::Version;

use super::code::{self, Parsed, UsedExtension};
use super::damage::{Damage, Result};
use super::dynamic::{Dynamic, Tags};
use super::fatbin::GpuCode;
use super::image::{Image, Segment};
use super::symbols::Symbols;
use crate::fs::ReadSeek;

/// How much of a file to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Headers,
    /// All that the loader reads.
    Symbols,
    Everything,
    /// Everything, and the extensions beyond this x86-64 level that the code uses.
    Code(u8),
}

impl Depth {
    /// For a CPU of this x86-64 level. One of the highest level runs all code, which then need not be read.
    pub fn for_cpu(level: Option<u8>) -> Self {
        level.filter(|&level| level < 4).map_or(Self::Everything, Self::Code)
    }
}

#[derive(Default)]
pub struct Elf {
    /// As `uname -m` prints it, but `i386` and `arm` for all their 32-bit kinds.
    pub arch: &'static str,
    /// An executable, which the loader refuses as a library.
    pub is_program: bool,
    pub interpreter: Option<String>,
    pub dynamic: Dynamic,
    /// The x86-64 level that a note declares as needed: 2 to 4, or less if there is none.
    pub level: u8,
    /// The newest comes first. It is empty unless the code was read.
    pub extensions: Vec<UsedExtension>,
    pub wants_executable_stack: bool,
    pub tls_bytes: u64,
    pub tls_alignment: u64,
    pub symbols: Symbols,
    pub gpu_code: GpuCode,
    /// The release that a part of cuDNN states in its data.
    pub cudnn_release: Option<Version>,
}

impl Elf {
    /// The x86-64 level that the note or the code calls for.
    pub fn needed_level(&self) -> u8 {
        let needed = self.extensions.iter().filter(|found| found.is_needed());
        needed.filter_map(|found| found.instruction.level).fold(self.level.max(1), u8::max)
    }
}

pub const ELF_MAGIC: &[u8] = b"\x7fELF";
pub const SCRIPT: &str = "a script";
pub const EMPTY: &str = "empty";
pub const MACH_O: &str = "a Mach-O file, for macOS";
pub const PE: &str = "a PE file, for Windows";

const OTHER_CONTENTS: &[(&[u8], &str)] = &[
    (b"#!", SCRIPT),
    (b"version https://git-lfs", "a Git LFS pointer"),
    (b"/* GNU ld script", "a linker script"),
    (b"INPUT", "a linker script"),
    (b"GROUP", "a linker script"),
    (b"\xcf\xfa\xed\xfe", MACH_O),
    (b"\xca\xfe\xba\xbe", MACH_O),
    (b"MZ", PE),
    (b"!<arch>", "a static archive"),
    (b"<", "an HTML or XML page"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"PK", "a zip archive"),
];

pub fn parse(source: &mut dyn ReadSeek, depth: Depth) -> Result<Elf> {
    let mut image = Image::new(source)?;
    let head = image.bytes(0, image.size.min(32))?;
    match head.strip_prefix(ELF_MAGIC) {
        Some([1, ..]) => parse_class::<FileHeader32<Endianness>>(image, depth),
        Some([2, ..] | []) => parse_class::<FileHeader64<Endianness>>(image, depth),
        Some(_) => Err(Damage::Malformed("its class is neither 32-bit nor 64-bit")),
        None => Err(Damage::Other(other_content(&head))),
    }
}

fn other_content(head: &[u8]) -> &'static str {
    match OTHER_CONTENTS.iter().find(|(magic, _)| head.starts_with(magic)) {
        Some((_, content)) => content,
        None if head.is_empty() => EMPTY,
        None if head.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => "text",
        None => "data of another kind",
    }
}

fn parse_class<H: FileHeader<Endian = Endianness>>(mut image: Image, depth: Depth) -> Result<Elf> {
    let header: H = image.record(0)?;
    let endian = header.endian().ok().filter(|_| header.is_supported());
    let endian = endian.ok_or(Damage::Malformed("its header names an unknown byte order or version"))?;
    image.endian = endian;
    if ![elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(endian)) {
        return Err(Damage::Other("an object file or core dump"));
    }
    if usize::from(header.e_phentsize(endian)) != size_of::<H::ProgramHeader>() {
        return Err(Damage::Malformed("its program headers have the wrong size"));
    }
    let headers: Vec<H::ProgramHeader> = image.table(header.e_phoff(endian).into(), header.e_phnum(endian).into())?;
    let of_type = |wanted| headers.iter().filter(move |header| header.p_type(endian) == wanted);
    let segment = |header: &H::ProgramHeader| Segment::of(header, endian);
    image.map(of_type(elf::PT_LOAD).map(segment).collect())?;

    let mut file = Elf { arch: architecture(&header, endian), ..Elf::default() };
    if let Some(interpreter) = of_type(elf::PT_INTERP).map(segment).find(|found| found.size > 0) {
        file.interpreter = Some(String::from_utf8_lossy(&image.string(interpreter.offset)?).into_owned());
    }
    file.wants_executable_stack = of_type(elf::PT_GNU_STACK).any(|stack| stack.p_flags(endian).0 & elf::PF_X.0 != 0);
    if let Some(tls) = of_type(elf::PT_TLS).next() {
        (file.tls_bytes, file.tls_alignment) = (tls.p_memsz(endian).into(), tls.p_align(endian).into());
    }
    if let Some(note) = of_type(elf::PT_GNU_PROPERTY).next().filter(|_| file.arch == "x86_64") {
        let Segment { offset, size, .. } = segment(note);
        file.level = needed_level::<H>(endian, note.p_align(endian), &image.bytes(offset, size)?).unwrap_or(0);
    }
    let dynamic = of_type(elf::PT_DYNAMIC).map(segment).find(|found| found.size > 0);
    let tags = dynamic.map(|found| Tags::read::<H>(&mut image, found)).transpose()?;
    if let Some(tags) = &tags {
        file.dynamic = Dynamic::read(&mut image, tags)?;
        if depth != Depth::Headers {
            file.symbols = Symbols::read(&mut image, &header, tags)?;
            file.cudnn_release = cudnn_release(&mut image, &file);
        }
    }
    file.is_program = header.e_type(endian) == elf::ET_EXEC || file.dynamic.is_pie;
    if matches!(depth, Depth::Everything | Depth::Code(_)) {
        // The loader never reads sections, so damage there is no fault.
        file.gpu_code = GpuCode::read(&mut image, &header).unwrap_or_default();
    }
    if let (Depth::Code(offered), "x86_64") = (depth, file.arch) {
        let (dynamic, symbols) = (&file.dynamic, &file.symbols);
        let parsed = Parsed { header: &header, segments: &headers, tags: tags.as_ref(), dynamic, symbols };
        file.extensions = code::uses(&mut image, &parsed, offered);
    }
    Ok(file)
}

fn architecture<H: FileHeader>(header: &H, endian: H::Endian) -> &'static str {
    match (header.e_machine(endian), header.is_class_64(), header.is_little_endian()) {
        (elf::EM_X86_64, true, _) => "x86_64",
        (elf::EM_X86_64, false, _) => "x32",
        (elf::EM_386, ..) => "i386",
        (elf::EM_AARCH64, ..) => "aarch64",
        (elf::EM_ARM, ..) => "arm",
        (elf::EM_PPC64, _, true) => "ppc64le",
        (elf::EM_PPC64, _, false) => "ppc64",
        (elf::EM_S390, ..) => "s390x",
        (elf::EM_RISCV, true, _) => "riscv64",
        (elf::EM_LOONGARCH, ..) => "loongarch64",
        (elf::EM_MIPS, ..) => "mips",
        _ => "unknown",
    }
}

fn needed_level<H: FileHeader>(endian: H::Endian, align: H::Word, notes: &[u8]) -> Option<u8> {
    let mut properties = NoteIterator::<H>::new(endian, align, notes).ok()?.next().ok()??.gnu_properties(endian)?;
    while let Some(property) = properties.next().ok()? {
        if property.pr_type() == elf::GNU_PROPERTY_X86_ISA_1_NEEDED {
            // One bit for each level, from the baseline up.
            return Some((property.data_u32(endian).ok()? & 0xf).checked_ilog2()? as u8 + 1);
        }
    }
    None
}

/// A file name in a wheel has only the major version. Each of these parts has a variable whose first three bytes are the
/// patch, minor and major numbers.
fn cudnn_release(image: &mut Image, file: &Elf) -> Option<Version> {
    const PARTS: [&str; 6] = ["graph", "ops_infer", "ops_train", "cnn_infer", "adv_infer", "adv_train"];
    let soname = file.dynamic.soname.as_deref().filter(|soname| soname.starts_with("libcudnn_"))?;
    let address = PARTS.iter().find_map(|part| file.symbols.address(&format!("cudnn_{part}_version")))?;
    let [patch, minor, major] = image.record::<[u8; 3]>(image.offset_of(address).ok()?).ok()?.map(u64::from);
    soname.ends_with(&format!(".so.{major}")).then(|| Version::from([major, minor, patch]))
}
