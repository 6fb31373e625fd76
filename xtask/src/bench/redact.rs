//! `whyfail redact` on big logs.

use std::fs;

use anyhow::{Result, ensure};

use super::generator::Generator;
use super::timing::{GNU_TIME, best_of_three};
use super::workloads::{BLOCK_BYTES, UNIFORM};
use super::{WHYFAIL, folder};
use crate::setup::require;
use crate::shell::command;

pub fn run() -> Result<()> {
    require(&[GNU_TIME])?;
    let (folder, generator) = (folder("redact")?, Generator::load()?);
    // `private` has a name, an address or a secret on every line.
    for name in ["journal", "build", "training", "private"].into_iter().chain(UNIFORM) {
        let log = [&generator.log(name, 2 * BLOCK_BYTES, 1)?, &b"password=hunter2\n"[..]].concat();
        fs::write(folder.join("log"), &log)?;
        let mut ways = vec![("", format!("{WHYFAIL} redact log"), 1)];
        if name == "training" {
            ways.push((", five times over, on a pipe", format!("cat log log log log log | {WHYFAIL} redact"), 5));
        }
        for (way, line, copies) in ways {
            let line = format!("export XDG_STATE_HOME=$PWD; {line} | tail -n 1");
            let timing = best_of_three(command("sh -c").arg(line).current_dir(&folder))?;
            ensure!(timing.printed.starts_with("password=secret-"), "the last line of {name} was not redacted");
            let speed = (copies * log.len()) as f64 / 1e6 / timing.seconds;
            println!("{name}{way}: {speed:.0} MB/s, {} MiB", timing.mebibytes);
        }
    }
    Ok(fs::remove_dir_all(folder)?)
}
