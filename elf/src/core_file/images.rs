//! The programs and libraries that a dumped process had loaded, and what the core file remembers of each.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{FileHeader64, NT_GNU_BUILD_ID, PF_X, PT_DYNAMIC, PT_LOAD, PT_PHDR, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use super::memory::Memory;
use super::notes::{FileMapping, Notes, words};

/// Keys of the auxiliary vector.
const AT_PHDR: u64 = 3;
const AT_ENTRY: u64 = 9;
const AT_EXECFN: u64 = 31;
const AT_SYSINFO_EHDR: u64 = 33;

/// The entry of a program's dynamic section that leads to the loader's list of libraries.
const DT_DEBUG: u64 = 21;

/// A core file has this much of the start of each ELF file, even where it leaves the code out.
pub(super) const HEAD_BYTES: u64 = 4096;
const PATH_BYTES: u64 = 4096;

/// A damaged list of libraries may be a cycle.
const MAX_LIBRARIES: usize = 4096;

pub(super) const VDSO: &str = "/linux-vdso.so.1";

/// One loaded file.
pub(super) struct Image {
    pub path: String,
    /// From its first byte to the end of its last mapping.
    pub addresses: Range<u64>,
    pub is_program: bool,
    /// What the core file shows of which build it is.
    pub fingerprint: Option<Fingerprint>,
    /// Its code, if the core file has its headers.
    pub code: Vec<Range<u64>>,
}

#[derive(PartialEq)]
pub(super) enum Fingerprint {
    BuildId(String),
    /// Its program headers, which differ wherever the sizes of two builds do.
    Layout(Vec<u8>),
    /// How far its dynamic section lies from its start, where the core file lacks the headers, as QEMU's do.
    Dynamic(u64),
    /// The same for the entry point of the program.
    Entry(u64),
    /// Where in the file its mapped code ends, if the core file is cut off before the headers. This is the weakest.
    CodeEnd(u64),
}

/// The start of an ELF file.
pub(super) struct Head<'a> {
    bytes: &'a [u8],
    header: &'a FileHeader64<LE>,
    segments: &'a [ProgramHeader64<LE>],
}

impl<'a> Head<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let header = FileHeader64::<LE>::parse(bytes).ok()?;
        Some(Self { bytes, header, segments: header.program_headers(LE, bytes).ok()? })
    }

    fn build_id(&self) -> Option<String> {
        let notes = self.segments.iter().filter_map(|segment| segment.notes(LE, self.bytes).ok()?);
        let id =
            notes.flatten().map_while(Result::ok).find(|it| it.name() == b"GNU" && it.n_type(LE) == NT_GNU_BUILD_ID)?;
        Some(id.desc().iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn layout(&self) -> Vec<u8> {
        object::pod::bytes_of_slice(self.segments).to_vec()
    }

    fn of_type(&self, kind: object::elf::ProgramType) -> impl Iterator<Item = &'a ProgramHeader64<LE>> {
        self.segments.iter().filter(move |segment| segment.p_type(LE) == kind)
    }

    /// The lowest of the file's own addresses.
    pub fn base(&self) -> u64 {
        self.of_type(PT_LOAD).map(|it| it.p_vaddr(LE).wrapping_sub(it.p_offset(LE))).next().unwrap_or(0)
    }

    /// How far its dynamic section lies from its start.
    fn dynamic(&self) -> Option<u64> {
        Some(self.of_type(PT_DYNAMIC).next()?.p_vaddr(LE).wrapping_sub(self.base()))
    }

    /// Whether the file that starts like this is the one that the core file remembers.
    pub fn fits(&self, fingerprint: &Fingerprint) -> bool {
        match fingerprint {
            Fingerprint::BuildId(id) => self.build_id().as_ref() == Some(id),
            Fingerprint::Layout(layout) => self.layout() == *layout,
            Fingerprint::CodeEnd(end) => self.of_type(PT_LOAD).any(|it| {
                let own = it.p_offset(LE).wrapping_add(it.p_filesz(LE));
                it.p_flags(LE) & PF_X == PF_X && own.div_ceil(HEAD_BYTES) == end.div_ceil(HEAD_BYTES)
            }),
            Fingerprint::Dynamic(offset) => self.dynamic() == Some(*offset),
            Fingerprint::Entry(offset) => self.header.e_entry(LE).wrapping_sub(self.base()) == *offset,
        }
    }
}

impl Image {
    fn new(memory: &Memory, path: String, addresses: Range<u64>, otherwise: Option<Fingerprint>) -> Self {
        let bytes = memory.bytes(addresses.start, HEAD_BYTES);
        let head = Head::parse(&bytes);
        let code = head.iter().flat_map(|head| {
            let bias = addresses.start.wrapping_sub(head.base());
            let code = head.of_type(PT_LOAD).filter(|it| it.p_flags(LE) & PF_X == PF_X);
            code.map(move |it| (bias.wrapping_add(it.p_vaddr(LE)), it.p_memsz(LE)))
        });
        let code = code.map(|(start, size)| start..start.saturating_add(size)).collect();
        let own =
            head.map(|head| head.build_id().map_or_else(|| Fingerprint::Layout(head.layout()), Fingerprint::BuildId));
        Self { path, addresses, is_program: false, fingerprint: own.or(otherwise), code }
    }
}

/// The loaded files in the order of their addresses. Without a list of them in the notes, the loader's own list is
/// followed, for which `program_head` gives the start of the program's file.
pub(super) fn images(memory: &Memory, notes: &Notes, program_head: impl Fn(&Image) -> Vec<u8>) -> Vec<Image> {
    let mut images =
        if notes.files.is_empty() { listed_by_loader(memory, notes, program_head) } else { mapped(memory, notes) };
    let vdso = notes.auxiliary(AT_SYSINFO_EHDR).and_then(|start| memory.segment_at(start));
    images.extend(vdso.map(|segment| Image::new(memory, VDSO.into(), segment.addresses.clone(), None)));
    images.sort_by_key(|image| image.addresses.start);
    images
}

fn mapped(memory: &Memory, notes: &Notes) -> Vec<Image> {
    // A linker may put several segments in a file's first page, and only the first of them starts the file.
    let is_same_load = |one: &FileMapping, next: &FileMapping| {
        one.path == next.path
            && (next.offset > 0 || one.offset == 0 && one.addresses.end - one.addresses.start <= 16 * HEAD_BYTES)
    };
    let valid: Vec<&FileMapping> = notes.files.iter().filter(|file| !file.addresses.is_empty()).collect();
    let image = |files: &[&FileMapping]| {
        let addresses = files[0].addresses.start.saturating_sub(files[0].offset)..files[files.len() - 1].addresses.end;
        let is_program = notes.auxiliary(AT_ENTRY).is_some_and(|entry| addresses.contains(&entry));
        let entry =
            notes.auxiliary(AT_ENTRY).filter(|_| is_program).map(|entry| Fingerprint::Entry(entry - addresses.start));
        let code =
            files.iter().find(|file| memory.segment_at(file.addresses.start).is_some_and(|segment| segment.is_code));
        let code_end = code.map(|file| file.offset.wrapping_add(file.addresses.end - file.addresses.start));
        let otherwise = entry.or(code_end.map(Fingerprint::CodeEnd));
        let image = Image { is_program, ..Image::new(memory, files[0].path.clone(), addresses, otherwise) };
        (!image.code.is_empty() || code.is_some()).then_some(image)
    };
    valid.chunk_by(|one, next| is_same_load(one, next)).filter_map(image).collect()
}

fn listed_by_loader(memory: &Memory, notes: &Notes, program_head: impl Fn(&Image) -> Vec<u8>) -> Vec<Image> {
    let Some((headers, entry)) = notes.auxiliary(AT_PHDR).zip(notes.auxiliary(AT_ENTRY)) else { return Vec::new() };
    let start = headers / HEAD_BYTES * HEAD_BYTES;
    let end = memory.segment_at(entry).map_or(entry, |segment| segment.addresses.end);
    let path = notes.auxiliary(AT_EXECFN).and_then(|at| memory.text(at, PATH_BYTES)).unwrap_or(notes.program.clone());
    let fingerprint = Fingerprint::Entry(entry.wrapping_sub(start));
    let program = Image { is_program: true, ..Image::new(memory, path, start..end, Some(fingerprint)) };
    let head = program_head(&program);
    let first = Head::parse(&head).filter(|head| head.of_type(PT_PHDR).count() > 0).and_then(|head| {
        let entries: Vec<u64> = words(&memory.bytes(start.wrapping_add(head.dynamic()?), HEAD_BYTES)).collect();
        let &[_, list] =
            entries.as_chunks().0.iter().take_while(|[tag, _]| *tag != 0).find(|[tag, _]| *tag == DT_DEBUG)?;
        memory.word(list.wrapping_add(8))
    });
    // Each `struct link_map` has the library's start, its name, its dynamic section and the next entry.
    let entries = std::iter::successors(first, |&entry| memory.word(entry.wrapping_add(24)).filter(|&next| next != 0));
    let library = |entry: u64| {
        let [start, name, dynamic] = [0, 8, 16].map(|at| memory.word(entry.wrapping_add(at)));
        let path = memory.text(name?, PATH_BYTES).filter(|path| path.contains('/') && path.contains(".so"))?;
        let end = memory.segment_at(dynamic?)?.addresses.end;
        Some(Image::new(memory, path, start?..end, Some(Fingerprint::Dynamic(dynamic?.wrapping_sub(start?)))))
    };
    entries.take(MAX_LIBRARIES).filter_map(library).chain([program]).collect()
}
