//! `--follow`: reports each fault of a growing log as it appears.

mod tail;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tail::Arrival;
use whyfail_core::input::{Abilities, Handling, Provenance, decide};
use whyfail_core::report::LimitKind;
use whyfail_core::{Follower, Report};
use whyfail_host::Diagnoser;

use crate::args::{Common, Format};
use crate::inputs::STDIN_NAME;
use crate::named_text::is_stdin;
use crate::status::Status;
use crate::{catalogue, diagnose, output};

/// A fault's lines come in a burst. A report waits for a pause after it, but not for ever.
const PAUSE: Duration = Duration::from_millis(300);
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// A last line without its end is taken as it is after this long.
const UNFINISHED_LINE_WAIT: Duration = Duration::from_secs(1);

/// After a report, the next waits this many times as long as that one took, up to the longest wait.
const REST: u32 = 20;

pub fn run(inputs: &[PathBuf], common: &Common) -> Result<Status> {
    let path = match inputs {
        [] => None,
        [path] => Some(path.clone()).filter(|path| !is_stdin(path)),
        _ => bail!("--follow takes one input; for several, use `tail -qF FILE... | whyfail --follow`"),
    };
    let name = path.as_ref().map_or(STDIN_NAME.into(), |path| path.display().to_string());
    let Diagnoser { catalogue, options, .. } = catalogue::diagnoser(common)?;
    let (sender, arrivals) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let outcome = path.map_or_else(|| tail::stream(&mut io::stdin(), &sender), |path| tail::file(&path, &sender));
        outcome.or_else(|error| sender.send(Arrival::Failure(error)))
    });

    let (mut follower, mut logs) = (Follower::new(&catalogue), HashMap::new());
    let mut printer = Printer { has_found: false, limits: BTreeSet::new(), common };
    let mut abilities = Abilities::default();
    abilities.reads_binary = true;
    let started = Instant::now();
    let (mut unreported_since, mut unfinished_since, mut rested_at, mut is_first) = (None, None, started, true);
    loop {
        let is_paused = match arrivals.recv_timeout(PAUSE) {
            Ok(Arrival::Failure(error)) => bail!("cannot read {name}: {error}"),
            Ok(Arrival::End(number)) => {
                if let Some(log) = logs.remove(&number) {
                    follower.close(log);
                }
                false
            }
            Ok(Arrival::Bytes(number, bytes)) => {
                if std::mem::take(&mut is_first)
                    && let Handling::Refuse(reason) = decide(&bytes, Provenance::Named, abilities)
                {
                    bail!("cannot follow {name}: {reason}");
                }
                let log = *logs.entry(number).or_insert_with(|| follower.open(&name));
                follower.feed(log, &bytes);
                unfinished_since = (!bytes.ends_with(b"\n")).then(Instant::now).or(unfinished_since);
                false
            }
            Err(RecvTimeoutError::Timeout) => true,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        let is_flushed = unfinished_since.take_if(|since| since.elapsed() > UNFINISHED_LINE_WAIT).is_some();
        if is_flushed {
            follower.flush();
        }
        if is_flushed || !is_paused {
            unreported_since.get_or_insert_with(Instant::now);
        }
        let is_due = |since: &mut Instant| is_paused && Instant::now() >= rested_at || since.elapsed() > LONGEST_WAIT;
        if unreported_since.take_if(is_due).is_some() && follower.has_news() {
            let began = Instant::now();
            if !printer.print(follower.report(&options, started.elapsed()))? {
                return Ok(Status::Found);
            }
            rested_at = Instant::now() + began.elapsed() * REST;
        }
    }
    logs.into_values().for_each(|log| follower.close(log));
    let report = follower.report(&options, started.elapsed());
    // Only now does a bundle without its end count as cut off.
    let is_complete = diagnose::complain_of_damage(&report);
    printer.print(report)?;
    Ok(Status::of(is_complete, printer.has_found))
}

struct Printer<'a> {
    has_found: bool,
    /// Those that were told.
    limits: BTreeSet<LimitKind>,
    common: &'a Common,
}

impl Printer<'_> {
    /// Returns false once nobody reads the output.
    fn print(&mut self, mut report: Report) -> Result<bool> {
        for limit in report.limits.drain(..).filter(|limit| !limit.kind.is_damage() && self.limits.insert(limit.kind)) {
            output::complain(&format!("{}:{}: {}", limit.source, limit.line, limit.text));
        }
        let text = match self.common.format {
            _ if report.findings.is_empty() => return Ok(true),
            Format::Json => serde_json::to_string(&report)?,
            _ => output::render(&report, self.common)?,
        };
        self.has_found = true;
        output::print(&(text + "\n"))
    }
}
