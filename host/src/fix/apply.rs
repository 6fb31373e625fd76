//! Takes one step of a fix, and tells what it changed.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs, io};

use rustix::process::{getrlimit, setrlimit};
use whyfail_core::cure::{Action, Change, Installer, Resource, Setting, Store, shell_word};

use super::vet::{is_protected, is_second_libc};
use crate::installed::{self, Versions, system_tool};
use crate::observer::Observer;
use crate::probe::python::package_folders;
use crate::programs::find_program;
use crate::run::{Tracing, execute, set_variable};
use crate::setting::LIMITS;

/// What came of one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// How it ended.
    pub status: StepStatus,
    /// The packages that differ afterwards, even if it failed. None if they could not be listed.
    pub packages: Option<Vec<PackageChange>>,
    /// The command that takes it back, if anything lasting was changed.
    pub undo: Option<String>,
}

/// How a step ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum StepStatus {
    /// It succeeded.
    Done,
    /// Its command exited with this status.
    Failed(i32),
    /// The user cancelled it.
    Interrupted,
    /// It was not started, since the installer would also change this package of the C library, the kernel or a driver.
    WouldTouch(String),
}

/// A package that a step installed, replaced or removed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PackageChange {
    /// Its name.
    pub name: String,
    /// Its version before the step.
    pub before: Option<String>,
    /// Its version after the step.
    pub after: Option<String>,
}

/// Takes a step that [`vet`](super::vet) has passed. A variable or a limit is set in this process, for the commands that
/// it starts later. As for [`execute`], the process must have one thread.
pub fn apply(change: &Change, setting: &Setting, observer: &dyn Observer) -> io::Result<Applied> {
    let mut applied = Applied { status: StepStatus::Done, packages: Some(Vec::new()), undo: None };
    match &change.action {
        Action::Variable { name, value, .. } => set_variable(name, value.as_deref())?,
        Action::Limit { resource, value } => raise(*resource, *value)?,
        Action::Packages { store, names } => {
            if let Some(package) = protected_dependency(change, *store, setting) {
                return Ok(Applied { status: StepStatus::WouldTouch(package), ..applied });
            }
            let before = list_packages(*store, names, setting);
            applied.status = run(&change.command, *store == Store::System, observer)?;
            applied.packages =
                before.zip(list_packages(*store, names, setting)).map(|(old, new)| differences(&old, &new));
            applied.undo = applied.packages.as_ref().and_then(|packages| undo(*store, packages, setting));
        }
        Action::MakeExecutable(path) => {
            let mode = fs::metadata(path)?.permissions().mode() & 0o7777;
            applied.status = run(&change.command, true, observer)?;
            applied.undo = shell_word(path).map(|path| format!("chmod {mode:o} {path}"));
        }
        Action::UnixLineEnds(path) | Action::Interpreter { script: path, .. } => {
            let ending = if matches!(change.action, Action::UnixLineEnds(_)) { "crlf" } else { "orig" };
            applied.status = run(&change.command, true, observer)?;
            let backup = Some(format!("{path}.{ending}")).filter(|backup| Path::new(backup).exists());
            applied.undo = backup.and_then(|backup| Some(format!("mv {} {}", shell_word(&backup)?, shell_word(path)?)));
        }
        Action::Refresh => applied.status = run(&change.command, true, observer)?,
        _ => return Err(io::Error::other("only a person may take this step")),
    }
    Ok(applied)
}

fn raise(resource: Resource, value: Option<u64>) -> io::Result<()> {
    let (_, rlimit, unit) =
        LIMITS.into_iter().find(|(known, ..)| *known == resource).ok_or(io::ErrorKind::Unsupported)?;
    let mut limit = getrlimit(rlimit);
    limit.current = value.map(|value| value.saturating_mul(unit));
    limit.maximum = limit.maximum.zip(limit.current).map(|(hard, soft)| hard.max(soft));
    Ok(setrlimit(rlimit, limit)?)
}

/// Standard output and input stay the user's command's own.
fn run(command: &str, is_system_tool: bool, observer: &dyn Observer) -> io::Result<StepStatus> {
    let clean =
        if is_system_tool { "unset LD_LIBRARY_PATH LD_PRELOAD; export DEBIAN_FRONTEND=noninteractive; " } else { "" };
    // With `exec`, a signal that is passed on reaches the installer and not only its shell.
    let exec = if command.contains(" && ") { "" } else { "exec " };
    let script = format!("exec >&2 </dev/null; {clean}{exec}{command}");
    let ended = execute(&["/bin/sh", "-c", &script].map(OsString::from), Tracing::Off, observer)?;
    Ok(match ended.exit_code() {
        0 => StepStatus::Done,
        code if ended.was_interrupted() || !ended.has_failed() || code == 128 + libc::SIGTERM => {
            StepStatus::Interrupted
        }
        code => StepStatus::Failed(code),
    })
}

/// Asks apt what it would do. dnf and yum are told to leave the C library alone instead.
fn protected_dependency(change: &Change, store: Store, setting: &Setting) -> Option<String> {
    if store != Store::System || setting.installer != Some(Installer::Apt) {
        return None;
    }
    let simulation = format!("{} --simulate", change.command.trim_start_matches("sudo "));
    let output = system_tool("/bin/sh").args(["-c", &simulation]).output().ok()?;
    let listed = String::from_utf8_lossy(&output.stdout);
    let changed = listed.lines().filter_map(|line| line.strip_prefix("Inst ").or_else(|| line.strip_prefix("Remv ")));
    changed
        .filter_map(|rest| rest.split(' ').next())
        .find(|name| is_protected(name) && !is_second_libc(name, setting))
        .map(str::to_owned)
}

fn list_packages(store: Store, names: &[String], setting: &Setting) -> Option<Versions> {
    match store {
        Store::System => installed::system(setting.installer?),
        Store::Python => {
            let interpreter = find_program(setting.python.as_ref()?.interpreter.as_ref()?.as_ref())?;
            Some(installed::python(&package_folders(Some(env::current_dir().ok()?.join(interpreter)))))
        }
        Store::Conda => Some(installed::conda(setting.conda.as_ref()?.prefix.as_ref()?.as_ref())),
        Store::Node => Some(installed::node(names)),
        _ => None,
    }
}

fn differences(before: &Versions, after: &Versions) -> Vec<PackageChange> {
    let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(*name)));
    let of = |name: &String| PackageChange {
        name: name.clone(),
        before: before.get(name).cloned(),
        after: after.get(name).cloned(),
    };
    names.map(of).filter(|package| package.before != package.after).collect()
}

fn undo(store: Store, packages: &[PackageChange], setting: &Setting) -> Option<String> {
    let added: Vec<String> = packages.iter().filter(|it| it.before.is_none()).map(|it| it.name.clone()).collect();
    let replaced: Vec<_> = packages.iter().filter_map(|it| Some((it.name.clone(), it.before.clone()?))).collect();
    setting.undo(store, &added, &replaced)
}
