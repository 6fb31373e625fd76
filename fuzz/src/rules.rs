//! The rule compiler, and then the rules that it accepts. An input is a log, followed by the files of a rules folder.

use std::sync::LazyLock;

use anyhow::Result;
use whyfail_core::{Catalogue, Lang, Redactor, RuleFile};

use crate::Target;
use crate::common::{self, CATALOGUE};

pub const TARGET: Target =
    Target { name: "rules", run, seeds, code: &["core/src/rule", "core/src/template", "core/src/cure"] };

/// Followed by a file's path, a line end and the file.
const NEXT_FILE: &str = "\n=== ";

/// A site's own patterns for redaction.
const PATTERNS: &str = "redaction.tsv";

const STAND_IN: &str = r#"kind = "symptom"
blame = "unknown"
priority = 1
name.en = "n"
title.en = "t"
cause.en = "c"
match = [{ lines = ["some failure"] }]
"#;

/// Phrases, tables and shared facts. The built-in rules would make each run several times slower.
static SHARED: LazyLock<Catalogue> = LazyLock::new(|| {
    let files: Vec<RuleFile> = common::rule_files().unwrap().into_iter().filter(is_shared).collect();
    Catalogue::default().extend(&files).unwrap()
});

fn is_shared(file: &RuleFile) -> bool {
    file.path.matches('/').count() == 1
}

fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut parts = text.split(NEXT_FILE);
    let log = parts.next().unwrap_or_default();
    let files = parts.filter_map(|part| part.split_once('\n')).filter(|(path, _)| RuleFile::is_rule_path(path));
    let files: Vec<RuleFile> = files.map(|(path, text)| RuleFile::new(path, text)).collect();
    // A third of the inputs stand alone, which is much faster.
    let base = if input.len().is_multiple_of(3) { Catalogue::default() } else { SHARED.clone() };
    match base.extend(&files) {
        Ok(catalogue) => {
            common::report(&common::diagnose(&catalogue, log.as_bytes()), input.len());
            whyfail_core::test_samples(&catalogue, &files);
            if files.iter().any(|file| file.path == PATTERNS) {
                Redactor::new(&catalogue, b"salt").redact(log);
            }
        }
        Err(errors) => assert!(errors.iter().all(|error| error.line > 0 && !error.message.is_empty())),
    }
}

/// Each built-in rule without its Chinese, with one of its samples and stand-ins for the rules that it names.
fn seeds() -> Result<Vec<Vec<u8>>> {
    let (samples, entries) = (common::samples()?, CATALOGUE.entries(Lang::En));
    let file = |path: &str, text: &str| format!("{NEXT_FILE}{path}\n{text}");
    let mut seeds = Vec::new();
    let sources = common::rule_files()?;
    for source in &sources {
        let RuleFile { path, text, .. } = source;
        if is_shared(source) {
            seeds.push(file(path, &text[..text.floor_char_boundary(4096)]));
        } else if let Some(id) = path.strip_suffix("/rule.toml").map(|folder| folder.replace('/', ".")) {
            let is_kept = |line: &&str| !line.split(' ').next().is_some_and(|key| key.ends_with(".zh"));
            let mut files = file(path, &text.split_inclusive('\n').filter(is_kept).collect::<String>());
            let is_variant = |other: &&RuleFile| {
                other.path.starts_with(&path.replace("rule.toml", "")) && other.path.ends_with(".rule.toml")
            };
            files.extend(sources.iter().find(is_variant).map(|variant| file(&variant.path, &variant.text)));
            let is_named = |other: &&str| {
                let area = other.split('.').next().unwrap_or_default();
                *other != id && [format!("\"{other}\""), format!("\"{area}.*\"")].iter().any(|name| text.contains(name))
            };
            for other in entries.iter().map(|entry| entry.id).filter(is_named) {
                files += &file(&(other.replace('.', "/") + "/rule.toml"), STAND_IN);
            }
            seeds.extend(samples.iter().filter(|sample| sample.id == id).take(2).map(|it| it.text.clone() + &files));
        }
    }
    let sample = "[[sample]]\nsays = [\"t\"]\ntext = \"some failure\"\n[[near-miss]]\ngives = []\ntext = \"x\"\n";
    seeds.push("some failure".to_owned() + &file("a/b/rule.toml", STAND_IN) + &file("a/b/samples.toml", sample));
    let rows = "kind\tname\twhen\tpattern\nuser\tstaff\tstaff\tno\\. (\\d+)\npassword\tbadge\t*\tbadge{IS}\nkeep-user\tci\t-\tci\n";
    seeds.push("staff no. 123456 has badge=x7".to_owned() + &file(PATTERNS, rows));
    // So that each has the shared files, unless a mutation changes its length.
    Ok(seeds.into_iter().map(|seed| if seed.len().is_multiple_of(3) { seed + "\n" } else { seed }.into()).collect())
}
