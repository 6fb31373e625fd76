//! The types of a template's holes: what text each takes, and the value it makes of it.

use serde::{Deserialize, Serialize};

use crate::pci::pci_address;
use crate::text::{is_han, is_quote};
use crate::{Value, Version, library};

/// Longer than any real path, and than nearly any mangled name.
const MAX_BYTES: usize = 8192;

/// The most spaces that a path may hold.
const MAX_SPACES: usize = 6;

/// No terminal or editor wraps a narrower line than this.
const NARROWEST_WRAP: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CaptureType {
    Int,
    Hex,
    Version,
    Word,
    Symbol,
    Path,
    Lib,
    Pci,
    Token,
    Text,
    Rest,
}

impl CaptureType {
    /// Whether less than the longest run may be taken, so that the rest of the template can match.
    pub(super) fn can_give_back(self) -> bool {
        matches!(self, Self::Word | Self::Symbol | Self::Path | Self::Lib | Self::Token)
    }

    /// The length of the longest run at `at`.
    pub(super) fn longest(self, window: &str, at: usize) -> usize {
        let text = &window[at..window.floor_char_boundary(at + MAX_BYTES)];
        let signed = |prefix_len: usize, run: usize| if run == 0 { 0 } else { prefix_len + run };
        match self {
            Self::Int => {
                let sign = usize::from(text.starts_with('-'));
                signed(sign, run(&text[sign..], |b| b.is_ascii_digit()))
            }
            Self::Hex => {
                let prefix = if text.starts_with("0x") || text.starts_with("0X") { 2 } else { 0 };
                signed(prefix, run(&text[prefix..], |b| b.is_ascii_hexdigit()))
            }
            Self::Version => Version::leading_len(text),
            Self::Word => run(text, |b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'+' | b'-')),
            Self::Symbol => across_wrap(window, at, text, |text| {
                run(text, |b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'$' | b'.'))
            }),
            Self::Path | Self::Lib => across_wrap(window, at, text, path_len).max(spaced_path_len(&window[..at], text)),
            Self::Pci => pci_address(text).map_or(0, |(rest, _)| text.len() - rest.len()),
            Self::Token => run(text, |b| !b.is_ascii_whitespace()),
            Self::Text | Self::Rest => run(text, |b| b != b'\n'),
        }
    }

    /// Whether a hole of this type can give the value. whyfail's own text can put any character into a path or a token.
    pub(crate) fn admits(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Int | Self::Hex, Value::Number(_)) | (Self::Version, Value::Version(_)) => true,
            (Self::Word | Self::Symbol, Value::Text(text)) => self.longest(text, 0) == text.len(),
            (Self::Pci, Value::Text(text)) => self.value(text).as_ref() == Some(value),
            (Self::Path | Self::Lib | Self::Token | Self::Text | Self::Rest, Value::Text(_)) => true,
            _ => false,
        }
    }

    /// The value of a run, or none if the run is not one of this type.
    pub(super) fn value(self, text: &str) -> Option<Value> {
        match self {
            Self::Int => text.parse().ok().map(Value::Number),
            Self::Hex => {
                let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).unwrap_or(text);
                i128::from_str_radix(digits, 16).ok().map(Value::Number)
            }
            Self::Version => Version::parse(text).map(Value::Version),
            Self::Pci => pci_address(text).ok().map(|(_, address)| Value::Text(address)),
            Self::Token => Some(unquoted(text).into()),
            Self::Text | Self::Rest => Some(unquoted(text.trim())).filter(|text| !text.is_empty()).map(Value::from),
            // A final full stop ends the sentence, not the name.
            Self::Word | Self::Symbol | Self::Path | Self::Lib if text.ends_with(['.', '\n', ' ']) => None,
            Self::Word | Self::Symbol | Self::Path | Self::Lib => {
                let name = text.replace('\n', "");
                (self != Self::Lib || library::is_library(&name)).then_some(Value::Text(name))
            }
        }
    }
}

fn run(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| belongs(byte)).count()
}

/// Drops a quotation mark whose partner lies outside the capture.
fn unquoted(text: &str) -> &str {
    let is_odd = text.bytes().filter(|&byte| is_quote(byte)).count() % 2 == 1;
    let marks = ['\'', '"', '`'];
    text.strip_suffix(marks).or_else(|| text.strip_prefix(marks)).filter(|_| is_odd).unwrap_or(text)
}

/// Letters beyond ASCII count in a directory's name, and in that of a program which signs a message. Elsewhere they are
/// prose glued to the path.
fn path_len(text: &str) -> usize {
    let is_path_byte =
        |b: u8| b.is_ascii_alphanumeric() || matches!(b, b'/' | b'_' | b'.' | b'+' | b'-' | b'~' | b'@' | b'%' | b'$');
    let ascii = run(text, is_path_byte);
    let ends_in_ascii = text.as_bytes().get(ascii).is_none_or(u8::is_ascii);
    if ends_in_ascii || !text[..ascii].contains('/') || library::is_library(&text[..ascii]) {
        return ascii;
    }
    let any = run(text, |b| is_path_byte(b) || !b.is_ascii());
    let name = library::base(&text[..any]);
    // Chinese prose follows a name without a space.
    let is_glued = name.starts_with(|c: char| c.is_ascii()) && name.contains(is_han);
    if text[any..].starts_with(": ") && !is_glued {
        return any;
    }
    text[..any].rfind('/').map_or(ascii, |slash| slash + run(&text[slash..], is_path_byte))
}

/// The length of a path such as `/opt/My App/bin/solver`, or 0. Spaces also part a command from its arguments, so the
/// path must start at a root and end as it does in the loader's messages: at `: ` or `)`.
fn spaced_path_len(before: &str, text: &str) -> usize {
    let mut end = path_len(text);
    // A template may spell out the root itself.
    if !before.ends_with('/') && !["/", "./", "../", "~/"].iter().any(|root| text.starts_with(root)) {
        return 0;
    }
    let is_capitalised = |word: &str| word.starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit());
    for _ in 0..MAX_SPACES {
        let (head, Some(tail)) = (&text[..end], text[end..].strip_prefix(' ')) else { break };
        let (name, more) = (library::base(head), &tail[..path_len(tail)]);
        let is_program = library::dir(head).is_some_and(|folder| folder.ends_with("bin"));
        let ends_a_folder = more.contains('/') && !name.contains(' ') && !is_program;
        let goes_on = more.starts_with(char::is_alphanumeric)
            && !name.is_empty()
            && !library::is_library(head)
            && (ends_a_folder || is_capitalised(name) && is_capitalised(more));
        if !goes_on {
            break;
        }
        end += 1 + more.len();
    }
    if text[end..].starts_with(": ") || text[end..].starts_with(')') { end } else { 0 }
}

/// Extends a path or a mangled name that a wrap cut in two.
fn across_wrap(window: &str, at: usize, text: &str, len: impl Fn(&str) -> usize) -> usize {
    let first = len(text);
    let (head, Some(tail)) = (&text[..first], text[first..].strip_prefix('\n')) else { return first };
    let line_width = window[..at + first].rsplit('\n').next().map_or(0, str::len);
    let more = &tail[..len(tail)];
    let is_cut_path =
        head.contains('/') && !head.ends_with(".py") && !more.starts_with(['/', '~']) && !more.starts_with("./");
    let is_cut_path = is_cut_path && !library::is_library(head) && library::is_library(&format!("{head}{more}"));
    let is_cut_name = head.starts_with("_Z") && more.contains(|c: char| c.is_ascii_digit() || c == '_');
    if line_width >= NARROWEST_WRAP && (is_cut_path || is_cut_name) { first + 1 + more.len() } else { first }
}
