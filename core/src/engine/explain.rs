//! Folds symptoms under their causes, and keeps unrelated problems apart.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::FixedState;

use super::hits::{Hit, earliest};
use super::query::crash_at;
use super::writer::{are_in_unrelated_files, are_other_programs, name_other_processes};
use crate::Catalogue;
use crate::facts::{Fact, Quote, View};
use crate::limits::HOST_SKEW;
use crate::rule::expr::is_like;
use crate::rule::{Affects, ExplainScope, Explainer, NodeImpact, Rule, RuleKind};
use crate::text::elapsed;

/// A cause may be logged this many seconds after its symptom: clocks differ, and some errors surface late.
const CLOCK_SKEW: i64 = 600;

/// In a report flattened onto one line, messages further apart than this were separate lines.
const SAME_MESSAGE_BYTES: usize = 300;

/// Of a cause's hits on one host, this many of the first, of the last and on each side of an effect are tried as explanations.
const HITS_TRIED: usize = 8;

const HOSTS_TRIED: usize = 256;

/// A rule's hits that nothing explains, and the hits of other rules that they explain.
pub(super) struct RootCause<'h, 'a> {
    pub rule: &'a Rule,
    pub hits: Vec<&'h Hit<'a>>,
    pub symptoms: Vec<(&'a Rule, Vec<&'h Hit<'a>>)>,
}

impl<'h, 'a> RootCause<'h, 'a> {
    /// Its own hits, then those of its symptoms.
    pub fn all_hits(&self) -> impl Iterator<Item = &'h Hit<'a>> {
        self.hits.iter().chain(self.symptoms.iter().flat_map(|(_, hits)| hits)).copied()
    }
}

/// Drops each hit on a line that a narrower rule also matched.
pub(super) fn drop_narrowed(catalogue: &Catalogue, hits: &mut [Vec<Hit>]) {
    let line_of = |hit: &Hit, quote: &Quote| (hit.place().source, quote.line, quote.part);
    let mut claims: HashMap<_, Vec<(&Rule, &Quote)>, FixedState> = HashMap::default();
    for (rule, hits) in
        catalogue.rules.iter().zip(&*hits).filter(|(rule, hits)| !hits.is_empty() && !rule.links.narrows.is_empty())
    {
        for hit in hits {
            hit.place().quotes().for_each(|quote| claims.entry(line_of(hit, quote)).or_default().push((rule, quote)));
        }
    }
    for (rule, hits) in catalogue.rules.iter().zip(hits).filter(|(_, hits)| !hits.is_empty()) {
        let narrows_it =
            |other: &Rule| other.id != rule.id && other.links.narrows.iter().any(|id| is_like(&rule.id, id));
        hits.retain(|hit| {
            !hit.place().quotes().any(|quote| {
                let claims = claims.get(&line_of(hit, quote)).map_or(&[][..], Vec::as_slice);
                claims
                    .iter()
                    .any(|(other, claimed)| narrows_it(other) && bytes_between(quote, claimed) <= SAME_MESSAGE_BYTES)
            })
        });
    }
}

fn bytes_between(a: &Quote, b: &Quote) -> usize {
    let after = |first: &Quote, second: &Quote| {
        (second.offset + second.span.start).saturating_sub(first.offset + first.span.end)
    };
    after(a, b).max(after(b, a))
}

pub(super) fn root_causes<'h, 'a>(catalogue: &'a Catalogue, hits: &'h [Vec<Hit<'a>>]) -> Vec<RootCause<'h, 'a>> {
    let mut explanations: Vec<Explanations> = Vec::new();
    let mut by_root: BTreeMap<usize, BTreeMap<usize, Vec<&Hit>>> = BTreeMap::new();
    // Rules come after their explainers, so the root of each possible cause is known by the time it is needed.
    for (index, (rule, own_hits)) in catalogue.rules.iter().zip(hits).enumerate() {
        let mut own = Explanations::default();
        let has_hits = |cause: &&Explainer| !own_hits.is_empty() && !hits[cause.rule].is_empty();
        let mut explainers: Vec<&Explainer> = catalogue.explainers[index].iter().filter(has_hits).collect();
        explainers.sort_by_cached_key(|cause| {
            let (cause, first) = (&catalogue.rules[cause.rule], earliest(&hits[cause.rule]).place());
            // Where the clocks tell, the first failure is the likelier root of what followed on every host.
            let lead = elapsed(&first.origin, &own_hits[0].place().origin).filter(|gap| gap.doubt == 0);
            (cause.kind, -cause.priority, lead.map_or(0, |gap| -gap.seconds / HOST_SKEW), first.position())
        });
        for hit in own_hits {
            let crash = crash_at(hit.scope.context, hit.place()).filter(|_| rule.explain_scope == ExplainScope::Host);
            let root_by = |shared: &str| {
                explainers.iter().find_map(|link| {
                    let cause_rule = &catalogue.rules[link.rule];
                    let crash = crash.filter(|_| cause_rule.affects == Affects::Program);
                    let fits = |cause: &Hit<'a>| crash.is_none_or(|crash| agrees_in(shared, cause, crash));
                    explanations[link.rule].root_for(cause_rule, link, rule, hit, fits)
                })
            };
            // One crash accounts for another process's only as a repeat: the same signal, and no cause of its own.
            let as_repeat = || if crash.is_some() && rule.kind == RuleKind::Symptom { root_by("name") } else { None };
            let root = root_by("pid").or_else(as_repeat).unwrap_or(index);
            by_root.entry(root).or_default().entry(index).or_default().push(hit);
            own.add(hit, root);
        }
        own.0.values_mut().for_each(|of_host| of_host.in_order.sort_by_key(|(hit, _)| hit.place().position()));
        explanations.push(own);
    }
    let root_cause = |(root, mut by_rule): (usize, BTreeMap<usize, Vec<&'h Hit<'a>>>)| RootCause {
        rule: &catalogue.rules[root],
        hits: by_rule.remove(&root).unwrap_or_default(),
        symptoms: by_rule.into_iter().map(|(rule, hits)| (&*catalogue.rules[rule], hits)).collect(),
    };
    by_root.into_iter().map(root_cause).collect()
}

/// One rule's hits that may explain others, by host, each with the rule at the root of its own chain.
#[derive(Default)]
struct Explanations<'h, 'a>(BTreeMap<Option<&'a str>, OfHost<'h, 'a>>);

#[derive(Default)]
struct OfHost<'h, 'a> {
    /// The first and the last, by match.
    ends: Vec<(&'h Hit<'a>, usize)>,
    in_order: Vec<(&'h Hit<'a>, usize)>,
    /// Whether the kernel names a process in any of them.
    names_process: bool,
}

impl<'h, 'a> Explanations<'h, 'a> {
    fn add(&mut self, hit: &'h Hit<'a>, root: usize) {
        if !hit.matched.is_minor {
            let of_host = self.0.entry(hit.place().origin.host.as_deref()).or_default();
            if of_host.ends.len() == 2 * HITS_TRIED {
                of_host.ends.remove(HITS_TRIED);
            }
            of_host.ends.push((hit, root));
            of_host.in_order.push((hit, root));
            of_host.names_process |= hit.place().origin.is_kernel() && names_process(hit);
        }
    }

    fn root_for(
        &self,
        cause_rule: &Rule,
        link: &Explainer,
        rule: &Rule,
        effect: &Hit<'a>,
        fits: impl Fn(&Hit<'a>) -> bool,
    ) -> Option<usize> {
        let may_reach = |cause: &Hit<'a>| {
            fits(cause)
                && may_reach(cause_rule, cause, link.is_named, rule, effect)
                && (!link.must_come_first || effect.place().is_after(cause.place()) == Some(true))
        };
        let root_among = |of_host @ OfHost { ends, in_order, .. }: &OfHost<'h, 'a>| {
            // The kernel reports a job's trouble, such as a kill for memory, in many lines, of which few name the victim.
            let goes_by_name = of_host.names_process
                && cause_rule.node == Some(NodeImpact::Ignore)
                && !link.is_named
                && rule.explain_scope == ExplainScope::Host
                && names_process(effect);
            let is_silent = |cause: &Hit| goes_by_name && cause.place().origin.is_kernel() && !names_process(cause);
            let at = in_order.partition_point(|(cause, _)| cause.place().position() < effect.place().position());
            let near = &in_order[at.saturating_sub(HITS_TRIED)..in_order.len().min(at + HITS_TRIED)];
            ends.iter()
                .chain(if in_order.len() > ends.len() { near } else { &[] })
                .find(|(cause, _)| !is_silent(cause) && may_reach(cause) && is_in_time(cause_rule, cause, effect))
                .map(|&(_, root)| root)
        };
        match effect.place().origin.host.as_deref() {
            host @ Some(_) if rule.explain_scope == ExplainScope::Host => {
                [host, None].iter().filter_map(|host| self.0.get(host)).find_map(root_among)
            }
            // If this many hosts' events are all out of time, the rest are too.
            _ => self.0.values().take(HOSTS_TRIED).find_map(root_among),
        }
    }
}

/// False if the cause was seen in a crash whose signal differs from `crash` in that field.
fn agrees_in(field: &str, cause: &Hit, crash: &Fact) -> bool {
    crash_at(cause.scope.context, cause.place()).is_none_or(|own| own.field(field) == crash.field(field))
}

fn names_process(hit: &Hit) -> bool {
    hit.scope.fact.field("process").is_some()
}

/// Whether the cause can have touched the program that shows the effect. `is_named` is false for a link such as `*`.
fn may_reach(cause_rule: &Rule, cause: &Hit, is_named: bool, effect_rule: &Rule, effect: &Hit) -> bool {
    let (context, cause, effect) = (cause.scope.context, cause.scope.fact, effect.scope.fact);
    match (cause_rule.affects, effect_rule.explain_scope) {
        (Affects::Host, ExplainScope::Job) => true,
        (Affects::Host, ExplainScope::Host) => is_named || !name_other_processes(cause, effect),
        // The other ranks and the launcher of a job are other processes, and write other files.
        (Affects::Program, ExplainScope::Job) => cause.place.may_share_program(&effect.place),
        (Affects::Program, ExplainScope::Host) => {
            // What is wrong with a program's files today need not have been so when a crash was logged.
            let is_of_another_time = cause.place.view() == View::Present && effect.place.view() == View::History;
            !are_other_programs(cause, effect)
                && (is_named || !is_of_another_time && !are_in_unrelated_files(context, cause, effect))
        }
    }
}

fn is_in_time(rule: &Rule, cause: &Hit, effect: &Hit) -> bool {
    let was_over_by =
        |first: &Hit, second: &Hit| first.ended.is_some_and(|end| second.place().is_after(end) != Some(false));
    let is_close = elapsed(&cause.place().origin, &effect.place().origin).is_none_or(|gap| {
        gap.seconds + gap.doubt >= -CLOCK_SKEW && rule.lasts.is_none_or(|lasts| gap.seconds - gap.doubt <= lasts)
    });
    is_close && !was_over_by(cause, effect) && !was_over_by(effect, cause)
}
