//! A probe, and the running of many at once within a time limit.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use whyfail_core::bundle::{ProbeStatus, Section, thinned};

use super::read::{self, Reading, SECTION_BYTES};
use crate::observer::{Observer, Progress};

/// Time for a probe that has just ended its command to hand in what that printed.
const GRACE: Duration = Duration::from_millis(300);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// How long to wait for a probe unless told otherwise.
///
/// `nvidia-smi` takes seconds on a healthy machine with many GPUs and no persistence daemon.
pub const USUAL_TIME_LIMIT: Duration = Duration::from_secs(20);

pub struct Probe {
    /// The name of its section.
    pub name: &'static str,
    /// What it reads.
    pub source: String,
    /// Takes the time by which to be done.
    read: Box<dyn FnOnce(Instant) -> Reading + Send>,
}

impl Probe {
    pub fn new(name: &'static str, source: &str, read: impl FnOnce(Instant) -> Reading + Send + 'static) -> Self {
        Self { name, source: source.into(), read: Box::new(read) }
    }

    /// For what is worked out here rather than printed by a tool.
    pub fn computed(
        name: &'static str,
        source: &str,
        read: impl FnOnce() -> io::Result<String> + Send + 'static,
    ) -> Self {
        Self::new(name, source, |_| read::finish(read()))
    }

    /// Changes what was read, if anything was.
    pub fn then(self, change: impl FnOnce(String) -> String + Send + 'static) -> Self {
        let Self { name, source, read } = self;
        Self::new(name, &source, |deadline| match read(deadline) {
            (outcome @ (ProbeStatus::Complete | ProbeStatus::Cut), text) => (outcome, change(text)),
            other => other,
        })
    }
}

/// A probe that runs `line`, whose words are separated by spaces.
pub(super) fn command(name: &'static str, line: &str) -> Probe {
    let words = line.to_owned();
    Probe::new(name, line, move |deadline| read::run(&words, deadline))
}

/// One section for each probe, in their order. A log that is too long for one loses its most repetitive lines.
pub fn gather(probes: Vec<Probe>, limit: Duration, observer: &dyn Observer) -> Vec<Section> {
    let mut sections = gather_whole(probes, limit, observer);
    for section in sections.iter_mut().filter(|section| section.text.len() > SECTION_BYTES) {
        section.text = thinned(&section.text, SECTION_BYTES);
        if section.outcome == ProbeStatus::Complete {
            section.outcome = ProbeStatus::Cut;
        }
    }
    sections
}

/// The same with all that was read of each log.
pub fn gather_whole(probes: Vec<Probe>, limit: Duration, observer: &dyn Observer) -> Vec<Section> {
    let deadline = Instant::now() + limit;
    let mut sections: Vec<Section> =
        probes.iter().map(|probe| Section::new(probe.name, &probe.source, ProbeStatus::Stuck, String::new())).collect();
    let mut waiting: Vec<usize> = (0..probes.len()).collect();
    let (sender, readings) = mpsc::channel();
    for (index, probe) in probes.into_iter().enumerate() {
        let own = sender.clone();
        // Never joined: a read from a dead GPU or file server may not return.
        if let Err(error) = thread::Builder::new().spawn(move || own.send((index, (probe.read)(deadline)))) {
            let _ = sender.send((index, read::failure(error)));
        }
    }
    drop(sender);
    while !waiting.is_empty() && Instant::now() < deadline + GRACE {
        match readings.recv_timeout(PROGRESS_INTERVAL) {
            Ok((index, (outcome, text))) => {
                (sections[index].outcome, sections[index].text) = (outcome, text);
                waiting.retain(|&other| other != index);
            }
            Err(RecvTimeoutError::Timeout) => {
                observer.waiting(&Progress {
                    done: sections.len() - waiting.len(),
                    total: sections.len(),
                    awaited: &sections[waiting[0]].name,
                    time_left: deadline.saturating_duration_since(Instant::now()),
                });
            }
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    observer.finished_waiting();
    sections
}
