//! Writes a file whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};
use tempfile::NamedTempFile;

pub const PRIVATE: u32 = 0o600;
pub const SHARED: u32 = 0o666;

/// `mode` is that of a new file, before the umask.
pub fn write_whole(path: &Path, text: &str, mode: u32) -> Result<()> {
    write_with(path, mode, |file| file.write_all(text.as_bytes()).with_context(|| failure(path)))
}

/// For a text that is written in pieces. If `write` fails, the file stays as it was.
pub fn write_with(path: &Path, mode: u32, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let real = path.canonicalize().unwrap_or(path.to_owned());
    let Some(mut draft) = draft(path, &real, mode).with_context(|| failure(path))? else {
        return write(&mut File::create(path).with_context(|| failure(path))?);
    };
    write(draft.as_file_mut())?;
    draft.as_file().sync_all().with_context(|| failure(path))?;
    draft.persist(real).map(drop).map_err(|error| error.error).with_context(|| failure(path))
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A file to take the place of `real`, which is where `path` leads. None if that must be written in place.
fn draft(path: &Path, real: &Path, mode: u32) -> io::Result<Option<NamedTempFile>> {
    // Renaming would replace a device, or the link itself.
    if path.starts_with("/dev") && !path.starts_with("/dev/shm") || path.exists() && !path.is_file() {
        return Ok(None);
    }
    // A folder's diagnosis passes over a draft by its name, which is this library's default.
    let draft = match tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder(real)) {
        // A file may be ours to write in a folder that is not.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && mode == SHARED => return Ok(None),
        draft => draft?,
    };
    if let Some(old) = real.metadata().ok().filter(|_| mode == SHARED) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    Ok(Some(draft))
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Fails before long work rather than after it.
pub fn require_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "cannot write {}: it is a directory", path.display());
    let decisive = if path.exists() { path } else { folder(path) };
    access(decisive, Access::WRITE_OK).map_err(io::Error::from).with_context(|| failure(path))
}
