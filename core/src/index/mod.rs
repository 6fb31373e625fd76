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

#[derive(Clone, Debug)]
pub(crate) struct Index {
    /// The anchors one after another, and where each lies. They are numbered as they were given.
    text: Vec<u8>,
    anchors: Vec<Range<u32>>,
    long: Long,
    short: Short,
    tiny: Vec<(Finder<'static>, u32)>,
    starts: Table,
}

impl Index {
    /// Each anchor is found by its grams from the offset on. Without an offset, it only gets its number.
    pub fn new(all: &[(&[u8], Option<u8>)]) -> Self {
        let mut text = Vec::with_capacity(all.iter().map(|(anchor, _)| anchor.len()).sum());
        let mut anchors = Vec::with_capacity(all.len());
        let (mut long, mut short, mut tiny, mut starts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (id, &(anchor, offset)) in (0..).zip(all) {
            anchors.push(text.len() as u32..(text.len() + anchor.len()) as u32);
            text.extend_from_slice(anchor);
            let Some(offset) = offset else { continue };
            match anchor.len() {
                len if len >= Long::SPAN => long.extend(Long::entries_of(anchor, id, offset)),
                len if len >= Short::SPAN => short.extend(Short::entries_of(anchor, id, offset)),
                _ => tiny.push((Finder::new(anchor).into_owned(), id)),
            }
            let start = anchor.get(..START_BYTES).map(hash::<START_BYTES>);
            let start = start.or(anchor.get(..SHORTEST_ANCHOR).map(hash::<SHORTEST_ANCHOR>));
            starts.extend(start.map(|start| Entry::new(start, anchor, id, 0)));
        }
        let mut table = Table::new(&starts);
        starts.iter().for_each(|entry| table.pass(opening_hash(all[entry.anchor as usize].0)));
        Self { text, anchors, long: Long::new(&long), short: Short::new(&short), tiny, starts: table }
    }

    pub fn len(&self) -> usize {
        self.anchors.len()
    }

    pub fn anchor(&self, id: u32) -> &[u8] {
        let bytes = &self.anchors[id as usize];
        &self.text[bytes.start as usize..bytes.end as usize]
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
        text.len() < SHORTEST_ANCHOR || self.starts.may_hold(opening_hash(text))
    }

    /// Reports the anchors that start within `starts` and agree with the text as far as it goes. It must go on for
    /// [`START_BYTES`], or to the anchor's end.
    pub fn find_starts(&self, text: &[u8], starts: Range<usize>, mut found: impl FnMut(usize, u32)) {
        for start in starts.start..starts.end.min((text.len() + 1).saturating_sub(SHORTEST_ANCHOR)) {
            let rest = &text[start..];
            if self.may_start(rest) {
                self.starting(rest, hash::<SHORTEST_ANCHOR>(rest), |anchor| found(start, anchor));
                if rest.len() >= START_BYTES {
                    self.starting(rest, hash::<START_BYTES>(rest), |anchor| found(start, anchor));
                }
            }
        }
    }

    /// Reports the anchors that the text's end cuts after at least [`START_BYTES`], each with what is left of it.
    pub fn find_cut<'s>(&'s self, text: &[u8], mut found: impl FnMut(u32, &'s [u8])) {
        for start in text.len().saturating_sub(LONGEST_ANCHOR - 1)..text.len().saturating_sub(START_BYTES - 1) {
            let rest = &text[start..];
            self.starting(rest, hash::<START_BYTES>(rest), |anchor| {
                if let Some(left @ [_, ..]) = self.anchor(anchor).get(rest.len()..) {
                    found(anchor, left);
                }
            });
        }
    }

    fn starting(&self, text: &[u8], hash: u32, mut found: impl FnMut(u32)) {
        if self.starts.may_hold(hash) {
            for entry in self.starts.get(hash) {
                if self.anchor(entry.anchor).iter().zip(text).all(|(a, b)| a == b) {
                    found(entry.anchor);
                }
            }
        }
    }
}

/// Marks that some anchor starts with these few bytes. It differs from the hash under which a short anchor is kept.
fn opening_hash(text: &[u8]) -> u32 {
    !hash::<SHORTEST_ANCHOR>(text)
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
        Index::new(&[(anchor, rarest_offsets(&[anchor]).pop())])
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
        assert!(Sieve::new(b"abcdefghi\njklmnopqr\nstuvwxyz").may_hold(ALPHABET));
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
