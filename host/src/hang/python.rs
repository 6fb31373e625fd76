//! Python's frames, from py-spy if it is installed. They tell a lock from a queue or a join, which are all semaphores.

use std::time::Instant;

use serde_json::Value;
use whyfail_core::Wait;
use whyfail_core::bundle::ProbeStatus;
use whyfail_core::library::base;

use super::proc::Snapshot;
use super::seen::Frame;
use crate::maps::Maps;
use crate::probe::read;

/// The modules whose threads idle on a `SimpleQueue`, which has no Python frame.
const POOLS: &[&str] = &["/concurrent/futures/thread.py", "/multiprocessing/pool.py", "/logging/handlers.py"];

/// What py-spy says of a process.
pub struct Dump {
    threads: Vec<Value>,
    /// It did not answer in time.
    pub is_late: bool,
}

impl Dump {
    pub fn of(process: &Snapshot, maps: &Maps, deadline: Instant) -> Option<Self> {
        let is_python = |file: &&str| ["python", "libpython"].iter().any(|start| base(file).starts_with(start));
        maps.code_files().into_iter().find(is_python)?;
        // Without `--nonblocking`, it would stop the process.
        let (outcome, text) =
            read::run(&format!("py-spy dump --nonblocking --json --pid {}", process.process), deadline);
        Some(Self { threads: serde_json::from_str(&text).unwrap_or_default(), is_late: outcome == ProbeStatus::Stuck })
    }

    pub fn frames(&self, thread: &Snapshot, stack_pointer: Option<u64>, maps: &Maps) -> Option<Vec<Frame>> {
        let has_id = |entry: &&Value| [thread.id, thread.own_id].iter().any(|id| entry["os_thread_id"] == *id);
        let is_main = |entry: &&Value| {
            thread.id == thread.process && (self.threads.len() == 1 || entry["thread_name"] == "MainThread")
        };
        // Before Python 3.11 there is only the `pthread_t`, which points at the top of the thread's stack.
        let by_stack = || {
            let above = stack_pointer?..maps.at(stack_pointer?)?.addresses.end;
            let address = |entry: &Value| entry["thread_id"].as_u64().filter(|address| above.contains(address));
            let others = self.threads.iter().filter(|entry| entry["thread_name"] != "MainThread");
            others.filter(|entry| address(entry).is_some()).min_by_key(|entry| address(entry))
        };
        let entry = self.threads.iter().find(has_id).or_else(|| self.threads.iter().find(is_main)).or_else(by_stack)?;
        let frame = |frame: &Value| {
            let (function, file) = (frame["name"].as_str()?.into(), frame["filename"].as_str()?.into());
            Some(Frame { function: Some(function), file, position: format!(":{}", frame["line"].as_u64()?) })
        };
        Some(entry["frames"].as_array()?.iter().filter_map(frame).collect::<Vec<_>>()).filter(|it| !it.is_empty())
    }
}

/// What a thread with these Python frames really waits for.
pub fn refined(wait: Wait, frames: &[Frame]) -> Wait {
    // Later releases of py-spy put the class before a method's name.
    let function = |depth: usize, file: &str| {
        frames.get(depth).filter(|frame| frame.file.ends_with(file))?.function.as_deref()?.rsplit('.').next()
    };
    let in_threading = |depth| function(depth, "/threading.py");
    match (wait, in_threading(0)) {
        // With a time limit, `Popen.wait` sleeps and looks.
        (Wait::Sleep | Wait::Poll, _) if function(0, "/subprocess.py") == Some("_wait") => Wait::Child,
        (Wait::Semaphore, Some("wait")) if in_threading(1) == Some("wait") => Wait::Event,
        (Wait::Semaphore, Some("wait")) => Wait::Condition,
        (Wait::Semaphore, Some("join" | "_wait_for_tstate_lock" | "_shutdown")) => Wait::Join,
        (Wait::Semaphore, _) if POOLS.iter().any(|file| function(0, file).is_some()) => Wait::Condition,
        (Wait::Semaphore, _) => Wait::Lock,
        _ => wait,
    }
}
