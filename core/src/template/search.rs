//! The ways to look for a template: in a line with those that follow it, in the line alone, or in a row with its prefixes.

use std::cell::OnceCell;
use std::ops::Range;

use super::citation::may_cite;
use super::matcher::{Match, Run, is_soft};
use super::outline::{Outline, Skeleton};
use super::{Phrase, Template};
use crate::index::SHORTEST_ANCHOR;

/// A longer line is no sentence.
const SENTENCE_BYTES: usize = 1000;

/// What one line with its prefixes shows, without the lines that follow.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    /// With the stretches in which another digit could have changed that.
    NoMatch(Vec<Range<usize>>),
    Matches(Vec<Range<usize>>),
    Unsure,
}

/// Lines that are joined by `\n`, with what all the templates that are tried on them need to know.
pub(crate) struct Subject {
    window: String,
    first_line: usize,
    skeleton: OnceCell<Skeleton>,
    may_cite: OnceCell<bool>,
}

impl Subject {
    pub fn new(window: String) -> Self {
        let first_line = memchr::memchr(b'\n', window.as_bytes()).unwrap_or(window.len());
        Self { first_line, window, skeleton: OnceCell::new(), may_cite: OnceCell::new() }
    }

    pub fn text(&self, found: &Match) -> &str {
        &self.window[found.span.clone()]
    }
}

impl Template {
    /// Every match that starts in the subject's first line.
    /// Adds to `significant_spans` the stretches in which another digit could have changed the outcome.
    pub fn find_all<'t>(
        &'t self,
        subject: &Subject,
        phrases: &'t [Phrase],
        significant_spans: &mut Vec<Range<usize>>,
    ) -> Vec<Match<'t>> {
        let outline = self.outline(phrases);
        // A search that can start anywhere costs more than a look for its fixed texts.
        if outline.starts_anywhere && !outline.fits(subject.skeleton.get_or_init(|| Skeleton::new(&subject.window))) {
            return Vec::new();
        }
        self.read(&mut Run::new(&subject.window, subject.first_line, phrases, significant_spans), subject)
    }

    /// The same for a subject of one line. None if the lines that follow it could make a difference.
    pub fn find_in_line<'t>(
        &'t self,
        subject: &Subject,
        phrases: &'t [Phrase],
        significant_spans: &mut Vec<Range<usize>>,
    ) -> Option<Vec<Match<'t>>> {
        let mut run = Run::new(&subject.window, subject.first_line, phrases, significant_spans);
        let found = self.read(&mut run, subject);
        Some(found).filter(|_| !run.reached_end.get())
    }

    fn read<'t>(&'t self, run: &mut Run<'t, '_>, subject: &Subject) -> Vec<Match<'t>> {
        let (outline, line) = (self.outline(run.phrases), &subject.window[..subject.first_line]);
        let found = run.search(&self.nodes, outline, line.len());
        if !found.is_empty()
            || !run.missed_an_edge
            || line.len() > SENTENCE_BYTES
            || !subject.may_cite.get_or_init(|| may_cite(line))
        {
            return found;
        }
        run.restart_as_sentence(line);
        run.search(&self.nodes, outline, line.len())
    }

    /// Whether a match can start in only a few places, so that trying one line first is worth while.
    pub fn is_quick_to_probe(&self, phrases: &[Phrase]) -> bool {
        !self.outline(phrases).starts_anywhere
    }

    /// Whether a match starts in a line whose prefixes are still on it. `has_whole_opening` says that the line's end
    /// does not cut the anchor with which every match starts.
    pub fn probe(&self, line: &str, has_whole_opening: bool, phrases: &[Phrase]) -> Probe {
        let mut significant_spans = Vec::new();
        let mut run = Run::new(line, line.len(), phrases, &mut significant_spans);
        run.has_prefixes = true;
        let content = line.len() - line.bytes().rev().take_while(|&byte| is_soft(byte)).count();
        let end = if has_whole_opening { (content + 1).saturating_sub(SHORTEST_ANCHOR) } else { content };
        let found = run.search(&self.nodes, self.outline(phrases), end);
        if run.reached_end.get() || run.steps_left == 0 || run.missed_an_edge && (!found.is_empty() || may_cite(line)) {
            Probe::Unsure
        } else if found.is_empty() {
            Probe::NoMatch(significant_spans)
        } else {
            Probe::Matches(found.into_iter().map(|found| found.span).collect())
        }
    }

    fn outline(&self, phrases: &[Phrase]) -> &Outline {
        self.outline.get_or_init(|| Box::new(Outline::new(&self.nodes, phrases)))
    }
}
