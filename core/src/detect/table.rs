//! Reads the table of patterns. `patterns.tsv` describes its own format.

use std::sync::{Arc, LazyLock, OnceLock};

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;
use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use super::Detail;
use super::kind::Kind;
use crate::text::zero_digit;

const BUILT_IN: &str = include_str!("patterns.tsv");
const HEADER: &str = "kind\tname\twhen\tpattern";

pub(super) struct Row {
    pub kind: Kind,
    /// The rows that are tried on the line after one that this row matches.
    pub followers: Vec<usize>,
    /// Whether the pattern tells no digit from another, and so matches all the lines of a shape or none.
    pub is_blind_to_digits: bool,
    source: String,
    /// Most texts need few of the patterns, so each is compiled on first use.
    regex: OnceLock<Regex>,
}

impl Row {
    pub fn regex(&self) -> &Regex {
        self.regex
            .get_or_init(|| self.compile().expect("tests check the built-in rows, and the rule compiler a site's"))
    }

    fn compile(&self) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&self.source).unicode(false).build()
    }
}

/// Whether a pattern treats all digits alike. It does if its only digits are in `0-9` or in a count such as `{1,3}`.
fn is_blind_to_digits(source: &str) -> bool {
    let is_count = |c: char| c.is_ascii_digit() || c == ',';
    let has_digit = |text: &str| text.split("0-9").any(|text| text.contains(|c: char| c.is_ascii_digit()));
    let without_count = |text| str::trim_start_matches(text, is_count).strip_prefix('}').unwrap_or(text);
    !source.contains("\\x") && !source.contains("\\u") && !source.split('{').map(without_count).any(has_digit)
}

/// Several rows that are tried in one pass.
#[derive(Default)]
struct Group {
    rows: Vec<usize>,
    /// None if they are too large to be compiled together.
    together: OnceLock<Option<RegexSet>>,
}

impl Group {
    fn is_match(&self, rows: &[Row], text: &str) -> bool {
        let members = || self.rows.iter().map(|&index| &rows[index]);
        let compile = || RegexSetBuilder::new(members().map(|row| &row.source)).unicode(false).build().ok();
        match self.together.get_or_init(compile) {
            Some(together) => together.is_match(text.as_bytes()),
            None => members().any(|row| row.regex().is_match(text.as_bytes())),
        }
    }
}

/// A row as it is written.
struct Cells<'t> {
    kind: Kind,
    name: &'t str,
    when: &'t str,
    pattern: &'t str,
}

impl<'t> Cells<'t> {
    /// None for a line that is no row.
    fn parse(line: &'t str) -> Option<Result<Self, String>> {
        let line = line.trim_end_matches(['\t', '\r']);
        if line.starts_with('#') || line.trim().is_empty() || line == HEADER {
            return None;
        }
        let [kind, name, when, pattern] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Some(Err("a row has four cells with a tab between them: kind, name, when and pattern".into()));
        };
        let unknown = || format!("there is no kind `{kind}`; the usual ones are term, secret, password, user and host");
        Some(Kind::parse(kind).map(|kind| Self { kind, name, when, pattern }).ok_or_else(unknown))
    }
}

pub(crate) struct Table {
    pub(super) rows: Vec<Row>,
    /// The rows that are tried on every line. Those that seldom match are first tried together.
    unconditional: Vec<usize>,
    rare_rows: Group,
    /// The rows that judge what others have found, by their kind.
    judges: Vec<(Kind, Group)>,
    words: DFA,
    row_of_word: Vec<usize>,
}

impl Table {
    /// The built-in rows and a site's, which have passed [`check`](Self::check).
    pub fn with(site: &str) -> Arc<Self> {
        let build = |site| Arc::new(Table::new(site).expect("the rows were checked"));
        static ALONE: LazyLock<Arc<Table>> = LazyLock::new(|| Arc::new(Table::new("").expect("a test checks them")));
        if site.is_empty() { ALONE.clone() } else { build(site) }
    }

    /// The first mistake in the rows that `added` adds to the site's `earlier` ones, with its line.
    #[cfg(feature = "compile")]
    pub fn check(earlier: &str, added: &str) -> Result<(), (usize, String)> {
        let line_of = |name: &str| {
            let is_named = |line| Cells::parse(line).is_some_and(|row| row.is_ok_and(|row| row.name == name));
            added.lines().position(is_named).map_or(1, |index| index + 1)
        };
        for (number, line) in (1..).zip(added.lines()) {
            Cells::parse(line).transpose().map_err(|message| (number, message))?;
        }
        let site = format!("{earlier}\n{added}");
        let table = Self::new(&site).map_err(|(name, message)| (line_of(&name), message))?;
        let built_in = Self::with("");
        // Changing a part changes the rows that use it.
        let is_changed = |index: usize, row: &Row| built_in.rows.get(index).is_none_or(|old| old.source != row.source);
        for (index, (row, cells)) in table.rows.iter().zip(merged(&site)).enumerate() {
            if is_changed(index, row) {
                row.check().map_err(|message| (line_of(cells.name), format!("in `{}`: {message}", cells.name)))?;
            }
        }
        Ok(())
    }

    /// An error holds the name of the row.
    fn new(site: &str) -> Result<Self, (String, String)> {
        let all = merged(site);
        let (mut rows, mut words, mut row_of_word) = (Vec::<Row>::new(), Vec::new(), Vec::new());
        let (mut unconditional, mut rare_rows, mut links) = (Vec::new(), Group::default(), Vec::new());
        let mut judges: Vec<(Kind, Group)> = Vec::new();
        for (index, cells) in all.iter().enumerate() {
            let (kind, mut source) = (cells.kind, cells.pattern.to_owned());
            for (part, row) in all.iter().zip(&rows).filter(|(part, _)| part.kind == Kind::Part) {
                if source.contains(part.name) {
                    source = source.replace(&format!("{{{}}}", part.name), &format!("(?:{})", row.source));
                }
            }
            let (is_blind_to_digits, source) = (is_blind_to_digits(&source), kind.anchored(source));
            rows.push(Row { kind, followers: Vec::new(), is_blind_to_digits, source, regex: OnceLock::new() });
            if !kind.is_searched() {
                match judges.iter_mut().find(|(other, _)| *other == kind) {
                    Some((_, group)) => group.rows.push(index),
                    None => judges.push((kind, Group { rows: vec![index], ..Group::default() })),
                }
                continue;
            }
            for word in cells.when.split(',') {
                if matches!(word, "*" | "") {
                    let is_rare = is_blind_to_digits && matches!(kind, Kind::Detail(_));
                    let list = if is_rare { &mut rare_rows.rows } else { &mut unconditional };
                    list.push(index);
                } else if let Some(name) = word.strip_prefix("after:") {
                    let unknown = || (cells.name.to_owned(), format!("there is no row `{name}` to follow"));
                    links.push((all.iter().position(|row| row.name == name).ok_or_else(unknown)?, index));
                } else {
                    words.push(one_zero_for_each_number(word.bytes().map(zero_digit)).collect::<Vec<u8>>());
                    row_of_word.push(index);
                }
            }
        }
        links.into_iter().for_each(|(first, follower)| rows[first].followers.push(follower));
        let words = DFA::builder().ascii_case_insensitive(true).prefilter(false).build(words);
        let words = words.map_err(|error| (String::new(), error.to_string()))?;
        Ok(Self { rows, unconditional, rare_rows, judges, words, row_of_word })
    }

    /// The rows to try on a line, and on any other with this shape.
    pub(super) fn rows_to_try(&self, line: &str, shape: &[u8]) -> Vec<usize> {
        let mut rows = Vec::with_capacity(16);
        rows.extend(&self.unconditional);
        if self.rare_rows.is_match(&self.rows, line) {
            rows.extend(&self.rare_rows.rows);
        }
        let mut state = self.words.start_state(Anchored::No).expect("it is built for unanchored searches");
        for byte in one_zero_for_each_number(shape.iter().copied()) {
            state = self.words.next_state(Anchored::No, state, byte);
            if self.words.is_match(state) {
                for word in (0..self.words.match_len(state)).map(|index| self.words.match_pattern(state, index)) {
                    let row = self.row_of_word[word.as_usize()];
                    if !rows.contains(&row) {
                        rows.push(row);
                    }
                }
            }
        }
        rows
    }

    fn judges(&self, kind: Kind) -> Option<&Group> {
        self.judges.iter().find(|(other, _)| *other == kind).map(|(_, group)| group)
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Regex> {
        self.judges(kind).into_iter().flat_map(|group| &group.rows).map(|&index| self.rows[index].regex())
    }

    /// Whether a row of this kind matches the whole value.
    pub(super) fn lists(&self, kind: Kind, value: &str) -> bool {
        self.judges(kind).is_some_and(|group| group.is_match(&self.rows, value))
    }

    /// Whether a row says that this value stays.
    pub fn keeps(&self, detail: Detail, value: &str) -> bool {
        self.lists(Kind::Keep(Some(detail)), value) || self.lists(Kind::Keep(None), value)
    }
}

#[cfg(feature = "compile")]
impl Row {
    fn check(&self) -> Result<(), String> {
        let regex = self.compile().map_err(|error| {
            // The rest repeats the pattern, with its parts written out.
            let text = error.to_string();
            text.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
        match regex.capture_names().flatten().find(|name| crate::word::parse_variant::<Detail>(name).is_none()) {
            Some(name) => Err(format!("a group is named after a kind of detail, such as `user`, and not `{name}`")),
            None => Ok(()),
        }
    }
}

/// The built-in rows and then the site's. One with the name of an earlier row takes its place.
fn merged(site: &str) -> Vec<Cells<'_>> {
    let mut rows: Vec<Cells> = Vec::new();
    for cells in BUILT_IN.lines().chain(site.lines()).filter_map(Cells::parse).flatten() {
        match rows.iter().position(|row| row.name == cells.name) {
            Some(index) => rows[index] = cells,
            None => rows.push(cells),
        }
    }
    rows
}

fn one_zero_for_each_number(shape: impl Iterator<Item = u8>) -> impl Iterator<Item = u8> {
    let mut before = 0;
    shape.filter(move |&byte| std::mem::replace(&mut before, byte) != b'0' || byte != b'0')
}

#[cfg(all(test, feature = "compile"))]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_row_is_well_formed_and_has_a_name_of_its_own() {
        let written: Vec<Cells> = BUILT_IN.lines().filter_map(Cells::parse).map(Result::unwrap).collect();
        let table = Table::with("");
        assert_eq!(table.rows.len(), written.len());
        for (row, cells) in table.rows.iter().zip(written) {
            assert_eq!(row.check(), Ok(()), "{}", cells.name);
        }
    }
}
