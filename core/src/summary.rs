//! A summary: the facts of an analysis as a small file, so that each node of a cluster can read its own logs.

mod fields;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Analysis;
use crate::facts::fleet::LastLine;
use crate::facts::story::is_boundary;
use crate::facts::{Fact, Kind};
use crate::report::LimitKind;
use crate::rule::Pattern;
use crate::segment::Segment;
use crate::text::{decode, decode_unicode};

const MAGIC: &str = "whyfail-summary ";
const VERSION: u32 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Summary {
    /// The fingerprint of the catalogue that made it.
    catalogue: u64,
    /// The release that made it. The first did not say.
    #[serde(default)]
    release: String,
    sources: Vec<String>,
    recognised: BTreeSet<String>,
    limits: Vec<(usize, LimitKind, u64)>,
    /// The inputs that were not read in full, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unread: Vec<(String, String)>,
    facts: Vec<Fact>,
}

/// The most repeated fact on a line, and the text of each of the line's parts.
type Quoted<'a> = (&'a Fact, BTreeMap<u32, &'a str>);

/// Why a summary could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SummaryError {
    /// It has a format that this release does not know.
    Newer,
    /// It is cut off or altered, in the way that the text says.
    Damaged(String),
}

impl fmt::Display for SummaryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Newer => f.write_str("the summary was written by a newer whyfail; upgrade this one"),
            Self::Damaged(how) => write!(f, "the summary is damaged or cut off ({how})"),
        }
    }
}

impl std::error::Error for SummaryError {}

/// Whether a file that starts with these bytes is a summary.
pub fn is_summary(head: &[u8]) -> bool {
    // Enough for a byte order mark and the first word in UTF-16.
    decode(&head[..head.len().min(2 * (1 + MAGIC.len()))]).starts_with(MAGIC)
}

impl Analysis<'_> {
    /// The summary of all inputs. Lines that name no host are given `host`.
    pub fn summarise(mut self, host: Option<&str>) -> String {
        self.settle();
        let mut diagnosis = self.diagnosis;
        let host = host.and_then(crate::text::host_name);
        let mut facts = diagnosis.take_facts();
        for fact in facts.iter_mut().filter(|fact| fact.place.origin.host.is_none()) {
            fact.place.origin.host.clone_from(&host);
        }
        let summary = Summary {
            catalogue: diagnosis.catalogue.fingerprint,
            release: RELEASE.into(),
            sources: diagnosis.sources,
            recognised: diagnosis.recognised,
            limits: diagnosis.limits.iter().map(|(&(source, kind), &line)| (source, kind, line)).collect(),
            unread: diagnosis.unread,
            facts,
        };
        format!("{MAGIC}{VERSION}\n{}\n", serde_json::to_string(&summary).expect("it holds no map with odd keys"))
    }

    /// Adds the inputs of a summary, as if they had been fed here. Evidence calls each `name/INPUT`.
    pub fn merge(&mut self, name: &str, summary: &[u8]) -> Result<(), SummaryError> {
        let Summary { catalogue, release, sources, recognised, limits, unread, mut facts } = parse(summary)?;
        let is_same_catalogue = catalogue == self.diagnosis.catalogue.fingerprint;
        if !is_same_catalogue {
            facts = self.read_again(facts, release != RELEASE);
        }
        // Another catalogue may give a field another type, which the rules here cannot use.
        let malformed = fields::remove_malformed(self.diagnosis.catalogue, &mut facts);
        if let Some((kind, field)) = malformed.filter(|_| is_same_catalogue) {
            return Err(SummaryError::Damaged(format!("the field {field:?} of a {kind:?} lacks its type's form")));
        }
        self.end_source();
        let full_name = |source: &str| format!("{name}/{}", source.trim_start_matches('/'));
        unread.iter().for_each(|(source, reason)| self.note_unread(&full_name(source), reason));
        let diagnosis = &mut self.diagnosis;
        let offset = diagnosis.sources.len();
        for source in &sources {
            diagnosis.add_source(&full_name(source));
        }
        diagnosis.recognised.extend(recognised);
        diagnosis.limits.extend(limits.into_iter().map(|(source, kind, line)| ((source + offset, kind), line)));
        diagnosis.add_inputs(facts, offset);
        Ok(())
    }

    /// A rule's own kinds of fact are numbered within one catalogue, so another catalogue makes its own from the
    /// quoted lines. Shared kinds keep their meaning, but another release may give one for what was then a rule's own.
    fn read_again(&self, mut facts: Vec<Fact>, is_other_release: bool) -> Vec<Fact> {
        let mut quoted: BTreeMap<(usize, u64), Quoted> = BTreeMap::new();
        for fact in &facts {
            for place in std::iter::once(&fact.place).chain(&fact.support) {
                for quote in place.quotes() {
                    let (original, parts) =
                        quoted.entry((fact.place.source, quote.line)).or_insert((fact, BTreeMap::new()));
                    *original = if fact.count > original.count { fact } else { original };
                    parts.insert(quote.part, &quote.text);
                }
                // A wrapped message may run across a blank line, which is not quoted.
                for (above, below) in place.quotes().zip(place.quotes().skip(1)) {
                    if below.line.saturating_sub(above.line) == 2 {
                        quoted.entry((fact.place.source, above.line + 1)).or_insert((fact, BTreeMap::new()));
                    }
                }
            }
        }
        let stored: HashSet<_> = facts.iter().map(|it| (it.place.source, it.place.quote.line, &*it.kind)).collect();
        // Where an input ends or is divided cannot be told from some of its lines.
        let is_new = |fact: &Fact| {
            is_other_release
                && fact.kind != LastLine::NAME
                && !is_boundary(fact)
                && !stored.contains(&(fact.place.source, fact.place.quote.line, &*fact.kind))
        };
        let lines: Vec<_> = quoted.iter().collect();
        let mut own = Vec::new();
        for run in lines.chunk_by(|(a, _), (b, _)| (a.0, a.1 + 1) == **b) {
            let line = |(_, (_, parts)): &(_, &Quoted)| parts.values().copied().collect::<Vec<_>>().join("\r") + "\n";
            let (source, first_line) = *run[0].0;
            let read =
                self.reader.read(&Segment::whole(source, first_line, run.iter().map(line).collect::<String>().into()));
            for mut fact in read.facts.into_iter().filter(|fact| Pattern::is_private(&fact.kind) || is_new(fact)) {
                if let Some((original, _)) = quoted.get(&(source, fact.place.quote.line)) {
                    (fact.count, fact.place.origin) = (original.count, original.place.origin.clone());
                    // The document around the line is no longer there to be judged.
                    if !original.place.voice.is_evidence() {
                        fact.place.voice = original.place.voice;
                    }
                }
                own.push(fact.unquoted());
            }
        }
        facts.retain(|fact| !Pattern::is_private(&fact.kind));
        facts.extend(own);
        facts
    }
}

fn parse(bytes: &[u8]) -> Result<Summary, SummaryError> {
    let damaged = |how: &str| SummaryError::Damaged(how.to_owned());
    let text = decode_unicode(bytes).ok_or_else(|| damaged("it is not UTF-8"))?;
    let (version, json) =
        text.strip_prefix(MAGIC).and_then(|rest| rest.split_once('\n')).ok_or_else(|| damaged("no first line"))?;
    match version.trim().parse::<u32>() {
        Ok(VERSION) => {}
        Ok(version) if version > VERSION => return Err(SummaryError::Newer),
        _ => return Err(damaged("no version")),
    }
    let summary: Summary = serde_json::from_str(json).map_err(|error| damaged(&error.to_string()))?;
    let sources = summary.sources.len();
    let is_valid = summary.facts.iter().all(|fact| fact.is_valid(sources))
        && summary.limits.iter().all(|&(source, ..)| source < sources)
        && summary.recognised.iter().all(|tool| crate::text::is_plain(tool));
    if is_valid { Ok(summary) } else { Err(damaged("a fact points outside its line, or holds a control code")) }
}
