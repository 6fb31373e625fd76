//! A line as the patterns see it: with its escapes undone, and a way back to where each character stood.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::fold_char;

/// Escapes with a fixed spelling.
const SPELLINGS: &[(&str, char)] = &[
    ("&quot;", '"'),
    ("&apos;", '\''),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&amp;", '&'),
    ("&nbsp;", ' '),
    ("#012", '\n'),
    ("#015", '\n'),
    ("#011", '\t'),
    ("<br>", '\n'),
    ("<br/>", '\n'),
    ("<br />", '\n'),
    ("␣", ' '),
];

/// How a colour code starts once its first character has been spelt out.
const SPELT_COLOURS: &[&str] = &["\\x1b[", "\\u001b[", "\\033[", "\\e[", "#033[", "^[["];

/// More backslashes than any nesting of JSON in JSON puts before a character.
const MAX_BACKSLASHES: usize = 15;

pub(crate) struct Line<'a> {
    /// Without control sequences: they split words, and a window title holds the user and the host.
    pub text: Cow<'a, str>,
    /// None if `text` spells itself.
    unescaped: Option<Unescaped>,
}

struct Unescaped {
    plain: String,
    /// The offsets in `plain` and in the text after each escape. From one to the next, the two run alike.
    offsets: Vec<(usize, usize)>,
}

impl Unescaped {
    fn written(&self, at: usize) -> usize {
        let (plain, written) = self.offsets[self.offsets.partition_point(|&(plain, _)| plain <= at) - 1];
        written + (at - plain)
    }
}

impl<'a> Line<'a> {
    pub fn new(raw: &'a str) -> Self {
        let is_usual =
            |byte: u8| matches!(byte, b' '..=b'~' | b'\t' | b'\n') & !matches!(byte, b'\\' | b'%' | b'&' | b'#');
        if raw.bytes().fold(true, |all, byte| all & is_usual(byte)) && !raw.contains("<br") && !raw.contains("^[") {
            return Self { text: raw.into(), unescaped: None };
        }
        let text = if raw.contains('\x1b') { Cow::Owned(without_control_sequences(raw)) } else { raw.into() };
        Self { unescaped: Some(unescape(&text)), text }
    }

    /// What the line spells. It holds a line end for each one that was escaped.
    pub fn plain(&self) -> &str {
        self.unescaped.as_ref().map_or(&self.text, |unescaped| &unescaped.plain)
    }

    /// Where a part of [`plain`](Self::plain) stands in `text`.
    pub fn written(&self, span: &Range<usize>) -> Range<usize> {
        self.unescaped.as_ref().map_or(span.clone(), |it| it.written(span.start)..it.written(span.end))
    }

    /// How the ASCII character at this offset of [`plain`](Self::plain) was written.
    pub fn spelling(&self, at: usize) -> &str {
        &self.text[self.written(&(at..at + 1))]
    }
}

fn unescape(text: &str) -> Unescaped {
    let (mut plain, mut offsets) = (String::with_capacity(text.len()), vec![(0, 0)]);
    // In `C:\Users\tom\new`, no backslash starts an escape.
    let (mut at, mut is_in_windows_path) = (0, false);
    loop {
        let is_itself =
            |byte: &u8| matches!(byte, b' '..=b'~') && !matches!(byte, b'\\' | b'%' | b'&' | b'#' | b'<' | b'^');
        let (same, rest) = text[at..].split_at(text[at..].bytes().take_while(is_itself).count());
        plain.push_str(same);
        let Some(first) = rest.chars().next() else { return Unescaped { plain, offsets } };
        is_in_windows_path = is_in_windows_path && !same.contains(['"', '\'', ';']);
        is_in_windows_path |= first == '\\' && ends_with_drive(&plain);
        let (c, len) = match first {
            '\\' if is_in_windows_path && !rest.starts_with("\\\"") => None,
            '\\' | '%' | '&' | '#' | '<' | '^' | '␣' | '⟦' => escape(rest),
            _ => None,
        }
        .unwrap_or((Some(first), first.len_utf8()));
        let c = c.and_then(fold_char);
        plain.extend(c);
        at += same.len() + len;
        if c.map_or(0, char::len_utf8) != len {
            offsets.push((plain.len(), at));
        }
    }
}

fn ends_with_drive(text: &str) -> bool {
    let mut bytes = text.bytes().rev();
    bytes.next() == Some(b':')
        && bytes.next().is_some_and(|letter| letter.is_ascii_alphabetic())
        && bytes.next().is_none_or(|before| !before.is_ascii_alphanumeric())
}

/// The character that the escape at the start of `text` stands for, if any, and the escape's length.
fn escape(text: &str) -> Option<(Option<char>, usize)> {
    if let Some((spelling, c)) = SPELLINGS.iter().find(|(spelling, _)| text.starts_with(spelling)) {
        return Some((Some(*c), spelling.len()));
    }
    let slashes = text.bytes().take(MAX_BACKSLASHES).take_while(|&byte| byte == b'\\').count();
    let last = &text[slashes.saturating_sub(1)..];
    let ending_at = |c: Option<char>, rest: &str| Some((c, text.len() - rest.len()));
    if let Some(code) = SPELT_COLOURS.iter().find_map(|start| last.strip_prefix(start)) {
        return ending_at(None, code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m')?);
    }
    let numbered = |start: &str, radix: u32, end: char| {
        let digits = last.strip_prefix(start)?;
        let rest = digits.trim_start_matches(|c: char| c.is_digit(radix));
        ending_at(Some(number(&digits[..digits.len() - rest.len()], radix)?), rest.strip_prefix(end)?)
    };
    match last.as_bytes() {
        [b'\\', b'n' | b'r', ..] => ending_at(Some('\n'), &last[2..]),
        [b'\\', b't', ..] => ending_at(Some('\t'), &last[2..]),
        [b'\\', same @ (b'"' | b'\'' | b'/' | b' '), ..] => ending_at(Some(char::from(*same)), &last[2..]),
        [b'\\', b'u', ..] => ending_at(Some(number(last.get(2..6)?, 16)?), &last[6..]),
        [b'\\' | b'%', ..] => escaped_bytes(last).and_then(|(c, rest)| ending_at(Some(c), rest)),
        _ => numbered("&#x", 16, ';').or_else(|| numbered("&#", 10, ';')).or_else(|| numbered("⟦U+", 16, '⟧')),
    }
}

fn number(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

/// One character whose bytes are written as `%2F`, `\x2f` or `\057`.
fn escaped_bytes(mut rest: &str) -> Option<(char, &str)> {
    let mut bytes = [0; 4];
    for len in 1..=bytes.len() {
        let (digits, radix) = match rest.as_bytes() {
            [b'%', ..] => (1..3, 16),
            [b'\\', b'x', ..] => (2..4, 16),
            [b'\\', ..] => (1..4, 8),
            _ => return None,
        };
        bytes[len - 1] = u8::from_str_radix(rest.get(digits.clone())?, radix).ok()?;
        rest = &rest[digits.end..];
        if let Ok(text) = str::from_utf8(&bytes[..len]) {
            return Some((text.chars().next()?, rest));
        }
    }
    None
}

fn without_control_sequences(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\x1b') {
        text.push_str(before);
        rest = if let Some(parameters) = after.strip_prefix('[') {
            let last = parameters.trim_start_matches(|c| ('0'..='?').contains(&c));
            last.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(last)
        } else if after.starts_with(']') {
            let end = after.trim_start_matches(|c| !matches!(c, '\x07' | '\x1b' | '\n'));
            end.strip_prefix('\x07').or(end.strip_prefix("\x1b\\")).unwrap_or(end)
        } else {
            after.strip_prefix("(B").unwrap_or(after)
        };
    }
    text + rest
}
