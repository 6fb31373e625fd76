//! Tries rows on one line, and does what each kind of row asks for with what it matches.

use core::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use super::kind::Kind;
use super::table::{Row, Table};
use super::{Detail, Doubt, Found, Line, is_common, names, offset_in, random, span_in, value};
use crate::word::parse_variant;

/// A value that stays may hold a further setting, and is searched again if it is at most this long.
const MAX_SEARCHED_AGAIN_BYTES: usize = 256;

/// The machines and domains in a host's name, or in a list of them.
pub(crate) fn hosts_in(table: &Table, line: &Line) -> Vec<Found> {
    let mut search = Search::new(table, line);
    search.add(0..line.plain().len(), Detail::Host, Doubt::None);
    search.found
}

/// What came of trying a row on a line.
#[derive(PartialEq, Eq)]
pub(super) enum RowResult {
    NoMatch,
    /// It matched only ordinary words, as it would with any other digits in the line.
    OnlyWords,
    Match,
}

pub(super) struct Search<'s> {
    table: &'s Table,
    line: &'s Line<'s>,
    pub found: Vec<Found>,
    /// How many matches have not been dismissed as ordinary words.
    matches_kept: usize,
    /// The line's versions, hashes and devices, in order. They are looked for only if there is a guess to weigh.
    spared: Option<Vec<Range<usize>>>,
}

impl<'s> Search<'s> {
    pub fn new(table: &'s Table, line: &'s Line<'s>) -> Self {
        Self { table, line, found: Vec::new(), matches_kept: 0, spared: None }
    }

    /// Tries a row on `text`, which is a part of the plain line.
    pub fn apply(&mut self, row: &Row, text: &str) -> RowResult {
        let (regex, plain, bytes) = (row.regex(), self.line.plain(), text.as_bytes());
        let has_groups = regex.captures_len() > 1;
        if has_groups && !regex.is_match(bytes) {
            return RowResult::NoMatch;
        }
        let (base, matches_kept) = (offset_in(plain, text), self.matches_kept);
        let in_line = |(start, end)| plain.floor_char_boundary(base + start)..plain.ceil_char_boundary(base + end);
        let mut groups = has_groups.then(|| regex.capture_locations());
        let mut at = 0;
        while at <= bytes.len() {
            let found = match &mut groups {
                Some(groups) => regex.captures_read_at(groups, bytes, at),
                None => regex.find_at(bytes, at),
            };
            let Some(found) = found else { break };
            let mut end = base + found.start() + 1;
            match &groups {
                // The search goes on after the last group, since the text that ends one match may start the next.
                Some(groups) => {
                    for (index, name) in regex.capture_names().enumerate().skip(1) {
                        let kind = name.and_then(parse_variant).map_or(row.kind, |detail| row.kind.of_group(detail));
                        end = groups.get(index).map_or(end, |span| end.max(self.take(kind, in_line(span))));
                    }
                }
                None => end = end.max(self.take(row.kind, in_line((found.start(), found.end())))),
            }
            at = end - base;
        }
        match at {
            0 => RowResult::NoMatch,
            _ if self.matches_kept == matches_kept && row.followers.is_empty() => RowResult::OnlyWords,
            _ => RowResult::Match,
        }
    }

    /// Deals with what a row of this kind has matched, and tells where to search on.
    pub fn take(&mut self, kind: Kind, span: Range<usize>) -> usize {
        let (plain, end) = (self.line.plain(), span.end);
        let text = &plain[span.clone()];
        match kind {
            Kind::Password | Kind::Credential => return self.take_value(kind, end),
            Kind::Random => random::tokens(plain, span).into_iter().for_each(|token| self.guess_secret(token)),
            Kind::Guess(Detail::Secret) if random::is_like_a_password(text) => self.guess_secret(span),
            Kind::NearPassword => random::passwords_after(plain, end).for_each(|word| self.guess_secret(word)),
            Kind::NearToken => random::tokens_after(plain, end).for_each(|word| self.guess_secret(word)),
            Kind::Person => {
                names::people(text).for_each(|name| self.add(span_in(plain, name), Detail::User, Doubt::MayBeAWord));
            }
            Kind::Folders => {
                self.matches_kept += 1;
                for (folder, doubt) in names::folders(self.table, plain, span) {
                    self.push(folder, Detail::Term, doubt);
                }
            }
            Kind::Guess(Detail::Address) => {
                self.matches_kept += 1;
                if let Ok(address) = text.parse() {
                    let is_version = is_like_a_version(address) || self.is_spared(&span);
                    self.add(span, Detail::Address, if is_version { Doubt::Unconfirmed } else { Doubt::None });
                }
            }
            Kind::Guess(Detail::Secret) => {}
            Kind::WeakGuess(_) if is_common(text) => {}
            Kind::WeakGuess(_) if self.is_spared(&span) => {}
            Kind::Guess(detail) | Kind::WeakGuess(detail) => self.add(span, detail, Doubt::MayBeAWord),
            Kind::Detail(detail) => self.add(span, detail, Doubt::None),
            _ => self.matches_kept += 1,
        }
        end
    }

    /// Deals with the value that starts here, after a secret's name.
    fn take_value(&mut self, kind: Kind, start: usize) -> usize {
        let (plain, before) = (self.line.plain(), self.found.len());
        let value = value::read(self.table, self.line, start);
        self.matches_kept += 1;
        if kind == Kind::Password || random::is_opaque(&plain[value.clone()]) {
            let is_message = value.start == start && starts_a_message(plain, &value);
            self.add(value.clone(), Detail::Secret, if is_message { Doubt::MayBeAWord } else { Doubt::None });
        }
        if self.found.len() > before || value.len() > MAX_SEARCHED_AGAIN_BYTES { value.end } else { start }
    }

    fn guess_secret(&mut self, span: Range<usize>) {
        if !self.is_spared(&span) {
            self.add(span, Detail::Secret, Doubt::MayBeAWord);
        }
    }

    fn is_spared(&mut self, span: &Range<usize>) -> bool {
        self.matches_kept += 1;
        let spared = self.spared.get_or_insert_with(|| {
            let matches =
                self.table.of_kind(Kind::Spare).flat_map(|regex| regex.find_iter(self.line.plain().as_bytes()));
            let mut spans: Vec<Range<usize>> = matches.map(|found| found.range()).collect();
            spans.sort_by_key(|span| span.start);
            // With each end as far as any before it, the last span that starts early enough decides.
            (1..spans.len()).for_each(|index| spans[index].end = spans[index].end.max(spans[index - 1].end));
            spans
        });
        let earlier = &spared[..spared.partition_point(|spared| spared.start <= span.start)];
        earlier.last().is_some_and(|spared| spared.end >= span.end)
    }

    pub fn add(&mut self, span: Range<usize>, detail: Detail, doubt: Doubt) {
        self.matches_kept += 1;
        let mut value = &self.line.plain()[span.clone()];
        if matches!(detail, Detail::Host | Detail::User) {
            value = value.trim_end_matches('.');
        }
        match detail {
            Detail::Host => self.add_hosts(value, doubt),
            Detail::Address if value.parse::<Ipv4Addr>().is_err() && value.parse::<Ipv6Addr>().is_err() => {}
            // Some services take a token in place of a user's name.
            Detail::User if !random::tokens(value, 0..value.len()).is_empty() => {
                self.push(value, Detail::Secret, Doubt::None)
            }
            _ => self.push(value, detail, doubt),
        }
    }

    /// `login1.example.org,gpu[017-020,031]`. A family is replaced as a whole, as its numbers would give its members
    /// away.
    fn add_hosts(&mut self, list: &str, doubt: Doubt) {
        let mut is_in_brackets = false;
        let is_separator = |c| {
            is_in_brackets = c == '[' || is_in_brackets && c != ']';
            c == ',' && !is_in_brackets
        };
        for name in list.split(is_separator) {
            // A launcher's list has each host's slots, and a peer's its port.
            let name = name.split_once(':').filter(|(_, slots)| slots.parse::<u32>().is_ok()).map_or(name, |it| it.0);
            let (machine, domain) = name.split_once('.').unwrap_or((name, ""));
            // A provider names its customers' machines with digits alone.
            let is_under_a_domain = domain.contains('.') && domain.ends_with(char::is_alphabetic);
            if name.parse::<Ipv4Addr>().is_ok() {
                self.push(name, Detail::Address, Doubt::None);
            } else if (machine.contains(|c: char| c.is_alphabetic() || c == '-') || is_under_a_domain)
                && !self.table.keeps(Detail::Domain, name)
            {
                let is_numbered = machine.contains(|c: char| c.is_ascii_digit());
                if domain.contains('.') {
                    self.push(machine, Detail::Host, doubt);
                    self.push(domain, Detail::Domain, doubt);
                } else if doubt != Doubt::None && !is_numbered && !domain.is_empty() {
                    self.push(name, Detail::Domain, doubt);
                } else {
                    self.push(machine, Detail::Host, doubt);
                }
            }
        }
    }

    /// `value` is a part of the plain line.
    fn push(&mut self, value: &str, detail: Detail, doubt: Doubt) {
        if !value.is_empty() && !self.table.keeps(detail, value) {
            self.found.push(Found { span: span_in(self.line.plain(), value), detail, doubt });
        }
    }
}

/// As in `cannot create session key: disk quota exceeded`.
fn starts_a_message(line: &str, word: &Range<usize>) -> bool {
    let goes_on = line[word.end..].strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    goes_on && line[..word.start].ends_with(": ") && line[word.clone()].bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// Most NVIDIA libraries have versions of four numbers, of which the first three are small.
fn is_like_a_version(address: Ipv4Addr) -> bool {
    let [first, second, third, _] = address.octets();
    first != 10 && first.max(second).max(third) < 32
}
