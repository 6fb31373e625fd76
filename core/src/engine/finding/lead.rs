//! Chooses the one hit that a finding's texts speak of.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use crate::Value;
use crate::engine::hits::{Hit, earliest};
use crate::engine::query::{extreme, pick};
use crate::engine::scope::{Found, Scope};
use crate::facts::Voice;
use crate::rule::Rule;

/// Among more inputs, a proof is sought without the rule's contexts, since each is a search.
const MAX_INPUTS_WITH_CONTEXTS: usize = 64;

/// The hit that the texts speak of, and its scope with the rule's contexts.
pub(super) fn lead<'s, 'h: 's, 'a: 's>(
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

/// How often the cause occurred. Only the strongest match is counted: several matches often see one event, on one line or on several.
pub(super) fn count(hits: &[&Hit]) -> u64 {
    let first = hits.iter().map(|hit| (hit.matched.is_minor, hit.order)).min();
    let of_match = hits.iter().filter(|hit| Some((hit.matched.is_minor, hit.order)) == first);
    let by_line: BTreeMap<_, u64> = of_match.map(|hit| (hit.place().line_key(), hit.scope.fact.count)).collect();
    by_line.values().sum()
}
