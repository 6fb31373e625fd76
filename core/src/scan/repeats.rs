//! Skips rows that would only repeat a known fact, and counts them.
//!
//! Rows of one shape differ only in their digits. Reading the first few shows which digits the facts depend on: in
//! `Xid 79, pid=812`, the 79 but not the 812. Later rows that agree in those digits are counted, and only the last is read.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::FixedState;
use memchr::memmem;

use super::shapes::FAMILIAR;
use crate::facts::INCIDENTAL_FIELDS;
use crate::text::Line;

/// What reading one row depended on.
#[derive(Default)]
pub(super) struct Trace {
    /// The parts of its message in which another digit could have changed the outcome, for the reading in hand.
    pub significant_spans: Vec<Range<usize>>,
    /// Those of the finished readings, as offsets in the row.
    pub in_row: Vec<Range<usize>>,
    pub has_facts: bool,
    /// Whether one of them is more than a [mention](super::mentions).
    pub has_more_than_mentions: bool,
    /// Whether one of them starts a boot, a part or a run. Every such row is read.
    pub is_boundary: bool,
    /// Whether its neighbours had a say.
    pub needs_neighbours: bool,
}

impl Trace {
    /// Adds a trace whose readings have ended.
    pub fn add(&mut self, other: Self) {
        self.in_row.extend(other.in_row);
        self.has_facts |= other.has_facts;
        self.has_more_than_mentions |= other.has_more_than_mentions;
        self.is_boundary |= other.is_boundary;
        self.needs_neighbours |= other.needs_neighbours;
    }

    /// Ends a reading, in which the row `raw` had these lines.
    pub fn locate(&mut self, raw: &[u8], lines: &[Line]) {
        match significant_spans_in_row(raw, lines, self) {
            Some(spans) => self.in_row.extend(spans),
            None => self.needs_neighbours = true,
        }
        self.significant_spans.clear();
    }
}

/// The rows of one shape.
#[derive(Default)]
pub(super) struct Repeats {
    /// How far below a row its templates look.
    pub rows_below: usize,
    /// Where in a row the digits stand that make a difference.
    digits: Vec<usize>,
    must_read_all: bool,
    variants: HashMap<u64, Variant, FixedState>,
    /// How many boundaries stand above the rows that `variants` counts, and what was passed over before the last one.
    boundaries: usize,
    passed_earlier: Vec<(usize, u64)>,
    /// Where a row has the whole seconds of the kernel's uptime, and what the last row had there.
    uptime: Option<(Range<usize>, u64)>,
}

#[derive(Default)]
struct Variant {
    reads: u32,
    has_facts: bool,
    /// The last row that was passed over, and how many were.
    passed: (usize, u64),
}

impl Repeats {
    pub fn new(rows_below: usize) -> Self {
        Self { rows_below, ..Self::default() }
    }

    /// Counts afresh if a boundary has come since the last row, so that each repeat is placed on its own side of it.
    /// An uptime that starts again may be a boot too.
    pub fn start_stretch(&mut self, boundaries: usize, raw: &[u8]) {
        let has_rebooted = self.uptime.as_mut().is_some_and(|(digits, last)| {
            let seconds = number(raw.get(digits.clone()).unwrap_or_default());
            seconds < std::mem::replace(last, seconds)
        });
        if std::mem::replace(&mut self.boundaries, boundaries) != boundaries || has_rebooted {
            let with_facts = self.variants.extract_if(|_, variant| variant.has_facts);
            self.passed_earlier.extend(with_facts.map(|(_, variant)| variant.passed).filter(|passed| passed.1 > 0));
        }
    }

    /// Counts the row if enough of its like were read: `wanted` of them, if they give facts.
    pub fn pass_over(&mut self, row: usize, raw: &[u8], wanted: u32) -> bool {
        if self.must_read_all {
            return false;
        }
        let key = self.key(raw);
        let is_known = |variant: &&mut Variant| variant.reads >= if variant.has_facts { wanted } else { FAMILIAR };
        let variant = self.variants.get_mut(&key).filter(is_known);
        variant.map(|variant| variant.passed = (row, variant.passed.1 + 1)).is_some()
    }

    pub fn learn(&mut self, raw: &[u8], trace: &Trace) {
        if self.must_read_all || trace.needs_neighbours || trace.is_boundary {
            self.must_read_all = true;
            return;
        }
        if trace.has_facts && self.uptime.is_none() {
            self.uptime = uptime_digits(raw).map(|digits| (digits.clone(), number(&raw[digits])));
        }
        self.digits.extend(trace.in_row.iter().cloned().flatten().filter(|&at| raw[at].is_ascii_digit()));
        self.digits.sort_unstable();
        self.digits.dedup();
        let variant = self.variants.entry(self.key(raw)).or_default();
        variant.reads += 1;
        variant.has_facts |= trace.has_facts;
    }

    /// The rows still to be read, each with the number of rows that it stands for.
    pub fn last_rows(&self) -> impl Iterator<Item = (usize, u64)> {
        let variants = self.variants.values().filter(|variant| variant.has_facts && variant.passed.1 > 0);
        variants.map(|variant| variant.passed).chain(self.passed_earlier.iter().copied())
    }

    fn key(&self, raw: &[u8]) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        hasher.write_usize(self.digits.len());
        self.digits.iter().for_each(|&at| hasher.write_u8(raw.get(at).copied().unwrap_or(0)));
        hasher.finish()
    }
}

/// The trace's ranges, and the writer's name and rank, as offsets in the row. None if cleaning moved them.
fn significant_spans_in_row(raw: &[u8], lines: &[Line], trace: &Trace) -> Option<Vec<Range<usize>>> {
    if trace.significant_spans.is_empty() && !trace.has_facts {
        return Some(Vec::new());
    }
    let [line] = lines else { return None };
    let (content, message) = (raw.trim_ascii_end(), line.message().as_bytes());
    let start = content.strip_suffix(message).map(<[u8]>::len).or_else(|| memmem::rfind(raw, message))?;
    let mut ranges: Vec<_> =
        trace.significant_spans.iter().map(|range| start + range.start..start + range.end).collect();
    if trace.has_facts {
        let rank = line.origin.rank.map(|rank| rank.to_string());
        ranges.extend(numbers(raw).filter(|run| rank.as_ref().is_some_and(|rank| spells(&raw[run.clone()], rank))));
        // An entry of many rows names its host in another one.
        line.origin.host.iter().try_for_each(|host| memmem::find(raw, host.as_bytes()).map(drop))?;
        for name in line.origin.host.iter().chain(&line.origin.logger) {
            ranges.extend(memmem::find_iter(raw, name).map(|at| at..at + name.len()));
        }
    }
    Some(ranges)
}

/// The `812` of `[  812.000417]`, if something stands before it: without a date, no boot is inferred.
fn uptime_digits(raw: &[u8]) -> Option<Range<usize>> {
    let is_uptime = |run: &Range<usize>| {
        let has_fraction = raw.get(run.end) == Some(&b'.') && raw.get(run.end + ".000417".len()) == Some(&b']');
        has_fraction && matches!(raw[..run.start].trim_ascii_end(), [_, .., b'['])
    };
    numbers(raw).find(is_uptime)
}

fn number(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |number: u64, digit| number.wrapping_mul(10).wrapping_add(u64::from(digit & 0xf)))
}

fn spells(digits: &[u8], number: &str) -> bool {
    digits.strip_suffix(number.as_bytes()).is_some_and(|padding| padding.iter().all(|&digit| digit == b'0'))
}

fn numbers(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(u8::is_ascii_digit)?;
        end = start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        Some(start..end)
    })
}

/// A parser does not say what it looked at, so every number counts but the likes of `pid=812`.
pub(super) fn numbers_that_a_parser_may_read(message: &str) -> impl Iterator<Item = Range<usize>> {
    numbers(message.as_bytes()).filter(|run| {
        let name = message[..run.start].strip_suffix('=').and_then(|before| before.rsplit([' ', '(', ',']).next());
        !name.is_some_and(|name| INCIDENTAL_FIELDS.contains(&name))
    })
}
