//! What a row shows without the cost of reading it. The scan asks for this many times, so it is worked out once.

use std::borrow::Cow;

use memchr::memchr;

use super::Rows;
use super::rows::Plain;
use crate::text::record::may_be_record;
use crate::text::{Writer, clean, frame, writer_of};

impl Rows<'_> {
    /// A row's cleaned text with its prefixes, unless it is a record or stands in a frame. Each line of every reading of
    /// the row is then the end of one of these lines.
    pub fn plain_text(&self, row: usize) -> Option<&str> {
        match self.rows[row].plain.get() {
            None => {
                let (plain, text) = self.find_plain_text(row);
                self.rows[row].plain.get_or_init(|| plain);
                text
            }
            Some(Plain::Nowhere) => None,
            Some(Plain::AsGiven) => Some(str::from_utf8(self.raw(row)).ok()?.trim_end_matches(['\n', '\r'])),
            Some(Plain::InCache) => self.cache(row).cleaned.get().map(String::as_str),
        }
    }

    fn find_plain_text(&self, row: usize) -> (Plain, Option<&str>) {
        let text = self.text(row);
        if may_be_record(&text) || memchr(b'{', text.as_bytes()).is_some_and(|at| text[at..].contains('"')) {
            return (Plain::Nowhere, None);
        }
        let cleaned = match text {
            Cow::Borrowed(text) if text.len() == self.raw(row).len() => clean(text),
            text => clean(&text).into_owned().into(),
        };
        match cleaned {
            text if frame::may_be_framed(&text) => (Plain::Nowhere, None),
            Cow::Borrowed(text) => (Plain::AsGiven, Some(text)),
            Cow::Owned(text) => (Plain::InCache, Some(self.cache(row).cleaned.get_or_init(|| text))),
        }
    }

    /// Who wrote a row that has a [plain text](Self::plain_text).
    pub fn writer(&self, row: usize) -> Option<Writer> {
        let slot = &self.writers[row % self.writers.len()];
        if slot.get().is_none_or(|(held, _)| held != row) {
            slot.set(Some((row, writer_of(self.plain_text(row)?))));
        }
        slot.get().map(|(_, writer)| writer)
    }
}
