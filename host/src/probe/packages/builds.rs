//! Finds the installed packages whose compiled modules are for another Python. The interpreter does not even see those.

use std::path::{Path, PathBuf};

use whyfail_core::bundle::quoted;
use whyfail_elf::python::series_of_module;

use super::environment::{Distribution, PythonEnvironment};
use super::traceback::Traceback;
use crate::probe::read::name_of;

const MARK: &str = ".cpython-3";

/// Nothing, unless the import that failed was of such a module. Then all such packages beside it are listed.
pub(super) fn describe(environment: &PythonEnvironment, traceback: &Traceback, added: &[(PathBuf, PathBuf)]) -> String {
    let Some(running) = environment.python.as_deref().filter(|_| traceback.is_failed_import()) else {
        return String::new();
    };
    let foreign = environment.distributions.iter().filter_map(|it| Some((it, other_python(it, running)?)));
    let foreign: Vec<(&Distribution, String)> = foreign.collect();
    let is_missed = |file: &&Path| name_of(file).split_once(MARK).is_some_and(|(module, _)| traceback.names(module));
    let missed = foreign.iter().find_map(|(owner, built)| Some((owner, owner.native_files().find(is_missed)?, built)));
    let Some((Distribution { site, .. }, file, built)) = missed else { return String::new() };

    let file = quoted(site.join(file));
    let mut text = format!("{file} is named for Python {built}, in an environment of Python {running}\n");
    if let Some((entry, _)) = added.iter().find(|(_, real)| real == site) {
        text += &format!("the entry {} of PYTHONPATH brings in the packages of another Python\n", quoted(entry));
    }
    for (Distribution { metadata, .. }, _) in foreign.iter().filter(|(other, _)| other.site == *site) {
        // A release that is older or newer than this Python has no build for it.
        let pin = if metadata.supports(running) { format!("=={}", metadata.version) } else { String::new() };
        let (name, site) = (&metadata.name, quoted(site));
        text += &format!("the build of {name} in {site} is for another Python, and {name}{pin} would replace it\n");
    }
    text
}

/// The series that its modules are named for, if none is named for the running one.
fn other_python(distribution: &Distribution, running: &str) -> Option<String> {
    let built: Vec<String> = distribution.native_files().filter_map(|file| series_of_module(name_of(file))).collect();
    built.first().filter(|_| built.iter().all(|series| series != running)).cloned()
}
