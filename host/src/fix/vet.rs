//! Decides whether a fix may be applied. A program's output can say anything, so it vouches for nothing.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::geteuid;
use whyfail_core::bundle::{Bundle, quoted};
use whyfail_core::cure::{Action, Change, Installer, Privilege, Setting, Store};
use whyfail_core::is_like;

use crate::programs::find_program;

/// The C library, the kernel and drivers, in every distribution's naming.
const PROTECTED: &[&str] = &[
    "libc6",
    "libc-bin",
    "glibc",
    "glibc-common",
    "musl",
    "linux",
    "linux-image*",
    "linux-headers*",
    "linux-modules*",
    "linux-firmware*",
    "kernel",
    "kernel-core*",
    "kernel-default*",
    "kernel-devel*",
    "kernel-modules*",
    "nvidia*",
    "libnvidia*",
    "libcuda1",
    "cuda-drivers*",
    "amdgpu*",
    "*dkms*",
    "kmod-*",
    "akmod-*",
];

/// Only the administrator puts files below these.
const SYSTEM_FOLDERS: &[&str] = &["/usr", "/opt", "/lib", "/lib64"];

/// Why a fix is left to a person.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Refusal {
    /// The command runs its work in a container or on another machine.
    Elsewhere,
    /// The distribution manages this Python.
    ExternallyManaged,
    /// A step takes more than an installer on this machine can do.
    Manual,
    /// It needs root, and there is no `sudo`.
    NeedsRoot,
    /// It would change this package, which belongs to the C library, the kernel or a driver.
    Protected(String),
    /// Only the program's output vouches for this path or value.
    Unseen(String),
}

/// Checks each change against `seen`, the bundle of the failed run, of which only whyfail's own sections count.
pub fn vet(changes: &[Change], setting: &Setting, seen: &Bundle) -> Result<(), Refusal> {
    if setting.observed.is_none() {
        return Err(Refusal::Elsewhere);
    }
    let is_named = |text: &str| {
        let mut own = seen.sections.iter().filter(|section| section.name != "output");
        setting.command.iter().any(|word| word.contains(text))
            || own.any(|section| section.text.contains(&quoted(text)) || section.text.contains(text))
    };
    for change in changes {
        match &change.action {
            Action::Refresh | Action::Packages { store: Store::System, .. }
                if setting.privilege == Some(Privilege::Unprivileged) =>
            {
                return Err(Refusal::NeedsRoot);
            }
            Action::Packages { store: Store::System, names } => {
                if let Some(name) = names.iter().find(|name| is_protected(name) && !is_second_libc(name, setting)) {
                    return Err(Refusal::Protected(name.clone()));
                }
            }
            Action::Refresh | Action::Packages { .. } | Action::Limit { .. } => {}
            Action::Variable { from_input, .. } => {
                let is_number = |value: &str| value.bytes().all(|byte| byte.is_ascii_digit());
                let is_safe =
                    |value: &str| is_number(value) || is_named(value) && may_be_loaded(value.as_ref(), setting);
                if let Some(value) = from_input.iter().find(|value| !is_safe(value)) {
                    return Err(Refusal::Unseen(value.clone()));
                }
            }
            Action::MakeExecutable(path) | Action::UnixLineEnds(path) => {
                let has_no_backup = !Path::new(&format!("{path}.crlf")).exists();
                if !(is_named(path) && is_own_program(path.as_ref()) && has_no_backup) {
                    return Err(Refusal::Unseen(path.clone()));
                }
            }
            Action::Interpreter { script, interpreter } => {
                let has_no_backup = !Path::new(&format!("{script}.orig")).exists();
                let is_seen = is_named(script) && is_own_program(script.as_ref()) && has_no_backup;
                // The link is what makes a virtual environment's Python its own, so its folder is judged.
                let folder = Path::new(interpreter).parent().unwrap_or(Path::new(""));
                if !(is_seen && is_named(interpreter) && may_be_loaded(folder, setting)) {
                    return Err(Refusal::Unseen(script.clone()));
                }
            }
            _ if setting.python.as_ref().is_some_and(|python| python.is_externally_managed) && !setting.is_closed => {
                return Err(Refusal::ExternallyManaged);
            }
            _ => return Err(Refusal::Manual),
        }
    }
    Ok(())
}

/// Only on Alpine is musl the system's own C library.
pub(super) fn is_second_libc(package: &str, setting: &Setting) -> bool {
    package == "musl" && setting.installer != Some(Installer::Apk)
}

pub(super) fn is_protected(package: &str) -> bool {
    let name = package.split(':').next().unwrap_or(package);
    PROTECTED.iter().any(|pattern| is_like(name, pattern))
}

/// Whether code may be loaded from here: the path is part of the system or of what the user asked to run, and no other
/// user could have put it there.
fn may_be_loaded(path: &Path, setting: &Setting) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    let python = setting.python.as_ref().and_then(|python| python.interpreter.as_ref());
    let programs = setting.command.iter().chain(python).filter_map(|word| {
        find_program(word.as_ref()).or_else(|| Some(PathBuf::from(word)).filter(|path| path.is_file()))
    });
    // A program in `PREFIX/bin` has its libraries anywhere in `PREFIX`.
    let prefixes =
        programs.filter_map(|program| Some(std::path::absolute(program).ok()?.parent()?.parent()?.to_owned()));
    let conda = setting.conda.as_ref().and_then(|conda| conda.prefix.as_ref()).map(PathBuf::from);
    let roots = prefixes.chain(conda).chain([PathBuf::from(".")]).chain(SYSTEM_FOLDERS.iter().map(PathBuf::from));
    let mut roots = roots.filter_map(|root| root.canonicalize().ok()).filter(|root| root.parent().is_some());
    let is_private = |folder: &Path| fs::metadata(folder).is_ok_and(|it| it.mode() & 0o002 == 0);
    roots.any(|root| path.starts_with(&root) && path.ancestors().take_while(|it| it.starts_with(&root)).all(is_private))
}

/// Whether it is a script or program of the user's, and so not data.
fn is_own_program(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_own = path
        .symlink_metadata()
        .is_ok_and(|file| file.is_file() && (geteuid().is_root() || file.uid() == geteuid().as_raw()));
    is_own
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (start.starts_with(b"#!") || start == *b"\x7fELF")
}
