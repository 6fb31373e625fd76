//! The dropped files as a file system, which `elf` reads.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use web_sys::Blob;
use whyfail_elf::{DirEntry, FileSystem, MemoryFileSystem, Metadata, ReadSeek};

use super::blob::BlobFile;

/// The names are in memory, and the contents stay with the browser.
#[derive(Default)]
pub struct DroppedFiles {
    names: MemoryFileSystem,
    blobs: HashMap<PathBuf, Blob>,
}

impl DroppedFiles {
    pub fn add(&mut self, path: &str, blob: &Blob) {
        self.names.add(path, &[]);
        self.blobs.extend(self.names.canonicalize(path.as_ref()).map(|path| (path, blob.clone())));
    }
}

impl FileSystem for DroppedFiles {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        let blob = self.blobs.get(&self.canonicalize(path)?).ok_or(ErrorKind::IsADirectory)?;
        Ok(BlobFile::new(blob).seekable())
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.names.metadata(path)
    }

    fn read_dir(&self, path: &Path) -> io::Result<Box<dyn Iterator<Item = DirEntry>>> {
        self.names.read_dir(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.names.read_link(path)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.names.canonicalize(path)
    }
}
