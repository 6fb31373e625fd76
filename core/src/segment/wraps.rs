//! Joins the rows into which a terminal or a box cut one line.

use super::Rows;
use crate::text::frame::Boxed;
use crate::text::{clean, decode_line, skip_prefixes, zero_digit};

/// A longer line stays in pieces.
const MAX_ROWS: usize = 12;

/// One full row may show a cut at this width. Any other width needs several.
const USUAL_WIDTH: usize = 80;
const WIDTHS: std::ops::RangeInclusive<usize> = 40..=300;
const FULL_ROWS: usize = 3;

impl Rows<'_> {
    /// The row in which the line starts that `row` is a piece of.
    pub fn first_of_line(&self, row: usize) -> usize {
        let joined = (0..row).rev().take(MAX_ROWS).take_while(|&above| self.seam(above).is_some()).count();
        if joined < MAX_ROWS { row - joined } else { row }
    }

    /// The rows of the line that starts in `row`; none if it goes on with an earlier one.
    pub fn rows_of_line(&self, row: usize) -> std::ops::Range<usize> {
        if self.first_of_line(row) != row {
            return row..row;
        }
        let is_first = row == 0 || self.seam(row - 1).is_none();
        let joined = (row..).take(MAX_ROWS - 1).take_while(|&at| is_first && self.seam(at).is_some()).count();
        row..row + joined + 1
    }

    /// Whether a row is no piece of a longer line.
    pub fn is_whole_line(&self, row: usize) -> bool {
        self.seam(row).is_none() && row.checked_sub(1).is_none_or(|above| self.seam(above).is_none())
    }

    /// The text of the line that starts in `row`, if it covers several rows.
    pub(super) fn joined(&self, row: usize) -> Option<String> {
        let rows = Some(self.rows_of_line(row)).filter(|rows| rows.len() > 1)?;
        let mut text = String::new();
        for at in rows {
            if at > row {
                text.push_str(self.seam(at - 1)?);
            }
            match self.cleaned_box(at).as_deref().and_then(Boxed::new) {
                Some(boxed) => text.extend([if at == row { boxed.before } else { "" }, boxed.inside]),
                None => text.push_str(&decode_line(self.content(at))),
            }
        }
        Some(text)
    }

    /// What stood between a row and the next, if they were one line.
    fn seam(&self, row: usize) -> Option<&'static str> {
        let find = || {
            self.rows.get(row + 1).filter(|next| next.piece == 0)?;
            match self.cleaned_box(row).as_deref().and_then(Boxed::new) {
                Some(boxed) => boxed.seam(&Boxed::new(&self.cleaned_box(row + 1)?)?),
                None => self.is_cut(row).then_some(""),
            }
        };
        let has_space = *self.rows[row].seam.get_or_init(|| find().map(|seam| !seam.is_empty()));
        has_space.map(|has_space| if has_space { " " } else { "" })
    }

    fn cleaned_box(&self, row: usize) -> Option<String> {
        // The first two bytes of the characters that draw boxes.
        let has_border =
            memchr::memchr_iter(0xe2, self.raw(row)).any(|at| matches!(self.raw(row).get(at + 1), Some(0x94 | 0x95)));
        has_border.then(|| clean(&decode_line(self.raw(row))).into_owned())
    }

    fn content(&self, row: usize) -> &[u8] {
        let raw = self.raw(row).strip_suffix(b"\n").unwrap_or(self.raw(row));
        raw.strip_suffix(b"\r").unwrap_or(raw)
    }

    fn width(&self, row: usize) -> usize {
        let content = self.content(row);
        if content.is_ascii() { content.len() } else { String::from_utf8_lossy(content).chars().count() }
    }

    /// Whether a row fills a width that no row around it passes. Rows that are merely as long as each other, as those of
    /// a table are, start alike.
    fn is_cut(&self, row: usize) -> bool {
        let start = |row: usize| self.content(row).iter().copied().map(zero_digit).take(3);
        if start(row).eq(start(row + 1)) {
            return false;
        }
        let width = self.width(row);
        let is_wider = |near: usize| self.content(near).len() > width && self.width(near) > width;
        if !WIDTHS.contains(&width) || self.around(row).any(is_wider) {
            return false;
        }
        let is_drawn = |row: usize| matches!(self.content(row), [first, .., last] if first == last && b"=-_*#|+!~".contains(first));
        let is_full = |&row: &usize| self.width(row) == width && !is_drawn(row);
        let full: Vec<usize> = self.around(row).chain([row]).filter(is_full).collect();
        let is_listing = full.iter().any(|&at| full.contains(&(at + 1)) && start(at).eq(start(at + 1)));
        let has_several_kinds = full.len() >= FULL_ROWS && full.iter().any(|&at| !start(at).eq(start(row)));
        let next = decode_line(self.content(row + 1));
        let is_indented = next.starts_with("  ") && !self.content(row).ends_with(b" ");
        let starts_a_line = next.is_empty() || is_indented || skip_prefixes(&next).is_dated;
        let may_start_a_line = matches!(
            next.as_bytes(),
            [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..] | [b'$' | b'#' | b'`', b' ' | b'`', ..]
        );
        let is_usual = width == USUAL_WIDTH && (full.len() > 1 || !may_start_a_line);
        is_full(&row) && !is_listing && !starts_a_line && (is_usual || has_several_kinds)
    }
}
