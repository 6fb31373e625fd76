//! A wheel's files, as one installed package, and as what its tags speak of.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use whyfail_core::bundle::quoted;
use whyfail_core::library::is_library_file;

use super::install::{Install, comes_with_driver, package_name};
use super::load::Role;
use super::resolution::Resolution;
use super::summary::Summary;
use crate::format::{Damage, MACH_O, PE};
use crate::fs::DirEntry;
use crate::loader::fault::Fault;
use crate::loader::files::{Files, OpenError};
use crate::loader::process::Surroundings;
use crate::loader::search::{Requester, Search};
use crate::loader::system::System;
use crate::paths::{name_of, plain_lines};
use crate::python::WheelName;
use crate::tags::{Native, audit};

pub fn install<'a>(files: &'a Files<'a>, wheel: &Path, requires: &[String]) -> Result<Install<'a>> {
    let (name, mut install) = (name_of(wheel), Install::new(files));
    let package = package_name(name.split('-').next().unwrap_or_default());
    let is_native = |DirEntry { path, .. }: &DirEntry| {
        is_library_file(&name_of(path)) || !matches!(files.open(path), Err(OpenError::Damaged(Damage::Other(_))))
    };
    for path in files.fs.walk(wheel, &is_native, &mut Vec::new())? {
        install.recorded.insert(name_of(&path));
        install.add(&package, path);
    }
    (install.is_python, install.requires) = (true, requires.to_vec());
    let is_pure = WheelName::parse(&name).is_some_and(|name| name.platforms.contains(&"any"));
    install.packages.entry(package).or_default().is_pure = is_pure;
    Ok(install)
}

pub fn hold_to_tags(files: &Files, install: &Install, wheel: &Path) -> Result<Resolution> {
    let file_name = name_of(wheel);
    let name = WheelName::parse(&file_name)
        .context("its name is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl, so it has no tags")?;
    let paths: Vec<&PathBuf> = install.packages.values().flat_map(|package| &package.files).collect();
    let binaries: Vec<_> = paths.iter().filter_map(|&path| Some((path, files.open(path).ok()?))).collect();
    let natives = binaries.iter().map(|(path, binary)| Native {
        path,
        elf: &binary.elf,
        is_extension: Role::of(path, Some(&binary.elf)) == Role::Extension,
    });
    let natives: Vec<Native> = natives.collect();
    let is_foreign =
        |entry: &DirEntry| matches!(files.open(&entry.path), Err(OpenError::Damaged(Damage::Other(MACH_O | PE))));
    let is_portable = !files.fs.walk(wheel, &is_foreign, &mut Vec::new())?.is_empty();
    let is_brought = |file: &Native, library: &str| {
        comes_with_driver(library) || install.expects(library) || searches_one_of(file, &install.requires)
    };
    let audit = audit(&name, &natives, is_portable, &is_brought);

    let damaged = paths.iter().filter_map(|&path| {
        let Err(OpenError::Damaged(damage)) = files.open(path) else { return None };
        let counts = match damage {
            Damage::Other(_) => Role::of(path, None) == Role::Extension && !natives.iter().any(|it| it.is_extension),
            _ => is_library_file(&name_of(path)),
        };
        counts.then(|| Fault::Damaged { path: path.clone(), damage })
    });
    let faults: Vec<Fault> = damaged.chain(audit.faults).collect();
    let mut lines = vec![format!("whyfail held {} to its tags; nothing was run", quoted(wheel))];
    let mut said = BTreeSet::new();
    lines.extend(faults.iter().flat_map(Fault::lines).filter(|line| said.insert(line.clone())));
    lines.extend(audit.fitting.map(|tag| format!("its symbol versions would fit the tag {}", quoted(tag))));

    let ticked = |names: BTreeSet<String>| names.iter().map(|name| format!("`{}`", quoted(name))).collect();
    let summary = Summary {
        has_faults: !faults.is_empty(),
        is_of_tags: true,
        files: natives.iter().map(|native| native.path.to_owned()).collect(),
        assumed: ticked(audit.assumed),
        loaded_first: ticked(off_the_search_path(files, &natives)),
        unjudged_tags: ticked(audit.unjudged),
        unsure_symbols: ticked(audit.unsure),
        ..Summary::default()
    };
    Ok(Resolution { text: plain_lines(&lines), faults, tree: Vec::new(), summary })
}

/// Whether a file's search path leads to a folder that is named after one of the packages, as `$ORIGIN/Qt6/lib` is after
/// `pyqt6-qt6`. Whatever the file lacks may lie there.
fn searches_one_of(file: &Native, packages: &[String]) -> bool {
    let dynamic = &file.elf.dynamic;
    let list = String::from_utf8_lossy(dynamic.runpath.as_deref().or(dynamic.rpath.as_deref()).unwrap_or_default());
    let folders = list.split(':').filter(|entry| entry.contains("ORIGIN")).flat_map(|entry| entry.split('/'));
    let mut folders = folders.map(package_name).filter(|folder| !["lib", "libs", "bin"].contains(&folder.as_str()));
    folders.any(|folder| packages.iter().any(|name| *name == folder || name.split('-').any(|word| word == folder)))
}

/// The wheel's own libraries that an extension needs, and has no search path to.
fn off_the_search_path(files: &Files, natives: &[Native]) -> BTreeSet<String> {
    let (system, mut names) = (System::unknown(String::new()), BTreeSet::new());
    for Native { path, elf, .. } in natives.iter().filter(|native| native.is_extension) {
        let search = Search::new(&system, files, Rc::default(), elf.arch);
        let places = search.places(&[Requester { path, dynamic: &elf.dynamic }]);
        let is_found = |name: &str| search.candidates(&places, name).any(|(path, _)| files.open(&path).is_ok());
        let is_held = |name: &str| !name.contains('/') && natives.iter().any(|other| other.answers_to(name));
        names.extend(elf.dynamic.needed.iter().filter(|name| is_held(name) && !is_found(name)).cloned());
    }
    names
}
