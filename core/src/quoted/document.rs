//! The signs in the lines around a line: it hangs under a changelog's heading, lies in a diff, is echoed source, and so on.

use super::code::{self, Position};
use super::sentence::is_label;
use super::signs::Signs;
use crate::facts::Voice;
use crate::segment::{Cursor, Rows};
use crate::text::{says, starts_with_words};

/// How far above a line the start of its block is sought.
const BLOCK_ROWS: usize = 120;

/// How many rows on each side show whether a line stands among source code.
const NEAR_ROWS: usize = 10;

/// Less than the context that every segment has, so that no answer depends on where segments are cut.
const REACH_BYTES: usize = 16 * 1024;

/// `man` indents its text this far.
const MANUAL_INDENT: usize = 7;

const BULLETS: &[&str] = &["- ", "* ", "+ ", "• "];

/// How an entry of a changelog or a commit's subject starts. The first three need no bullet before them.
const CHANGES: &[&str] = &[
    "fix",
    "fixes",
    "fixed",
    "avoid",
    "avoids",
    "prevent",
    "prevents",
    "handle",
    "address",
    "resolve",
    "resolved",
    "work around",
    "don't",
    "do not",
    "add",
    "added",
    "improve",
    "improved",
    "retry",
    "revert",
];

/// A table of error codes has a column that explains them.
const EXPLAINING: &[&str] = &["description", "meaning", "cause", "causes", "explanation", "solution"];
const EXPLAINING_ZH: &[&str] = &["含义", "说明", "描述", "原因"];

/// What the lines around a line make of all that it says.
pub(super) fn voice(signs: &Signs, rows: &Rows, line: Cursor) -> Voice {
    if line.origin.logger.is_some() && !line.text.starts_with([' ', '\t']) {
        return Voice::Printed;
    }
    let is_quoted = is_in_block(signs, line)
        || is_in_diff(line)
        || is_in_listed_patterns(signs, line)
        || is_in_table_of_codes(line)
        || is_in_cut_literal(rows, line)
        || is_in_notebook_source(rows, line.row)
        || is_in_roff(rows, line.row);
    match is_quoted {
        true => Voice::Quoted,
        false if is_echoed(line) => Voice::Code,
        false => Voice::Printed,
    }
}

/// The white space before the message, without the one space that ends a prefix.
fn indent(line: Cursor) -> usize {
    let prefix = &line.text[..line.start];
    let bare = prefix.trim_end();
    (prefix.len() - bare.len()).saturating_sub(usize::from(!bare.is_empty()))
}

fn after_bullet(line: &str) -> Option<&str> {
    BULLETS.iter().find_map(|bullet| line.strip_prefix(bullet))
}

fn starts_with_label(line: &str) -> bool {
    !line.starts_with('"') && line.split(' ').next().is_some_and(is_label)
}

/// Whether a line tells of a change to a program, as `- nfs: fix a crash` and `3f1a2c0 Avoid a crash` do.
pub(super) fn is_change(line: &str) -> bool {
    let is_commit = |(id, _): &(&str, &str)| (7..=40).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_hexdigit());
    let Some(mut entry) = after_bullet(line).or_else(|| line.split_once(' ').filter(is_commit).map(|(_, rest)| rest))
    else {
        return CHANGES[..3].iter().any(|verb| starts_with_words(line, verb))
            || line.starts_with("fix(")
            || line.starts_with("修复");
    };
    // The part of the program, or the number of a bug, may come first.
    for _ in 0..3 {
        if CHANGES.iter().any(|verb| starts_with_words(entry, verb)) || entry.starts_with("修复") {
            return true;
        }
        let is_tag = |(tag, _): &(&str, &str)| tag.ends_with([':', ']', ')']) || tag.starts_with('#');
        let Some((_, rest)) = entry.split_once(' ').filter(is_tag) else { break };
        entry = rest;
    }
    false
}

/// Whether a line is indented or listed under the start of a changelog's entry, a manual's section, a comment or a
/// docstring.
fn is_in_block(signs: &Signs, line: Cursor) -> bool {
    let is_inside = |line: Cursor| indent(line) > 0 || line.message().starts_with(['-', '*', '+', '•']);
    if !is_inside(line) {
        return false;
    }
    // The least indentation so far of any line, and of those without a bullet.
    let (mut depth, mut text_depth) = (usize::MAX, usize::MAX);
    let mut may_be_in_comment = true;
    let mut below = line;
    // Doxygen's `\return` is cleaned like an escaped line end, so only the first line of each row counts.
    for above in line.preceding_within(BLOCK_ROWS).filter(|above| above.part == 0) {
        depth = depth.min(indent(below));
        if after_bullet(below.message()).is_none() && !below.message().starts_with("--") {
            text_depth = text_depth.min(indent(below));
        }
        let (text, own) = (above.message(), indent(above));
        let is_parent = text_depth > own && (signs.is_heading(text) || signs.is_heading(above.text.trim_start()))
            || depth > own && after_bullet(text).is_some() && is_change(text)
            || depth >= own + MANUAL_INDENT && signs.is_section(text);
        may_be_in_comment = may_be_in_comment && !(text.contains('*') && text.contains("*/"));
        // Cleaning takes the stars of `/**` for Markdown's.
        let opens_comment =
            may_be_in_comment && (text.starts_with("/*") || text == "/" && below.message().starts_with('*'));
        let opens_docstring = may_be_in_comment && depth >= own && starts_docstring(above);
        if is_parent || opens_comment || opens_docstring {
            return true;
        }
        may_be_in_comment = may_be_in_comment && !(text.contains('"') && text.contains("\"\"\""));
        if !is_inside(above) {
            break;
        }
        below = above;
    }
    starts_docstring(line)
}

/// Python also prints three quotation marks around a worker's traceback, but not below a `def`.
fn starts_docstring(line: Cursor) -> bool {
    let is_open = |text: &str| !text.contains("\"\"\"");
    line.message().trim_start_matches('r').strip_prefix("\"\"\"").is_some_and(is_open)
        && line.preceding_within(1).any(|above| above.message().ends_with(':') && indent(above) < indent(line))
}

/// Whether a line is among as many lines as the `@@ -1,4 +1,5 @@` above it announces.
fn is_in_diff(line: Cursor) -> bool {
    let (mut old, mut new, mut depth) = (0, 0, usize::MAX);
    for (index, above) in std::iter::once(line).chain(line.preceding_within(BLOCK_ROWS)).enumerate() {
        let text = above.message();
        if let Some((ranges, _)) = text.strip_prefix("@@ -").and_then(|rest| rest.split_once(" @@")) {
            let mut sizes =
                ranges.split(' ').map(|range| range.split_once(',').map_or(Ok(1), |(_, size)| size.parse()));
            let mut holds = |lines: usize| sizes.next().is_some_and(|size| size.is_ok_and(|size: usize| lines <= size));
            return index > 0 && depth > indent(above) && holds(old) && holds(new);
        } else if text.starts_with('+') {
            new += 1;
        } else if text.starts_with('-') {
            old += 1;
        } else if indent(above) > 0 {
            (old, new, depth) = (old + 1, new + 1, depth.min(indent(above)));
        } else {
            break;
        }
    }
    false
}

/// Whether a line is an item in a setting's list of texts to look for.
fn is_in_listed_patterns(signs: &Signs, line: Cursor) -> bool {
    let is_item = |line: &Cursor| line.message().starts_with(['-', '"', '\'']) && !line.message().ends_with([':', '[']);
    is_item(&line)
        && line
            .preceding_within(BLOCK_ROWS)
            .find(|above| !is_item(above))
            .is_some_and(|key| signs.is_pattern_key(key.message()))
}

/// Whether a line is a row of a Markdown table that explains messages.
fn is_in_table_of_codes(line: Cursor) -> bool {
    if !line.message().starts_with('|') {
        return false;
    }
    let table = line.preceding_within(BLOCK_ROWS).map(Cursor::message).take_while(|row| row.starts_with('|'));
    let header = table.skip_while(|row| !row.contains('-') || !row.bytes().all(|byte| b"|-: ".contains(&byte))).nth(1);
    header.is_some_and(|header| header.split('|').any(|cell| says(cell, EXPLAINING, EXPLAINING_ZH)))
}

/// Whether a line is the rest of a string in source code, which cleaning has cut at an escaped line end.
fn is_in_cut_literal(rows: &Rows, line: Cursor) -> bool {
    let Some(first) = rows.cursors(line.row).next().filter(|first| first.part != line.part) else { return false };
    let text = first.message();
    let Position::Literal { at } = code::position(text) else { return false };
    memchr::memmem::find(rows.raw(line.row), b"\\n").is_some()
        && (code::takes_literal(&text[..at], &text[at..]) || code::may_be_code(&text[..at]) && is_among_code(first))
}

/// The rows above and below one as they were given, nearest first.
fn raw_rows<'a>(rows: &'a Rows, row: usize, others: impl Iterator<Item = usize>) -> impl Iterator<Item = &'a [u8]> {
    let start = rows.rows[row].bytes.start;
    let is_near =
        move |other: &usize| rows.rows.get(*other).is_some_and(|it| it.bytes.start.abs_diff(start) < REACH_BYTES);
    others.take_while(is_near).map(|other| rows.raw(other))
}

/// Whether a row is one of the strings of a notebook cell's `source`.
fn is_in_notebook_source(rows: &Rows, row: usize) -> bool {
    let strings = raw_rows(rows, row, (0..=row).rev()).map(<[u8]>::trim_ascii).take_while(|raw| raw.starts_with(b"\""));
    let key = strings.take(4 * BLOCK_ROWS).find(|raw| raw.ends_with(b"\": ["));
    key.is_some_and(|key| key == b"\"source\": [")
}

/// Whether requests such as `.TP` and `.B` show a row to be in the source of a manual page.
fn is_in_roff(rows: &Rows, row: usize) -> bool {
    let is_request = |raw: &&[u8]| match raw {
        [b'.', first, second, ..] => {
            first.is_ascii_uppercase() && (second.is_ascii_uppercase() || second.is_ascii_whitespace())
        }
        _ => false,
    };
    let above = raw_rows(rows, row, (0..row).rev()).take(NEAR_ROWS);
    above.chain(raw_rows(rows, row, row..).take(NEAR_ROWS)).filter(is_request).count() >= 2
}

/// Whether a traceback or a compiler shows the line as the source of an error.
fn is_echoed(line: Cursor) -> bool {
    let text = line.message();
    if indent(line) == 0 && !text.contains(" | ") || starts_with_label(text) {
        return false;
    }
    let is_frame = |above: Cursor| is_python_frame(above.message()) && indent(above) < indent(line);
    let is_underline = |below: Cursor| {
        let marks = below.message().strip_prefix('|').unwrap_or_default().trim_start();
        marks.starts_with(['^', '~']) && code::without_gutter(text) != text
    };
    !is_python_frame(text) && line.preceding_within(1).take(1).any(is_frame)
        || line.following_within(1).take(1).any(is_underline)
}

fn is_python_frame(line: &str) -> bool {
    // Code that was typed or frozen has no source to show.
    line.starts_with("File \"") && !line.starts_with("File \"<") && line.contains("\", line ") && line.contains(", in ")
}

/// Whether the lines near a line are source code, with no output among them.
pub(super) fn is_among_code(line: Cursor) -> bool {
    let near = line.preceding_within(NEAR_ROWS).take(NEAR_ROWS).chain(line.following_within(NEAR_ROWS).take(NEAR_ROWS));
    let (mut statements, mut likely) = (0, 0);
    for text in near.filter(|near| near.part == 0).map(Cursor::message) {
        // A JVM's report starts each line as a comment does, whatever stands above it.
        if starts_with_label(text)
            || is_python_frame(text)
            || text.starts_with("at ")
            || text.contains("Java Runtime Environment")
        {
            return false;
        }
        let is_statement = code::is_statement(text) || ["import ", "assert "].iter().any(|word| text.starts_with(word));
        statements += usize::from(is_statement);
        likely += usize::from(is_statement || code::looks_like_code(text));
    }
    statements >= 1 && likely >= 2
}
