//! Dumps of all threads. Each thread is read from its own heading, since a dump may be longer than a parser can see.

use super::frame::{self, Frame};
use super::heading::{heading, leading_number, listed_thread, read_preamble};
use super::{LINES_BETWEEN_FRAMES, read};
use crate::facts::Fact;
use crate::facts::dump::{self, DumpedThread, MutexOwner};
use crate::library::base;
use crate::parse::LineParser;
use crate::parse::hex::pointer;
use crate::segment::Cursor;

pub(in crate::parse) const THREAD: LineParser = LineParser {
    tool: "a dump of threads",
    anchors: &[
        "(LWP ",
        "(process ",
        "TID ",
        "(idle)",
        "(active)",
        "(active+gil)",
        "(idle+gil)",
        "recent call first",
        "Stack of ",
    ],
    parse: thread,
};

pub(in crate::parse) const LONE_STACK: LineParser = LineParser { tool: "", anchors: &["#0 "], parse: lone_stack };

pub(in crate::parse) const MUTEX: LineParser = LineParser { tool: "", anchors: &["__owner = "], parse: mutex };

/// Of a deeper stack, the middle is left out: the outermost frames tell which program it is.
const INNER_FRAMES: usize = 56;
const OUTER_FRAMES: usize = 8;

/// The frames of a wait itself, whose arguments name the lock.
const WAIT_FRAMES: usize = 6;

/// A function's name, and its place.
type Call = (String, String);

fn thread(line: Cursor) -> Vec<Fact> {
    let Some(mut thread) = heading(line.message()) else { return listed(line) };
    let is_heading = |line: &Cursor| heading(line.message()).is_some();
    // People merge equal stacks of ranks by putting their headings above one of them.
    let is_merged = |below: &Cursor| thread.is_main && heading(below.message()).is_some_and(|it| it.is_main);
    let merged = if thread.tool == dump::PY_SPY { line.following().take_while(is_merged).count() } else { 0 };
    let below = line.following().skip(merged).take_while(|below| !is_heading(below));
    let calls = match thread.tool.as_str() {
        dump::PY_SPY => spied_calls(below),
        dump::FAULTHANDLER => below.map_while(|line| Some(call(read(frame::python, line)?))).collect(),
        dump::PYTEST_TIMEOUT => traceback_calls(below),
        _ => native_calls(below, &mut thread),
    };
    // gdb's notes of new threads have no frames below them.
    if calls.is_empty() && thread.is_native() { Vec::new() } else { finish(line, thread, calls) }
}

/// A row of gdb's `info threads`, which has the innermost frame only.
fn listed(line: Cursor) -> Vec<Fact> {
    let Some((mut thread, top)) = listed_thread(line.message()) else { return Vec::new() };
    let Ok((_, frame)) = frame::debugger(top) else { return Vec::new() };
    read_arguments(top, &mut thread);
    finish(line, thread, vec![call(frame)])
}

/// gdb's `bt`, and pstack's output for a process with one thread, have no heading.
fn lone_stack(line: Cursor) -> Vec<Fact> {
    // Sanitizers and crash handlers number their frames too, but print no arguments.
    let is_top = read(frame::numbered, line).is_some_and(|top| top.index == Some(0) && !top.arguments.is_empty());
    if !is_top || line.preceding().next().is_some_and(|above| heading(above.message()).is_some()) {
        return Vec::new();
    }
    let mut thread = DumpedThread { tool: dump::BACKTRACE.into(), thread: line.number, ..DumpedThread::default() };
    let below = line.following().take_while(|below| heading(below.message()).is_none());
    let calls = native_calls(std::iter::once(line).chain(below), &mut thread);
    thread.is_main = calls.iter().any(|(name, _)| name == "main");
    // gdb also prints the top frame alone, whenever it stops or changes threads.
    if calls.len() < 2 { Vec::new() } else { finish(line, thread, calls) }
}

fn finish(line: Cursor, mut thread: DumpedThread, mut calls: Vec<Call>) -> Vec<Fact> {
    if calls.len() > INNER_FRAMES + OUTER_FRAMES {
        calls.drain(INNER_FRAMES..calls.len() - OUTER_FRAMES);
    }
    thread.is_main |= calls.last().is_some_and(|(name, _)| ["<module>", "_run_module_as_main"].contains(&&**name));
    (thread.frames, thread.places) = calls.into_iter().unzip();
    let is_spied = thread.tool == dump::PY_SPY;
    let is_frame = |message: &str| {
        frame::numbered(message).is_ok() || frame::python(message).is_ok() || is_spied && spied_call(message).is_some()
    };
    read_preamble(line, &mut thread, is_frame);
    vec![line.fact(thread)]
}

fn call(frame: Frame) -> Call {
    let place = match (frame.source, frame.library) {
        (Some(source), _) => base(&source.replace("\", line ", ":")).trim_end_matches(',').to_owned(),
        (None, library) => format!("{}+0x", base(library.unwrap_or_default())),
    };
    (frame.function().unwrap_or_else(|| if frame.symbol == "<module>" { frame.symbol } else { "??" }.into()), place)
}

fn native_calls<'a>(lines: impl Iterator<Item = Cursor<'a>>, thread: &mut DumpedThread) -> Vec<Call> {
    let (mut calls, mut last, mut gap) = (Vec::new(), None, 0);
    for line in lines {
        match read(frame::numbered, line) {
            Some(frame) if frame.index > last => {
                (last, gap) = (frame.index, 0);
                calls.push(call(super::with_wrapped_place(line, frame).frame));
            }
            None if last.is_some() && gap < LINES_BETWEEN_FRAMES && !line.message().starts_with("(gdb)") => gap += 1,
            _ => break,
        }
        if calls.len() <= WAIT_FRAMES {
            read_arguments(line.message(), thread);
        }
    }
    calls
}

/// With glibc's debug information, gdb shows `futex_word=0x4040 <table_lock>`, `expected=812` and `abstime=0x0`.
fn read_arguments(text: &str, thread: &mut DumpedThread) {
    let argument =
        |name: &str| text.split([',', '(']).map(str::trim).find(|it| it.starts_with(name))?.rsplit('=').next();
    if let Some((rest, address)) = argument("mutex=").or(argument("futex=")).and_then(|value| pointer(value).ok())
        && thread.address.is_none()
    {
        let symbol = rest.strip_prefix(" <").and_then(|rest| rest.split_once('>'));
        (thread.address, thread.symbol) = (Some(address), symbol.map(|(symbol, _)| symbol.to_owned()));
    }
    thread.joined = thread.joined.or(argument("expected=").and_then(leading_number));
    thread.is_timed |= argument("abstime=").and_then(|value| pointer(value).ok()).is_some_and(|(_, at)| at != 0);
}

/// pytest-timeout prints the outermost frame first, and each frame's source below it.
fn traceback_calls<'a>(lines: impl Iterator<Item = Cursor<'a>>) -> Vec<Call> {
    let own = lines.take_while(|line| !line.message().starts_with(['~', '+', '=']));
    let mut calls: Vec<Call> = own.filter_map(|line| Some(call(read(frame::python, line)?))).collect();
    calls.reverse();
    calls
}

/// `train (job.py:12)`. With `--locals`, variables stand between the frames.
fn spied_calls<'a>(lines: impl Iterator<Item = Cursor<'a>>) -> Vec<Call> {
    let is_variable = |message: &str| {
        message.split_once(':').is_some_and(|(name, rest)| !name.contains(' ') && !rest.starts_with(':'))
    };
    lines.map(Cursor::message).filter(|message| !is_variable(message)).map_while(spied_call).collect()
}

fn spied_call(message: &str) -> Option<Call> {
    let (function, place) = message.strip_suffix(')')?.rsplit_once(" (")?;
    let is_native = !place.contains(':') && place.contains(".so");
    let is_place = place.starts_with('<') || !place.contains(' ') && place.contains(['.', ':']);
    let place = if is_native { format!("{}+0x", base(place)) } else { base(place).to_owned() };
    (is_place && !message.starts_with("Python v")).then(|| (function.to_owned(), place))
}

/// `(gdb) p table_lock`, and below it `$1 = {__data = {__lock = 2, __count = 0, __owner = 812, …`
fn mutex(line: Cursor) -> Vec<Fact> {
    let owner = line.message().split_once("__owner = ").and_then(|(_, rest)| leading_number(rest));
    // With `set print pretty`, each member has a line.
    let command = line.preceding().take(6).find_map(|above| above.line().text.split_once("(gdb) "));
    let expression = command.and_then(|(_, typed)| typed.strip_prefix("print ").or(typed.strip_prefix("p ")));
    let found = owner.filter(|&owner| owner > 0).zip(expression);
    Vec::from_iter(found.map(|(owner, expression)| line.fact(MutexOwner { expression: expression.into(), owner })))
}
