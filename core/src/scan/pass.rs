//! Hands single rows to templates and parsers, in each of their readings, and gathers the facts.

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::memmem;

use super::anchors;
use super::repeats::{Trace, numbers_that_a_parser_may_read};
use super::window::Windows;
use crate::facts::fleet::HostBlock;
use crate::facts::story::is_boundary;
use crate::facts::{Fact, Kind};
use crate::parse::{PARSERS, PROMPT_PARSER};
use crate::rule::Traits;
use crate::segment::{Cursor, Reading, Rows};
use crate::text::squeeze;
use crate::{Catalogue, Value};

/// A parser or a template, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Recogniser {
    Parser(u32),
    Pattern(u32),
}

impl Recogniser {
    pub fn traits(self, catalogue: &Catalogue) -> Traits {
        if let Self::Pattern(id) = self { catalogue.anchors.traits(id) } else { Traits::default() }
    }
}

#[derive(Default)]
pub(crate) struct Read<'c> {
    pub facts: Vec<Fact>,
    pub recognised: BTreeSet<&'c str>,
    pub matched_patterns: BTreeSet<usize>,
    pub first_long_line: Option<u64>,
    pub first_encoded_part: Option<u64>,
}

/// The facts of one recogniser, each with the line that it was called on.
type Found<'a> = Vec<(Cursor<'a>, Fact)>;

pub(super) struct Pass<'a, 'c> {
    pub catalogue: &'c Catalogue,
    pub rows: &'a Rows<'a>,
    pub body: Range<usize>,
    pub read: Read<'c>,
    pub found: Vec<(usize, Recogniser, Fact)>,
}

impl<'a> Pass<'a, '_> {
    /// Reads a row that stands for `count` rows. Where it has several readings, each recogniser keeps the one in which
    /// it finds most, so that a wrong guess about a prefix or a wrap loses nothing.
    pub fn read_row(&mut self, row: usize, recognisers: &[Recogniser], count: u64) -> Trace {
        let (rows, mut trace) = (self.rows, Trace::default());
        if recognisers.is_empty() {
            return trace;
        }
        let pieces = rows.rows_of_line(row);
        trace.needs_neighbours = pieces.len() != 1;
        if pieces.is_empty() {
            return trace;
        }
        rows.has_doubts.iter().for_each(|doubt| doubt.set(false));
        let mut best = self.read_as(Reading::Learned, row..row + 1, recognisers, &mut trace);
        let plainer = [(Reading::Outermost, row..row + 1), (Reading::Certain, pieces.clone())];
        for ((reading, read), _) in plainer.into_iter().zip(&rows.has_doubts).filter(|(_, doubt)| doubt.get()) {
            let others = self.read_as(reading, read, recognisers, &mut trace);
            for ((best, other), recogniser) in best.iter_mut().zip(others).zip(recognisers) {
                // Each piece of a wrapped line may match by itself, which says no more.
                let worth = |found: &Found| {
                    let counts = pieces.len() == 1 || matches!(recogniser, Recogniser::Parser(_));
                    let details = found.iter().map(|(_, fact)| detail(fact));
                    (details.clone().max(), if counts { details.sum() } else { 0 })
                };
                // Where joining rows adds nothing, the evidence is better shown as it was given.
                let says_the_same = pieces.len() > 1
                    && other.iter().map(|(_, fact)| &fact.fields).eq(best.iter().map(|(_, fact)| &fact.fields));
                if worth(&other) > worth(best) || says_the_same {
                    *best = other;
                }
            }
        }

        for (&recogniser, facts) in recognisers.iter().zip(best).filter(|(_, facts)| !facts.is_empty()) {
            let tool = match recogniser {
                Recogniser::Parser(id) => PARSERS[id as usize].tool,
                Recogniser::Pattern(id) => {
                    self.read.matched_patterns.insert(id as usize);
                    self.catalogue.patterns[id as usize].tool.as_str()
                }
            };
            trace.has_more_than_mentions |= !recogniser.traits(self.catalogue).is_mention;
            self.read.recognised.extend(Some(tool).filter(|tool| !tool.is_empty()));
            for (line, fact) in facts {
                trace.is_boundary |= is_boundary(&fact) || fact.kind == HostBlock::NAME;
                self.read.recognised.extend(kind_of_log(line));
                self.found.push((line.row, recogniser, Fact { count: fact.count * count, ..fact }));
            }
        }
        trace
    }

    /// What each recogniser finds in one reading of some rows.
    fn read_as(
        &self,
        reading: Reading,
        rows: Range<usize>,
        recognisers: &[Recogniser],
        trace: &mut Trace,
    ) -> Vec<Found<'a>> {
        let mut found: Vec<Found> = vec![Vec::new(); recognisers.len()];
        for line in rows.clone().flat_map(|row| self.rows.cursors_in(reading, row)) {
            let mut squeezed = None;
            let windows = Windows::new(line);
            for (&recogniser, found) in recognisers.iter().zip(&mut found) {
                let facts = match recogniser {
                    // A Markdown fence is all prefix, and ends a command's output.
                    _ if line.message().is_empty() && recogniser != Recogniser::Parser(PROMPT_PARSER) => continue,
                    Recogniser::Parser(id) => {
                        let squeezed = squeezed.get_or_insert_with(|| squeeze(line.message().as_bytes()));
                        self.parse(id as usize, line, squeezed, trace)
                    }
                    Recogniser::Pattern(id) => windows.facts(id, self.catalogue, trace),
                };
                trace.has_facts |= !facts.is_empty();
                found.extend(facts.into_iter().map(|fact| (line, fact)));
            }
        }
        trace.locate(self.rows.raw(rows.start), self.rows.lines_in(reading, rows.start));
        found
    }

    fn parse(&self, id: usize, line: Cursor, squeezed: &[u8], trace: &mut Trace) -> Vec<Fact> {
        trace.significant_spans.extend(numbers_that_a_parser_may_read(line.message()));
        let mut anchors = anchors::of_parser(self.catalogue, id as u32);
        if !PARSERS[id].anchors.is_empty() && !anchors.any(|anchor| memmem::find(squeezed, anchor).is_some()) {
            return Vec::new();
        }
        self.rows.was_walked.set(false);
        let facts = (PARSERS[id].parse)(line);
        trace.needs_neighbours |= self.rows.was_walked.get();
        facts
    }
}

/// How much a fact says.
fn detail(fact: &Fact) -> usize {
    let values = |(_, value): &(_, Value)| if let Value::List(items) = value { items.len() } else { 1 };
    1 + fact.fields.iter().map(values).sum::<usize>()
}

pub(super) fn kind_of_log<'any>(line: Cursor) -> Option<&'any str> {
    if line.origin.is_kernel() { Some("dmesg") } else { line.origin.logger.as_ref().map(|_| "syslog") }
}
