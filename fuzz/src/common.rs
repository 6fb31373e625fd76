//! What several targets share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use whyfail_core::report::Evidence;
use whyfail_core::{Analysis, Catalogue, Diagnosis, Lang, Options, Report, RuleFile, Sample};

pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(whyfail_rules::catalogue);

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn rule_files() -> Result<Vec<RuleFile>> {
    whyfail_rules::site::read_folder(&in_repository("rules"))
}

pub fn samples() -> Result<Vec<Sample>> {
    Ok(whyfail_core::samples(&rule_files()?)?)
}

/// The files that a shell script leaves in an empty folder, by their names.
pub fn made_by(script: &str) -> Result<BTreeMap<String, Vec<u8>>> {
    let folder = tempfile::tempdir()?;
    ensure!(Command::new("sh").args(["-ec", script]).current_dir(&folder).status()?.success(), "the script failed");
    let mut files = BTreeMap::new();
    for entry in folder.path().read_dir()? {
        let entry = entry?;
        files.insert(entry.file_name().to_string_lossy().into_owned(), std::fs::read(entry.path())?);
    }
    Ok(files)
}

/// Stands between the files of an input that has several.
const NEXT_FILE: &[u8] = b"\n=== next\n";

/// The first files of an input. Those that it lacks are empty.
pub fn parts<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|_| {
        let (part, rest) = input.split_at(memchr::memmem::find(input, NEXT_FILE).unwrap_or(input.len()));
        input = rest.get(NEXT_FILE.len()..).unwrap_or_default();
        part
    })
}

pub fn joined(parts: &[&[u8]]) -> Vec<u8> {
    parts.join(NEXT_FILE)
}

/// An input of the files that `names` lists, with spaces between. Any other name, such as `-`, gives an empty one.
pub fn chosen(files: &BTreeMap<String, Vec<u8>>, names: &str) -> Vec<u8> {
    joined(&Vec::from_iter(names.split(' ').map(|name| files.get(name).map_or(&[][..], Vec::as_slice))))
}

pub fn diagnose<'c>(catalogue: &'c Catalogue, input: &[u8]) -> Diagnosis<'c> {
    let mut analysis = Analysis::new(catalogue);
    analysis.feed(input);
    analysis.finish()
}

pub fn evidence(report: &Report) -> impl Iterator<Item = &Evidence> {
    report.findings.iter().chain(&report.notices).flat_map(|finding| {
        finding.evidence.iter().chain(finding.explains.iter().flat_map(|symptom| &symptom.evidence))
    })
}

/// Applies the rules and renders the result. `choice` picks the language, the setting and the terminal's width.
pub fn report(diagnosis: &Diagnosis, choice: usize) -> Report {
    let mut options = Options::default();
    options.lang = [Lang::En, Lang::Zh][choice % 2];
    (options.setting.is_closed, options.setting.is_dockerfile) = (choice % 7 == 1, choice % 7 == 2);
    let report = diagnosis.report(&options);
    assert_is_sound(&report, choice);
    report
}

/// Every finding has its evidence, and the report can be rendered.
pub fn assert_is_sound(report: &Report, choice: usize) {
    assert!(report.findings.iter().chain(&report.notices).all(|finding| !finding.evidence.is_empty()));
    for Evidence { text, span: [start, end], .. } in evidence(report) {
        assert!(start <= end && *end <= text.chars().count(), "{start}..{end} is not in {text:?}");
    }
    report.to_terminal([40, 100, 200][choice % 3]);
    report.to_markdown();
}

pub fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.id.as_str()).collect()
}

/// Input must not reach a terminal as a control code.
#[track_caller]
pub fn assert_is_plain(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "a control code in {text:?}");
}
