//! Leaves out the templates and parsers that cannot match at a row, before any of its prefixes is read.

use std::cell::OnceCell;
use std::ops::Range;

use super::anchors::{Extent, Sightings};
use super::mentions::Mentions;
use super::nearby::Nearby;
use super::pass::Recogniser;
use super::repeats::Trace;
use super::window::{LINES_BEFORE_ANCHOR, ROWS_ABOVE};
use crate::Catalogue;
use crate::parse;
use crate::segment::Rows;
use crate::template::Probe;
use crate::text::Writer;
use crate::thin::hash;

/// What is left to do for a row with anchors.
#[derive(Default)]
pub(super) struct Choice {
    /// What has to see the row itself.
    pub here: Vec<Recogniser>,
    /// The templates whose match may start in the lines above it.
    pub above: Vec<Recogniser>,
    /// What leaving out the others depended on.
    pub trace: Trace,
}

pub(super) struct Chooser<'s> {
    pub catalogue: &'s Catalogue,
    pub sightings: &'s Sightings<'s>,
    pub nearby: Nearby<'s>,
    pub mentions: Mentions,
    /// For each pattern, the last rows in which it was seen that no match starts, whatever their digits.
    pub barren_rows: Vec<[Option<u32>; LINES_BEFORE_ANCHOR]>,
}

/// A row's text with its prefixes, and what is worked out about it on demand.
pub(super) struct Glance<'s> {
    rows: &'s Rows<'s>,
    row: usize,
    line: OnceCell<Option<&'s str>>,
    above: OnceCell<Option<Vec<(usize, &'s str)>>>,
}

impl<'s> Glance<'s> {
    pub fn new(rows: &'s Rows, row: usize) -> Self {
        Self { rows, row, line: OnceCell::new(), above: OnceCell::new() }
    }

    /// None unless the row is one plain and whole line.
    fn line(&self) -> Option<&'s str> {
        let plain = || self.rows.plain_text(self.row).filter(|text| !text.contains('\n'));
        *self.line.get_or_init(|| self.rows.is_whole_line(self.row).then(plain).flatten())
    }

    fn writer(&self) -> Option<Writer> {
        self.line().and_then(|_| self.rows.writer(self.row))
    }

    /// The rows in which a match that reaches this one may start, with their lines, if all are plain.
    fn above(&self) -> Option<&[(usize, &'s str)]> {
        let find = || {
            let (own, mut lines) = (self.writer()?, Vec::new());
            for row in (0..self.row).rev().take(ROWS_ABOVE) {
                let above = Self::new(self.rows, row);
                let writer = above.writer()?;
                if writer.has_message && writer.may_share_process(own) {
                    lines.push((row, above.line()?));
                }
                if lines.len() == LINES_BEFORE_ANCHOR {
                    break;
                }
            }
            Some(lines)
        };
        self.above.get_or_init(find).as_deref()
    }

    /// Notes that other rows of this shape fare alike if they agree in the digits of these parts of the line.
    fn depends_on(&self, spans: Vec<Range<usize>>, trace: &mut Trace) {
        if self.line().is_some_and(|line| spans.is_empty() || self.rows.raw(self.row).starts_with(line.as_bytes())) {
            trace.in_row.extend(spans);
        } else {
            trace.needs_neighbours = true;
        }
    }
}

impl Chooser<'_> {
    /// Takes the rows in their order.
    pub fn choose(&mut self, glance: &Glance, shape: usize, recognisers: &[Recogniser], is_in_body: bool) -> Choice {
        let mut choice = Choice::default();
        for &recogniser in recognisers {
            let [here, above] = match recogniser {
                Recogniser::Pattern(id) => self.where_to_try(id, glance, shape, is_in_body, &mut choice.trace),
                Recogniser::Parser(id) => [may_parse(id, glance), false],
            };
            if here {
                choice.here.push(recogniser);
            }
            if above {
                choice.above.push(recogniser);
            }
        }
        choice
    }

    /// Whether a pattern has to see the row, and the lines above it. The tests go from the cheapest to the dearest.
    fn where_to_try(
        &mut self,
        id: u32,
        glance: &Glance,
        shape: usize,
        is_in_body: bool,
        trace: &mut Trace,
    ) -> [bool; 2] {
        let catalogue = self.catalogue;
        if !self.nearby.may_match_at_a_glance(catalogue, id, glance.row) {
            return [false; 2];
        }
        let (template, traits) = (&catalogue.patterns[id as usize].template, catalogue.anchors.traits(id));
        let probe = |line: &str, has_whole_opening| template.probe(line, has_whole_opening, &catalogue.phrases);
        let line = if template.is_quick_to_probe(&catalogue.phrases) { glance.line() } else { None };
        let probed = line.map_or(Probe::Unsure, |line| probe(line, traits.opens_match && !self.is_cut(id, shape)));
        let is_barren = |probed: &Probe| matches!(probed, Probe::NoMatch(spans) if spans.is_empty());
        let barren_rows = self.barren_rows[id as usize];
        if is_barren(&probed) {
            self.barren_rows[id as usize] = [barren_rows[1], Some(glance.row as u32)];
        }
        let here = match probed {
            Probe::NoMatch(significant_spans) => {
                glance.depends_on(significant_spans, trace);
                false
            }
            Probe::Matches(spans) if traits.is_mention && is_in_body => !self.repeats_mention(id, glance, spans, trace),
            _ => {
                self.mentions.end_streak(id);
                true
            }
        };
        let has_no_match =
            |&(row, line): &(usize, &str)| barren_rows.contains(&Some(row as u32)) || is_barren(&probe(line, false));
        let above =
            !traits.opens_match && !line.and_then(|_| glance.above()).is_some_and(|it| it.iter().all(has_no_match));
        if (here || above) && self.nearby.may_match(catalogue, id, glance.row) { [here, above] } else { [false; 2] }
    }

    fn is_cut(&self, pattern: u32, shape: usize) -> bool {
        let mut cut = self.sightings.of(shape).iter().filter(|it| it.extent != Extent::InLine);
        cut.any(|it| it.anchor < self.sightings.tag && self.catalogue.anchors.patterns_of(it.anchor).contains(&pattern))
    }

    fn repeats_mention(&mut self, pattern: u32, glance: &Glance, spans: Vec<Range<usize>>, trace: &mut Trace) -> bool {
        let Some((line, writer)) = glance.line().zip(glance.writer()) else { return false };
        let mention = spans.iter().fold(hash(writer), |sum, span| hash((sum, &line[span.clone()])));
        let repeats = self.mentions.skips(pattern, mention, glance.row);
        if repeats {
            // A writer's name may have digits too.
            trace.needs_neighbours |= writer.is_named();
            glance.depends_on(spans, trace);
        }
        repeats
    }
}

fn may_parse(parser: u32, glance: &Glance) -> bool {
    parse::quick_test(parser).is_none_or(|test| glance.line().is_none_or(test))
}
