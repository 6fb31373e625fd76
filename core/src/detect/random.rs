//! Tells a generated token or a password from a word, an identifier, a path and a hash.
//!
//! Entropy cannot: a long identifier has as much of it as a short token. But words are made of few pairs of letters.

use std::ops::Range;

use super::span_in;
use super::words::has_a_word;

/// For each letter, those that commonly follow it. These 260 pairs make up nine tenths of the words in our catalogue,
/// Python's library and Linux's headers, and two fifths of random letters.
const FOLLOWERS: [&str; 26] = [
    "bcdgiklmnprstuvxy",
    "aceilorsu",
    "aceghiklmorstu",
    "abdeilorsu",
    "abcdefgilmnopqrstvwx",
    "adefilorstu",
    "aehinorsu",
    "aeiort",
    "abcdefglmnoprstvxz",
    "",
    "eis",
    "adeilostuy",
    "abeimopsu",
    "acdefgiklnopstuv",
    "abcdfgiklmnoprstuvw",
    "acehiloprstuy",
    "u",
    "acdegiklmnoprstuvy",
    "acehiklmopstuy",
    "acdefhilmoprstuy",
    "abcdeilmnprst",
    "aei",
    "aeir",
    "ept",
    "nps",
    "e",
];

/// Of generated tokens, 99% of those with 32 characters reach this [`oddness`], and 97% of those with 20.
const RANDOM: f32 = 0.3;

/// A shorter token cannot be told from a build tag or a temporary name.
const MIN_TOKEN_BYTES: usize = 20;

/// How far the other parts of a token may reach. Looking no further keeps the work on a huge line linear.
const NEIGHBOUR_BYTES: usize = 128;

/// The marks that people put in a password, and seldom in an identifier.
const POLICY_MARKS: &[char] = &['!', '@', '#', '$', '%', '^', '&', '*', '+'];

/// About 0.9 for random letters and digits, and below zero for words.
fn oddness(text: &str) -> f32 {
    let score = |pair: &[u8]| match (pair[0], pair[1]) {
        (b'a'..=b'z', b'A'..=b'Z') => 1,
        (a, b) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
            let followers = FOLLOWERS[usize::from(a.to_ascii_lowercase() - b'a')];
            if followers.as_bytes().contains(&b.to_ascii_lowercase()) { -1 } else { 2 }
        }
        (a, b) => i32::from(
            a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() && a.is_ascii_digit() != b.is_ascii_digit(),
        ),
    };
    text.as_bytes().windows(2).map(score).sum::<i32>() as f32 / text.len().max(1) as f32
}

/// Letters that fall short of that by chance still spell no word.
fn is_random(text: &str) -> bool {
    let oddness = oddness(text);
    let is_unbroken = || text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    oddness >= RANDOM || oddness > 0.0 && is_unbroken() && !is_in_one_case(text) && !has_a_word(text)
}

fn count(text: &str, test: impl Fn(&u8) -> bool) -> usize {
    text.bytes().filter(test).count()
}

fn is_in_one_case(text: &str) -> bool {
    count(text, u8::is_ascii_uppercase) == 0 || count(text, u8::is_ascii_lowercase) == 0
}

/// Tokens in one case are also the hashes in the paths of Nix, Spack and caches, so those count only on their own.
fn is_token(text: &str, is_on_its_own: bool) -> bool {
    if text.len() < MIN_TOKEN_BYTES {
        return false;
    }
    let (upper, lower) = (count(text, u8::is_ascii_uppercase), count(text, u8::is_ascii_lowercase));
    let marks = count(text, |byte| !byte.is_ascii_alphanumeric() && *byte != b'=');
    let is_mixed = upper.min(lower) * 10 >= text.len() && marks * 6 <= text.len();
    // A hash may have a word before or after it, but is written in one case.
    let is_hex = count(text, |byte| byte.is_ascii_alphabetic() && !byte.is_ascii_hexdigit()) * 5 < text.len()
        && text.split(|c: char| !c.is_ascii_hexdigit()).any(|run| run.len() >= 12 && is_in_one_case(run));
    (is_mixed || is_on_its_own && marks == 0 && count(text, u8::is_ascii_digit) > 0) && !is_hex && is_random(text)
}

/// Whether a text is taken for a token wherever it stands.
pub(crate) fn is_mixed_token(text: &str) -> bool {
    is_token(text, false)
}

/// Whether a word is a token with its issuer's prefix. After one, hexadecimal digits are no hash.
fn has_token(word: &str) -> bool {
    let is_spack_hash = |part: &str| part.len() == 32 && word.contains('-') && count(part, u8::is_ascii_uppercase) == 0;
    let is_hex = |digits: &str, shortest| {
        digits.len() >= shortest && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let after_capitals = word.trim_start_matches(|c: char| c.is_ascii_uppercase());
    word.split(['_', '-']).any(|part| is_token(part, true) && !is_spack_hash(part))
        || word.starts_with(char::is_alphabetic) && word.split('_').skip(1).any(|digits| is_hex(digits, 32))
        || word.len() - after_capitals.len() >= 2 && is_hex(after_capitals.trim_start_matches('-'), 19)
}

/// Some tokens have several parts, of which only one is long.
fn with_neighbours(line: &str, run: Range<usize>) -> Range<usize> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.~|!$".contains(byte);
    let before = line[..run.start].bytes().rev().take(NEIGHBOUR_BYTES).take_while(is_part).count();
    let is_part_or_padding = |byte: &u8| is_part(byte) || *byte == b'=';
    let after = line[run.end..].bytes().take(NEIGHBOUR_BYTES).take_while(is_part_or_padding).count();
    let is_mark = |c: char| !c.is_ascii_alphanumeric();
    let (before, after) = (&line[run.start - before..run.start], &line[run.end..run.end + after]);
    run.start - before.trim_start_matches(is_mark).len()..run.end + after.trim_end_matches(is_mark).len()
}

/// The tokens in a run of letters, digits and the marks of base64.
pub(super) fn tokens(line: &str, run: Range<usize>) -> Vec<Range<usize>> {
    let text = &line[run.clone()];
    if text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
        return Vec::new();
    }
    let is_folder = |name: &str| name.len() > 2 && count(name, u8::is_ascii_uppercase) == 0;
    let is_path = text.contains('/') && text.split('/').find(|name| !name.is_empty()).is_some_and(is_folder);
    let extension =
        line[run.end..].strip_prefix('.').map(|rest| rest.bytes().take(9).take_while(u8::is_ascii_alphanumeric));
    let is_file = extension.is_some_and(|extension| (1..=8).contains(&extension.count()));
    if !is_path && (is_token(text, !is_file) || !is_file && !text.contains('/') && has_token(text)) {
        return vec![if is_file { run } else { with_neighbours(line, run) }];
    }
    let span = |part: &str| span_in(line, part);
    let mut found = Vec::new();
    for name in text.split('/') {
        if name.len() < text.len() && is_token(name, false) {
            found.push(span(name));
        } else {
            found.extend(name.split(['_', '-']).filter(|word| is_token(word, false)).map(span));
        }
    }
    found
}

fn is_word(piece: &str) -> bool {
    piece.len() > 2 && piece.bytes().all(|byte| byte.is_ascii_alphabetic()) && oddness(piece) < 0.0
}

fn is_long_and_odd(piece: &str) -> bool {
    piece.len() >= 16
        && (is_random(piece)
            || count(piece, u8::is_ascii_digit) > 3
            || count(piece, u8::is_ascii_hexdigit) == piece.len())
}

/// Whether a value is more like a password than like a word, a number or an identifier such as `layers.0.conv1`.
pub(super) fn is_opaque(value: &str) -> bool {
    let value = value.trim_end_matches(['.', ':', ',', '!', '?']);
    let pieces = || value.split(['_', '-', '.', '/', ':', ' ', ',']);
    let (letters, digits) = (count(value, u8::is_ascii_alphabetic), count(value, u8::is_ascii_digit));
    if value.len() < 6 || !value.is_ascii() {
        false
    } else if pieces().any(is_long_and_odd) {
        true
    } else if letters == 0 || value.contains([' ', '(', '[', '<', '{']) {
        false
    } else if pieces().nth(1).is_some() && pieces().any(is_word) {
        oddness(value) >= RANDOM
    } else {
        digits > 0 || value.contains(POLICY_MARKS) || value.len() >= 10 && oddness(value) >= RANDOM
    }
}

/// Whether a word meets the usual policy for passwords: three of capitals, small letters, digits and marks.
pub(super) fn is_like_a_password(word: &str) -> bool {
    // A sentence may end in one too.
    let has_mark =
        word.contains(POLICY_MARKS) && !word.trim_end_matches('!').bytes().all(|byte| byte.is_ascii_alphabetic());
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    let classes = classes.into_iter().filter(|class| count(word, class) > 0).count() + usize::from(has_mark);
    let is_joined = word.contains(['_', '-', '.', ':']) && word.split(['_', '-', '.', ':']).any(is_word);
    let is_address = word.split_once('@').is_some_and(|(_, domain)| domain.contains('.'));
    let is_code =
        word.contains(['/', '\\', '(', '[', '<', '{', '=']) || word.starts_with("0x") || word.starts_with(['-', '+']);
    classes >= 3
        && (6..=64).contains(&word.len())
        && word.is_ascii()
        && (has_mark || !is_joined)
        && !is_address
        && !is_code
}

/// The words that start within `reach` bytes of `start`, as `is_gap` parts them. The first is the rest of a word.
fn words_after(line: &str, start: usize, reach: usize, is_gap: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let rest = &line[start..line.floor_char_boundary(start + reach + NEIGHBOUR_BYTES)];
    let rest = rest.split('\n').next().unwrap_or_default();
    rest.split(is_gap).take_while(move |word| span_in(line, word).start <= start + reach)
}

/// What may be a password, soon after a word that speaks of one. A quoted string needs less to be taken for it.
pub(super) fn passwords_after(line: &str, start: usize) -> impl Iterator<Item = Range<usize>> {
    let is_gap = |c: char| !c.is_ascii_graphic() || "\"'`,;:|=()[]{}<>".contains(c);
    let words = words_after(line, start, 64, is_gap).skip(1).map(|word| word.trim_end_matches(['.', '?']));
    let words = words.map(|word| {
        word.split_once('/').filter(|(user, rest)| is_word(user) && is_like_a_password(rest)).map_or(word, |it| it.1)
    });
    words.map(|word| span_in(line, word)).filter(move |span| {
        let (word, quotes) = (&line[span.clone()], ['"', '\'', '`']);
        let is_quoted = line[..span.start].ends_with(quotes) && line[span.end..].starts_with(quotes);
        let is_in_the_clause = !line[start..span.start].contains(", ");
        (is_quoted || is_in_the_clause) && is_like_a_password(word)
            || is_quoted && word.contains(|c: char| c.is_ascii_digit() || POLICY_MARKS.contains(&c)) && is_opaque(word)
    })
}

/// What may be a token, soon after a word that speaks of one. There, hexadecimal digits are no hash.
pub(super) fn tokens_after(line: &str, start: usize) -> impl Iterator<Item = Range<usize>> {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-');
    let is_token = |word: &&str| {
        let pieces = || word.split(['_', '-']);
        let is_mixed = |piece: &&str| piece.len() > 3 && (1..piece.len()).contains(&count(piece, u8::is_ascii_digit));
        let is_in_groups = pieces().filter(is_mixed).count() > 2;
        word.len() >= MIN_TOKEN_BYTES && !word.starts_with("0x") && (pieces().any(is_long_and_odd) || is_in_groups)
    };
    // A path may hold a hash, and a program's name such as `gdm-x-session[812]:` says nothing of its message.
    let is_spoken_of = move |span: &Range<usize>| {
        let reach = &line[start..line.ceil_char_boundary(span.end + 1)];
        !reach.contains('/') && !reach.contains("]: ")
    };
    let mut words = words_after(line, start, 40, is_gap);
    let after_a_hyphen = words.next().and_then(|rest| Some(rest.split_once('-')?.1));
    after_a_hyphen.into_iter().chain(words).filter(is_token).map(|word| span_in(line, word)).filter(is_spoken_of)
}
