//! What `whyfail hang` writes of processes and their threads. Old bundles must stay readable: add clauses, and change none.

use super::LineParser;
use crate::facts::Fact;
use crate::facts::wait::{HOLDER_BEFORE_FORK, HOLDER_ENDED, ThreadWait, WatchedProcess};
use crate::library::base;
use crate::segment::Cursor;
use crate::symbol::function_name;
use crate::verbatim::unquoted;
use crate::waits::{Wait, site};

pub(super) const PARSER: LineParser = LineParser {
    tool: "whyfail hang",
    anchors: &[
        "watched process",
        ") waits for",
        ") waits to",
        ") is running",
        ") is blocked",
        ") is stopped",
        ") polls",
        ") sleeps",
    ],
    parse,
};

fn parse(line: Cursor) -> Vec<Fact> {
    Vec::from_iter(process(line).or_else(|| thread(line)))
}

/// `watched process 812 (app), a child of process 700, with 2 threads, as asked`
fn process(line: Cursor) -> Option<Fact> {
    let mut clauses = line.message().strip_prefix("watched process ")?.split(", ");
    let id = clauses.next()?.split_once(" (")?.0.parse().ok()?;
    let mut process = WatchedProcess { process: Some(id), ..WatchedProcess::default() };
    for clause in clauses {
        match clause.split(' ').collect::<Vec<_>>()[..] {
            ["a", "child", "of", "process", parent] => process.parent = parent.parse().ok(),
            ["with", count, "thread" | "threads"] => process.threads = count.parse().ok()?,
            ["forked", "without", "exec"] => process.is_forked = true,
            ["rank", rank] => process.member = rank.parse().ok(),
            ["as", "asked"] => process.is_named = true,
            ["silent", "for", seconds, "s"] => process.silence = seconds.parse().ok(),
            _ => {}
        }
    }
    Some(line.fact(process))
}

/// `thread 813 of process 812 (app) waits for a mutex (lock_b), held by thread 814`
fn thread(line: Cursor) -> Option<Fact> {
    let (thread, rest) = line.message().strip_prefix("thread ")?.split_once(" of process ")?;
    let (process, rest) = rest.split_once(" (")?;
    let (program, doing) = rest.split_once(") ")?;
    let mut clauses = doing.split(", ");
    let first = clauses.next()?;
    let (phrase, object) = match first.split_once(" (") {
        Some((phrase, object)) => (phrase, Some(function_name(object.strip_suffix(')')?))),
        None => (first, None),
    };
    let mut wait = ThreadWait {
        process: Some(process.parse().ok()?),
        program: Some(program.into()),
        thread: thread.parse().ok()?,
        waits: *Wait::ALL.iter().find(|wait| wait.phrase() == phrase)?,
        object,
        ..ThreadWait::default()
    };
    for clause in clauses {
        match clause.split(' ').collect::<Vec<_>>()[..] {
            ["held", "by", "thread", holder, ref fate @ ..] | ["namely", "thread", holder, ref fate @ ..] => {
                wait.holder = holder.parse().ok();
                wait.holder_fate = match fate {
                    ["that", "has", "ended"] => Some(HOLDER_ENDED.into()),
                    ["from", "before", "the", "fork"] => Some(HOLDER_BEFORE_FORK.into()),
                    _ => None,
                };
            }
            ["depending", "on", "process", ref peers @ ..] => {
                wait.peers = peers.iter().map(|it| it.parse().ok()).collect()
            }
            ["in", "shared", "memory"] => wait.is_shared = true,
            ["with", "a", "time", "limit"] => wait.is_timed = true,
            ["and", "wakes", "at", "times"] => wait.wakes = true,
            ["at", function] => wait.kernel_function = Some(function.into()),
            ["on", file_system, "at", mount] => {
                (wait.file_system, wait.mount) = (Some(file_system.into()), Some(mount.into()))
            }
            _ => {}
        }
    }
    let frames: Vec<(String, String)> = line.following().map_while(|below| frame(below.message())).collect();
    wait.site = frames.iter().find_map(|(function, place)| site(function, place));
    (wait.frames, wait.places) = (!frames.is_empty()).then(|| frames.into_iter().unzip()).unzip();
    Some(line.fact_at(doing, wait))
}

/// The function and the place in `inside main (/opt/app+0x1290)` or `inside run (/opt/app.py:12)`.
fn frame(message: &str) -> Option<(String, String)> {
    let (function, place) = message.strip_prefix("inside ")?.strip_suffix(')')?.split_once(" (")?;
    Some((function_name(&unquoted(function)), base(&unquoted(place)).into()))
}
