//! Finds thousands of anchors in one pass, with an index that is quick to build.
//!
//! The text is sampled, not read whole: an anchor of `width + stride - 1` bytes covers one sampled gram wherever it
//! lies. A bit table rules out nearly all samples, and the rest are compared with the anchors that hold them.

mod grams;
mod sieve;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use foldhash::fast::FixedState;
use grams::{Entry, Grams, Table, hash};
use memchr::memmem::Finder;
pub(crate) use sieve::Sieve;

type Long = Grams<6, 4>;
type Short = Grams<4, 2>;

/// Anything shorter costs a pass of its own, which only the few built-in parsers may ask for.
pub(crate) const SHORTEST_ANCHOR: usize = Short::SPAN;

/// Longer fixed text is sought by its parts.
pub(crate) const LONGEST_ANCHOR: usize = 32;

/// An anchor that a wrap has cut is looked up by this many of its first bytes, or by the shortest anchor's length.
pub(crate) const START_BYTES: usize = 8;

/// The index of all anchors, which the scan builds when it first needs it.
#[derive(Clone, Debug, Default)]
pub(crate) struct IndexCache {
    pub all: OnceLock<Index>,
    pub was_used: OnceLock<()>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    /// The anchors one after another, and where each lies. They are numbered as they were added.
    text: Vec<u8>,
    anchors: Vec<Range<u32>>,
    long: Long,
    short: Short,
    tiny: Vec<(Finder<'static>, u32)>,
    starts: Table,
}

impl Index {
    pub fn with_capacity(anchors: usize, bytes: usize) -> Self {
        Self { text: Vec::with_capacity(bytes), anchors: Vec::with_capacity(anchors), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.anchors.len()
    }

    pub fn anchor(&self, id: u32) -> &[u8] {
        let bytes = &self.anchors[id as usize];
        &self.text[bytes.start as usize..bytes.end as usize]
    }

    /// Adds an anchor, to be found by the grams from `offset` on. Without an offset, it only gets its number.
    pub fn add(&mut self, anchor: &[u8], offset: Option<u8>) {
        let (id, start) = (self.anchors.len() as u32, self.text.len() as u32);
        self.text.extend_from_slice(anchor);
        self.anchors.push(start..self.text.len() as u32);
        let Some(offset) = offset else { return };
        match anchor.len() {
            len if len >= Long::SPAN => self.long.insert(anchor, id, offset),
            len if len >= Short::SPAN => self.short.insert(anchor, id, offset),
            _ => return self.tiny.push((Finder::new(anchor).into_owned(), id)),
        }
        match anchor.first_chunk::<START_BYTES>() {
            Some(start) => {
                self.starts.pass(hash::<SHORTEST_ANCHOR>(start));
                self.starts.insert(hash::<START_BYTES>(start), anchor, id, 0);
            }
            None => self.starts.insert(hash::<SHORTEST_ANCHOR>(anchor), anchor, id, 0),
        }
    }

    /// Reports where each anchor occurs. The places of one anchor come in order.
    pub fn find(&self, text: &[u8], mut found: impl FnMut(usize, u32)) {
        let mut verify = |gram: usize, entry: &Entry| {
            let start = entry.start_in(text, gram);
            if let Some(start) = start.filter(|&start| text[start..].starts_with(self.anchor(entry.anchor))) {
                found(start, entry.anchor);
            }
        };
        self.long.find(text, &mut verify);
        self.short.find(text, &mut verify);
        for (finder, anchor) in &self.tiny {
            finder.find_iter(text).for_each(|start| found(start, *anchor));
        }
    }

    /// False if no anchor starts as `text` does.
    pub fn may_start(&self, text: &[u8]) -> bool {
        text.len() < SHORTEST_ANCHOR || self.starts.may_hold(hash::<SHORTEST_ANCHOR>(text))
    }

    /// Reports the anchors that start within `starts` and agree with the text as far as it goes. It must go on for
    /// [`START_BYTES`], or to the anchor's end.
    pub fn find_starts(&self, text: &[u8], starts: Range<usize>, mut found: impl FnMut(usize, u32)) {
        for start in starts.start..starts.end.min((text.len() + 1).saturating_sub(SHORTEST_ANCHOR)) {
            if self.may_start(&text[start..]) {
                self.starting(&text[start..]).for_each(|anchor| found(start, anchor));
            }
        }
    }

    fn starting(&self, text: &[u8]) -> impl Iterator<Item = u32> {
        let hashes = [Some(hash::<SHORTEST_ANCHOR>(text)), text.get(..START_BYTES).map(hash::<START_BYTES>)];
        let entries =
            hashes.into_iter().flatten().filter(|&hash| self.starts.may_hold(hash)).flat_map(|it| self.starts.get(it));
        entries
            .map(|entry| entry.anchor)
            .filter(move |&anchor| self.anchor(anchor).iter().zip(text).all(|(a, b)| a == b))
    }
}

/// For each anchor, the offset of its rarest grams. Those that many anchors share, as `error`'s are, are common in logs too.
pub(crate) fn rarest_offsets(anchors: &[&[u8]]) -> Vec<u8> {
    // A gram of digits is at every offset of a hex dump.
    const OF_A_NUMBER: u32 = 1000;
    let mut counts: HashMap<&[u8], u32, FixedState> = HashMap::default();
    for anchor in anchors {
        for gram in anchor.windows(Long::WIDTH).chain(anchor.windows(Short::WIDTH)) {
            *counts.entry(gram).or_default() += if gram.iter().all(u8::is_ascii_digit) { OF_A_NUMBER } else { 1 };
        }
    }
    let rarest = |anchor: &&[u8]| {
        let (span, width) =
            if anchor.len() >= Long::SPAN { (Long::SPAN, Long::WIDTH) } else { (Short::SPAN, Short::WIDTH) };
        let cost = |(_, grams): &(u8, &[u8])| grams.windows(width).map(|gram| u64::from(counts[gram])).sum::<u64>();
        (0..LONGEST_ANCHOR as u8).zip(anchor.windows(span)).min_by_key(cost).map_or(0, |(offset, _)| offset)
    };
    anchors.iter().map(rarest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz";

    fn index_of(anchor: &[u8]) -> Index {
        let mut index = Index::default();
        index.add(anchor, rarest_offsets(&[anchor]).pop());
        index
    }

    #[test]
    fn finds_anchors_of_every_length_at_every_offset() {
        for anchor in (1..=ALPHABET.len()).map(|len| &ALPHABET[..len]).chain([&b"(0x0000"[..], b"00000000000000"]) {
            let index = index_of(anchor);
            for (offset, after) in (0..300).flat_map(|offset| [(offset, 0), (offset, 300)]) {
                let mut starts = Vec::new();
                index.find(&[&vec![b'.'; offset], anchor, &vec![b'.'; after]].concat(), |start, _| starts.push(start));
                assert_eq!(starts, [offset], "{}", anchor.escape_ascii());
            }
        }
    }

    #[test]
    fn a_sieve_passes_an_anchor_wherever_it_is_cut_and_no_stranger() {
        for anchor in (1..=ALPHABET.len()).map(|len| &ALPHABET[..len]) {
            for (start, rest) in (0..anchor.len()).map(|cut| anchor.split_at(cut)) {
                assert!(
                    Sieve::new(&[start, b"\n[rank0]:", rest].concat()).may_hold(anchor),
                    "{}",
                    start.escape_ascii()
                );
            }
        }
        assert!(!Sieve::new(ALPHABET).may_hold(b"cannotopendisplay"));
    }

    #[test]
    fn finds_an_anchor_by_its_start() {
        for anchor in (SHORTEST_ANCHOR..=ALPHABET.len()).map(|len| &ALPHABET[..len]) {
            for len in anchor.len().min(START_BYTES)..=anchor.len() {
                let mut starts = Vec::new();
                index_of(anchor).find_starts(&[b"...", &anchor[..len]].concat(), 0..9, |start, _| starts.push(start));
                assert_eq!(starts, [3], "{len} bytes of {}", anchor.escape_ascii());
            }
        }
    }
}
