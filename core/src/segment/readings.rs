//! The ways to read a row. What is learned from its neighbours is a guess, so the reading without it is kept too.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use memchr::{memchr2, memchr3};

use super::Rows;
use super::rows::{Bare, Peeled};
use crate::text::record::{Record, is_json_syntax, may_be_record};
use crate::text::{Line, Origin, frame, header, is_clean, read_line, read_text, skip_prefixes, zero_digit};

/// From the boldest to the plainest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Records are opened, wrapped lines are joined, and every learned prefix is peeled.
    Learned,
    /// The same, with only the outermost learned prefix peeled.
    Outermost,
    /// Nothing is guessed.
    Certain,
}

/// How many of a row's own lines on each side a prefix is learned from.
const NEAR_LINES: usize = 8;

impl<'a> Rows<'a> {
    /// The boldest reading of a row.
    pub fn lines(&self, row: usize) -> &[Line] {
        self.peeled(row).all.as_deref().or_else(|| self.opened(row)).unwrap_or_else(|| self.certain(row))
    }

    fn peeled(&self, row: usize) -> &Peeled {
        self.cache(row).peeled.get_or_init(|| self.without_prefixes(row))
    }

    /// Notes in `has_doubts` whether the plainer readings differ.
    pub fn lines_in(&self, reading: Reading, row: usize) -> &[Line] {
        if reading == Reading::Certain {
            return self.certain(row);
        }
        let (Peeled { all, outermost }, opened) = (self.peeled(row), self.opened(row));
        for (doubt, is_raised) in self.has_doubts.iter().zip([outermost.is_some(), opened.is_some() || all.is_some()]) {
            doubt.set(doubt.get() || is_raised);
        }
        let peeled = outermost.as_deref().filter(|_| reading == Reading::Outermost).or(all.as_deref());
        peeled.or(opened).unwrap_or_else(|| self.certain(row))
    }

    /// What a row shows its neighbours: its first message.
    fn first_message(&self, row: usize) -> &[u8] {
        let (slot, raw) = (&self.recent[row % self.recent.len()], self.raw(row));
        let bare = match slot.get() {
            Some((held, bare)) if held == row => bare,
            _ => self.bare_of_shape(raw),
        };
        slot.set(Some((row, bare)));
        match bare.and_then(|(start, end)| raw.get(start..end)) {
            Some(message) => message,
            None => self.opened(row).unwrap_or_else(|| self.certain(row)).first().map_or("", Line::message).as_bytes(),
        }
    }

    fn bare_of_shape(&self, raw: &[u8]) -> Bare {
        let shape = shape_hash(raw);
        let slot = &self.by_shape[shape as usize % self.by_shape.len()];
        if let Some((_, bare)) = slot.get().filter(|(held, _)| *held == shape) {
            return bare;
        }
        let text = str::from_utf8(raw).ok().filter(|text| is_clean(text) && !may_be_record(text)).map(str::trim_end);
        let bare = text.map(|text| (text.len() - skip_prefixes(text).message.len(), text.len()));
        slot.set(Some((shape, bare)));
        bare
    }

    fn certain(&self, row: usize) -> &[Line] {
        self.cache(row).certain.get_or_init(|| self.read_for_certain(row))
    }

    /// The lines of the record that a row holds, or of the wrapped line that starts in it.
    fn opened(&self, row: usize) -> Option<&[Line]> {
        let open = || {
            let (number, first_part) = self.numbers(row);
            if self.entry(row).is_some() {
                return None;
            }
            if self.first_of_line(row) != row {
                return Some(Vec::new());
            }
            if let Some(joined) = self.joined(row) {
                return Some(read_line(joined.as_bytes(), number, first_part));
            }
            let has_syntax =
                |text: &[u8]| memchr3(b'=', b',', b'"', text).or_else(|| memchr2(b'{', b'}', text)).is_some();
            if !self.certain(row).first().is_some_and(|line| has_syntax(line.text.as_bytes())) {
                return None;
            }
            let text = self.text(row);
            // Docker's and the journal's records are open already.
            if text.contains('{') && crate::text::is_envelope(&text) {
                return None;
            }
            let as_given = |near: usize| str::from_utf8(self.raw(near)).unwrap_or_default();
            let record = Record::open(&text, self.around(row).map(as_given))
                .or_else(|| Record::of_field(&text, self.above(row).map(as_given)));
            let Some(Record { header, message, origin }) = record else {
                let has_message = |near: usize| Record::of_field(as_given(near), std::iter::empty()).is_some();
                let is_between_messages = is_json_syntax(&text) && self.around(row).any(has_message);
                return is_between_messages.then(|| read_text("", Origin::default(), number, first_part));
            };
            let mut lines = read_text(&message, origin, number, first_part);
            for line in &mut lines {
                line.text.insert_str(0, &header);
                line.guessed = if line.start == 0 { header.len() } else { 0 };
                line.start += header.len();
            }
            Some(lines)
        };
        self.cache(row).opened.get_or_init(open).as_deref()
    }

    fn without_prefixes(&self, row: usize) -> Peeled {
        let lines = self.opened(row).unwrap_or_else(|| self.certain(row));
        let mut peeled = Peeled::default();
        // Nothing stands between the kernel and its log.
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| !line.origin.is_kernel()) {
            let own = (at.saturating_sub(NEAR_LINES)..lines.len().min(at + NEAR_LINES + 1)).filter(|&near| near != at);
            let neighbours = own.map(|near| lines[near].message().as_bytes());
            let neighbours = neighbours.chain(self.around(row).map(|near| self.first_message(near)));
            let (message, is_dated) = (line.message(), line.start > 0 && !line.origin.stamps.is_empty());
            let [outermost, all] = match frame::in_ascii_box(message, neighbours.clone()) {
                Some(inside) => [(); 2].map(|()| 1..1 + inside.len()),
                None => header::lengths(message, is_dated, neighbours).map(|len| len..message.len()),
            };
            if all.len() == message.len() {
                continue;
            }
            if outermost != all || peeled.outermost.is_some() {
                let so_far = || peeled.all.as_deref().unwrap_or(lines).to_vec();
                peeled.outermost.get_or_insert_with(so_far)[at].narrow_to(outermost);
            }
            peeled.all.get_or_insert_with(|| lines.to_vec())[at].narrow_to(all);
        }
        peeled
    }
}

fn shape_hash(raw: &[u8]) -> u64 {
    let (mut hasher, mut zeroed) = (FixedState::default().build_hasher(), [0; 256]);
    for piece in raw.chunks(zeroed.len()) {
        zeroed.iter_mut().zip(piece).for_each(|(slot, &byte)| *slot = zero_digit(byte));
        hasher.write(&zeroed[..piece.len()]);
    }
    hasher.finish()
}
