//! Finds the child that a program forks in order to trace it.
//!
//! Such a child calls `ptrace(PTRACE_TRACEME)` before it loads a program, which fails while we trace it. No file shows a
//! call that goes through `syscall` or Python's `ctypes`. So a new process stops at each of its first system calls.

use std::collections::HashMap;
use std::fs;
use std::time::Instant;

use super::arch;
use super::crash::ThreadStatus;
use super::sys::{Pid, Tracee};

/// A system call stops a process twice.
const STOPS_OF_A_CHILD: u32 = 200;

/// What all children together may cost: a few hundredths of a second, and then well under 1% of the time.
const FREE_STOPS: f64 = 2000.0;
const STOPS_A_SECOND: f64 = 100.0;

/// These start most processes, and trace none.
const LAUNCHERS: &[&str] = &["sh", "bash", "dash", "zsh", "busybox", "make", "ninja", "xargs", "find"];

pub struct PtraceWatch {
    since: Instant,
    stops: u32,
    /// How many more times each watched child may stop.
    stops_left: HashMap<Pid, u32>,
}

impl Default for PtraceWatch {
    fn default() -> Self {
        Self { since: Instant::now(), stops: 0, stops_left: HashMap::new() }
    }
}

impl PtraceWatch {
    /// Call it when a thread or a process first stops.
    pub fn consider(&mut self, pid: Pid) {
        let is_affordable = f64::from(self.stops) < FREE_STOPS + STOPS_A_SECOND * self.since.elapsed().as_secs_f64();
        let is_launcher = || {
            fs::read_link(format!("/proc/{pid}/exe"))
                .is_ok_and(|path| LAUNCHERS.iter().any(|name| path.ends_with(name)))
        };
        if is_affordable && !is_launcher() && ThreadStatus::of(pid).is_some_and(|status| status.process == pid) {
            self.stops_left.insert(pid, STOPS_OF_A_CHILD);
        }
    }

    pub fn covers(&self, pid: Pid) -> bool {
        self.stops_left.contains_key(&pid)
    }

    pub fn end(&mut self, pid: Pid) {
        self.stops_left.remove(&pid);
    }

    /// Counts a stop at a system call, and says whether the call is `ptrace`.
    pub fn calls_ptrace(&mut self, tracee: Tracee) -> bool {
        self.stops += 1;
        match self.stops_left.get_mut(&tracee.0) {
            Some(left) if *left > 1 => *left -= 1,
            _ => self.end(tracee.0),
        }
        tracee.registers().is_some_and(|registers| arch::system_call(&registers) == libc::SYS_ptrace as u64)
    }
}
