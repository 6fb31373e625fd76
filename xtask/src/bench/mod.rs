//! The benchmarks behind `docs/figures.md`.

mod check;
mod core_file;
mod generator;
mod live;
mod logs;
mod paste;
mod ranks;
mod redact;
mod timing;
mod wheels;
mod workloads;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::shell::{cargo, run as execute, target_dir};

/// `check`, `wheels` and `ranks` are left out, as they download from 1 to 12 GB.
const USUAL: [&str; 7] = ["paste", "logs", "redact", "live", "core", "bot", "page"];

/// The program that is timed, as seen from a benchmark's [`folder`].
const WHYFAIL: &str = "../bin/whyfail";

#[derive(Default)]
struct Options {
    /// Timed in place of a new release build.
    program: Option<PathBuf>,
    real_logs: Option<PathBuf>,
    /// The workloads of `logs` to run; all if it is empty.
    only: Vec<String>,
}

pub fn run(arguments: &[String]) -> Result<()> {
    let (mut names, mut options) = (Vec::new(), Options::default());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().with_context(|| format!("{argument} needs a value"));
        match argument.as_str() {
            "--program" => options.program = Some(value()?.into()),
            "--logs" => options.real_logs = Some(value()?.into()),
            "--only" => options.only.extend(value()?.split(',').map(String::from)),
            name => names.push(name),
        }
    }
    if names.is_empty() {
        names.extend(USUAL);
    }
    names.into_iter().try_for_each(|name| run_one(name, &options))
}

fn run_one(name: &str, options: &Options) -> Result<()> {
    let benchmark: &dyn Fn() -> Result<()> = match name {
        "paste" => &paste::run,
        "logs" => &|| logs::run(options),
        "redact" => &redact::run,
        "live" => &live::run,
        "core" => &core_file::run,
        "ranks" => &ranks::run,
        "check" => &check::run,
        "wheels" => &wheels::run,
        "bot" => return execute(&mut cargo("bench --package whyfail-bot --bench storm")),
        "page" => return crate::web::bench(),
        _ => bail!("there is no benchmark `{name}`; there are {}, check, wheels and ranks", USUAL.join(", ")),
    };
    link_program(options)?;
    benchmark()
}

/// Points [`WHYFAIL`] at the program to time.
fn link_program(options: &Options) -> Result<()> {
    let program = match &options.program {
        Some(program) => program.canonicalize().with_context(|| format!("cannot find {}", program.display()))?,
        None => {
            execute(&mut cargo("build --release"))?;
            target_dir()?.join("release/whyfail")
        }
    };
    let link = folder("bin")?.join(WHYFAIL);
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    Ok(symlink(program, link)?)
}

/// Creates the folder in which one benchmark keeps its files and runs its commands.
fn folder(name: &str) -> Result<PathBuf> {
    let folder = target_dir()?.join("bench").join(name);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
