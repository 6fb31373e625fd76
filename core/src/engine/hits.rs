//! Finds where each rule's matches hold.

use std::collections::HashSet;

use super::EvalContext;
use super::budget::COMPARISON;
use super::query::{candidates, nearest_first, pick};
use super::scope::{Found, Row, Scope};
use super::tense::{ended_by, is_settled_record};
use super::writer::may_share_run;
use crate::Value;
use crate::facts::story::StoryCarriedOn;
use crate::facts::{Kind, Place, View};
use crate::lazy::Lazy;
use crate::rule::{Match, Pick, Query, Rule, RuleKind};
use crate::text::{Origin, elapsed};

/// The cost of trying another choice for a `with`, which runs the queries after it again.
const CHOICE: usize = 16 * COMPARISON;

/// How many of the nearest statements about a run are asked whether they concern a hit.
const NEAREST_STATEMENTS: usize = 64;

/// The kind of fact, made by templates, that shows a run to use an accelerator that the rules do not cover.
pub(super) const OTHER_ACCELERATOR: &str = "OtherAccelerator";

/// One fact for which one of a rule's matches holds.
pub(super) struct Hit<'a> {
    pub matched: &'a Match,
    /// The match's position in its rule.
    pub order: usize,
    pub scope: Scope<'a>,
    /// The later boot, recovery or rerun that made this past.
    pub ended: Option<&'a Place>,
}

impl<'a> Hit<'a> {
    pub fn place(&self) -> &'a Place {
        &self.scope.fact.place
    }
}

/// The first of some hits: by the clock where they come from several hosts, else as they stand in the input.
pub(super) fn earliest<'h, 'a: 'h>(hits: impl IntoIterator<Item = &'h Hit<'a>>) -> &'h Hit<'a> {
    let is_before =
        |a: &Origin, b: &Origin| a.host != b.host && elapsed(a, b).is_some_and(|gap| gap.seconds > gap.doubt);
    let first = hits
        .into_iter()
        .reduce(|first, next| if is_before(&next.place().origin, &first.place().origin) { next } else { first });
    first.expect("there is a hit")
}

/// The hits of each rule, by match and then in input order.
pub(super) fn find_all<'a>(context: &'a EvalContext<'a>) -> Vec<Vec<Hit<'a>>> {
    let of_rule = |(rule, triggers): (&'a Lazy<Rule>, &str)| {
        if triggers.split(' ').all(|kind| context.facts.named(kind).is_empty() && context.facts.quoted(kind).is_empty())
        {
            return Vec::new();
        }
        rule.matches.iter().enumerate().flat_map(|(order, matched)| find(context, rule, matched, order)).collect()
    };
    context.catalogue.rules.iter().zip(context.catalogue.triggers.lines()).map(of_rule).collect()
}

fn find<'a>(
    context: &'a EvalContext<'a>,
    rule: &'a Rule,
    matched: &'a Match,
    order: usize,
) -> impl Iterator<Item = Hit<'a>> {
    let facts = context.facts.named(&matched.fact);
    let quoted = if matched.reads_quoted { context.facts.quoted(&matched.fact) } else { &[] };
    let facts = facts.iter().filter(|fact| matched.reads_quoted || fact.place.voice.is_report());
    facts.chain(quoted).filter_map(move |fact| {
        let values = vec![("match", Some(Value::Text(matched.name.clone())))];
        let mut scope = Scope { context, fact, found: Vec::new(), values, peers: &[] };
        if !matched.condition.as_ref().is_none_or(|condition| condition.holds(&scope))
            || !join(&matched.with, &mut scope)
        {
            return None;
        }
        scope.define(&matched.set);
        if matched.unless.iter().chain(&rule.unless).any(|query| is_excluded(query, &scope))
            || !is_reported(context, rule, matched, &fact.place)
        {
            return None;
        }
        let ended = ended_by(rule, &scope);
        Some(Hit { matched, order, scope, ended })
    })
}

/// Binds every query, going back to an earlier one's next candidate when a later one finds nothing.
pub(super) fn join<'a>(queries: &'a [(String, Query)], scope: &mut Scope<'a>) -> bool {
    let Some(((name, query), later)) = queries.split_first() else { return true };
    let bind = |rows, scope: &mut Scope<'a>| {
        scope.found.push(Found { name, query, rows });
        let is_joined = join(later, scope);
        if !is_joined {
            scope.found.pop();
        }
        is_joined
    };
    let first = pick(query, scope);
    if first.is_empty() {
        return false;
    }
    let (budget, hit) = (&scope.context.budget, &scope.fact.place);
    bind(first, scope)
        || matches!(query.pick, Pick::Nearest)
            && !later.is_empty()
            && different(candidates(query, scope))
                .into_iter()
                .skip(1)
                .take_while(|_| budget.spend(query, CHOICE, hit))
                .any(|row| bind(vec![row], scope))
}

/// The first of the rows that say the same, since the others would fail in the same way.
fn different<'a>(rows: impl Iterator<Item = Row<'a>>) -> Vec<Row<'a>> {
    let mut seen = HashSet::new();
    let is_new = |row: &Row<'a>| match *row {
        Row::Fact(fact) => seen.insert((&fact.fields, fact.place.split()[1])),
        Row::Cells(..) => true,
    };
    rows.filter(is_new).collect()
}

/// Whether an `unless` finds something. One that names no distance looks only at the hit's own run and its machine.
pub(super) fn is_excluded<'a>(query: &'a Query, scope: &Scope<'a>) -> bool {
    let cuts = scope.context.budget.cuts.get();
    let is_found = candidates(query, scope).any(|row| match row {
        Row::Fact(fact) if query.lines.is_none() => may_share_run(scope.context, &fact.place, &scope.fact.place),
        _ => true,
    });
    // What was not searched may hold the line that clears the alarm.
    is_found || scope.context.budget.cuts.get() > cuts
}

/// False where the story shows that the line is none of this rule's business.
pub(super) fn is_reported<'a>(context: &'a EvalContext<'a>, rule: &Rule, matched: &Match, place: &'a Place) -> bool {
    let near = |kind| nearest_first(context.facts.named(kind), place, None).take(NEAREST_STATEMENTS);
    let is_own = |other: &'a Place| other.origin.may_share_host(&place.origin) && may_share_run(context, other, place);
    // The kernel speaks for every device in the machine, the one that only drives the screen too.
    let uses_other_vendor = rule.vendor.is_some()
        && near(OTHER_ACCELERATOR).any(|fact| !fact.place.origin.is_kernel() && is_own(&fact.place));
    let last_line = place.continued.last().unwrap_or(&place.quote).line;
    let is_meant = |id: &String| id.split_once('#').map_or(*id == rule.id, |named| named == (&rule.id, &matched.name));
    let is_waved_off = near(StoryCarriedOn::NAME).any(|fact| {
        let is_below = |lines| (place.quote.line..=last_line.saturating_add(lines)).contains(&fact.place.quote.line);
        fact.place.source == place.source
            && fact
                .as_kind::<StoryCarriedOn>()
                .is_some_and(|said| is_below(said.lines_above) && said.rules.iter().any(is_meant))
            && is_own(&fact.place)
    });
    let is_cancellation = rule.kind == RuleKind::Symptom && context.story.is_kill_after_cancellation(place);
    place.view() != View::Text
        && !is_cancellation
        && !uses_other_vendor
        && !is_waved_off
        && !is_settled_record(context, place)
}
