//! Chooses the rows of a segment that are read, and for each the templates and parsers that see it.

use std::cell::LazyCell;
use std::collections::HashSet;

use foldhash::fast::FixedState;

use super::anchors::{Extent, Sightings};
use super::choice::{Choice, Chooser, Glance};
use super::mentions::{Mentions, Skipped};
use super::nearby::Nearby;
use super::pass::{Pass, Recogniser};
use super::repeats::{Repeats, Trace};
use super::shapes::{FAMILIAR, Shapes};
use super::skeletons::Skeletons;
use super::window::{self, LINES_BEFORE_ANCHOR, ROWS_ABOVE, ROWS_BELOW};
use crate::Catalogue;
use crate::facts::OCCURRENCES;
use crate::parse::{PARSERS, PROMPT_PARSER, may_be_prompt};
use crate::segment::{Reading, Rows};

/// Rows past the body in which the anchor of a wrapped message is sought.
const ROWS_PAST_BODY: usize = 16;

/// What has to see the rows of each shape.
struct Groups {
    recognisers: Vec<Recogniser>,
    /// Where each shape's recognisers start, and where the next one's would.
    starts: Vec<u32>,
}

impl Groups {
    fn new(catalogue: &Catalogue, rows: &Rows, shapes: &Shapes, sightings: &Sightings) -> Self {
        let mut groups = Self { recognisers: Vec::new(), starts: vec![0] };
        let mut own = Vec::new();
        for (shape, row) in shapes.first_rows().enumerate() {
            // Another rank's line may stand between an anchor's start and its rest.
            let has_rank = LazyCell::new(|| rows.writer(row).is_none_or(|writer| writer.rank.is_some()));
            let whole = sightings.of(shape).iter().filter(|it| it.extent != Extent::Start || *has_rank);
            for anchor in whole.map(|it| it.anchor).filter(|&anchor| anchor != sightings.tag) {
                match sightings.parser_of(anchor) {
                    Some(parser) => own.push(Recogniser::Parser(parser)),
                    None => own.extend(catalogue.anchors.patterns_of(anchor).iter().copied().map(Recogniser::Pattern)),
                }
            }
            if is_prompt(rows, row) {
                own.push(Recogniser::Parser(PROMPT_PARSER));
            }
            own.sort_unstable();
            own.dedup();
            groups.recognisers.append(&mut own);
            groups.starts.push(groups.recognisers.len() as u32);
        }
        groups
    }

    fn of(&self, shape: usize) -> &[Recogniser] {
        &self.recognisers[self.starts[shape] as usize..self.starts[shape + 1] as usize]
    }
}

fn is_prompt(rows: &Rows, row: usize) -> bool {
    may_be_prompt(rows.raw(row))
        && [Reading::Learned, Reading::Certain]
            .into_iter()
            .flat_map(|reading| rows.cursors_in(reading, row))
            .any(|line| !(PARSERS[PROMPT_PARSER as usize].parse)(line).is_empty())
}

pub(super) fn read_what_matters(pass: &mut Pass) {
    let (catalogue, rows, body) = (pass.catalogue, pass.rows, pass.rows.body());
    let end = rows.rows.len().min(body.end + ROWS_PAST_BODY);
    let shapes = Shapes::new(rows, body.start..rows.rows.len().min(end + ROWS_BELOW));
    let skeletons = Skeletons::new(rows, &shapes);
    let sightings = Sightings::find(catalogue, &skeletons, &shapes);
    let groups = Groups::new(catalogue, rows, &shapes, &sightings);
    let nearby = Nearby::new(rows, &sightings, &skeletons, &shapes, catalogue.patterns.len());
    let barren_rows = vec![Default::default(); catalogue.patterns.len()];
    let chooser = Chooser { catalogue, sightings: &sightings, nearby, mentions: Mentions::default(), barren_rows };
    let mut selection = Selection { pass, shapes: &shapes, groups: &groups, chooser, tried_above: HashSet::default() };

    let mut repeats: Vec<Option<Box<Repeats>>> = std::iter::repeat_with(|| None).take(shapes.count()).collect();
    // The store keeps the first occurrences in a source, and of later ones only the last.
    let mut wanted = if rows.segment.first_line == 1 { OCCURRENCES } else { FAMILIAR };
    let mut boundaries = 0;
    for row in body.start..end {
        let (shape, raw) = (shapes.of(row), rows.raw(row));
        let group = groups.of(shape);
        if group.is_empty() {
            continue;
        }
        let new_repeats =
            || Box::new(Repeats::new(window::height(group.iter().any(|it| it.traits(catalogue).is_wide)) - 1));
        let mut repeats = shapes.is_repeated(shape).then(|| repeats[shape].get_or_insert_with(new_repeats));
        if let Some(repeats) = &mut repeats {
            let is_routine = row < body.end && shapes.is_routine(row, LINES_BEFORE_ANCHOR, repeats.rows_below);
            repeats.start_stretch(boundaries, raw);
            if is_routine && repeats.pass_over(row, raw, wanted) {
                continue;
            }
        }
        let trace = selection.read(row);
        if let Some(repeats) = repeats.filter(|_| row < body.end) {
            repeats.learn(raw, &trace);
        }
        if trace.is_boundary {
            (boundaries, wanted) = (boundaries + 1, OCCURRENCES);
        }
    }
    selection.chooser.mentions.end_streaks();
    selection.read_due_mentions();
    for (shape, repeats) in repeats.iter().enumerate() {
        for (row, count) in repeats.iter().flat_map(|repeats| repeats.last_rows()) {
            pass.read_row(row, groups.of(shape), count);
        }
    }
}

struct Selection<'s, 'a, 'c> {
    pass: &'s mut Pass<'a, 'c>,
    shapes: &'s Shapes,
    groups: &'s Groups,
    chooser: Chooser<'s>,
    tried_above: HashSet<(usize, Recogniser), FixedState>,
}

impl Selection<'_, '_, '_> {
    /// Reads a row that holds anchors, and the lines above it in which their messages may start.
    fn read(&mut self, row: usize) -> Trace {
        let (rows, shape, is_in_body) = (self.pass.rows, self.shapes.of(row), row < self.pass.body.end);
        let Choice { here, above, mut trace } =
            self.chooser.choose(&Glance::new(rows, row), shape, self.groups.of(shape), is_in_body);
        if !here.is_empty() || !above.is_empty() {
            if is_in_body {
                trace.add(self.pass.read_row(row, &here, 1));
            }
            // A row that goes on with a cut line is read with the first row of that line.
            let first = rows.first_of_line(row);
            let mut earlier = Trace::default();
            if first < row {
                earlier = self.try_above(first, here.iter().chain(&above));
            }
            if !above.is_empty()
                && let Some(line) = rows.cursors(first).next()
            {
                for line in line.preceding_within(ROWS_ABOVE).take(LINES_BEFORE_ANCHOR) {
                    earlier.add(self.try_above(line.row, above.iter()));
                }
            }
            trace.needs_neighbours |= earlier.has_facts;
            if trace.has_more_than_mentions || earlier.has_more_than_mentions {
                self.chooser.mentions.end_streaks();
            }
        }
        self.read_due_mentions();
        trace
    }

    /// Reads a row for those of the recognisers that have not seen it.
    fn try_above<'r>(&mut self, row: usize, recognisers: impl Iterator<Item = &'r Recogniser>) -> Trace {
        if !self.pass.body.contains(&row) {
            return Trace::default();
        }
        let own = self.groups.of(self.shapes.of(row));
        let untried = recognisers.copied().filter(|it| !own.contains(it) && self.tried_above.insert((row, *it)));
        self.pass.read_row(row, &untried.collect::<Vec<_>>(), 1)
    }

    fn read_due_mentions(&mut self) {
        for Skipped { pattern, row, count } in self.chooser.mentions.due.drain(..) {
            self.pass.read_row(row, &[Recogniser::Pattern(pattern)], count);
        }
    }
}
