//! What the names of a thread's frames show: its wait, and its part in a distributed job.

use crate::facts::wait::ThreadWait;
use crate::symbol::is_function_among;
use crate::waits::{Wait, site};
use crate::word::is_among;

/// The functions of the C library, and of the runtimes above it, in which a thread waits.
const NATIVE_WAITS: &[(Wait, &str)] = &[
    (Wait::Mutex, "pthread_mutex_lock* lll_mutex_lock* std::sys::sync::mutex::* std::sys::unix::locks::futex_mutex::*"),
    (Wait::RwLock, "pthread_rwlock_* std::sys::sync::rwlock::*"),
    (Wait::Lock, "lll_lock_wait* L_lock_* L_robust_lock_* take_gil cxa_guard_acquire"),
    (Wait::Semaphore, "sem_wait* sem_timedwait* sem_clockwait* new_sem_wait* PyThread_acquire_lock*"),
    (Wait::Condition, "pthread_cond_* PyCOND_* std::condition_variable::* std::sys::sync::condvar::*"),
    (Wait::Join, "pthread_join* pthread_clockjoin* pthread_timedjoin* std::thread::join"),
    (Wait::ThreadPool, "gomp_barrier_wait* gomp_team_barrier_wait* gomp_simple_barrier_wait*"),
    (Wait::Futex, "futex* do_futex_wait* do_wait pthread_barrier_wait* syscall std::sys::pal::unix::futex::*"),
    (Wait::Child, "wait wait3 wait4 waitpid waitid"),
    (Wait::Accept, "accept accept4"),
    (Wait::Connect, "connect"),
    (Wait::SocketRead, "recv recvfrom recvmsg"),
    (Wait::SocketWrite, "send sendto sendmsg"),
    (Wait::Poll, "poll ppoll select pselect epoll_wait epoll_pwait*"),
    (Wait::Sleep, "sleep usleep nanosleep* clock_nanosleep*"),
    (Wait::Signal, "pause sigwait* sigtimedwait sigsuspend"),
    (
        Wait::Other,
        "read write readv writev open open64 flock lockf fcntl fcntl64 syscall_cancel* internal_syscall_cancel",
    ),
];

/// The file and the functions of Python's library in which a thread waits.
const PYTHON_WAITS: &[(Wait, &str, &str)] = &[
    (Wait::Condition, "threading.py", "wait"),
    (Wait::Join, "threading.py", "join _wait_for_tstate_lock _shutdown"),
    // The locks of `logging` and of `import`.
    (Wait::Lock, "__init__.py", "acquire _acquireLock"),
    (Wait::Lock, "<frozen importlib._bootstrap>", "acquire"),
    (Wait::Child, "subprocess.py", "_try_wait _wait"),
    (Wait::Child, "popen_fork.py", "poll"),
    (Wait::PipeWrite, "connection.py", "_send"),
    (Wait::PipeRead, "connection.py", "_recv"),
    (Wait::Poll, "selectors.py", "select"),
    (Wait::Accept, "socket.py", "accept"),
    (Wait::SocketRead, "socket.py", "readinto"),
    (Wait::SocketRead, "ssl.py", "read"),
];

/// The C library's frames that have no name, because its symbols are not installed.
const C_LIBRARIES: &str = "libc.so* libc-2* libpthread* ld-musl*";

/// Each kind of collective, as its functions' names spell it in lower case and without underscores.
const COLLECTIVES: &[(&str, &str)] = &[
    ("allreduce", "all-reduce"),
    ("allgather", "all-gather"),
    ("reducescatter", "reduce-scatter"),
    ("alltoall", "all-to-all"),
    ("barrier", "barrier"),
    ("broadcast", "broadcast"),
    ("bcast", "broadcast"),
    ("gather", "gather"),
    ("scatter", "scatter"),
    ("reduce", "reduce"),
];

/// Where the libraries of collectives keep those functions: in these files, or under these prefixes.
const COLLECTIVE_FILES: &str = "distributed_c10d.py _functional_collectives.py mpi_ops.py multihost_utils.py";
const COLLECTIVE_PREFIXES: &str = "MPI_* PMPI_* mpi_* pmpi_* nccl* pnccl* Hccl* c10d::ProcessGroup* c10d::Work::*";

/// Launchers and helper processes, which run a job's program and are no ranks.
const HELPERS: &str = "_worker_loop _invoke_run launch_agent start_processes _process_worker sigkill_handler";

/// A thread's functions with their places, innermost first.
#[derive(Clone, Copy)]
pub(super) struct Frames<'a> {
    pub functions: &'a [String],
    pub places: &'a [String],
}

/// What a rank is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    /// With its kind, where the frames name that.
    Collective(Option<&'static str>),
    /// A wait for the GPU, which is where a rank stops if a collective that it queued cannot finish.
    Gpu,
    /// A send or a receive between two ranks.
    Transfer,
    DataLoader,
    Checkpoint,
    Compiler,
}

impl Activity {
    pub fn word(self) -> &'static str {
        match self {
            Self::Collective(_) => "collective",
            Self::Gpu => "gpu",
            Self::Transfer => "transfer",
            Self::DataLoader => "data-loader",
            Self::Checkpoint => "checkpoint",
            Self::Compiler => "compiler",
        }
    }

    pub fn operation(self) -> Option<String> {
        if let Self::Collective(operation) = self { operation.map(str::to_owned) } else { None }
    }
}

/// The usual name of a collective that is spelled like `ALLREDUCE`, `_all_gather_base` or `MPI_Bcast`.
pub(super) fn collective_name(spelling: &str) -> Option<&'static str> {
    let letters = spelling.to_ascii_lowercase().replace('_', "");
    COLLECTIVES.iter().find(|(part, _)| letters.contains(part)).map(|(_, name)| *name)
}

impl<'a> Frames<'a> {
    pub fn of(wait: &'a ThreadWait) -> Self {
        let [functions, places] = [&wait.frames, &wait.places].map(|it| it.as_deref().unwrap_or_default());
        Self { functions, places }
    }

    /// Each function without its Python class, with its file.
    fn iter(self) -> impl DoubleEndedIterator<Item = (&'a str, &'a str)> {
        self.functions.iter().zip(self.places).map(|(function, place)| {
            let file = place.rsplit_once([':', '+']).map_or(&**place, |(file, _)| file);
            (if is_python(file) { function.rsplit('.').next().unwrap_or(function) } else { function }, file)
        })
    }

    pub fn has(self, names: &str) -> bool {
        self.iter().any(|(function, _)| is_among(function, names))
    }

    /// The wait that its innermost frames carry out. None if it is in other code.
    pub fn wait(self) -> Option<Wait> {
        let mut found = None;
        for (function, file) in self.iter() {
            if is_python(file) {
                let known = PYTHON_WAITS.iter().find(|(_, of, names)| *of == file && is_among(function, names));
                return known.map(|(wait, ..)| *wait).or(found);
            }
            // The outer function says more: a join waits on a futex, and the GIL is taken with a condition variable.
            match native_wait(function) {
                Some(wait) => found = Some(wait),
                None if function == "??" && is_among(file, C_LIBRARIES) => found = found.or(Some(Wait::Other)),
                None => break,
            }
        }
        found
    }

    /// The innermost activity that its frames show.
    pub fn activity(self) -> Option<Activity> {
        let mut all = self.iter().filter_map(|(function, file)| activity(function, file));
        match all.next()? {
            // These are inner frames of a collective too.
            inner @ (Activity::Collective(None) | Activity::Gpu | Activity::Transfer) => {
                all.find(|outer| matches!(outer, Activity::Collective(Some(_)))).or(Some(inner))
            }
            inner => Some(inner),
        }
    }

    /// The outermost frame, which all ranks of a job share.
    pub fn root(self) -> Option<(&'a str, &'a str)> {
        self.iter().next_back().filter(|(_, file)| is_python(file))
    }

    /// The innermost frame of the program's own code. The C frames of Python's interpreter show none.
    pub fn site(self) -> Option<String> {
        self.own().next().map(|(_, site)| site)
    }

    /// The functions of the program's own code with their sites, innermost first.
    pub fn own(self) -> impl Iterator<Item = (&'a str, String)> {
        let is_interpreter = self.has("_PyEval_EvalFrame* PyEval_EvalFrame*");
        let calls = self.functions.iter().zip(self.places).filter(move |_| !is_interpreter);
        calls
            .filter(|(function, place)| place.contains(".py:") || native_wait(function).is_none())
            .filter_map(|(function, place)| Some((&**function, site(function, place)?)))
    }

    /// The frames that a signal interrupted, if it is in a handler.
    pub fn interrupted(self) -> Option<Self> {
        let below = self.functions.iter().position(|name| is_function_among(name, "<signal* restore_rt"))? + 1;
        Some(Self { functions: &self.functions[below..], places: self.places.get(below..)? })
    }

    /// The same for a rank: the innermost frame in its script, or else the caller of what it is at.
    pub fn rank_site(self) -> Option<String> {
        let script = self.root().map(|(_, file)| file).filter(|file| file.ends_with(".py") && *file != "runpy.py");
        let is_library =
            |(function, file): (&str, &str)| activity(function, file).is_some() || file == "c10d_logger.py";
        let in_script = self.iter().position(|(_, file)| Some(file) == script);
        let own =
            in_script.or_else(|| Some(self.iter().count() - self.iter().rev().position(is_library)?)).unwrap_or(0);
        Self { functions: &self.functions[own..], places: &self.places[own..] }.site()
    }

    pub fn is_of_helper(self) -> bool {
        self.has(HELPERS)
    }

    /// Whether it runs a framework for distributed training.
    pub fn is_of_training(self) -> bool {
        self.activity().is_some() || self.has("_call_impl _engine_run_backward")
    }
}

fn native_wait(function: &str) -> Option<Wait> {
    NATIVE_WAITS.iter().find(|(_, names)| is_function_among(function, names)).map(|(wait, _)| *wait)
}

fn is_python(file: &str) -> bool {
    file.ends_with(".py") || file.starts_with('<')
}

fn activity(function: &str, file: &str) -> Option<Activity> {
    if is_among(file, COLLECTIVE_FILES) || is_among(function, COLLECTIVE_PREFIXES) {
        let name = function.rsplit("::").next().unwrap_or(function);
        let lower = name.to_ascii_lowercase();
        return match collective_name(name) {
            None if lower.contains("send") || lower.contains("recv") => Some(Activity::Transfer),
            None if lower.ends_with("mpi_finalize") => Some(Activity::Collective(Some("MPI_Finalize"))),
            None if lower.contains("mpi_wait") || lower.ends_with("mpi_probe") => Some(Activity::Transfer),
            None if function.starts_with("c10d::") && name == "wait" => Some(Activity::Collective(None)),
            known => known.map(|name| Activity::Collective(Some(name))),
        };
    }
    Some(match (function, file) {
        ("synchronize", "__init__.py" | "streams.py") => Activity::Gpu,
        _ if is_among(
            function,
            "cudaStreamSynchronize* cudaDeviceSynchronize* cuStreamSynchronize* cuCtxSynchronize* hipStreamSynchronize*",
        ) =>
        {
            Activity::Gpu
        }
        (_, "dataloader.py" | "data_loader.py" | "fetch.py") => Activity::DataLoader,
        ("save" | "_save" | "load" | "_load", "serialization.py") | ("save_file" | "save_pretrained", _) => {
            Activity::Checkpoint
        }
        (_, "compile_fx.py" | "codecache.py" | "cpp_extension.py" | "file_baton.py" | "autotuner.py") => {
            Activity::Compiler
        }
        _ => return None,
    })
}
