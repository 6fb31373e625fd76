//! Backtraces. Each is read once, from its first line, and only the faulting thread's yields facts.

mod address;
pub(super) mod dump;
mod frame;
mod heading;
mod signs;
mod thread;

use frame::{Format, Frame};
use signs::{Call, Stack};
use thread::Thread;

use super::LineParser;
use crate::facts::Fact;
use crate::segment::Cursor;

pub(super) const NUMBERED: LineParser = LineParser { tool: "backtrace", anchors: &["#"], parse: numbered };
pub(super) const STOP: LineParser = LineParser { tool: "gdb", anchors: &["received signal SIG"], parse: stop };
pub(super) const UNNUMBERED: LineParser =
    LineParser { tool: "backtrace", anchors: &["[0x", "@ 0x", "== at 0x"], parse: unnumbered };
pub(super) const HEADED: LineParser = LineParser {
    tool: "backtrace",
    anchors: &[
        "C++ Traceback",
        "==== backtrace",
        "Crashed:",
        "Problematic frame",
        "Native frames:",
        "recent call first",
        "Begin stack trace",
    ],
    parse: headed,
};

/// `bt full` puts a frame's variables before the next frame.
const LINES_BETWEEN_FRAMES: usize = 150;

fn read<'a>(format: Format, line: Cursor<'a>) -> Option<Frame<'a>> {
    format(line.message()).ok().map(|(_, frame)| frame)
}

/// Telling the thread takes a look at many lines, so it waits until the stack could count.
fn facts(calls: Vec<Call>, thread: impl FnOnce() -> Thread) -> Vec<Fact> {
    let stack = Stack::new(calls);
    let counts = (!stack.is_waiting() || stack.shows_crash)
        && match thread() {
            Thread::Faulting => !stack.is_waiting(),
            Thread::Unknown => stack.shows_crash,
            Thread::Other => false,
        };
    if !counts {
        return Vec::new();
    }
    stack
        .site()
        .into_iter()
        .chain(stack.stop())
        .chain(stack.signs())
        .chain(stack.frames())
        .chain(stack.addresses())
        .collect()
}

/// gdb moves the end of a long frame to the next lines.
fn with_wrapped_place<'a>(line: Cursor<'a>, mut frame: Frame<'a>) -> Call<'a> {
    if frame.library.is_none() && frame.source.is_none() {
        for message in line.following().take(4).map(Cursor::message).take_while(|message| !message.starts_with('#')) {
            let place =
                |mark: &str| message.strip_prefix(&mark[2..]).or(message.rsplit_once(mark).map(|(_, place)| place));
            frame.library = frame.library.or(place(") from ").filter(|path| path.contains('/')));
            frame.source =
                frame.source.or(place(") at ").filter(|source| source.contains(':') && !source.contains(' ')));
        }
    }
    Call::new(line, frame)
}

fn numbered(head: Cursor) -> Vec<Fact> {
    let Some(first) = read(frame::numbered, head) else { return Vec::new() };
    let previous = || head.preceding().take(LINES_BETWEEN_FRAMES).find_map(|line| read(frame::numbered, line));
    let continues = |index: u32| index > 0 && previous().is_some_and(|previous| previous.index < first.index);
    if first.index.is_some_and(continues) {
        return Vec::new();
    }
    let mut calls = vec![with_wrapped_place(head, first)];
    let (mut last, mut gap, mut is_repeated) = (first.index, 0, false);
    for line in head.following() {
        match read(frame::numbered, line) {
            Some(frame) if frame.index > last => {
                (last, gap) = (frame.index, 0);
                calls.push(with_wrapped_place(line, frame));
            }
            None if gap < LINES_BETWEEN_FRAMES => gap += 1,
            next => {
                let is_same = |next: Frame| next.symbol == first.symbol && next.address == first.address;
                is_repeated = calls.len() == 1 && next.is_some_and(is_same);
                break;
            }
        }
    }
    // Tables have numbered rows with an address too. A frame also has a call, or an address at which code can lie.
    if !calls
        .iter()
        .any(|call| call.frame.is_in_code() || !call.frame.arguments.is_empty() || call.frame.library.is_some())
    {
        return Vec::new();
    }
    if is_repeated { Stack::new(calls).signs() } else { facts(calls, || thread::of(head)) }
}

/// The frame that gdb prints under `Program received signal`. A backtrace that follows says more of the place.
fn stop(signal: Cursor) -> Vec<Fact> {
    let is_fatal =
        ["SIGSEGV", "SIGILL", "SIGBUS", "SIGABRT", "SIGTRAP"].iter().any(|name| signal.message().contains(name));
    let line = signal.following().find(|line| !line.message().starts_with('['));
    let line = line.filter(|line| is_fatal && !line.message().starts_with('#'));
    let Some((line, frame)) = line.and_then(|line| Some((line, read(frame::debugger, line)?))) else {
        return Vec::new();
    };
    let mut later = line.following().take_while(|later| !later.message().contains("received signal"));
    let is_repeated = later.any(|later| read(frame::numbered, later).is_some_and(|top| top.symbol == frame.symbol));
    let calls = vec![with_wrapped_place(line, frame)];
    if is_repeated { Stack::new(calls).signs() } else { facts(calls, || Thread::Faulting) }
}

fn consecutive<'a>(format: Format, lines: impl Iterator<Item = Cursor<'a>>) -> Vec<Call<'a>> {
    lines.map_while(|line| Some(Call::new(line, read(format, line)?))).collect()
}

fn unnumbered(head: Cursor) -> Vec<Fact> {
    let formats: [Format; 3] = [frame::valgrind, frame::glog, frame::symbols];
    let Some(format) = formats.into_iter().find(|&format| read(format, head).is_some()) else { return Vec::new() };
    if head.origin.is_kernel() || head.preceding().next().is_some_and(|above| read(format, above).is_some()) {
        return Vec::new();
    }
    let calls = consecutive(format, std::iter::once(head).chain(head.following()));
    // One such line is as likely to be any message with an address in it, and small numbers are a table's.
    let is_backtrace = calls.len() >= 2 && calls.iter().any(|call| call.frame.is_in_code());
    if is_backtrace { facts(calls, || thread::of(head)) } else { Vec::new() }
}

fn headed(heading: Cursor) -> Vec<Fact> {
    let message = heading.message();
    let lines = heading.following().skip_while(|line| line.message().starts_with("---"));
    let mut calls = if message.contains("Begin stack trace") {
        consecutive(frame::bare, lines.take(100))
    } else if message.contains("recent call first") && !message.starts_with("Thread 0x") {
        consecutive(frame::python, lines)
    } else if message.contains(" frame") {
        consecutive(frame::jvm, lines)
    } else {
        consecutive(frame::listed, lines)
    };
    if message.contains("C++ Traceback") {
        let handler = calls.iter().position(|call| call.frame.symbol.contains("SignalHandle"));
        calls.truncate(handler.unwrap_or(calls.len()));
        calls.reverse();
    }
    facts(calls, || Thread::Faulting)
}

#[cfg(test)]
mod tests {
    use crate::facts::crash::{CrashSite, StackSign};
    use crate::parse::read;

    fn signs(text: &str) -> Vec<String> {
        read::<StackSign>(text).into_iter().map(|sign| sign.sign).collect()
    }

    #[test]
    fn the_site_is_the_first_frame_outside_the_runtime() {
        let sites = read::<CrashSite>(
            "Program received signal SIGSEGV, Segmentation fault.\n0x7f01 in __strlen_avx2 () from /lib/libc.so.6\n(gdb) bt full\n\
             #0  0x7f01 in __strlen_avx2 () from /lib/libc.so.6\nNo symbol table info available.\n\
             #1  0x7f02 in open_table (name=0x0,\n    mode=1) at table.c:31\n        fd = 3\n#2  0x7f03 in main () at main.c:9\n",
        );
        let expected = CrashSite {
            function: Some("open_table".into()),
            library: None,
            source: Some("table.c:31".into()),
            callee: Some("__strlen_avx2".into()),
        };
        assert_eq!(sites, [expected]);
    }

    #[test]
    fn only_the_faulting_thread_counts() {
        let threads = "Thread 2 (Thread 0x7f20 (LWP 12)):\n#0  0x7f01 in _int_free () from /lib/libc.so.6\n\
                       Thread 1 (Thread 0x7f10 (LWP 11)):\n#0  0x7f02 in draw ()\n#1  0x7f03 in exit ()\n";
        assert_eq!(signs(&format!("Thread 2 \"a\" received signal SIGSEGV\n(gdb) t a a bt\n{threads}")), ["allocator"]);
        assert_eq!(signs(&format!("[Switching to Thread 0x7f10 (LWP 11)]\n{threads}")), ["exit"]);
        assert_eq!(signs(threads), ["exit"]);
        let dump = "Stack trace of thread 11:\n#0  0x7f02 draw (a + 0x2)\nStack trace of thread 12:\n#0  0x7f01 free (libc.so.6 + 0x1)\n";
        assert!(signs(dump).is_empty());
    }

    #[test]
    fn a_crash_handlers_own_frames_are_skipped() {
        let text =
            "#0  0x7f01 in malloc ()\n#1  0x7f02 in on_crash ()\n#2  <signal handler called>\n#3  0x7f03 in draw ()\n";
        assert!(signs(text).is_empty());
        assert_eq!(read::<CrashSite>(text)[0].function.as_deref(), Some("draw"));
    }

    #[test]
    fn a_table_with_addresses_is_no_backtrace() {
        for table in [
            "rates [0x0]:\nbits [0x0]:\n",
            "mask[0x0]\nmode[0x560]\n",
            "SSDT @ 0x0000000000000000\nFACP @ 0x00000000bffe1000\n",
            "#0 0x00000000 unused\n#1 0x00000010 input\n",
        ] {
            assert_eq!((signs(table), read::<CrashSite>(table)), (vec![], vec![]), "{table}");
        }
        assert_eq!(signs("@ 0x0 (unknown)\n@ 0x401136 main\n"), ["null-call"]);
    }

    #[test]
    fn unloading_a_plugin_is_no_exit() {
        assert!(
            signs(
                "#0  0x7f01 in Pool::~Pool() ()\n#1  0x7f02 in __cxa_finalize ()\n#2  0x7f03 in _dl_close_worker ()\n"
            )
            .is_empty()
        );
    }
}
