//! Picks out the names of people and projects where nothing labels them: among a sentence's words and a path's folders.

use std::ops::Range;

use super::kind::Kind;
use super::words::{is_common, is_personal};
use super::{Doubt, Table, span_in};

/// A cluster may put a file system, a group and a project above a user's folder. Further down is the project's own tree.
const MAX_DEPTH: usize = 7;
const MAX_NAMED_FOLDERS: usize = 3;

const MAX_LOGIN_BYTES: usize = 24;

/// What stands before a path whose last part is a folder too.
const BEFORE_A_FOLDER: [&str; 6] = ["cd", "dir", "home", "pwd", "root", "directory"];

/// Among some words, the well-known names and the uncommon words beside them.
pub(super) fn people(text: &str) -> impl Iterator<Item = &str> {
    let words = move || text.split([' ', '-', '_', '/']).filter(|word| !word.is_empty());
    let has_a_name = words().any(is_personal);
    words().filter(move |word| has_a_name && !is_common(word))
}

/// The folders near the top of a path that are not named with common words. `span` is the path, or its later part.
pub(super) fn folders<'l>(table: &Table, line: &'l str, span: Range<usize>) -> Vec<(&'l str, Doubt)> {
    let (before, path) = (&line[..span.start], &line[span.clone()]);
    // What follows a variable, a dot or `://` is not the top of a path.
    if path.starts_with('/') && before.ends_with(['.', '/', '}', ')', '*', '~']) && !before.ends_with("file://") {
        return Vec::new();
    }
    let (mut found, mut named) = (Vec::new(), 0);
    for name in path.split(['/', '\\']).filter(|name| !name.is_empty()).take(MAX_DEPTH) {
        if named == MAX_NAMED_FOLDERS || table.lists(Kind::Content, name) {
            break;
        }
        let place = span_in(line, name);
        // A root is a file system's or a public project's.
        if path.starts_with('/') && place.start == span.start + 1 || !is_like_a_login(name) {
            continue;
        }
        // Pseudonyms count too, so that redacting twice changes nothing.
        if ["user-", "name-", "host-"].iter().any(|start| name.starts_with(start)) {
            named += 1;
        } else if !is_common(name) {
            let is_folder = line[place.end..].starts_with(['/', '\\']) || speaks_of_a_folder(before);
            found.push((name, if is_folder { Doubt::MayBeAWord } else { Doubt::Unconfirmed }));
            named += 1;
        }
    }
    found
}

fn is_like_a_login(name: &str) -> bool {
    let is_hash = name.len() > 6 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.starts_with(char::is_alphabetic)
        && name.len() <= MAX_LOGIN_BYTES
        && name.matches(['.', '_', '-']).count() < 2
        && !is_hash
}

fn speaks_of_a_folder(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '=', ':', '"', '\'']).as_bytes();
    let ends_with =
        |word: &&str| before[before.len().saturating_sub(word.len())..].eq_ignore_ascii_case(word.as_bytes());
    BEFORE_A_FOLDER.iter().any(ends_with)
}
