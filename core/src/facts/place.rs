//! Where a fact stands in the input.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::part::{Part, View};
use super::voice::Voice;
use crate::text::{Line, Origin, elapsed, is_plain};

/// A long line is kept only this far around the text that matters.
pub(crate) const MARGIN_BYTES: usize = 600;
const MAX_SPAN_BYTES: usize = 2400;

/// A line as evidence shows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Quote {
    pub line: u64,
    pub part: u32,
    pub text: String,
    /// How many bytes of the line come before `text`.
    pub offset: usize,
    /// The telling bytes of `text`.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    pub source: usize,
    pub quote: Quote,
    /// The further lines of a message that was wrapped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub continued: Vec<Quote>,
    pub origin: Origin,
    message_start: usize,
    /// How many bytes before the message are a learned prefix.
    #[serde(default)]
    guessed: usize,
    /// Whether the process that logged the line is seen to go on afterwards.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub writer_goes_on: bool,
    #[serde(default, skip_serializing_if = "Voice::is_printed")]
    pub voice: Voice,
    /// Known once all inputs are read.
    #[serde(skip)]
    pub part: Option<Arc<Part>>,
}

impl Place {
    pub fn new(source: usize, line: &Line, span: Range<usize>) -> Self {
        let span = span.start..line.text.floor_char_boundary(span.end.min(span.start + MAX_SPAN_BYTES));
        let offset = line.text.floor_char_boundary(span.start.saturating_sub(MARGIN_BYTES));
        let text = line.text[offset..line.text.ceil_char_boundary(span.end + MARGIN_BYTES)].to_owned();
        let quote =
            Quote { line: line.number, part: line.part, text, offset, span: span.start - offset..span.end - offset };
        Self {
            source,
            quote,
            continued: Vec::new(),
            origin: line.origin.clone(),
            message_start: line.start.saturating_sub(offset),
            guessed: line.guessed,
            writer_goes_on: false,
            voice: Voice::Printed,
            part: None,
        }
    }

    pub fn continued_at(mut self, next: Self) -> Self {
        self.continued.push(next.quote);
        self
    }

    pub(super) fn is_valid(&self, sources: usize) -> bool {
        let is_valid = |quote: &Quote| {
            let is_in_reach = (self.quote.line..super::MAX_COUNT).contains(&quote.line) && quote.offset < 1 << 30;
            is_in_reach && quote.text.get(quote.span.clone()).is_some() && is_plain(&quote.text)
        };
        let Origin { host, logger, uptime, .. } = &self.origin;
        self.source < sources
            && self.quotes().all(is_valid)
            && host.iter().chain(logger).all(|name| is_plain(name))
            && uptime.is_none_or(|seconds| seconds.unsigned_abs() < super::MAX_COUNT << 8)
    }

    /// Orders places as they stand in the input.
    pub fn position(&self) -> (usize, u64, u32, usize) {
        (self.source, self.quote.line, self.quote.part, self.quote.offset + self.quote.span.start)
    }

    /// Identifies the line, and orders lines as they stand in the input.
    pub fn line_key(&self) -> (usize, u64, u32) {
        (self.source, self.quote.line, self.quote.part)
    }

    pub fn is_same_line(&self, other: &Self) -> bool {
        self.line_key() == other.line_key()
    }

    /// The same line, ordered before every fact on it.
    pub fn line_start(&self) -> Self {
        let quote = Quote { offset: 0, span: 0..self.quote.text.len(), ..self.quote.clone() };
        Self { quote, continued: Vec::new(), ..self.clone() }
    }

    pub fn view(&self) -> View {
        self.part.as_ref().map(|part| part.view).unwrap_or_default()
    }

    /// Whether the two stand in one collected document, session or file.
    pub fn shares_document(&self, other: &Self) -> bool {
        self.part.as_ref().zip(other.part.as_ref()).is_some_and(|(a, b)| a.document == b.document)
    }

    /// False where the parts show that different programs printed the two.
    pub fn may_share_program(&self, other: &Self) -> bool {
        self.part.as_ref().zip(other.part.as_ref()).is_none_or(|(a, b)| a.may_share_program(b))
    }

    pub fn quotes(&self) -> impl Iterator<Item = &Quote> {
        std::iter::once(&self.quote).chain(&self.continued)
    }

    /// The line without its prefixes.
    pub fn message(&self) -> &str {
        self.quote.text.get(self.message_start..).unwrap_or_default()
    }

    /// A hash of the message without its numbers.
    pub fn wording(&self) -> u64 {
        crate::thin::hash(crate::text::without_hex_digits(self.message().as_bytes()))
    }

    /// The line before, in and after its telling text.
    pub fn split(&self) -> [&str; 3] {
        let Quote { text, span, .. } = &self.quote;
        [&text[..span.start], &text[span.clone()], &text[span.end..]]
    }

    /// The message with its learned prefixes, in which a rule may look for a level or a tag.
    pub fn headed_message(&self) -> &str {
        self.quote.text.get(self.message_start.saturating_sub(self.guessed)..).unwrap_or_default()
    }

    /// The telling text, with wraps joined by a space.
    pub fn matched(&self) -> String {
        self.quotes().map(|quote| &quote.text[quote.span.clone()]).collect::<Vec<_>>().join(" ")
    }

    /// Whether this happened after `other`: by the clock where that tells, else by the order of one input's lines.
    pub fn is_after(&self, other: &Self) -> Option<bool> {
        let by_clock = elapsed(&other.origin, &self.origin).filter(|gap| gap.seconds.abs() > gap.doubt);
        let by_order = (self.source == other.source).then(|| self.position() > other.position());
        // Uptime starts again at each boot, so the order of lines is more reliable.
        let has_dates = !self.origin.stamps.is_empty() && !other.origin.stamps.is_empty();
        let by_clock = by_clock.filter(|_| has_dates && self.origin.stamps != other.origin.stamps);
        by_clock.map(|gap| gap.seconds > 0).or(by_order)
    }
}
