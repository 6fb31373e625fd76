//! Lists of library files: `ldconfig -p` and `-v`, `ls`, `ls -l`, `find`, `locate` and `whereis`.

use nom::bytes::complete::{tag, take_till1, take_until, take_while_m_n};
use nom::character::complete::{one_of, space0};
use nom::{IResult, Parser};

use super::LineParser;
use super::shell::{command_above, operands};
use crate::facts::Fact;
use crate::facts::loader::LibraryFile;
use crate::library::{base, is_library};
use crate::segment::Cursor;

pub(super) const LDCONFIG: LineParser = LineParser { tool: "ldconfig -p", anchors: &["(libc6"], parse: parse_cache };

pub(super) const FILES: LineParser = LineParser {
    tool: "a list of libraries",
    anchors: &[
        ".so.0", ".so.1", ".so.2", ".so.3", ".so.4", ".so.5", ".so.6", ".so.7", ".so.8", ".so.9", "lib/lib", "64/lib",
        "gnu/lib", "-rwxr", "-rw-r",
    ],
    parse: parse_files,
};

fn parse_cache(line: Cursor) -> Vec<Fact> {
    let Ok((path, name)) = cache_entry(line.message()) else { return Vec::new() };
    let origin = "ldconfig".into();
    vec![line.fact_at(path, LibraryFile { path: path.into(), name: name.into(), target: None, origin, size: None })]
}

/// `libz.so.1 (libc6,x86-64) => `
fn cache_entry(input: &str) -> IResult<&str, &str> {
    (take_till1(char::is_whitespace), space0, tag("(libc6"), take_until("=>"), tag("=>"), space0)
        .map(|(name, ..)| name)
        .parse(input)
}

pub(super) fn may_list_files(line: &str) -> bool {
    let last = line.split_whitespace().next_back().unwrap_or_default();
    is_listed(last) || is_library(last.trim_end_matches(['*', '@'])) || line.contains("->")
}

fn parse_files(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    let first = message.split_whitespace().next().unwrap_or_default();
    if mode(first).is_err() && !is_listed(first) && !first.ends_with(':') {
        return Vec::new();
    }
    let file = |shown: &str, target: Option<&str>, size, origin: &str| {
        let (path, name) = (full_path(line, shown), base(shown).into());
        line.fact_at(shown, LibraryFile { path, name, target: target.map(Into::into), origin: origin.into(), size })
    };
    // `ls -F` marks programs and links.
    let words: Vec<&str> = message.split_whitespace().map(|word| word.trim_end_matches(['*', '@'])).collect();
    let is_long = mode(first).is_ok();
    let size = words.get(4).and_then(|size| size.parse().ok());
    match words[..] {
        [.., name, "->", target] if (is_long || words.len() == 3) && is_library(name) => {
            vec![file(name, Some(target), None, if is_long { "ls" } else { "ldconfig" })]
        }
        [.., name] if is_long && is_library(name) => vec![file(name, None, size, "ls")],
        _ => {
            let is_whereis = first.starts_with("lib") && first.ends_with(':') && !first.contains(".so");
            let names = &words[usize::from(is_whereis).min(words.len())..];
            let libraries = names.iter().filter(|name| is_library(name) && !name.ends_with(".py"));
            let origin = |name: &str| if name.contains('/') { "find" } else { "ls" };
            if names.iter().all(|name| is_listed(name)) {
                libraries.map(|name| file(name, None, None, origin(name))).collect()
            } else {
                Vec::new()
            }
        }
    }
}

/// `-rwxr-xr-x`
fn mode(input: &str) -> IResult<&str, (char, &str)> {
    (one_of("-l"), take_while_m_n(9, 9, |c| "rwxsStT-".contains(c))).parse(input)
}

fn is_listed(word: &str) -> bool {
    let name = word.trim_end_matches(['*', '@']);
    (is_library(name) || name.ends_with(".a")) && !name.contains([':', '(', ')', '=', '[', ',', '*', '"', '\''])
}

/// `ls DIRECTORY` prints bare names.
fn full_path(row: Cursor, shown: &str) -> String {
    let directory = || {
        let mut listed = operands(command_above(row, &["ls", "ll"])?);
        listed.next().filter(|path| listed.next().is_none() && path.starts_with('/') && !path.contains(['*', '$']))
    };
    match (!shown.contains('/')).then(directory).flatten() {
        Some(directory) => format!("{}/{shown}", directory.trim_end_matches('/')),
        None => shown.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    fn paths(text: &str) -> Vec<String> {
        read::<LibraryFile>(text).into_iter().map(|file| file.path).collect()
    }

    #[test]
    fn reads_each_kind_of_list() {
        assert_eq!(paths("\tlibz.so.1 (libc6,x86-64) => /lib/libz.so.1\n"), ["/lib/libz.so.1"]);
        assert_eq!(paths("/opt/lib/libz.so\n"), ["/opt/lib/libz.so"]);
        assert_eq!(paths("libz: /lib/libz.a /lib/libz.so.1\n"), ["/lib/libz.so.1"]);
        assert_eq!(paths("$ ls /opt/lib/\nlibz.a  libz.so@  libz.so.1*\n"), ["/opt/lib/libz.so", "/opt/lib/libz.so.1"]);
    }

    #[test]
    fn a_long_listing_gives_targets_and_sizes() {
        let files = read::<LibraryFile>(
            "lrwxrwxrwx. 1 root root 13 3月  2 10:11 libz.so.1 -> libz.so.1.3\n\
             -rwxr-xr-x 1 root root 0 Mar  2  2024 libz.so.1.3\n",
        );
        assert_eq!((files[0].target.as_deref(), files[1].size), (Some("libz.so.1.3"), Some(0)));
    }

    #[test]
    fn a_message_about_a_library_is_no_list() {
        assert!(paths("libz.so.1: cannot open shared object file\n/lib/libc.so.6(+0x4251)[0x7f]\n").is_empty());
    }
}
