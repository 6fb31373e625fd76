//! A file system in which one archive appears as a folder.

use std::collections::BTreeMap;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};

use super::container::Container;
use super::members::{Member, members};
use super::skim::large_members;
use crate::format::{self, Damage, Depth, ELF_MAGIC, Elf};
use crate::fs::{DirEntry, FileKind, FileSystem, Metadata, ReadSeek};
use crate::loader::files::{Binary, Files, OpenError, Opened};
use crate::paths::{follow_links, name_of};

/// The texts that are read to judge a Python environment.
const KEPT_TEXTS: &[&str] = &["RECORD", "WHEEL", "pyvenv.cfg", "__init__.py"];
/// For the members' paths and the kept texts together.
const KEPT_MIB: usize = 256;
/// No real device has this number.
const DEVICE: u64 = u64::MAX;

/// Programs and libraries are parsed as they stream by, so [`Self::files`] knows them. Opening a member gives only its
/// first bytes, unless it is one of a few small texts.
pub struct Unpacked<'a> {
    disk: &'a dyn FileSystem,
    root: PathBuf,
    depth: Depth,
    /// By their paths in the archive, which start with `/`.
    entries: BTreeMap<PathBuf, Entry>,
    binaries: Vec<(u64, Opened)>,
    room: usize,
    /// The names of the packages that the archive depends on.
    pub requires: Vec<String>,
}

#[derive(Clone)]
enum Entry {
    Folder,
    Link(PathBuf),
    File { inode: u64, is_executable: bool, start: Rc<[u8]> },
}

enum Location<'e> {
    Inside(PathBuf, &'e Entry),
    Disk(PathBuf),
}

impl<'a> Unpacked<'a> {
    /// If it `may_skim`, only the symbols of a wheel's largest members are read.
    pub fn read(
        disk: &'a dyn FileSystem,
        archive: &Path,
        container: Container,
        depth: Depth,
        may_skim: bool,
    ) -> Result<Self> {
        let mut unpacked = Self {
            disk,
            root: archive.to_owned(),
            depth,
            entries: BTreeMap::from([("/".into(), Entry::Folder)]),
            binaries: Vec::new(),
            room: KEPT_MIB << 20,
            requires: Vec::new(),
        };
        let is_skimmed = container == Container::Wheel && may_skim;
        let skimmed = if is_skimmed { large_members(disk, archive) } else { BTreeMap::new() };
        let known: Vec<PathBuf> = skimmed.keys().cloned().collect();
        for (path, elf) in skimmed {
            let entry = unpacked.binary(Ok(elf), true);
            unpacked.insert(&path, entry)?;
        }
        unpacked.requires = members(disk, archive, container, &known, &mut |path, member| unpacked.add(path, member))?;
        Ok(unpacked)
    }

    pub fn files(&self) -> Files<'_> {
        let files = Files::new(self, self.depth);
        self.binaries.iter().for_each(|(inode, opened)| files.remember((DEVICE, *inode), opened.clone()));
        files
    }

    fn add(&mut self, path: PathBuf, member: Member) -> Result<()> {
        let inode = self.next_inode();
        let entry = match member {
            Member::Elf { is_executable, content } => self.binary(format::parse(content, self.depth), is_executable),
            Member::Other { is_executable, mut head, rest } => {
                if KEPT_TEXTS.contains(&name_of(&path).as_str()) || path.starts_with("/etc/ld.so.conf.d") {
                    rest.take(self.room as u64).read_to_end(&mut head)?;
                }
                self.spend(head.len())?;
                Entry::File { inode, is_executable, start: head.into() }
            }
            Member::Link(target) => self.spend(target.as_os_str().len()).map(|()| Entry::Link(target))?,
            Member::HardLink(first) => match self.entries.get(&first) {
                Some(entry @ Entry::File { .. }) => entry.clone(),
                _ => return Ok(()),
            },
        };
        self.insert(&path, entry)
    }

    /// Every member uses up some of `room`, so no two get the same number.
    fn next_inode(&self) -> u64 {
        self.room as u64
    }

    fn binary(&mut self, parsed: Result<Elf, Damage>, is_executable: bool) -> Entry {
        let inode = self.next_inode();
        let opened = parsed.map(|elf| Rc::new(Binary { elf, is_unmappable: false })).map_err(OpenError::Damaged);
        self.binaries.push((inode, opened));
        Entry::File { inode, is_executable, start: Rc::from(ELF_MAGIC) }
    }

    /// Also adds the folders above it.
    fn insert(&mut self, path: &Path, entry: Entry) -> Result<()> {
        let mut entry = Some(entry);
        for step in path.ancestors().filter(|step| step.parent().is_some()) {
            if entry.is_none() && self.entries.contains_key(step) {
                break;
            }
            self.spend(step.as_os_str().len() + size_of::<Entry>())?;
            self.entries.insert(step.to_owned(), entry.take().unwrap_or(Entry::Folder));
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        let left = self.room.checked_sub(bytes);
        self.room = left.with_context(|| format!("its list of files takes more than {KEPT_MIB} MiB"))?;
        Ok(())
    }

    fn locate(&self, path: &Path) -> io::Result<Location<'_>> {
        let Ok(inner) = path.strip_prefix(&self.root) else { return Ok(Location::Disk(path.to_owned())) };
        let mut may_lead_out = false;
        let real = follow_links(inner, &mut |step| {
            let Some(Entry::Link(target)) = self.entries.get(step) else { return None };
            may_lead_out |= target.has_root();
            Some(target.clone())
        });
        let real = real.ok_or(ErrorKind::NotFound)?;
        match self.entries.get(&real) {
            Some(entry) => Ok(Location::Inside(real, entry)),
            None if may_lead_out => Ok(Location::Disk(real)),
            None => Err(ErrorKind::NotFound.into()),
        }
    }
}

impl Entry {
    fn kind(&self) -> FileKind {
        match self {
            Self::Folder => FileKind::Folder,
            Self::Link(_) => FileKind::Other,
            Self::File { .. } => FileKind::File,
        }
    }
}

impl FileSystem for Unpacked<'_> {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        match self.locate(path)? {
            Location::Disk(path) => self.disk.open(&path),
            Location::Inside(_, Entry::File { start, .. }) => Ok(Box::new(Cursor::new(start.clone()))),
            Location::Inside(..) => Err(ErrorKind::IsADirectory.into()),
        }
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        match self.locate(path)? {
            Location::Disk(path) => self.disk.metadata(&path),
            Location::Inside(_, &Entry::File { inode, is_executable, .. }) => {
                Ok(Metadata { kind: FileKind::File, identity: (DEVICE, inode), is_executable })
            }
            Location::Inside(..) => Ok(Metadata { kind: FileKind::Folder, identity: (DEVICE, 0), is_executable: true }),
        }
    }

    fn read_dir(&self, path: &Path) -> io::Result<Box<dyn Iterator<Item = DirEntry>>> {
        let folder = match self.locate(path)? {
            Location::Disk(path) => return self.disk.read_dir(&path),
            Location::Inside(folder, Entry::Folder) => folder,
            Location::Inside(..) => return Err(ErrorKind::NotADirectory.into()),
        };
        let below = self.entries.range(folder.clone()..).take_while(|(inner, _)| inner.starts_with(&folder));
        let children = below.filter(|(inner, _)| inner.parent() == Some(&folder));
        let children = children.map(|(inner, entry)| DirEntry { path: path.join(name_of(inner)), kind: entry.kind() });
        Ok(Box::new(children.collect::<Vec<_>>().into_iter()))
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        let name = path.file_name().filter(|_| path != self.root).ok_or(ErrorKind::InvalidInput)?;
        match self.locate(path.parent().unwrap_or(path))? {
            Location::Disk(folder) => self.disk.read_link(&folder.join(name)),
            Location::Inside(folder, _) => match self.entries.get(&folder.join(name)) {
                Some(Entry::Link(target)) => Ok(target.clone()),
                _ => Err(ErrorKind::InvalidInput.into()),
            },
        }
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        match self.locate(path)? {
            Location::Disk(path) => self.disk.canonicalize(&path),
            Location::Inside(real, _) => Ok(self.root.components().chain(real.components().skip(1)).collect()),
        }
    }

    fn absolute(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk.absolute(path)
    }

    fn is_mounted_noexec(&self, path: &Path) -> bool {
        matches!(self.locate(path), Ok(Location::Disk(path)) if self.disk.is_mounted_noexec(&path))
    }
}
