//! The ELF files of whatever a user names.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::container::Container;
use super::members::{Member, members};
use crate::format::ELF_MAGIC;
use crate::fs::{FileKind, FileSystem, ReadSeek};

/// What [`elf_files`] learned besides the files.
pub struct ElfListing {
    /// What the path holds.
    pub container: Container,
    /// The files and subfolders of a folder that could not be read.
    pub unread: Vec<PathBuf>,
}

/// Hands `visit` each file that starts as ELF does: the file at `path`, or those in a folder, a wheel, a tarball or a
/// Debian package. Links are passed over, and so are archives inside the folder or archive.
///
/// A member's path is the archive's, joined with the member's own. Only one member at a time is unpacked, into
/// [`FileSystem::scratch`]. It fails if an archive is damaged or passes a limit, or if `visit` fails.
pub fn elf_files(
    fs: &dyn FileSystem,
    path: &Path,
    visit: &mut dyn FnMut(&Path, &mut dyn ReadSeek) -> Result<()>,
) -> Result<ElfListing> {
    let container = Container::of(fs, path)?;
    let mut listing = ElfListing { container, unread: Vec::new() };
    match container {
        Container::File => {
            ensure!(fs.is_file(path), "it is a pipe or a device");
            visit_if_elf(path, &mut *fs.open(path)?, visit)?;
        }
        Container::Folder => {
            for file in fs.walk(path, &|entry| entry.kind == FileKind::File, &mut listing.unread)? {
                match fs.open(&file) {
                    Ok(mut content) => visit_if_elf(&file, &mut *content, visit)?,
                    Err(_) => listing.unread.push(file),
                }
            }
        }
        _ => {
            members(fs, path, container, &[], &mut |inner, member| match member {
                Member::Elf { content, .. } => visit(&path.join(inner.strip_prefix("/")?), content),
                _ => Ok(()),
            })?;
        }
    }
    Ok(listing)
}

fn visit_if_elf(
    path: &Path,
    content: &mut dyn ReadSeek,
    visit: &mut dyn FnMut(&Path, &mut dyn ReadSeek) -> Result<()>,
) -> Result<()> {
    let mut magic = Vec::new();
    content.take(4).read_to_end(&mut magic)?;
    content.rewind()?;
    if magic == ELF_MAGIC { visit(path, content) } else { Ok(()) }
}
