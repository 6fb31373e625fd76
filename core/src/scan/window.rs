//! A line's message joined with the next few, so that a template can match across a wrap.

use std::cell::OnceCell;
use std::ops::Range;

use super::repeats::Trace;
use crate::Catalogue;
use crate::facts::{Fact, Place};
use crate::segment::Cursor;
use crate::template::{Match, Subject};

/// Lines that a wrapped message may cover, and that `{**}` may.
const LINES: usize = 5;
const WIDE_LINES: usize = 13;

/// A wrapped message may start this many lines above its anchor.
pub(super) const LINES_BEFORE_ANCHOR: usize = 2;

/// How far a message's next line is sought among those of other ranks: one host's worth.
const ROWS_FOR_EACH_LINE: usize = 8;

/// Rows around an anchor in which a match may lie.
pub(super) const ROWS_ABOVE: usize = ROWS_FOR_EACH_LINE * LINES_BEFORE_ANCHOR;
pub(super) const ROWS_BELOW: usize = ROWS_FOR_EACH_LINE * LINES;

/// The windows that start with one line. The later lines are read only once a template asks for them.
pub(super) struct Windows<'a> {
    first: Cursor<'a>,
    alone: OnceCell<Window<'a>>,
    narrow: OnceCell<Window<'a>>,
    wide: OnceCell<Window<'a>>,
}

struct Window<'a> {
    subject: Subject,
    /// Each line, and where its message starts in the subject.
    lines: Vec<(Cursor<'a>, usize)>,
}

/// How many lines a template may look at.
pub(super) fn height(is_wide: bool) -> usize {
    if is_wide { WIDE_LINES } else { LINES }
}

impl<'a> Windows<'a> {
    pub fn new(first: Cursor<'a>) -> Self {
        Self { first, alone: OnceCell::new(), narrow: OnceCell::new(), wide: OnceCell::new() }
    }

    pub fn facts(&self, id: u32, catalogue: &Catalogue, trace: &mut Trace) -> Vec<Fact> {
        let (pattern, phrases) = (&catalogue.patterns[id as usize], &catalogue.phrases);
        let (template, spans) = (&pattern.template, &mut trace.significant_spans);
        let known = spans.len();
        let alone = template.is_quick_to_probe(phrases).then(|| self.alone.get_or_init(|| Window::new(self.first, 1)));
        let in_line = alone.and_then(|alone| Some((alone, template.find_in_line(&alone.subject, phrases, spans)?)));
        let (window, found) = in_line.unwrap_or_else(|| {
            let window = if template.is_wide { &self.wide } else { &self.narrow };
            let window = window.get_or_init(|| Window::new(self.first, height(template.is_wide)));
            (window, template.find_all(&window.subject, phrases, spans))
        });
        let mut spans = found.iter().map(|found| &found.span).chain(&spans[known..]);
        trace.needs_neighbours |= spans.any(|span| span.end > self.first.message().len());

        let is_mention = catalogue.anchors.traits(id).is_mention;
        let fact = |repeats: &[Match]| {
            let captures = repeats[0].captures.iter().map(|(name, value)| ((*name).to_owned(), value.clone()));
            let fields = captures.chain(pattern.constants.iter().cloned()).map(|(name, value)| (name.into(), value));
            let mut place = window.place(repeats[0].span.clone());
            place.voice = repeats[0].voice;
            Fact {
                count: repeats.len() as u64,
                ..Fact::from_fields(pattern.kind.clone().into(), fields.collect(), place)
            }
        };
        // A compiler's command line names the same folder dozens of times.
        let text = |found: &Match| window.subject.text(found);
        found.chunk_by(|a, b| is_mention && text(a) == text(b)).map(fact).collect()
    }
}

impl<'a> Window<'a> {
    fn new(first: Cursor<'a>, height: usize) -> Self {
        let (mut lines, mut len) = (Vec::with_capacity(height), 0);
        for line in [first].into_iter().chain(first.following_within(ROWS_FOR_EACH_LINE * height)).take(height) {
            lines.push((line, len));
            len += line.message().len() + 1;
        }
        let mut text = String::with_capacity(len);
        lines.iter().for_each(|(line, _)| text.extend([line.message(), "\n"]));
        text.pop();
        Self { subject: Subject::new(text), lines }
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
