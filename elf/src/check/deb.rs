//! What changes for a Debian package: its files are installed over the system's, together with other packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::fs::FileSystem;
use crate::loader::process::Surroundings;
use crate::loader::search::Overlay;
use crate::paths::name_of;

/// These bring only the C and C++ runtimes, which every system has.
const RUNTIME_PACKAGES: &[&str] = &["libc6", "libgcc-s1", "libgcc1", "libstdc++6"];
const LIBRARY_FOLDERS: &[&str] = &["usr/local/lib", "lib", "usr/lib", "lib64", "usr/lib64"];

pub struct Deb {
    pub overlay: Overlay,
    has_dependencies: bool,
    own_libraries: BTreeSet<String>,
}

impl Deb {
    pub fn new(fs: &dyn FileSystem, root: &Path, depends: &[String], libraries: &[PathBuf]) -> Self {
        let configured = fs.list(&root.join("etc/ld.so.conf.d")).filter_map(|file| fs.read_text(&file).ok());
        let configured = configured.collect::<Vec<_>>().join("\n");
        let configured = configured.lines().filter_map(|line| line.trim().strip_prefix('/'));
        let mut folders: Vec<PathBuf> =
            configured.chain(LIBRARY_FOLDERS.iter().copied()).map(|it| root.join(it)).collect();
        let inner = folders.iter().flat_map(|folder| fs.list(folder));
        folders.extend(inner.filter(|folder| name_of(folder).contains("-linux-")).collect::<Vec<_>>());
        folders.retain(|folder| fs.is_dir(folder));
        Self {
            overlay: Overlay { root: root.to_owned(), folders },
            has_dependencies: depends.iter().any(|name| !RUNTIME_PACKAGES.contains(&name.as_str())),
            own_libraries: libraries.iter().map(|path| name_of(path)).collect(),
        }
    }
}

impl Surroundings for Deb {
    fn supply(&self, _name: &str, _by: &Path, _is_last_resort: bool) -> Option<PathBuf> {
        None
    }

    /// A package's name does not tell which libraries it brings, or what it depends on in turn.
    fn expects(&self, name: &str) -> bool {
        self.has_dependencies && !self.own_libraries.contains(name)
    }
}
