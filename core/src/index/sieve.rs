//! Spares a paste the indexing of every anchor.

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

    /// Wherever a wrap cuts an anchor, one half of it stays whole.
    pub fn may_hold(&self, anchor: &[u8]) -> bool {
        let may_hold = |half: &[u8]| half.windows(WIDTH).map(Self::bit).all(|(word, bit)| self.0[word] & bit != 0);
        may_hold(&anchor[..anchor.len().div_ceil(2)]) || may_hold(&anchor[anchor.len() / 2..])
    }

    fn bit(gram: &[u8]) -> (usize, u64) {
        let hash = hash::<WIDTH>(gram) >> 16;
        (hash as usize / 64, 1 << (hash % 64))
    }
}
