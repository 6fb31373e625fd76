//! Runs the command to its end.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{SigSet, SigmaskHow};

use super::ended::Run;
use super::exempt::Exemption;
use super::relay::{self, Output};
use super::silence::HangWatch;
use super::terminal::Terminal;
use super::{start, supervise};
use crate::observer::Observer;
use crate::probe::cgroup::Counters;
use crate::probe::kernel;
use crate::probe::machine::Machine;
use crate::programs::find_program;

/// The kernel's log and our clock may differ by a few milliseconds.
const CLOCK_MARGIN: Duration = Duration::from_millis(500);

/// Whether to follow the command with `ptrace`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tracing {
    /// Record where it crashes.
    On,
    /// Leave it free for a debugger or profiler to attach to.
    Off,
}

/// Runs a command with this process's standard streams, passes signals on to it, and waits for its end.
///
/// The calling process must have one thread and no other children, since this forks and waits for any child. If the
/// command leaves a daemon behind, the calling program is started again as `whyfail run --relay`, and must then call
/// [`relay_for_daemons`](relay::relay_for_daemons).
pub fn execute(command: &[OsString], tracing: Tracing, observer: &dyn Observer) -> io::Result<Run> {
    execute_watched(command, tracing, None, observer)
}

/// Like [`execute`], and it also looks at what the command waits for when its output has been silent for a while.
pub fn execute_watched(
    command: &[OsString],
    tracing: Tracing,
    watch: Option<HangWatch>,
    observer: &dyn Observer,
) -> io::Result<Run> {
    let word = command.first().ok_or(io::ErrorKind::InvalidInput)?;
    let program = find_program(word);
    let word = word.to_string_lossy().into_owned();
    // This is asked before the start, because a running program that we may not read cannot be examined.
    let is_privileged = program.as_deref().is_some_and(|it| Exemption::of_file(it, "") == Some(Exemption::Privileged));
    let untraced = match tracing {
        Tracing::Off => Some("--no-trace was given".into()),
        Tracing::On if is_privileged => Some(Exemption::Privileged.reason(&word)),
        Tracing::On => None,
    };
    let (started, counters) = (kernel::uptime().saturating_sub(CLOCK_MARGIN), Counters::read(&Machine::default()));

    let (outputs, streams) = relay::connect()?;
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let mut child = start::start(command, program.as_deref(), streams, mask)?;
    let terminals: Vec<&Terminal> = outputs.iter().filter_map(Output::terminal).collect();
    let (done, running) = io::pipe()?;
    terminals.iter().for_each(|terminal| terminal.set_raw(true));
    let (pid, mut hang) = (child.command, None);
    let ending = thread::scope(|scope| {
        let _running = running;
        if let Some(watch) = watch {
            let (hang, outputs, done) = (&mut hang, &outputs, done.as_fd());
            thread::Builder::new().spawn_scoped(scope, move || *hang = watch.keep(pid, outputs, done))?;
        }
        for output in &outputs {
            thread::Builder::new().spawn_scoped(scope, || output.relay(done.as_fd(), observer))?;
        }
        for terminal in terminals.iter().filter(|terminal| terminal.takes_keys()) {
            thread::Builder::new().spawn_scoped(scope, || terminal.relay_keys(done.as_fd()))?;
        }
        let supervisor =
            thread::Builder::new().spawn_scoped(scope, || supervise::supervise(&mut child, &terminals, untraced))?;
        supervisor.join().unwrap_or_else(|_| Err(io::Error::other("the tracer failed")))
    });
    terminals.iter().for_each(|terminal| terminal.set_raw(false));
    supervise::drop_pending_signals();
    mask.thread_set_mask()?;
    Ok(Run { word, ending: ending?, pid, program, started, counters, outputs, load_error: child.failure(), hang })
}
