//! Writes tables from copies of their sources.

mod capabilities;
mod cpus;
mod debian;
mod frameworks;
mod gpu;
mod python;
mod system;
mod wheels;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use debian::Release;

const FOLDER: &str = "xtask/src/tables";

pub fn write(arguments: &[String]) -> Result<()> {
    match arguments {
        [kind, folder] if kind == "packages" => write_packages(folder),
        [kind, folder] if kind == "gpus" => gpu::write(folder),
        [kind, folder] if kind == "wheels" => wheels::write(folder),
        [kind, folder] if kind == "capabilities" => capabilities::write(folder),
        [kind, folder] if kind == "frameworks" => frameworks::write(folder),
        [kind, folder] if kind == "cpus" => cpus::write(folder),
        _ => bail!("usage: cargo xtask tables KIND FOLDER; docs/tables.md lists the kinds and their sources"),
    }
}

/// Which package holds a file, from Debian's indexes and the curated lists beside this file.
fn write_packages(indexes: &str) -> Result<()> {
    let mut releases = Vec::new();
    for entry in fs::read_dir(indexes).with_context(|| format!("cannot read {indexes}"))? {
        releases.push(Release::read(&entry?.path())?);
    }
    releases.sort_by_key(|release| release.number);
    ensure!(
        releases.first().is_some_and(Release::has_contents),
        "the oldest release in {indexes} needs a Contents file"
    );
    let tables = [("system-packages", system::table(&releases)?), ("python-packages", python::table(&releases)?)];
    for (name, text) in tables {
        let path = format!("rules/tables/{name}.tsv");
        fs::write(&path, &text)?;
        eprintln!("{path}: {} lines, {} kB", text.lines().count(), text.len() / 1000);
    }
    Ok(())
}

/// Writes a table: the task that wrote it, its comments and the names of its columns, and its rows.
fn save(path: &str, kind: &str, head: &str, rows: &[String]) -> Result<()> {
    ensure!(!rows.is_empty(), "the folder holds nothing for {path}");
    eprintln!("{path}: {} rows", rows.len());
    let text = format!("# Written by `cargo xtask tables {kind}`; do not edit.\n{head}\n{}\n", rows.join("\n"));
    fs::write(path, text).with_context(|| format!("cannot write {path}"))
}

/// The name and text of each file in a folder whose name `is_wanted`.
fn files(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_wanted(&name) {
            let bytes = fs::read(entry.path()).with_context(|| format!("cannot read {name}"))?;
            files.push((name, String::from_utf8_lossy(&bytes).into_owned()));
        }
    }
    Ok(files)
}

/// The leading numbers of a release, by which releases sort.
fn numbers(release: &str) -> Vec<u32> {
    release.split('.').map_while(|part| part.parse().ok()).collect()
}

fn curated(name: &str) -> Result<String> {
    fs::read_to_string(format!("{FOLDER}/{name}")).with_context(|| format!("cannot read {FOLDER}/{name}"))
}

/// The words of each line that is neither empty nor a comment.
fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| line.split_whitespace().collect())
}
