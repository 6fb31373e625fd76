//! Reads the value after a secret's name, in whatever way it is quoted.

use std::ops::Range;

use super::Line;
use super::kind::Kind;
use super::table::Table;

/// No setting's name is longer, so what follows a separator is looked at only this far.
const NAME_BYTES: usize = 64;

/// The text of the value that starts at `start` in the plain line.
pub(super) fn read(table: &Table, line: &Line, start: usize) -> Range<usize> {
    let rest = &line.plain().as_bytes()[start..];
    let opening = table.of_kind(Kind::Opening).find_map(|regex| regex.find(rest)).filter(|found| !found.is_empty());
    match opening {
        Some(opening) => quoted(line, line.plain().floor_char_boundary(start + opening.end())),
        None => bare(line, start),
    }
}

/// It ends at a mark that is spelt like the opening one, so `\"` closes `\"` but not `"`. A value that was cut off
/// ends with its line.
fn quoted(line: &Line, start: usize) -> Range<usize> {
    let plain = line.plain().as_bytes();
    let Some(opening) = start.checked_sub(1).filter(|&at| plain[at].is_ascii()) else { return bare(line, start) };
    let is_closing = |&at: &usize| line.spelling(at) == line.spelling(opening);
    let mut marks = memchr::memchr_iter(plain[opening], &plain[start..]).map(|at| start + at).filter(is_closing);
    match marks.next() {
        // A shell joins `"a"b` and `'it'\''s'` into one word.
        Some(end) if end > start && plain.get(end + 1).is_some_and(|&next| next.is_ascii_alphanumeric()) => {
            start..bare(line, end + 1).end
        }
        Some(end) => start..end,
        None => start..memchr::memchr(b'\n', &plain[start..]).map_or(plain.len(), |len| start + len),
    }
}

/// A password may hold any punctuation, so a mark ends it only where the next setting or the end of a string follows.
fn bare(line: &Line, start: usize) -> Range<usize> {
    let plain = line.plain();
    let bytes = plain.as_bytes();
    let is_end = |&at: &usize| {
        let rest = &bytes[at + 1..bytes.len().min(at + NAME_BYTES)];
        let is_last = rest.first().is_none_or(|next| next.is_ascii_whitespace() || !next.is_ascii());
        match bytes[at] {
            b' ' | b'\t' | b'\n' => !line.spelling(at).starts_with(['%', '␣']) && line.spelling(at) != "\\ ",
            b'"' | b'\'' | b'`' => is_last || b",;:)]}>/\"'".contains(&rest[0]),
            b',' | b';' | b'&' if line.spelling(at).starts_with('%') => false,
            b',' | b';' | b'&' => is_last || b"\"'".contains(&rest[0]) || starts_with_setting(rest, bytes[at] == b';'),
            b'<' => rest.starts_with(b"/"),
            // Chinese prose follows without a space.
            byte => byte >= 0xe0 && at > start && bytes[at - 1].is_ascii_alphanumeric(),
        }
    };
    let mut value = &plain[start..(start..bytes.len()).find(is_end).unwrap_or(bytes.len())];
    for (opening, closing) in [('(', ')'), ('{', '}'), ('[', ']'), ('(', ')')] {
        if !value.contains(opening) {
            value = value.trim_end_matches(closing);
        }
    }
    start..start + value.len()
}

/// `sslmode=require`, or a connection string's `User Id=sa`.
fn starts_with_setting(text: &[u8], allows_spaces: bool) -> bool {
    let is_name = |byte: &&u8| byte.is_ascii_alphabetic() || b"_-.".contains(byte) || allows_spaces && **byte == b' ';
    let len = text.iter().take_while(is_name).count();
    len > 0 && text.get(len) == Some(&b'=')
}
