//! The variables with which a process was started.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;

pub fn variable_of(pid: i32, name: &str) -> Option<OsString> {
    variable_in(&fs::read(format!("/proc/{pid}/environ")).ok()?, name)
}

/// `environ` is in the form of `/proc/PID/environ`: each `NAME=value` ends in a zero byte.
pub fn variable_in(environ: &[u8], name: &str) -> Option<OsString> {
    let mut pairs = environ.split(|&byte| byte == 0);
    let value = pairs.find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(OsStr::from_bytes(value).into())
}
