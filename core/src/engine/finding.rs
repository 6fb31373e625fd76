//! Puts a root cause into words, with its evidence and its rank.

mod evidence;
mod lead;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub(super) use evidence::quoted_line;
use lead::{count, lead};

use super::explain::RootCause;
use super::hits::Hit;
use super::scope::Scope;
use super::survival::is_part_of;
use super::{advice, setting};
use crate::facts::{Place, Voice};
use crate::report::{Certainty, Ending, Explained, Finding, NamedValue, State};
use crate::rule::expr::Expr;
use crate::rule::{Rule, RuleKind};
use crate::story::RunEnd;
use crate::word::parse_variant;
use crate::{Lang, Value};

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
    let peers: Vec<&Scope> = hits.iter().map(|hit| &hit.scope).collect();
    let (lead, scope) = lead(rule, &hits, &peers);
    let matched = lead.matched;
    let is_confirmed = matched.confirmed_if.as_ref().is_some_and(|condition| condition.holds(&scope));
    let blame_from = || parse_variant(&rule.blame_from.as_ref()?.value(&scope)?.to_string());
    let setting = setting::at(scope.context, lead.place());
    let mut explains: Vec<_> = root_cause.symptoms.iter().map(|(rule, hits)| explained(rule, hits, lang)).collect();
    if !victims.is_empty() {
        explains.push(explained(rule, &victims, lang));
    }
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
        evidence: evidence::of_finding(lead, &scope, &hits, lang),
        explains,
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
    Explained {
        id: rule.id.clone(),
        title: title(rule, lead, &scope, lang),
        evidence: evidence::of_symptom(lead, &scope, lang),
        hosts: hosts(hits),
        ranks: ranks(hits),
        count: count(hits),
    }
}

fn hosts(hits: &[&Hit]) -> Vec<String> {
    hits.iter().filter_map(|hit| hit.place().origin.host.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn ranks(hits: &[&Hit]) -> Vec<u32> {
    hits.iter().filter_map(|hit| hit.place().origin.rank).collect::<BTreeSet<_>>().into_iter().collect()
}
