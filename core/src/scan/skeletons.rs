//! The text that the scan searches: one [skeleton](crate::text::skeleton) for each shape of row, prefixes included.

use std::ops::Range;

use super::shapes::Shapes;
use crate::segment::{Reading, Rows};
use crate::text::skeleton_onto;

/// A row has a piece for each of its lines that is not blank. Few have more than one.
pub(super) struct Skeletons {
    /// The pieces, with a line end after each.
    pub text: Vec<u8>,
    /// Where each piece starts in `text`, and where the next one would.
    starts: Vec<u32>,
    /// The same for each shape's first piece in `starts`.
    first_pieces: Vec<u32>,
}

impl Skeletons {
    pub fn new(rows: &Rows, shapes: &Shapes) -> Self {
        let text = Vec::with_capacity(shapes.first_rows().map(|row| rows.raw(row).len()).sum());
        let mut skeletons = Self { text, starts: vec![0], first_pieces: vec![0] };
        for row in shapes.first_rows() {
            match if is_data(rows, row) { Some("") } else { rows.plain_text(row) } {
                Some(text) => text.split('\n').for_each(|line| skeletons.push(line)),
                None => {
                    let (plain, bold) = (rows.lines_in(Reading::Certain, row), rows.lines(row));
                    let bold = if std::ptr::eq(plain, bold) { &[] } else { bold };
                    plain.iter().chain(bold).for_each(|line| skeletons.push(&line.text));
                }
            }
            skeletons.first_pieces.push(skeletons.starts.len() as u32 - 1);
        }
        skeletons
    }

    fn push(&mut self, line: &str) {
        let start = self.text.len();
        skeleton_onto(line.as_bytes(), &mut self.text);
        if self.text.len() > start {
            self.text.push(b'\n');
            self.starts.push(self.text.len() as u32);
        }
    }

    pub fn pieces_of(&self, shape: usize) -> Range<usize> {
        self.first_pieces[shape] as usize..self.first_pieces[shape + 1] as usize
    }

    pub fn count_of_pieces(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn piece(&self, piece: usize) -> &[u8] {
        &self.text[self.starts[piece] as usize..self.starts[piece + 1] as usize - 1]
    }

    /// Where a shape's pieces start in `text`. The shape after the last starts at its end.
    pub fn start_of(&self, shape: usize) -> usize {
        self.starts[self.first_pieces[shape] as usize] as usize
    }
}

/// Whether a row is in the middle of a hex dump or of base64, which fill most of an NVIDIA bug report.
fn is_data(rows: &Rows, row: usize) -> bool {
    let raw = rows.raw(row);
    let is_like = |other: usize| rows.rows.get(other).is_some_and(|other| other.bytes.len() == raw.len());
    let near = || [row - 1, row, row + 1].into_iter().map(|near| rows.raw(near).trim_ascii_end());
    is_like(row + 1)
        && is_like(row.wrapping_sub(1))
        && match raw.trim_ascii_end().len() {
            // `40: 00 1f …` and `f40: 00 1f …`, as `lspci -xxxx` prints 16 bytes
            51 | 52 => near().all(|raw| is_all(raw, |byte| byte.is_ascii_hexdigit() | (byte == b' ') | (byte == b':'))),
            64 | 76 => {
                near().all(|raw| is_all(raw, |byte| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/')))
            }
            _ => false,
        }
}

/// Without a branch for each byte, this vectorises.
fn is_all(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> bool {
    bytes.iter().fold(true, |so_far, &byte| so_far & belongs(byte))
}
