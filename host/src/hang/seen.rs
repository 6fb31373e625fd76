//! What was seen of a process and its threads, and the text that `core/src/parse/waits.rs` reads back.

use std::collections::BTreeSet;
use std::time::Duration;

use whyfail_core::Wait;
use whyfail_core::bundle::quoted;

use super::proc::{Id, Snapshot};

pub const MAX_FRAMES: usize = 64;

pub struct Process {
    pub main: Snapshot,
    pub threads: Vec<Thread>,
    pub access: Access,
    pub is_forked: bool,
    /// Its rank in a distributed job.
    pub rank: Option<u32>,
    /// The names of its shared mappings.
    pub shared: BTreeSet<String>,
}

/// How much of a process could be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Full,
    /// Its system calls and its memory need the permission to trace it.
    Denied,
    /// The reads did not return in time.
    Late,
}

pub struct Thread {
    /// The first that was taken of it.
    pub snapshot: Snapshot,
    pub waiting: Waiting,
    pub frames: Vec<Frame>,
    pub wakes: bool,
}

#[derive(Default)]
pub struct Waiting {
    pub wait: Wait,
    /// As it is written, so names are quoted.
    pub object: Option<String>,
    pub holder: Option<Holder>,
    pub peers: Vec<Id>,
    /// How to find the peers.
    pub link: Option<Link>,
    pub is_shared: bool,
    pub is_timed: bool,
    /// The type of the file system that the object lies on, and its mount point.
    pub mount: Option<(String, String)>,
}

#[derive(Clone, Copy)]
pub enum Holder {
    Thread(Id),
    Ended(Id),
    BeforeFork(Id),
}

/// What leads to the processes that could end a wait.
pub enum Link {
    /// The other ends of these pipes, by the names that `/proc/PID/fd` shows.
    Pipes(Vec<String>),
    /// A socket on this machine, by such a name.
    Socket(String),
    /// A lock on the file that is open under this number, if the number is known.
    FileLock(Option<Id>),
    /// A shared mapping that only inheritance gives, by its name.
    Memory(String),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub function: Option<String>,
    pub file: String,
    /// `+0x1290` in a binary, or `:12` in a source file.
    pub position: String,
}

impl Frame {
    pub fn is_python(&self) -> bool {
        self.position.starts_with(':')
    }
}

impl From<Wait> for Waiting {
    fn from(wait: Wait) -> Self {
        Self { wait, ..Self::default() }
    }
}

impl Process {
    pub fn describe(&self, is_named: bool, silence: Option<Duration>) -> String {
        let (Snapshot { id, parent, name, .. }, count) = (&self.main, self.threads.len());
        let who = format!("process {id} ({})", quoted(name));
        let plural = if count == 1 { "" } else { "s" };
        let mut clauses = vec![format!("watched {who}, a child of process {parent}, with {count} thread{plural}")];
        if self.is_forked {
            clauses.push("forked without exec".into());
        }
        clauses.extend(self.rank.map(|rank| format!("rank {rank}")));
        if is_named {
            clauses.push("as asked".into());
            clauses.extend(silence.map(|time| format!("silent for {} s", time.as_secs())));
        }
        match self.access {
            Access::Full => {}
            Access::Denied => clauses.push("without permission to trace it".into()),
            Access::Late => clauses.push("without time to read all of it".into()),
        }
        let (mut text, mut stacks) = (clauses.join(", ") + "\n", BTreeSet::new());
        for thread in &self.threads {
            text += &format!("thread {} of {who} {}\n", thread.snapshot.id, thread.doing());
            let frames = &thread.frames;
            // The idle workers of a pool all have one stack.
            if stacks.insert(frames) || thread.waiting.wait.is_lock() {
                for Frame { function, file, position } in frames {
                    let function = function.as_ref().map_or("??".into(), quoted);
                    text += &format!("    inside {function} ({}{position})\n", quoted(file));
                }
            }
        }
        text
    }
}

impl Thread {
    fn doing(&self) -> String {
        let Waiting { wait, object, holder, peers, is_shared, is_timed, mount, .. } = &self.waiting;
        let object = object.as_ref().map(|object| format!(" ({object})")).unwrap_or_default();
        let mut clauses = vec![format!("{}{object}", wait.phrase())];
        let relation = if *wait == Wait::Join { "namely" } else { "held by" };
        clauses.extend(holder.map(|holder| match holder {
            Holder::Thread(id) => format!("{relation} thread {id}"),
            Holder::Ended(id) => format!("{relation} thread {id} that has ended"),
            Holder::BeforeFork(id) => format!("{relation} thread {id} from before the fork"),
        }));
        if !peers.is_empty() {
            clauses.push(format!("depending on process {}", Vec::from_iter(peers.iter().map(Id::to_string)).join(" ")));
        }
        let wchan = self.snapshot.wchan.as_ref().filter(|_| matches!(wait, Wait::Kernel | Wait::Other));
        clauses.extend(wchan.map(|function| format!("at {}", quoted(function))));
        clauses.extend(mount.as_ref().map(|(kind, point)| format!("on {} at {}", quoted(kind), quoted(point))));
        if *is_shared {
            clauses.push("in shared memory".into());
        }
        if *is_timed {
            clauses.push("with a time limit".into());
        }
        if self.wakes && *wait != Wait::Running {
            clauses.push("and wakes at times".into());
        }
        clauses.join(", ")
    }
}
