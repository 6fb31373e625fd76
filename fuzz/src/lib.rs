//! Fuzz targets. Each takes any bytes, and panics if the code under it does or breaks a promise.

mod bundle;
mod common;
mod core_file;
mod node;
mod parsers;
mod resolver;
mod rules;
mod scan;
mod text;
mod unpack;
mod wheel;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

pub struct Target {
    name: &'static str,
    pub run: fn(&[u8]),
    seeds: fn() -> Result<Vec<Vec<u8>>>,
    /// The code whose string literals make the dictionary: anchors, keys and magic numbers.
    code: &'static [&'static str],
}

const TARGETS: &[Target] = &[
    text::TARGET,
    parsers::TARGET,
    scan::TARGET,
    rules::TARGET,
    bundle::TARGET,
    resolver::TARGET,
    wheel::TARGET,
    unpack::TARGET,
    core_file::TARGET,
    node::TARGET,
];

/// libFuzzer takes no longer word.
const WORD_BYTES: usize = 64;

impl Target {
    pub fn named(name: &str) -> &'static Self {
        TARGETS.iter().find(|target| target.name == name).expect("WHYFAIL_FUZZ names a target")
    }

    /// Writes `seeds/` and `dictionary` into the current folder, unless an earlier run did.
    pub fn prepare(&self) -> Result<()> {
        if Path::new("dictionary").exists() {
            return Ok(());
        }
        fs::create_dir_all("seeds")?;
        for (number, seed) in (self.seeds)()?.iter().enumerate() {
            fs::write(format!("seeds/{number}"), seed)?;
        }
        let words: BTreeSet<String> = literals(self.code)?.into_iter().collect();
        let entry =
            |word: &String| format!("\"{}\"\n", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>());
        let words = words.iter().filter(|word| (1..=WORD_BYTES).contains(&word.len()));
        Ok(fs::write("dictionary", words.map(entry).collect::<String>())?)
    }
}

/// The string literals under some paths of the repository, tests included. A few misread ones do no harm.
fn literals(paths: &[&str]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in paths.iter().flat_map(|path| WalkDir::new(common::in_repository(path))) {
        let entry = entry?;
        if entry.file_type().is_file() {
            // Control characters stand in for what would be taken for a literal's end.
            let code = fs::read_to_string(entry.path())?.replace("\\\\", "\x01").replace("\\\"", "\x02");
            let escapes =
                [("\\\n", ""), ("\\n", "\n"), ("\\t", "\t"), ("\\x1b", "\x1b"), ("\x01", "\\"), ("\x02", "\"")];
            let plain =
                |literal: &str| escapes.iter().fold(literal.to_owned(), |text, (from, to)| text.replace(from, to));
            found.extend(code.replace("'\"'", "").split('"').skip(1).step_by(2).map(plain));
        }
    }
    Ok(found)
}
