//! The lines that open a thread in a dump, and those above them, which say whose it is.

use crate::facts::dump::{self, DumpedThread};
use crate::library::base;
use crate::parse::hex::pointer;
use crate::segment::Cursor;

/// gdb lists every thread and library between the command and the first stack.
const PREAMBLE_LINES: usize = 400;

/// A longer line that mentions a rank is a log's, and no label.
const LABEL_BYTES: usize = 60;

/// Parts of the lines with which a tool starts a dump.
const OPENINGS: &[&str] = &["Timeout (", "+ Timeout +", "Fatal Python error", "[Thread debugging", "Target Id"];

fn of(tool: &str, thread: u64) -> DumpedThread {
    DumpedThread { tool: tool.into(), thread, ..DumpedThread::default() }
}

pub(super) fn heading(message: &str) -> Option<DumpedThread> {
    if let Some(id) = message.strip_prefix("TID ") {
        return Some(of(dump::EU_STACK, id.strip_suffix(':')?.parse().ok()?));
    }
    if let Some(rest) = message.trim_matches(['~', ' ']).strip_prefix("Stack of ") {
        let (name, id) = rest.strip_suffix(')')?.rsplit_once(" (")?;
        return Some(DumpedThread { is_main: name == "MainThread", ..of(dump::PYTEST_TIMEOUT, id.parse().ok()?) });
    }
    let rest = message.strip_prefix("Thread ").or_else(|| message.strip_prefix("Current thread "))?;
    let (id, rest) = rest.split_once(' ')?;
    let id = pointer(id).map(|(_, id)| id).ok().or_else(|| id.parse().ok())?;
    if rest.ends_with("(most recent call first):") {
        Some(of(dump::FAULTHANDLER, id))
    } else if rest.starts_with("(idle") || rest.starts_with("(active") {
        let is_main = rest.split('"').nth(1) == Some("MainThread");
        Some(DumpedThread { is_active: Some(rest.starts_with("(active")), is_main, ..of(dump::PY_SPY, id) })
    } else {
        of_gdb(dump::GDB, id.try_into().ok()?, rest.strip_suffix("):")?)
    }
}

/// `target` is like `Thread 0x7f10 (LWP 812) "ledger"`.
fn of_gdb(tool: &str, number: u32, target: &str) -> Option<DumpedThread> {
    let (_, task) = target.split_once("(LWP ").or_else(|| target.split_once("(process "))?;
    let program = target.split('"').nth(1).filter(|_| number == 1).map(str::to_owned);
    Some(DumpedThread { number: Some(number), program, is_main: number == 1, ..of(tool, leading_number(task)?) })
}

/// `* 1  Thread 0x7f10 (LWP 812) "ledger" 0x7f20 in poll ()`, as the thread and its frame.
pub(super) fn listed_thread(message: &str) -> Option<(DumpedThread, &str)> {
    let (number, rest) = message.trim_start_matches(['*', ' ']).split_once(' ')?;
    let (_, after) = rest.trim_start().strip_prefix("Thread 0x")?.split_once(')')?;
    let after = after.trim_start();
    let frame = after.strip_prefix('"').and_then(|named| named.split_once('"')).map_or(after, |(_, frame)| frame);
    Some((of_gdb(dump::INFO_THREADS, number.parse().ok()?, rest.strip_suffix(frame)?)?, frame.trim_start()))
}

pub(super) fn leading_number<N: std::str::FromStr>(text: &str) -> Option<N> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The process in a command such as `$ pstack 812`.
pub(super) fn pstack_process(message: &str) -> Option<u32> {
    let (command, id) = message.rsplit_once(' ')?;
    id.parse().ok().filter(|_| command.ends_with("pstack") || command.ends_with("gstack"))
}

/// Reads what stands between the stack above and this one.
pub(super) fn read_preamble(first_line: Cursor, thread: &mut DumpedThread, is_frame: impl Fn(&str) -> bool) {
    let is_stack = |message: &str| heading(message).is_some() || listed_thread(message).is_some() || is_frame(message);
    let above = first_line.preceding().take(PREAMBLE_LINES).map(Cursor::message);
    for message in above.take_while(|message| !is_stack(message)) {
        if let Some((id, command)) = message.strip_prefix("Process ").and_then(|rest| rest.split_once(": ")) {
            let program = command.split(' ').next().map(|path| base(path).to_owned());
            (thread.process, thread.program) = (thread.process.or(id.parse().ok()), thread.program.take().or(program));
        } else if let Some(rest) = message.strip_prefix("Parent Process ") {
            thread.parent = thread.parent.or(leading_number(rest));
        } else if let Some(rest) = message.strip_prefix("PID ").filter(|_| thread.tool == dump::EU_STACK) {
            thread.process = thread.process.or(leading_number(rest));
            thread.is_main = thread.process.map(u64::from) == Some(thread.thread);
        } else if let Some(id) = pstack_process(message).filter(|_| thread.tool == dump::BACKTRACE) {
            // Without a heading, this is the only thread.
            (thread.tool, thread.thread, thread.number, thread.is_main) = (dump::GDB.into(), id.into(), Some(1), true);
        } else if let Some(rank) = label(message) {
            thread.member = thread.member.or(Some(rank));
        } else if !OPENINGS.iter().any(|opening| message.contains(opening)) {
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
