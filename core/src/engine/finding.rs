//! Puts a root cause into words, with its evidence and its rank.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::value::{Error, StringDeserializer};

use super::explain::RootCause;
use super::hits::{Hit, earliest};
use super::query::{extreme, pick};
use super::scope::{Found, Row, Scope};
use super::survival::is_part_of;
use super::{advice, setting};
use crate::facts::{Fact, Place, Quote, Voice};
use crate::report::{Blame, Certainty, Ending, Evidence, Explained, Finding, NamedValue, State};
use crate::rule::expr::Expr;
use crate::rule::{Rule, RuleKind, Text};
use crate::story::RunEnd;
use crate::{Lang, Value};

/// Lines quoted for further hits of a finding, and for what one query or combiner found.
const MAX_QUOTED: usize = 3;

/// Among more inputs, a proof is sought without the rule's contexts, since each is a search.
const MAX_INPUTS_WITH_CONTEXTS: usize = 64;

/// Sorts findings: the one to act on first comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    state: State,
    is_minor: bool,
    kind: RuleKind,
    /// What stopped other hosts comes before what troubled only its own.
    is_local: bool,
    /// What ended the last run comes before what it only met on the way.
    is_incidental: bool,
    priority: Reverse<i32>,
    certainty: Certainty,
    position: (usize, u64, u32, usize),
}

pub(super) fn describe(root_cause: &RootCause, endings: &[&RunEnd], lang: Lang) -> (Rank, Finding) {
    let rule = root_cause.rule;
    let is_past = root_cause.hits.iter().all(|hit| hit.ended.is_some());
    let hits: Vec<&Hit> = root_cause.hits.iter().copied().filter(|hit| is_past || hit.ended.is_none()).collect();
    let has_culprit = hits.iter().any(|hit| !hit.matched.is_effect);
    let (victims, hits): (Vec<&Hit>, Vec<&Hit>) = hits.iter().partition(|hit| has_culprit && hit.matched.is_effect);
    let symptoms = root_cause
        .symptoms
        .iter()
        .map(|(rule, hits)| (*rule, hits))
        .chain((!victims.is_empty()).then_some((rule, &victims)));
    let peers: Vec<&Scope> = hits.iter().map(|hit| &hit.scope).collect();
    let (lead, scope) = lead(rule, &hits, &peers);
    let matched = lead.matched;
    let is_confirmed = matched.confirmed_if.as_ref().is_some_and(|condition| condition.holds(&scope));
    let blame_from = || {
        Blame::deserialize(StringDeserializer::<Error>::new(rule.blame_from.as_ref()?.value(&scope)?.to_string())).ok()
    };
    let setting = setting::at(scope.context, lead.place());
    let finding = Finding {
        id: rule.id.clone(),
        certainty: match lead.place().voice {
            Voice::Cited => Certainty::Likely,
            _ if is_confirmed => Certainty::Confirmed,
            _ => matched.certainty,
        },
        state: if is_past { State::Past } else { State::Current },
        blame: matched.blame.or_else(blame_from).unwrap_or(rule.blame),
        minor: matched.is_minor,
        node: super::node::impact(root_cause, lead),
        title: title(rule, lead, &scope, lang),
        explanation: rule.cause_for(matched).get(lang).prose_with_gaps(&scope, lang),
        values: values(rule, lead, &scope),
        evidence: evidence(lead, &scope, &hits, lang),
        explains: symptoms.map(|(rule, hits)| explained(rule, hits, lang)).collect(),
        fixes: advice::all_fixes(rule.fixes_for(matched), &scope, &setting, lang),
        next: rule.next_for(matched).into_iter().flat_map(|it| advice::steps(it, &scope, &setting, lang)).collect(),
        hosts: hosts(&hits),
        ranks: ranks(&hits),
        count: count(&hits),
        picture: rule.picture.as_ref().and_then(|spec| super::picture::draw(spec, &scope)),
    };
    let is_elsewhere = |host: &String| finding.hosts.binary_search(host).is_err();
    let ends_a_run = |place: &Place| {
        let of_source = endings.binary_search_by_key(&place.source, |end| end.place.source);
        of_source.is_ok_and(|at| endings[at].is_failure() && is_part_of(place, endings[at]))
    };
    let rank = Rank {
        is_local: finding.hosts.is_empty()
            || !finding.explains.iter().flat_map(|symptom| &symptom.hosts).any(is_elsewhere),
        is_incidental: !root_cause.all_hits().any(|hit| hit.ended.is_none() && ends_a_run(hit.place())),
        state: finding.state,
        is_minor: matched.is_minor,
        kind: rule.kind,
        priority: Reverse(rule.priority),
        certainty: finding.certainty,
        position: hits.iter().map(|hit| hit.place().position()).min().unwrap_or_default(),
    };
    (rank, finding)
}

/// Rewords a finding as the notice that it is, since its run survived it.
pub(super) fn as_survived(finding: Finding, lang: Lang) -> Finding {
    let went_on = lang.pick(
        "The run went on after this, so it matters only if something is amiss. ",
        "此后程序继续运行，因此只有在结果异常时才需要处理。",
    );
    let fixes = finding.fixes.into_iter().take(1).collect();
    Finding {
        explanation: format!("{went_on}{}", finding.explanation),
        minor: true,
        fixes,
        next: Vec::new(),
        ..finding
    }
}

pub(super) fn ending(end: &RunEnd, sources: &[String]) -> Ending {
    Ending { kind: end.kind, text: end.text.clone(), evidence: quoted_line(&end.place, sources) }
}

pub(super) fn quoted_line(place: &Place, sources: &[String]) -> Vec<Evidence> {
    let mut quoted = Quoted { sources, evidence: Vec::new() };
    quoted.place(place, String::new(), true);
    quoted.evidence
}

/// The hit that the texts speak of, and its scope with the rule's contexts.
fn lead<'s, 'h: 's, 'a: 's>(
    rule: &'a Rule,
    hits: &[&'h Hit<'a>],
    peers: &'s [&'s Scope<'s>],
) -> (&'h Hit<'a>, Scope<'s>) {
    // The output itself says more than a person's account of it.
    let strength = |hit: &Hit| (hit.matched.is_minor, hit.place().voice == Voice::Cited, hit.order);
    let first = *hits.iter().min_by_key(|hit| strength(hit)).expect("a root cause has a hit");
    let of_match = hits.iter().copied().filter(|hit| strength(hit) == strength(first));
    let highest = first
        .matched
        .highest
        .as_ref()
        .and_then(|key| extreme(of_match.clone(), |hit| key.value(&hit.scope), Ordering::Greater));
    let scope_of = |hit: &Hit<'a>| with_contexts(rule, hit, count(hits), peers);
    let lead = highest.unwrap_or_else(|| earliest_proof(of_match.collect(), scope_of));
    (lead, scope_of(lead))
}

fn with_contexts<'s, 'a: 's>(rule: &'a Rule, hit: &Hit<'a>, count: u64, peers: &'s [&'s Scope<'s>]) -> Scope<'s> {
    let mut scope = Scope { peers, ..hit.scope.clone() };
    if hit.scope.fact.field("count").is_none() {
        scope.values.insert(0, ("count", Some(Value::Number(count.into()))));
    }
    let of_variant = rule.variant_of(hit.matched).map(|variant| (&variant.context, &variant.set));
    for (context, set) in [(&rule.context, &rule.set)].into_iter().chain(of_variant) {
        for (name, query) in context {
            let rows = pick(query, &scope);
            if !rows.is_empty() {
                scope.found.push(Found { name, query, rows });
            }
        }
        scope.define(set);
    }
    scope
}

/// The earliest hit, unless that of another input proves the cause and it does not: the order of inputs means nothing.
fn earliest_proof<'s, 'h, 'a: 'h>(hits: Vec<&'h Hit<'a>>, scope_of: impl Fn(&Hit<'a>) -> Scope<'s>) -> &'h Hit<'a> {
    let first = earliest(hits.iter().copied());
    let mut sources = BTreeSet::new();
    let firsts: Vec<&Hit> = hits.into_iter().filter(|hit| sources.insert(hit.place().source)).collect();
    let Some(condition) = first.matched.confirmed_if.as_ref().filter(|_| firsts.len() > 1) else { return first };
    let has_contexts = firsts.len() <= MAX_INPUTS_WITH_CONTEXTS;
    let proves =
        |hit: &&Hit<'a>| if has_contexts { condition.holds(&scope_of(hit)) } else { condition.holds(&hit.scope) };
    let proofs: Vec<&Hit> = firsts.into_iter().filter(proves).collect();
    if proofs.is_empty() || proves(&first) { first } else { earliest(proofs) }
}

fn title(rule: &Rule, lead: &Hit, scope: &Scope, lang: Lang) -> String {
    rule.title_for(lead.matched).get(lang).prose_with_gaps(scope, lang)
}

/// The title that a finding of this hit alone would have.
pub(super) fn own_title<'a>(rule: &'a Rule, hit: &Hit<'a>) -> String {
    let peers = [&hit.scope];
    let (lead, scope) = lead(rule, &[hit], &peers);
    title(rule, lead, &scope, Lang::En)
}

/// The values that are known. A variant's replaces the rule's of the same name.
fn values(rule: &Rule, lead: &Hit, scope: &Scope) -> BTreeMap<String, NamedValue> {
    let of_variant = rule.variant_of(lead.matched).into_iter().flat_map(|variant| &variant.values);
    let known = |expr: &Expr| match expr.value(scope)? {
        Value::List(items) if items.is_empty() => None,
        Value::List(items) => Some(NamedValue::List(items.iter().map(Value::to_string).collect())),
        one => Some(NamedValue::Text(one.to_string())),
    };
    rule.values.iter().chain(of_variant).filter_map(|(name, expr)| Some((name.clone(), known(expr)?))).collect()
}

fn explained(rule: &Rule, hits: &[&Hit], lang: Lang) -> Explained {
    let victims: Vec<&Hit> = hits.iter().copied().filter(|hit| hit.matched.is_effect).collect();
    let hits = if victims.is_empty() { hits } else { &victims };
    let peers: Vec<&Scope> = hits.iter().map(|hit| &hit.scope).collect();
    let (lead, scope) = lead(rule, hits, &peers);
    let mut quoted = Quoted { sources: scope.context.sources, evidence: Vec::new() };
    quoted.place(lead.place(), label(&lead.matched.label, &scope, lang), true);
    let title = title(rule, lead, &scope, lang);
    Explained {
        id: rule.id.clone(),
        title,
        evidence: quoted.evidence,
        hosts: hosts(hits),
        ranks: ranks(hits),
        count: count(hits),
    }
}

fn label(text: &Option<Text>, names: &dyn crate::rule::expr::Names, lang: Lang) -> String {
    text.as_ref().and_then(|text| text.get(lang).prose(names, lang)).unwrap_or_default()
}

fn evidence(lead: &Hit, scope: &Scope, hits: &[&Hit], lang: Lang) -> Vec<Evidence> {
    let mut quoted = Quoted { sources: scope.context.sources, evidence: Vec::new() };
    quoted.fact(scope.fact, label(&lead.matched.label, scope, lang), true);
    for (index, found) in scope.found.iter().enumerate() {
        let is_shown = index < lead.matched.with.len() || found.query.label.is_some();
        for &row in found.rows.iter().take(if is_shown { MAX_QUOTED } else { 0 }) {
            if let Row::Fact(fact) = row {
                quoted.fact(fact, label(&found.query.label, &scope.trying(row), lang), false);
            }
        }
    }
    // One more line for each other way in which the cause shows, before any more of the same way.
    let mut seen = vec![lead];
    let is_new_match = |hit: &Hit, seen: &Hit| hit.order != seen.order;
    let is_new_fact = |hit: &Hit, seen: &Hit| {
        hit.scope.fact.fields != seen.scope.fact.fields || hit.place().origin.host != seen.place().origin.host
    };
    // Several matches may hold for one fact, and the first is the most telling.
    let mut facts = std::collections::HashSet::new();
    let hits: Vec<&Hit> = hits.iter().copied().filter(|hit| facts.insert(std::ptr::from_ref(hit.scope.fact))).collect();
    for differs in [is_new_match as fn(&Hit, &Hit) -> bool, is_new_fact] {
        for &hit in &hits {
            if seen.len() <= MAX_QUOTED
                && seen.iter().all(|seen| differs(hit, seen))
                && !quoted.has(hit.place(), &hit.place().quote)
            {
                quoted.place(hit.place(), label(&hit.matched.label, &hit.scope, lang), false);
                seen.push(hit);
            }
        }
    }
    if let Some(end) = lead.ended {
        quoted.place(end, lang.pick("the event was over by here", "到这里该事件已经结束").to_owned(), false);
    }
    quoted.evidence
}

/// Evidence, with each line once.
struct Quoted<'a> {
    sources: &'a [String],
    evidence: Vec<Evidence>,
}

impl Quoted<'_> {
    fn fact(&mut self, fact: &Fact, label: String, is_primary: bool) {
        self.place(&fact.place, label, is_primary);
        fact.support.iter().take(2 * MAX_QUOTED).for_each(|place| self.place(place, String::new(), false));
    }

    fn place(&mut self, place: &Place, mut label: String, is_primary: bool) {
        for quote in place.quotes() {
            if !self.has(place, quote) {
                let chars_before = |offset: usize| quote.text[..offset].chars().count();
                self.evidence.push(Evidence {
                    source: self.sources[place.source].clone(),
                    line: quote.line,
                    text: quote.text.clone(),
                    label: std::mem::take(&mut label),
                    span: [chars_before(quote.span.start), chars_before(quote.span.end)],
                    primary: is_primary,
                });
            }
        }
    }

    fn has(&self, place: &Place, quote: &Quote) -> bool {
        self.evidence.iter().any(|shown| {
            shown.line == quote.line && shown.text == quote.text && shown.source == self.sources[place.source]
        })
    }
}

fn hosts(hits: &[&Hit]) -> Vec<String> {
    hits.iter().filter_map(|hit| hit.place().origin.host.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn ranks(hits: &[&Hit]) -> Vec<u32> {
    hits.iter().filter_map(|hit| hit.place().origin.rank).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Occurrences of the most telling match: several matches often see one event, on one line or on several.
fn count(hits: &[&Hit]) -> u64 {
    let first = hits.iter().map(|hit| (hit.matched.is_minor, hit.order)).min();
    let of_match = hits.iter().filter(|hit| Some((hit.matched.is_minor, hit.order)) == first);
    let by_line: BTreeMap<_, u64> = of_match
        .map(|hit| ((hit.place().source, hit.place().quote.line, hit.place().quote.part), hit.scope.fact.count))
        .collect();
    by_line.values().sum()
}
