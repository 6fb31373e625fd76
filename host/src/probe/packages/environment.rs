//! The distributions that are installed in Python's folders, and the files that each one wrote.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use whyfail_core::library::is_library_file;
use whyfail_elf::python::{PackageMetadata, Requirement};

use crate::probe::read::{entries, name_of, text_of};

pub(crate) struct PythonEnvironment {
    /// In the order of Python's search.
    pub distributions: Vec<Distribution>,
    /// The interpreter's series, such as `3.11`.
    pub python: Option<String>,
}

pub(crate) struct Distribution {
    pub metadata: PackageMetadata,
    /// The folder that it is installed in.
    pub site: PathBuf,
    /// Relative to `site`.
    files: BTreeSet<String>,
}

/// What each distribution in the folders declares, and the folder of its metadata.
pub(crate) fn declarations(folders: &[PathBuf]) -> impl Iterator<Item = (PackageMetadata, PathBuf)> {
    folders.iter().flat_map(entries).filter_map(|info| {
        let file = match info.extension()?.to_str()? {
            "dist-info" => info.join("METADATA"),
            "egg-info" if info.is_dir() => info.join("PKG-INFO"),
            "egg-info" => info.clone(),
            _ => return None,
        };
        Some((PackageMetadata::parse(&text_of(file))?, info))
    })
}

/// The files that a `.dist-info` folder lists, relative to the folder above it.
pub(crate) fn recorded_files(info: &Path) -> BTreeSet<String> {
    text_of(info.join("RECORD")).lines().filter_map(|row| Some(row.split(',').next()?.to_owned())).collect()
}

impl PythonEnvironment {
    pub fn read(folders: &[PathBuf], python: Option<String>) -> Self {
        let distribution = |(metadata, info): (PackageMetadata, PathBuf)| {
            Some(Distribution { metadata, site: info.parent()?.to_owned(), files: recorded_files(&info) })
        };
        Self { distributions: declarations(folders).filter_map(distribution).collect(), python }
    }

    /// The copy that Python would import.
    pub fn get(&self, name: &str) -> Option<&Distribution> {
        self.distributions.iter().find(|distribution| distribution.metadata.name == name)
    }

    pub fn owner(&self, file: &Path) -> Option<&Distribution> {
        let file = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
        let wrote = |distribution: &&Distribution| {
            let inner = file.strip_prefix(&distribution.site).ok().and_then(Path::to_str);
            inner.is_some_and(|inner| distribution.files.contains(inner))
        };
        self.distributions.iter().find(wrote)
    }

    pub fn requirements<'e>(&self, of: &'e Distribution) -> Vec<&'e Requirement> {
        of.metadata.requirements(self.python.as_deref())
    }

    /// The distributions that require `name`, with what they ask for.
    pub fn dependents(&self, name: &str) -> Vec<(&Distribution, &Requirement)> {
        let all = self.distributions.iter().flat_map(|by| self.requirements(by).into_iter().map(move |it| (by, it)));
        all.filter(|(_, requirement)| requirement.name == name).collect()
    }
}

impl Distribution {
    /// The paths of its libraries and compiled modules.
    pub fn native_files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(Path::new).filter(|file| is_library_file(name_of(file)))
    }

    /// The names by which it is imported, such as `cv2` or `google.protobuf`.
    pub fn modules(&self) -> BTreeSet<String> {
        let module = |file: &String| match file.split('/').collect::<Vec<_>>()[..] {
            [name] if name.ends_with(".py") || name.ends_with(".so") => name.split('.').next().map(str::to_owned),
            // All of NVIDIA's wheels write the same `nvidia/__init__.py`.
            [top, "__init__.py"] if top != "nvidia" => Some(top.to_owned()),
            [top, inner, "__init__.py"] if !self.files.contains(&format!("{top}/__init__.py")) => {
                Some(format!("{top}.{inner}"))
            }
            _ => None,
        };
        self.files.iter().filter_map(module).collect()
    }
}
