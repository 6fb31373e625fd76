//! Finds a person's words in a line, in English and in Chinese.

pub(crate) fn is_han(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}')
}

/// Whether a text starts with these whole words, in any case. `I/O` does not start with the word "i".
pub(crate) fn starts_with_words(text: &str, words: &str) -> bool {
    text.split_at_checked(words.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(words)
            && !rest.bytes().take_while(u8::is_ascii_graphic).any(|byte| byte.is_ascii_alphanumeric())
    })
}

/// Whether a text holds one of the English cues as whole words, or one of the Chinese ones anywhere.
pub(crate) fn says(text: &str, english: &[&str], chinese: &[&str]) -> bool {
    // Most words start with two letters that no cue does.
    let bit =
        |start: &[u8]| 1_u128 << (start.iter().take(2).fold(0, |sum, byte| sum * 29 + u32::from(byte | 0x20)) % 128);
    let is_letter = |cue: &&str| cue.len() == 1;
    let starts =
        english.iter().fold(0, |starts, cue| starts | if is_letter(cue) { u128::MAX } else { bit(cue.as_bytes()) });
    let mut is_in_word = false;
    for (at, byte) in text.bytes().enumerate() {
        let is_cue = |cue: &&str| cue.as_bytes()[0] == byte.to_ascii_lowercase() && starts_with_words(&text[at..], cue);
        if !is_in_word
            && byte.is_ascii_alphabetic()
            && starts & bit(&text.as_bytes()[at..]) != 0
            && english.iter().any(is_cue)
        {
            return true;
        }
        is_in_word = byte.is_ascii_graphic() & (is_in_word | byte.is_ascii_alphanumeric());
    }
    !text.is_ascii() && chinese.iter().any(|cue| text.contains(cue))
}
