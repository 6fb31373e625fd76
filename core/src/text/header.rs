//! Learns the prefix that a wrapper or logger put before a line, from the lines around it.
//!
//! No format is listed. A prefix is a few fields at the start of a line, and ends with a time, a level, a bracket, a
//! separator or a label. The more such an end looks like the start of a message, the more the neighbours must show.

use super::{prefix, time};

/// No header is longer.
const MAX_BYTES: usize = 240;
const MAX_FIELDS: usize = 14;

/// More words in a row are a sentence.
const MAX_WORDS: usize = 3;

/// A line that shares the prefix is among this many of the nearest; for a bare word, it is the next one on a side.
const NEAREST: usize = 6;

/// A label is a prefix if this many different messages follow it.
const VARIETY: usize = 3;

const LEVELS: &[&str] = &[
    "trace", "debug", "verbose", "info", "notice", "warn", "warning", "err", "err!", "error", "severe", "critical",
    "fatal", "dbg", "inf", "wrn", "stderr", "stdout",
];

/// What the neighbours must show before a field counts as the end of a prefix.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Proof {
    /// No message starts in this way.
    Nothing,
    /// Another line starts in the same way.
    Shared,
    /// The lines that do are of several kinds, or have indentation of their own.
    Varied,
    /// Both.
    VariedAndIndented,
}

struct End {
    at: usize,
    proof: Proof,
    /// Whether it belongs to a second header, inside the first.
    is_inner: bool,
}

/// The length of the outermost prefix of `message`, and that of all. What lies inside the outermost may be a program's
/// own way to start its lines. `neighbours` are the messages around it, nearest first.
pub(crate) fn lengths<'a>(
    message: &str,
    is_dated: bool,
    neighbours: impl Iterator<Item = &'a [u8]> + Clone,
) -> [usize; 2] {
    let collectors = before_a_stamp(message);
    let (mut outermost, mut all, mut is_inside) = (collectors, collectors, collectors > 0);
    let sharers = |len: usize| neighbours.clone().filter(|other| after(&message[..len], other).is_some()).count();
    for end in Ends::new(message, collectors, is_dated) {
        match is_proven(message, &end, neighbours.clone()) {
            Some(true) => all = end.at,
            Some(false) => continue,
            None => break,
        }
        let is_doubtful = end.is_inner || !matches!(end.proof, Proof::Nothing | Proof::Shared);
        is_inside = is_inside || outermost > 0 && (is_doubtful || sharers(end.at) < sharers(outermost));
        if !is_inside {
            outermost = end.at;
        }
    }
    [outermost, all]
}

/// Whether text is nothing but prefixes, as far as one line can show that.
pub(super) fn is_all_prefix(text: &str) -> bool {
    let rest = prefix::skip(text).message.trim_end();
    let rest = prefix::skip(&rest[before_a_stamp(rest)..]).message;
    rest.is_empty() || Ends::new(rest, 0, true).any(|end| end.at == rest.len() && end.proof != Proof::VariedAndIndented)
}

pub(super) fn is_level(word: &str) -> bool {
    LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
}

/// A collector names the pod, job or step before the time at which it got the line.
fn before_a_stamp(message: &str) -> usize {
    let head = &message.as_bytes()[..message.len().min(MAX_BYTES)];
    let is_before_stamp = |&at: &usize| {
        let rest = message[at + 1..].trim_start();
        (head[at] == b'\t' || head[0] == b'[') && rest.as_bytes().get(10) == Some(&b'T') && time::iso(rest).is_ok()
    };
    memchr::memchr2_iter(b'\t', b']', head).take(2).find(is_before_stamp).map_or(0, |at| at + 1)
}

/// None if no neighbour starts in the same way, which rules out every later end too.
fn is_proven<'a>(message: &str, end: &End, neighbours: impl Iterator<Item = &'a [u8]> + Clone) -> Option<bool> {
    if end.proof == Proof::Nothing {
        return Some(true);
    }
    let (prefix, own) = (&message[..end.at], &message.as_bytes()[end.at..]);
    // A bare number that changes from line to line counts frames or rows.
    let is_counter = prefix.len() <= "[ 999]:".len() && !prefix.contains(char::is_alphabetic);
    let sharers = |nearest: usize| {
        let alike =
            neighbours.clone().take(nearest).filter(move |other| !is_counter || other.starts_with(prefix.as_bytes()));
        alike.filter_map(move |other| after(prefix, other))
    };
    if sharers(if end.proof == Proof::VariedAndIndented { 2 } else { NEAREST }).next().is_none() {
        return (end.proof == Proof::VariedAndIndented && !prefix.contains(' ')).then_some(false);
    }
    if end.proof == Proof::Shared {
        return Some(!own.is_empty() || sharers(usize::MAX).any(|rest| !rest.is_empty()));
    }

    let indent = |rest: &[u8]| rest.len() - rest.trim_ascii_start().len();
    let initial = |rest: &[u8]| {
        let letters = rest.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && !byte.is_ascii_digit());
        letters.take(4).fold(0, |key, byte| key << 8 | u32::from(byte))
    };
    let (mut kinds, mut count, mut is_indented) = ([initial(own); VARIETY], 1, false);
    for rest in sharers(usize::MAX) {
        if count < VARIETY && !kinds.contains(&initial(rest)) {
            kinds[count] = initial(rest);
            count += 1;
        }
        // Numbers are padded to line up, which is no indentation.
        let is_padding = [rest, own].iter().any(|text| text.trim_ascii_start().first().is_some_and(u8::is_ascii_digit));
        is_indented |= indent(rest) != indent(own) && !is_padding;
        let is_enough = match end.proof {
            Proof::Varied => count == VARIETY || count > 1 && is_indented,
            _ => count == VARIETY && is_indented,
        };
        if is_enough {
            return Some(true);
        }
    }
    Some(false)
}

/// The rest of `other`, if it starts with `prefix` but for the numbers and their padding.
fn after<'a>(prefix: &str, theirs: &'a [u8]) -> Option<&'a [u8]> {
    let own = prefix.as_bytes();
    let run = |bytes: &[u8], is_part: fn(&u8) -> bool| bytes.iter().take_while(|byte| is_part(byte)).count();
    // Most neighbours are the same to the byte, which is quick to see.
    let same = if theirs.starts_with(own) && !prefix.ends_with(|c: char| c.is_ascii_digit()) { own.len() } else { 0 };
    let (mut at, mut their_at) = (same, same);
    while let Some(&byte) = own.get(at) {
        let their_byte = *theirs.get(their_at)?;
        if byte.is_ascii_digit() && their_byte.is_ascii_digit() {
            at += run(&own[at..], u8::is_ascii_digit);
            their_at += run(&theirs[their_at..], u8::is_ascii_digit);
        } else if byte == their_byte {
            (at, their_at) = (at + 1, their_at + 1);
        } else if byte == b' ' && at > 0 && !own[at - 1].is_ascii_alphanumeric() {
            at += 1;
        } else if their_byte == b' ' && at > 0 && !own[at - 1].is_ascii_alphanumeric() {
            their_at += 1;
        } else {
            return None;
        }
    }
    let rest = theirs.get(their_at..)?;
    (prefix.ends_with(':') || matches!(rest, [] | [b' ' | b'\t', ..])).then_some(rest)
}

/// The places at which a line's prefix may end, from the left.
struct Ends<'a> {
    line: &'a str,
    at: usize,
    fields: usize,
    /// Words since the last end.
    words: usize,
    previous: &'a str,
    has_time: bool,
    has_own_time: bool,
    has_level: bool,
    is_inner: bool,
}

impl<'a> Ends<'a> {
    fn new(line: &'a str, at: usize, is_dated: bool) -> Self {
        let (has_own_time, has_level, is_inner) = (false, false, false);
        Self { line, at, fields: 0, words: 0, previous: "", has_time: is_dated, has_own_time, has_level, is_inner }
    }

    fn note_time(&mut self) {
        self.is_inner |= self.has_own_time;
        (self.has_time, self.has_own_time) = (true, true);
    }

    fn note_level(&mut self) {
        self.is_inner |=
            self.has_level || self.previous.contains('.') && self.has_own_time && self.line.starts_with('#');
        self.has_level = true;
    }

    /// What makes `field` an end; none if it is a word. `rest` follows it.
    fn proof(&mut self, field: &str, rest: &str) -> Option<Proof> {
        let is_first = self.fields == 1;
        let is_logged = self.has_own_time || self.has_level;
        let in_a_header = if self.has_time && self.has_level { Proof::Nothing } else { Proof::Shared };
        let is_step = self.previous.strip_prefix('#').is_some_and(is_number);
        let is_seconds = field.split_once('.').is_some_and(|(whole, part)| is_number(whole) && is_number(part));
        let is_letter = matches!(field, "E" | "W" | "I" | "F" | "D") && (self.has_time || !is_one_space(rest));

        if is_time(field) && self.words <= 2 || is_seconds && (is_first || is_step) {
            self.note_time();
            Some(if self.words == 0 && !is_seconds || is_step { Proof::Nothing } else { Proof::Shared })
        } else if is_level(field) || is_letter && (is_first || self.has_own_time) {
            // `NCCL WARN` and `Bus error` are messages.
            if self.words > 0 && !is_logged && self.previous.contains(char::is_uppercase) {
                return None;
            }
            self.note_level();
            let is_plain = self.words == 0 && !field.contains(char::is_lowercase);
            Some(if is_plain { Proof::Nothing } else { Proof::Shared })
        } else if matches!(field, "|" | "│") {
            let is_in_table =
                self.line.ends_with(field) && !rest.is_empty() && (is_first || !rest.trim_start().starts_with(field));
            (!is_in_table).then_some(in_a_header)
        } else if matches!(field, "-" | "--" | ":" | "::" | ">" | ">>") {
            (!is_first).then_some(if is_logged { in_a_header } else { Proof::VariedAndIndented })
        } else if field.trim_end_matches(':').ends_with(']') || is_group(field) {
            if self.words > usize::from(is_logged) * 2 {
                return None;
            }
            let mut inside = field.split(['[', ']', '(', ')', '<', '>', ' ', '/']);
            let (has_time, has_level) = (inside.clone().any(is_time), inside.any(is_level));
            if has_time {
                self.note_time();
            }
            if has_level {
                self.note_level();
            }
            Some(match () {
                () if (has_time || has_level) && self.words == 0 => Proof::Nothing,
                () if is_logged || field.contains(']') => in_a_header,
                () => Proof::Varied,
            })
        } else if let Some(name) = field.strip_suffix([':', '>', '|']) {
            let is_module = name.contains(['.', ':']) && !name.contains(".so") && !name.contains(['/', 'E']);
            if is_logged && self.has_time && self.words == 0 && is_level(name) && !self.has_level {
                self.note_level();
                Some(Proof::Shared)
            } else if self.has_time && self.has_level && is_module && self.words == 0 {
                Some(Proof::Shared)
            } else {
                Some(if self.words == 0 || is_logged { Proof::Varied } else { Proof::VariedAndIndented })
            }
        } else if rest.starts_with('\t') && is_logged {
            Some(in_a_header)
        } else {
            None
        }
    }
}

impl Iterator for Ends<'_> {
    type Item = End;

    fn next(&mut self) -> Option<End> {
        while self.fields < MAX_FIELDS && self.words <= MAX_WORDS && self.at < MAX_BYTES {
            let rest = self.line[self.at..].trim_start();
            let start = self.line.len() - rest.len();
            let (field, after) = rest.split_at(field_len(rest));
            if field.is_empty() || is_part_of_a_message(field) {
                return None;
            }
            self.fields += 1;
            if let Some((len, proof)) = glued(field).filter(|_| self.fields == 1) {
                (self.at, self.is_inner) = (start + len, true);
                return Some(End { at: self.at, proof, is_inner: false });
            }
            // A program or library signs its messages with its path.
            if field.starts_with(['/', '.']) && field.ends_with(':') && !self.has_level {
                return None;
            }
            self.at = start + field.len();
            let proof = self.proof(field, after);
            self.previous = field;
            self.words = if proof.is_some() { 0 } else { self.words + 1 };
            let is_name = self.fields == 1 && field.starts_with(char::is_alphabetic);
            if let Some(proof) = proof.or(is_name.then_some(Proof::VariedAndIndented)) {
                return Some(End { at: self.at, proof, is_inner: self.is_inner });
            }
        }
        None
    }
}

/// Up to the first white space outside brackets.
fn field_len(text: &str) -> usize {
    let mut depth = 0_u32;
    for (at, byte) in text.bytes().enumerate().take(MAX_BYTES) {
        match byte {
            b'[' | b'(' => depth += 1,
            b']' | b')' => depth = depth.saturating_sub(1),
            b' ' | b'\t' if depth == 0 => return at,
            _ => {}
        }
    }
    if text.len() <= MAX_BYTES { text.len() } else { text.find(' ').unwrap_or(text.len()) }
}

/// Tags that parsers and templates read on every line, addresses, and prompts.
fn is_part_of_a_message(field: &str) -> bool {
    matches!(field, "NVRM:" | "(gdb)" | "(lldb)" | "=>")
        || field.starts_with("0x")
        || field.starts_with("==") && field != "==>"
        || field.ends_with(['$', '#', '%'])
}

/// A prefix with no space after it: grep's `file:12:`, `file:` and `12:`, and Python's `ERROR:root:`.
fn glued(field: &str) -> Option<(usize, Proof)> {
    let (first, rest) = field.split_once(':')?;
    let second = rest.split_once(':').map(|(second, _)| second);
    let is_file = first.contains(['.', '/']) && first.contains(char::is_alphabetic) && !first.contains(['[', '(', '=']);
    let is_name = is_file || first.bytes().all(|byte| byte.is_ascii_alphabetic());
    match second {
        Some(second) if is_name && is_number(second) || is_level(first) && !second.is_empty() => {
            Some((first.len() + second.len() + 2, Proof::Shared))
        }
        _ if rest.is_empty() || rest.starts_with(':') => None,
        _ if is_file || is_number(first) && !rest.starts_with(|c: char| c.is_ascii_digit()) => {
            Some((first.len() + 1, Proof::Varied))
        }
        _ => None,
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `10:11:12`, with or without a date and a fraction.
fn is_time(field: &str) -> bool {
    let is_clock = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5', _]);
    field.bytes().all(|byte| byte.is_ascii_digit() || b":.,-/+TZ_".contains(&byte))
        && field.as_bytes().windows(7).any(is_clock)
}

fn is_group(field: &str) -> bool {
    let field = field.trim_end_matches(':').as_bytes();
    matches!(field, [b'(', .., b')'] | [b'<', .., b'>'] | [b'{', .., b'}'])
}

fn is_one_space(rest: &str) -> bool {
    rest.starts_with(' ') && !rest.starts_with("  ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_message<'a>(lines: &[&'a str]) -> &'a str {
        lines[0][lengths(lines[0], false, lines[1..].iter().map(|line| line.as_bytes()))[1]..].trim_start()
    }

    #[test]
    fn a_prefix_that_lines_share_is_learned() {
        for prefix in ["#12 4.321 ", "E   ", "npm error ", "job.log:12:", "web.1  | ", "[build] ", "remote: "] {
            let lines = ["Stack trace", "  #0 main", "done"].map(|line| format!("{prefix}{line}"));
            assert_eq!(first_message(&lines.each_ref().map(String::as_str)), "Stack trace", "{prefix}");
        }
    }

    #[test]
    fn what_messages_have_in_common_stays() {
        for lines in [
            ["NVRM: The GPU", "NVRM:   has fallen", "NVRM: off the bus"],
            ["==81== Invalid read", "==81==    at main", "==81=="],
            ["./app: libc.so.6: not found", "./app: libm.so.6: not found", "./app: libm.so.6: not found"],
            ["#9  raise ()", "#10 abort ()", "#11 main ()"],
            ["| 0 A100 | Off |", "| 1 A100 | Off |", "| N/A 30C | 0% |"],
            ["#12 DONE 4.3s", "#12 4.321 built", "#12 [4/9] RUN make"],
        ] {
            assert_eq!(first_message(&lines), lines[0]);
        }
    }
}
