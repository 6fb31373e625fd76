//! Spares a paste the indexing of every anchor.

use super::START_BYTES;
use super::grams::hash;

const WIDTH: usize = 4;

/// The grams of a short text, which rule out most of the anchors that it lacks.
pub(crate) struct Sieve([u64; 1 << 10]);

impl Sieve {
    /// A longer text would set too many bits.
    pub const MAX_BYTES: usize = 32 * 1024;

    pub fn new(text: &[u8]) -> Self {
        let mut bits = [0; _];
        text.windows(WIDTH).map(Self::bit).for_each(|(word, bit)| bits[word] |= bit);
        Self(bits)
    }

    /// The index finds a cut anchor by its start alone, and a wrap may cut that too. So this passes all that it could find.
    pub fn may_hold(&self, anchor: &[u8]) -> bool {
        let may_hold = |part: &[u8]| part.windows(WIDTH).map(Self::bit).all(|(word, bit)| self.0[word] & bit != 0);
        let start = &anchor[..anchor.len().min(START_BYTES)];
        // A cut that is nearer to an end breaks fewer grams than one of these.
        let cuts = [WIDTH - 1, WIDTH, WIDTH + 1].map(|cut| start.split_at(cut.min(start.len())));
        cuts.iter().any(|(first, second)| may_hold(first) && may_hold(second))
    }

    fn bit(gram: &[u8]) -> (usize, u64) {
        let hash = hash::<WIDTH>(gram) >> 16;
        (hash as usize / 64, 1 << (hash % 64))
    }
}
