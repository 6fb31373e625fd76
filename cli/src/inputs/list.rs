//! The files that the arguments stand for, in the order in which they were written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;
use whyfail_core::input::{Provenance, age_order};

pub const STDIN_NAME: &str = "stdin";
pub const STDIN_PATH: &str = "/dev/stdin";

pub struct Input {
    /// None for standard input.
    pub path: Option<PathBuf>,
    /// None for a pipe.
    pub size: Option<u64>,
    /// Whether the user named it, rather than a directory above it.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Inputs {
    pub files: Vec<Input>,
    pub passed_over: Vec<String>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
    /// The real paths of the files, since an unpacked sos report links many of its files twice.
    seen: HashSet<Option<PathBuf>>,
    /// The real paths of the folders that were named or linked to.
    roots: Vec<PathBuf>,
}

pub fn list(paths: &[PathBuf]) -> Inputs {
    let mut inputs = Inputs {
        roots: paths.iter().filter(|path| path.is_dir()).flat_map(fs::canonicalize).collect(),
        ..Inputs::default()
    };
    let stdin = [PathBuf::from("-")];
    for path in if paths.is_empty() { &stdin } else { paths } {
        if path != Path::new("-") {
            inputs.walk(path, path);
        } else if inputs.seen.insert(None) {
            inputs.files.push(Input { path: None, size: None, is_named: true });
        }
    }
    inputs
}

impl Inputs {
    /// `start` is the argument `named`, or a link below it.
    fn walk(&mut self, start: &Path, named: &Path) {
        let walk = WalkDir::new(start).sort_by_key(|entry| age_order(&entry.file_name().to_string_lossy())).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git") {
            match entry {
                Ok(entry) if entry.depth() > 0 && entry.path_is_symlink() && entry.path().is_dir() => {
                    self.enter_link(entry.path(), named);
                }
                Ok(entry) => self.add(entry.into_path(), named),
                Err(error) => {
                    let path = error.path().unwrap_or(start).to_owned();
                    self.unreadable.extend(error.into_io_error().map(|error| (path, error)));
                }
            }
        }
    }

    fn enter_link(&mut self, link: &Path, named: &Path) {
        match link.canonicalize() {
            Ok(target) if self.roots.iter().any(|root| target.starts_with(root)) => {}
            // In a copy of a system, such a link leads to this machine's own files.
            Ok(_) if is_in_system_folder(link, named) => self.passed_over.push(link.display().to_string()),
            Ok(target) if named.canonicalize().is_ok_and(|named| named.starts_with(&target)) => {
                let reason = format!("it is a link to {}, which holds the input itself", target.display());
                self.unreadable.push((link.to_owned(), io::Error::other(reason)));
            }
            Ok(target) => {
                self.roots.push(target);
                self.walk(link, named);
            }
            Err(error) => self.unreadable.push((link.to_owned(), error)),
        }
    }

    fn add(&mut self, path: PathBuf, named: &Path) {
        let is_named = path == named;
        let is_skipped = !is_named && Provenance::Found(&path.to_string_lossy()).is_skipped_by_name();
        match path.metadata() {
            // Named by the user, even a pipe is read; found in a directory, it could block for ever.
            Ok(metadata) if metadata.is_dir() || !metadata.is_file() && !is_named => {}
            _ if is_skipped => self.passed_over.push(path.display().to_string()),
            Ok(metadata) => {
                if self.seen.insert(Some(path.canonicalize().unwrap_or_else(|_| path.clone()))) {
                    let size = metadata.is_file().then_some(metadata.len());
                    self.files.push(Input { path: Some(path), size, is_named });
                }
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound && is_in_system_folder(&path, named) => {
                self.passed_over.push(path.display().to_string());
            }
            Err(error) => self.unreadable.push((path, error)),
        }
    }
}

/// Whether a path lies in a copy of a system's folder that has no logs. A sos report has many links that dangle there.
fn is_in_system_folder(path: &Path, named: &Path) -> bool {
    const FOLDERS: [&str; 7] = ["boot", "dev", "etc", "lib", "proc", "sys", "usr"];
    let inner = path.strip_prefix(named).ok().and_then(Path::parent);
    inner.is_some_and(|inner| inner.iter().any(|folder| FOLDERS.iter().any(|name| folder == *name)))
}
