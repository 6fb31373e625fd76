//! What the patterns found in a text, packed, so that they are tried only once on a text that is read twice.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::detect::Found;

/// The text's hash, and then each line that has details: its index, and what was found in it.
pub(super) struct Notes<B>(B);

fn hash(text: &str) -> [u8; 8] {
    FixedState::default().hash_one(text).to_le_bytes()
}

impl Notes<Vec<u8>> {
    pub fn on(text: &str) -> Self {
        Self(hash(text).to_vec())
    }

    pub fn add(&mut self, line: usize, found: &[Found]) {
        if !found.is_empty() {
            postcard::to_io(&(line, found), &mut self.0).expect("a vector takes any bytes");
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl<'b> Notes<&'b [u8]> {
    /// None if they are another text's, as when a file was overwritten between its two readings.
    pub fn read(text: &str, bytes: &'b [u8]) -> Option<Self> {
        bytes.strip_prefix(&hash(text)).map(Self)
    }

    /// It must be asked about each line in turn.
    pub fn take(&mut self, line: usize) -> Vec<Found> {
        let noted = postcard::take_from_bytes::<usize>(self.0).ok().filter(|(next, _)| *next == line);
        let Some((found, rest)) = noted.and_then(|(_, rest)| postcard::take_from_bytes(rest).ok()) else {
            return Vec::new();
        };
        self.0 = rest;
        found
    }
}
