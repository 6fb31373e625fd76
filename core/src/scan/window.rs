//! A line's message joined with the next few, so that a template can match across a wrap.

use std::ops::Range;

use super::repeats::Trace;
use crate::Catalogue;
use crate::facts::{Fact, Place};
use crate::rule::Pattern;
use crate::segment::Cursor;
use crate::template::{Match, Subject};

/// Lines that a wrapped message may cover, and that `{**}` may.
const LINES: usize = 5;
const WIDE_LINES: usize = 13;

/// How far a message's next line is sought among those of other ranks: one host's worth.
pub(super) const ROWS_FOR_EACH_LINE: usize = 8;

pub(super) struct Window<'a> {
    subject: Subject,
    /// Each line, and where its message starts in the subject.
    lines: Vec<(Cursor<'a>, usize)>,
}

impl<'a> Window<'a> {
    pub fn height(is_wide: bool) -> usize {
        if is_wide { WIDE_LINES } else { LINES }
    }

    pub fn new(first: Cursor<'a>, is_wide: bool) -> Self {
        let (mut text, mut lines) = (first.message().to_owned(), vec![(first, 0)]);
        for line in first.following_within(ROWS_FOR_EACH_LINE * Self::height(is_wide)).take(Self::height(is_wide) - 1) {
            text.push('\n');
            lines.push((line, text.len()));
            text.push_str(line.message());
        }
        Self { subject: Subject::new(text), lines }
    }

    pub fn facts(&self, pattern: &Pattern, catalogue: &Catalogue, trace: &mut Trace) -> Vec<Fact> {
        let known = trace.significant_spans.len();
        let found = pattern.template.find_all(&self.subject, &catalogue.phrases, &mut trace.significant_spans);
        let first_line = self.lines[0].0.message().len();
        let mut spans = found.iter().map(|found| &found.span).chain(&trace.significant_spans[known..]);
        trace.needs_neighbours |= spans.any(|span| span.end > first_line);
        let fact = |found: Match| {
            let captures = found.captures.into_iter().map(|(name, value)| (name.to_owned(), value));
            let fields = captures.chain(pattern.constants.iter().cloned()).map(|(name, value)| (name.into(), value));
            let mut place = self.place(found.span);
            place.voice = found.voice;
            Fact::from_fields(pattern.kind.clone().into(), fields.collect(), place)
        };
        found.into_iter().map(fact).collect()
    }

    fn place(&self, span: Range<usize>) -> Place {
        let part_of = |&(line, start): &(Cursor, usize)| {
            let message = line.message();
            line.place(&message[span.start.saturating_sub(start)..(span.end - start).min(message.len())])
        };
        let later = self.lines[1..].iter().take_while(|(_, start)| *start < span.end);
        later.map(part_of).fold(part_of(&self.lines[0]), Place::continued_at)
    }
}
