//! A row's shape is its text with every digit made zero. A big log has few shapes, and one row can speak for the rest.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::segment::Rows;
use crate::text::zero_digit;

/// A shape is familiar once it has been seen this often in a segment.
pub(super) const FAMILIAR: u32 = 4;

pub(super) struct Shapes {
    /// The rows that have one.
    pub rows: Range<usize>,
    /// For each of those rows: its shape, and how many earlier rows share it.
    of_row: Vec<(u32, u32)>,
    totals: Vec<u32>,
    /// For each row, how many rows before it have a shape that never became familiar.
    rare_before: Vec<u32>,
}

impl Shapes {
    pub fn new(rows: &Rows, range: Range<usize>) -> Self {
        // Keyed by hash alone: among a segment's rows, 64 bits collide less often than the hardware fails.
        let mut ids: HashMap<u64, u32, FixedState> = HashMap::default();
        let (mut totals, mut zeroed) = (Vec::new(), Vec::new());
        let mut of_row = Vec::with_capacity(range.len());
        // Zeroing many rows at once vectorises, and this many stay in the fastest cache.
        for batch in rows.rows[range.clone()].chunks(128) {
            let start = batch[0].bytes.start;
            zeroed.clear();
            zeroed.extend(rows.segment.bytes[start..batch[batch.len() - 1].bytes.end].iter().copied().map(zero_digit));
            for row in batch {
                let hash = FixedState::default().hash_one(&zeroed[row.bytes.start - start..row.bytes.end - start]);
                let shape = *ids.entry(hash).or_insert_with(|| {
                    totals.push(0);
                    totals.len() as u32 - 1
                });
                of_row.push((shape, totals[shape as usize]));
                totals[shape as usize] += 1;
            }
        }
        let mut rare_before = Vec::with_capacity(of_row.len() + 1);
        rare_before.push(0);
        rare_before.extend(of_row.iter().scan(0, |rare, &(shape, _)| {
            *rare += u32::from(totals[shape as usize] < FAMILIAR);
            Some(*rare)
        }));
        Self { rows: range, of_row, totals, rare_before }
    }

    pub fn count(&self) -> usize {
        self.totals.len()
    }

    pub fn of(&self, row: usize) -> usize {
        self.of_row[row - self.rows.start].0 as usize
    }

    /// Whether a shape has enough rows for some to be passed over.
    pub fn is_repeated(&self, shape: usize) -> bool {
        self.totals[shape] > FAMILIAR
    }

    /// The first row of each shape.
    pub fn first_rows(&self) -> impl Iterator<Item = usize> {
        self.rows.clone().zip(&self.of_row).filter(|(_, (_, earlier))| *earlier == 0).map(|(row, _)| row)
    }

    /// The rows within `margin` of one whose shape was not yet familiar.
    pub fn near_new(&self, margin: usize) -> Vec<usize> {
        let mut near: Vec<usize> = Vec::new();
        for (row, _) in self.rows.clone().zip(&self.of_row).filter(|(_, (_, earlier))| *earlier < FAMILIAR) {
            let first = near.last().map_or(self.rows.start, |last| last + 1).max(row.saturating_sub(margin));
            near.extend(first..self.rows.end.min(row + margin + 1));
        }
        near
    }

    /// Whether nothing unusual stands this far above and below a row.
    pub fn is_routine(&self, row: usize, above: usize, below: usize) -> bool {
        let at = row - self.rows.start;
        at.checked_sub(above)
            .is_some_and(|first| self.rare_before.get(at + below + 1) == Some(&self.rare_before[first]))
    }
}
