//! A set of compiled rules, with the patterns, phrases and tables that they use.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::anchors::AnchorTable;
use super::{NodeImpact, Pattern, ProbeGroup, Rule, RuleKind};
use crate::cure::Tables;
use crate::facts::SCHEMAS;
use crate::index::IndexCache;
use crate::lazy::Lazy;
use crate::report::Blame;
use crate::template::Phrase;
use crate::{Lang, Value};

/// The causes that an analysis looks for.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    /// Every rule comes after those that can explain it.
    pub(crate) rules: Vec<Lazy<Rule>>,
    /// For each rule, the rules that can explain it.
    pub(crate) explainers: Vec<Vec<Explainer>>,
    pub(crate) patterns: Vec<Lazy<Pattern>>,
    pub(crate) phrases: Vec<Phrase>,
    pub(crate) tables: BTreeMap<String, Lazy<Table>>,
    /// A line for each rule with the kinds of fact that its matches start from. It tells which to unpack.
    pub(crate) triggers: String,
    pub(crate) anchors: AnchorTable<'static>,
    /// More anchors for the parser of package lists: the names that a site's rules ask about.
    pub(crate) package_anchors: Vec<Vec<u8>>,
    /// Equal for two catalogues whose rules number their own kinds of fact alike.
    pub(crate) fingerprint: u64,
    pub(crate) index: IndexCache,
    /// The words of all its texts, which redaction gathers on first use.
    pub(crate) words: OnceLock<HashSet<Box<[u8]>, foldhash::fast::FixedState>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Explainer {
    pub rule: usize,
    /// Whether one of the two rules names the other, rather than a pattern such as `*`.
    pub is_named: bool,
    pub must_come_first: bool,
}

/// What the catalogue says of a cause in general.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Entry<'c> {
    /// `AREA.CAUSE`.
    pub id: &'c str,
    /// Cause, symptom or notice.
    pub kind: RuleKind,
    /// Where the fault usually lies.
    pub blame: Blame,
    /// The cause in one line.
    pub name: &'c str,
    /// The long text, in Markdown.
    pub about: &'c str,
    /// Where its messages and advice come from.
    pub sources: &'c [String],
    /// The names that its findings may have in [`values`](crate::report::Finding::values), sorted.
    pub values: Vec<&'c str>,
    /// What it means for the node, if the rule says.
    #[serde(skip)]
    pub node: Option<NodeImpact>,
    /// Whether it is at most a warning on a node without a GPU.
    #[serde(skip)]
    pub node_needs_gpu: bool,
    /// What else to read when a command fails of it.
    #[serde(skip)]
    pub probes: &'c [ProbeGroup],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Table {
    pub columns: Vec<String>,
    /// Tab-separated rows. Most inputs need no table, so they are split on first use.
    pub text: String,
    #[serde(skip)]
    pub rows: OnceLock<Vec<Vec<Option<Value>>>>,
}

impl Catalogue {
    /// Every rule, by id.
    pub fn entries(&self, lang: Lang) -> Vec<Entry<'_>> {
        let mut entries: Vec<Entry> = self.rules.iter().map(|rule| rule.entry(lang)).collect();
        entries.sort_by_key(|entry| entry.id);
        entries
    }

    /// The rule with this id.
    pub fn entry(&self, id: &str, lang: Lang) -> Option<Entry<'_>> {
        self.rules.iter().find(|rule| rule.id == id).map(|rule| rule.entry(lang))
    }

    /// The kinds of fact that rules can name, with their fields.
    pub fn fact_kinds(&self) -> BTreeMap<String, Vec<String>> {
        let declared = SCHEMAS.iter().flat_map(|schemas| *schemas);
        let mut kinds: BTreeMap<String, Vec<String>> = declared
            .map(|(kind, fields, _)| (kind.to_string(), fields.iter().map(|field| field.to_string()).collect()))
            .collect();
        for pattern in self.patterns.iter().filter(|pattern| !Pattern::is_private(&pattern.kind)) {
            let fields = kinds.entry(pattern.kind.clone()).or_default();
            for field in pattern.fields(&self.phrases) {
                if !fields.contains(&field) {
                    fields.push(field);
                }
            }
        }
        kinds
    }

    /// A table's rows, each from column to cell. Empty cells are left out.
    pub fn table(&self, name: &str) -> Vec<BTreeMap<&str, &str>> {
        let Some(Table { columns, text, .. }) = self.tables.get(name).map(|table| &**table) else { return Vec::new() };
        let cells = |row| columns.iter().map(String::as_str).zip(str::split(row, '\t'));
        text.lines().map(|row| cells(row).filter(|(_, cell)| !cell.is_empty()).collect()).collect()
    }

    /// A compact form for embedding. Only the same build of this crate can read it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self {
            rules,
            explainers,
            patterns,
            phrases,
            tables,
            triggers,
            anchors,
            package_anchors,
            fingerprint,
            index: _,
            words: _,
        } = self;
        postcard::to_stdvec(&(
            rules,
            explainers,
            patterns,
            phrases,
            tables,
            triggers,
            anchors,
            package_anchors,
            fingerprint,
        ))
        .expect("a catalogue holds only sized collections")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote in the same build of this crate.
    pub fn from_bytes(bytes: &'static [u8]) -> Option<Self> {
        let (rules, explainers, patterns, phrases, tables, triggers, anchors, package_anchors, fingerprint) =
            postcard::from_bytes(bytes).ok()?;
        Some(Self {
            rules,
            explainers,
            patterns,
            phrases,
            tables,
            triggers,
            anchors,
            package_anchors,
            fingerprint,
            index: IndexCache::default(),
            words: OnceLock::new(),
        })
    }

    /// Renews what is derived from the rules and patterns.
    #[cfg(feature = "compile")]
    pub(crate) fn reindex(&mut self) {
        let kinds = |rule: &Lazy<Rule>| {
            rule.matches.iter().map(|matched| matched.fact.as_str()).collect::<Vec<_>>().join(" ") + "\n"
        };
        self.triggers = self.rules.iter().map(kinds).collect();
        let patterns: Vec<_> = self.patterns.iter().map(|pattern| (&pattern.kind, &pattern.anchors.sought)).collect();
        self.fingerprint = crate::thin::hash(patterns);
        self.anchors = AnchorTable::new(&self.patterns, &self.rules);
        let of_sites = self.rules.iter().filter(|rule| !rule.is_built_in);
        let packages: BTreeSet<Vec<u8>> = of_sites.flat_map(|rule| super::packages::anchors(rule)).collect();
        self.package_anchors = packages.into_iter().collect();
        (self.index, self.words) = Default::default();
    }
}

impl Tables for Catalogue {
    fn names(&self) -> Vec<&str> {
        self.tables.keys().map(String::as_str).collect()
    }

    fn table(&self, name: &str) -> Option<(&[String], &str)> {
        self.tables.get(name).map(|table| (table.columns.as_slice(), table.text.as_str()))
    }
}

impl Rule {
    fn entry(&self, lang: Lang) -> Entry<'_> {
        let Self { id, kind, blame, name, about, sources, node, node_needs_gpu, probes, .. } = self;
        let values = self.values.iter().chain(self.variants.iter().flat_map(|variant| &variant.values));
        let values: BTreeSet<&str> = values.map(|(name, _)| name.as_str()).collect();
        Entry {
            id,
            kind: *kind,
            blame: *blame,
            name: name.get(lang),
            about: about.get(lang),
            sources,
            values: values.into_iter().collect(),
            node: *node,
            node_needs_gpu: *node_needs_gpu,
            probes,
        }
    }
}

impl Table {
    pub fn rows(&self) -> &[Vec<Option<Value>>] {
        self.rows.get_or_init(|| self.text.lines().map(|row| row.split('\t').map(Value::from_cell).collect()).collect())
    }
}
