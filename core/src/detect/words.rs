//! Tells a common word from a name. The two lists say where they come from.

use std::collections::HashSet;
use std::sync::LazyLock;

use foldhash::fast::FixedState;

type List = LazyLock<HashSet<&'static str, FixedState>>;

static COMMON: List = LazyLock::new(|| read(include_str!("common-words.txt")));
static PERSONAL: List = LazyLock::new(|| read(include_str!("personal-names.txt")));

/// Shorter words come about by chance, as `car` and `men` do in a name.
const MIN_WORD_BYTES: usize = 4;
const MAX_WORD_BYTES: usize = 24;

fn read(list: &'static str) -> HashSet<&'static str, FixedState> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_ascii_whitespace).collect()
}

/// Whether a word is a frequent given or family name. A short one needs its capital.
pub(super) fn is_personal(word: &str) -> bool {
    let is_short = word.len() < MIN_WORD_BYTES && !word.starts_with(char::is_uppercase);
    !is_short && PERSONAL.contains(word.to_ascii_lowercase().as_str())
}

/// Whether a text is made of common words and numbers, as `checkpoints_v2` and `DataLoader` are. Case is ignored.
pub(crate) fn is_common(text: &str) -> bool {
    let mut words = runs(text).filter(|run| run.len() > 2).peekable();
    // Without a word, it is a tag such as `v2`, or initials with a number.
    let is_short_tag = || text.len() <= 3 && text.bytes().filter(u8::is_ascii_alphabetic).count() < 3;
    text.is_ascii() && if words.peek().is_some() { words.all(is_word_or_two) } else { is_short_tag() }
}

/// Whether a common word that is too long to come about by chance is among those that a text is joined from.
pub(super) fn has_a_word(text: &str) -> bool {
    runs(text).any(|run| run.len() >= MIN_WORD_BYTES && is_word_or_two(run))
}

/// The runs of letters, parted also before a capital in camel case. Each other byte is a run of its own.
fn runs(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().chunk_by(|a, b| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    })
}

fn is_word_or_two(letters: &[u8]) -> bool {
    let word = String::from_utf8_lossy(letters).to_ascii_lowercase();
    let mut joints = MIN_WORD_BYTES..=word.len().min(MAX_WORD_BYTES).saturating_sub(MIN_WORD_BYTES);
    is_word(&word) || joints.any(|at| COMMON.contains(&word[..at]) && is_word(&word[at..]))
}

fn is_word(word: &str) -> bool {
    let has_stem = |ending| word.strip_suffix(ending).is_some_and(|stem| stem.len() > 3 && COMMON.contains(stem));
    COMMON.contains(word) || ["s", "es", "d", "ed", "ing", "ly"].into_iter().any(has_stem)
}
