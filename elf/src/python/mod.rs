//! What Python's packages declare: their releases, and what they require of Python and of each other.

mod marker;
mod requirement;
pub(crate) mod wheel_name;
mod wheelhouse;

use std::path::Path;

use pep440_rs::{Version, VersionSpecifiers};
pub use requirement::Requirement;
pub(crate) use wheel_name::WheelName;
pub use wheelhouse::{PythonTarget, judge_wheels};
use whyfail_core::cure::normalised_name;

/// The name, as it is spelt there, and the release in the name of a `NAME-VERSION.dist-info` folder.
pub fn dist_info(folder: &str) -> Option<(&str, &str)> {
    // Old installers left hyphens in the name, but none stands in a release.
    folder.strip_suffix(".dist-info")?.rsplit_once('-')
}

/// The series of Python that an extension module is named for: 3.11 for `_core.cpython-311-x86_64-linux-gnu.so`.
pub fn series_of_module(file_name: &str) -> Option<String> {
    let minor: String = file_name.split_once(".cpython-3")?.1.chars().take_while(char::is_ascii_digit).collect();
    Some(format!("3.{minor}"))
}

/// Whether this member of a wheel describes the wheel itself, and not a package that is vendored in it.
pub(crate) fn is_wheel_metadata(member: &Path) -> bool {
    member.ends_with("METADATA") && member.components().count() == 2
}

/// The header of a distribution's `METADATA` file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PackageMetadata {
    /// The normalised name.
    pub name: String,
    /// The release, with any local part such as `+cu121`.
    pub version: String,
    requirements: Vec<Requirement>,
    requires_python: Option<VersionSpecifiers>,
    /// The series that its classifiers list, such as `3.11`.
    pythons: Vec<String>,
}

impl PackageMetadata {
    /// None if the text states no valid name and release. A requirement that cannot be read is left out.
    pub fn parse(text: &str) -> Option<Self> {
        let values = |key: &'static str| {
            let header = text.lines().take_while(|line| !line.is_empty());
            header.filter_map(move |line| Some(line.strip_prefix(key)?.trim()))
        };
        let name = values("Name:").next().filter(|name| name.chars().all(requirement::is_name_char))?;
        let pythons = values("Classifier: Programming Language :: Python ::").filter(|series| series.starts_with("3."));
        Some(Self {
            name: normalised_name(name),
            version: values("Version:").next()?.parse::<Version>().ok()?.to_string(),
            requirements: values("Requires-Dist:").filter_map(Requirement::parse).collect(),
            requires_python: values("Requires-Python:").next().and_then(|range| range.parse().ok()),
            pythons: pythons.map(str::to_owned).collect(),
        })
    }

    /// What it certainly needs on Linux with this series of Python, when no extra is asked for.
    pub fn requirements(&self, python: Option<&str>) -> Vec<&Requirement> {
        self.requirements.iter().filter(|requirement| requirement.applies(python)).collect()
    }

    /// The names of all that it may need, with one Python or another.
    pub fn dependencies(self) -> Vec<String> {
        self.requirements.into_iter().filter(Requirement::may_apply).map(|requirement| requirement.name).collect()
    }

    /// Its `Requires-Python`, if that rules out every release of this series.
    pub fn refusal_of(&self, python: &str) -> Option<String> {
        let range = self.requires_python.as_ref()?;
        let releases = marker::first_and_last_release(python)?;
        let is_refused = releases.iter().all(|release| !range.contains(release));
        Some(range.to_string().replace(' ', "")).filter(|_| is_refused)
    }

    /// Whether this release is likely to have a build for this series of Python.
    pub fn supports(&self, python: &str) -> bool {
        self.refusal_of(python).is_none() && (self.pythons.is_empty() || self.pythons.iter().any(|own| own == python))
    }
}

#[cfg(test)]
mod tests;
