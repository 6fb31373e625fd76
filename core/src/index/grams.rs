//! Hash tables of anchors, by a few of their bytes.

const FILTER_BITS: u32 = 19;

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
    /// Where each bucket starts in `entries`, and where the next one would. A bucket's entries lie side by side.
    buckets: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    hash: u32,
    pub anchor: u32,
    /// Where in the anchor the hashed bytes lie.
    offset: u8,
    /// Two of its bytes, which rule most places out without a look at the anchor.
    first: u8,
    last: u8,
    last_at: u8,
}

impl Entry {
    pub fn new(hash: u32, anchor: &[u8], id: u32, offset: u8) -> Self {
        let last_at = u8::try_from(anchor.len() - 1).unwrap_or(u8::MAX);
        Self { hash, anchor: id, offset, first: anchor[0], last: anchor[usize::from(last_at)], last_at }
    }

    /// Where the anchor may start, if its gram is at `gram` in the text.
    pub fn start_in(&self, text: &[u8], gram: usize) -> Option<usize> {
        let start = gram.checked_sub(self.offset.into())?;
        (text[start] == self.first && text.get(start + usize::from(self.last_at)) == Some(&self.last)).then_some(start)
    }
}

impl Table {
    pub fn new(unsorted: &[Entry]) -> Self {
        let filter = vec![0; 1 << (FILTER_BITS - 6)].try_into().expect("the lengths agree");
        let (buckets, entries) = (vec![0; unsorted.len() + 2], vec![Entry::default(); unsorted.len()]);
        let mut table = Self { filter, buckets, entries };
        for entry in unsorted {
            let bucket = table.bucket(entry.hash);
            table.buckets[bucket] += 1;
            table.pass(entry.hash);
        }
        (1..table.buckets.len()).for_each(|bucket| table.buckets[bucket] += table.buckets[bucket - 1]);
        // Filling a bucket from its end puts an anchor's later grams first, and so its places in order.
        for entry in unsorted {
            let bucket = table.bucket(entry.hash);
            table.buckets[bucket] -= 1;
            table.entries[table.buckets[bucket] as usize] = *entry;
        }
        table
    }

    fn bucket(&self, hash: u32) -> usize {
        ((u64::from(hash) * (self.buckets.len() as u64 - 1)) >> 32) as usize
    }

    pub fn pass(&mut self, hash: u32) {
        let bit = hash >> (32 - FILTER_BITS);
        self.filter[bit as usize / 64] |= 1 << (bit % 64);
    }

    pub fn may_hold(&self, hash: u32) -> bool {
        let bit = hash >> (32 - FILTER_BITS);
        self.filter[bit as usize / 64] >> (bit % 64) & 1 != 0
    }

    pub fn get(&self, hash: u32) -> impl Iterator<Item = &Entry> {
        let bucket = self.bucket(hash);
        let entries = &self.entries[self.buckets[bucket] as usize..self.buckets[bucket + 1] as usize];
        entries.iter().filter(move |entry| entry.hash == hash)
    }
}

/// Anchors by `STRIDE` neighbouring grams of `WIDTH` bytes each.
#[derive(Clone, Debug)]
pub(super) struct Grams<const WIDTH: usize, const STRIDE: usize>(Table);

impl<const WIDTH: usize, const STRIDE: usize> Grams<WIDTH, STRIDE> {
    pub const WIDTH: usize = WIDTH;
    pub const SPAN: usize = WIDTH + STRIDE - 1;

    pub fn new(entries: &[Entry]) -> Self {
        Self(Table::new(entries))
    }

    pub fn entries_of(anchor: &[u8], id: u32, first: u8) -> impl Iterator<Item = Entry> {
        let entry = move |offset: u8| Entry::new(hash::<WIDTH>(&anchor[offset.into()..]), anchor, id, offset);
        (first..=u8::MAX).take(STRIDE).map(entry)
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
