//! Holds the extensions that loaded files use against those of the CPU.

use std::path::{Path, PathBuf};

use whyfail_core::library::is_library_file;

use super::install::Install;
use crate::format::{Elf, Reachability, UsedExtension};
use crate::loader::fault::Fault;
use crate::loader::process::Process;
use crate::loader::system::System;
use crate::paths::name_of;
use crate::variant::is_variant;

/// The faults of the objects from `first` on. There are none if the first of them is a variant, since whatever chooses
/// it also chooses what it loads.
pub fn faults(install: &Install, process: &Process, first: usize) -> Vec<Fault> {
    let objects = &process.objects[first..];
    let fault = |path: &Path, elf: &Elf| {
        let needed: Vec<&UsedExtension> =
            unsupported_extensions(process.search.system, elf).filter(|found| found.is_needed()).collect();
        let example = needed.iter().min_by_key(|found| found.reachability)?;
        let alike = needed.iter().filter(|found| found.reachability == example.reachability);
        Some(Fault::Instructions {
            path: path.to_owned(),
            flags: alike.map(|found| found.instruction.flag).collect(),
            is_at_start: example.reachability == Reachability::AtStart,
            example: (example.instruction.mnemonic.clone(), example.address),
        })
    };
    let faults: Vec<Fault> = objects.iter().filter_map(|object| fault(&object.path, object.elf()?)).collect();
    let opened = objects.first().and_then(|object| Some((&*object.path, object.elf()?)));
    let is_chosen = |(path, elf): (&Path, &Elf)| {
        let others = companions(install, process, path, elf).into_iter();
        let others: Vec<_> = others.filter_map(|path| Some((process.search.files.open(&path).ok()?, path))).collect();
        is_variant(path, elf, others.iter().map(|(binary, path)| (&**path, &binary.elf)))
    };
    if !faults.is_empty() && opened.is_some_and(is_chosen) { Vec::new() } else { faults }
}

/// The extensions that a file uses and the system's CPU lacks.
pub fn unsupported_extensions<'a>(system: &'a System, elf: &'a Elf) -> impl Iterator<Item = &'a UsedExtension> {
    // A level does not settle it: Sandy Bridge is of level 2, and has AVX.
    let lacks = |found: &&UsedExtension| {
        let is_unlisted =
            !system.cpu_flags.is_empty() && !system.cpu_flags.iter().any(|it| it == found.instruction.flag);
        system.level.is_some_and(|level| found.instruction.level > Some(level)) && is_unlisted
    };
    elf.extensions.iter().filter(lacks)
}

/// The files that were installed with this one. A program that is named alone has none: it is the one that is meant.
fn companions(install: &Install, process: &Process, path: &Path, elf: &Elf) -> Vec<PathBuf> {
    let installed: Vec<PathBuf> = install.packages.values().flat_map(|package| package.files.iter().cloned()).collect();
    match path.parent() {
        Some(folder) if installed.is_empty() && !elf.is_program => {
            process.search.files.fs.list(folder).filter(|other| is_library_file(&name_of(other))).collect()
        }
        _ => installed,
    }
}
