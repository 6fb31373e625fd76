//! What a thread can wait for, and how whyfail's own text says so.

macro_rules! waits {
    ($($(#[$attribute:meta])* $name:ident $word:literal $phrase:literal,)*) => {
        /// The kind of thing that a thread waits for.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Wait { $($(#[$attribute])* $name),* }

        impl Wait {
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];

            /// Its name in rules, in the table `waits` and in JSON reports.
            pub(crate) fn word(self) -> &'static str {
                match self { $(Self::$name => $word),* }
            }

            /// What a bundle says of such a thread. Old bundles must stay readable, so these never change.
            pub fn phrase(self) -> &'static str {
                match self { $(Self::$name => $phrase),* }
            }
        }
    };
}

waits! {
    /// Nothing: the thread is at work.
    Running "running" "is running",
    /// A `pthread_mutex_t`.
    Mutex "mutex" "waits for a mutex",
    /// A `pthread_rwlock_t`.
    RwLock "rwlock" "waits for a read-write lock",
    /// A lock that records no owner, such as Python's and the C library's own.
    Lock "lock" "waits for a lock",
    /// A semaphore. Python's locks look like this where its frames are unknown.
    Semaphore "semaphore" "waits for a semaphore",
    /// A condition variable, or a queue or a future that is built on one.
    Condition "condition" "waits for a condition variable",
    /// Python's `threading.Event`, on which programs also park a thread for good.
    Event "event" "waits for an event",
    /// A futex whose use is unknown.
    Futex "futex" "waits for a futex",
    /// The workers of libgomp, in a process that has none.
    ThreadPool "thread-pool" "waits for OpenMP workers that it does not have",
    /// The end of another thread.
    Join "join" "waits for another thread to end",
    /// A lock of `flock` or `fcntl`.
    FileLock "file-lock" "waits for a file lock",
    /// Room in a pipe.
    PipeWrite "pipe-write" "waits to write to a full pipe",
    /// Data from a pipe.
    PipeRead "pipe-read" "waits to read from a pipe",
    /// The end of a child process.
    Child "child" "waits for a child to end",
    /// Data from a socket.
    SocketRead "socket-read" "waits to read from a socket",
    /// Room in a socket.
    SocketWrite "socket-write" "waits to write to a socket",
    /// The answer to its `connect`.
    Connect "connect" "waits to connect",
    /// A client.
    Accept "accept" "waits for a client",
    /// Any of several files, as in an event loop.
    Poll "poll" "polls its files",
    /// A terminal.
    Terminal "terminal" "waits for a terminal",
    /// The passing of time.
    Sleep "sleep" "sleeps",
    /// A signal.
    Signal "signal" "waits for a signal",
    /// A file system, a device or a driver, in uninterruptible sleep.
    Kernel "kernel" "is blocked in the kernel",
    /// `SIGCONT`, or a debugger.
    Stopped "stopped" "is stopped",
    /// Anything else.
    #[default]
    Other "other" "waits for something else",
}

impl Wait {
    /// Whether it is a wait on a futex, which only a thread that shares the memory can end.
    pub fn is_futex(self) -> bool {
        use Wait::*;
        matches!(self, Mutex | RwLock | Lock | Semaphore | Condition | Event | Futex | ThreadPool | Join)
    }

    /// Whether it is a wait for a lock in memory. Unlike a queue, a lock is no place where a thread idles.
    pub fn is_lock(self) -> bool {
        matches!(self, Self::Mutex | Self::RwLock | Self::Lock)
    }
}

/// The files whose frames only carry out a wait that the program's own code asked for.
const RUNTIMES: &[&str] =
    &["libc.so", "libc-", "libpthread", "libstdc++", "libc++", "libgomp", "libpython", "ld-", "threading.py"];

/// The same, for functions that are linked or inlined into the program.
const RUNTIME_FUNCTIONS: &[&str] = &["_", "pthread_", "futex_", "do_futex_", "lll_", "take_gil", "sem_", "std::"];

/// How a report names a frame. None for a runtime's.
pub(crate) fn site(function: &str, place: &str) -> Option<String> {
    let is_python = place.contains(".py:") || place.starts_with('<');
    let is_runtime = RUNTIME_FUNCTIONS.iter().any(|start| function.starts_with(start)) || place.starts_with("python");
    if RUNTIMES.iter().any(|file| place.starts_with(file))
        || is_runtime && !is_python
        || function == "??" && place.ends_with("+0x")
    {
        None
    } else if !place.contains("+0x") {
        Some(format!("{function} ({place})"))
    } else {
        Some(if function == "??" { place } else { function }.into())
    }
}
