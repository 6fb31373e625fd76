//! Hash tables of anchors, by a few of their bytes.

const FILTER_BITS: u32 = 19;
const BUCKET_BITS: u32 = 14;

/// Samples that are put to the filter in one go.
const BATCH: usize = u64::BITS as usize;

/// The hash of the first `WIDTH` bytes, which are at most eight.
pub(super) fn hash<const WIDTH: usize>(bytes: &[u8]) -> u32 {
    // Loading a whole word and masking it is quicker than putting one together.
    let word = match bytes.first_chunk() {
        Some(&word) => u64::from_le_bytes(word) & u64::MAX >> (64 - 8 * WIDTH),
        None => bytes[..WIDTH].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

/// Anchors by a hash, behind a bit table that is small enough to stay in the cache.
#[derive(Clone, Debug)]
pub(super) struct Table {
    filter: Box<[u64; 1 << (FILTER_BITS - 6)]>,
    /// The head of each chain in `entries`, counting from 1.
    buckets: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    hash: u32,
    pub anchor: u32,
    /// Where in the anchor the hashed bytes lie.
    offset: u8,
    /// Two of its bytes, which rule most places out without a look at the anchor.
    first: u8,
    last: u8,
    last_at: u8,
    next: u32,
}

impl Entry {
    /// Where the anchor may start, if its gram is at `gram` in the text.
    pub fn start_in(&self, text: &[u8], gram: usize) -> Option<usize> {
        let start = gram.checked_sub(self.offset.into())?;
        (text[start] == self.first && text.get(start + usize::from(self.last_at)) == Some(&self.last)).then_some(start)
    }
}

impl Default for Table {
    fn default() -> Self {
        let filter = vec![0; 1 << (FILTER_BITS - 6)].try_into().expect("the lengths agree");
        Self { filter, buckets: vec![0; 1 << BUCKET_BITS], entries: Vec::new() }
    }
}

impl Table {
    pub fn pass(&mut self, hash: u32) {
        let bit = hash >> (32 - FILTER_BITS);
        self.filter[bit as usize / 64] |= 1 << (bit % 64);
    }

    pub fn insert(&mut self, hash: u32, anchor: &[u8], id: u32, offset: u8) {
        self.pass(hash);
        let last_at = u8::try_from(anchor.len() - 1).unwrap_or(u8::MAX);
        let (first, last) = (anchor[0], anchor[usize::from(last_at)]);
        let head = &mut self.buckets[(hash >> (32 - BUCKET_BITS)) as usize];
        self.entries.push(Entry { hash, anchor: id, offset, first, last, last_at, next: *head });
        *head = self.entries.len() as u32;
    }

    pub fn may_hold(&self, hash: u32) -> bool {
        let bit = hash >> (32 - FILTER_BITS);
        self.filter[bit as usize / 64] >> (bit % 64) & 1 != 0
    }

    pub fn get(&self, hash: u32) -> impl Iterator<Item = &Entry> {
        let entry = |link: u32| self.entries.get((link as usize).wrapping_sub(1));
        let chain = std::iter::successors(entry(self.buckets[(hash >> (32 - BUCKET_BITS)) as usize]), move |last| {
            entry(last.next)
        });
        chain.filter(move |entry| entry.hash == hash)
    }
}

/// Anchors by `STRIDE` neighbouring grams of `WIDTH` bytes each.
#[derive(Clone, Debug, Default)]
pub(super) struct Grams<const WIDTH: usize, const STRIDE: usize>(Table);

impl<const WIDTH: usize, const STRIDE: usize> Grams<WIDTH, STRIDE> {
    pub const WIDTH: usize = WIDTH;
    pub const SPAN: usize = WIDTH + STRIDE - 1;

    pub fn insert(&mut self, anchor: &[u8], id: u32, first: u8) {
        for offset in (first..=u8::MAX).take(STRIDE) {
            self.0.insert(hash::<WIDTH>(&anchor[offset.into()..]), anchor, id, offset);
        }
    }

    pub fn find(&self, text: &[u8], candidate: &mut impl FnMut(usize, &Entry)) {
        let mut look_up = |at: usize| self.0.get(hash::<WIDTH>(&text[at..])).for_each(|entry| candidate(at, entry));
        let mut start = 0;
        while let Some(batch) = text.get(start..start + BATCH * STRIDE + size_of::<u64>()) {
            // The answers are gathered as bits, so there is no branch to mispredict.
            let passes = |sample: usize| u64::from(self.0.may_hold(hash::<WIDTH>(&batch[sample * STRIDE..]))) << sample;
            let mut passed = (0..BATCH).fold(0, |passed, sample| passed | passes(sample));
            while passed != 0 {
                look_up(start + passed.trailing_zeros() as usize * STRIDE);
                passed &= passed - 1;
            }
            start += BATCH * STRIDE;
        }
        (start..(text.len() + 1).saturating_sub(WIDTH)).step_by(STRIDE).for_each(look_up);
    }
}
