//! A file system that is held in memory.

use std::collections::BTreeMap;
use std::io::{self, Cursor, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::fs::{DirEntry, FileKind, FileSystem, Metadata, ReadSeek};
use crate::paths::from_root;

/// Files in memory. All of them count as executable, and there are no symbolic links.
#[derive(Default)]
pub struct MemoryFileSystem {
    entries: BTreeMap<PathBuf, Entry>,
}

struct Entry {
    inode: u64,
    /// None for a folder.
    content: Option<Rc<[u8]>>,
}

impl MemoryFileSystem {
    /// Adds or replaces a file, and adds the folders above it. A relative path starts at the root.
    pub fn add(&mut self, path: impl AsRef<Path>, content: &[u8]) {
        let path = from_root(path);
        for step in path.ancestors() {
            let inode = self.entries.len() as u64;
            let entry = self.entries.entry(step.to_owned()).or_insert(Entry { inode, content: None });
            entry.content = (step == path).then(|| content.into());
        }
    }

    fn entry(&self, path: &Path) -> io::Result<&Entry> {
        self.entries.get(&from_root(path)).ok_or(ErrorKind::NotFound.into())
    }
}

impl Entry {
    fn kind(&self) -> FileKind {
        if self.content.is_some() { FileKind::File } else { FileKind::Folder }
    }
}

impl FileSystem for MemoryFileSystem {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(Cursor::new(self.entry(path)?.content.clone().ok_or(ErrorKind::IsADirectory)?)))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.entry(path).map(|entry| Metadata { kind: entry.kind(), identity: (0, entry.inode), is_executable: true })
    }

    fn read_dir(&self, path: &Path) -> io::Result<Box<dyn Iterator<Item = DirEntry>>> {
        if self.entry(path)?.kind() != FileKind::Folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        let (folder, mut children) = (from_root(path), Vec::new());
        for (inner, entry) in self.entries.range(folder.clone()..).take_while(|(inner, _)| inner.starts_with(&folder)) {
            if inner.parent() == Some(&folder) {
                children.push(DirEntry { path: path.join(inner.file_name().unwrap_or_default()), kind: entry.kind() });
            }
        }
        Ok(Box::new(children.into_iter()))
    }

    fn read_link(&self, _path: &Path) -> io::Result<PathBuf> {
        Err(ErrorKind::InvalidInput.into())
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.entry(path).map(|_| from_root(path))
    }
}
