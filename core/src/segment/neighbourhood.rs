//! What the rows around a row show about it for certain: it lies in a journal's entry or a notebook, or goes on with
//! the message above.

use memchr::memmem;

use super::Rows;
use super::splitter::NEAR_BYTES;
use crate::limits::LINE_BYTES;
use crate::text::journal::Entry;
use crate::text::{Line, Origin, decode_line, read_line, read_text};

/// How many rows on each side a prefix or a width is learned from.
const NEAR_ROWS: usize = 8;

/// The journal indents the further lines of a message past its time, host and tag.
const MIN_HANGING_INDENT: &[u8] = &[b' '; 20];

impl Rows<'_> {
    /// The rows above, nearest first, as far as any segment that reads `row` holds them.
    pub(super) fn above(&self, row: usize) -> impl Iterator<Item = usize> + Clone {
        let limit = self.rows[row].bytes.start.saturating_sub(NEAR_BYTES);
        (0..row).rev().take_while(move |&above| self.rows[above].bytes.start >= limit)
    }

    /// The nearest rows on both sides, nearest first.
    pub(super) fn around(&self, row: usize) -> impl Iterator<Item = usize> + Clone {
        let start = self.rows[row].bytes.start;
        let by_turns = (0..2 * NEAR_ROWS).map(move |at| match at % 2 {
            0 => row.wrapping_sub(at / 2 + 1),
            _ => row + at / 2 + 1,
        });
        by_turns.filter(move |&near| self.rows.get(near).is_some_and(|it| it.bytes.start.abs_diff(start) <= NEAR_BYTES))
    }

    /// A row's lines without any guess.
    pub(super) fn read_for_certain(&self, row: usize) -> Vec<Line> {
        let (number, first_part) = self.numbers(row);
        let in_context = self.in_journal_entry(row).or_else(|| self.in_notebook(row)).or_else(|| self.hanging(row));
        match in_context {
            Some((text, origin)) => read_text(&text, origin, number, first_part),
            None => read_line(self.raw(row), number, first_part),
        }
    }

    /// The journal's entry that covers a row, with the offset at which it starts.
    pub(super) fn entry(&self, row: usize) -> Option<(usize, &Entry)> {
        if self.boot_fields().is_empty() {
            return None;
        }
        let first = [row].into_iter().chain(self.above(row)).find(|&first| Entry::may_start_with(self.raw(first)))?;
        let (start, bytes) = (self.rows[first].bytes.start, &self.segment.bytes);
        let parse = || Entry::parse(&bytes[start..bytes.len().min(start + LINE_BYTES)]).map(Box::new);
        let entry = self.cache(first).entry.get_or_init(parse).as_deref()?;
        (self.rows[row].bytes.start < start + entry.len).then_some((start, entry))
    }

    /// Only the message is text. The other fields say who wrote it.
    fn in_journal_entry(&self, row: usize) -> Option<(String, Origin)> {
        let (start, entry) = self.entry(row)?;
        let own = &self.rows[row].bytes;
        let shared = own.start.max(start + entry.message.start)..own.end.min(start + entry.message.end);
        let text = match &entry.decoded {
            _ if shared.is_empty() => String::new(),
            Some(message) => message.clone(),
            None => decode_line(&self.segment.bytes[shared]).into_owned(),
        };
        Some((text, entry.origin.clone()))
    }

    /// A notebook keeps each text as a list of its lines. Those that a cell printed are opened.
    fn in_notebook(&self, row: usize) -> Option<(String, Origin)> {
        let is_string = |row: usize| {
            let text = self.raw(row).trim_ascii();
            self.raw(row).starts_with(b" ")
                && text.starts_with(b"\"")
                && (text.ends_with(b"\",") || text.ends_with(b"\""))
        };
        if !is_string(row) {
            return None;
        }
        let text = self.raw(row).trim_ascii();
        // The traceback ends with the same words.
        let is_traceback = |near: usize| self.raw(near).trim_ascii() == b"\"traceback\": [";
        if text.starts_with(b"\"evalue\":") && self.around(row).any(is_traceback) {
            return Some((String::new(), Origin::default()));
        }
        let line = serde_json::from_slice(text.strip_suffix(b",").unwrap_or(text)).ok()?;
        let key = self.above(row).find(|&above| !is_string(above)).map(|above| self.raw(above).trim_ascii());
        match key {
            Some(b"\"text\": [" | b"\"traceback\": [" | b"\"text/plain\": [") | None => Some((line, Origin::default())),
            Some(_) => None,
        }
    }

    /// A further line of a message in the journal has the writer of the first.
    fn hanging(&self, row: usize) -> Option<(String, Origin)> {
        let is_indented = |row: usize| self.raw(row).starts_with(MIN_HANGING_INDENT);
        let first = self.above(row).take_while(|_| is_indented(row)).find(|&above| !is_indented(above))?;
        memmem::find(self.raw(first), b": ")?;
        let line = read_line(self.raw(first), 0, 0).into_iter().next()?;
        let indent = self.raw(row).iter().take_while(|&&byte| byte == b' ').count();
        let is_aligned = line.origin.logger.is_some() && line.origin.host.is_some() && indent + 2 >= line.start;
        is_aligned.then(|| (decode_line(self.raw(row)).into_owned(), line.origin))
    }
}
