//! Finds libraries that were installed together with a file, in a folder that the loader does not search.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use whyfail_core::bundle::quoted;

use super::walk::Walk;
use crate::fs::FileSystem;
use crate::loader::fault::Fault;
use crate::loader::files::Files;
use crate::paths::{is_library_or_addon, name_of};

/// Folders in which unrelated software lies side by side.
const SHARED: &str = "/ /bin /home /lib /lib64 /mnt /opt /sbin /srv /tmp /usr /usr/bin /usr/lib /usr/lib64 /usr/local \
                      /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/sbin /var";
const PACKAGE_FOLDERS: &[&str] = &["site-packages", "dist-packages", "node_modules"];
/// A folder with one of these is an environment of its own, whose libraries suit only its own programs.
const ENVIRONMENT_MARKS: &[&str] = &["conda-meta", "pyvenv.cfg"];
const MAX_DEPTH: usize = 5;
const MAX_ENTRIES: usize = 100_000;

/// `rules/facts/resolver.toml` reads this.
pub fn line(copy: &Path) -> String {
    format!("{} lies beside the program, at {}", quoted(name_of(copy)), quoted(copy))
}

/// The nearest copy of each missing library that has one beside `target`.
pub fn copies(files: &Files, target: &Path, faults: &[&Fault]) -> Vec<PathBuf> {
    let missing = faults.iter().filter_map(|fault| match fault {
        Fault::Missing { name, by, .. } if !name.contains('/') => Some((name, files.open(by).ok()?.elf.arch)),
        _ => None,
    });
    let missing: BTreeSet<_> = missing.collect();
    if missing.is_empty() {
        return Vec::new();
    }
    let near = libraries_near(files.fs, target);
    missing.into_iter().filter_map(|(name, arch)| usable_copy(files, &near, name, arch)).collect()
}

/// A line for each missing library whose file is there under a longer name, as when an archive has lost its links.
pub fn unlinked(files: &Files, target: &Path, faults: &[&Fault]) -> Vec<String> {
    let near = LazyCell::new(|| libraries_near(files.fs, target));
    let line = |fault: &&Fault| {
        let Fault::Missing { name, by, folders, .. } = fault else { return None };
        let (start, arch) = (format!("{name}."), files.open(by).ok()?.elf.arch);
        let has_soname = |path: &PathBuf| {
            name_of(path).starts_with(&start)
                && !files.fs.exists(&path.with_file_name(name))
                && files.open(path).is_ok_and(|it| it.elf.arch == arch && it.elf.dynamic.soname.as_ref() == Some(name))
        };
        let searched = folders.iter().flat_map(|folder| files.fs.list(folder));
        let path = searched.chain(near.iter().cloned()).find(has_soname)?;
        Some(format!("{} has the soname {}, and no link of that name", quoted(path), quoted(name)))
    };
    let mut seen = BTreeSet::new();
    let is_new = |fault: &&&Fault| matches!(fault, Fault::Missing { name, .. } if seen.insert(name.clone()));
    faults.iter().filter(is_new).filter_map(line).collect()
}

pub fn usable_copy(files: &Files, libraries: &[PathBuf], name: &str, arch: &str) -> Option<PathBuf> {
    let suits = |path: &&PathBuf| path.ends_with(name) && files.open(path).is_ok_and(|file| file.elf.arch == arch);
    libraries.iter().find(suits).cloned()
}

/// The libraries of the same application, package or environment as a file or folder, nearest first.
pub fn libraries_near(fs: &dyn FileSystem, target: &Path) -> Vec<PathBuf> {
    let target = fs.real_path(target);
    let folder = if fs.is_dir(&target) { &target } else { target.parent().unwrap_or(&target) };
    let mut roots: Vec<PathBuf> = folder.ancestors().take(2).map(Path::to_owned).collect();
    if let Some(packages) = folder.ancestors().find(|step| PACKAGE_FOLDERS.contains(&name_of(step).as_str())) {
        roots.push(packages.to_owned());
    }
    // As in `app/bin/x86_64/run`, and in an environment's `lib/python3.11/site-packages`.
    let is_part = |step: &&Path| ["bin", "lib", "lib64", "libexec"].contains(&name_of(step).as_str());
    roots.extend(folder.ancestors().find(is_part).and_then(Path::parent).map(Path::to_owned));
    libraries_under(fs, &roots, &target)
}

/// The libraries under each root in turn, shallow ones first. It enters no environment but the one that holds `own`.
pub fn libraries_under(fs: &dyn FileSystem, roots: &[PathBuf], own: &Path) -> Vec<PathBuf> {
    let is_shared = |root: &Path| {
        SHARED.split_whitespace().any(|shared| root == Path::new(shared)) || name_of(root).contains("-linux-")
    };
    let is_closed = |folder: &Path| {
        let name = name_of(folder);
        // The CUDA toolkit's stubs must never be suggested for run time. libtool builds into `.libs`.
        let is_unsuitable = name == "stubs" || name == "__pycache__" || name.starts_with('.') && name != ".libs";
        !own.starts_with(folder)
            && (is_unsuitable || ENVIRONMENT_MARKS.iter().any(|mark| fs.exists(&folder.join(mark))))
    };
    let enters = |folder: &Path, depth: usize| depth <= MAX_DEPTH && !is_closed(folder);
    let mut walk = Walk { fs, enters: &enters, is_wanted: &is_library_or_addon, seen: BTreeSet::new() };
    let mut budget = MAX_ENTRIES;
    roots.iter().filter(|root| !is_shared(root)).flat_map(|root| walk.files_under(root, &mut budget)).collect()
}
