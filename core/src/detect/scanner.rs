//! Chooses the rows to try on each line of a text.
//!
//! A line's shape is its text with every digit made zero. A big log has few shapes, and a pattern that tells no digit
//! from another need not be tried again on a shape in which it found nothing.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::columns::Columns;
use super::kind::Kind;
use super::search::{RowResult, Search};
use super::{Detail, Doubt, Found, Line, Table, span_in};
use crate::text::zero_digit;

/// With so many shapes, all are forgotten, which keeps memory flat.
const MAX_SHAPES: usize = 28_000;

/// What is left to do on the lines of each shape that has been seen.
#[derive(Default)]
pub(crate) struct Shapes {
    /// Keyed by hash alone: among so few, 64 bits collide less often than the hardware fails.
    work: HashMap<u64, Work, FixedState>,
    zeroed: Vec<u8>,
}

struct Work {
    rows: Vec<usize>,
    /// Where the prefixes name hosts.
    hosts: Vec<Range<usize>>,
}

impl Shapes {
    fn work(&mut self, table: &Table, line: &str) -> &mut Work {
        self.zeroed.clear();
        self.zeroed.extend(line.bytes().map(zero_digit));
        if self.work.len() == MAX_SHAPES {
            self.work.clear();
        }
        let hash = FixedState::default().hash_one(&self.zeroed);
        self.work
            .entry(hash)
            .or_insert_with(|| Work { rows: table.rows_to_try(line, &self.zeroed), hosts: prefix_hosts(line) })
    }
}

/// Searches the lines of one text in turn.
#[derive(Default)]
pub(crate) struct Scanner {
    /// The rows that the line before asks for.
    following: Vec<usize>,
    /// The table that the line before belongs to.
    columns: Option<Columns>,
}

impl Scanner {
    /// What is found may overlap, and is in no order.
    pub fn find(&mut self, table: &Table, shapes: &mut Shapes, line: &Line) -> Vec<Found> {
        let (mut search, plain) = (Search::new(table, line), line.plain());
        // A line that is all blank ends a table, but a line's own end does not.
        self.columns.take_if(|_| plain.trim_ascii_start().is_empty());
        for text in plain.split('\n').filter(|text| !text.trim_ascii_start().is_empty()) {
            let work = shapes.work(table, text);
            for host in &work.hosts {
                search.add(span_in(plain, &text[host.clone()]), Detail::Host, Doubt::None);
            }
            match self.columns.as_mut().and_then(|columns| columns.read(text)) {
                Some(cells) => cells.into_iter().for_each(|(kind, cell)| _ = search.take(kind, span_in(plain, cell))),
                None => self.columns = None,
            }
            for index in std::mem::take(&mut self.following) {
                self.apply(table, index, &mut search, text);
            }
            work.rows.retain(|&index| {
                self.apply(table, index, &mut search, text) == RowResult::Match || !table.rows[index].is_blind_to_digits
            });
            self.following.sort_unstable();
            self.following.dedup();
        }
        search.found
    }

    fn apply(&mut self, table: &Table, index: usize, search: &mut Search, text: &str) -> RowResult {
        let row = &table.rows[index];
        let result = search.apply(row, text);
        if result == RowResult::Match {
            self.following.extend(&row.followers);
            if row.kind == Kind::Heading && self.columns.is_none() {
                self.columns = Columns::under(table, text);
            }
        }
        result
    }
}

/// Where the analysis itself would read hosts in a line's prefixes.
fn prefix_hosts(line: &str) -> Vec<Range<usize>> {
    // Such a prefix has a bracket, or a colon that is not a clock's.
    let is_digit = |at: usize| line.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let is_in_a_clock = |at: usize| line.as_bytes()[at] == b':' && is_digit(at.wrapping_sub(1)) && is_digit(at + 1);
    if memchr::memchr2_iter(b':', b'[', line.as_bytes()).all(is_in_a_clock) {
        return Vec::new();
    }
    // A record in JSON holds its line in a string.
    let record = line.starts_with('{').then(|| line.split("\":\"").skip(1).take(4)).into_iter().flatten();
    let texts = record.chain([line.trim_start_matches([' ', '"', '\'', '*', '|', '│', '-', '+'])]);
    texts.flat_map(crate::text::prefix_hosts).map(|host| span_in(line, host)).collect()
}
