//! Bytes to lines: encodings, markup and prefixes are dealt with here, so that nothing later sees them.

mod clean;
mod decode;
mod envelope;
pub(crate) mod frame;
pub(crate) mod header;
pub(crate) mod journal;
mod prefix;
pub(crate) mod record;
mod squeeze;
mod time;
#[cfg(feature = "compile")]
mod toml_file;
mod words;
mod writer;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use clean::{clean, fold_char, is_clean};
pub use decode::{Transcoder, decode, decode_unicode};
pub(crate) use decode::{line as decode_line, without_mark};
pub(crate) use prefix::{host_name, hosts as prefix_hosts, skip as skip_prefixes, starts_like_a_host};
pub(crate) use squeeze::{is_quote, skeleton, skeleton_onto, squeeze, without_hex_digits, zero_digit};
pub(crate) use time::{Stamp, ctime_stamp, elapsed};
#[cfg(feature = "compile")]
pub use toml_file::{TomlError, from_toml};
pub(crate) use words::{is_han, says, starts_with_words};
pub(crate) use writer::{Writer, writer_of};

/// Who wrote a line and when, as far as its prefixes say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub host: Option<String>,
    pub rank: Option<u32>,
    /// The syslog tag, or `kernel`.
    pub logger: Option<String>,
    pub pid: Option<u32>,
    /// Wall-clock times, outermost prefix first.
    pub stamps: Vec<Stamp>,
    /// Whole seconds since boot.
    pub uptime: Option<i64>,
}

impl Origin {
    /// A line that names no host may come from any.
    pub fn may_share_host(&self, other: &Self) -> bool {
        agree(self.host.as_ref(), other.host.as_ref())
    }

    pub fn may_share_process(&self, other: &Self) -> bool {
        self.may_share_host(other) && agree(self.rank, other.rank)
    }

    /// The innermost time, for display.
    pub fn time(&self) -> Option<String> {
        self.stamps.last().map(Stamp::to_string).or_else(|| self.uptime.map(|seconds| format!("[{seconds} s]")))
    }

    pub fn is_kernel(&self) -> bool {
        self.logger.as_deref() == Some("kernel")
    }
}

fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_none() || b.is_none() || a == b
}

/// A cleaned line. One line of the input holds several where its line ends were escaped.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// Counts from 1 in the input as given.
    pub number: u64,
    /// Orders the lines that share a number.
    pub part: u32,
    /// The line with its prefixes, as evidence quotes it.
    pub text: String,
    /// Where the message starts in `text`.
    pub start: usize,
    /// How many bytes before `start` were taken for a prefix by a guess.
    pub guessed: usize,
    /// Whether it stood in the right one of two panes.
    pub is_right_pane: bool,
    pub origin: Origin,
}

impl Line {
    /// The line without prefixes or surrounding white space.
    pub fn message(&self) -> &str {
        &self.text[self.start..]
    }

    /// Makes this part of the message the message, after the prefixes that it has itself.
    pub fn narrow_to(&mut self, part: Range<usize>) {
        self.text.truncate(self.start + part.end);
        let peeled = prefix::peel(&self.text[self.start + part.start..], &self.origin);
        let (start, mut origin) = (self.text.len() - peeled.message.len(), peeled.origin);
        origin.stamps.dedup();
        self.guessed += start - self.start;
        (self.start, self.origin) = (start, origin);
    }
}

/// Whether a character is visible text, which cannot steer a terminal.
pub(crate) fn is_printable(c: char) -> bool {
    fold_char(c).is_some_and(|plain| !plain.is_control())
}

/// Whether text is as safe to show as a cleaned line.
pub(crate) fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) || text.chars().all(|c| c == '\t' || is_printable(c))
}

/// One line of the input as evidence would quote it, with `⏎` for each line end that was escaped inside it.
pub fn plain_line(bytes: &[u8]) -> String {
    read_line(bytes, 0, 0).into_iter().map(|line| line.text).collect::<Vec<_>>().join(" ⏎ ")
}

/// Cleans one line of the input. Its parts are numbered from `first_part`.
pub(crate) fn read_line(bytes: &[u8], number: u64, first_part: u32) -> Vec<Line> {
    let decoded = decode::line(bytes);
    let (content, origin) = match envelope::open(&decoded) {
        Some((content, origin)) => (content.into(), origin),
        None => (decoded, Origin::default()),
    };
    read_text(&content, origin, number, first_part)
}

/// Whether [`read_line`] opens this line as a record of Docker or of the journal.
pub(crate) fn is_envelope(line: &str) -> bool {
    envelope::open(line).is_some()
}

/// The same for text that is decoded, and whose writer may be known.
pub(crate) fn read_text(content: &str, mut origin: Origin, number: u64, first_part: u32) -> Vec<Line> {
    let cleaned = clean::clean(content);
    let unboxed = frame::Boxed::new(&cleaned).map(|boxed| [boxed.before, boxed.inside].concat());
    let (left, right) = match &unboxed {
        Some(text) => (text.as_str(), None),
        None => frame::panes(&cleaned).map_or((&*cleaned, None), |(left, right)| (left, Some(right))),
    };
    let is_single = right.is_none() && !left.contains('\n');
    let left = left.trim_end().split('\n').map(|text| (text, false));
    let right = right.into_iter().flat_map(|text| text.trim_end().split('\n')).map(|text| (text, true));
    let line = |((text, is_right_pane), part): ((&str, bool), u32)| {
        let text = text.trim_end();
        // A continuation belongs to the writer of the line's first part, unless it names its own.
        let unknown = Origin::default();
        let peeled = prefix::peel(text, if is_right_pane { &unknown } else { &origin });
        if part == first_part && !is_single {
            origin = peeled.origin.clone();
        }
        let start = text.len() - if frame::is_edge(peeled.message) { 0 } else { peeled.message.len() };
        Line { number, part, text: text.to_owned(), start, guessed: 0, is_right_pane, origin: peeled.origin }
    };
    let mut lines = Vec::with_capacity(1);
    lines.extend(left.chain(right).zip(first_part..).map(line));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(raw: &[u8]) -> Vec<String> {
        read_line(raw, 1, 0).iter().map(|line| line.message().to_owned()).filter(|m| !m.is_empty()).collect()
    }

    #[test]
    fn escaped_line_ends_split_a_line() {
        for raw in ["one\\ntwo", "one#012two", "one&#10;two", "one<br />two", "one\rtwo", "one\0\0\0two", "one\\x0atwo"]
        {
            assert_eq!(messages(raw.as_bytes()), ["one", "two"], "{raw}");
        }
    }

    #[test]
    fn a_continuation_keeps_its_writer() {
        let lines = read_line(b"Mar  2 10:11:12 gpu7 kernel: one#012two", 1, 0);
        assert_eq!(lines[1].origin.host.as_deref(), Some("gpu7"));
    }

    #[test]
    fn docker_json_gives_the_same_message() {
        assert_eq!(messages(br#"{"log":"[rank1]: \u975e\u6cd5 \"x\"\n","stream":"stderr"}"#), ["非法 \"x\""]);
    }
}
