//! This machine's files, as the resolver needs them.

use std::fs::{self, File, FileType};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{StatVfsMountFlags, getxattr, statvfs};
use rustix::process::{getgid, getuid};
use tempfile::SpooledTempFile;
use whyfail_elf::{DirEntry, FileKind, FileSystem, Metadata, ReadSeek, Scratch};

/// A larger member of an archive goes to a nameless temporary file while it is read.
const IN_MEMORY_BYTES: usize = 64 << 20;

const SET_USER_ID: u32 = 0o4000;
/// The bit counts only if the group may execute the file.
const SET_GROUP_ID: u32 = 0o2010;

/// The real file system, as this process sees it.
pub struct Disk;

impl FileSystem for Disk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(File::open(path)?))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let file = path.metadata()?;
        let is_executable = file.mode() & 0o111 != 0;
        Ok(Metadata { kind: kind(file.file_type()), identity: (file.dev(), file.ino()), is_executable })
    }

    fn read_dir(&self, path: &Path) -> io::Result<Box<dyn Iterator<Item = DirEntry>>> {
        let describe = |entry: fs::DirEntry| DirEntry {
            path: entry.path(),
            kind: entry.file_type().map_or(FileKind::Other, kind),
        };
        Ok(Box::new(path.read_dir()?.flatten().map(describe)))
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        path.read_link()
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn absolute(&self, path: &Path) -> io::Result<PathBuf> {
        std::path::absolute(path)
    }

    fn is_mounted_noexec(&self, path: &Path) -> bool {
        statvfs(path).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
    }

    fn changes_user(&self, program: &Path) -> bool {
        let changes_id = program.metadata().is_ok_and(|file| {
            file.mode() & SET_USER_ID != 0 && file.uid() != getuid().as_raw()
                || file.mode() & SET_GROUP_ID == SET_GROUP_ID && file.gid() != getgid().as_raw()
        });
        let may_change_id =
            || !fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("NoNewPrivs:\t1"));
        (changes_id && may_change_id() || !getuid().is_root() && grants_capabilities(program))
            && !statvfs(program).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOSUID))
    }

    fn shared(&self) -> Option<&(dyn FileSystem + Sync)> {
        Some(self)
    }

    fn scratch(&self) -> Box<dyn Scratch> {
        Box::new(SpooledTempFile::new(IN_MEMORY_BYTES))
    }
}

/// Whether the file's capabilities are effective, or any is permitted. Inheritable ones alone grant nothing.
fn grants_capabilities(program: &Path) -> bool {
    let mut stored = [0u8; 24];
    let is_set = getxattr(program, "security.capability", &mut stored[..]).is_ok();
    is_set && (stored[0] & 1 != 0 || stored[4..8] != [0; 4] || stored[12..16] != [0; 4])
}

fn kind(file_type: FileType) -> FileKind {
    if file_type.is_file() {
        FileKind::File
    } else if file_type.is_dir() {
        FileKind::Folder
    } else {
        FileKind::Other
    }
}
