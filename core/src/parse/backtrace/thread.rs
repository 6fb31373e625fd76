//! Whether a backtrace is the faulting thread's.

use super::heading::pstack_process;
use crate::segment::Cursor;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Thread {
    /// Nothing speaks against it: debuggers and crash handlers show the faulting thread unless asked for more.
    Faulting,
    /// One of several, and the line that says which faulted is not there.
    Unknown,
    /// Another thread's, a record of an allocation, or of a program that a person or a breakpoint stopped.
    Other,
}

/// Headings of the sanitizers' and Valgrind's stacks that show where a block came from.
const HISTORY: &[&str] =
    &["here:", "allocated from:", "in frame", "alloc'd", "free'd", "in loss record", "was created by"];

const HARMLESS_STOPS: &[&str] =
    &["signal SIGINT", "signal SIGSTOP", "signal SIGTERM", "Breakpoint ", "Catchpoint ", "Attaching to process"];

/// How far below a stack's first frame gdb's last words are looked for.
const STACK_LINES: usize = 200;

/// `head` is the line of the first frame.
pub(super) fn of(head: Cursor) -> Thread {
    match by_heading(head) {
        Thread::Faulting if is_of_living_process(head) => Thread::Unknown,
        thread => thread,
    }
}

/// Whether pstack or gdb looked at a process that had got no signal.
fn is_of_living_process(head: Cursor) -> bool {
    let opening =
        head.preceding_that(|it| is_stop(it) || pstack_process(it.trim_end()).is_some()).next().map(Cursor::message);
    match opening {
        Some(opening) => !is_stop(opening),
        None => {
            let closing = head.following().take(STACK_LINES).map(Cursor::message).find(|it| it.starts_with('['));
            closing.is_some_and(|it| it.starts_with("[Inferior ") && it.ends_with(" detached]"))
        }
    }
}

fn by_heading(head: Cursor) -> Thread {
    let Some(above) = head.preceding().next() else { return Thread::Faulting };
    let heading = above.message();
    let is_later_dump = || {
        let earlier = above.preceding().map(Cursor::message).take_while(|message| !message.contains("dumped core"));
        earlier.take(200).any(|message| message.starts_with("Stack trace of thread"))
    };
    if HISTORY.iter().any(|mark| heading.contains(mark))
        || heading.starts_with("thread #") && !heading.contains("stop reason")
        || heading.starts_with("Stack trace of thread") && is_later_dump()
    {
        return Thread::Other;
    }
    // Of a core file, eu-stack prints the thread that got the signal first.
    if heading.starts_with("TID ") {
        let is_of_core = above.preceding().next().is_some_and(|line| line.message().ends_with(" - core"));
        return if is_of_core { Thread::Faulting } else { Thread::Unknown };
    }
    let stop = head.preceding_that(is_stop).next().map(Cursor::message);
    if stop.is_some_and(|stop| HARMLESS_STOPS.iter().any(|mark| stop.contains(mark))) {
        return Thread::Other;
    }
    let Some(number) = heading.strip_prefix("Thread ").and_then(|rest| rest.split_once(" (")).map(|(number, _)| number)
    else {
        return Thread::Faulting;
    };
    let mut earlier = above.preceding().map(Cursor::message);
    match earlier.find_map(|message| names_thread(message, number, heading)) {
        Some(true) => Thread::Faulting,
        Some(false) => Thread::Other,
        // In a core file, the first thread is the one that got the signal.
        None if number == "1" => Thread::Faulting,
        None => Thread::Unknown,
    }
}

fn is_stop(message: &str) -> bool {
    // Each backtrace asks this of hundreds of lines, so it looks for what the stops have in common first.
    let may_be_harmless = message.contains("point ") || message.contains("Attaching");
    message.contains("signal SIG") || may_be_harmless && HARMLESS_STOPS.iter().any(|mark| message.contains(mark))
}

/// If gdb's `message` says which thread faulted: whether it is the one with this number and heading.
fn names_thread(message: &str, number: &str, heading: &str) -> Option<bool> {
    if let Some(thread) = message.strip_prefix("[Switching to Thread ") {
        return Some(heading.contains(thread.split([' ', ']']).next()?));
    }
    let current = message.strip_prefix("[Current thread is ");
    let signalled = message.strip_prefix("Thread ").filter(|rest| rest.contains("received signal"));
    let only = message.starts_with("Program received signal").then_some("1");
    Some(current.or(signalled).or(only)?.split(' ').next() == Some(number))
}
