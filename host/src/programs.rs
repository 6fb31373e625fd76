//! Finds programs as a shell does.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// The entries of a variable such as `PATH`.
pub fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

/// The file that a shell would run for this word.
pub fn find_program(word: &OsStr) -> Option<PathBuf> {
    if word.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(word)).filter(|path| path.is_file());
    }
    folders_in("PATH").into_iter().map(|folder| folder.join(word)).find(|path| is_runnable(path))
}

/// Whether it is a file that this user may execute.
pub fn is_runnable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}
