//! Looks at what the command waits for when its output has been silent for a while.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use whyfail_core::bundle::Section;

use super::blocking::pause;
use super::relay::Output;
use super::sys::Pid;
use crate::hang::{Waits, watch_silent};

/// How often the output is checked for progress.
const CHECK_INTERVAL: Duration = Duration::from_millis(250);

/// What to do about a command that prints nothing.
#[derive(Clone, Copy)]
pub struct HangWatch<'a> {
    after: Duration,
    tell: &'a (dyn Fn(&Waits, bool) -> bool + Sync),
}

impl<'a> HangWatch<'a> {
    /// Looks at the command each time that its output has been silent for `after`.
    ///
    /// `tell` gets what was seen, and whether it is the first look of this silence. If it returns true, since it has
    /// found a hang, the next look waits for new output and a new silence.
    pub fn new(after: Duration, tell: &'a (dyn Fn(&Waits, bool) -> bool + Sync)) -> Self {
        Self { after, tell }
    }

    /// Returns when `done` is closed, with the hang that the command was in until then, if any.
    pub(super) fn keep(self, command: Pid, outputs: &[Output], done: BorrowedFd) -> Option<Section> {
        let progress = || outputs.iter().map(Output::progress).collect::<Option<Vec<u64>>>();
        let (mut seen, mut since) = (progress(), Instant::now());
        let (mut last_look, mut hang) = (None, None);
        while pause(CHECK_INTERVAL, done) {
            if seen.is_none() || seen != progress() {
                (seen, since, last_look, hang) = (progress(), Instant::now(), None, None);
            } else if hang.is_none() && last_look.unwrap_or(since).elapsed() >= self.after {
                let waits = watch_silent(command, since.elapsed(), &|time| pause(time, done));
                if seen == progress() && pause(Duration::ZERO, done) {
                    // The user's terminal must turn the report's line ends into its own.
                    let terminals = || outputs.iter().filter_map(Output::terminal);
                    terminals().for_each(|terminal| terminal.set_raw(false));
                    hang = (self.tell)(&waits, last_look.is_none()).then(|| waits.section());
                    terminals().for_each(|terminal| terminal.set_raw(true));
                    // Where the output goes to a file, the report may have gone there too.
                    (seen, last_look) = (progress(), Some(Instant::now()));
                }
            }
        }
        hang.filter(|_| seen == progress())
    }
}
