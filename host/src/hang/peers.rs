//! Finds the processes at the other end of a pipe, a socket or a file lock, among all that have files open.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::sync::OnceLock;

use whyfail_core::Wait;
use whyfail_core::bundle::quoted;
use whyfail_core::library::base;

use super::proc::{Id, Snapshot, ids_in};
use super::seen::{Link, Waiting};
use crate::probe::read::{field, text_of};

/// The number and the name of each file in a folder `fd`. The files themselves are not touched.
pub fn open_files(folder: &str) -> Vec<(Id, String)> {
    let name = |file: Id| Some((file, fs::read_link(format!("{folder}/{file}")).ok()?.to_string_lossy().into_owned()));
    ids_in(folder).into_iter().filter_map(name).collect()
}

fn details(process: Id, file: Id) -> String {
    text_of(format!("/proc/{process}/fdinfo/{file}"))
}

pub fn is_open_for(process: Id, file: Id, writing: bool) -> bool {
    let flags = field(&details(process, file), "flags").and_then(|octal| i32::from_str_radix(octal, 8).ok());
    flags.is_some_and(|flags| flags & 3 != if writing { libc::O_RDONLY } else { libc::O_WRONLY })
}

/// What is open on this machine. It is read when first needed.
#[derive(Default)]
pub struct Peers {
    /// Each process and number, by the last part of the file's name: a container may have the file in another folder.
    files: OnceLock<HashMap<String, Vec<(Id, Id)>>>,
    locks: OnceLock<String>,
}

/// A line of `/proc/locks` or of `fdinfo`: `1: -> FLOCK  ADVISORY  WRITE 812 fe:00:5326660 0 EOF`
#[derive(Clone, Copy, PartialEq)]
struct Lock<'t> {
    /// Otherwise it is one of `fcntl`. The two kinds do not exclude each other.
    is_flock: bool,
    is_request: bool,
    /// The process that took it, which may have ended since; -1 for an open file description's lock.
    taker: Id,
    /// The device and the inode.
    file: &'t str,
    start: &'t str,
}

impl<'t> Lock<'t> {
    fn parse(line: &'t str) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [.., kind @ ("FLOCK" | "POSIX" | "OFDLCK"), _, _, taker, file, start, _] = words[..] else { return None };
        Some(Self {
            is_flock: kind == "FLOCK",
            is_request: words.contains(&"->"),
            taker: taker.parse().ok()?,
            file,
            start,
        })
    }

    fn inode(self) -> &'t str {
        self.file.rsplit(':').next().unwrap_or_default()
    }
}

impl Peers {
    /// Fills in the peers that the wait's link leads to.
    pub fn complete(&self, thread: &Snapshot, waiting: &mut Waiting) {
        let is_reading = waiting.wait == Wait::PipeRead;
        let peers: BTreeSet<Id> = match &waiting.link {
            Some(Link::Pipes(names)) => {
                let ends = names.iter().flat_map(|name| self.users(name));
                ends.filter(|&(process, file)| is_open_for(process, file, is_reading)).map(|(id, _)| id).collect()
            }
            Some(Link::Socket(name)) => self.users(name).map(|(process, _)| process).collect(),
            Some(Link::FileLock(file)) => {
                let (path, holders) = self.lock_holders(thread, *file);
                waiting.object = path.map(quoted);
                holders
            }
            Some(Link::Memory(_)) | None => return,
        };
        waiting.peers = Vec::from_iter(peers);
    }

    /// Whether the kernel's list, which anyone may read, shows the process waiting for a file lock.
    pub fn is_blocked_on_lock(&self, process: Id) -> bool {
        self.requests().any(|(request, _)| request.taker == process)
    }

    fn users(&self, name: &str) -> impl Iterator<Item = (Id, Id)> + use<'_> {
        let files = self.files.get_or_init(|| {
            let mut files = HashMap::<String, Vec<_>>::new();
            for process in ids_in("/proc") {
                for (file, name) in open_files(&format!("/proc/{process}/fd")) {
                    files.entry(base(&name).into()).or_default().push((process, file));
                }
            }
            files
        });
        files.get(base(name)).into_iter().flatten().copied()
    }

    /// Each waiting request, and the lock that is in its way.
    fn requests(&self) -> impl Iterator<Item = (Lock<'_>, Lock<'_>)> {
        let mut held = None;
        self.locks.get_or_init(|| text_of("/proc/locks")).lines().filter_map(Lock::parse).filter_map(move |lock| {
            held = if lock.is_request { held } else { Some(lock) };
            Some((lock, held.filter(|held| lock.is_request && held.file == lock.file)?))
        })
    }

    /// The path of the file for whose lock the thread waits, and the processes that have it open with the lock.
    fn lock_holders(&self, thread: &Snapshot, file: Option<Id>) -> (Option<String>, BTreeSet<Id>) {
        let inode_of = |process, file| field(&details(process, file), "ino").map(str::to_owned);
        let inode = file.and_then(|file| inode_of(thread.id, file));
        let is_ours = |request: Lock| match &inode {
            Some(inode) => request.inode() == inode && [thread.process, -1].contains(&request.taker),
            None => request.taker == thread.process,
        };
        let blocker = self.requests().find(|&(request, _)| is_ours(request)).map(|(_, held)| held);
        let is_the_file = |own: Id| match file {
            Some(file) => own == file,
            None => blocker.is_some_and(|held| inode_of(thread.id, own).as_deref() == Some(held.inode())),
        };
        let path = open_files(&thread.file("fd")).into_iter().find(|(own, _)| is_the_file(*own)).map(|(_, path)| path);

        // In a container, `/proc/locks` leaves out a lock whose taker has ended.
        let is_in_the_way = |process: Id, lock: Lock| match blocker {
            Some(blocker) => lock == blocker,
            None => process != thread.process && inode.as_deref() == Some(lock.inode()),
        };
        let holds = |&(process, file): &(Id, Id)| {
            details(process, file).lines().filter_map(Lock::parse).any(|lock| is_in_the_way(process, lock))
        };
        let users = path.iter().flat_map(|path| self.users(path));
        let mut holders: BTreeSet<Id> = users.filter(holds).map(|(process, _)| process).collect();
        if holders.is_empty() {
            holders.extend(
                blocker.map(|held| held.taker).filter(|&taker| Snapshot::at(taker).is_ok_and(|it| !it.has_ended())),
            );
        }
        (path, holders)
    }
}
