//! A position among a segment's lines.

use std::ops::Deref;

use super::splitter::{AHEAD_BYTES, BEHIND_BYTES};
use super::{Reading, Rows};
use crate::facts::{Fact, Kind, Place, Quote};
use crate::text::Line;

/// Blank lines and headings between the rows of a listing.
const ROWS_OF_A_GAP: usize = 8;

impl<'a> Rows<'a> {
    pub fn cursors(&'a self, row: usize) -> impl DoubleEndedIterator<Item = Cursor<'a>> {
        self.cursors_in(Reading::Learned, row)
    }

    /// The line of a row in the reading that a fact was found in.
    pub fn cursor_at(&'a self, row: usize, place: &Place) -> Option<Cursor<'a>> {
        let Quote { part, text, offset, .. } = &place.quote;
        let is_source = |line: &Cursor| {
            line.line().part == *part
                && line.text.get(*offset..offset + text.len()) == Some(text)
                && text.get(line.start.saturating_sub(*offset)..).unwrap_or_default() == place.message()
        };
        [Reading::Learned, Reading::Outermost, Reading::Certain].into_iter().find_map(|reading| {
            let lines = self.lines_in(reading, row);
            self.cursors_in(reading, row).nth(part.wrapping_sub(lines.first()?.part) as usize).filter(is_source)
        })
    }

    pub fn cursors_in(&'a self, reading: Reading, row: usize) -> impl DoubleEndedIterator<Item = Cursor<'a>> {
        let lines = self.lines_in(reading, row);
        (0..lines.len()).map(move |part| Cursor { rows: self, reading, row, lines, part })
    }
}

/// One line, with a way to its neighbours. It dereferences to the [`Line`].
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    rows: &'a Rows<'a>,
    reading: Reading,
    pub row: usize,
    lines: &'a [Line],
    part: usize,
}

impl<'a> Cursor<'a> {
    pub fn line(self) -> &'a Line {
        &self.lines[self.part]
    }

    /// The line without prefixes or surrounding white space.
    pub fn message(self) -> &'a str {
        self.line().message()
    }

    /// The later lines, for 128 KiB, without blank ones and those of other hosts and ranks.
    pub fn following(self) -> impl Iterator<Item = Cursor<'a>> {
        self.following_within(usize::MAX)
    }

    /// The same, among the next `most_rows` rows of any writer.
    pub fn following_within(self, most_rows: usize) -> impl Iterator<Item = Cursor<'a>> {
        let Self { rows, reading, row, part, .. } = self;
        rows.was_walked.set(true);
        let limit = rows.rows[row].bytes.start + AHEAD_BYTES;
        let later_rows =
            (row + 1..rows.rows.len()).take(most_rows).take_while(move |&later| rows.rows[later].bytes.start < limit);
        let later_parts = (part + 1..self.lines.len()).map(move |part| Cursor { part, ..self });
        later_parts
            .chain(later_rows.flat_map(move |row| rows.cursors_in(reading, row)))
            .filter(move |other| self.continues_in(other))
    }

    /// The earlier lines, nearest first, for 32 KiB, without blank ones and those of other hosts and ranks.
    pub fn preceding(self) -> impl Iterator<Item = Cursor<'a>> {
        self.preceding_within(usize::MAX)
    }

    pub fn preceding_within(self, most_rows: usize) -> impl Iterator<Item = Cursor<'a>> {
        self.earlier(most_rows, |_| true)
    }

    /// The [preceding](Self::preceding) lines that pass a test. The test must also pass such a line with its prefixes,
    /// since that spares reading most of the others.
    pub fn preceding_that(self, test: impl Fn(&str) -> bool + Copy) -> impl Iterator<Item = Cursor<'a>> {
        let may_pass = move |row: usize| {
            self.rows.is_read(row)
                || self.rows.plain_text(row).is_none_or(|text| text.split('\n').any(test))
                || !self.rows.is_whole_line(row)
        };
        self.earlier(usize::MAX, may_pass).filter(move |line| test(line.message()))
    }

    fn earlier(self, most_rows: usize, is_wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = Cursor<'a>> {
        let Self { rows, reading, row, part, .. } = self;
        rows.was_walked.set(true);
        let limit = rows.rows[row].bytes.start.saturating_sub(BEHIND_BYTES);
        let earlier_rows =
            (0..row).rev().take(most_rows).take_while(move |&earlier| rows.rows[earlier].bytes.start >= limit);
        let earlier_parts = (0..part).rev().map(move |part| Cursor { part, ..self });
        earlier_parts
            .chain(
                earlier_rows
                    .filter(move |&row| is_wanted(row))
                    .flat_map(move |row| rows.cursors_in(reading, row).rev()),
            )
            .filter(move |other| self.continues_in(other))
    }

    /// Whether `later`, one of the [following](Self::following) lines, is so far that what it belongs to may go on unseen.
    pub fn barely_reaches(self, later: Self) -> bool {
        let start = |row: usize| self.rows.rows.get(row).map(|row| row.bytes.start);
        let limit = self.rows.rows[self.row].bytes.start + AHEAD_BYTES;
        start(later.row + ROWS_OF_A_GAP).or(start(self.rows.rows.len() - 1)) >= Some(limit)
    }

    fn continues_in(self, other: &Self) -> bool {
        !other.message().is_empty()
            && self.is_right_pane == other.is_right_pane
            && self.origin.may_share_process(&other.origin)
    }

    /// A fact whose evidence is this whole line.
    pub fn fact(self, value: impl Kind) -> Fact {
        self.fact_at(self.message(), value)
    }

    /// A fact whose evidence points at `underlined`, a slice of this line's message.
    pub fn fact_at(self, underlined: &str, value: impl Kind) -> Fact {
        Fact::new(value, self.place(underlined))
    }

    /// The place of `underlined` in this line; of the whole message if it is no slice of it.
    pub fn place(self, underlined: &str) -> Place {
        let line = self.line();
        let start = (underlined.as_ptr() as usize).wrapping_sub(line.text.as_ptr() as usize);
        let is_slice = start <= line.text.len() && underlined.len() <= line.text.len() - start;
        Place::new(
            self.rows.segment.source,
            line,
            if is_slice { start..start + underlined.len() } else { line.start..line.text.len() },
        )
    }
}

impl Deref for Cursor<'_> {
    type Target = Line;

    fn deref(&self) -> &Line {
        self.line()
    }
}
