//! Where Python's packages lie, and which they are. No interpreter is run: it may be what is broken.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use whyfail_core::bundle::quoted;
use whyfail_elf::python::dist_info;

use super::gather::Probe;
use super::read::{self, entries, name_of};
use crate::programs::find_program;

/// The environment of `interpreter`, or else of the first Python on the path.
pub(super) fn python_prefix(interpreter: Option<PathBuf>) -> Option<PathBuf> {
    let interpreter =
        interpreter.or_else(|| ["python3", "python"].iter().find_map(|name| find_program(name.as_ref())))?;
    Some(std::path::absolute(interpreter).ok()?.parent()?.parent()?.to_owned())
}

pub fn package_folders(interpreter: Option<PathBuf>) -> Vec<PathBuf> {
    let Some(prefix) = python_prefix(interpreter) else { return Vec::new() };
    let is_system = prefix == Path::new("/usr") || prefix == Path::new("/");
    let user = env::var_os("HOME").map(|home| Path::new(&home).join(".local"));
    // In the order of Python's search.
    let prefixes =
        if is_system { user.into_iter().chain(["/usr/local".into(), prefix]).collect() } else { vec![prefix] };
    let libraries = prefixes.iter().flat_map(|prefix| ["lib", "lib64"].map(|lib| entries(prefix.join(lib)))).flatten();
    let pythons = libraries.filter(|folder| name_of(folder).starts_with("python3"));
    let folders = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    let mut seen = BTreeSet::new();
    folders.filter_map(|folder| folder.canonicalize().ok()).filter(|folder| seen.insert(folder.clone())).collect()
}

pub fn python_packages(interpreter: Option<PathBuf>) -> Probe {
    Probe::computed("python", "the names of the .dist-info folders in Python's environment", || {
        let (mut text, mut seen) = (String::new(), BTreeSet::new());
        for folder in package_folders(interpreter) {
            text += &format!("in {}:\n", quoted(&folder));
            for entry in entries(&folder) {
                let package = dist_info(name_of(&entry));
                if let Some((name, version)) = package.filter(|(name, _)| seen.insert(name.to_lowercase())) {
                    text += &format!("{}=={version}\n", name.replace('_', "-"));
                }
            }
        }
        read::absent_if_empty(text)
    })
}
