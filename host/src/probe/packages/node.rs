//! Compares the Node.js that failed with the `engines` of the packages that it was loading or running.

use std::path::{Path, PathBuf};
use std::time::Instant;

use semver::{Version, VersionReq};
use serde_json::Value;
use whyfail_core::bundle::quoted;

use crate::failed::{ExitedProcess, FailedRun};
use crate::probe::mentions;
use crate::probe::read::{self, name_of, text_of};

const STACK_LINES: usize = 60;

/// What code fails with when it uses more of the language or of Node.js than there is.
const SIGNS_OF_NEWER_CODE: &[&str] = &[
    "SyntaxError: Unexpected token",
    "SyntaxError: Invalid regular expression",
    "does not provide an export named",
    "is not a function",
    "is not a constructor",
    "is not defined",
    "ERR_REQUIRE_ESM",
    "No such built-in module",
    "Cannot find module 'node:",
    "undefined symbol",
    "Node-API version",
];

pub(super) fn describe(run: &FailedRun, failed: &ExitedProcess, deadline: Instant) -> Option<String> {
    let process = failed.process();
    let node = process.program.to_str().filter(|_| ["node", "nodejs"].contains(&name_of(&process.program)))?;
    let suspects: Vec<PathBuf> = if failed.has_crashed() {
        process.mapped.iter().filter(|file| name_of(file).ends_with(".node")).cloned().collect()
    } else {
        let exception = run.exception.as_deref().filter(|exception| !exception.contains("JSON"))?;
        // Node.js's refusal of an add-on takes several lines, and the first has only the file.
        if !exception.contains(".node'") && !SIGNS_OF_NEWER_CODE.iter().any(|sign| exception.contains(sign)) {
            return None;
        }
        // The place of the throw comes first.
        let lines: Vec<&str> = run.output.lines().collect();
        let stack = lines[lines.len().saturating_sub(STACK_LINES)..].iter();
        let first = stack.flat_map(|line| mentions::files(&line.replace("file://", ""), 1, &run.folders())).next();
        first.into_iter().collect()
    };
    let packages: Vec<(&Path, Value)> = suspects.iter().filter_map(|file| package_of(file)).collect();
    if packages.is_empty() {
        return None;
    }
    let (_, printed) = read::run_words(&[node.into(), "--version".into()], deadline);
    let running = Version::parse(printed.trim().strip_prefix('v')?).ok()?;
    let text: String = packages.iter().filter_map(|(root, manifest)| line(root, manifest, &running, failed)).collect();
    Some(text).filter(|text| !text.is_empty())
}

/// The folder and the `package.json` of the installed package that holds a file.
fn package_of(file: &Path) -> Option<(&Path, Value)> {
    let is_root = |folder: &&Path| {
        let mut outer = folder.ancestors().skip(1).map(name_of).skip_while(|name| name.starts_with('@'));
        outer.next() == Some("node_modules")
    };
    let root = file.ancestors().find(is_root)?;
    Some((root, manifest(root)?))
}

fn manifest(folder: &Path) -> Option<Value> {
    serde_json::from_str(&text_of(folder.join("package.json"))).ok()
}

fn line(root: &Path, package: &Value, running: &Version, failed: &ExitedProcess) -> Option<String> {
    let (name, range) = (package["name"].as_str()?, package["engines"]["node"].as_str()?);
    let (version, ranges) = (Version::parse(package["version"].as_str()?).ok()?, parse_range(range)?);
    if ranges.iter().any(|range| range.matches(running)) {
        return None;
    }
    let mut bounds = ranges.iter().flat_map(|range| &range.comparators);
    let is_behind = bounds.any(|it| (it.major, it.minor.unwrap_or(0)) > (running.major, running.minor));
    // npm changes the project that it is run in.
    let project = failed.folder.ancestors().find_map(manifest).unwrap_or_default();
    let is_direct =
        ["dependencies", "devDependencies", "optionalDependencies"].iter().any(|it| project[it][name].is_string());
    let (role, age) = (if is_direct { "direct" } else { "indirect" }, if is_behind { "older" } else { "newer" });
    let (name, root, range) = (quoted(name), quoted(root), range.split_whitespace().collect::<Vec<_>>().join(" "));
    Some(format!(
        "the {role} dependency {name} {version} in {root} runs on Node.js {range}, but this is the {age} {running}\n"
    ))
}

/// npm separates a range's bounds by spaces, and Cargo by commas. A range with a hyphen gives none.
fn parse_range(range: &str) -> Option<Vec<VersionReq>> {
    let alternative = |text: &str| {
        let mut bounds = String::new();
        for word in text.split_whitespace() {
            let is_new_bound = bounds.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '*');
            bounds += if is_new_bound { "," } else { "" };
            bounds += &word.replace('v', "");
        }
        VersionReq::parse(&bounds).ok()
    };
    range.split("||").map(alternative).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_ranges_that_packages_declare() {
        let accepts = |range| Some(parse_range(range)?.iter().any(|it| it.matches(&Version::new(20, 2, 0))));
        for range in [">=18", "18.x || 20.x", ">= 16.0.0 < 21", "*", "^18.17.0 || >=v20.1", "20"] {
            assert_eq!(accepts(range), Some(true), "{range}");
        }
        for range in [">=22", "^18.17.0 || ^20.3.0 || >=21.0.0", ">=14 <19"] {
            assert_eq!(accepts(range), Some(false), "{range}");
        }
        assert_eq!(accepts("16 - 22"), None);
    }
}
