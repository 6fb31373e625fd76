//! A system whose root is a folder: a cross compiler's sysroot, or an unpacked container image.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::format::Depth;
use crate::fs::{DirEntry, FileSystem, Metadata, ReadSeek};
use crate::inventory::inventory;
use crate::loader::files::Files;
use crate::loader::local::{Environment, usual_architecture};
use crate::loader::system::System;
use crate::paths::follow_links;

impl System {
    /// The system whose root is `folder`, with the libraries that its own loader would find there.
    pub fn from_sysroot(fs: &dyn FileSystem, folder: &Path) -> Result<System> {
        let root = Chroot { disk: fs, root: fs.canonicalize(folder)? };
        let arch = usual_architecture(&Files::new(&root, Depth::Headers))
            .context("it is no system's root, since it holds no loader such as lib64/ld-linux-x86-64.so.2")?;
        let list = inventory(&root, Environment { arch: arch.into(), ..Environment::default() });
        Ok(System { is_machine: false, ..System::from_inventory(&list, folder.display().to_string())? })
    }
}

/// A folder as a process that is confined to it sees it, so that no link leads to this machine's libraries.
struct Chroot<'a> {
    disk: &'a dyn FileSystem,
    root: PathBuf,
}

impl Chroot<'_> {
    fn on_disk(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    fn real(&self, path: &Path) -> io::Result<PathBuf> {
        follow_links(path, &mut |step| self.disk.read_link(&self.on_disk(step)).ok()).ok_or(ErrorKind::NotFound.into())
    }
}

impl FileSystem for Chroot<'_> {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        self.disk.open(&self.on_disk(&self.real(path)?))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.disk.metadata(&self.on_disk(&self.real(path)?))
    }

    fn read_dir(&self, path: &Path) -> io::Result<Box<dyn Iterator<Item = DirEntry>>> {
        let (entries, folder) = (self.disk.read_dir(&self.on_disk(&self.real(path)?))?, path.to_owned());
        Ok(Box::new(
            entries
                .map(move |entry| DirEntry { path: folder.join(entry.path.file_name().unwrap_or_default()), ..entry }),
        ))
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidInput)?;
        self.disk.read_link(&self.on_disk(&self.real(folder)?.join(name)))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.metadata(path).and_then(|_| self.real(path))
    }
}
