//! What anyone may read of a process in `/proc`. The kernel takes none of the process's locks for these files, so
//! reading them cannot block.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, io};

use crate::probe::read::{entries, field, name_of, text_of};

pub type Id = i32;

/// The kernel's own threads are this process and its children.
const KTHREADD: Id = 2;

/// A thread that wants the CPU for at least one part in this many is at work, wherever a snapshot happens to catch it.
const BUSY_SHARE: u32 = 10;

/// What `/proc` says of a thread at one moment.
#[derive(Clone)]
pub struct Snapshot {
    pub id: Id,
    /// The id that the thread knows itself by, which differs in a container.
    pub own_id: Id,
    pub process: Id,
    pub parent: Id,
    pub name: String,
    /// As `ps` shows it.
    pub state: char,
    pub is_kernel_thread: bool,
    /// How often it has left the CPU.
    switches: u64,
    /// For how long it has run, or been ready to.
    cpu: Duration,
    at: Instant,
    /// The kernel function in which it sleeps. It is hidden for another user's thread.
    pub wchan: Option<String>,
}

impl Snapshot {
    pub fn at(id: Id) -> io::Result<Self> {
        let folder = format!("/proc/{id}/task/{id}");
        let status = fs::read(format!("{folder}/status"))?;
        let status = String::from_utf8_lossy(&status);
        let text = |name: &str| field(&status, name).unwrap_or_default();
        let number = |name: &str| text(name).rsplit('\t').next()?.parse::<Id>().ok();
        let count = |name: &str| text(name).parse::<u64>().unwrap_or(0);
        let parent = number("PPid").unwrap_or(0);
        let times = text_of(format!("{folder}/schedstat"));
        Ok(Self {
            id,
            own_id: number("NSpid").unwrap_or(id),
            process: number("Tgid").ok_or(io::ErrorKind::InvalidData)?,
            parent,
            name: text("Name").into(),
            state: text("State").chars().next().unwrap_or('?'),
            is_kernel_thread: text("VmSize").is_empty() && [id, parent].contains(&KTHREADD),
            switches: count("voluntary_ctxt_switches") + count("nonvoluntary_ctxt_switches"),
            cpu: Duration::from_nanos(times.split(' ').take(2).filter_map(|it| it.parse::<u64>().ok()).sum()),
            at: Instant::now(),
            wchan: Some(text_of(format!("{folder}/wchan"))).filter(|name| !["", "0"].contains(&name.as_str())),
        })
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, 'Z' | 'X')
    }

    pub fn sleeps_in(&self, functions: &[&str]) -> bool {
        self.wchan.as_ref().is_some_and(|name| functions.iter().any(|part| name.contains(part)))
    }

    /// Whether the thread has not run at all since the earlier snapshot. All that was read of it in between then holds
    /// for one moment, although nothing was stopped.
    pub fn is_still_since(&self, earlier: &Self) -> bool {
        self.state != 'R' && earlier.state != 'R' && self.switches == earlier.switches
    }

    pub fn is_busy_since(&self, earlier: &Self) -> bool {
        self.cpu.saturating_sub(earlier.cpu) * BUSY_SHARE > self.at - earlier.at
    }

    pub fn file(&self, name: &str) -> String {
        format!("/proc/{}/task/{}/{name}", self.process, self.id)
    }
}

/// The numbered entries of a folder, in order.
pub fn ids_in(folder: &str) -> Vec<Id> {
    let mut ids: Vec<Id> = entries(folder).iter().filter_map(|path| name_of(path).parse().ok()).collect();
    ids.sort_unstable();
    ids
}

/// The threads of a process that have not ended.
pub fn threads_of(process: Id) -> Vec<Snapshot> {
    let snapshots = ids_in(&format!("/proc/{process}/task")).into_iter().filter_map(|id| Snapshot::at(id).ok());
    snapshots.filter(|snapshot| !snapshot.has_ended()).collect()
}

/// The main thread of each process, by the id of its parent.
pub struct Children(BTreeMap<Id, Vec<Snapshot>>);

impl Children {
    pub fn now() -> Self {
        let mut children = BTreeMap::<Id, Vec<Snapshot>>::new();
        for snapshot in ids_in("/proc").into_iter().filter_map(|id| Snapshot::at(id).ok()) {
            children.entry(snapshot.parent).or_default().push(snapshot);
        }
        Self(children)
    }

    pub fn of(&self, parent: Id) -> &[Snapshot] {
        self.0.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// These processes and all their descendants, but not this one and its own.
    pub fn family(&self, roots: &[Id]) -> Vec<Id> {
        let (mut family, mut done) = (roots.to_vec(), 0);
        while let Some(&parent) = family.get(done) {
            let children = self.of(parent).iter().map(|child| child.id);
            family.extend(children.filter(|id| !is_this_process(*id) && !roots.contains(id)));
            done += 1;
        }
        family
    }
}

pub fn is_this_process(id: Id) -> bool {
    u32::try_from(id) == Ok(std::process::id())
}
