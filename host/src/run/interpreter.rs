//! Finds the Python environment that a traced process runs in. A wrapper script may have chosen any.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::sys::Pid;
use crate::environ::variable_of;

/// The interpreter by the name that it was started with. `/proc/PID/exe` would give the one behind a venv's link.
pub(super) fn started_as(pid: Pid) -> Option<PathBuf> {
    let arguments = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let folder = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    let word = Path::new(OsStr::from_bytes(arguments.split(|&byte| byte == 0).next()?));
    let path = if word.components().count() > 1 {
        folder.join(word)
    } else {
        env::split_paths(&variable_of(pid, "PATH")?)
            .map(|entry| folder.join(entry).join(word))
            .find(|it| it.is_file())?
    };
    let is_running = path.canonicalize().ok()? == fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    // Installers make environments of their own for a build, and delete them afterwards.
    let is_temporary = path.to_str().is_none_or(|path| path.contains("/builds-v") || path.contains("/pip-build-env-"));
    std::path::absolute(path).ok().filter(|_| is_running && !is_temporary)
}
