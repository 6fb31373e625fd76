//! The names and secrets that one line has revealed, so that they are found in every other.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::{HashMap, MAX_BYTES, MAX_KEPT};
use crate::detect::{Detail, Doubt, Found};
use crate::text::zero_digit;

/// A shorter name with a number, such as `a100`, says nothing of the others that differ only in their digits.
const MIN_FAMILY_BYTES: usize = 5;

/// Beside a host `gpu3`, `GPU3` is a device.
const MIN_ANY_CASE_BYTES: usize = 6;

/// Where a known text is replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Replaced {
    Everywhere,
    /// It is also an ordinary word, so only where a pattern finds it.
    InPlace,
}

#[derive(Default)]
pub(super) struct Known {
    /// By their lower case, each with the spelling that was seen first.
    texts: HashMap<Box<str>, (Detail, Replaced, Box<str>)>,
    counts: BTreeMap<Detail, usize>,
    /// The hosts' names with zeros for their digits: beside `gpu017`, `gpu018` is a host too.
    families: HashMap<Box<str>, ()>,
    /// For the first word of each text that is looked for, with zeros for its digits, the lengths of those texts.
    lengths: HashMap<Box<str>, Vec<usize>>,
    /// Which values of [`signature`] those words have. It rules out most words faster than hashing them would.
    signatures: Vec<bool>,
    pub is_full: bool,
}

impl Known {
    /// Case is ignored.
    pub fn get(&self, text: &str) -> Option<(Detail, Replaced)> {
        self.entry(text).map(|(detail, replaced, _)| (*detail, *replaced))
    }

    /// Whether `text` is known in just this spelling.
    pub fn is_spelt(&self, text: &str) -> bool {
        self.entry(text).is_some_and(|(.., spelling)| **spelling == *text)
    }

    fn entry(&self, text: &str) -> Option<&(Detail, Replaced, Box<str>)> {
        let mut buffer = [0; MAX_BYTES];
        let lower = buffer.get_mut(..text.len())?;
        lower.copy_from_slice(text.as_bytes());
        lower.make_ascii_lowercase();
        self.texts.get(str::from_utf8(lower).ok()?)
    }

    /// A secret takes the place of a name with the same text, and a name that of a folder. `replaced` is called only for
    /// a new text.
    pub fn add(&mut self, text: &str, detail: Detail, replaced: impl FnOnce() -> Replaced) {
        let is_settled = |known| match known {
            (Detail::Term, Replaced::InPlace) => detail == Detail::Term,
            (known, _) => known == Detail::Secret || detail != Detail::Secret,
        };
        if text.len() > MAX_BYTES || self.get(text).is_some_and(is_settled) {
            return;
        }
        let count = self.counts.entry(detail).or_default();
        if *count == MAX_KEPT {
            self.is_full = true;
            return;
        }
        *count += 1;
        let (lower, replaced) = (text.to_ascii_lowercase(), replaced());
        // An address is looked for by its shape.
        if replaced == Replaced::Everywhere && detail != Detail::Address {
            let zeroed = zeroed(&lower);
            let first = &zeroed[..word_end(&zeroed, 0)];
            self.signatures.resize(1 << u16::BITS, false);
            self.signatures[signature(first.as_bytes())] = true;
            let lengths = self.lengths.entry(first.into()).or_default();
            if !lengths.contains(&text.len()) {
                lengths.push(text.len());
            }
            if detail == Detail::Host && text.len() >= MIN_FAMILY_BYTES && zeroed.contains("00") {
                self.families.insert(zeroed.into(), ());
            }
        }
        self.texts.insert(lower.into(), (detail, replaced, text.into()));
    }

    /// Adds to `found` each known text that stands in `line` as whole words. A family's other members are guesses.
    pub fn find(&self, line: &str, found: &mut Vec<Found>) {
        if self.lengths.is_empty() {
            return;
        }
        let (zeroed, bytes) = (LazyCell::new(|| zeroed(line)), line.as_bytes());
        let is_inside_a_word =
            |at: usize| bytes[at - 1].is_ascii_alphanumeric() && bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let mut start = 0;
        while start < line.len() {
            let end = word_end(line, start);
            let may_be_first = self.signatures[signature(&bytes[start..end])];
            let lengths = if may_be_first { self.lengths.get(&zeroed[start..end]) } else { None };
            for span in lengths.into_iter().flatten().map(|len| start..start + len) {
                let Some(text) = line.get(span.clone()).filter(|_| !is_inside_a_word(span.end)) else { continue };
                let is_in_any_case = text.len() >= MIN_ANY_CASE_BYTES;
                match self.get(text) {
                    Some((detail, Replaced::Everywhere)) if is_in_any_case || self.is_spelt(text) => {
                        found.push(Found { span, detail, doubt: Doubt::None });
                    }
                    None if self.families.contains_key(&zeroed[span.clone()])
                        && (is_in_any_case || !text.contains(char::is_uppercase)) =>
                    {
                        found.push(Found { span, detail: Detail::Host, doubt: Doubt::MayBeAWord });
                    }
                    _ => {}
                }
            }
            start = end;
        }
    }
}

fn signature(word: &[u8]) -> usize {
    // The two cases of a letter differ only in a higher bit.
    let part = |byte: u8| usize::from(zero_digit(byte) % 32);
    ((word.len() % 64) << 10) | (part(word[0]) << 5) | part(word[word.len() - 1])
}

fn zeroed(text: &str) -> String {
    let bytes = text.bytes().map(|byte| zero_digit(byte.to_ascii_lowercase()));
    String::from_utf8(bytes.collect()).expect("only ASCII was changed")
}

/// A word is a run of ASCII letters and digits, or any one other character: Chinese has no spaces.
fn word_end(text: &str, start: usize) -> usize {
    let rest = &text.as_bytes()[start..];
    match rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count() {
        0 if rest[0].is_ascii() => start + 1,
        0 => text.ceil_char_boundary(start + 1),
        len => start + len,
    }
}
