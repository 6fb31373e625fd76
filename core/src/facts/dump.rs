//! Facts from pasted dumps of all threads, and about ranks that wait for each other.

use super::kinds;

// The forms of a dump. pstack prints gdb's.
pub const GDB: &str = "gdb";
pub const BACKTRACE: &str = "bt";
pub const INFO_THREADS: &str = "info-threads";
pub const EU_STACK: &str = "eu-stack";
pub const PY_SPY: &str = "py-spy";
pub const FAULTHANDLER: &str = "faulthandler";
pub const PYTEST_TIMEOUT: &str = "pytest-timeout";

impl DumpedThread {
    /// Whether its frames are those of machine code, which show whether it runs.
    pub fn is_native(&self) -> bool {
        [GDB, BACKTRACE, INFO_THREADS, EU_STACK].contains(&&*self.tool)
    }
}

kinds! {
    /// One thread of a dump by gdb, pstack, eu-stack, py-spy, faulthandler or pytest-timeout. Rules read `ThreadWait` instead.
    #[derive(Default)]
    DumpedThread {
        /// `gdb`, `bt`, `info-threads`, `eu-stack`, `py-spy`, `faulthandler` or `pytest-timeout`.
        tool: String,
        thread: u64,
        /// gdb's own number for it.
        number: Option<u32>,
        program: Option<String>,
        is_main: bool,
        /// Whether py-spy saw it use the CPU.
        is_active: Option<bool>,
        /// The names of its functions and their places, innermost first.
        frames: Vec<String>,
        places: Vec<String>,
        /// What the arguments of glibc's frames show: the lock, the thread that is joined, and a time limit.
        address: Option<u64>,
        symbol: Option<String>,
        joined: Option<u64>,
        is_timed: bool,
        /// The lines above it open a new dump, and say the rest.
        is_first: bool,
        process: Option<u32>,
        parent: Option<u32>,
        member: Option<u32>,
    }

    /// The input has stacks of a process that did not crash.
    PastedStacks { threads: u64 }

    /// gdb printed a mutex, which `expression` names.
    MutexOwner { expression: String, owner: u64 }

    /// A core file shows that its signal came from another process.
    SignalSent { sender: u32 }

    /// How far a rank has come in one process group, by the numbers of its collectives.
    RankProgress { group: String, member: Option<u32>, enqueued: i64, completed: i64 }

    /// A collective that a flight recorder shows as unfinished.
    PendingCollective { operation: String }

    /// A rank that is not where the others wait for it.
    #[derive(Default)]
    MissingRank {
        /// What shows it: `stacks`, `sequence` or `ras`.
        shown_by: String,
        missing: Option<u32>,
        process: Option<u32>,
        node: Option<String>,
        /// How many ranks wait, and how many are missing.
        waiting: u64,
        behind: u64,
        operation: Option<String>,
        sequence: Option<i64>,
        waiting_site: Option<String>,
        /// What the waiting ranks are at, in the words of `doing`, or `several` if they differ.
        waiting_at: Option<String>,
        /// What it does instead: `data-loader`, `checkpoint`, `compiler`, `collective`, `transfer` or `gpu`.
        doing: Option<String>,
        own_operation: Option<String>,
        site: Option<String>,
        /// Where the workers of its data loader are.
        worker_site: Option<String>,
        /// The line of the RAS report's heading, which tells one query from the next.
        query: Option<u64>,
    }

    /// Every rank whose stack is shown waits in the same collective.
    CollectiveWait { waiting: u64, operation: Option<String>, site: Option<String> }

    /// A signal handler waits for a lock.
    HandlerAtLock { process: Option<u32>, object: Option<String>, site: Option<String>, interrupted: Option<String> }

    /// Threads of a dump wait for locks whose holders are unknown, and none of the threads that it shows runs.
    BlockedAtLocks {
        process: Option<u32>,
        program: Option<String>,
        threads: Vec<u64>,
        /// The dump shows every thread.
        is_whole: bool,
        /// How many different locks they wait for.
        locks: u64,
        objects: Option<Vec<String>>,
        sites: Option<Vec<String>>,
    }
}
