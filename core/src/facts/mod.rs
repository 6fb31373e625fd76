//! Facts: what the input says, typed, with the place where it says it.
//!
//! Rust code sees a fact as a struct declared with [`kinds!`]. Rules see the same fact as named values, and a line
//! template can yield one too, so a new wording of a known message needs no Rust.

mod context;
mod kind;
mod of_kind;
mod part;
mod place;
mod store;
mod voice;

pub mod address;
pub mod answer;
pub mod boot;
pub mod bundle;
pub mod cpu;
pub mod crash;
pub mod cuda;
pub mod dump;
pub mod fleet;
pub mod gpu;
pub mod loader;
pub mod own;
pub mod story;
pub mod wait;

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use kind::{Field, Kind, Schema, kinds};
pub(crate) use of_kind::OCCURRENCES;
pub(crate) use part::{Part, View};
pub(crate) use place::{MARGIN_BYTES, Place, Quote};
pub(crate) use store::Facts;
pub(crate) use voice::Voice;

use crate::Value;
use crate::thin::hash;

/// Every kind that is declared in Rust.
pub(crate) const SCHEMAS: &[&[Schema]] = &[
    answer::SCHEMAS,
    boot::SCHEMAS,
    fleet::SCHEMAS,
    bundle::SCHEMAS,
    story::SCHEMAS,
    own::SCHEMAS,
    // Crashes and CPUs
    address::SCHEMAS,
    cpu::SCHEMAS,
    crash::SCHEMAS,
    // CUDA
    cuda::SCHEMAS,
    // GPUs
    gpu::SCHEMAS,
    // Hangs
    dump::SCHEMAS,
    wait::SCHEMAS,
    // Libraries
    loader::SCHEMAS,
];

/// Beyond any real count or line number, and far from overflowing a sum of them.
const MAX_COUNT: u64 = 1 << 40;

/// Fields that differ from one repeat of an event to the next.
pub(crate) const INCIDENTAL_FIELDS: &[&str] = &["pid", "tid"];

pub(crate) type Fields = Vec<(Cow<'static, str>, Value)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub kind: Cow<'static, str>,
    /// An unknown field is absent.
    pub fields: Fields,
    pub place: Place,
    /// Other lines that the fact was drawn from; they are quoted with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub support: Vec<Place>,
    /// How many occurrences this stands for.
    pub count: u64,
}

impl Fact {
    pub fn new<K: Kind>(value: K, place: Place) -> Self {
        Self::from_fields(K::NAME.into(), value.into_fields(), place)
    }

    pub fn from_fields(kind: Cow<'static, str>, fields: Fields, place: Place) -> Self {
        Self { kind, fields, place, support: Vec::new(), count: 1 }
    }

    /// The same fact in an analysis that has `offset` more sources before its own.
    pub fn shifted(mut self, offset: usize) -> Self {
        std::iter::once(&mut self.place).chain(&mut self.support).for_each(|place| place.source += offset);
        self
    }

    /// The same fact with the names that whyfail quoted in its own text as they really are, and a package's name in
    /// its one spelling.
    pub fn unquoted(mut self) -> Self {
        for (name, value) in &mut self.fields {
            let Value::Text(text) = value else { continue };
            if let Cow::Owned(plain) = crate::verbatim::unquoted(text) {
                *text = plain;
            }
            if self.kind == cuda::Package::NAME && name == "name" {
                *text = text.to_ascii_lowercase().replace('_', "-");
            }
        }
        self
    }

    /// Whether a fact from a file could have come from an analysis of this many sources.
    pub fn is_valid(&self, sources: usize) -> bool {
        self.count <= MAX_COUNT
            && self.fields.iter().all(|(_, value)| crate::text::is_plain(&value.to_string()))
            && std::iter::once(&self.place).chain(&self.support).all(|place| place.is_valid(sources))
    }

    /// Whether it is kept only for the facts around it. Another one counts it, and it is no finding itself.
    pub fn is_context(&self) -> bool {
        self.count == 0
    }

    /// A hash that the repeats of one event on one host of one input share.
    pub fn identity(&self) -> u64 {
        let fields = self.fields.iter().filter(|(name, _)| !INCIDENTAL_FIELDS.contains(&name.as_ref()));
        // Rules may test the rest of the line, so lines that differ in more than numbers stay apart.
        let start = hash((self.place.source, &self.place.origin.host, self.place.wording()));
        fields.fold(start, |sum, field| hash((sum, field)))
    }

    /// The fact as its struct, if it is of that kind.
    pub fn as_kind<K: Kind>(&self) -> Option<K> {
        if self.kind == K::NAME { K::from_fields(&self.fields) } else { None }
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|(field, _)| field == name).map(|(_, value)| value)
    }
}

/// Two wordings often match the same message; the first speaks for it. Takes facts in the order of their lines.
pub(crate) fn without_restatements(facts: impl IntoIterator<Item = Fact>) -> Vec<Fact> {
    // Bounds the work on a log that was flattened onto one line.
    const LOOK_BACK: usize = 64;
    let line = |fact: &Fact| (fact.place.source, fact.place.quote.line, fact.place.quote.part);
    let span = |fact: &Fact| {
        let Quote { offset, span, .. } = &fact.place.quote;
        offset + span.start..offset + span.end
    };
    let mut kept: Vec<Fact> = Vec::new();
    for fact in facts {
        let restates = |old: &Fact| {
            let overlaps = span(&fact).start < span(old).end && span(old).start < span(&fact).end;
            old.kind == fact.kind && overlaps && fact.fields.iter().all(|field| old.fields.contains(field))
        };
        if !kept.iter().rev().take(LOOK_BACK).take_while(|old| line(old) == line(&fact)).any(restates) {
            kept.push(fact);
        }
    }
    kept
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        for (name, value) in &self.fields {
            match value {
                Value::Text(text) => write!(f, " {name}={text:?}")?,
                Value::List(_) => write!(f, " {name}=[{value}]")?,
                _ => write!(f, " {name}={value}")?,
            }
        }
        if !self.place.voice.is_printed() {
            write!(f, " ({})", format!("{:?}", self.place.voice).to_lowercase())?;
        }
        Ok(())
    }
}
