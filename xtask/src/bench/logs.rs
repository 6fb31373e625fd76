//! Big logs beside ripgrep, and a cluster's summaries. The inputs stay in `target/bench/logs`, ready for a profiler.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use whyfail_needs::{Need, named};

use super::timing::{GNU_TIME, Timing, best_of_three};
use super::{Options, WHYFAIL, folder, workloads};
use crate::setup::require;
use crate::shell::{command, output};

const RIPGREP: &str = "rg --text --no-ignore --count --fixed-strings --file phrases";

pub fn run(options: &Options) -> Result<()> {
    require(&[Need::apt("rg", "ripgrep"), GNU_TIME, named("gdb"), named("python3")])?;
    let folder = folder("logs")?;
    fs::write(folder.join("phrases"), phrases()?)?;
    let mut names: Vec<_> = options.only.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.extend(options.real_logs.as_ref().map(|_| "real"));
        names.extend(workloads::names());
        names.extend(["ways", "summaries"]);
    }
    println!("workload        MB  seconds  ripgrep  ratio   MiB  a tenth, seconds  whole/tenth");
    for name in names {
        match name {
            "real" => {
                let source = options.real_logs.as_ref().context("the workload `real` needs --logs DIR")?;
                ensure!(source.is_dir(), "{} is not a folder", source.display());
                remove(&folder, name)?;
                workloads::copy(source, &folder.join(name))?;
                compare(&folder, name, "")?;
            }
            "ways" => ways_to_read(&folder)?,
            "summaries" => {
                prepare(&folder, name, |path| workloads::summaries(&folder.join(WHYFAIL), path))?;
                time_in_shell(&folder, "10,000 summaries of 8 ranks", &format!("{WHYFAIL} summaries"))?;
            }
            _ => {
                prepare(&folder, name, |path| workloads::write(name, path))?;
                compare(&folder, name, workloads::FINDING)?;
            }
        }
    }
    Ok(())
}

/// Writes a workload, unless this build of xtask has already written it.
fn prepare(folder: &Path, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let done = folder.join(format!(".{name}.complete"));
    let built = fs::metadata(env::current_exe()?)?.modified()?;
    if !fs::metadata(&done).and_then(|file| file.modified()).is_ok_and(|written| written > built) {
        remove(folder, name)?;
        write(&folder.join(name))?;
        fs::write(done, name)?;
    }
    Ok(())
}

fn remove(folder: &Path, name: &str) -> Result<()> {
    let paths = [folder.join(name), folder.join(format!("{name}-tenth"))];
    Ok(paths.iter().filter(|path| path.exists()).try_for_each(fs::remove_dir_all)?)
}

/// Prints one row. Where time is linear in the size of the input, the last column is at most 10.
fn compare(folder: &Path, name: &str, finding: &str) -> Result<()> {
    let diagnose = |input: &str| checked(best_of_three(command(WHYFAIL).arg(input).current_dir(folder))?, finding);
    let ripgrep = best_of_three(command(RIPGREP).arg(name).current_dir(folder))?.seconds;
    let (Timing { seconds, mebibytes, .. }, tenth) = (diagnose(name)?, diagnose(&format!("{name}-tenth"))?.seconds);
    let size = output(command("du --summarize --apparent-size --block-size 1000000").arg(name).current_dir(folder), 0)?;
    let megabytes = size.split('\t').next().unwrap_or_default();
    let (ratio, growth) = (seconds / ripgrep, seconds / tenth);
    println!(
        "{name:12} {megabytes:>5} {seconds:8.3} {ripgrep:8.3} {ratio:6.1} {mebibytes:5} {tenth:17.3} {growth:12.1}"
    );
    Ok(())
}

fn ways_to_read(folder: &Path) -> Result<()> {
    prepare(folder, "training", |path| workloads::write("training", path))?;
    prepare(folder, "rules", workloads::site_rules)?;
    let tenfold = " training/*".repeat(10);
    for (way, line) in [
        ("on a pipe", format!("cat training/* | {WHYFAIL}")),
        ("ten times over, on a pipe", format!("cat{tenfold} | {WHYFAIL}")),
        ("on one thread", format!("{WHYFAIL} --threads 1 training")),
        ("with 1,000 site rules", format!("{WHYFAIL} --rules rules training")),
    ] {
        time_in_shell(folder, &format!("training, {way}"), &line)?;
    }
    Ok(())
}

fn time_in_shell(folder: &Path, title: &str, line: &str) -> Result<()> {
    let timing = checked(best_of_three(command("sh -c").arg(line).current_dir(folder))?, workloads::FINDING)?;
    println!("{title}: {:.2} s, {} MiB", timing.seconds, timing.mebibytes);
    Ok(())
}

/// A run that gave up or missed the fault has no time worth reporting.
fn checked(timing: Timing, finding: &str) -> Result<Timing> {
    ensure!(matches!(timing.status, Some(0 | 1)), "whyfail could not read the workload");
    ensure!(timing.printed.contains(finding), "whyfail did not report {finding}, but:\n{}", timing.printed);
    Ok(timing)
}

/// 300 phrases from the rules' samples: the least that a catalogue of this size must look for.
fn phrases() -> Result<String> {
    let list = r"cat rules/*/*/samples.toml | grep -oE '([A-Za-z_]{4,} ){2}[A-Za-z_]{4,}' | sort -u";
    let all = output(command("sh -c").arg(list), 0)?;
    Ok(Rng::with_seed(1).choose_multiple(all.lines(), 299).join("\n") + "\nNVRM: Xid\n")
}
