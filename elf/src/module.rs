//! What a crash report needs of a 64-bit ELF file: its code, its functions' names and its unwind tables.

use std::path::Path;

use object::elf::{PF_X, PT_LOAD};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};

use crate::fs::{FileSystem, ReadSeek};

type Cache = ReadCache<Box<dyn ReadSeek>>;
type Elf<'a> = ElfFile64<'a, Endianness, &'a Cache>;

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
    pub size: u64,
}

impl Module {
    /// Returns nothing unless `path` is a regular file that can be opened.
    pub fn open(fs: &dyn FileSystem, path: &Path) -> Option<Self> {
        // Opening a pipe or a device could block.
        if !fs.is_file(path) {
            return None;
        }
        Some(Self(ReadCache::new(fs.open(path).ok()?)))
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
    pub fn function_at(&self, address: u64) -> Option<String> {
        self.symbol_at(address, SymbolKind::Text)
    }

    /// The mangled name of the global variable that holds one of the file's own addresses.
    pub fn variable_at(&self, address: u64) -> Option<String> {
        self.symbol_at(address, SymbolKind::Data)
    }

    fn symbol_at(&self, address: u64, kind: SymbolKind) -> Option<String> {
        let elf = self.elf()?;
        let holders = elf.symbols().chain(elf.dynamic_symbols()).filter(|symbol| {
            symbol.kind() == kind && address.checked_sub(symbol.address()).is_some_and(|at| at < symbol.size())
        });
        // Of aliases such as `free` and `__libc_free`, the shortest is the one that people know.
        holders.filter_map(|symbol| symbol.name().ok()).min_by_key(|name| name.len()).map(str::to_owned)
    }
}
