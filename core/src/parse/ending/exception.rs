//! The line that names an exception, in Python, Java and JavaScript: `KeyError: 'labels'`.

use crate::facts::Fact;
use crate::facts::story::StoryEnding;
use crate::segment::Cursor;

/// Exceptions that only say that another process failed.
const RELAYS: &[&str] = &[
    "BrokenProcessPool",
    "CalledProcessError",
    "ChildFailedError",
    "EngineDeadError",
    "ProcessExitedException",
    "ProcessRaisedException",
    "SignalException",
    "SystemExit",
];
const RELAYING_WORDS: &[&str] = &[
    "See root cause above",
    "Error compiling objects for extension",
    "Error building extension",
    "exited unexpectedly",
];

/// How many lines a wrapped message may cover, and how wide a line must be to have been wrapped.
const WRAPPED_LINES: usize = 4;
const MIN_WRAP_WIDTH: usize = 60;

/// A program that logs this many routine lines, among the next few after an exception, has caught it.
const ROUTINE_LINES: usize = 3;
const LINES_TRIED: usize = 24;

/// A dying process closes its own progress bars, so it takes this many to show another one at work.
const SUCCESSOR_BARS: usize = 4;

/// The dotted name that `text` starts with, if a colon or nothing follows it.
pub(super) fn name(text: &str) -> Option<&str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"._$".contains(c)).unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let is_complete = rest.is_empty() || rest.starts_with(':') && !rest.starts_with("::") || rest.starts_with(" [ERR_");
    (is_complete && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !name.ends_with('.'))
        .then_some(name)
}

pub(super) fn is_exception_name(name: &str) -> bool {
    // NCCL's `ncclSystemError` is a line of another exception's message.
    name != "Error"
        && !name.starts_with("nccl")
        && ["Error", "Exception", "KeyboardInterrupt", "ExceptionGroup"].iter().any(|suffix| name.ends_with(suffix))
}

/// The ending that `text`, a slice of `line`, names.
pub(super) fn ending(line: Cursor, text: &str, is_uncaught: bool) -> Fact {
    let class = name(text).and_then(|name| name.rsplit('.').next()).unwrap_or_default();
    let (mut message, mut place, mut above) = (text.to_owned(), line.place(text), line);
    for next in rest_of_message(line, text) {
        // A terminal wraps in the middle of a word, and leaves lines of one width.
        if above.text.len() % 20 != 0 || message.ends_with(':') {
            message.push(' ');
        }
        message.push_str(next.message());
        place = place.continued_at(next.place(next.message()));
        above = next;
    }
    let is_cancelled = matches!(class, "KeyboardInterrupt" | "SignalException");
    let ending = StoryEnding {
        kind: if is_cancelled { "cancelled" } else { "exception" }.into(),
        is_relayed: Some(RELAYS.contains(&class) || RELAYING_WORDS.iter().any(|words| message.contains(words))),
        may_go_on: Some(!is_uncaught),
        has_successor: Some(progress_goes_on(line)),
        message: Some(message),
        ..StoryEnding::default()
    };
    Fact::new(ending, place)
}

/// The lines that finish a message which starts on the next line, or which a wrap cut inside its brackets.
fn rest_of_message<'a>(line: Cursor<'a>, text: &str) -> Vec<Cursor<'a>> {
    let mut following = line.following_within(WRAPPED_LINES);
    if name(text).is_some_and(|name| &text[name.len()..] == ":") {
        return following.next().filter(|next| next.message().starts_with(char::is_alphabetic)).into_iter().collect();
    }
    let depth = |text: &str| text.matches(['(', '[']).count() as i64 - text.matches([')', ']']).count() as i64;
    let (mut open, mut width, mut rest) = (depth(text), line.text.len(), Vec::new());
    while open > 0 {
        let Some(next) = following.next().filter(|_| width >= MIN_WRAP_WIDTH) else { return Vec::new() };
        (open, width) = (open + depth(next.message()), next.text.len());
        rest.push(next);
    }
    rest
}

/// Whether the lines below show a program at its ordinary work, such as a server that answers requests.
pub(super) fn goes_on(line: Cursor) -> bool {
    let mut routine = 0;
    for next in line.following_within(LINES_TRIED) {
        let text = next.text.to_ascii_lowercase();
        if ["shut", "exit", "stopp", "terminat", "kill", "abort"].iter().any(|word| text.contains(word)) {
            return false;
        }
        routine += usize::from(next.text.contains("INFO") || text.contains("\" 200"));
    }
    routine >= ROUTINE_LINES
}

/// Whether progress bars follow. Other output may have waited in the dead process's buffer, but a bar is written at once.
fn progress_goes_on(line: Cursor) -> bool {
    let bars = line.following_within(LINES_TRIED).filter(|next| next.row != line.row && next.text.contains("%|"));
    let mut rows: Vec<usize> = bars.map(|bar| bar.row).collect();
    rows.dedup();
    rows.len() >= SUCCESSOR_BARS
}
