//! What kind of thing a path holds.

use std::io::{self, Read};
use std::path::Path;

use whyfail_core::input::{Content, Packing};

use crate::fs::{FileKind, FileSystem};
use crate::paths::name_of;

pub const AR_MAGIC: &[u8] = b"!<arch>\n";

/// What holds the programs and libraries that a path stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// Nothing: it is one file, of any kind.
    File,
    /// A folder.
    Folder,
    /// A Python wheel.
    Wheel,
    /// A tar archive, which may be compressed with gzip, xz, zstd or bzip2.
    Tarball,
    /// A Debian package.
    Deb,
}

impl Container {
    /// A wheel is known by its name, as pip knows it, and the others by their first bytes.
    pub fn of(fs: &dyn FileSystem, path: &Path) -> io::Result<Self> {
        let name = name_of(path);
        match fs.metadata(path)?.kind {
            FileKind::Folder => return Ok(Self::Folder),
            // Opening a pipe would block.
            FileKind::Other => return Ok(Self::File),
            FileKind::File if name.ends_with(".whl") => return Ok(Self::Wheel),
            FileKind::File if name.ends_with(".deb") => return Ok(Self::Deb),
            FileKind::File => {}
        }
        let mut head = Vec::new();
        // Whoever reads the file next reports why that fails.
        let _ = fs.open(path).and_then(|file| file.take(Content::HEAD_BYTES as u64).read_to_end(&mut head));
        Ok(match Content::of(&head) {
            Content::Packed(Packing::Tar | Packing::Gzip | Packing::Xz | Packing::Zstd | Packing::Bzip2) => {
                Self::Tarball
            }
            _ if head.strip_prefix(AR_MAGIC).is_some_and(|rest| rest.starts_with(b"debian-binary")) => Self::Deb,
            _ => Self::File,
        })
    }

    /// Whether it is a wheel, a tarball or a Debian package.
    pub fn is_archive(self) -> bool {
        !matches!(self, Self::File | Self::Folder)
    }
}
