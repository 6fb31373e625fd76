//! What keeps the kernel from starting a file: its mode, its `#!` line or its ELF interpreter.
//!
//! A file is described merely because the run names it. The rules blame it only beside the error that fits.
//! `rules/facts/starting.toml` reads these lines, and bundles keep them: add wordings, but change none.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, iter};

use rustix::fs::{Access, access};
use whyfail_core::bundle::quoted;
use whyfail_elf::{FileSystem, interpreter_of};

use super::gather::Probe;
use super::mentions;
use super::read::{self, name_of};
use crate::disk::Disk;
use crate::failed::FailedRun;
use crate::programs::is_runnable;

/// A program that does not start is among the last things that a run says.
const LINES_READ: usize = 30;
/// The kernel reads no more of a `#!` line.
const HEAD_BYTES: u64 = 256;
/// A shell's status for a file that it found and could not execute.
const NOT_EXECUTABLE: i32 = 126;
/// Programs whose arguments name the script that they were started for.
const SCRIPT_RUNNERS: &[&str] = &["env", "sh", "bash", "dash"];
/// Where installers put tools without adding them to `PATH`. A relative one lies in the home folder.
const TOOL_FOLDERS: &[&str] = &[
    ".local/bin",
    ".cargo/bin",
    "/usr/local/cuda/bin",
    "/usr/local/bin",
    "/usr/bin",
    "/usr/local/sbin",
    "/usr/sbin",
    "/sbin",
];

pub fn starting(run: Arc<FailedRun>) -> Probe {
    Probe::computed("target", "the first bytes and modes of the programs that the run names", move || {
        let mut text: String = named_files(&run).iter().flat_map(|file| describe(file, &run)).collect();
        text.extend(installed_tools(&run));
        read::absent_if_empty(text)
    })
}

fn named_files(run: &FailedRun) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(run.program.as_ref().and_then(|program| std::path::absolute(program).ok()));
    for failed in &run.failures {
        if failed.arguments.first().is_some_and(|program| SCRIPT_RUNNERS.contains(&name_of(program.as_ref()))) {
            let folder = [failed.folder.clone()];
            files.extend(failed.arguments[1..].iter().find_map(|word| mentions::file(word.as_ref(), &folder)));
        }
    }
    files.extend(mentions::files(&run.output, LINES_READ, &run.folders()));
    files.sort();
    files.dedup();
    files
}

fn describe(file: &Path, run: &FailedRun) -> Vec<String> {
    let mut head = Vec::new();
    if File::open(file).and_then(|opened| opened.take(HEAD_BYTES).read_to_end(&mut head)).is_err() {
        return Vec::new();
    }
    let head = String::from_utf8_lossy(&head);
    let first_line = head.split('\n').next().unwrap_or_default();
    let loader = interpreter_of(&Disk, file);
    let is_script = first_line.starts_with("#!") || name_of(file).ends_with(".sh");
    let is_program = is_script || head.starts_with("\x7fELF") && (loader.is_some() || !name_of(file).contains(".so"));

    let mut remarks = Vec::new();
    // Where the file may be written, only executing it can have been denied.
    let was_executed = run.exit_code == NOT_EXECUTABLE || access(file, Access::WRITE_OK).is_ok();
    if is_program && was_executed && access(file, Access::EXEC_OK).is_err() && !Disk.is_mounted_noexec(file) {
        remarks.push("is a program without execute permission".to_owned());
    }
    if is_script && first_line.ends_with('\r') {
        remarks.push("is a script whose lines end in a carriage return".to_owned());
    }
    if let Some(line) = first_line.strip_prefix("#!") {
        remarks.extend(script_interpreter(file, line, run));
    }
    remarks.extend(loader.into_iter().flat_map(|(loader, arch)| elf_interpreter(&loader, arch)));
    remarks.iter().map(|remark| format!("{} {remark}\n", quoted(file))).collect()
}

/// The folders on `PATH`, as any of the failed processes had it.
fn searched_folders(run: &FailedRun) -> Vec<PathBuf> {
    let lists = run.failures.iter().filter_map(|failed| failed.variable("PATH")).chain(env::var_os("PATH"));
    lists.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>()).collect()
}

/// A line for each tool that the run missed although it is installed, such as in an environment that is not active.
fn installed_tools(run: &FailedRun) -> Vec<String> {
    let own = run.program.iter().filter_map(|program| Some(std::path::absolute(program).ok()?.parent()?.to_owned()));
    let home = PathBuf::from(env::var_os("HOME").unwrap_or_default());
    let usual = TOOL_FOLDERS.iter().map(|folder| home.join(folder)).filter(|folder| folder.is_absolute());
    let (others, searched): (Vec<PathBuf>, _) = (own.chain(usual).collect(), searched_folders(run));
    let find =
        |name: &str, folders: &[PathBuf]| folders.iter().map(|folder| folder.join(name)).find(|it| is_runnable(it));
    let absent = run.tools.iter().filter(|name| !name.contains('/'));
    let place = |name: &String| match find(name, &searched) {
        Some(_) => Some(format!("the tool {} is on PATH\n", quoted(name))),
        None => Some(format!("the tool {} lies outside PATH, at {}\n", quoted(name), quoted(find(name, &others)?))),
    };
    absent.filter_map(place).collect()
}

fn script_interpreter(script: &Path, line: &str, run: &FailedRun) -> Vec<String> {
    let mut words = line.split_whitespace();
    let Some(first) = words.next().map(Path::new) else { return Vec::new() };
    let folders = searched_folders(run);
    let is_through_env = name_of(first) == "env" && first.exists();
    let wanted = if is_through_env {
        words.find(|word| !word.starts_with('-') && !word.contains('=')).map(Path::new)
    } else {
        Some(first)
    };
    let Some(wanted) = wanted else { return Vec::new() };
    let places = if is_through_env { folders.clone() } else { run.folders() };
    if places.iter().any(|folder| folder.join(wanted).exists()) {
        return Vec::new();
    }

    let lack = if is_through_env { "is not on PATH" } else { "does not exist" };
    // A virtual environment that was moved has the interpreter beside the script.
    let folders: Vec<&Path> = script.parent().into_iter().chain(folders.iter().map(PathBuf::as_path)).collect();
    let names = iter::once(name_of(wanted)).chain(if name_of(wanted) == "python" { Some("python3") } else { None });
    let substitute =
        names.flat_map(|name| folders.iter().map(move |folder| folder.join(name))).find(|it| is_runnable(it));
    // The path goes into a `#!` line, by way of `sed`.
    let is_plain = |path: &PathBuf| path.is_absolute() && !quoted(path).contains(['␣', '⟦']);
    let offer = substitute.filter(is_plain).map(|path| format!("could be started by {} instead", quoted(path)));
    iter::once(format!("is a script for {}, which {lack}", quoted(wanted))).chain(offer).collect()
}

fn elf_interpreter(loader: &Path, arch: &str) -> Vec<String> {
    let Some((own, own_arch)) = interpreter_of(&Disk, Path::new("/bin/sh")) else { return Vec::new() };
    // The kernel refuses a program for another processor with another error, and a cross-build names many.
    if loader.exists() || arch != own_arch && arch != "i386" {
        return Vec::new();
    }
    let is_musl = |path: &Path| name_of(path).starts_with("ld-musl");
    let mut remarks =
        vec![format!("is a program for {arch} that starts through {}, which does not exist", quoted(loader))];
    if arch == own_arch && is_musl(&own) == is_musl(loader) {
        remarks.push(format!("could be started by {} instead", quoted(own)));
    }
    remarks
}
