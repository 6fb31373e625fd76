//! Follows the command's processes and threads, and records how they crash. They stop only to start, end or receive a
//! signal. Only a child that is [watched](super::watch) stops for system calls.

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_int;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, process};

use libc::{PTRACE_EVENT_CLONE, PTRACE_EVENT_EXEC, PTRACE_EVENT_EXIT, PTRACE_EVENT_STOP, SIGABRT, SIGTRAP};

use super::arch;
use super::crash::{CaughtSignal, FAULT_SIGNALS, ThreadStatus};
use super::exempt::{self, Exemption};
use super::interpreter;
use super::sys::{Delivery, Pid, Tracee};
use super::watch::PtraceWatch;
use crate::failed::Failures;
use crate::maps::Maps;

const OPTIONS: c_int = libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACEEXIT
    | libc::PTRACE_O_TRACESYSGOOD;

/// What a stop at a system call shows as its signal.
const SYSTEM_CALL: c_int = SIGTRAP | 0x80;

/// The first crash is usually the cause of the others.
const MAX_CRASHES: usize = 3;

/// A crash is forgotten once the command has started this many more programs. It was then expected, as in `configure`.
const PROGRAMS_AFTER_CRASH: u64 = 20;

/// A thread that causes more stops than this is let go, or it would be slowed by over 2%. A new process costs several.
const FREE_STOPS: f64 = 1500.0;
const STOPS_A_SECOND: f64 = 300.0;
const STOPS_OF_A_PROCESS: u32 = 5;

/// A signal sent to the whole group reaches the command, and again through us.
const ECHO_TIME: Duration = Duration::from_millis(250);

pub struct Crash {
    pub pid: Pid,
    pub text: String,
    /// How many programs had been started.
    programs: u64,
}

/// An interpreter, after the number of programs that the command had started by then.
type NumberedPath = (u64, PathBuf);

/// What the tracer saw.
#[derive(Default)]
pub struct Trace {
    pub crashes: Vec<Crash>,
    /// Of the first process that crashed, or else that failed with CUDA loaded.
    pub maps: Option<Maps>,
    pub failures: Failures,
    /// Why some or all of the command was not traced.
    pub gaps: BTreeSet<String>,
    /// The processes that SIGKILL ended.
    pub killed: Vec<Pid>,
    /// Of the Pythons that failed, the one that started last. A launcher such as `conda run` is a Python too.
    pub python: Option<NumberedPath>,
}

struct Thread {
    since: Instant,
    stops: u32,
    /// The program that it loaded, if it did.
    program: Option<String>,
    python: Option<NumberedPath>,
    /// The last fault that went to a handler. Crash handlers end with another signal, which says nothing of the place.
    handled: Option<CaughtSignal>,
}

#[derive(Default)]
pub struct Tracer {
    pub trace: Trace,
    threads: HashMap<Pid, Thread>,
    exemptions: HashMap<(u64, u64), Option<Exemption>>,
    programs: u64,
    watch: PtraceWatch,
    /// For each signal, when it was last sent from outside, and whether through us.
    sent: HashMap<c_int, (Instant, bool)>,
}

impl Tracer {
    pub fn attach(&mut self, pid: Pid) -> io::Result<()> {
        Tracee(pid).seize(OPTIONS)?;
        self.thread(pid);
        Ok(())
    }

    pub fn is_tracing(&self, pid: Pid) -> bool {
        self.threads.contains_key(&pid)
    }

    pub fn ended(&mut self, pid: Pid, status: c_int) {
        let python = self.threads.remove(&pid).and_then(|thread| thread.python).filter(|_| status != 0);
        self.trace.python = self.trace.python.take().max(python);
        self.watch.end(pid);
        if libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGKILL {
            self.trace.killed.push(pid);
        }
    }

    /// Lets a stopped thread go on as it would have. True if job control stopped it.
    pub fn stopped(&mut self, pid: Pid, status: c_int, is_command: bool) -> bool {
        let (tracee, signal) = (Tracee(pid), libc::WSTOPSIG(status));
        let (stops, passed_on) = match status >> 16 {
            PTRACE_EVENT_STOP if signal != SIGTRAP => {
                tracee.stay_stopped();
                return true;
            }
            PTRACE_EVENT_EXEC => {
                self.loaded_program(tracee);
                return false;
            }
            PTRACE_EVENT_EXIT => {
                self.exiting(tracee);
                (0, 0)
            }
            PTRACE_EVENT_STOP => {
                if !self.is_tracing(pid) {
                    self.watch.consider(pid);
                }
                (0, 0)
            }
            PTRACE_EVENT_CLONE => (1, 0),
            0 if signal == SYSTEM_CALL => {
                // The call has not begun, so it is made untraced.
                if self.watch.calls_ptrace(tracee) {
                    let name = ThreadStatus::of(pid).map(|status| status.name).unwrap_or_default();
                    self.let_go(tracee, 0, Exemption::Debugger.reason(&name));
                    return false;
                }
                (0, 0)
            }
            0 if FAULT_SIGNALS.contains(&signal) => {
                self.faulted(tracee, is_command);
                (1, signal)
            }
            0 => {
                hide_if_ignored(tracee, signal);
                (1, if is_command && tracee.delivery().is_some_and(|it| self.is_echo(&it)) { 0 } else { signal })
            }
            _ => (STOPS_OF_A_PROCESS, 0),
        };
        let thread = self.thread(pid);
        thread.stops += stops;
        if f64::from(thread.stops) > FREE_STOPS + STOPS_A_SECOND * thread.since.elapsed().as_secs_f64() {
            let name = ThreadStatus::of(pid).map(|status| status.name).unwrap_or_default();
            self.let_go(
                tracee,
                passed_on,
                format!("{name} starts processes or takes signals too often to be followed for free"),
            );
        } else if self.watch.covers(pid) {
            tracee.resume_until_call(passed_on);
        } else {
            tracee.resume(passed_on);
        }
        false
    }

    fn thread(&mut self, pid: Pid) -> &mut Thread {
        self.threads.entry(pid).or_insert_with(|| Thread {
            since: Instant::now(),
            stops: 0,
            program: None,
            python: None,
            handled: None,
        })
    }

    fn let_go(&mut self, tracee: Tracee, signal: c_int, reason: String) {
        tracee.detach(signal);
        self.threads.remove(&tracee.0);
        self.watch.end(tracee.0);
        self.trace.gaps.insert(reason);
    }

    fn is_echo(&mut self, delivery: &Delivery) -> bool {
        if delivery.code != libc::SI_USER {
            return false;
        }
        let is_ours = delivery.sender as u32 == process::id();
        let earlier = self.sent.remove(&delivery.signal);
        let is_echo = earlier.is_some_and(|(when, was_ours)| was_ours != is_ours && when.elapsed() < ECHO_TIME);
        if !is_echo {
            self.sent.insert(delivery.signal, (Instant::now(), is_ours));
        }
        is_echo
    }

    fn loaded_program(&mut self, tracee: Tracee) {
        self.watch.end(tracee.0);
        let link = PathBuf::from(format!("/proc/{}/exe", tracee.0));
        let name = link.read_link().ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        let name = name.or_else(|| Some(ThreadStatus::of(tracee.0)?.name)).unwrap_or_default();
        let of_file = link.metadata().ok().and_then(|file| {
            *self.exemptions.entry((file.dev(), file.ino())).or_insert_with(|| Exemption::of_file(&link, &name))
        });
        self.programs += 1;
        let programs = self.programs;
        let crashes = self.trace.crashes.len();
        self.trace.crashes.retain(|crash| programs - crash.programs < PROGRAMS_AFTER_CRASH);
        if self.trace.crashes.len() < crashes {
            self.trace.maps = None;
        }
        if let Some(exemption) = of_file.or_else(|| Exemption::of_preload(tracee.0)) {
            if exemption == Exemption::Privileged {
                exempt::load_again(tracee);
            }
            return self.let_go(tracee, 0, exemption.reason(&name));
        }
        let python = name.starts_with("python").then(|| interpreter::started_as(tracee.0)).flatten();
        let thread = self.thread(tracee.0);
        thread.python = python.map(|path| (programs, path));
        (thread.program, thread.handled) = (Some(name), None);
        tracee.resume(0);
    }

    fn faulted(&mut self, tracee: Tracee, is_command: bool) {
        let Some((delivery, status)) = tracee.delivery().zip(ThreadStatus::of(tracee.0)) else { return };
        let (signal, fault) = (delivery.signal, CaughtSignal { delivery, registers: tracee.registers() });
        let handled = &mut self.thread(tracee.0).handled;
        let is_cause = |earlier: &mut CaughtSignal| {
            let first = earlier.delivery.signal;
            !fault.is_from_cpu() && (first == signal || signal == SIGABRT && status.is_handling(first))
        };
        let fault = handled.take_if(is_cause).unwrap_or(fault);
        if status.survives(signal) {
            *handled = Some(fault);
        } else {
            self.record(tracee.0, &status, &fault, is_command);
        }
    }

    fn exiting(&mut self, tracee: Tracee) {
        let Some(status) = tracee.event_message().map(|status| status as c_int).filter(|&status| status != 0) else {
            return;
        };
        let thread = self.thread(tracee.0);
        let (handled, is_program) = (thread.handled.take(), thread.program.is_some());
        if is_program {
            self.trace.failures.note(tracee.0, status);
        }
        if let Some(fault) = handled.filter(|_| libc::WIFEXITED(status))
            && let Some(thread) = ThreadStatus::of(tracee.0).filter(|it| it.is_handling(fault.delivery.signal))
        {
            self.record(tracee.0, &thread, &fault, false);
        } else if is_program && self.trace.maps.is_none() {
            self.trace.maps = Maps::of(tracee.0).ok().filter(Maps::has_cuda);
        }
    }

    fn record(&mut self, thread: Pid, status: &ThreadStatus, fault: &CaughtSignal, is_command: bool) {
        let crashes = &self.trace.crashes;
        if crashes.len() >= MAX_CRASHES && !is_command || crashes.iter().any(|crash| crash.pid == status.process) {
            return;
        }
        let program = self.threads.get(&status.process).and_then(|leader| leader.program.clone());
        let maps = Maps::of(thread).ok();
        let text = fault.describe(thread, status, &program.unwrap_or(status.name.clone()), maps.as_ref());
        if crashes.is_empty() {
            self.trace.maps = maps;
        }
        self.trace.crashes.push(Crash { pid: status.process, text, programs: self.programs });
    }
}

/// The kernel delivers even an ignored signal to a traced thread, which fails calls such as `epoll_wait` with `EINTR`.
fn hide_if_ignored(tracee: Tracee, signal: c_int) {
    if let Some(registers) = tracee.registers().and_then(arch::restarted_wait)
        && ThreadStatus::of(tracee.0).is_some_and(|status| status.ignores(signal))
    {
        let _ = tracee.set_registers(registers);
    }
}
