//! The one way in which this crate reaches files.

use std::io::{self, Cursor, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Several times the largest environments; a whole disk is refused rather than walked.
const MAX_ENTRIES: usize = 1_000_000;

/// Far more than any package declares of itself.
const MAX_METADATA_BYTES: u64 = 1 << 20;

/// An open file.
pub trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

/// Temporary storage that is written, and then read.
pub trait Scratch: ReadSeek + Write {}
impl<T: Read + Seek + Write> Scratch for T {}

/// A tree of files with Linux paths, such as a disk or an archive.
///
/// The provided methods suit a tree that has no users and no mounts.
pub trait FileSystem {
    /// Opens a regular file for reading.
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>>;

    /// Describes what the path leads to, after following symbolic links.
    fn metadata(&self, path: &Path) -> io::Result<Metadata>;

    /// Lists a folder in any order. Entries that cannot be read are left out.
    fn read_dir(&self, path: &Path) -> io::Result<Box<dyn Iterator<Item = DirEntry>>>;

    /// Returns the target of a symbolic link, and fails for anything else.
    fn read_link(&self, path: &Path) -> io::Result<PathBuf>;

    /// Returns the absolute path of an existing file, without symbolic links and `..`.
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf>;

    /// Makes a path absolute without following links. By default, the current folder is the root.
    fn absolute(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(Path::new("/").join(path).components().collect())
    }

    /// Whether the file lies on a file system that is mounted `noexec`.
    fn is_mounted_noexec(&self, _path: &Path) -> bool {
        false
    }

    /// Whether the program would gain privileges: another user or group by its mode, or capabilities.
    fn changes_user(&self, _program: &Path) -> bool {
        false
    }

    /// Returns itself, if a second thread may be started to read it. By default, none is.
    fn shared(&self) -> Option<&(dyn FileSystem + Sync)> {
        None
    }

    /// Returns room for one unpacked member of an archive. By default, it is in memory.
    fn scratch(&self) -> Box<dyn Scratch> {
        Box::new(Cursor::new(Vec::new()))
    }
}

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// Anything else, such as a pipe, a device or a symbolic link that was not followed.
    Other,
}

/// What the resolver needs to know of a file besides its content.
#[derive(Clone, Copy, Debug)]
pub struct Metadata {
    /// What it is.
    pub kind: FileKind,
    /// The device and the inode, or any other pair that is equal only for two names of one file.
    pub identity: (u64, u64),
    /// Whether any of its execute permissions is set.
    pub is_executable: bool,
}

/// An entry of a folder.
#[derive(Clone, Debug)]
pub struct DirEntry {
    /// The folder's path, as it was given, joined with the entry's name.
    pub path: PathBuf,
    /// What the entry itself is. A symbolic link is not followed.
    pub kind: FileKind,
}

impl dyn FileSystem + '_ {
    pub(crate) fn exists(&self, path: &Path) -> bool {
        self.metadata(path).is_ok()
    }

    /// Also true for a symbolic link that leads nowhere.
    pub(crate) fn has_entry(&self, path: &Path) -> bool {
        self.exists(path) || self.read_link(path).is_ok()
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        self.metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::File)
    }

    pub(crate) fn is_dir(&self, path: &Path) -> bool {
        self.metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::Folder)
    }

    /// The path without links, or as it is if nothing is there.
    pub(crate) fn real_path(&self, path: &Path) -> PathBuf {
        self.canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }

    /// Whether this user may not enter the folder.
    pub(crate) fn is_closed(&self, folder: &Path) -> bool {
        self.metadata(&folder.join(".")).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    }

    /// The paths in a folder, or none if it cannot be read.
    pub(crate) fn list(&self, folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        self.read_dir(folder).into_iter().flatten().map(|entry| entry.path)
    }

    /// The wanted entries under a folder, in order. Links to folders are not followed, and the folders that cannot be
    /// read are added to `closed`.
    pub(crate) fn walk(
        &self,
        root: &Path,
        is_wanted: &dyn Fn(&DirEntry) -> bool,
        closed: &mut Vec<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let is_skipped = |entry: &DirEntry| ["__pycache__", ".git"].iter().any(|name| entry.path.ends_with(name));
        let (mut folders, mut found, mut count) = (vec![root.to_owned()], Vec::new(), 0);
        while let Some(folder) = folders.pop() {
            let entries = match self.read_dir(&folder) {
                Err(_) if folder != root => {
                    closed.push(folder);
                    continue;
                }
                Err(_) if !self.is_dir(root) => continue,
                entries => entries.with_context(|| format!("cannot read {}", root.display()))?,
            };
            for entry in entries.filter(|entry| !is_skipped(entry)) {
                count += 1;
                ensure!(
                    count < MAX_ENTRIES,
                    "{} holds over {MAX_ENTRIES} entries; name a smaller folder",
                    root.display()
                );
                if entry.kind == FileKind::Folder {
                    folders.push(entry.path);
                } else if is_wanted(&entry) {
                    found.push(entry.path);
                }
            }
        }
        found.sort();
        Ok(found)
    }

    pub(crate) fn read_text(&self, path: &Path) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.open(path)?.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The text of a wheel's `METADATA` or a Debian package's `control`, as far as a real one goes.
pub(crate) fn read_metadata(content: &mut dyn Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    content.take(MAX_METADATA_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
