//! Undoes what terminals, forums, HTML and string escaping did to a line. Line ends found inside it become `\n`.

use std::borrow::Cow;

use memchr::memchr_iter;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while_m_n};
use nom::character::complete::{anychar, char, one_of, satisfy};
use nom::combinator::{map_opt, not, opt, value, verify};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

/// Text is often escaped twice, as JSON inside HTML is.
const PASSES: usize = 3;

/// Bounds the search for the end of a tag or link, which keeps cleaning linear.
const MARKUP_BYTES: usize = 300;

const FORMATTING_TAGS: &[&str] = &[
    "a",
    "b",
    "blockquote",
    "code",
    "details",
    "div",
    "em",
    "font",
    "i",
    "p",
    "pre",
    "span",
    "strong",
    "summary",
    "tt",
];

/// Whether a line with this byte may change when cleaned. Links are the one exception: see [`link`].
const fn may_need_cleaning(byte: u8) -> bool {
    match byte {
        b'\t' | b'\n' | b'\r' => false,
        b'\\' | b'&' | b'<' | b'#' | b'*' | b'^' | b'{' => true,
        _ => byte < 0x20 || byte >= 0x7F,
    }
}

/// Whether cleaning takes nothing from a line but its end.
pub(crate) fn is_clean(line: &str) -> bool {
    let content = line.trim_end_matches(['\n', '\r']);
    // Without a branch for each byte, this test vectorises.
    let is_suspect = |seen, byte| seen | may_need_cleaning(byte) | matches!(byte, b'\r' | b'\n');
    let may_be_markup = |at: usize| {
        let rest = &content[at..];
        let after_codes = rest.bytes().skip(1).find(|byte| !byte.is_ascii_digit() && *byte != b';');
        after_codes == Some(b'm') || link(rest).is_ok()
    };
    !content.bytes().fold(false, is_suspect) && !memchr_iter(b'[', content.as_bytes()).any(may_be_markup)
}

pub(crate) fn clean(line: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(line.trim_end_matches(['\n', '\r']));
    for _ in 0..PASSES {
        let Some(cleaner) = (!is_clean(&text)).then(|| pass(&text)).flatten() else { break };
        text = cleaner.into();
        let len = text.trim_end_matches('\n').len();
        text.to_mut().truncate(len);
    }
    if text.contains("**") { without_bold(&text).into() } else { text }
}

/// None if it changes nothing.
fn pass(text: &str) -> Option<String> {
    const IS_PLAIN: [bool; 256] = {
        let (mut is_plain, mut byte) = ([false; 256], 0);
        while byte < 128 {
            is_plain[byte as usize] = !may_need_cleaning(byte) && byte != b'[' && byte != b'\r';
            byte += 1;
        }
        is_plain
    };
    // `out` has the result for the text before `copied`.
    let (mut out, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(plain) = text.as_bytes()[at..].iter().position(|&byte| !IS_PLAIN[usize::from(byte)]) {
        let start = at + plain;
        let (rest, replacement) = markup(&text[start..]);
        at = text.len() - rest.len();
        if !matches!(replacement, Replacement::Same) {
            out.reserve(text.len() - copied);
            out.push_str(&text[copied..start]);
            copied = at;
        }
        match replacement {
            Replacement::Char('\n') if out.ends_with('\n') => {}
            Replacement::Char(plain) => out.push(plain),
            Replacement::Label(label) => out.push_str(pass(label).as_deref().unwrap_or(label)),
            Replacement::Same | Replacement::Nothing => {}
        }
    }
    (copied > 0).then(|| out + &text[copied..])
}

enum Replacement<'a> {
    Same,
    Nothing,
    Char(char),
    Label(&'a str),
}

/// Reads the markup or the one character that `text` starts with.
fn markup(text: &str) -> (&str, Replacement<'_>) {
    let mut chars = text.chars();
    let first = chars.next().unwrap_or_default();
    if matches!(first, '\x1b' | '^' | '\u{fffd}' | '␛' | '←' | '\\' | '[')
        && let Ok((rest, ())) = control_sequence(text)
    {
        return (rest, Replacement::Nothing);
    }
    let spelt = match first {
        '[' => {
            return link(text).map_or((chars.as_str(), Replacement::Same), |(rest, it)| (rest, Replacement::Label(it)));
        }
        '\\' | '#' => escape(text).ok(),
        '&' => entity(text).ok(),
        '<' => html_tag(text).ok(),
        _ => None,
    };
    let (rest, found) = spelt.unwrap_or((chars.as_str(), Some(first)));
    // An escape that was spelt out goes like any control character, and the next pass removes the colour after it.
    match found.and_then(fold_char) {
        Some(plain) if plain == first && spelt.is_none() => (rest, Replacement::Same),
        plain => (rest, plain.map_or(Replacement::Nothing, Replacement::Char)),
    }
}

/// The plain form of a character; none for those that are invisible or could steer a terminal.
pub(crate) fn fold_char(c: char) -> Option<char> {
    Some(match c {
        '\t' => c,
        '\n' | '\r' | '\0' | '\u{2028}' | '\u{2029}' => '\n',
        '‘' | '’' | '‚' | '´' => '\'',
        '“' | '”' | '„' | '«' | '»' | '「' | '」' => '"',
        '\u{2010}'..='\u{2013}' | '−' => '-',
        '。' => '.',
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(c as u32 - 0xFEE0)?,
        '\u{ad}'
        | '\u{61c}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{feff}' => {
            return None;
        }
        _ if c.is_control() => return None,
        _ if c.is_whitespace() => ' ',
        _ => c,
    })
}

/// A terminal's control sequence, also where its escape byte was spelt out or lost.
fn control_sequence(input: &str) -> IResult<&str, ()> {
    let introducer = alt((tag("\x1b"), tag("^["), tag("\u{fffd}"), tag("␛"), tag("←"), tag("\\e")));
    let parameters = take_while(|c: char| c.is_ascii_digit() || matches!(c, ';' | '?' | ':'));
    let csi = (introducer, char('['), parameters, satisfy(|c| c.is_ascii_alphabetic()));
    let title = (tag("\x1b]"), take_till(|c| c == '\x07' || c == '\x1b'), opt(alt((tag("\x07"), tag("\x1b\\")))));
    let charset = (tag("\x1b("), anychar);
    let bare_colour = (
        char('['),
        take_while_m_n(0, 16, |c: char| c.is_ascii_digit() || c == ';'),
        char('m'),
        // Not a duration such as `[5m]` or `[12ms]`.
        not(alt((tag("]"), tag("s]"), tag("s "), tag("in]")))),
    );
    let bare_colour = verify(bare_colour, |(_, codes, _, _): &(_, &str, _, _)| {
        !codes.is_empty() && (codes.contains(';') || codes.len() <= 2)
    });
    alt((value((), csi), value((), title), value((), charset), value((), bare_colour))).parse(input)
}

/// `[label](http…)`, which forums make of file names.
fn link(input: &str) -> IResult<&str, &str> {
    let after_label = memchr::memchr2(b'[', b']', &input.as_bytes()[1..]).map(|len| &input[1 + len..]);
    if !after_label.is_some_and(|rest| rest.starts_with("](http")) {
        return nom::combinator::fail().parse(input);
    }
    let label = delimited(char('['), take_while_m_n(1, MARKUP_BYTES, |c| c != '[' && c != ']'), tag("](http"));
    terminated(label, (take_while_m_n(1, MARKUP_BYTES, |c| c != ')' && c != ' '), char(')'))).parse(input)
}

fn code_point<'a>(
    min: usize,
    max: usize,
    radix: u32,
) -> impl Parser<&'a str, Output = char, Error = nom::error::Error<&'a str>> {
    let digits = take_while_m_n(min, max, move |c: char| c.is_digit(radix));
    map_opt(digits, move |digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?))
}

/// Backslash escapes of JSON, C and Markdown, and rsyslog's `#012`.
fn escape(input: &str) -> IResult<&str, Option<char>> {
    let backslashed = alt((
        value('\n', char('n')),
        // Tools quote a word from a script with Windows line ends so: `env: 'bash\r': No such file`.
        value('\n', terminated(char('r'), not((one_of("'’"), one_of(":'"))))),
        value('\t', char('t')),
        preceded(char('u'), code_point(4, 4, 16)),
        preceded(char('x'), verify(code_point(2, 2, 16), char::is_ascii)),
        value('\x1b', tag("033")),
        one_of("\\\"'/_*`[]<>#"),
    ));
    let rsyslog =
        alt((value('\n', alt((tag("#012"), tag("#015")))), value('\t', tag("#011")), value('\x1b', tag("#033"))));
    alt((preceded(char('\\'), backslashed), rsyslog)).map(Some).parse(input)
}

fn entity(input: &str) -> IResult<&str, Option<char>> {
    let name = alt((
        value('<', tag("lt")),
        value('>', tag("gt")),
        value('&', tag("amp")),
        value('"', alt((tag("quot"), tag("ldquo"), tag("rdquo")))),
        value('\'', alt((tag("apos"), tag("lsquo"), tag("rsquo"), tag("grave")))),
        value(' ', alt((tag("nbsp"), tag("ensp"), tag("emsp")))),
        preceded((char('#'), one_of("xX")), code_point(1, 6, 16)),
        preceded(char('#'), code_point(1, 7, 10)),
    ));
    delimited(char('&'), name, char(';')).map(Some).parse(input)
}

/// Only known tags go: `<module>` and `<inactive>` are content.
fn html_tag(input: &str) -> IResult<&str, Option<char>> {
    let name = take_while_m_n(1, 10, |c: char| c.is_ascii_alphabetic());
    let attributes = opt((one_of(" /"), take_while_m_n(0, MARKUP_BYTES, |c| c != '>' && c != '<')));
    map_opt(delimited((char('<'), opt(char('/'))), name, (attributes, char('>'))), |name: &str| match name {
        "br" | "BR" => Some(Some('\n')),
        _ => FORMATTING_TAGS.contains(&name).then_some(None),
    })
    .parse(input)
}

/// Drops Markdown's `**`, but not glibc's `***` or C's `char **argv`.
fn without_bold(text: &str) -> String {
    let bytes = text.as_bytes();
    let is_pair = |&at: &usize| !text[..at].ends_with('*') && bytes.get(at + 2) != Some(&b'*');
    let marks: Vec<usize> = text.match_indices("**").map(|(at, _)| at).filter(is_pair).collect();
    let at_an_edge = |&at: &usize| text[..at].trim_start().is_empty() || text[at + 2..].trim_end().is_empty();
    let closes_a_phrase = |&at: &usize| !text[..at].ends_with(' ') && bytes.get(at + 2) == Some(&b' ');
    if !(marks.iter().any(at_an_edge) || marks.len() == 2 && closes_a_phrase(&marks[1])) {
        return text.to_owned();
    }
    let starts = std::iter::once(0).chain(marks.iter().map(|at| at + 2));
    starts.zip(marks.iter().copied().chain([text.len()])).map(|(start, end)| &text[start..end]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_what_a_paste_picked_up() {
        for (pasted, plain) in [
            ("\x1b[1;31merror\x1b[0m\x1b]0;title\x07", "error"),
            ("^[[31merror[0m \\u001b[1mhere", "error here"),
            ("a\u{a0}b\u{200b}\u{202e}\x08", "a b"),
            ("free（）：‘x’", "free():'x'"),
            ("&lt;inactive&gt; &amp;#x27;x&#39;", "<inactive> 'x'"),
            ("<pre><font color=\"red\">x</font>", "x"),
            ("[libz.so](http://libz.so).1", "libz.so.1"),
            ("**Bus error** GLIBC\\_2.34", "Bus error GLIBC_2.34"),
        ] {
            assert_eq!(clean(pasted), plain);
        }
    }

    #[test]
    fn keeps_what_only_looks_like_markup() {
        for text in [
            "*** stack smashing detected ***",
            "main(int, char **argv)",
            "in <module> <b8>",
            "took [12ms] [5m] a&b #0 [mem]",
        ] {
            assert_eq!(clean(text), text);
        }
    }
}
