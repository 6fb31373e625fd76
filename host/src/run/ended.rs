//! How a command has ended.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT};
use memchr::memmem;
use whyfail_core::bundle::Section;

use super::relay::Output;
use super::supervise::Ending;
use super::terminal::Terminal;
use super::{start, sys};
use crate::probe::cgroup::Counters;

/// These signals mean that the user, or the reader of the output, wanted the command to end.
const CANCELLING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGPIPE];

const TRACING_CAVEAT: &str =
    "the command mentions ptrace, and whyfail's own tracing may have broken it; try again with --no-trace";

/// A command that has ended.
pub struct Run {
    /// The command's first word.
    pub(super) word: String,
    pub(super) ending: Ending,
    pub(super) pid: sys::Pid,
    pub(super) program: Option<PathBuf>,
    pub(super) started: Duration,
    pub(super) counters: Counters,
    pub(super) outputs: Vec<Output>,
    pub(super) load_error: Option<io::Error>,
    /// The hang that it was in when it was ended.
    pub(super) hang: Option<Section>,
}

impl Run {
    /// The program's name, without its folder.
    pub fn name(&self) -> String {
        Path::new(&self.word).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The exit status as a shell reports it. A death by a signal is 128 plus the signal's number.
    pub fn exit_code(&self) -> i32 {
        let status = self.ending.status;
        let code = if libc::WIFSIGNALED(status) { 128 + libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) };
        // Without us, the command would have got the write error itself.
        if self.outputs.iter().any(Output::has_failed) && [0, 128 + SIGPIPE].contains(&code) { 1 } else { code }
    }

    /// Whether it failed. A command that was cancelled, as by Ctrl-C or a closed pipe, did so only if one of its processes
    /// had crashed or run out of memory: that is often why it hung.
    pub fn has_failed(&self) -> bool {
        let (code, trace) = (self.exit_code(), &self.ending.trace);
        if CANCELLING.contains(&(code - 128)) || code == 0 && self.ending.is_interrupted {
            return !trace.crashes.is_empty() || !trace.killed.is_empty() && self.counters.kills_since().is_some();
        }
        code != 0
    }

    /// Why the program could not be started, as a sentence.
    pub fn start_error(&self) -> Option<String> {
        self.start_error_of(&self.word)
    }

    pub(super) fn start_error_of(&self, word: &str) -> Option<String> {
        let reason = self.load_error.as_ref()?.to_string();
        Some(format!("cannot execute {word}: {}", reason.split(" (os error").next().unwrap_or_default()))
    }

    /// Whether it did not start because there is no such program.
    pub fn is_unknown_program(&self) -> bool {
        self.load_error.is_some() && self.program.is_none()
    }

    /// The Python interpreter that failed, by the name that it was started with.
    pub fn python(&self) -> Option<&Path> {
        self.ending.trace.python.as_ref().map(|(_, path)| path.as_path())
    }

    /// Whether the user pressed Ctrl-C while it ran.
    pub(crate) fn was_interrupted(&self) -> bool {
        self.ending.is_interrupted
    }

    /// The first crash that the tracer saw, with its backtrace.
    pub fn first_crash(&self) -> Option<&str> {
        self.ending.trace.crashes.first().map(|crash| crash.text.as_str())
    }

    /// The reasons why some or all of the command was not traced.
    pub fn tracing_gaps(&self) -> impl Iterator<Item = &str> {
        self.ending.trace.gaps.iter().map(String::as_str)
    }

    /// Whether it succeeded and spoke of a GPU. Only such a success is worth [reading](Self::fell_back).
    pub fn may_have_fallen_back(&self) -> bool {
        let speaks_of_a_gpu = |output: &Output| {
            let (tail, _) = output.tail();
            ["CUDA", "GPU"].iter().any(|word| memmem::find(&tail, word.as_bytes()).is_some())
        };
        self.exit_code() == 0 && self.outputs.iter().any(speaks_of_a_gpu)
    }

    /// A warning for the user, if our tracing may be what made the command fail.
    pub fn tracing_caveat(&self) -> Option<&'static str> {
        let mentions_ptrace =
            |output: &Output| memmem::find(&output.tail().0.to_ascii_lowercase(), b"ptrace").is_some();
        if self.ending.trace.gaps.is_empty() && self.outputs.iter().any(mentions_ptrace) {
            return Some(TRACING_CAVEAT);
        }
        None
    }

    /// The Ctrl-C that ended the command, if one did. Pass it on once any report is written.
    pub fn interrupt(&self) -> Option<Interrupt> {
        if !self.ending.is_interrupted || self.exit_code() != 128 + SIGINT {
            return None;
        }
        let reached_only_the_command = self.outputs.iter().filter_map(Output::terminal).any(Terminal::takes_keys);
        Some(Interrupt { reached_only_the_command })
    }
}

/// A Ctrl-C that ended the command.
#[derive(Clone, Copy, Debug)]
pub struct Interrupt {
    reached_only_the_command: bool,
}

impl Interrupt {
    /// Ends this process by the same signal.
    ///
    /// A shell stops a loop or a script only if it got the signal itself and its child died of it.
    pub fn pass_on(self) -> ! {
        if self.reached_only_the_command {
            sys::kill(0, SIGINT);
        }
        start::die_of(SIGINT)
    }
}
