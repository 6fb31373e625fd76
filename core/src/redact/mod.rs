//! Replaces personal details with consistent pseudonyms, and leaves what a diagnosis needs.

mod command;
mod fields;
mod known;
mod notes;
mod pseudonym;
mod report;
mod vocabulary;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Catalogue;
use crate::detect::{self, Detail, Doubt, Found, Line, SITE_TABLE, Scanner, Shapes, Table, is_common};
use known::{Known, Replaced};
use notes::Notes;
use pseudonym::Pseudonyms;
use vocabulary::Vocabulary;

/// The longest text that is looked for away from the place that revealed it.
const MAX_BYTES: usize = 256;

/// How many different details of each kind are remembered, which keeps memory flat.
const MAX_KEPT: usize = 30_000;

type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

/// One detail and what stands in its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Replacement {
    /// Its kind.
    pub detail: Detail,
    /// What was replaced. Of a secret, only `…`.
    pub original: String,
    /// What stands in its place.
    pub pseudonym: String,
    /// How often it was replaced.
    pub count: u64,
}

/// Redacts texts that belong together.
///
/// ```
/// use whyfail_core::{Catalogue, Redactor};
///
/// let catalogue = Catalogue::default();
/// let mut redactor = Redactor::new(&catalogue, b"a random salt");
/// let text = redactor.redact("ana ran /home/ana/app with cuDNN 8.9.7.29");
/// assert!(!text.contains("ana ") && text.ends_with("/app with cuDNN 8.9.7.29"));
/// assert_eq!(redactor.replacements()[0].count, 2);
/// ```
pub struct Redactor<'c> {
    catalogue: &'c Catalogue,
    table: Arc<Table>,
    vocabulary: Vocabulary<'c>,
    known: Known,
    pseudonyms: Pseudonyms,
    /// Each pass over a text has its own place in it, such as inside a private key.
    learning: Scanner,
    replacing: Scanner,
    shapes: Shapes,
}

impl<'c> Redactor<'c> {
    /// The same salt gives the same pseudonyms; keep it private, or names can be guessed and tried.
    /// A name that is also a word of the catalogue, such as a user `nvidia`, is replaced only where it is a name.
    /// The patterns of a site's `redaction.tsv` come with its catalogue.
    pub fn new(catalogue: &'c Catalogue, salt: &[u8]) -> Self {
        Self {
            catalogue,
            table: Table::with(catalogue.tables.get(SITE_TABLE).map_or("", |table| &table.text)),
            vocabulary: Vocabulary(catalogue),
            known: Known::default(),
            pseudonyms: Pseudonyms::new(salt),
            learning: Scanner::default(),
            replacing: Scanner::default(),
            shapes: Shapes::default(),
        }
    }

    /// Adds a host's name, which may have a domain.
    pub fn know_host(&mut self, name: &str) {
        let line = Line::new(name);
        self.know_all(&line, detect::hosts_in(&self.table, &line));
    }

    /// Adds a user's name. One that is nobody's own, such as `root`, is passed over.
    pub fn know_user(&mut self, name: &str) {
        if !self.table.keeps(Detail::User, name) {
            self.know(name, Detail::User);
        }
    }

    /// Notes the names and secrets that `text` reveals. Call it on all the pieces of an input before redacting any,
    /// and on the whole input before redacting an excerpt.
    pub fn learn(&mut self, text: &str) {
        self.learn_noting(text);
    }

    /// Does what [`learn`](Self::learn) does, and returns notes for [`redact_noted`](Self::redact_noted). They say where
    /// the patterns matched, and hold none of the text.
    pub fn learn_noting(&mut self, text: &str) -> Vec<u8> {
        let mut notes = Notes::on(text);
        for (index, line) in text.split_inclusive('\n').map(Line::new).enumerate() {
            let found = self.learning.find(&self.table, &mut self.shapes, &line);
            notes.add(index, &found);
            self.know_all(&line, found);
        }
        notes.into_bytes()
    }

    /// `text`, which is whole lines, with its details replaced and its terminal control sequences removed.
    pub fn redact(&mut self, text: &str) -> String {
        let notes = self.learn_noting(text);
        self.redact_noted(text, &notes)
    }

    /// What [`redact`](Self::redact) makes of a text that has been given to [`learn_noting`](Self::learn_noting), without
    /// trying the patterns again. If the notes are not those of this very text, the patterns are tried.
    pub fn redact_noted(&mut self, text: &str, notes: &[u8]) -> String {
        let (mut out, mut notes) = (String::with_capacity(text.len()), Notes::read(text, notes));
        for (index, line) in text.split_inclusive('\n').map(Line::new).enumerate() {
            let found = match &mut notes {
                Some(notes) => notes.take(index),
                None => self.replacing.find(&self.table, &mut self.shapes, &line),
            };
            self.replace(&line, &self.settle(&line, self.with_known(&line, found)), &mut out);
        }
        out
    }

    /// What has been replaced so far, by kind. No part of a secret is in it.
    pub fn replacements(&self) -> Vec<Replacement> {
        let is_secret = |text: &str| self.known.get(text).is_some_and(|(detail, _)| detail == Detail::Secret);
        let mut all = self.pseudonyms.listed();
        // A password may be its owner's name, or the machine's.
        for replacement in all.iter_mut().filter(|it| it.detail == Detail::Secret || is_secret(&it.original)) {
            (replacement.detail, replacement.original) = (Detail::Secret, "…".to_owned());
        }
        all.sort_by(|a, b| (a.detail, &a.original, &a.pseudonym).cmp(&(b.detail, &b.original, &b.pseudonym)));
        all
    }

    /// How many replacements of each kind have been made.
    pub fn totals(&self) -> &BTreeMap<Detail, u64> {
        &self.pseudonyms.totals
    }

    /// Whether there were more than 30,000 different details of one kind. The further ones are replaced where a
    /// pattern finds them, but are not looked for elsewhere, and are not among the [replacements](Self::replacements).
    pub fn is_past_limit(&self) -> bool {
        self.known.is_full || self.pseudonyms.is_full
    }

    /// What the patterns have found in a line, and everything in it that is known.
    fn with_known(&self, line: &Line, mut found: Vec<Found>) -> Vec<Found> {
        let (plain, by_patterns) = (line.plain(), found.len());
        self.known.find(plain, &mut found);
        // What stands before a known domain is a host, whether or not it was seen elsewhere.
        for index in by_patterns..found.len() {
            let Some(before) = plain[..found[index].span.start].strip_suffix('.') else { continue };
            let start = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '-').len();
            let is_name = start < before.len() && !self.table.keeps(Detail::Host, &before[start..]);
            if found[index].detail == Detail::Domain && is_name {
                found.push(Found { span: start..before.len(), detail: Detail::Host, doubt: Doubt::None });
            }
        }
        found
    }

    /// Weighs the guesses, and leaves what does not overlap, in order. A secret comes before any name within it.
    fn settle(&self, line: &Line, mut found: Vec<Found>) -> Vec<Found> {
        found.retain(|found| self.is_beyond_doubt(&line.plain()[found.span.clone()], found));
        found.sort_by_key(|found| (found.span.start, usize::MAX - found.span.end, found.detail, found.doubt));
        found.dedup_by_key(|found| (found.span.clone(), found.detail));
        if found.is_sorted_by(|first, second| first.span.end <= second.span.start) {
            return found;
        }
        let mut settled: Vec<Found> = Vec::with_capacity(found.len());
        let is_secret = |found: &Found| found.detail == Detail::Secret;
        let (secrets, names): (Vec<Found>, Vec<Found>) = found.into_iter().partition(is_secret);
        for secret in secrets {
            match settled.last_mut().filter(|last| secret.span.start < last.span.end) {
                Some(last) => last.span.end = last.span.end.max(secret.span.end),
                None => settled.push(secret),
            }
        }
        let (secrets, mut done) = (settled.len(), 0);
        for name in names {
            let next = settled[..secrets].partition_point(|secret| secret.span.end <= name.span.start);
            if name.span.start >= done && (next == secrets || settled[next].span.start >= name.span.end) {
                done = name.span.end;
                settled.push(name);
            }
        }
        settled.sort_by_key(|found| found.span.start);
        settled
    }

    fn is_beyond_doubt(&self, text: &str, &Found { detail, doubt, .. }: &Found) -> bool {
        doubt == Doubt::None
            || self.known.get(text).is_some_and(|(known, _)| known == detail)
            || doubt == Doubt::MayBeAWord && !self.is_ordinary(text, detail)
    }

    fn is_ordinary(&self, text: &str, detail: Detail) -> bool {
        match detail {
            Detail::Domain => self.vocabulary.has(text),
            Detail::Host if text.contains(|c: char| c.is_ascii_digit()) => self.vocabulary.has(text),
            _ => self.vocabulary.has_all(text),
        }
    }

    fn know_all(&mut self, line: &Line, found: Vec<Found>) {
        for Found { span, detail, doubt } in self.settle(line, found) {
            let text = &line.plain()[span];
            match detail {
                // A folder may be named after a package, which must keep its name in messages.
                Detail::Term if doubt != Doubt::None => self.known.add(text, detail, || Replaced::InPlace),
                // A random token is recognised wherever it stands. Remembering each line of a base64 dump would use up
                // the room for passwords.
                Detail::Secret if doubt != Doubt::None && detect::is_mixed_token(text) => {}
                Detail::Email => self.know_person(text.split('@').next().unwrap_or_default()),
                Detail::User if text.contains([' ', '.']) => {
                    self.know(text, detail);
                    self.know_person(text);
                }
                _ => self.know(text, detail),
            }
        }
    }

    /// Someone who is `erin.baggs` in one place may be `erin` or `Baggs` in another.
    fn know_person(&mut self, name: &str) {
        for part in [name].into_iter().chain(name.split([' ', '.', '_', '-', '+'])) {
            if part.len() > 2 && part.starts_with(char::is_alphabetic) && !is_common(part) {
                self.know_user(part);
            }
        }
    }

    fn know(&mut self, text: &str, detail: Detail) {
        // Their shape gives these away wherever they stand.
        if text.is_empty() || matches!(detail, Detail::Uuid | Detail::Mac) {
            return;
        }
        let shortest = match detail {
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => 8,
            Detail::Secret => 6,
            _ => 3,
        };
        // A fleet's names are numbered, and no message holds a word with so long a number.
        let is_numbered = text.len() - text.trim_end_matches(|c: char| c.is_ascii_digit()).len() > 3;
        self.known.add(text, detail, || {
            let is_word = || match detail {
                Detail::Secret => self.vocabulary.has_all(text),
                _ => self.vocabulary.has(text),
            };
            if text.len() >= shortest && (is_numbered || !is_word()) { Replaced::Everywhere } else { Replaced::InPlace }
        });
    }

    /// Writes the line with a pseudonym for each of `found`, which is settled.
    fn replace(&mut self, line: &Line, found: &[Found], out: &mut String) {
        let mut done = 0;
        for Found { span, detail, .. } in found {
            let Range { start, end } = line.written(span);
            out.push_str(&line.text[done..start]);
            self.pseudonyms.write(*detail, &line.plain()[span.clone()], out);
            done = end;
        }
        out.push_str(&line.text[done..]);
    }
}
