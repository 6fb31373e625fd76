//! Passes the command's output on unchanged, and keeps its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use nix::sys::signal::SigSet;
use rustix::fs::{OFlags, fcntl_getfl};

use super::blocking::{BlockingWriter, is_broken, wait_for_input, wait_to_relay};
use super::start::Streams;
use super::terminal::Terminal;
use crate::observer::Observer;

/// How much of the end of each stream is diagnosed.
const TAIL_BYTES: usize = 1 << 20;

/// The most that a pipe is made to hold, and so all that the command can have left in one.
const PIPE_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 128 << 10;

/// The command's output on its way to one of our streams.
pub struct Output {
    route: Route,
    tail: Mutex<VecDeque<u8>>,
    /// A write failed that the command took for done.
    has_failed: AtomicBool,
    /// Counts the starts and the ends of our writes, so it is odd during one.
    writes: AtomicU64,
}

enum Route {
    /// Writes may fail, so the command makes them itself and gets their errors. We see nothing.
    Direct,
    /// The command writes to the file itself, and we read from `start` on if it fails.
    File {
        reader: File,
        start: u64,
    },
    /// The reading end is closed when ours is, so that the command gets its SIGPIPE.
    Pipe {
        from: Mutex<Option<File>>,
        to: File,
    },
    Terminal {
        terminal: Terminal,
        to: File,
    },
}

fn identity(stream: BorrowedFd) -> Option<(u64, u64)> {
    let file = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
    Some((file.dev(), file.ino()))
}

/// Whether a pipe in the stream's place would hide errors from the command.
fn may_refuse_writes(stream: &File) -> io::Result<bool> {
    let file = stream.metadata()?;
    let is_null = file.file_type().is_char_device() && file.rdev() == rustix::fs::makedev(1, 3);
    let is_device = file.file_type().is_char_device() || file.file_type().is_block_device();
    let is_writable = fcntl_getfl(stream)?.intersects(OFlags::WRONLY | OFlags::RDWR);
    Ok(!is_writable || is_broken(stream.as_fd()) || is_device && !is_null && !stream.is_terminal())
}

/// Streams that share a destination share a route, which keeps their lines in order.
pub fn connect() -> io::Result<(Vec<Output>, Streams)> {
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    let [input, output, errors] = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
    if identity(output) != identity(errors) {
        let ((first, stdout), (second, stderr)) = (Output::to(output)?, Output::to(errors)?);
        return Ok((vec![first, second], Streams { stdout, stderr, session: None }));
    }
    if identity(input) == identity(output)
        && Terminal::is_in_foreground(input)
        && let Ok((terminal, slave)) = Terminal::like(input, true)
    {
        let route = Route::Terminal { terminal, to: output.try_clone_to_owned()?.into() };
        return Ok((vec![Output::new(route)], Streams { session: Some(slave), ..Streams::default() }));
    }
    let (both, stdout) = Output::to(output)?;
    let stderr = stdout.as_ref().map(OwnedFd::try_clone).transpose()?;
    Ok((vec![both], Streams { stdout, stderr, session: None }))
}

impl Output {
    fn new(route: Route) -> Self {
        Self { route, tail: Mutex::default(), has_failed: AtomicBool::new(false), writes: AtomicU64::new(0) }
    }

    fn to(stream: BorrowedFd) -> io::Result<(Self, Option<OwnedFd>)> {
        let to = File::from(stream.try_clone_to_owned()?);
        if may_refuse_writes(&to)? {
            return Ok((Self::new(Route::Direct), None));
        }
        let file = to.metadata()?;
        if file.is_file()
            && let Ok(reader) = File::open(format!("/proc/self/fd/{}", stream.as_raw_fd()))
        {
            return Ok((Self::new(Route::File { reader, start: file.len() }), None));
        }
        if to.is_terminal()
            && let Ok((terminal, slave)) = Terminal::like(stream, false)
        {
            return Ok((Self::new(Route::Terminal { terminal, to }), Some(slave)));
        }
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        // A larger pipe only saves switches between the two processes.
        let _ = rustix::pipe::fcntl_setpipe_size(&reader, PIPE_BYTES);
        let from = Mutex::new(Some(OwnedFd::from(reader).into()));
        Ok((Self::new(Route::Pipe { from, to }), Some(writer.into())))
    }

    pub fn terminal(&self) -> Option<&Terminal> {
        if let Route::Terminal { terminal, .. } = &self.route { Some(terminal) } else { None }
    }

    /// Copies until `done` is closed and what was written by then is through.
    pub fn relay(&self, done: BorrowedFd, observer: &dyn Observer) {
        let pump = |from: &File, to: &File| {
            if self.copy(from, to, done, observer) {
                hand_over(from, to);
            }
        };
        match &self.route {
            Route::Direct | Route::File { .. } => {}
            Route::Terminal { terminal, to } => pump(&terminal.master, to),
            Route::Pipe { from, to } => {
                let from = from.lock().ok().and_then(|mut from| from.take());
                if let Some(from) = from {
                    pump(&from, to);
                }
            }
        }
    }

    /// True if some process may still write.
    fn copy(&self, mut from: &File, to: &File, done: BorrowedFd, observer: &dyn Observer) -> bool {
        let (mut chunk, mut left_after_end) = (vec![0; CHUNK_BYTES], PIPE_BYTES);
        let is_terminal = self.terminal().is_some();
        while left_after_end > 0 {
            let is_running = if is_terminal {
                wait_for_input(from.as_fd(), done)
            } else {
                wait_to_relay(from.as_fd(), to.as_fd(), done)
            };
            let len = match from.read(&mut chunk) {
                Ok(len @ 1..) => len,
                Err(_) if !is_terminal && is_broken(to.as_fd()) => return false,
                Err(error) if error.kind() == ErrorKind::WouldBlock && is_running => continue,
                ended => return ended.is_err_and(|error| error.kind() == ErrorKind::WouldBlock),
            };
            if let Ok(mut tail) = self.tail.lock() {
                let excess = (tail.len() + len).saturating_sub(TAIL_BYTES + 1);
                tail.drain(..excess);
                tail.extend(&chunk[..len]);
            }
            self.writes.fetch_add(1, Ordering::Relaxed);
            let written = (BlockingWriter { file: to, until: None }).write_all(&chunk[..len]);
            self.writes.fetch_add(1, Ordering::Relaxed);
            // After a terminal has hung up, a command that goes on must not wait for ever on a full pseudo-terminal.
            if let Err(error) = written
                && !is_terminal
            {
                if ![ErrorKind::BrokenPipe, ErrorKind::ConnectionReset].contains(&error.kind()) {
                    self.has_failed.store(true, Ordering::Relaxed);
                    observer.warn(&format!("cannot pass on the command's output: {error}"));
                }
                return false;
            }
            left_after_end = left_after_end.saturating_sub(if is_running { 0 } else { len });
        }
        true
    }

    /// A number that changes whenever the command prints. None while a slow reader holds its output up.
    pub fn progress(&self) -> Option<u64> {
        match &self.route {
            Route::File { reader, .. } => Some(reader.metadata().map_or(0, |file| file.len())),
            _ => Some(self.writes.load(Ordering::Relaxed)).filter(|writes| writes.is_multiple_of(2)),
        }
    }

    /// Whether output was lost for another reason than that its reader had gone.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// The end of the output, and whether there was more before it.
    pub fn tail(&self) -> (Vec<u8>, bool) {
        let mut bytes = self.tail.lock().map(|tail| Vec::from(tail.clone())).unwrap_or_default();
        if let Route::File { reader, start } = &self.route {
            let (mut reader, start) = (reader, *start);
            let (end, limit) = (reader.metadata().map_or(0, |file| file.len()), TAIL_BYTES as u64 + 1);
            let start = SeekFrom::Start(end.saturating_sub(limit).max(if end < start { 0 } else { start }));
            let _ = reader.seek(start).and_then(|_| reader.take(limit).read_to_end(&mut bytes));
        }
        let is_cut = bytes.len() > TAIL_BYTES;
        if is_cut {
            bytes.drain(..bytes.iter().position(|&byte| byte == b'\n' || byte == b'\r').unwrap_or(0));
        }
        (bytes, is_cut)
    }
}

/// Leaves a process behind to carry the output of daemons, which would otherwise die at their next write.
fn hand_over(from: &File, to: &File) {
    let start = || {
        let mut relay = Command::new("/proc/self/exe");
        relay.arg0("whyfail").args(["run", "--relay"]).current_dir("/").process_group(0);
        relay.stdin(from.try_clone()?).stdout(to.try_clone()?).stderr(Stdio::null()).spawn()
    };
    let _ = start();
}

/// Copies standard input to standard output until the input ends, on behalf of the daemons that outlive a run.
pub fn relay_for_daemons() {
    let _ = SigSet::empty().thread_set_mask();
    let _ = rustix::io::ioctl_fionbio(io::stdin(), false);
    if let Ok(file) = io::stdout().as_fd().try_clone_to_owned().map(File::from) {
        let _ = io::copy(&mut io::stdin(), &mut BlockingWriter { file: &file, until: None });
    }
}
