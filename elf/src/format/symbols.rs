//! The dynamic symbols: those that a file defines, and those that its relocations ask for.

use std::hash::{DefaultHasher, Hasher};

use object::read::elf::{FileHeader, Rel, Rela, Sym};
use object::{Endianness, U16, U32, elf};

use super::damage::{Damage, Result};
use super::dynamic::{Dynamic, HIDDEN, Tags};
use super::image::Image;

/// For each processor, the relocations that copy a variable and that place one in static TLS.
const SPECIAL_RELOCATIONS: &[(elf::Machine, u32, u32)] =
    &[(elf::EM_X86_64, 5, 18), (elf::EM_386, 5, 14), (elf::EM_AARCH64, 1024, 1030), (elf::EM_PPC64, 19, 73)];

/// Names may share their ends, but real ones do not add up to this many times their table.
const NAME_OVERLAP: usize = 16;

/// Version indexes up to this one mean "no version".
const UNVERSIONED: u16 = 1;

#[derive(Default)]
pub struct Symbols {
    names: Vec<u8>,
    /// Sorted by hash.
    exports: Vec<Export>,
    imports: Vec<Wanted>,
    /// Its own thread-local variables must lie in the area that is fixed when the process starts.
    pub uses_static_tls: bool,
    /// The loader calls some of its functions to choose among others, as a rule by what the CPU has.
    pub has_ifunc: bool,
}

#[derive(Clone, Copy)]
struct Name {
    hash: u32,
    start: u32,
    len: u32,
}

struct Export {
    name: Name,
    version: u16,
    address: u64,
}

struct Wanted {
    name: Name,
    version: u16,
}

/// A symbol that another file must define.
#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub name: &'a [u8],
    hash: u32,
    /// The version tag, and the library that had it at link time.
    pub version: Option<(&'a str, &'a str)>,
}

impl Import<'_> {
    /// Whether it is named as the symbols of Python's C API are.
    pub fn is_python_api(&self) -> bool {
        self.name.starts_with(b"Py") || self.name.starts_with(b"_Py")
    }
}

impl Symbols {
    pub(super) fn read<H: FileHeader<Endian = Endianness>>(image: &mut Image, header: &H, tags: &Tags) -> Result<Self> {
        let (Some(table), Some(strings)) = (tags.offset(image, elf::DT_SYMTAB)?, tags.offset(image, elf::DT_STRTAB)?)
        else {
            return Ok(Self::default());
        };
        let endian = image.endian;
        let relocations = relocations(image, header, tags)?;
        let referenced = relocations.iter().map(|&(symbol, _)| u64::from(symbol) + 1).max().unwrap_or(0);
        let count = hashed_count::<H>(image, tags)?.max(referenced);
        let entries: Vec<H::Sym> = image.table(table, count)?;
        let versions: Vec<U16<Endianness>> = match tags.offset(image, elf::DT_VERSYM)? {
            Some(at) => image.table(at, count)?,
            None => Vec::new(),
        };
        let names = image.bytes(strings, tags.value(elf::DT_STRSZ).unwrap_or(0))?;
        let mut symbols = Self { names, ..Self::default() };

        let special = SPECIAL_RELOCATIONS.iter().find(|(machine, ..)| *machine == header.e_machine(endian));
        let (copy, static_tls) = special.map(|&(_, copy, static_tls)| (copy, static_tls)).unzip();
        let mut is_wanted = vec![false; entries.len()];
        for (index, kind) in relocations {
            let is_own = index == 0 || !entries[index as usize].is_undefined(endian);
            is_wanted[index as usize] |= !is_own || Some(kind) == copy;
            symbols.uses_static_tls |= is_own && Some(kind) == static_tls;
            symbols.has_ifunc |= header.e_machine(endian) == elf::EM_X86_64 && kind == elf::R_X86_64_IRELATIVE.0;
        }

        let mut budget = symbols.names.len().saturating_mul(NAME_OVERLAP);
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.is_local()) {
            let name = symbols.name_at(entry.st_name(endian))?;
            budget = budget.checked_sub(name.len as usize).ok_or(Damage::Malformed("its symbols' names overlap"))?;
            let version = versions.get(index).map_or(UNVERSIONED, |version| version.get(endian));
            if !is_wanted[index] && !entry.is_undefined(endian) {
                symbols.has_ifunc |= entry.st_type() == elf::STT_GNU_IFUNC;
                symbols.exports.push(Export { name, version, address: entry.st_value(endian).into() });
            } else if is_wanted[index] && !entry.is_weak() {
                symbols.imports.push(Wanted { name, version: version & !HIDDEN });
            }
        }
        symbols.exports.sort_unstable_by_key(|export| export.name.hash);
        Ok(symbols)
    }

    pub fn imports<'a>(&'a self, own: &'a Dynamic) -> impl Iterator<Item = Import<'a>> {
        self.imports.iter().map(|wanted| Import {
            name: self.text(wanted.name),
            hash: wanted.name.hash,
            version: own.needs.get(&wanted.version).map(|need| (need.tag.as_str(), need.library.as_str())),
        })
    }

    /// Whether glibc's loader would bind `import` to this file.
    pub fn satisfies(&self, own: &Dynamic, import: Import) -> bool {
        self.named(import.name, import.hash).any(|export| {
            let (index, is_hidden) = (export.version & !HIDDEN, export.version & HIDDEN != 0);
            match import.version {
                Some(_) if index <= UNVERSIONED => !is_hidden,
                Some((tag, _)) => own.defines.get(&index).is_some_and(|defined| defined == tag),
                // A file from before the library had versions gets the oldest one, or else the default.
                None => index <= UNVERSIONED + 1 || !is_hidden,
            }
        })
    }

    pub fn address(&self, name: &str) -> Option<u64> {
        self.named(name.as_bytes(), hash(name.as_bytes())).next().map(|export| export.address)
    }

    pub fn exported_names(&self) -> impl Iterator<Item = &[u8]> {
        self.exports.iter().map(|export| self.text(export.name))
    }

    fn named(&self, name: &[u8], hash: u32) -> impl Iterator<Item = &Export> {
        let from_first = &self.exports[self.exports.partition_point(|export| export.name.hash < hash)..];
        let alike = from_first.iter().take_while(move |export| export.name.hash == hash);
        alike.filter(move |export| self.text(export.name) == name)
    }

    fn name_at(&self, start: u32) -> Result<Name> {
        let rest = self.names.get(start as usize..).unwrap_or_default();
        let len = memchr::memchr(0, rest).ok_or(Damage::Malformed("a symbol's name lies outside its string table"))?;
        Ok(Name { hash: hash(&rest[..len]), start, len: len as u32 })
    }

    fn text(&self, name: Name) -> &[u8] {
        &self.names[name.start as usize..][..name.len as usize]
    }
}

fn hash(name: &[u8]) -> u32 {
    let mut hasher = DefaultHasher::new();
    hasher.write(name);
    hasher.finish() as u32
}

/// The symbol and the type of each relocation that may name a symbol.
fn relocations<H: FileHeader<Endian = Endianness>>(
    image: &mut Image,
    header: &H,
    tags: &Tags,
) -> Result<Vec<(u32, u32)>> {
    let (endian, is_mips) = (image.endian, header.is_mips64el(image.endian));
    let calls_have_addends = tags.value(elf::DT_PLTREL) == Some(elf::DT_RELA.0 as u64);
    let mut found = Vec::new();
    for (table, size, relative, has_addends) in [
        (elf::DT_RELA, elf::DT_RELASZ, tags.value(elf::DT_RELACOUNT), true),
        (elf::DT_REL, elf::DT_RELSZ, tags.value(elf::DT_RELCOUNT), false),
        (elf::DT_JMPREL, elf::DT_PLTRELSZ, None, calls_have_addends),
    ] {
        let Some(size) = tags.value(size).filter(|&size| size > 0) else { continue };
        let Some(start) = tags.offset(image, table)? else { continue };
        let width = if has_addends { size_of::<H::Rela>() } else { size_of::<H::Rel>() } as u64;
        // The relative ones come first, and are most of the table.
        let skipped = relative.unwrap_or(0).min(size / width);
        let (start, count) = (start.saturating_add(skipped * width), size / width - skipped);
        if has_addends {
            let entries: Vec<H::Rela> = image.table(start, count)?;
            found.extend(entries.iter().map(|entry| (entry.r_sym(endian, is_mips), entry.r_type(endian, is_mips).0)));
        } else {
            let entries: Vec<H::Rel> = image.table(start, count)?;
            found.extend(entries.iter().map(|entry| (entry.r_sym(endian), entry.r_type(endian).0)));
        }
    }
    Ok(found)
}

/// No tag gives the number of symbols; it follows from the hash table.
fn hashed_count<H: FileHeader>(image: &mut Image, tags: &Tags) -> Result<u64> {
    let endian = image.endian;
    let words = |image: &mut Image, at, count| -> Result<Vec<u64>> {
        Ok(image.table::<U32<Endianness>>(at, count)?.iter().map(|word| word.get(endian).into()).collect())
    };
    let Some(table) = tags.offset(image, elf::DT_GNU_HASH)? else {
        return tags.offset(image, elf::DT_HASH)?.map_or(Ok(0), |table| Ok(words(image, table, 2)?[1]));
    };
    let head = words(image, table, 3)?;
    let (bucket_count, first, filter_words) = (head[0], head[1], head[2]);
    let buckets = table + 16 + filter_words * size_of::<H::Word>() as u64;
    let Some(last_chain) = words(image, buckets, bucket_count)?.into_iter().max().filter(|&last| last >= first.max(1))
    else {
        return Ok(0);
    };
    let start = buckets + 4 * (bucket_count + last_chain - first);
    let chain = words(image, start, (image.size.saturating_sub(start) / 4).min(1 << 12))?;
    let len = chain.iter().position(|word| word & 1 == 1).ok_or(Damage::Malformed("its hash table never ends"))?;
    Ok(last_chain + len as u64 + 1)
}
