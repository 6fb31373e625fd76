//! Looks through folders for files, nearest first, at a bounded cost.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use crate::fs::{FileKind, FileSystem};

/// A breadth-first walk, which enters each folder once however many roots lead to it.
pub struct Walk<'a> {
    pub fs: &'a dyn FileSystem,
    /// Whether to enter a subfolder at this depth. Those of a root have depth 1.
    pub enters: &'a dyn Fn(&Path, usize) -> bool,
    pub is_wanted: &'a dyn Fn(&Path) -> bool,
    pub seen: BTreeSet<PathBuf>,
}

impl Walk<'_> {
    /// The wanted files under `root`. Each entry that is read is taken off the `budget`.
    pub fn files_under(&mut self, root: &Path, budget: &mut usize) -> Vec<PathBuf> {
        let (mut queue, mut found) = (VecDeque::from([(root.to_owned(), 1)]), Vec::new());
        while let Some((folder, depth)) = queue.pop_front().filter(|_| *budget > 0) {
            if !self.seen.insert(folder.clone()) {
                continue;
            }
            let mut entries: Vec<_> = self.fs.read_dir(&folder).into_iter().flatten().take(*budget).collect();
            *budget -= entries.len();
            entries.sort_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
            for entry in entries {
                match entry.kind {
                    FileKind::Folder if (self.enters)(&entry.path, depth) => queue.push_back((entry.path, depth + 1)),
                    FileKind::File | FileKind::Other if (self.is_wanted)(&entry.path) => found.push(entry.path),
                    _ => {}
                }
            }
        }
        found
    }
}
