//! The inputs of the `logs` benchmark. Each is a folder, and `NAME-tenth` beside it holds the first tenth of each file.

use std::fmt::Write;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use flate2::read::MultiGzDecoder;

use super::generator::Generator;
use crate::shell::command;

/// Logs whose lines differ in their words. Each has a grammar of its name.
const VARIED: [&str; 4] = ["journal", "build", "training", "threads"];
/// Logs of a few forms of line.
pub const UNIFORM: [&str; 3] = ["steps", "requests", "storm"];

const VARIED_BYTES: usize = 50_000_000;
const UNIFORM_BYTES: usize = 200_000_000;
/// A uniform log repeats a block of this size, which is several segments long.
pub const BLOCK_BYTES: usize = 10_000_000;
const FILES_IN_FOLDER: usize = 300;
const NODES: usize = 10_000;

/// Ends each generated workload, so that its finding shows that the whole input was read.
const FAULT: &str = "NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.\n";
pub const FINDING: &str = "[gpu.fell-off-bus]";

const IMPORTS: &str = "import bz2, ctypes, curses, decimal, hashlib, json, lzma, readline, sqlite3, ssl, uuid";

pub fn names() -> Vec<&'static str> {
    [&VARIED[..], &["folder", "loader-all", "loader-libs"], &UNIFORM].concat()
}

pub fn write(name: &str, folder: &Path) -> Result<()> {
    let generator = Generator::load()?;
    let mut logs = match name {
        "folder" => unequal_files(&generator)?,
        "loader-all" => vec![loader_trace("all", &mut command("gdb --batch"))?],
        "loader-libs" => vec![library_searches()?],
        _ if VARIED.contains(&name) => vec![generator.log(name, VARIED_BYTES, 1)?],
        _ if UNIFORM.contains(&name) => vec![generator.log(name, BLOCK_BYTES, 1)?.repeat(UNIFORM_BYTES / BLOCK_BYTES)],
        _ => bail!("there is no workload `{name}`; there are {}, ways, summaries and real", names().join(", ")),
    };
    // Shuffled, so that the order of the names does not tell the sizes.
    Rng::with_seed(1).shuffle(&mut logs);
    for (index, log) in logs.iter().enumerate() {
        write_with_tenth(folder, format!("{index:03}.log").as_ref(), log, if index == 0 { FAULT } else { "" })?;
    }
    Ok(())
}

/// Copies a folder of real logs. What is gzipped is unpacked, since ripgrep would search the packed bytes.
pub fn copy(source: &Path, folder: &Path) -> Result<()> {
    let mut unread = vec![source.to_owned()];
    while let Some(path) = unread.pop() {
        let unreadable = || format!("cannot read {}", path.display());
        if path.is_dir() {
            for entry in fs::read_dir(&path).with_context(unreadable)? {
                unread.push(entry?.path());
            }
            continue;
        }
        let (mut name, mut log) = (path.strip_prefix(source)?.to_owned(), fs::read(&path).with_context(unreadable)?);
        if log.starts_with(b"\x1f\x8b") {
            let packed = std::mem::take(&mut log);
            MultiGzDecoder::new(&packed[..]).read_to_end(&mut log).with_context(unreadable)?;
            name.add_extension("log");
        }
        write_with_tenth(folder, &name, &log, "")?;
    }
    Ok(())
}

fn write_with_tenth(folder: &Path, name: &Path, log: &[u8], ending: &str) -> Result<()> {
    let tenth = log[..log.len() / 10].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    for (folder, log) in [(folder.to_owned(), log), (format!("{}-tenth", folder.display()).into(), &log[..tenth])] {
        let file = folder.join(name);
        fs::create_dir_all(file.parent().unwrap_or(&folder))?;
        fs::write(file, [log, ending.as_bytes()].concat())?;
    }
    Ok(())
}

/// Files of every varied kind. The nth is an nth of the size of the first, so a few hold most of the bytes.
fn unequal_files(generator: &Generator) -> Result<Vec<Vec<u8>>> {
    let shares: f64 = (1..=FILES_IN_FOLDER).map(|nth| 1.0 / nth as f64).sum();
    let largest = (VARIED_BYTES as f64 / shares) as usize;
    let kinds = (1..=FILES_IN_FOLDER).zip(VARIED.iter().cycle());
    kinds.map(|(nth, kind)| generator.log(kind, largest / nth, nth as u64)).collect()
}

/// What the real loader prints.
fn loader_trace(categories: &str, program: &mut Command) -> Result<Vec<u8>> {
    let output = program.env("LD_DEBUG", categories).output()?;
    ensure!(output.status.success() && !output.stderr.is_empty(), "{program:?} gave no trace of its loader");
    Ok(output.stderr)
}

/// The trace of a job that starts Python again and again, with a search path as long as a cluster's modules make it.
fn library_searches() -> Result<Vec<u8>> {
    let folders = ["/usr/local/lib", "/usr/lib", "/usr/share", "/usr/libexec", "/opt"].join(":");
    let mut python = command("/usr/bin/python3 -c");
    let trace = String::from_utf8(loader_trace("libs", python.arg(IMPORTS).env("LD_LIBRARY_PATH", folders))?)?;
    let messages: Vec<_> = trace.lines().filter_map(|line| Some(line.split_once(':')?.1)).collect();
    let mut log = String::new();
    for pid in (1000..).take(VARIED_BYTES / trace.len()) {
        messages.iter().try_for_each(|message| writeln!(log, "{pid:10}:{message}"))?;
    }
    Ok(log.into_bytes())
}

/// 1,000 rules that never match.
pub fn site_rules(folder: &Path) -> Result<()> {
    let mut rng = Rng::with_seed(2);
    for index in 0..1000 {
        let service: String = (0..9).map(|_| rng.lowercase()).collect();
        let rule = format!(
            "kind = 'cause'\nname.en = 'x'\ntitle.en = '{service} refused {{user}}'\ncause.en = 'x'\n\
             [[match]]\nlines = ['{service} refused the request of {{user:word}}']\n"
        );
        fs::create_dir_all(folder.join(format!("site/r{index}")))?;
        fs::write(folder.join(format!("site/r{index}/rule.toml")), rule)?;
    }
    Ok(())
}

/// The summaries of 10,000 nodes of 8 ranks. Every rank times out, and one node has lost a GPU.
pub fn summaries(whyfail: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir()?;
    for node in 0..NODES {
        let mut log = if node == 617 { FAULT.to_owned() } else { String::new() };
        for rank in node * 8..node * 8 + 8 {
            writeln!(
                log,
                "[rank{rank}]:[E709 14:21:12.5 ProcessGroupNCCL.cpp:607] [Rank {rank}] Watchdog caught collective \
                 operation timeout: WorkNCCL(SeqNum=88, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) \
                 ran for 600011 milliseconds before timing out."
            )?;
        }
        fs::write(scratch.path().join("log"), log)?;
        let mut summarise = Command::new(whyfail);
        summarise.args(["summarise", "log", "--host", &format!("gpu{node:05}"), "-o"]);
        summarise.arg(folder.join(format!("{node:05}"))).current_dir(scratch.path());
        ensure!(summarise.status()?.success(), "node {node} was not summarised");
    }
    Ok(())
}
