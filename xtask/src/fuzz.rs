//! Runs the targets of `fuzz/` under libFuzzer, on stable Rust. Each keeps its corpus and faults in `target/fuzzing/`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use whyfail_needs::named;

use crate::setup::require;
use crate::shell::{cargo, command, run as execute, target_dir};

/// With the longest input that each is given.
const TARGETS: &[(&str, usize)] = &[
    ("text", 1024),
    ("parsers", 4096),
    ("scan", 512),
    ("rules", 16384),
    ("bundle", 8192),
    ("resolver", 16384),
    ("wheel", 8192),
    ("unpack", 8192),
    ("core", 32768),
    ("node", 1024),
];

/// What `cargo fuzz` passes when there is no sanitizer. The code under test is safe Rust, so it needs none.
const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// An input that takes longer or asks for more is a fault.
const CAPS: &str = "-timeout=10 -rss_limit_mb=1024";

/// Of one target's inputs, some take a hundred times as long as others, and would have nearly all of its time.
const SCHEDULE: &str = "-entropic_scale_per_exec_time=1";

/// To compile libFuzzer and to make the seeds.
const NEEDS: [&str; 6] = ["g++", "gdb", "zip", "xz", "zstd", "bzip2"];

pub fn run(arguments: &[String]) -> Result<()> {
    let (mut names, mut seconds, mut arguments) = (Vec::new(), 300u32, arguments.iter());
    while let Some(argument) = arguments.next() {
        if argument == "--seconds" {
            seconds = arguments.next().and_then(|number| number.parse().ok()).context("--seconds needs a number")?;
        } else {
            ensure!(TARGETS.iter().any(|(name, _)| name == argument), "there is no fuzz target `{argument}`");
            names.push(argument.as_str());
        }
    }
    require(&NEEDS.map(named))?;

    // Naming the platform keeps the flags away from build scripts.
    let platform = String::from_utf8(command("rustc --print host-tuple").output()?.stdout)?.trim().to_owned();
    let build =
        format!("build --locked --profile fuzz --package whyfail-fuzz --features libfuzzer --target {platform}");
    execute(cargo(&build).env("RUSTFLAGS", COVERAGE))?;

    let mut failed = Vec::new();
    for (name, bytes) in TARGETS.iter().filter(|(name, _)| names.is_empty() || names.contains(name)) {
        let folder = target_dir()?.join("fuzzing").join(name);
        fs::create_dir_all(folder.join("corpus"))?;
        // The program makes the seeds and the dictionary anew if this is gone.
        let _ = fs::remove_file(folder.join("dictionary"));
        let options = format!(
            "-max_total_time={seconds} -max_len={bytes} {CAPS} {SCHEDULE} -dict=dictionary -print_final_stats=1"
        );
        let mut fuzzer = Command::new(target_dir()?.join(&platform).join("fuzz/fuzz"));
        fuzzer.args(options.split(' ')).args(["corpus", "seeds"]).env("WHYFAIL_FUZZ", name).current_dir(&folder);
        if *name == "node" {
            fuzzer.env("PATH", folder.join("root/bin"));
        }
        failed.extend(execute(&mut fuzzer).err().map(|_| folder.display().to_string()));
    }
    ensure!(failed.is_empty(), "the inputs that failed are in {}", failed.join(", "));
    Ok(())
}
