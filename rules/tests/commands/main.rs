//! Checks every command that the catalogue suggests.

mod hostile;
mod shells;
mod sources;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use support::{CATALOGUE, report};
use whyfail_core::report::Finding;
use whyfail_core::{Report, Sample};
use whyfail_needs::needs;

/// Words in capitals that a tool takes as they are.
const LITERALS: &str = "
    CC_VERSION_TEXT CLOCK CONT CUDA_VISIBLE_DEVICES CXX DETAIL ECC GNU GNU_LIBC_VERSION GPU INFO LD_LIBRARY_PATH LD_PRELOAD
    LOC MODEL MOUNTPOINT NAME NVIDIA PAGESIZE PAGE_RETIREMENT PCI_BUS_ID PERFORMANCE POWER PTX PYTHONHOME PYTHONPATH
    QT_PLUGIN_PATH ROW_REMAPPER TEMPERATURE TRUE TYPE
    AT_CHECK CFLAGS CGO_ENABLED CPPFLAGS CXXFLAGS LDFLAGS LIBS VK_DRIVER_FILES VK_ICD_FILENAMES
";

/// A shortcoming: for some sample, the first fix of these causes has a placeholder other than the reader's own `COMMAND`.
const FIRST_FIX_IS_UNFINISHED: &str = "
    container.gpu-access-lost container.gpu-runtime-missing cpu.isa-masked-by-vm cuda.arch-unsupported
    cuda.cpu-only-build cuda.driver-too-old cuda.library-not-found cuda.toolkit-mismatch fleet.odd-one-out
    loader.exec-denied loader.interpreter-missing loader.library-not-found loader.wrong-architecture
    memory.cgroup-oom memory.shm-exhausted nccl.duplicate-gpu nccl.port-in-use nccl.rdma-failure
    build.header-missing build.tool-missing loader.release-mismatch
";

/// Shellcheck's warnings that some commands still earn, each with a part of those commands.
const KNOWN_WARNINGS: [(&str, &str); 3] = [
    // This one is PowerShell.
    ("SC2154", "Set-VMProcessor "),
    // `export` hides the status of the command inside it.
    ("SC2155", "export "),
    // The program's name is a pattern, since the loader's name depends on the architecture.
    ("SC2211", "/ld-linux-*"),
];

static SAMPLES: LazyLock<Vec<(Sample, Report)>> =
    LazyLock::new(|| support::SAMPLES.iter().map(|sample| (sample.clone(), report(&sample.text))).collect());

static COMMANDS: LazyLock<BTreeSet<String>> =
    LazyLock::new(|| SAMPLES.iter().flat_map(|(_, report)| commands(report)).collect());

fn findings(report: &Report) -> impl Iterator<Item = &Finding> {
    report.findings.iter().chain(&report.notices)
}

fn commands(report: &Report) -> Vec<String> {
    let fixes = findings(report).flat_map(|finding| &finding.fixes).map(|fix| &fix.command);
    let steps = findings(report).flat_map(|finding| &finding.next).map(|step| &step.command);
    fixes.chain(steps).flatten().cloned().collect()
}

/// The words in capitals, apart from variables, quoted text and what `grep` looks for.
fn capitals(command: &str) -> Vec<&str> {
    let stages = command.split('\'').step_by(2).flat_map(|unquoted| unquoted.split(['|', ';', '&']));
    let stages = stages.filter(|stage| !stage.split(' ').any(|word| word == "grep" || word == "unset"));
    let words = stages.flat_map(|stage| stage.split(|c: char| !c.is_ascii_alphanumeric() && !"_$={".contains(c)));
    let values = words.filter_map(|word| word.rsplit('=').next());
    values.filter(|word| word.len() > 2 && word.chars().all(|c| c.is_ascii_uppercase() || c == '_')).collect()
}

/// The words that look as if the reader must replace them, and that a tool would take as they are.
fn bare_placeholders(command: &str) -> Vec<String> {
    let unmarked = marked(command).fold(command.to_owned(), |unmarked, mark| unmarked.replace(mark, ""));
    let is_meant = |word: &str| word == "COMMAND" || LITERALS.split_whitespace().any(|literal| literal == word);
    capitals(&unmarked).into_iter().filter(|word| !is_meant(word)).map(str::to_owned).collect()
}

/// Each `<PLACEHOLDER>`, with its brackets.
fn marked(command: &str) -> impl Iterator<Item = &str> {
    command.match_indices('<').filter_map(|(at, _)| {
        let name = command[at + 1..].split_once('>')?.0;
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        is_name.then(|| &command[at..at + name.len() + 2])
    })
}

/// Fails both for what is missing from the list and for what should have left it.
#[track_caller]
fn assert_listed<'a>(found: impl Iterator<Item = &'a str>, list: &'a str) {
    let (found, listed): (BTreeSet<_>, BTreeSet<_>) = (found.collect(), list.split_whitespace().collect());
    assert!(found == listed, "not in the list: {:?}; no longer found: {:?}", &found - &listed, &listed - &found);
}

#[test]
fn every_suggested_command_passes_shellcheck() {
    needs!("shellcheck");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("suggested-commands");
    fs::create_dir_all(&folder).unwrap();
    let commands: Vec<&String> = COMMANDS.iter().collect();
    let mut shellcheck = Command::new("shellcheck");
    shellcheck.args(["--norc", "--shell=bash", "--severity=warning", "--format=json"]).current_dir(&folder);
    for (number, command) in commands.iter().enumerate() {
        let filled = marked(command).fold(command.to_string(), |filled, mark| filled.replace(mark, "value"));
        fs::write(folder.join(number.to_string()), filled).unwrap();
        shellcheck.arg(number.to_string());
    }
    let output = shellcheck.output().expect("shellcheck runs");

    let (mut complaints, mut still_earned) = (String::new(), BTreeSet::new());
    for comment in serde_json::from_slice::<Vec<serde_json::Value>>(&output.stdout).unwrap() {
        let command = commands[comment["file"].as_str().unwrap().parse::<usize>().unwrap()];
        let code = format!("SC{}", comment["code"]);
        if let Some(known) = KNOWN_WARNINGS.iter().find(|(known, part)| *known == code && command.contains(part)) {
            still_earned.insert(*known);
        } else {
            complaints += &format!("{command}\n  {code}: {}\n", comment["message"]);
        }
    }
    assert!(complaints.is_empty(), "{complaints}");
    assert_eq!(still_earned, BTreeSet::from(KNOWN_WARNINGS), "take a mended warning off the list");
}

#[test]
fn only_the_listed_causes_have_a_first_fix_that_must_be_filled_in() {
    let is_unfinished = |finding: &&Finding| {
        let command = finding.fixes.first().and_then(|fix| fix.command.as_deref());
        command.is_some_and(|command| marked(command).next().is_some())
    };
    assert_listed(
        SAMPLES
            .iter()
            .flat_map(|(_, report)| findings(report))
            .filter(is_unfinished)
            .map(|finding| finding.id.as_str()),
        FIRST_FIX_IS_UNFINISHED,
    );
}

#[test]
fn no_suggested_command_is_one_that_the_catalogue_warns_of() {
    let is_warned_of = |command: &str| {
        report(&format!("$ {command}\n"))
            .notices
            .iter()
            .any(|notice| ["notice.glibc-replaced", "notice.major-version-link"].contains(&notice.id.as_str()))
    };
    assert!(is_warned_of("sudo ln -s libcublas.so.12 libcublas.so.11"));
    assert_eq!(COMMANDS.iter().filter(|command| is_warned_of(command)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_command_whose_placeholder_is_not_filled_in_passes_it_to_no_program_and_harms_no_file() {
    needs!("dash", "zsh", "fish");
    let unfinished: Vec<String> = COMMANDS.iter().filter(|command| marked(command).next().is_some()).cloned().collect();
    assert!(unfinished.len() > 10);
    let mut complaints = String::new();
    for (shell, command, effects) in shells::paste(&unfinished) {
        let is_passed = marked(command).any(|mark| effects.calls.contains(mark.trim_matches(['<', '>'])));
        // fish goes on to the `>`, and empties the file that the next word names. An option names none that matters.
        let is_harmless = |file: &String| shell == "fish" && file.starts_with('-');
        if is_passed || !effects.files.iter().all(is_harmless) {
            complaints += &format!("{shell}: {command}\n  {effects:?}\n");
        }
    }
    assert!(complaints.is_empty(), "{complaints}");
}
