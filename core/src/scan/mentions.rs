//! Skips rows that only mention the same thing once more, as each path of a long listing names the same Python.
//!
//! A rule looks such a fact up from its hit, and takes the nearest one or one of a certain value. So of a streak of
//! equal mentions it needs only the ends, and those that stand next to a fact of another sort.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use crate::facts::OCCURRENCES;

/// A row that is still to be read for a pattern, and the number of rows that it stands for.
pub(super) struct Skipped {
    pub pattern: u32,
    pub row: usize,
    pub count: u64,
}

#[derive(Default)]
pub(super) struct Mentions {
    /// How often each pattern has given each mention.
    counts: HashMap<(u32, u64), u32, FixedState>,
    /// Each pattern's latest mention, with the last row that was skipped and how many were.
    streaks: HashMap<u32, (u64, usize, u64), FixedState>,
    pub due: Vec<Skipped>,
}

impl Mentions {
    /// Whether the row can be skipped. `mention` is a hash of what the pattern matches in it, and of its writer.
    pub fn skips(&mut self, pattern: u32, mention: u64, row: usize) -> bool {
        let count = self.counts.entry((pattern, mention)).or_default();
        *count += 1;
        if let Some((latest, last_row, skipped)) = self.streaks.get_mut(&pattern)
            && *latest == mention
            && *count > OCCURRENCES
        {
            (*last_row, *skipped) = (row, *skipped + 1);
            return true;
        }
        self.end_streak(pattern);
        self.streaks.insert(pattern, (mention, row, 0));
        false
    }

    pub fn end_streak(&mut self, pattern: u32) {
        if let Some((_, row, count @ 1..)) = self.streaks.remove(&pattern) {
            self.due.push(Skipped { pattern, row, count });
        }
    }

    pub fn end_streaks(&mut self) {
        let skipped = self.streaks.drain().map(|(pattern, (_, row, count))| Skipped { pattern, row, count });
        self.due.extend(skipped.filter(|skipped| skipped.count > 0));
    }
}
