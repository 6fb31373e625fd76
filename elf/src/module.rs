//! What a crash report needs of a 64-bit ELF file: its code, its functions' names and its unwind tables.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use flate2::read::ZlibDecoder;
use object::elf::{PF_X, PT_LOAD};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{
    Architecture, CompressionFormat, Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef, SymbolKind,
};

use crate::fs::{FileSystem, ReadSeek};

type Cache = ReadCache<Box<dyn ReadSeek>>;
type Elf<'a> = ElfFile64<'a, Endianness, &'a Cache>;

/// Kernels for x86-64 have pages of the first size, and those for Arm of any.
const PAGE_SIZES: [u64; 3] = [4 << 10, 16 << 10, 64 << 10];
/// A compressed section is unpacked only this far.
const UNPACKED_BYTES: u64 = 2 << 30;

/// A 64-bit program or library that a process has mapped. Only the parts that are asked for are read, once each.
///
/// Of any other file, the methods find nothing.
pub struct Module(Cache);

/// A segment that holds code.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CodeSegment {
    /// Where it starts in the file.
    pub offset: u64,
    /// Where it starts in the file's own addresses.
    pub address: u64,
    /// Its size in the file, in bytes.
    pub(crate) size: u64,
}

impl Module {
    /// Returns nothing unless `path` is a regular file that can be opened.
    pub fn open(fs: &dyn FileSystem, path: &Path) -> Option<Self> {
        // Opening a pipe or a device could block.
        if !fs.is_file(path) {
            return None;
        }
        fs.open(path).ok().map(Self::of)
    }

    pub(crate) fn of(file: Box<dyn ReadSeek>) -> Self {
        Self(ReadCache::new(file))
    }

    fn elf(&self) -> Option<Elf<'_>> {
        Elf::parse(&self.0).ok()
    }

    /// The executable segments.
    pub fn code_segments(&self) -> Vec<CodeSegment> {
        let Some(elf) = self.elf() else { return Vec::new() };
        let endian = elf.endian();
        let headers = elf.elf_program_headers().iter();
        let code = headers.filter(|it| it.p_type(endian) == PT_LOAD && it.p_flags(endian) & PF_X == PF_X);
        code.map(|it| CodeSegment {
            offset: it.p_offset(endian),
            address: it.p_vaddr(endian),
            size: it.p_filesz(endian),
        })
        .collect()
    }

    /// The address that the file's own tables use for the code at `offset`.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.code_segments().into_iter().find_map(|segment| {
            let within = offset.checked_sub(segment.offset).filter(|&within| within < segment.size)?;
            segment.address.checked_add(within)
        })
    }

    /// A section's address and content.
    pub fn section(&self, name: &str) -> Option<(u64, &[u8])> {
        let elf = self.elf()?;
        let section = elf.section_by_name(name)?;
        Some((section.address(), section.data().ok()?))
    }

    /// The mangled name of the function at one of the file's own addresses.
    pub(crate) fn function_at(&self, address: u64) -> Option<String> {
        self.symbol_at(address, SymbolKind::Text)
    }

    /// The mangled name of the global variable that holds one of the file's own addresses.
    pub fn variable_at(&self, address: u64) -> Option<String> {
        self.symbol_at(address, SymbolKind::Data)
    }

    fn symbol_at(&self, address: u64, kind: SymbolKind) -> Option<String> {
        // Of aliases such as `free` and `__libc_free`, the shortest is the one that people know.
        self.symbols_at(address, kind)
            .into_iter()
            .map(|(_, name)| name)
            .min_by_key(|name| name.len())
            .map(str::to_owned)
    }

    /// The file's own address of the byte that lies `offset` into a mapping of its code, which the kernel says has
    /// `size` bytes. Nothing if the file's code has another size.
    pub fn mapped_address(&self, offset: u64, size: u64) -> Option<u64> {
        self.mappings().into_iter().find(|pages| pages.end - pages.start == size)?.start.checked_add(offset)
    }

    /// The bytes at one of the file's own addresses, as many as its longest instruction has.
    pub fn instruction_at(&self, address: u64) -> Vec<u8> {
        self.code_at(address, if self.architecture() == Some("aarch64") { 4 } else { 15 })
    }

    /// Fewer than `len` bytes at the end of a segment.
    pub(crate) fn code_at(&self, address: u64, len: u64) -> Vec<u8> {
        let read = |segment: CodeSegment| {
            let within = address - segment.address;
            (&self.0).read_bytes_at(segment.offset.checked_add(within)?, len.min(segment.size - within)).ok()
        };
        self.code_segment_at(address).and_then(read).unwrap_or_default().to_vec()
    }

    pub(crate) fn code_segment_at(&self, address: u64) -> Option<CodeSegment> {
        self.code_segments().into_iter().find(|it| address.checked_sub(it.address).is_some_and(|at| at < it.size))
    }

    /// The pages that the code takes, for each size of page.
    pub(crate) fn mappings(&self) -> Vec<Range<u64>> {
        let sizes = if self.architecture() == Some("aarch64") { &PAGE_SIZES[..] } else { &PAGE_SIZES[..1] };
        let pages =
            |page: u64, code: &Range<u64>| Some(code.start / page * page..code.end.checked_next_multiple_of(page)?);
        let code = self.loaded(true);
        sizes.iter().flat_map(|&page| code.iter().filter_map(move |code| pages(page, code))).collect()
    }

    pub(crate) fn is_code(&self, address: u64) -> bool {
        self.loaded(true).iter().any(|code| code.contains(&address))
    }

    /// The lowest of the file's own addresses.
    pub(crate) fn base(&self) -> Option<u64> {
        self.loaded(false).iter().map(|segment| segment.start).min()
    }

    /// The addresses of the segments. A debug file has them too, although it lacks their content.
    fn loaded(&self, only_code: bool) -> Vec<Range<u64>> {
        let Some(elf) = self.elf() else { return Vec::new() };
        let endian = elf.endian();
        let headers = elf.elf_program_headers().iter();
        let loaded =
            headers.filter(|it| it.p_type(endian) == PT_LOAD && (!only_code || it.p_flags(endian) & PF_X == PF_X));
        loaded.map(|it| it.p_vaddr(endian)..it.p_vaddr(endian).saturating_add(it.p_memsz(endian))).collect()
    }

    /// What `objcopy --only-keep-debug` writes.
    pub(crate) fn is_debug_file(&self) -> bool {
        self.elf().is_some_and(|elf| elf.section_by_name(".text").is_some_and(|text| text.file_range().is_none()))
    }

    pub(crate) fn architecture(&self) -> Option<&'static str> {
        match self.elf()?.architecture() {
            Architecture::X86_64 => Some("x86_64"),
            Architecture::Aarch64 => Some("aarch64"),
            _ => None,
        }
    }

    /// The build id in lower-case hexadecimal.
    pub(crate) fn build_id(&self) -> Option<String> {
        Some(self.elf()?.build_id().ok()??.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// A section's content, which may be compressed with zlib, as Debian's and Fedora's debug files are.
    pub(crate) fn unpacked_section(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let section = self.elf()?.section_by_name(name)?.compressed_data().ok()?;
        let mut unpacked = Vec::new();
        match section.format {
            CompressionFormat::None => return Some(section.data.into()),
            CompressionFormat::Zlib => {
                ZlibDecoder::new(section.data).take(UNPACKED_BYTES).read_to_end(&mut unpacked).ok()?
            }
            _ => return None,
        };
        Some(unpacked.into())
    }

    pub(crate) fn symbol_address(&self, name: &str) -> Option<u64> {
        let elf = self.elf()?;
        let mut symbols = elf.dynamic_symbols().chain(elf.symbols());
        symbols.find(|symbol| symbol.is_definition() && symbol.name() == Ok(name)).map(|symbol| symbol.address())
    }

    pub(crate) fn function_start(&self, address: u64) -> Option<u64> {
        self.symbols_at(address, SymbolKind::Text).first().map(|&(start, _)| start)
    }

    /// The start and the name of each symbol that covers the address.
    fn symbols_at(&self, address: u64, kind: SymbolKind) -> Vec<(u64, &str)> {
        let Some(elf) = self.elf() else { return Vec::new() };
        let holders = elf.symbols().chain(elf.dynamic_symbols()).filter(|symbol| {
            symbol.kind() == kind && address.checked_sub(symbol.address()).is_some_and(|at| at < symbol.size())
        });
        holders.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?))).collect()
    }
}
