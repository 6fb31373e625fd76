//! Tells what a thread waits for from its system call or, where that is hidden, from the kernel function it sleeps in.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use whyfail_core::Wait;
use whyfail_core::bundle::quoted;

use super::memory::{Call, ProcessMemory};
use super::mounts::Mounts;
use super::peers::{is_open_for, open_files};
use super::proc::{Children, Id, Snapshot};
use super::seen::{Link, Waiting};
use super::socket;

const READS: &[i64] = &[libc::SYS_read, libc::SYS_readv, libc::SYS_recvfrom, libc::SYS_recvmsg, libc::SYS_recvmmsg];
const WRITES: &[i64] = &[libc::SYS_write, libc::SYS_writev, libc::SYS_sendto, libc::SYS_sendmsg, libc::SYS_sendmmsg];

/// Further calls whose first argument is an open file.
const ON_A_FILE: &[i64] = &[
    libc::SYS_pread64,
    libc::SYS_pwrite64,
    libc::SYS_preadv,
    libc::SYS_pwritev,
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_ioctl,
    libc::SYS_getdents64,
    libc::SYS_fstat,
    libc::SYS_ftruncate,
    libc::SYS_fallocate,
];

/// The calls that take a folder and a path within it.
const AT_A_PATH: &[i64] = &[
    libc::SYS_openat,
    libc::SYS_newfstatat,
    libc::SYS_statx,
    libc::SYS_mkdirat,
    libc::SYS_unlinkat,
    libc::SYS_faccessat,
    libc::SYS_readlinkat,
    libc::SYS_renameat2,
];

/// The calls that start with a path.
const ON_A_PATH: &[i64] = &[libc::SYS_statfs, libc::SYS_chdir, libc::SYS_execve];
#[cfg(target_arch = "x86_64")]
const OLD_ON_A_PATH: &[i64] = &[
    libc::SYS_open,
    libc::SYS_stat,
    libc::SYS_lstat,
    libc::SYS_access,
    libc::SYS_mkdir,
    libc::SYS_unlink,
    libc::SYS_rename,
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_ON_A_PATH: &[i64] = &[];

/// Parts of the names of kernel functions. The first that fits decides.
const SLEEPS: &[(&[&str], Wait)] = &[
    (&["pipe_write"], Wait::PipeWrite),
    (&["pipe_read"], Wait::PipeRead),
    (&["do_wait"], Wait::Child),
    (&["futex"], Wait::Futex),
    (&["lock_inode_wait", "fcntl_setlk", "do_lock_file_wait", "sys_flock"], Wait::FileLock),
    (&["nanosleep"], Wait::Sleep),
    (&["poll", "select"], Wait::Poll),
    (&["accept"], Wait::Accept),
    (&["sigsuspend", "sigtimedwait", "pause"], Wait::Signal),
];

/// A `poll` on more files than this is an event loop.
const POLLED_FILES: i64 = 4;

/// A parent sleeps uninterruptibly here until the child of its `vfork` calls `exec`.
const VFORK: &[&str] = &["vfork", "kernel_clone", "do_fork"];
/// The first wait for a FUSE program is interruptible.
const FUSE: &[&str] = &["request_wait_answer", "fuse_"];
/// A paused container.
const FREEZER: &[&str] = &["refrigerator", "freezer"];

/// A thread, and what could be read of it.
pub struct Blocked<'a> {
    pub snapshot: &'a Snapshot,
    pub call: Option<&'a Call>,
    pub memory: Option<&'a ProcessMemory<'a>>,
    pub mounts: &'a Mounts,
    pub children: &'a Children,
}

/// What the thread's state alone says, if that settles it.
pub fn of_state(snapshot: &Snapshot) -> Option<Wait> {
    match snapshot.state {
        'R' => Some(Wait::Running),
        'T' | 't' => Some(Wait::Stopped),
        _ if snapshot.is_kernel_thread || snapshot.sleeps_in(FREEZER) => Some(Wait::Other),
        'D' if snapshot.sleeps_in(VFORK) => Some(Wait::Child),
        'D' => Some(Wait::Kernel),
        _ => snapshot.sleeps_in(&FUSE[..1]).then_some(Wait::Kernel),
    }
}

impl Blocked<'_> {
    /// A futex comes back as `Wait::Futex`, since telling more takes the stack.
    pub fn waiting(&self) -> Waiting {
        match of_state(self.snapshot) {
            Some(Wait::Kernel) => self.in_kernel(),
            Some(Wait::Child) => self.for_child(Wait::Child, None),
            Some(wait) => wait.into(),
            None => self.call.and_then(|call| self.of_call(call)).unwrap_or_else(|| self.of_wchan()),
        }
    }

    fn of_call(&self, call: &Call) -> Option<Waiting> {
        let [first, second, ..] = call.arguments.map(|argument| argument as i32);
        let file_lock = || Waiting { link: Some(Link::FileLock(Some(first))), ..Wait::FileLock.into() };
        Some(match call.number {
            libc::SYS_futex => Wait::Futex.into(),
            libc::SYS_wait4 => self.for_child(Wait::Child, Some(first).filter(|&id| id > 0)),
            libc::SYS_waitid => self.for_child(Wait::Child, Some(second).filter(|_| first == libc::P_PID as i32)),
            libc::SYS_flock => file_lock(),
            libc::SYS_fcntl if [libc::F_SETLKW, libc::F_OFD_SETLKW].contains(&second) => file_lock(),
            libc::SYS_accept | libc::SYS_accept4 => Wait::Accept.into(),
            libc::SYS_connect => socket::waiting(self.snapshot, Wait::Connect, &self.name_of(first)?),
            libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Wait::Sleep.into(),
            libc::SYS_ppoll => self.on_polled(call, call.arguments[2] != 0)?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => self.on_polled(call, call.arguments[2] as i32 >= 0)?,
            number if READS.contains(&number) => self.on_file(first, false)?,
            number if WRITES.contains(&number) => self.on_file(first, true)?,
            _ => return None,
        })
    }

    fn of_wchan(&self) -> Waiting {
        match SLEEPS.iter().find(|(names, _)| self.snapshot.sleeps_in(names)).map_or(Wait::Other, |(_, wait)| *wait) {
            // A call such as `splice` has the pipe among other files, and may wait for any of them.
            wait @ (Wait::PipeWrite | Wait::PipeRead) if self.call.is_none() => self.on_some_pipe(wait),
            // Shells and `timeout` wait for their children's signals.
            wait @ (Wait::Child | Wait::Signal) => self.for_child(wait, None),
            Wait::FileLock => Waiting { link: Some(Link::FileLock(None)), ..Wait::FileLock.into() },
            // It may have a time limit, or lie in shared memory. `Other` draws no conclusion from it.
            Wait::Futex => Wait::Other.into(),
            wait => wait.into(),
        }
    }

    fn name_of(&self, file: Id) -> Option<String> {
        let link = if file == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{file}") };
        Some(fs::read_link(self.snapshot.file(&link)).ok()?.to_string_lossy().into_owned())
    }

    pub fn for_child(&self, wait: Wait, own_id: Option<Id>) -> Waiting {
        let children = self.children.of(self.snapshot.process).iter();
        let awaited = children.filter(|child| own_id.is_none_or(|id| [child.id, child.own_id].contains(&id)));
        Waiting { peers: awaited.map(|child| child.id).collect(), ..wait.into() }
    }

    fn on_file(&self, file: Id, is_write: bool) -> Option<Waiting> {
        let name = self.name_of(file)?;
        let [on_pipe, on_socket] =
            if is_write { [Wait::PipeWrite, Wait::SocketWrite] } else { [Wait::PipeRead, Wait::SocketRead] };
        let named = |wait: Wait| Waiting { object: Some(quoted(&name)), ..wait.into() };
        if name.starts_with("pipe:") {
            Some(on_pipes(on_pipe, vec![name]))
        } else if name.starts_with("socket:") {
            Some(socket::waiting(self.snapshot, on_socket, &name))
        } else if ["/dev/pts/", "/dev/tty", "/dev/ptmx", "/dev/console"].iter().any(|start| name.starts_with(start)) {
            Some(named(Wait::Terminal))
        } else {
            // Anyone may yet open a named pipe, so it depends on no process in particular.
            self.snapshot.sleeps_in(&["pipe_"]).then(|| named(on_pipe))
        }
    }

    /// A `poll` for input on a few pipes or on one connection, which is how a program reads with a time limit.
    fn on_polled(&self, call: &Call, is_timed: bool) -> Option<Waiting> {
        let ([list, count, ..], memory) = (call.arguments, self.memory?);
        // `{ int fd; short events; short revents; }`
        let name = |at: i64| {
            let is_read = memory.int(list, at * 8 + 4)? as i16 & (libc::POLLIN | libc::POLLOUT) == libc::POLLIN;
            self.name_of(memory.int(list, at * 8).filter(|_| is_read)? as Id)
        };
        let count = Some(count as i64).filter(|count| (1..=POLLED_FILES).contains(count))?;
        let names: Vec<String> = (0..count).map(name).collect::<Option<_>>()?;
        let waiting = match &names[..] {
            [name] if name.starts_with("socket:") => {
                Some(socket::waiting(self.snapshot, Wait::SocketRead, name)).filter(|it| it.object.is_some())?
            }
            _ if names.iter().all(|name| name.starts_with("pipe:")) => on_pipes(Wait::PipeRead, names),
            _ => return None,
        };
        Some(Waiting { is_timed, ..waiting })
    }

    fn on_some_pipe(&self, wait: Wait) -> Waiting {
        let is_write = wait == Wait::PipeWrite;
        let mut files = open_files(&self.snapshot.file("fd"));
        files.retain(|(file, name)| {
            name.starts_with("pipe:")
                && is_open_for(self.snapshot.id, *file, is_write)
                && (!is_write || is_full(&self.snapshot.file(&format!("fd/{file}"))))
        });
        let mut names = Vec::from_iter(files.into_iter().map(|(_, name)| name));
        names.dedup();
        on_pipes(wait, names)
    }

    fn in_kernel(&self) -> Waiting {
        let (path, is_resolved) = self.call.and_then(|call| self.file_of(call)).unzip();
        let path = path.filter(|path| path.starts_with('/'));
        let mount = path.as_ref().filter(|path| !path.starts_with("/dev/")).and_then(|path| self.mounts.holding(path));
        // A symbolic link may lead from the root to any other mount.
        let is_plausible = |(kind, point): &&(String, String)| {
            (is_resolved == Some(true) || point != "/") && (kind.starts_with("fuse") || !self.snapshot.sleeps_in(FUSE))
        };
        Waiting { mount: mount.filter(is_plausible).cloned(), object: path.map(quoted), ..Wait::Kernel.into() }
    }

    /// The file that the call is about, and whether its path is free of symbolic links.
    fn file_of(&self, call: &Call) -> Option<(String, bool)> {
        let [first, second, ..] = call.arguments;
        let is_among = |lists: &[&[i64]]| lists.iter().any(|list| list.contains(&call.number));
        if is_among(&[READS, WRITES, ON_A_FILE]) {
            return Some((self.name_of(first as Id)?, true));
        }
        let (folder, path) = if is_among(&[AT_A_PATH]) {
            (first as Id, second)
        } else if is_among(&[ON_A_PATH, OLD_ON_A_PATH]) {
            (libc::AT_FDCWD, first)
        } else {
            return None;
        };
        let path = Path::new(&self.name_of(folder).unwrap_or_default()).join(self.memory?.path(path)?);
        Some((path.to_string_lossy().into_owned(), false))
    }
}

fn on_pipes(wait: Wait, names: Vec<String>) -> Waiting {
    let object = if let [name] = &names[..] { Some(name.replace(|c: char| !c.is_ascii_digit(), "")) } else { None };
    Waiting { object, link: Some(Link::Pipes(names)), ..wait.into() }
}

/// The pipe has a writer already, so its reader cannot notice one more.
fn is_full(writing_end: &str) -> bool {
    let Ok(pipe) = OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(writing_end) else {
        return false;
    };
    poll(&mut [PollFd::new(&pipe, PollFlags::OUT)], Some(&Timespec::default())) == Ok(0)
}
