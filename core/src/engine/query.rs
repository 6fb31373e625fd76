//! Runs a rule's queries from one hit.

use std::borrow::Borrow;
use std::cell::{LazyCell, RefCell};
use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::EvalContext;
use super::budget::COMPARISON;
use super::scope::{Row, Scope};
use crate::facts::boot::Boot;
use crate::facts::crash::{CODE_LINES, Signal};
use crate::facts::{Fact, Facts, Kind, Place};
use crate::rule::expr::Expr;
use crate::rule::{Nearness, Pick, Query, QuerySource};

/// The nearest facts, which every hit may look at whatever is left of the budget.
const FREE_CANDIDATES: usize = 16;

/// A line that names no host is compared with the facts of this many.
const MAX_HOSTS_TRIED: usize = 16;

/// The boots, and the facts of each kind in which any names a host, by host, so that a cluster's other hosts cost a query nothing.
pub(super) struct ByHost<'a>(HashMap<&'a str, BTreeMap<Option<&'a str>, Vec<&'a Fact>>>);

impl<'a> ByHost<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        let by_host = |facts: &'a [Fact]| {
            let mut hosts: BTreeMap<_, Vec<_>> = BTreeMap::new();
            facts.iter().for_each(|fact| hosts.entry(fact.place.origin.host.as_deref()).or_default().push(fact));
            hosts
        };
        let named = facts
            .kinds()
            .filter(|(kind, facts)| *kind == Boot::NAME || facts.iter().any(|fact| fact.place.origin.host.is_some()));
        Self(named.map(|(kind, facts)| (kind, by_host(facts))).collect())
    }
}

type Candidates<'s, 'a> = Box<dyn Iterator<Item = &'a Fact> + 's>;

/// The rows that pass the query's conditions: facts nearest first, table rows in their order.
pub(super) fn candidates<'s, 'a>(query: &'a Query, scope: &'s Scope<'a>) -> Box<dyn Iterator<Item = Row<'a>> + 's> {
    let (context, from) = (scope.context, &scope.fact.place);
    match &query.source {
        QuerySource::Table(name) => {
            let table = context.catalogue.tables.get(name).into_iter();
            let rows = table.flat_map(|table| table.rows().iter().map(move |cells| Row::Cells(table, cells)));
            Box::new(rows.filter(move |&row| passes(query, scope, row)))
        }
        QuerySource::Facts(kind) => {
            let of_hosts =
                context.by_host.0.get(kind.as_str()).filter(|_| !query.any_host && from.origin.host.is_some());
            let facts: Candidates = match of_hosts {
                Some(of_hosts) => {
                    let of_host = |host| search(of_hosts.get(&host).map_or(&[][..], Vec::as_slice), query, scope);
                    Box::new(nearer_first(of_host(from.origin.host.as_deref()), of_host(None), from))
                }
                None => search(context.facts.named(kind), query, scope),
            };
            let own = LazyCell::new(move || crash_at(context, from));
            let is_of_other_crash = move |fact: &'a Fact| {
                own.is_some_and(|own| {
                    crash_at(context, &fact.place).is_some_and(|it| it.field("pid") != own.field("pid"))
                })
            };
            let counts = move |fact: &&'a Fact| {
                !context.story.subjects.predates(&fact.place, from) && (query.any_host || !is_of_other_crash(fact))
            };
            Box::new(facts.filter(counts).map(Row::Fact))
        }
    }
}

fn passes<'a>(query: &Query, scope: &Scope<'a>, row: Row<'a>) -> bool {
    query.condition.as_ref().is_none_or(|condition| condition.holds(&scope.trying(row)))
}

/// The facts of a list that pass the query's condition, nearest first, as far as the budget goes.
fn search<'s, 'a, F: Borrow<Fact>>(facts: &'a [F], query: &'a Query, scope: &'s Scope<'a>) -> Candidates<'s, 'a> {
    let from = &scope.fact.place;
    let passes = move |fact: &&'a Fact| passes(query, scope, Row::Fact(fact));
    let affords = move |step: usize, cost| step < FREE_CANDIDATES || scope.context.budget.spend(query, cost, from);
    let near = move || nearest_first(facts, from, query.lines);
    let step_cost = if matches!(query.pick, Pick::Nearest) { 1 } else { COMPARISON };
    let Some(condition) = query.condition.as_ref().filter(|_| query.lines.is_none() && facts.len() > FREE_CANDIDATES)
    else {
        let cost = if query.condition.is_some() { COMPARISON } else { step_cost };
        return Box::new(
            near().zip(0..).map_while(move |(fact, step)| affords(step, cost).then_some(fact)).filter(passes),
        );
    };
    let further = move || {
        let passing = all_passing(facts, query, condition, scope)?;
        let (len, split) =
            (passing.len(), passing.partition_point(|&at| facts[at].borrow().place.position() < from.position()));
        let fact = move |index: usize| -> &'a Fact { facts[passing[index]].borrow() };
        let all = nearer_first((0..split).rev().map(fact.clone()), (split..len).map(fact), from);
        let mut nearest = near().take(FREE_CANDIDATES);
        let further = all.skip_while(move |&fact| nearest.any(|tried| std::ptr::eq(tried, fact)));
        Some(further.zip(0..).map_while(move |(fact, step)| affords(step, step_cost).then_some(fact)))
    };
    Box::new(near().take(FREE_CANDIDATES).filter(passes).chain(std::iter::once_with(further).flatten().flatten()))
}

/// Where in the list the facts stand for which the condition holds. None if the budget does not allow finding out.
fn all_passing<'a>(
    facts: &'a [impl Borrow<Fact>],
    query: &Query,
    condition: &Expr,
    scope: &Scope<'a>,
) -> Option<Rc<[usize]>> {
    let budget = &scope.context.budget;
    let mut search = (std::ptr::from_ref(query).addr(), facts.as_ptr().addr(), Vec::new());
    condition.inputs(scope, &mut search.2);
    let known = RefCell::borrow(&budget.answers).get(&search).cloned();
    known.or_else(|| {
        budget.spend(query, facts.len() * COMPARISON, &scope.fact.place).then_some(())?;
        let passing: Rc<[usize]> =
            (0..facts.len()).filter(|&at| passes(query, scope, Row::Fact(facts[at].borrow()))).collect();
        budget.answers.borrow_mut().insert(search, passing.clone());
        Some(passing)
    })
}

/// The facts of a kind that may be of the same host as `place`, as lists in input order: its own, then those that
/// name none.
pub(super) fn on_same_host<'a>(context: &'a EvalContext<'a>, kind: &str, place: &'a Place) -> Vec<&'a [&'a Fact]> {
    let Some(by_host) = context.by_host.0.get(kind) else { return Vec::new() };
    match place.origin.host.as_deref() {
        host @ Some(_) => [host, None].into_iter().filter_map(|host| by_host.get(&host)).map(Vec::as_slice).collect(),
        None => by_host.values().take(MAX_HOSTS_TRIED).map(Vec::as_slice).collect(),
    }
}

/// What the query yields: one row, or all of them for `every`.
pub(super) fn pick<'a>(query: &'a Query, scope: &Scope<'a>) -> Vec<Row<'a>> {
    let candidates = candidates(query, scope);
    let extreme = |rows: &mut dyn Iterator<Item = Row<'a>>, key: &Expr, wanted| {
        extreme(rows, |&row| key.value(&scope.trying(row)), wanted).into_iter().collect()
    };
    match &query.pick {
        Pick::Nearest => candidates.take(1).collect(),
        Pick::Highest(key) => extreme(&mut { candidates }, key, Ordering::Greater),
        Pick::Lowest(key) => extreme(&mut { candidates }, key, Ordering::Less),
        Pick::Every => {
            let mut rows: Vec<Row> = candidates.collect();
            rows.sort_by_key(|row| if let Row::Fact(fact) = row { Some(fact.place.position()) } else { None });
            rows
        }
    }
}

/// The first item whose key is the most `wanted`. An unknown key loses to any other.
pub(super) fn extreme<T>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> Option<crate::Value>,
    wanted: Ordering,
) -> Option<T> {
    let best = items.map(|item| (key(&item), item)).reduce(|best, next| match (&next.0, &best.0) {
        (Some(challenger), Some(holder)) if challenger.compare(holder) == Some(wanted) => next,
        (Some(_), None) => next,
        _ => best,
    });
    best.map(|(_, item)| item)
}

fn distance(fact: &Fact, from: &Place) -> (usize, u64) {
    (fact.place.source.abs_diff(from.source), fact.place.quote.line.abs_diff(from.quote.line))
}

pub(super) fn nearest_first<'a>(
    facts: &'a [impl Borrow<Fact>],
    from: &'a Place,
    nearness: Option<Nearness>,
) -> impl Iterator<Item = &'a Fact> {
    // A wrapped message reaches as far as its last line.
    let height = from.continued.last().map_or(0, |last| last.line - from.quote.line);
    let is_within =
        move |fact: &Fact, lines: Option<u64>| nearness.is_none() || distance(fact, from) <= (0, lines.unwrap_or(0));
    let (lines_above, lines_below) =
        nearness.map_or((None, None), |near| (near.above, near.below.map(|lines| lines.saturating_add(height))));
    let (above, below) = facts.split_at(facts.partition_point(|fact| fact.borrow().place.position() < from.position()));
    let above = above.iter().rev().map(Borrow::borrow).take_while(move |fact| is_within(fact, lines_above));
    nearer_first(above, below.iter().map(Borrow::borrow).take_while(move |fact| is_within(fact, lines_below)), from)
}

/// Merges two runs of ever more distant facts. At the same distance, the one above comes first.
fn nearer_first<'a>(
    a: impl Iterator<Item = &'a Fact>,
    b: impl Iterator<Item = &'a Fact>,
    from: &'a Place,
) -> impl Iterator<Item = &'a Fact> {
    let key = move |fact: &Fact| (distance(fact, from), fact.place.position() >= from.position());
    let (mut a, mut b) = (a.peekable(), b.peekable());
    std::iter::from_fn(move || match (a.peek(), b.peek()) {
        (Some(first), Some(second)) if key(second) < key(first) => b.next(),
        (Some(_), _) => a.next(),
        (None, _) => b.next(),
    })
}

/// The signal that a line reports, or whose `Code:` line it is, if the process's id is known.
pub(super) fn crash_at<'a>(context: &'a EvalContext<'a>, place: &'a Place) -> Option<&'a Fact> {
    let lines = if place.message().starts_with("Code: ") { CODE_LINES } else { 0 };
    let is_report = |signal: &&Fact| {
        let at = &signal.place;
        at.is_same_line(place)
            || lines > 0 && at.position() < place.position() && at.origin.may_share_host(&place.origin)
    };
    let near = Nearness { above: Some(lines), below: None };
    let report = nearest_first(context.facts.named(Signal::NAME), place, Some(near)).find(is_report);
    report.filter(|signal| signal.field("pid").is_some())
}
