//! The time and the peak memory of a command, through GNU time.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use whyfail_needs::Need;

pub const GNU_TIME: Need = Need::apt("time", "time");

pub struct Timing {
    pub seconds: f64,
    /// The peak of the largest process, if the command starts several.
    pub mebibytes: u64,
    pub status: Option<i32>,
    pub printed: String,
}

pub fn once(command: &Command) -> Result<Timing> {
    let peak = NamedTempFile::new()?;
    let mut time = Command::new("time");
    time.args(["--quiet", "--format", "%M", "--output"]).arg(peak.path());
    time.arg(command.get_program()).args(command.get_args());
    time.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    let start = Instant::now();
    let output = time.output()?;
    let seconds = start.elapsed().as_secs_f64();
    let kibibytes: u64 = fs::read_to_string(peak.path())?.trim().parse()?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    Ok(Timing { seconds, mebibytes: kibibytes / 1024, status: output.status.code(), printed })
}

pub fn best_of_three(command: &Command) -> Result<Timing> {
    let runs = [once(command)?, once(command)?, once(command)?];
    runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).context("there was no run")
}
