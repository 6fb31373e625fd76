//! Where a loader looks for a library, in its order.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use whyfail_core::bundle::quoted;

use super::cache::Entry;
use super::files::Files;
use super::local::Loader;
use super::system::{Libraries, System};
use crate::format::Dynamic;
use crate::fs::FileSystem;
use crate::paths::{path_from_bytes, without_dots};

/// How a library was reached.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    Path,
    Interpreter,
    Preload,
    Rpath,
    LibraryPath,
    Runpath,
    Cache,
    /// The cache, for a file that is linked with `-z nodefaultlib`.
    CacheWithoutDefaults,
    Default,
    /// Not by the search: a Python package loads it by path before the file that needs it.
    Package,
    /// From the list of another machine's libraries.
    Listed,
}

pub struct Place {
    /// None for the cache, and for another machine's libraries.
    pub folder: Option<PathBuf>,
    pub via: Via,
}

/// A file on the way from the one that needs a library up to the program.
pub struct Requester<'a> {
    pub path: &'a Path,
    pub dynamic: &'a Dynamic,
}

/// Files that would be installed over the system's own, as a Debian package's are.
pub struct Overlay {
    pub root: PathBuf,
    /// Those of its folders whose libraries would enter the loader's cache.
    pub folders: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Search<'a> {
    pub system: &'a System,
    pub files: &'a Files<'a>,
    pub loader: Rc<Loader>,
    pub arch: &'a str,
    /// The program, if it gains privileges when it starts. The loader then ignores the environment, and limits `$ORIGIN`.
    pub privileged: Option<PathBuf>,
    /// The folder that would be carried to another machine; other absolute search paths mean nothing there.
    pub carried: Option<&'a Path>,
    pub overlay: Option<&'a Overlay>,
    subfolders: Rc<RefCell<HashMap<PathBuf, Vec<PathBuf>>>>,
}

impl<'a> Search<'a> {
    pub fn new(system: &'a System, files: &'a Files<'a>, loader: Rc<Loader>, arch: &'a str) -> Self {
        Self { system, files, loader, arch, privileged: None, carried: None, overlay: None, subfolders: Rc::default() }
    }

    /// `chain` starts with the file that needs the library and ends with the program.
    pub fn places(&self, chain: &[Requester]) -> Vec<Place> {
        let own = |requester: &Requester, list: &Option<Vec<u8>>, via| {
            let list = list.as_deref().filter(|_| !self.drops_search_path(requester));
            self.listed(list.unwrap_or_default(), requester.path, via)
        };
        let rpath = |requester: &Requester| own(requester, &requester.dynamic.rpath, Via::Rpath);
        let runpath = |requester: &Requester| own(requester, &requester.dynamic.runpath, Via::Runpath);
        let (variable, system) = match &self.system.libraries {
            Libraries::Local(local) => {
                let list = if self.privileged.is_some() { &[][..] } else { &local.environment.library_path };
                let program = chain.last().map_or(Path::new("/"), |program| program.path);
                (self.listed(list, program, Via::LibraryPath), self.system_places(chain.first()))
            }
            Libraries::Listed { .. } => {
                (vec![Place { folder: None, via: Via::LibraryPath }], vec![Place { folder: None, via: Via::Listed }])
            }
        };
        let mut places = Vec::new();
        if self.loader.is_musl {
            places.extend(variable);
            places.extend(chain.iter().flat_map(|requester| [rpath(requester), runpath(requester)]).flatten());
        } else {
            if chain.first().is_some_and(|first| first.dynamic.runpath.is_none()) {
                places.extend(chain.iter().flat_map(rpath));
            }
            places.extend(variable);
            places.extend(chain.first().map(runpath).unwrap_or_default());
        }
        let installed = self.overlay.iter().flat_map(|overlay| overlay.folders.iter().cloned());
        places.extend(installed.map(|folder| Place { folder: Some(folder), via: Via::Default }));
        places.extend(system);
        places
    }

    fn system_places(&self, requester: Option<&Requester>) -> Vec<Place> {
        if !self.loader.is_musl && requester.is_some_and(|requester| requester.dynamic.skips_default_folders) {
            return vec![Place { folder: None, via: Via::CacheWithoutDefaults }];
        }
        let cache = (!self.loader.is_musl).then_some(Place { folder: None, via: Via::Cache });
        let folders =
            self.loader.folders.iter().map(|folder| Place { folder: Some(folder.clone()), via: Via::Default });
        cache.into_iter().chain(folders).collect()
    }

    /// musl knows no token but `$ORIGIN`, and ignores the whole of a file's search path for another.
    pub fn drops_search_path(&self, requester: &Requester) -> bool {
        let Dynamic { rpath, runpath, .. } = requester.dynamic;
        let list = runpath.as_deref().or(rpath.as_deref()).unwrap_or_default();
        let is_refused = |piece| self.after_token(piece, "ORIGIN").is_none() || self.is_privileged(requester.path);
        self.loader.is_musl && list.split(|&byte| byte == b'$').skip(1).any(is_refused)
    }

    fn is_privileged(&self, file: &Path) -> bool {
        self.privileged.as_deref() == Some(file)
    }

    fn listed(&self, list: &[u8], owner: &Path, via: Via) -> Vec<Place> {
        let separators: &[u8] = match via {
            _ if self.loader.is_musl => b":\n",
            Via::LibraryPath => b":;",
            _ => b":",
        };
        let entries = list.split(|byte| separators.contains(byte)).filter(|_| !list.is_empty());
        let entries = entries.filter(|entry| !(entry.is_empty() && self.loader.is_musl));
        entries
            .filter_map(|entry| self.expand(entry, owner, via))
            .map(|folder| Place { folder: Some(folder), via })
            .collect()
    }

    /// The absolute path for a search entry or a library's path, with `$ORIGIN`, `$LIB` and `$PLATFORM` filled in.
    pub fn expand(&self, entry: &[u8], owner: &Path, via: Via) -> Option<PathBuf> {
        let origin = owner.parent().unwrap_or(owner).as_os_str().as_encoded_bytes();
        let tokens =
            [("ORIGIN", origin), ("LIB", self.loader.lib.as_bytes()), ("PLATFORM", self.loader.platform.as_bytes())];
        let has_tokens = !self.loader.is_musl || matches!(via, Via::Rpath | Via::Runpath);
        let is_guarded = self.privileged.is_some() && !self.loader.is_musl;
        let mut pieces = entry.split(|&byte| byte == b'$' && has_tokens);
        let (mut path, mut is_relocatable) = (pieces.next()?.to_vec(), false);
        for piece in pieces {
            let token = tokens.iter().find_map(|&(name, value)| Some((name, value, self.after_token(piece, name)?)));
            let (name, value, rest) = token.unwrap_or(("", b"$", piece));
            // For a privileged program, glibc takes `$ORIGIN` only as the whole first step of a search entry.
            let is_first_step = path.is_empty() && rest.first().is_none_or(|&next| next == b'/');
            if is_guarded && (via == Via::Path && !name.is_empty() || name == "ORIGIN" && !is_first_step) {
                return None;
            }
            is_relocatable |= name == "ORIGIN";
            path.extend(value.iter().chain(rest));
        }
        // An empty entry is the current folder.
        let path = self.files.fs.absolute(&Path::new(".").join(path_from_bytes(&path))).ok()?;
        // In the program's own entries, it must also lead into a default folder.
        if is_relocatable && self.is_privileged(owner) && !self.is_in_default_folder(&without_dots(&path)) {
            return None;
        }
        let installed = self.overlay.and_then(|overlay| Some(overlay.root.join(path.strip_prefix("/").ok()?)));
        let path = installed.filter(|installed| self.files.fs.exists(installed)).unwrap_or(path);
        let is_carried =
            || is_relocatable || self.carried.is_some_and(|carried| without_dots(&path).starts_with(carried));
        (self.system.local().is_some() || is_carried()).then_some(path)
    }

    /// What follows `NAME` or `{NAME}` at the start of `text`.
    fn after_token<'t>(&self, text: &'t [u8], name: &str) -> Option<&'t [u8]> {
        let goes_on = |rest: &[u8]| rest.first().is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'_');
        let bare = text.strip_prefix(name.as_bytes()).filter(|rest| self.loader.is_musl || !goes_on(rest));
        text.strip_prefix(format!("{{{name}}}").as_bytes()).or(bare)
    }

    fn is_in_default_folder(&self, path: &Path) -> bool {
        self.loader.folders.iter().any(|folder| path.starts_with(folder))
    }

    /// Every path on this machine that the loader would try.
    pub fn candidates(&self, places: &[Place], name: &str) -> impl Iterator<Item = (PathBuf, Via)> {
        places.iter().flat_map(move |place| self.tried_at(place, name).into_iter().map(|path| (path, place.via)))
    }

    pub fn tried_at(&self, place: &Place, name: &str) -> Vec<PathBuf> {
        let Some(folder) = &place.folder else {
            // The cache gives one answer. If that file is gone, the loader does not ask again.
            let best = self.cached(name).into_iter().take(1);
            return best.filter(|path| place.via == Via::Cache || !self.is_in_default_folder(path)).collect();
        };
        let existing = || {
            let inner = self.loader.subfolders.iter().map(|subfolder| folder.join(subfolder));
            inner.filter(|inner| self.files.fs.is_dir(inner)).chain([folder.clone()]).collect()
        };
        let mut known = self.subfolders.borrow_mut();
        known.entry(folder.clone()).or_insert_with(existing).iter().map(|folder| folder.join(name)).collect()
    }

    /// The cache's entries that suit the CPU, best first.
    pub fn cached(&self, name: &str) -> Vec<PathBuf> {
        let rank = |entry: &Entry| {
            let folder = entry.path.parent()?;
            let suited = || self.loader.subfolders.iter().position(|subfolder| folder.ends_with(subfolder));
            if entry.has_hwcaps { suited() } else { Some(usize::MAX) }
        };
        let entries = self.system.local().and_then(|local| local.cache.get(name)).into_iter().flatten();
        let entries = entries.filter(|entry| entry.is_for(self.arch));
        let mut ranked: Vec<_> = entries.filter_map(|entry| Some((rank(entry)?, entry.path.clone()))).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, path)| path).collect()
    }

    /// The places in words, for the reader who asks where it looked.
    pub fn in_words(&self, places: &[Place]) -> String {
        let group = |group: &[Place]| {
            let folders = group.iter().flat_map(|place| &place.folder);
            let folders: Vec<String> = folders.map(|folder| in_words(self.files.fs, folder)).collect();
            match group[0].via {
                Via::Listed => Some(format!("the libraries of {}", self.system.name)),
                Via::Cache => Some("/etc/ld.so.cache".to_owned()),
                Via::CacheWithoutDefaults => Some("/etc/ld.so.cache, without the default folders".to_owned()),
                _ if folders.is_empty() => None,
                via => Some(format!("{} ({via})", folders.join(", "))),
            }
        };
        places.chunk_by(|a, b| a.via == b.via).filter_map(group).collect::<Vec<_>>().join(", then ")
    }
}

fn in_words(fs: &dyn FileSystem, folder: &Path) -> String {
    let is_closed = fs.is_closed(folder);
    format!("{}{}", quoted(without_dots(folder)), if is_closed { " [closed to this user]" } else { "" })
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Path => "path",
            Self::Interpreter => "interpreter",
            Self::Preload => "preloaded",
            Self::Rpath => "RPATH",
            Self::LibraryPath => "LD_LIBRARY_PATH",
            Self::Runpath => "RUNPATH",
            Self::Cache | Self::CacheWithoutDefaults => "cache",
            Self::Default => "default",
            Self::Package => "package",
            Self::Listed => "listed",
        })
    }
}
