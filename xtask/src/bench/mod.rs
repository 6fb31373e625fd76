//! The benchmarks behind `docs/figures.md`.

mod check;
mod core_file;
mod live;
mod logs;
mod paste;
mod ranks;
mod redact;
mod wheels;

use anyhow::{Result, bail};

use crate::shell::{cargo, run as execute};

/// `check`, `wheels` and `ranks` are left out, as they download from 1 to 12 GB.
const USUAL: [&str; 7] = ["paste", "logs", "redact", "live", "core", "bot", "page"];

pub fn run(names: &[String]) -> Result<()> {
    if names.is_empty() {
        USUAL.into_iter().try_for_each(run_one)
    } else {
        names.iter().try_for_each(|name| run_one(name))
    }
}

fn run_one(name: &str) -> Result<()> {
    let of_the_command = match name {
        "paste" => paste::run,
        "logs" => logs::run,
        "redact" => redact::run,
        "live" => live::run,
        "core" => core_file::run,
        "ranks" => ranks::run,
        "check" => check::run,
        "wheels" => wheels::run,
        "bot" => return execute(&mut cargo("bench --package whyfail-bot --bench storm")),
        "page" => return crate::web::bench(),
        _ => bail!("there is no benchmark `{name}`; there are {}, check, wheels and ranks", USUAL.join(", ")),
    };
    execute(&mut cargo("build --release"))?;
    of_the_command()
}
