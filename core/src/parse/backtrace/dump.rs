//! Dumps of all threads. Each thread is read from its own heading, since a dump may be longer than a parser can see.

use super::frame::{self, Frame};
use super::{LINES_BETWEEN_FRAMES, read};
use crate::facts::Fact;
use crate::facts::dump::{DumpedThread, MutexOwner};
use crate::library::base;
use crate::parse::LineParser;
use crate::parse::hex::pointer;
use crate::segment::Cursor;

pub(in crate::parse) const THREAD: LineParser = LineParser {
    tool: "a dump of threads",
    anchors: &["(LWP ", "(process ", "(idle)", "(active)", "(active+gil)", "(idle+gil)", "recent call first"],
    parse: thread,
};

pub(in crate::parse) const MUTEX: LineParser = LineParser { tool: "", anchors: &["__owner = "], parse: mutex };

/// Of a deeper stack, the middle is left out: the outermost frames tell which program it is.
const INNER_FRAMES: usize = 56;
const OUTER_FRAMES: usize = 8;

/// The frames of a wait itself, whose arguments name the lock.
const WAIT_FRAMES: usize = 6;

/// gdb lists every thread and library between the command and the first stack.
const PREAMBLE_LINES: usize = 400;

/// A longer line that mentions a rank is a log's, and no label.
const LABEL_BYTES: usize = 60;

/// A function's name, and its place.
type Call = (String, String);

fn thread(line: Cursor) -> Vec<Fact> {
    let Some(mut thread) = heading(line.message()) else { return Vec::new() };
    let below = line.following().take_while(|below| heading(below.message()).is_none());
    let mut calls = match thread.tool.as_str() {
        "gdb" => native_calls(below, &mut thread),
        "py-spy" => spied_calls(below),
        _ => below.map_while(|line| Some(call(read(frame::python, line)?))).collect(),
    };
    // gdb's `info threads` and its notes of new threads have no frames below them.
    if calls.is_empty() && thread.tool == "gdb" {
        return Vec::new();
    }
    if calls.len() > INNER_FRAMES + OUTER_FRAMES {
        calls.drain(INNER_FRAMES..calls.len() - OUTER_FRAMES);
    }
    thread.is_main |= calls.last().is_some_and(|(name, _)| ["<module>", "_run_module_as_main"].contains(&&**name));
    (thread.frames, thread.places) = calls.into_iter().unzip();
    read_preamble(line, &mut thread);
    vec![line.fact(thread)]
}

fn heading(message: &str) -> Option<DumpedThread> {
    let rest = message.strip_prefix("Thread ").or_else(|| message.strip_prefix("Current thread "))?;
    let (id, rest) = rest.split_once(' ')?;
    let id = pointer(id).map(|(_, id)| id).ok().or_else(|| id.parse().ok())?;
    let name = rest.split('"').nth(1);
    let of = |tool: &str| DumpedThread { tool: tool.into(), thread: id, ..DumpedThread::default() };
    if rest.ends_with("(most recent call first):") {
        Some(of("faulthandler"))
    } else if rest.starts_with("(idle") || rest.starts_with("(active") {
        let is_main = name == Some("MainThread");
        Some(DumpedThread { is_active: Some(rest.starts_with("(active")), is_main, ..of("py-spy") })
    } else {
        let task =
            rest.split_once("(LWP ").or_else(|| rest.split_once("(process ")).filter(|_| rest.ends_with("):"))?;
        let program = name.filter(|_| id == 1).map(str::to_owned);
        let number = Some(id.try_into().ok()?);
        Some(DumpedThread { thread: leading_number(task.1)?, number, program, is_main: id == 1, ..of("gdb") })
    }
}

fn leading_number<N: std::str::FromStr>(text: &str) -> Option<N> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn call(frame: Frame) -> Call {
    let place = match (frame.source, frame.library) {
        (Some(source), _) => base(&source.replace("\", line ", ":")).to_owned(),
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

/// What stands between the stack above and this one.
fn read_preamble(heading_line: Cursor, thread: &mut DumpedThread) {
    let is_stack = |message: &str| {
        heading(message).is_some()
            || frame::numbered(message).is_ok()
            || frame::python(message).is_ok()
            || thread.tool == "py-spy" && spied_call(message).is_some()
    };
    let above = heading_line.preceding().take(PREAMBLE_LINES).map(Cursor::message);
    let preamble: Vec<&str> = above.take_while(|message| !is_stack(message)).collect();
    for message in preamble {
        if let Some((id, command)) = message.strip_prefix("Process ").and_then(|rest| rest.split_once(": ")) {
            let program = command.split(' ').next().map(|path| base(path).to_owned());
            (thread.process, thread.program) = (thread.process.or(id.parse().ok()), thread.program.take().or(program));
        } else if let Some(rest) = message.strip_prefix("Parent Process ") {
            thread.parent = thread.parent.or(leading_number(rest));
        } else if let Some(rank) = label(message) {
            thread.member = thread.member.or(Some(rank));
        } else if !["Timeout (", "Fatal Python error", "[Thread debugging"].iter().any(|it| message.starts_with(it)) {
            continue;
        }
        thread.is_first = true;
    }
}

/// The rank in a line that a person or a script put above its stack, such as `=== rank 3 ===` or `Stack of rank0:`.
fn label(message: &str) -> Option<u32> {
    let lower = Some(message).filter(|it| it.len() <= LABEL_BYTES)?.to_ascii_lowercase();
    let (before, after) = lower.rsplit_once("rank")?;
    let digits = after.trim_start_matches([' ', '_', '=', '#']);
    let is_label = message.ends_with(':')
        || message.starts_with(['=', '-', '#', '*'])
        || digits.bytes().all(|byte| byte.is_ascii_digit());
    leading_number(digits).filter(|_| is_label && !before.ends_with(|c: char| c.is_alphabetic() || c == '_'))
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
