//! Opens each file once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::format::{self, Damage, Depth, Elf};
use crate::fs::{FileKind, FileSystem};

pub struct Binary {
    pub elf: Elf,
    /// Its file system is mounted `noexec`.
    pub is_unmappable: bool,
}

#[derive(Clone)]
pub enum OpenError {
    Absent,
    Denied,
    Damaged(Damage),
}

pub type Opened = Result<Rc<Binary>, OpenError>;

pub struct Files<'a> {
    pub fs: &'a dyn FileSystem,
    pub depth: Depth,
    by_path: RefCell<HashMap<PathBuf, Opened>>,
    /// The loader, too, knows a file under a second name by its device and inode.
    by_identity: RefCell<HashMap<(u64, u64), Opened>>,
    /// What a search of folders could not look into.
    pub closed: RefCell<Vec<PathBuf>>,
}

impl<'a> Files<'a> {
    pub fn new(fs: &'a dyn FileSystem, depth: Depth) -> Self {
        Self { fs, depth, by_path: RefCell::default(), by_identity: RefCell::default(), closed: RefCell::default() }
    }

    /// Takes in a file that was parsed before, as an archive's members are.
    pub fn remember(&self, identity: (u64, u64), opened: Opened) {
        self.by_identity.borrow_mut().insert(identity, opened);
    }

    pub fn open(&self, path: &Path) -> Opened {
        if let Some(known) = self.by_path.borrow().get(path) {
            return known.clone();
        }
        let opened = self.read(path);
        self.by_path.borrow_mut().insert(path.to_owned(), opened.clone());
        opened
    }

    fn read(&self, path: &Path) -> Opened {
        let refusal = |error: std::io::Error| match error.kind() {
            ErrorKind::PermissionDenied => OpenError::Denied,
            _ => OpenError::Absent,
        };
        // If the folder may not be entered, the file counts as absent: nothing shows that it is there.
        let metadata = self.fs.metadata(path).map_err(|_| OpenError::Absent)?;
        if metadata.kind != FileKind::File {
            // Opening a pipe would block.
            return Err(OpenError::Damaged(Damage::Other("a folder, pipe or device")));
        }
        let read = || {
            let mut file = self.fs.open(path).map_err(refusal)?;
            let is_unmappable = self.fs.is_mounted_noexec(path);
            let elf = format::parse(&mut file, self.depth).map_err(OpenError::Damaged)?;
            Ok(Rc::new(Binary { elf, is_unmappable }))
        };
        self.by_identity.borrow_mut().entry(metadata.identity).or_insert_with(read).clone()
    }
}
