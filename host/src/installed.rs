//! Lists the packages that are installed, without running any of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use whyfail_core::cure::{Installer, normalised_name};
use whyfail_elf::python::dist_info;

use crate::probe::read::{entries, name_of, text_of};

/// Each package's version, by its name.
pub(crate) type Versions = BTreeMap<String, String>;

/// The first folder that has a package counts, as in Python's own search.
pub(crate) fn python(folders: &[PathBuf]) -> Versions {
    let package = |entry: PathBuf| {
        // `NAME[-VERSION[-PYTHON]].egg-info`
        let egg = || {
            let mut parts = name_of(&entry).strip_suffix(".egg-info")?.split('-');
            Some((parts.next()?, parts.next().unwrap_or_default()))
        };
        dist_info(name_of(&entry)).or_else(egg).map(|(name, version)| (normalised_name(name), version.to_owned()))
    };
    folders.iter().rev().flat_map(entries).filter_map(package).collect()
}

pub(crate) fn conda(prefix: &Path) -> Versions {
    let package = |entry: PathBuf| {
        name_version_build(name_of(&entry).strip_suffix(".json")?).map(|(name, version, _)| (name, version))
    };
    entries(prefix.join("conda-meta")).into_iter().filter_map(package).collect()
}

/// Splits `NAME-VERSION-BUILD`.
fn name_version_build(text: &str) -> Option<(String, String, &str)> {
    let (rest, build) = text.rsplit_once('-')?;
    rest.rsplit_once('-').map(|(name, version)| (name.to_owned(), version.to_owned(), build))
}

/// Only the packages that `specs` name: npm puts back the others by itself.
pub(crate) fn node(specs: &[String]) -> Versions {
    let package = |spec: &String| {
        let name = spec.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(spec.as_str(), |(name, _)| name);
        let manifest: serde_json::Value =
            serde_json::from_str(&text_of(format!("node_modules/{name}/package.json"))).ok()?;
        Some((name.to_owned(), manifest["version"].as_str()?.to_owned()))
    };
    specs.iter().filter_map(package).collect()
}

/// None if the installer's database cannot be read.
pub(crate) fn system(installer: Installer) -> Option<Versions> {
    let words: &[&str] = match installer {
        Installer::Apt => &["dpkg-query", "-W", "-f", "${db:Status-Status} ${binary:Package} ${Version}\n"],
        Installer::Apk => &["apk", "info", "-v"],
        Installer::Pacman => &["pacman", "-Q"],
        _ => &["rpm", "-qa", "--qf", "%{NAME} %{VERSION}-%{RELEASE}\n"],
    };
    let listed = system_tool(words[0]).args(&words[1..]).output().ok().filter(|output| output.status.success())?;
    let package = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        ["not-installed" | "config-files", ..] => None,
        [.., name, version] => Some((name.to_owned(), version.to_owned())),
        _ => name_version_build(line).map(|(name, version, build)| (name, format!("{version}-{build}"))),
    };
    Some(String::from_utf8_lossy(&listed.stdout).lines().filter_map(package).collect())
}

/// The search path that broke the user's program must not break the installer too.
pub(crate) fn system_tool(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("LC_ALL", "C").env_remove("LD_LIBRARY_PATH").env_remove("LD_PRELOAD");
    command
}
