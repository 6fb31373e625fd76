//! The machine that the answer is for: this one, or one that is known only from a list.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use whyfail_core::Version;

use super::files::Files;
use super::local::{Environment, LocalSystem};
use crate::format::Depth;
use crate::fs::FileSystem;

/// The machine on which files are meant to load.
pub struct System {
    pub(crate) name: String,
    /// Unknown for a named system, which exists for several architectures.
    pub(crate) arch: Option<String>,
    pub(crate) glibc: Option<Version>,
    pub(crate) is_musl: bool,
    pub(crate) level: Option<u8>,
    /// Empty if they are not known.
    pub(crate) cpu_flags: Vec<String>,
    /// It is one real machine, as opposed to a kind of system that somebody builds for.
    pub(crate) is_machine: bool,
    pub(crate) libraries: Libraries,
}

pub enum Libraries {
    Local(Box<LocalSystem>),
    Listed {
        offers: BTreeMap<String, Rc<RemoteLibrary>>,
        /// Whether a library or a family of versions that is not listed is known to be absent.
        is_complete: bool,
    },
}

/// A library of another machine.
#[derive(Default)]
pub struct RemoteLibrary {
    pub path: PathBuf,
    /// The version tags that it defines. Of a numbered family, such as `GLIBC_2.x`, only the newest is listed.
    pub tags: Vec<String>,
    /// It comes through `LD_LIBRARY_PATH`, so it wins over a `RUNPATH`.
    pub is_on_library_path: bool,
}

impl System {
    /// The machine whose root is `fs`. Its libraries, loader and cache are read from there.
    pub fn from_files(fs: &dyn FileSystem, environment: Environment) -> Self {
        let (arch, level, cpu_flags) = (environment.arch.clone(), environment.cpu_level, environment.cpu_flags.clone());
        let local = LocalSystem::read(fs, environment);
        let loader = local.usual_loader(&Files::new(fs, Depth::Headers), &arch);
        Self {
            name: "this machine".into(),
            arch: Some(arch),
            glibc: loader.as_ref().and_then(|loader| loader.glibc.clone()),
            is_musl: loader.is_some_and(|loader| loader.is_musl),
            level,
            cpu_flags,
            is_machine: true,
            libraries: Libraries::Local(Box::new(local)),
        }
    }

    /// A system of which nothing is known.
    pub(crate) fn unknown(name: String) -> Self {
        let libraries = Libraries::Listed { offers: BTreeMap::new(), is_complete: false };
        Self {
            name,
            arch: None,
            glibc: None,
            is_musl: false,
            level: None,
            cpu_flags: Vec::new(),
            is_machine: false,
            libraries,
        }
    }

    /// The system's name in a sentence, such as "this machine" or "CentOS 7".
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn local(&self) -> Option<&LocalSystem> {
        match &self.libraries {
            Libraries::Local(local) => Some(local),
            Libraries::Listed { .. } => None,
        }
    }

    /// Whether a library that the search does not find is really absent.
    pub(crate) fn is_fully_known(&self) -> bool {
        !matches!(self.libraries, Libraries::Listed { is_complete: false, .. })
    }

    /// Whether a library or loader that is not listed may be there all the same.
    pub(crate) fn may_offer(&self, name: &str) -> bool {
        let is_part_of_musl = name.starts_with("libc.musl") || name.starts_with("ld-musl");
        let is_other_libc = if is_part_of_musl { self.glibc.is_some() } else { self.is_musl && name.starts_with("ld") };
        !self.is_fully_known() && !is_other_libc
    }

    pub(crate) fn glibc_is_at_least(&self, release: &Version) -> Option<bool> {
        Some(self.glibc.as_ref()? >= release)
    }
}

impl RemoteLibrary {
    /// Unknown if the list has no tag of that family.
    pub fn defines(&self, tag: &str) -> Option<bool> {
        if self.tags.iter().any(|own| own == tag) {
            return Some(true);
        }
        let (family, needed) = numbered(tag)?;
        Some(self.tags.iter().filter_map(|own| numbered(own)).find(|own| own.0 == family)?.1 >= needed)
    }
}

/// An architecture as this crate names it, given what `uname -m` or a wheel's tag says.
pub fn elf_arch(name: &str) -> &str {
    match name {
        "i486" | "i586" | "i686" => "i386",
        "arm64" => "aarch64",
        _ if name.starts_with("armv") => "arm",
        _ => name,
    }
}

/// `GLIBC` and 2.34 for `GLIBC_2.34`.
pub fn numbered(tag: &str) -> Option<(&str, Version)> {
    let (family, version) = tag.rsplit_once('_')?;
    Some((family, Version::parse(version)?))
}

/// The tags, with only the newest of each numbered family.
pub fn newest<'a>(tags: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut families: BTreeMap<(&str, bool), (Option<Version>, &String)> = BTreeMap::new();
    for tag in tags {
        let (family, version) = numbered(tag).unzip();
        let newest = families.entry((family.unwrap_or(tag), version.is_none())).or_insert((None, tag));
        if version > newest.0 {
            *newest = (version, tag);
        }
    }
    families.into_values().map(|(_, tag)| tag).collect()
}
