//! A segment's rows, which are cleaned and read only when asked for.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::Range;

use memchr::{memchr_iter, memmem, memrchr};

use super::splitter::{Segment, piece_len};
use crate::limits::LINE_BYTES;
use crate::text::journal::{BOOT_FIELD, Entry};
use crate::text::{Line, Writer};

/// A line of the input as given, or a piece of one that is past the limit.
pub(crate) struct Row {
    pub bytes: Range<usize>,
    pub number: u64,
    /// Which piece of its line this is.
    pub piece: u32,
    /// If it is one line with the next row, whether a space stood between them.
    pub(super) seam: OnceCell<Option<bool>>,
    pub(super) plain: OnceCell<Plain>,
    cache: OnceCell<Box<Cache>>,
}

/// Where a row's [plain text](Rows::plain_text) is.
#[derive(Clone, Copy)]
pub(super) enum Plain {
    Nowhere,
    AsGiven,
    InCache,
}

/// What has been worked out about a row. A reading is `None` where it equals the one that it was made from.
#[derive(Default)]
pub(super) struct Cache {
    pub cleaned: OnceCell<String>,
    pub certain: OnceCell<Vec<Line>>,
    pub opened: OnceCell<Option<Vec<Line>>>,
    pub peeled: OnceCell<Peeled>,
    pub entry: OnceCell<Option<Box<Entry>>>,
}

/// A row's lines without their learned prefixes.
#[derive(Default)]
pub(super) struct Peeled {
    pub all: Option<Vec<Line>>,
    /// None if that is the same as without all of them.
    pub outermost: Option<Vec<Line>>,
}

/// Where a row's message starts and ends, if finding it takes no more than skipping the prefixes that are listed.
pub(super) type Bare = Option<(usize, usize)>;

/// Shapes whose prefixes are remembered at one time.
const REMEMBERED_SHAPES: usize = 512;

/// More than the rows around an anchor in which a match may lie.
const REMEMBERED_WRITERS: usize = 128;

/// A longer run of blank lines parts what is above and below it no further, so the rest of it gets no rows.
const BLANK_ROWS: usize = 512;

pub(crate) struct Rows<'a> {
    pub segment: &'a Segment,
    pub rows: Vec<Row>,
    /// Set whenever a cursor moves to its neighbours.
    pub was_walked: Cell<bool>,
    /// Set when lines are handed out that the next reading, or the one after it, has in another way.
    pub has_doubts: [Cell<bool>; 2],
    /// The last rows that were looked at as neighbours, each in the slot of its number.
    pub(super) recent: [Cell<Option<(usize, Bare)>>; 32],
    /// The same by the hash of a row's shape, since the rows of one shape have their prefixes in the same places.
    pub(super) by_shape: Vec<Cell<Option<(u64, Bare)>>>,
    /// The last rows whose writers were asked for, each in the slot of its number.
    pub(super) writers: Vec<Cell<Option<(usize, Writer)>>>,
    boot_fields: OnceCell<Vec<usize>>,
}

impl<'a> Rows<'a> {
    pub fn new(segment: &'a Segment) -> Self {
        let mut rows = Vec::with_capacity(segment.bytes.len() / 64);
        let (mut start, mut number, mut piece) = (0, segment.first_line, 0);
        let mut blank_rows = 0;
        while start < segment.bytes.len() {
            let end = start + piece_len(&segment.bytes[start..]);
            let (seam, plain, cache) = Default::default();
            rows.push(Row { bytes: start..end, number, piece, seam, plain, cache });
            (number, piece) = if segment.bytes[end - 1] == b'\n' { (number + 1, 0) } else { (number, piece + 1) };
            blank_rows = if segment.bytes[start..end].trim_ascii_start().is_empty() { blank_rows + 1 } else { 0 };
            start = end;
            if blank_rows == BLANK_ROWS {
                let rest = &segment.bytes[start..];
                let blank = &rest[..rest.len() - rest.trim_ascii_start().len()];
                let skipped = memrchr(b'\n', blank).map_or(0, |newline| newline + 1);
                (start, number) = (start + skipped, number + memchr_iter(b'\n', blank).count() as u64);
                piece = if skipped > 0 { 0 } else { piece };
            }
        }
        let (was_walked, has_doubts, recent, boot_fields) = Default::default();
        let by_shape = vec![Cell::new(None); REMEMBERED_SHAPES.min(rows.len() + 1)];
        let writers = vec![Cell::new(None); REMEMBERED_WRITERS.min(rows.len() + 1)];
        Self { segment, rows, was_walked, has_doubts, recent, by_shape, writers, boot_fields }
    }

    /// The rows that start in the segment's body.
    pub fn body(&self) -> Range<usize> {
        let first_at = |offset| self.rows.partition_point(|row| row.bytes.start < offset);
        first_at(self.segment.body.start)..first_at(self.segment.body.end)
    }

    pub fn raw(&self, row: usize) -> &'a [u8] {
        &self.segment.bytes[self.rows[row].bytes.clone()]
    }

    /// The row that holds the byte at this offset.
    pub fn at(&self, offset: usize) -> usize {
        self.rows.partition_point(|row| row.bytes.end <= offset)
    }

    /// The offsets at which the journal's entries name their boots.
    pub fn boot_fields(&self) -> &[usize] {
        self.boot_fields.get_or_init(|| memmem::find_iter(&self.segment.bytes, BOOT_FIELD).collect())
    }

    /// The row with the message of the journal's entry that covers `row`.
    pub fn row_of_message(&self, row: usize) -> usize {
        self.entry(row).map_or(row, |(start, entry)| self.at(start + entry.message.start).min(self.rows.len() - 1))
    }

    pub(super) fn text(&self, row: usize) -> Cow<'a, str> {
        crate::text::decode_line(self.raw(row))
    }

    /// The number of a row's line, and that of its first part.
    pub(super) fn numbers(&self, row: usize) -> (u64, u32) {
        (self.rows[row].number, self.rows[row].piece.wrapping_mul(LINE_BYTES as u32))
    }

    /// Whether the row's lines have been worked out already.
    pub(super) fn is_read(&self, row: usize) -> bool {
        self.rows[row].cache.get().is_some_and(|cache| cache.peeled.get().is_some())
    }

    pub(super) fn cache(&self, row: usize) -> &Cache {
        self.rows[row].cache.get_or_init(Box::default)
    }
}
