//! Works on paths and file names.

use std::path::{Component, Path, PathBuf};

use whyfail_core::input::mask_controls;
use whyfail_core::library::is_library_file;

use crate::fs::FileSystem;

/// Linux follows no more symbolic links than this in one path.
pub const MAX_LINKS: usize = 40;

/// Removes the `..` steps that `$ORIGIN` leaves in a path. The file's own name is kept, even if it is a link.
pub fn tidy(fs: &dyn FileSystem, path: &Path) -> PathBuf {
    let plain = without_dots(path);
    let real_folder = |path: &Path| fs.canonicalize(path.parent()?).ok();
    match (plain == path, path.file_name()) {
        (false, Some(name)) => real_folder(path)
            .filter(|real| real_folder(&plain).as_ref() != Some(real))
            .map_or(plain, |real| real.join(name)),
        _ => plain,
    }
}

/// The path as it is in a tree that has no links, and whose current folder is its root.
pub fn from_root(path: impl AsRef<Path>) -> PathBuf {
    without_dots(&Path::new("/").join(path))
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in path.components() {
        if step != Component::ParentDir {
            plain.push(step);
        } else {
            plain.pop();
        }
    }
    plain
}

/// Follows the links in an absolute path, in a tree whose links `read_link` gives. None for a loop, or for a path that
/// climbs out of the tree.
pub fn follow_links(path: &Path, read_link: &mut dyn FnMut(&Path) -> Option<PathBuf>) -> Option<PathBuf> {
    let (mut real, mut rest, mut links) = (PathBuf::from("/"), path.to_owned(), 0);
    loop {
        let mut steps = rest.components();
        let mut next = PathBuf::new();
        match steps.next() {
            None => return Some(real),
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => real = real.parent()?.to_owned(),
            Some(step) => {
                real.push(step);
                if let Some(target) = read_link(&real) {
                    links += 1;
                    if links > MAX_LINKS || !real.pop() {
                        return None;
                    }
                    next = target;
                }
            }
        }
        rest = next.join(steps.as_path());
    }
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether the file is named as a native addon, which Node.js opens.
pub fn is_addon(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "node")
}

pub fn is_library_or_addon(path: &Path) -> bool {
    is_library_file(&name_of(path)) || is_addon(path)
}

/// A path as an ELF file or the loader's cache stores it.
#[cfg(unix)]
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    std::ffi::OsStr::from_bytes(bytes).into()
}

/// A path as an ELF file or the loader's cache stores it. Only Unix has paths of arbitrary bytes.
#[cfg(not(unix))]
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The lines as one text. They hold the names of files, which are input too.
pub fn plain_lines(lines: &[String]) -> String {
    lines.iter().map(|line| mask_controls(line) + "\n").collect()
}
