//! Facts about what threads wait for.

use super::{Field, kinds};
use crate::Value;
use crate::waits::Wait;

/// The values of [`ThreadWait::holder_fate`].
pub(crate) const HOLDER_ENDED: &str = "ended";
pub(crate) const HOLDER_BEFORE_FORK: &str = "before-fork";

kinds! {
    /// A process, above the [`ThreadWait`]s of its threads. Without it, the process may have threads that are not shown.
    #[derive(Default)]
    WatchedProcess {
        process: Option<u32>,
        parent: Option<u32>,
        threads: u32,
        /// Its rank in a distributed job.
        member: Option<u32>,
        /// It has not called `exec` since it was forked.
        is_forked: bool,
        /// The user asked about it.
        is_named: bool,
        /// For how many seconds it had printed nothing, if that is why it was watched.
        silence: Option<u64>,
    }

    /// What one thread waits for.
    #[derive(Default)]
    ThreadWait {
        process: Option<u32>,
        program: Option<String>,
        thread: u64,
        waits: Wait,
        /// A symbol, an address, a path or a pipe's number.
        object: Option<String>,
        /// The thread that holds the lock, or that is joined.
        holder: Option<u64>,
        /// `ended` or `before-fork`, if the process is known not to have that thread.
        holder_fate: Option<String>,
        /// The processes, any of which could end the wait.
        peers: Option<Vec<u32>>,
        /// The futex lies in memory that other processes may have.
        is_shared: bool,
        is_timed: bool,
        /// It ran while it was watched.
        wakes: bool,
        kernel_function: Option<String>,
        /// The type of the file system that `object` lies on, and where that is mounted.
        file_system: Option<String>,
        mount: Option<String>,
        /// The names of its functions, innermost first.
        frames: Option<Vec<String>>,
        /// Each frame's `file:line`, or its library and offset.
        places: Option<Vec<String>>,
        /// The innermost frame of the program's own code.
        site: Option<String>,
    }

    /// A chain of threads, each of which waits for the next. It stands on the first one's line, and the others support it.
    Hang {
        /// `cycle`, `owner-ended`, `all-blocked`, `after-fork`, `pipe-full`, `lock-held`, `io-blocked`, `stalled`,
        /// `all-waiting`, or `chain` where nothing is wrong.
        verdict: String,
        proves: bool,
        /// The last thread waits for the first.
        is_cycle: bool,
        threads: Vec<u64>,
        /// Each process of the chain, once.
        processes: Vec<u32>,
        /// Where each thread waits, as far as that is known.
        sites: Option<Vec<String>>,
        silence: Option<u64>,
        /// Some programs that were running, in the chain or beside it.
        running: Option<Vec<String>>,
        /// The first thread's fields.
        process: Option<u32>,
        program: Option<String>,
        thread: u64,
        waits: Wait,
        object: Option<String>,
        holder: Option<u64>,
        peers: Option<Vec<u32>>,
        site: Option<String>,
        kernel_function: Option<String>,
        file_system: Option<String>,
        mount: Option<String>,
        /// The second thread's.
        next_process: Option<u32>,
        next_program: Option<String>,
        next_waits: Option<Wait>,
        /// The last thread's.
        end_process: Option<u32>,
        end_program: Option<String>,
        end_thread: u64,
        end_waits: Wait,
        end_object: Option<String>,
        end_site: Option<String>,
    }
}

impl Field for Wait {
    fn into_value(self) -> Option<Value> {
        Some(self.word().into())
    }

    fn from_value(value: Option<&Value>) -> Option<Self> {
        let Value::Text(word) = value? else { return None };
        Self::ALL.iter().copied().find(|wait| wait.word() == word)
    }
}
