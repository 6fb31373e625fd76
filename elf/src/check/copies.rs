//! Looks on disk for a library that the loader's search does not find.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use whyfail_core::library::{is_library_file, soversion, stem};

use super::walk::Walk;
use crate::loader::fault::Fault;
use crate::loader::files::Files;
use crate::loader::local::Environment;
use crate::paths::name_of;

const USUAL_PLACES: &[&str] = &["/usr/local", "/opt", "/usr/lib64", "/usr/lib"];
/// Entries read under each starting point, nearest first, so that a large disk costs no more than a small one.
const MAX_ENTRIES_PER_PLACE: usize = 30_000;
const MAX_COPIES_PER_NAME: usize = 3;

/// Copies of the missing libraries near `target` and in the usual places, and other versions where the loader looks.
pub fn find(files: &Files, environment: &Environment, target: &Path, faults: &[&Fault]) -> Vec<PathBuf> {
    let missing = faults.iter().filter_map(|fault| match fault {
        Fault::Missing { name, by, folders, .. } if !name.contains('/') => {
            Some((name, files.open(by).ok()?.elf.arch, folders))
        }
        _ => None,
    });
    let mut missing: Vec<_> = missing.collect();
    missing.sort();
    missing.dedup_by_key(|(name, ..)| *name);
    if missing.is_empty() {
        return Vec::new();
    }
    let near = target.ancestors().take(3).filter(|folder| folder.components().count() > 2).map(Path::to_owned);
    let conda = environment.conda_prefix.as_ref().map(|prefix| prefix.join("lib"));
    let starts = near.chain(conda).chain(USUAL_PLACES.iter().map(PathBuf::from));
    // The CUDA toolkit's stubs must never be suggested for run time.
    let enters = |folder: &Path, _depth: usize| !folder.ends_with("stubs");
    let is_wanted = |path: &Path| is_library_file(&name_of(path));
    let mut walk = Walk { fs: files.fs, enters: &enters, is_wanted: &is_wanted, seen: BTreeSet::new() };
    let mut everywhere = Vec::new();
    for start in starts.filter(|start| enters(start, 0)) {
        let mut budget = MAX_ENTRIES_PER_PLACE;
        everywhere.extend(walk.files_under(&start, &mut budget));
    }

    let mut found = Vec::new();
    for (name, arch, folders) in missing {
        let suits = |path: &PathBuf| files.open(path).is_ok_and(|file| file.elf.arch == arch);
        let copies = everywhere.iter().filter(|path| path.ends_with(name)).cloned();
        found.extend(copies.filter(suits).take(MAX_COPIES_PER_NAME));
        let searched = folders.iter().flat_map(|folder| files.fs.list(folder));
        let is_other_version = |path: &PathBuf| {
            let other = name_of(path);
            stem(&other) == stem(name) && is_library_file(&other) && soversion(&other).is_some()
        };
        let others = searched.filter(is_other_version).filter(suits);
        found.extend(others.min_by_key(|path| (name_of(path).len(), path.clone())));
    }
    found
}
