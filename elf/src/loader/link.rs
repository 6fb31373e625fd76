//! What the loader checks once the files are found: versions, symbols, and what each file asks of the machine.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use whyfail_core::Version;
use whyfail_core::bundle::quoted;

use super::fault::{Fault, Provider};
use super::files::Binary;
use super::process::{Content, Object, Process};
use super::system::{newest, numbered};
use crate::format::{Elf, Import, Need};
use crate::paths::tidy;

/// Enough to show the pattern; a mismatched C++ library can lack thousands.
const MAX_SYMBOLS_PER_FILE: usize = 20;
const MAX_SYMBOLS_PER_LINE: usize = 8;
const MAX_OTHER_ABI_SYMBOLS: usize = 3;

/// Most of an environment's files stand on the same large libraries, whose symbols need looking up only once.
#[derive(Default)]
pub struct Linker {
    /// For each file that had all its symbols, the files that gave them.
    providers: RefCell<HashMap<*const Binary, BTreeSet<*const Binary>>>,
}

impl Linker {
    /// The faults of the objects from `first` on. `is_supplied` excuses a symbol that no loaded file defines.
    pub fn faults(&self, process: &Process, first: usize, is_supplied: &mut dyn FnMut(Import) -> bool) -> Vec<Fault> {
        let (system, mut faults) = (process.search.system, Vec::new());
        let files = || process.objects[first..].iter().filter_map(|object| Some((object, object.binary()?)));
        for (object, binary) in files() {
            let (path, level) = (object.path.clone(), binary.elf.level);
            if binary.is_unmappable && system.local().is_some() {
                faults.push(Fault::Unmappable { path });
            } else if system.level.is_some_and(|offered| level > offered) {
                faults.push(Fault::Level { path, level });
            }
            // musl knows no symbol versions.
            if !process.search.loader.is_musl {
                faults.extend(missing_versions(process, object, &binary.elf));
            }
        }
        // The loader stops at a missing library or version. Going on would report each of its symbols as well.
        let lacks_version = faults.iter().any(|fault| matches!(fault, Fault::Version { .. }));
        if !lacks_version && !process.objects.iter().any(|object| matches!(object.content, Content::Failed)) {
            for (object, binary) in files() {
                faults.extend(self.missing_symbols(process, object, binary, is_supplied));
            }
        }
        faults
    }

    fn missing_symbols(
        &self,
        process: &Process,
        object: &Object,
        binary: &Rc<Binary>,
        is_supplied: &mut dyn FnMut(Import) -> bool,
    ) -> Vec<Fault> {
        let mut scope: Vec<&Rc<Binary>> = process.objects.iter().filter_map(Object::binary).collect();
        let is_loaded = |provider: &*const Binary| scope.iter().any(|loaded| Rc::as_ptr(loaded) == *provider);
        if self.providers.borrow().get(&Rc::as_ptr(binary)).is_some_and(|providers| providers.iter().all(is_loaded)) {
            return Vec::new();
        }
        // A library that was not read might define any symbol, except NVIDIA's driver, which defines only `cu…`.
        let is_known_for = |symbol: &[u8]| {
            let mut unread = process.objects.iter().filter(|object| object.elf().is_none());
            unread.all(|object| object.answers_to("libcuda.so.1") && !symbol.starts_with(b"cu"))
        };
        let (mut providers, mut missing, mut is_complete) = (BTreeSet::new(), Vec::new(), true);
        for mut import in binary.elf.symbols.imports(&binary.elf.dynamic) {
            import.version = import.version.filter(|_| !process.search.loader.is_musl);
            if let Some(at) = scope.iter().position(|loaded| defines(&loaded.elf, import)) {
                providers.insert(Rc::as_ptr(scope[at]));
                // A few libraries define most symbols, so the last one that did is asked first. The order does not matter.
                scope[..=at].rotate_right(1);
                continue;
            }
            is_complete = false;
            let expected_in = import.version.and_then(|(_, library)| process.named(library));
            let is_provable =
                expected_in.map_or(is_known_for(import.name), |index| process.objects[index].elf().is_some());
            if is_provable && !is_supplied(import) && missing.len() < MAX_SYMBOLS_PER_FILE {
                missing.push(missing_symbol(process, object, import));
            }
        }
        if is_complete {
            self.providers.borrow_mut().insert(Rc::as_ptr(binary), providers);
        }
        missing
    }
}

pub fn defines(library: &Elf, import: Import) -> bool {
    library.symbols.satisfies(&library.dynamic, import)
}

/// The symbols for which a file asks a library for one version.
pub fn symbols_of_version<'a>(elf: &'a Elf, library: &str, tag: &str) -> Vec<&'a [u8]> {
    let imports = elf.symbols.imports(&elf.dynamic);
    imports.filter(|import| import.version == Some((tag, library))).map(|import| import.name).collect()
}

/// The first few of the symbols by name, for the end of a line.
pub fn some_symbols(symbols: &[&[u8]]) -> String {
    let sorted: BTreeSet<String> = symbols.iter().map(|name| quoted(&*String::from_utf8_lossy(name))).collect();
    let more = sorted.len().checked_sub(MAX_SYMBOLS_PER_LINE).filter(|&more| more > 0).map(|more| format!("(+{more})"));
    sorted.into_iter().take(MAX_SYMBOLS_PER_LINE).chain(more).collect::<Vec<_>>().join(" ")
}

fn missing_versions(process: &Process, object: &Object, elf: &Elf) -> Vec<Fault> {
    let system = process.search.system;
    let mut faults = Vec::new();
    for need in elf.dynamic.needs.values().filter(|need| !need.is_weak) {
        let Some(library) = process.named(&need.library).map(|index| &process.objects[index]) else { continue };
        let has_tag = |elf: &Elf| elf.dynamic.defines.values().any(|tag| *tag == need.tag);
        let (is_defined, tags): (bool, Vec<&String>) = match &library.content {
            // A library that defines no versions draws only a warning, unless it has no version tables at all.
            Content::File(file) => {
                let tags = &file.elf.dynamic.defines;
                let is_tolerated = tags.is_empty() && !trips_assertion(process, elf, need, &file.elf);
                (is_tolerated || has_tag(&file.elf), tags.values().collect())
            }
            Content::Listed(offer) => {
                let otherwise = match need.tag.as_str() {
                    "GLIBC_ABI_DT_RELR" => system.glibc_is_at_least(&Version::from([2, 36])) != Some(false),
                    _ => !system.is_fully_known() || offer.tags.is_empty(),
                };
                (offer.defines(&need.tag).unwrap_or(otherwise), offer.tags.iter().collect())
            }
            Content::Assumed | Content::Failed => continue,
        };
        if !is_defined {
            let hidden = hidden_copy(process, library, &has_tag)
                .map(|(path, copy)| Box::new(provider(path, copy.elf.dynamic.defines.values(), &need.tag)));
            let library = provider(library.path.clone(), tags.into_iter(), &need.tag);
            faults.push(Fault::Version { by: object.path.clone(), tag: need.tag.clone(), library, hidden });
        }
    }
    faults
}

/// Whether the loader aborts on a symbol of this version, since it finds it in a `library` without version tables.
fn trips_assertion(process: &Process, elf: &Elf, need: &Need, library: &Elf) -> bool {
    let is_found_there = |import: Import| {
        let mut loaded = process.objects.iter().filter_map(Object::elf);
        import.version == Some((need.tag.as_str(), need.library.as_str()))
            && loaded.find(|loaded| defines(loaded, import)).is_some_and(|first| std::ptr::eq(first, library))
    };
    process.search.loader.asserts_versions
        && library.dynamic.needs.is_empty()
        && elf.symbols.imports(&elf.dynamic).any(is_found_there)
}

fn provider<'a>(path: PathBuf, tags: impl Iterator<Item = &'a String>, needed: &str) -> Provider {
    let family = |tag: &str| numbered(tag).map(|(family, _)| family.to_owned());
    let newest = newest(tags).into_iter().find(|tag| family(tag).is_some() && family(tag) == family(needed));
    Provider { path, newest: newest.cloned() }
}

fn missing_symbol(process: &Process, object: &Object, import: Import) -> Fault {
    let needed = object.elf().into_iter().flat_map(|elf| &elf.dynamic.needed);
    let hidden = needed.filter_map(|name| process.named(name)).find_map(|index| {
        let library = &process.objects[index];
        Some((library.path.clone(), hidden_copy(process, library, &|copy| defines(copy, import))?.0))
    });
    Fault::Symbol {
        by: object.path.clone(),
        name: String::from_utf8_lossy(import.name).into_owned(),
        tag: import.version.map(|(tag, _)| tag.to_owned()),
        hidden: hidden.map(Box::new),
        other_abi_symbols: other_abi_symbols(process, import.name),
    }
}

/// A copy of the library, later in the search, that has what the loaded one lacks.
fn hidden_copy(process: &Process, library: &Object, serves: &dyn Fn(&Elf) -> bool) -> Option<(PathBuf, Rc<Binary>)> {
    let (search, places) = (&process.search, process.places(library.parent));
    let name = library.names.first()?;
    let cached = search.cached(name).into_iter().filter(|_| !search.loader.is_musl);
    search.candidates(&places, name).map(|(path, _)| path).chain(cached).find_map(|path| {
        let copy = search.files.open(&path).ok().filter(|copy| copy.elf.arch == search.arch && serves(&copy.elf))?;
        Some((tidy(search.files.fs, &path), copy))
    })
}

/// Loaded C++ symbols of the same function with the other kind of `std::string`.
fn other_abi_symbols(process: &Process, symbol: &[u8]) -> Vec<String> {
    let has = |name: &[u8], part: &[u8]| memchr::memmem::find(name, part).is_some();
    let is_new = has(symbol, b"cxx11");
    let Some(function) = mangled_function(symbol).filter(|_| is_new || has(symbol, b"Ss")) else { return Vec::new() };
    let exported = process.objects.iter().filter_map(Object::elf).flat_map(|elf| elf.symbols.exported_names());
    let other_abi_symbols = exported
        .filter(|name| name.starts_with(function) && has(name, b"cxx11") != is_new && (!is_new || has(name, b"Ss")));
    other_abi_symbols.take(MAX_OTHER_ABI_SYMBOLS).map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}

/// The start of a mangled name, through its run of length-prefixed identifiers.
fn mangled_function(symbol: &[u8]) -> Option<&[u8]> {
    let start = 2 + symbol.strip_prefix(b"_Z")?.iter().take_while(|byte| b"NK".contains(byte)).count();
    let mut end = start;
    while let digits @ 1.. = symbol.get(end..)?.iter().take_while(|byte| byte.is_ascii_digit()).count() {
        let len: u16 = std::str::from_utf8(&symbol[end..end + digits]).ok()?.parse().ok()?;
        end += digits + usize::from(len);
    }
    (end > start).then(|| &symbol[..end])
}
