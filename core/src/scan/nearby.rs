//! Rules a template out for a row if the rest of its fixed text is nowhere near.

use memchr::memmem::Finder;

use super::anchors::Sightings;
use super::seams::is_cut_between;
use super::shapes::Shapes;
use super::skeletons::Skeletons;
use super::window::{ROWS_ABOVE, ROWS_BELOW};
use crate::Catalogue;
use crate::segment::Rows;

const CLOSE_ROWS: usize = 4;

/// The anchors near a row that moves down a segment.
pub(super) struct Nearby<'s> {
    rows: &'s Rows<'s>,
    sightings: &'s Sightings<'s>,
    skeletons: &'s Skeletons,
    shapes: &'s Shapes,
    /// For each anchor, the row after the last one that was seen to hold it.
    seen_before: Vec<u32>,
    /// For each anchor that the index does not seek, the row before which it has been sought here.
    sought_before: Vec<u32>,
    /// The row before which the sightings are in `seen_before`.
    noted_before: usize,
    /// For each pattern, the last row that it was asked about.
    last_rows: Vec<u32>,
}

impl<'s> Nearby<'s> {
    pub fn new(
        rows: &'s Rows,
        sightings: &'s Sightings,
        skeletons: &'s Skeletons,
        shapes: &'s Shapes,
        patterns: usize,
    ) -> Self {
        let [seen_before, sought_before] = [(); 2].map(|()| vec![0; sightings.index.len()]);
        Self {
            rows,
            sightings,
            skeletons,
            shapes,
            seen_before,
            sought_before,
            noted_before: 0,
            last_rows: vec![0; patterns],
        }
    }

    /// The same as [`may_match`](Self::may_match), as far as that takes little work. Seeking the texts that are not
    /// indexed does only where the pattern's rows follow each other closely, since their neighbourhoods then overlap.
    pub fn may_match_at_a_glance(&mut self, catalogue: &Catalogue, pattern: u32, row: usize) -> bool {
        let is_close = std::mem::replace(&mut self.last_rows[pattern as usize], row as u32) as usize + CLOSE_ROWS > row;
        self.has_required(catalogue, pattern, row, is_close)
    }

    /// `row` is never above that of an earlier call.
    pub fn may_match(&mut self, catalogue: &Catalogue, pattern: u32, row: usize) -> bool {
        self.has_required(catalogue, pattern, row, true)
    }

    fn has_required(&mut self, catalogue: &Catalogue, pattern: u32, row: usize, seeks: bool) -> bool {
        let mut groups = catalogue.anchors.required_by(pattern).peekable();
        if groups.peek().is_none() {
            return true;
        }
        let first = row.saturating_sub(ROWS_ABOVE).max(self.shapes.rows.start);
        let end = self.shapes.rows.end.min(row + ROWS_BELOW + 1);
        for near in std::mem::replace(&mut self.noted_before, end).max(first)..end {
            for sighting in self.sightings.of(self.shapes.of(near)) {
                self.seen_before[sighting.anchor as usize] = near as u32 + 1;
            }
        }
        // A match may pass over the driver's tag in the middle of a fixed text.
        if self.seen_before[self.sightings.tag as usize] as usize > first {
            return true;
        }
        let start = if catalogue.anchors.traits(pattern).opens_match { row } else { first };
        let mut is_near = |&anchor: &u32| {
            if !seeks && !catalogue.anchors.is_indexed(anchor) {
                return true;
            }
            while self.seen_before[anchor as usize] as usize <= start {
                if catalogue.anchors.is_indexed(anchor) || !self.seek(anchor, first, end) {
                    return false;
                }
            }
            true
        };
        groups.all(|group| group.iter().any(&mut is_near))
    }

    /// Goes on to the next row that holds the anchor.
    fn seek(&mut self, anchor: u32, first: usize, end: usize) -> bool {
        if self.sought_before[anchor as usize] as usize >= end {
            return false;
        }
        let text = self.sightings.index.anchor(anchor);
        let finder = Finder::new(text);
        let lines = |row| self.skeletons.pieces_of(self.shapes.of(row)).map(|piece| self.skeletons.piece(piece));
        let rows = first.max(self.sought_before[anchor as usize] as usize)..end;
        let last_line = |row| Some((row, lines(row).next_back()?));
        let mut above = (first..rows.start).rev().find_map(last_line).unwrap_or_default();
        for row in rows {
            for line in lines(row) {
                if finder.find(line).is_some()
                    || is_cut_between(text, above.1, line, || self.differ_in_writer(above.0, row))
                {
                    (self.seen_before[anchor as usize], self.sought_before[anchor as usize]) =
                        (row as u32 + 1, row as u32 + 1);
                    return true;
                }
                above = (row, line);
            }
        }
        self.sought_before[anchor as usize] = end as u32;
        false
    }

    fn differ_in_writer(&self, above: usize, below: usize) -> bool {
        let [above, below] = [above, below].map(|row| self.rows.writer(row));
        above.zip(below).is_none_or(|(above, below)| !above.may_share_process(below))
    }
}
