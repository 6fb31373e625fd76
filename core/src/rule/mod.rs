//! Rules in their compiled form. `docs/writing-rules.md` describes the source that they are compiled from.

mod anchors;
mod catalogue;
#[cfg(feature = "compile")]
pub(crate) mod compile;
pub(crate) mod expr;
#[cfg(feature = "compile")]
mod packages;
mod pattern;
pub(crate) mod slot;
pub(crate) mod wording;

use serde::{Deserialize, Serialize};

pub(crate) use anchors::Traits;
pub use catalogue::{Catalogue, Entry};
pub(crate) use catalogue::{Explainer, Table};
use expr::Expr;
pub(crate) use pattern::Pattern;
use wording::Wording;

use crate::cure::Need;
use crate::lang::Localized;
pub use crate::report::NodeImpact;
use crate::report::{Blame, Certainty};

pub(crate) type Text = Localized<Wording>;

/// What a rule describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RuleKind {
    /// A reason for a failure.
    Cause,
    /// A failure that does not say why it happened.
    Symptom,
    /// An alarming but harmless line, or advice in the input that would do harm.
    Notice,
}

/// Where the explanation of a rule's event may lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ExplainScope {
    #[default]
    Host,
    Job,
}

/// Whose failures a cause can explain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Affects {
    /// Those of any program on its host, as a full disk does.
    #[default]
    Host,
    /// Only those of the program that it was seen in, as a missing library does.
    Program,
}

/// What `whyfail run` can read after a failure, besides what it always reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProbeGroup {
    /// How the command's program would load.
    Resolver,
    /// The driver, the GPUs, their fabric and CUDA's libraries.
    Gpu,
    /// Python's packages.
    Python,
}

/// What becomes of a hit whose run is seen to survive it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum IfSurvived {
    /// It stays a finding, as an ECC error does.
    #[default]
    Finding,
    /// It becomes a notice, as a missing plug-in does.
    Notice,
    /// The run goes on without the GPU. That stays a finding, unless the run was a build or died of something else.
    Fallback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub id: String,
    pub kind: RuleKind,
    pub blame: Blame,
    pub blame_from: Option<Expr>,
    pub priority: i32,
    pub links: Links,
    pub explain_scope: ExplainScope,
    pub affects: Affects,
    pub node: Option<NodeImpact>,
    /// Whether it is at most a warning on a node without a GPU.
    pub node_needs_gpu: bool,
    pub probes: Vec<ProbeGroup>,
    pub is_built_in: bool,
    /// The maker of the accelerators that it is about. It says nothing of a run that uses another's.
    pub vendor: Option<String>,
    /// For how many seconds the cause explains later events; none for the rest of the boot.
    pub lasts: Option<i64>,
    pub matches: Vec<Match>,
    pub unless: Vec<Query>,
    pub recovered: Vec<Query>,
    pub context: Vec<(String, Query)>,
    pub set: Vec<(String, Expr)>,
    /// What a finding tells programs, by name.
    pub values: Vec<(String, Expr)>,
    pub variants: Vec<Variant>,
    pub name: Localized<String>,
    pub about: Localized<String>,
    pub title: Text,
    pub cause: Text,
    pub picture: Option<PictureSpec<Expr>>,
    pub fixes: Vec<Advice>,
    pub next: Vec<Advice>,
    pub sources: Vec<String>,
}

/// What a `NAME.rule.toml` adds to its rule, for the matches that it holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub context: Vec<(String, Query)>,
    pub set: Vec<(String, Expr)>,
    pub values: Vec<(String, Expr)>,
    pub title: Option<Text>,
    pub cause: Option<Text>,
    pub fixes: Vec<Advice>,
    pub next: Vec<Advice>,
    /// Whether the rule's own fixes and next steps are left out.
    pub has_own_advice: bool,
}

impl Rule {
    #[cfg(feature = "compile")]
    fn queries(&self) -> impl Iterator<Item = &Query> {
        let named = (self.matches.iter().flat_map(|matched| &matched.with))
            .chain(&self.context)
            .chain(self.variants.iter().flat_map(|variant| &variant.context));
        (named.map(|(_, query)| query))
            .chain(self.matches.iter().flat_map(|matched| &matched.unless))
            .chain(self.unless.iter().chain(&self.recovered))
    }

    pub fn variant_of(&self, matched: &Match) -> Option<&Variant> {
        self.variants.get(matched.variant?)
    }

    pub fn title_for<'r>(&'r self, matched: &'r Match) -> &'r Text {
        matched.title.as_ref().or_else(|| self.variant_of(matched)?.title.as_ref()).unwrap_or(&self.title)
    }

    pub fn cause_for<'r>(&'r self, matched: &'r Match) -> &'r Text {
        matched.cause.as_ref().or_else(|| self.variant_of(matched)?.cause.as_ref()).unwrap_or(&self.cause)
    }

    pub fn fixes_for(&self, matched: &Match) -> Vec<&Advice> {
        match self.variant_of(matched) {
            Some(variant) => variant.advice(&variant.fixes, &self.fixes),
            None => self.fixes.iter().collect(),
        }
    }

    pub fn next_for(&self, matched: &Match) -> Vec<&Advice> {
        match self.variant_of(matched) {
            Some(variant) => variant.advice(&variant.next, &self.next),
            None => self.next.iter().collect(),
        }
    }
}

impl Variant {
    fn advice<'r>(&self, own: &'r [Advice], shared: &'r [Advice]) -> Vec<&'r Advice> {
        own.iter().chain(if self.has_own_advice { &[] } else { shared }).collect()
    }
}

/// A rule's relations to other rules, by id or pattern as written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Links {
    pub explains: Vec<String>,
    /// Like `explains`, for events that are seen to come after the cause.
    pub explains_later: Vec<String>,
    pub explained_by: Vec<String>,
    pub narrows: Vec<String>,
}

/// One way to see a cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Match {
    pub name: String,
    /// Which of the rule's variants holds it; none for `rule.toml`.
    pub variant: Option<usize>,
    /// The kind of fact that it starts from.
    pub fact: String,
    pub condition: Option<Expr>,
    pub with: Vec<(String, Query)>,
    pub set: Vec<(String, Expr)>,
    pub unless: Vec<Query>,
    pub certainty: Certainty,
    pub confirmed_if: Option<Expr>,
    pub highest: Option<Expr>,
    pub is_minor: bool,
    /// Whether it holds only while its run shows no better cause.
    pub is_last_resort: bool,
    /// Whether it is about what is written, such as advice or code, and so holds in quoted text too.
    pub reads_quoted: bool,
    pub if_survived: IfSurvived,
    /// Whether the match sets that itself, rather than taking its rule's.
    pub has_own_survival: bool,
    /// Whether its lines are printed by a victim, such as a rank that timed out waiting for the one that failed.
    pub is_effect: bool,
    pub node: Option<NodeImpact>,
    pub label: Option<Text>,
    pub title: Option<Text>,
    pub cause: Option<Text>,
    pub blame: Option<Blame>,
}

/// A search for one more fact, or for a table's row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Query {
    pub source: QuerySource,
    pub condition: Option<Expr>,
    /// At most this many lines above and below the match; none for anywhere.
    pub lines: Option<Nearness>,
    pub any_host: bool,
    /// Whether the fact describes the present, and so is later than any history beside it.
    pub is_now: bool,
    pub pick: Pick,
    pub label: Option<Text>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Nearness {
    pub above: Option<u64>,
    pub below: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum QuerySource {
    Facts(String),
    Table(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Pick {
    Nearest,
    Highest(Expr),
    Lowest(Expr),
    Every,
}

/// The picture that a rule asks for, with an `E` for each value in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum PictureSpec<E> {
    Versions { of: E, needed: E, installed: E },
    Extensions { flags: E, missing: E },
    Links,
    Waits,
}

/// A fix or a next step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Advice {
    pub when: Option<Expr>,
    pub text: Text,
    pub cost: Option<Text>,
    pub command: Option<Wording>,
    /// Each with the condition on which it is needed.
    pub needs: Vec<(Option<Expr>, Need<Wording>)>,
    /// Left out once an earlier fix has met its needs.
    pub is_fallback: bool,
}
