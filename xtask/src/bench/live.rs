//! What `whyfail run` costs a healthy command, and how long `collect` and `health` take.

use std::path::Path;
use std::process::Stdio;
use std::time::Instant;
use std::{fs, io};

use anyhow::{Result, ensure};
use whyfail_needs::{Need, named};

use super::{WHYFAIL, folder};
use crate::setup::require;
use crate::shell::{command, run as execute};

const PAIRS: usize = 9;

/// From the usual to the worst: tracing costs for each process, thread and signal, and relaying for each byte.
const WORKLOADS: &[(&str, &str)] = &[
    ("nothing", "true"),
    ("computing and logging", "python3 -c 'for step in range(400): print(step, sum(range(200000)), flush=True)'"),
    ("compiling 5 files", "for i in $(seq 5); do echo '#include <string>' | g++ -xc++ -O2 -c - -o /dev/null; done"),
    ("3,000 processes", "for i in $(seq 3000); do /bin/true; done"),
    (
        "10,000 threads",
        "python3 -c 'import threading\nfor _ in range(10000): t = threading.Thread(); t.start(); t.join()'",
    ),
    ("350 MB to a file", "seq 40000000"),
    ("350 MB to a pipe", "seq 40000000"),
];

pub fn run() -> Result<()> {
    require(&[Need::apt("hyperfine", "hyperfine"), named("python3"), named("g++")])?;
    let folder = folder("live")?;
    let whyfail = folder.join(WHYFAIL);
    println!("medians of {PAIRS} alternating pairs\n{:24} {:>10} {:>10} {:>8}", "", "alone", "under run", "ratio");
    for (name, script) in WORKLOADS {
        let file = name.ends_with("to a file").then(|| folder.join("output"));
        let (mut alone, mut under, mut ratios) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..PAIRS {
            let first = seconds(script, None, file.as_deref())?;
            let second = seconds(script, Some(&whyfail), file.as_deref())?;
            alone.push(first);
            under.push(second);
            ratios.push(second / first);
        }
        let [alone, under, ratio] = [alone, under, ratios].map(median);
        println!("{name:24} {:7.1} ms {:7.1} ms {ratio:8.3}", alone * 1e3, under * 1e3);
    }
    fs::remove_file(folder.join("output"))?;
    let mut hyperfine = command("hyperfine --shell none --ignore-failure --warmup 3 --runs 30");
    hyperfine.args([format!("{WHYFAIL} collect"), format!("{WHYFAIL} health")]).env("XDG_STATE_HOME", &folder);
    execute(hyperfine.current_dir(folder))
}

fn seconds(script: &str, whyfail: Option<&Path>, file: Option<&Path>) -> Result<f64> {
    let mut shell = whyfail.map_or(command("sh"), |whyfail| {
        let mut wrapped = std::process::Command::new(whyfail);
        wrapped.args(["run", "--", "sh"]);
        wrapped
    });
    // Not a version manager's shim, whose own scripts would be timed too.
    shell.args(["-c", script]).env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
    shell.stdout(file.map(fs::File::create).transpose()?.map_or(Stdio::piped(), Stdio::from));
    let start = Instant::now();
    let mut child = shell.spawn()?;
    // The last close of a rewritten file starts its write-back, and must be timed on both sides.
    drop(shell);
    child.stdout.take().map(|mut output| io::copy(&mut output, &mut io::sink())).transpose()?;
    ensure!(child.wait()?.success(), "`{script}` failed");
    Ok(start.elapsed().as_secs_f64())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
