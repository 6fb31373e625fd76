//! The libraries that the files leave to the system, and the versions that they need of them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use whyfail_core::{Catalogue, Version};

use super::sheet::{Floor, FloorSetter, OutsideLibrary};
use crate::format::{Elf, Need};
use crate::loader::system::{newest, numbered};
use crate::named::GLIBC_PARTS;
use crate::paths::name_of;
use crate::python::WheelName;
use crate::tags::{Libc, Native};

/// The families of symbol versions that set floors, each with its runtime.
const FAMILIES: [(&str, &str); 4] =
    [("GLIBC", "glibc"), ("GLIBCXX", "libstdc++"), ("CXXABI", "libstdc++"), ("GCC", "libgcc")];
/// A file with packed relocations needs this tag, which has no number, and the glibc that brought it.
const PACKED_RELOCATIONS: (&str, &str) = ("GLIBC_ABI_DT_RELR", "GLIBC_2.36");

type Files = [(PathBuf, Elf)];

/// The architecture and each name of the libraries among the files.
fn carried(files: &Files) -> HashSet<(&'static str, String)> {
    let names = |(path, elf): &(PathBuf, Elf)| {
        let arch = elf.arch;
        elf.dynamic.soname.clone().into_iter().chain([name_of(path)]).map(move |name| (arch, name))
    };
    files.iter().flat_map(names).collect()
}

/// Each version that a file needs of a library which is not among the files.
fn outside_needs(files: &Files) -> Vec<(&Path, &Elf, &Need)> {
    let carried = carried(files);
    let needs = files.iter().flat_map(|(path, elf)| elf.dynamic.needs.values().map(move |need| (&**path, elf, need)));
    needs.filter(|(_, elf, need)| !need.is_weak && !carried.contains(&(elf.arch, need.library.clone()))).collect()
}

/// `named` are the paths that the files came from, among which may be wheels.
pub fn floors(catalogue: &Catalogue, files: &Files, named: &[&Path]) -> Vec<Floor> {
    let needs = outside_needs(files);
    let floor = |(family, runtime): (&str, &str)| {
        let mut setters: Vec<(Version, &Path, Option<_>)> = Vec::new();
        for &(path, elf, Need { tag, .. }) in &needs {
            let found = numbered(if tag == PACKED_RELOCATIONS.0 { PACKED_RELOCATIONS.1 } else { tag });
            setters.extend(found.filter(|found| found.0 == family).map(|found| (found.1, path, Some((elf, &**tag)))));
        }
        for &wheel in named.iter().filter(|_| family == "GLIBC") {
            setters.extend(WheelName::parse(&name_of(wheel)).and_then(|name| name.glibc()).map(|it| (it, wheel, None)));
        }
        let version = setters.iter().map(|(version, ..)| version).max()?.clone();
        let mut set_by: Vec<FloorSetter> = (setters.iter().filter(|setter| setter.0 == version))
            .map(|&(_, path, need)| FloorSetter {
                file: path.display().to_string(),
                symbols: need.map(|(elf, tag)| symbols(elf, tag)).unwrap_or_default(),
            })
            .collect();
        // Both libc and libm may be asked for one tag.
        set_by.dedup();
        Some(Floor {
            runtime: runtime.into(),
            tag: format!("{family}_{version}"),
            gcc: first_gcc(catalogue, family, &version),
            version: version.to_string(),
            set_by,
        })
    };
    FAMILIES.into_iter().filter_map(floor).collect()
}

fn symbols(elf: &Elf, tag: &str) -> Vec<String> {
    let imports = elf.symbols.imports(&elf.dynamic).filter(|import| import.version.is_some_and(|it| it.0 == tag));
    let names: BTreeSet<String> = imports.map(|import| String::from_utf8_lossy(import.name).into_owned()).collect();
    names.into_iter().chain((tag == PACKED_RELOCATIONS.0).then(|| tag.to_owned())).collect()
}

fn first_gcc(catalogue: &Catalogue, family: &str, version: &Version) -> Option<String> {
    if family == "GCC" {
        return Some(version.to_string());
    }
    // The table's first row is not where its tags began.
    let (rows, column) = (catalogue.table("glibcxx-by-gcc"), family.to_ascii_lowercase());
    let reaches =
        |row: &BTreeMap<&str, &str>| row.get(&*column).and_then(|it| Version::parse(it)).as_ref() >= Some(version);
    let first = rows.iter().position(reaches).filter(|&first| first > 0)?;
    rows[first].get("gcc").map(|&gcc| gcc.to_owned())
}

pub fn linked_against_musl(files: &Files) -> Vec<String> {
    let is_for_musl =
        |(path, elf): &&(PathBuf, Elf)| Native { path, elf, is_extension: false }.libc() == Some(Libc::Musl);
    files.iter().filter(is_for_musl).map(|(path, _)| path.display().to_string()).collect()
}

pub fn outside(files: &Files) -> Vec<OutsideLibrary> {
    let (carried, needs) = (carried(files), outside_needs(files));
    let mut users: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (path, elf) in files {
        let is_libc = |name: &str| GLIBC_PARTS.contains(&name) || Libc::of_library(name).is_some();
        let is_outside = |name: &&String| !is_libc(name) && !carried.contains(&(elf.arch, name_of(name.as_ref())));
        for name in elf.dynamic.needed.iter().filter(is_outside) {
            users.entry(name).or_default().push(path.display().to_string());
        }
    }
    let library = |(name, needed_by): (&str, Vec<String>)| {
        let tags = needs.iter().filter(|(_, _, need)| need.library == name).map(|(_, _, need)| &need.tag);
        OutsideLibrary { name: name.to_owned(), versions: newest(tags).into_iter().cloned().collect(), needed_by }
    };
    users.into_iter().map(library).collect()
}
