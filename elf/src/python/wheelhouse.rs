//! What pip would say to wheels that are carried to a machine without an index.
//!
//! `rules/facts/packages.toml` reads these sentences.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use whyfail_core::Version;
use whyfail_core::bundle::{Section, quoted};
use whyfail_core::cure::normalised_name;
use zip::ZipArchive;

use super::wheel_name::WheelName;
use super::{PackageMetadata, is_wheel_metadata};
use crate::fs::{FileSystem, read_metadata};
use crate::paths::name_of;

/// The Python that wheels are meant for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PythonTarget {
    /// The series that the machine has, such as `3.11`, the usual one first. Empty if they are unknown.
    pub series: Vec<String>,
    /// The release of each installed package, by its normalised name.
    pub installed: BTreeMap<String, String>,
    /// Whether the wheels are all that pip will have there. Otherwise that is assumed only where one requires another.
    pub is_closed: bool,
}

impl PythonTarget {
    /// From a bundle's list of Python's packages, and the Pythons among its libraries.
    pub fn of_bundle(sections: &[Section]) -> Self {
        let lines =
            |name: &'static str| sections.iter().filter(move |it| it.name == name).flat_map(|it| it.text.lines());
        let series = |text: &str| Some(Version::find(text)?.series().to_string()).filter(|it| it.starts_with("3."));
        let usual = lines("python").filter_map(|line| series(line.strip_prefix("in ")?.rsplit_once("/python")?.1));
        let others = lines("inventory").filter_map(|line| series(line.trim().strip_prefix("offers libpython")?));

        let mut target = Self { series: usual.collect(), ..Self::default() };
        if !target.series.is_empty() {
            target.series.extend(others);
            target.is_closed = true;
        }
        let packages = lines("python").filter_map(|line| line.split_once("=="));
        target.installed = packages.map(|(name, version)| (normalised_name(name), version.to_owned())).collect();
        target
    }
}

/// One line for each package that has no wheel for the target's Python. If the wheels are a whole `folder`, also one for
/// each requirement that neither they nor the installed packages meet.
pub fn judge_wheels(fs: &dyn FileSystem, paths: &[PathBuf], folder: Option<&Path>, target: &PythonTarget) -> String {
    let wheels: Vec<(&PathBuf, PackageMetadata)> =
        paths.iter().filter_map(|path| Some((path, metadata(fs, path)?))).collect();
    let fits = |(path, metadata): &&(&PathBuf, PackageMetadata), python: &str| {
        other_series(&name_of(path), python).is_none() && metadata.refusal_of(python).is_none()
    };
    let python = target.series.iter().rev().max_by_key(|python| wheels.iter().filter(|it| fits(it, python)).count());
    let python = python.map(String::as_str);
    let mut text = String::new();
    if let Some(python) = python {
        let has_build = |name: &str| wheels.iter().any(|wheel| wheel.1.name == name && fits(&wheel, python));
        for (path, metadata @ PackageMetadata { name, version, .. }) in
            wheels.iter().filter(|it| !has_build(&it.1.name))
        {
            let wanted = other_series(&name_of(path), python).or_else(|| metadata.refusal_of(python));
            let (path, wanted) = (quoted(path), wanted.unwrap_or_default());
            text +=
                &format!("the wheel {path} of {name} {version} is for Python {wanted}, and the target has {python}\n");
        }
    }

    let requirements = || {
        wheels.iter().flat_map(|(_, by)| by.requirements(python).into_iter().map(move |requirement| (by, requirement)))
    };
    let is_download = requirements().any(|(_, wanted)| wheels.iter().any(|(_, other)| other.name == wanted.name));
    let Some(folder) = folder.filter(|_| target.is_closed || is_download) else { return text };
    let sources = fs.list(folder).map(|path| name_of(&path));
    let sources = sources.filter(|name| name.ends_with(".tar.gz") || name.ends_with(".zip"));
    let sources: Vec<String> = sources.filter_map(|name| Some(normalised_name(name.rsplit_once('-')?.0))).collect();
    for (PackageMetadata { name, version, .. }, wanted) in requirements() {
        let carried = wheels.iter().filter(|(_, other)| other.name == wanted.name).map(|(_, other)| &other.version);
        let mut releases = carried.chain(target.installed.get(&wanted.name));
        if !sources.contains(&wanted.name) && !releases.any(|release| wanted.accepts(release)) {
            text += &format!(
                "the wheel of {name} {version} requires {wanted}, which the folder {} lacks\n",
                quoted(folder)
            );
        }
    }
    text
}

fn metadata(fs: &dyn FileSystem, wheel: &Path) -> Option<PackageMetadata> {
    let mut archive = ZipArchive::new(BufReader::new(fs.open(wheel).ok()?)).ok()?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).ok()?;
        if member.enclosed_name().is_some_and(|inner| is_wheel_metadata(&inner)) {
            return PackageMetadata::parse(&read_metadata(&mut member).ok()?);
        }
    }
    None
}

/// The series that a wheel's tags name, if pip refuses them under `python`.
fn other_series(file_name: &str, python: &str) -> Option<String> {
    let WheelName { pythons, abis, .. } = WheelName::parse(file_name)?;
    let running: u32 = python.strip_prefix("3.")?.parse().ok()?;
    let minors = pythons.iter().map(|tag| tag.strip_prefix("cp3")?.parse().ok()).collect::<Option<Vec<u32>>>()?;
    let is_taken = minors.iter().any(|&minor| minor == running || abis.contains(&"abi3") && minor < running);
    Some(format!("3.{}", minors.first()?)).filter(|_| !is_taken)
}
