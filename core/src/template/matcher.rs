//! Walks a template's nodes over a text, going back where a choice or a capture leads nowhere.

use std::cell::Cell;
use std::ops::Range;

use super::citation::{goes_on, is_personal, leads_in};
use super::outline::{CONTINUATION_TAG, Outline};
use super::{CaptureType, Node, Phrase};
use crate::Value;
use crate::facts::{INCIDENTAL_FIELDS, Voice};
use crate::text::is_quote;

/// How far `{*}` and a `text` capture reach.
const GAP_BYTES: usize = 1000;

/// Steps allowed for each byte of the first line. Real lines need a few; this stops a pathological template.
const STEPS_PER_BYTE: usize = 400;

pub(crate) struct Match<'t> {
    pub span: Range<usize>,
    pub captures: Vec<(&'t str, Value)>,
    /// `Cited` if it holds only with a person's words in place of the line's start or end.
    pub voice: Voice,
}

/// What is left to match after the nodes in hand.
enum Then<'t, 'k> {
    Finish,
    Nodes(&'t [Node], &'k Then<'t, 'k>),
    /// Captures a group's text, which started at this offset.
    Close(Option<&'t str>, usize, &'k Then<'t, 'k>),
}

impl Then<'_, '_> {
    /// The byte that must come next, spaces and quotation marks aside, if that is fixed and no digit.
    fn next_byte(&self) -> Option<u8> {
        match self {
            Self::Nodes([Node::Literal(text), ..], _) => {
                text.bytes().find(|&byte| !is_soft(byte)).filter(|byte| *byte != b'.' && !byte.is_ascii_digit())
            }
            Self::Nodes([], then) | Self::Close(_, _, then) => then.next_byte(),
            _ => None,
        }
    }
}

pub(super) struct Run<'t, 'w> {
    window: &'w str,
    pub phrases: &'t [Phrase],
    captures: Vec<(&'t str, Value)>,
    /// For a capture, the ends from which the rest is known not to match. A long path has many starts and the same ends.
    dead_ends: Vec<(&'t Node, Range<usize>)>,
    start: usize,
    pub steps_left: usize,
    significant_spans: &'w mut Vec<Range<usize>>,
    /// Whether the template has asked for the start or the end of a line, and so may match a cited message.
    pub missed_an_edge: bool,
    sentence: Option<Sentence>,
    /// Whether the message may start anywhere in the first line.
    pub has_prefixes: bool,
    /// Whether more lines could have changed the outcome.
    pub reached_end: Cell<bool>,
}

#[derive(Clone, Copy)]
struct Sentence {
    len: usize,
    is_personal: bool,
}

/// White space and quotation marks separate words but are otherwise free to differ.
pub(super) fn is_soft(byte: u8) -> bool {
    byte.is_ascii_whitespace() || is_quote(byte)
}

impl<'t, 'w> Run<'t, 'w> {
    pub fn new(
        window: &'w str,
        first_line: usize,
        phrases: &'t [Phrase],
        significant_spans: &'w mut Vec<Range<usize>>,
    ) -> Self {
        Self {
            window,
            phrases,
            captures: Vec::new(),
            dead_ends: Vec::new(),
            start: 0,
            steps_left: (first_line + 200) * STEPS_PER_BYTE,
            significant_spans,
            missed_an_edge: false,
            sentence: None,
            has_prefixes: false,
            reached_end: Cell::new(false),
        }
    }

    /// The matches that start before `end`.
    pub fn search(&mut self, nodes: &'t [Node], outline: &Outline, end: usize) -> Vec<Match<'t>> {
        let (window, voice) = (self.window, if self.sentence.is_some() { Voice::Cited } else { Voice::Printed });
        // Only a person's words let `{^}` match inside a line.
        let needs_line_start =
            matches!(nodes.first(), Some(Node::LineStart)) && self.sentence.is_none() && !self.has_prefixes;
        let last_start = if needs_line_start { self.skip_soft(0, false) + 1 } else { end };
        self.missed_an_edge |= needs_line_start;
        let mut found = Vec::new();
        while let Some(start) = outline.next_start(window.as_bytes(), self.start..end.min(last_start))
            && self.steps_left > 0
        {
            self.start = start;
            let may_start =
                !is_soft(window.as_bytes()[start]) && window.is_char_boundary(start) && self.is_boundary(start);
            match may_start.then(|| self.nodes(nodes, start, &Then::Finish)).flatten() {
                Some(end) => {
                    found.push(Match { span: start..end, captures: std::mem::take(&mut self.captures), voice });
                    self.start = end;
                }
                None => self.start += 1,
            }
        }
        found
    }

    /// Prepares the second search, which takes the first line for a person's sentence.
    pub fn restart_as_sentence(&mut self, line: &str) {
        self.dead_ends.clear();
        (self.start, self.sentence) = (0, Some(Sentence { len: line.len(), is_personal: is_personal(line) }));
    }

    /// Matches `nodes` at `at` and then the rest; gives the end of the whole match.
    fn nodes(&mut self, nodes: &'t [Node], at: usize, then: &Then<'t, '_>) -> Option<usize> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let Some((node, rest)) = nodes.split_first() else { return self.resume(at, then) };
        match node {
            // Nobody copies a message's full stop into the middle of their own sentence.
            Node::Literal(literal) if literal.ends_with('.') && matches!(rest, [Node::LineEnd, ..]) => {
                let at = self.literal(&literal.as_bytes()[..literal.len() - 1], at)?;
                if self.ends_citation(at) {
                    return self.nodes(&rest[1..], at, then);
                }
                let at = self.literal(b".", at)?;
                self.nodes(rest, at, then)
            }
            Node::Literal(literal) => {
                let at = self.literal(literal.as_bytes(), at)?;
                self.nodes(rest, at, then)
            }
            Node::ClosingQuote => {
                self.byte(at).filter(|&byte| is_quote(byte)).and_then(|_| self.nodes(rest, at + 1, then))
            }
            Node::Capture(name, kind) => self.capture(node, name.as_deref(), *kind, at, &Then::Nodes(rest, then)),
            Node::Choice(name, branches) => self.choice(name.as_deref(), branches, at, &Then::Nodes(rest, then)),
            Node::Phrase(name, index) => {
                // A phrase may stand in several places, with something else after it in each.
                let outside = std::mem::take(&mut self.dead_ends);
                let end = self.choice(name.as_deref(), &self.phrases[*index].wordings, at, &Then::Nodes(rest, then));
                self.dead_ends = outside;
                end
            }
            Node::Gap => self.gap(at..self.line_end(at).min(at + GAP_BYTES), &Then::Nodes(rest, then)),
            Node::WideGap => self.gap(at..self.window.len(), &Then::Nodes(rest, then)),
            // No prefix ends in the middle of a name.
            Node::LineStart if self.has_prefixes => {
                let at = self.skip_soft(at, true);
                let end = self.window.get(..at).filter(|before| !before.ends_with(['/', '-', '_', '.']));
                let end = end.and_then(|_| self.nodes(rest, at, then));
                self.missed_an_edge |= end.is_some();
                end
            }
            Node::LineStart => {
                let at = self.skip_soft(at, true);
                let before = self.window.as_bytes()[..at].iter().rev().find(|&&byte| byte == b'\n' || !is_soft(byte));
                (matches!(before, None | Some(b'\n')) || self.starts_citation(at))
                    .then(|| self.nodes(rest, at, then))?
            }
            Node::LineEnd => {
                let after_a_line = at > self.start && self.byte(at - 1) == Some(b'\n');
                (after_a_line
                    || matches!(self.byte(self.skip_soft(at, false)), None | Some(b'\n'))
                    || self.ends_citation(at))
                .then(|| self.nodes(rest, at, then))?
            }
        }
    }

    fn starts_citation(&mut self, at: usize) -> bool {
        self.missed_an_edge = true;
        self.sentence
            .is_some_and(|line| line.is_personal && at < line.len && self.window.get(..at).is_some_and(leads_in))
    }

    fn ends_citation(&mut self, at: usize) -> bool {
        self.missed_an_edge = true;
        self.sentence.is_some_and(|line| {
            let parts = self.window.get(self.start..at).zip(self.window.get(at..line.len));
            parts.is_some_and(|(message, after)| goes_on(message, after, line.is_personal))
        })
    }

    fn resume(&mut self, at: usize, then: &Then<'t, '_>) -> Option<usize> {
        match *then {
            Then::Finish => {
                let end = self.start + self.window[self.start..at].trim_end().len();
                (end > self.start && self.is_boundary(at)).then_some(end)
            }
            Then::Nodes(nodes, then) => self.nodes(nodes, at, then),
            Then::Close(name, start, then) => {
                let value = name.and_then(|_| CaptureType::Text.value(&self.window[start..at].replace('\n', " ")));
                let end = self.resume_with(name.zip(value), at, then)?;
                self.significant_spans.extend(name.map(|_| start..at));
                Some(end)
            }
        }
    }

    fn resume_with(&mut self, capture: Option<(&'t str, Value)>, at: usize, then: &Then<'t, '_>) -> Option<usize> {
        let kept = self.captures.len();
        self.captures.extend(capture);
        let end = self.resume(at, then);
        if end.is_none() {
            self.captures.truncate(kept);
        }
        end
    }

    fn choice(
        &mut self,
        name: Option<&'t str>,
        branches: &'t [Vec<Node>],
        at: usize,
        then: &Then<'t, '_>,
    ) -> Option<usize> {
        // A phrase has dozens of wordings, and the first letter rules out most of them.
        let letter =
            self.window.as_bytes().get(at).map(u8::to_ascii_lowercase).filter(|&byte| byte > b'`' && !self.has_tag(at));
        let is_ruled_out = |branch: &Vec<Node>| match (branch.first(), letter) {
            (Some(Node::Literal(text)), Some(letter)) => {
                text.bytes().next().is_some_and(|first| first > b'`' && first != letter)
            }
            _ => false,
        };
        branches
            .iter()
            .filter(|branch| !is_ruled_out(branch))
            .find_map(|branch| self.nodes(branch, at, &Then::Close(name, at, then)))
    }

    fn gap(&mut self, reach: Range<usize>, then: &Then<'t, '_>) -> Option<usize> {
        let next = then.next_byte();
        (reach.start..=reach.end).find_map(|end| {
            (self.may_go_on(end, next)
                && self.window.is_char_boundary(end)
                && (end == reach.start || self.is_boundary(end)))
            .then(|| self.resume(end, then))?
        })
    }

    fn capture(
        &mut self,
        node: &'t Node,
        name: Option<&'t str>,
        kind: CaptureType,
        at: usize,
        then: &Then<'t, '_>,
    ) -> Option<usize> {
        let is_free_text = matches!(kind, CaptureType::Text | CaptureType::Rest);
        let at = self.skip_soft(at, !is_free_text);
        let longest = kind.longest(self.window, at);
        if at + longest == self.window.len() {
            self.reached_end.set(true);
        }
        // Only a zero makes a `0x`.
        if kind == CaptureType::Hex && matches!(self.byte(at + 1), Some(b'x' | b'X')) {
            self.significant_spans.push(at..at + 1);
        }
        self.steps_left = self.steps_left.checked_sub(longest / 16)?;
        let known = self.dead_ends.iter().position(|(of, _)| std::ptr::eq(*of, node));
        let dead = known.map(|index| self.dead_ends[index].1.clone()).unwrap_or_default();
        let (mut rest_matched, next) = (false, then.next_byte());
        let mut try_len = |len: usize| {
            if !self.may_go_on(at + len, next) {
                return None;
            }
            let text = self.window.get(at..at + len).filter(|_| self.steps_left > 0 && !dead.contains(&(at + len)))?;
            // Making the value is the costly part, so it waits until the rest has matched.
            let kept = self.captures.len();
            let end = self.resume(at + len, then)?;
            rest_matched = true;
            let Some(value) = kind.value(text) else {
                self.captures.truncate(kept);
                return None;
            };
            self.significant_spans.extend(name.filter(|name| !INCIDENTAL_FIELDS.contains(name)).map(|_| at..at + len));
            self.captures.splice(kept..kept, name.map(|name| (name, value)));
            Some(end)
        };
        let (end, tried) = match kind {
            CaptureType::Text => ((1..=longest.min(GAP_BYTES)).find_map(try_len), longest.min(GAP_BYTES)),
            _ if kind.can_give_back() => ((1..=longest).rev().find_map(try_len), longest),
            _ => return (longest > 0).then(|| try_len(longest))?,
        };
        if !rest_matched && tried > 0 {
            let ends = at + 1..at + tried + 1;
            match known {
                Some(index) => self.dead_ends[index].1 = ends,
                None => self.dead_ends.push((node, ends)),
            }
        }
        end
    }

    /// Matches fixed text. Spaces may come and go around punctuation, and a wrap may fall anywhere.
    fn literal(&mut self, literal: &[u8], mut at: usize) -> Option<usize> {
        // Most of a text is there to the letter, or soon differs.
        let given = self.window.as_bytes().get(at..).unwrap_or_default();
        let is_same = |(wanted, given): &(&u8, &u8)| **wanted > b'9' && **wanted == given.to_ascii_lowercase();
        let same = literal.iter().zip(given).take_while(is_same).count();
        at += same;
        for (index, &wanted) in literal.iter().enumerate().skip(same) {
            if wanted == b' ' || wanted == b'\'' {
                if wanted == b' ' && at > self.start && self.is_inside_word(at) {
                    return None;
                }
                // A closing quotation mark does not reach into the next line.
                at = self.skip_soft(at, wanted == b' ');
                continue;
            }
            if wanted.is_ascii_digit() {
                let next = self.skip_soft(at, true);
                self.significant_spans.extend(self.byte(next).filter(u8::is_ascii_digit).map(|_| next..next + 1));
            }
            if self.byte(at)?.to_ascii_lowercase() != wanted {
                at = self.past_break(at, &literal[index..])?;
            }
            at += 1;
        }
        Some(at)
    }

    /// Where `wanted` goes on after white space, a wrap or a continuation tag that the template does not have.
    fn past_break(&self, at: usize, wanted: &[u8]) -> Option<usize> {
        if at == self.start {
            return None;
        }
        let bytes = self.window.as_bytes();
        let mut next = self.skip_soft(at, true);
        let splits_a_word = bytes[at - 1].is_ascii_alphanumeric() && wanted[0].is_ascii_alphanumeric();
        if splits_a_word && !bytes[at..next].contains(&b'\n') {
            return None;
        }
        if self.has_tag(next) && !wanted.starts_with(CONTINUATION_TAG.as_bytes()) {
            next = self.skip_soft(next + CONTINUATION_TAG.len(), true);
        }
        (self.byte(next)?.to_ascii_lowercase() == wanted[0]).then_some(next)
    }

    /// A quick test of whether fixed text that starts with `next` can match at `at`.
    fn may_go_on(&self, at: usize, next: Option<u8>) -> bool {
        let fits = |next| self.byte(at).is_some_and(|byte| byte.to_ascii_lowercase() == next || is_soft(byte));
        next.is_none_or(|next| fits(next) || self.has_tag(at))
    }

    fn has_tag(&self, at: usize) -> bool {
        self.window.get(at..at + CONTINUATION_TAG.len()).is_some_and(|text| text.eq_ignore_ascii_case(CONTINUATION_TAG))
    }

    fn skip_soft(&self, mut at: usize, across_lines: bool) -> usize {
        while let Some(byte) = self.byte(at).filter(|&byte| is_soft(byte) && (across_lines || byte != b'\n')) {
            at += 1;
            if byte == b'\n' && self.has_tag(at) {
                at += CONTINUATION_TAG.len();
            }
        }
        at
    }

    fn byte(&self, at: usize) -> Option<u8> {
        let byte = self.window.as_bytes().get(at).copied();
        if byte.is_none() {
            self.reached_end.set(true);
        }
        byte
    }

    fn line_end(&self, at: usize) -> usize {
        self.window[at..].find('\n').map_or(self.window.len(), |len| at + len)
    }

    fn is_inside_word(&self, at: usize) -> bool {
        at > 0 && [at - 1, at].iter().all(|&at| self.byte(at).is_some_and(|byte| byte.is_ascii_alphanumeric()))
    }

    /// A capital after a small letter or digit counts too: a crash message is often glued to unfinished output.
    fn is_boundary(&self, at: usize) -> bool {
        let bytes = self.window.as_bytes();
        let starts_a_sentence = || {
            !bytes[at - 1].is_ascii_uppercase()
                && bytes[at].is_ascii_uppercase()
                && self.byte(at + 1).is_some_and(|byte| byte.is_ascii_lowercase())
        };
        !self.is_inside_word(at) || at == self.start && starts_a_sentence()
    }
}
