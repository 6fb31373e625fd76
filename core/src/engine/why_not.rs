//! Says why a rule has no hit, for the author of a sample that fails.

use super::hits::{is_excluded, is_reported, join};
use super::scope::Scope;
use super::{EvalContext, Inputs};
use crate::facts::Fact;
use crate::rule::expr::{Expr, Names};
use crate::rule::{Match, Pattern, Query, QuerySource, Rule};
use crate::{Catalogue, Value};

/// One line for each match: how far it got with the fact that took it furthest.
pub(crate) fn why_not(catalogue: &Catalogue, inputs: &Inputs, id: &str) -> Vec<String> {
    let context = EvalContext::new(catalogue, inputs);
    catalogue.rules.iter().filter(|rule| rule.id == id).flat_map(|rule| of_rule(&context, rule)).collect()
}

fn of_rule<'a>(context: &'a EvalContext<'a>, rule: &'a Rule) -> Vec<String> {
    let describe = |(index, matched): (usize, &'a Match)| {
        let name = if matched.name.is_empty() { format!("{}", index + 1) } else { format!("`{}`", matched.name) };
        let facts = context.facts.named(&matched.fact).iter().chain(context.facts.quoted(&matched.fact));
        let attempts = facts.map(|fact| (fact.place.quote.line, obstacle(context, rule, matched, fact)));
        let reason = match attempts.min_by_key(|(_, (steps, _))| std::cmp::Reverse(*steps)) {
            Some((line, (_, obstacle))) => format!("at line {line}, {obstacle}"),
            None if Pattern::is_private(&matched.fact) => "no line fits its `lines`".to_owned(),
            None => format!("the text yields no `{}`", matched.fact),
        };
        format!("match {name}: {reason}")
    };
    rule.matches.iter().enumerate().map(describe).collect()
}

/// Takes the steps of finding a hit, and names the first that fails, after the number of those before it.
fn obstacle<'a>(context: &'a EvalContext<'a>, rule: &'a Rule, matched: &'a Match, fact: &'a Fact) -> (usize, String) {
    if !matched.reads_quoted && !fact.place.voice.is_report() {
        return (0, "the text counts as quoted, not printed; see `even-if-quoted`".to_owned());
    }
    let values = vec![("match", Some(Value::Text(matched.name.clone())))];
    let mut scope = Scope { context, fact, found: Vec::new(), values, peers: &[] };
    let terms = match &matched.condition {
        Some(Expr::And(terms)) => terms.iter().collect(),
        condition => Vec::from_iter(condition),
    };
    if let Some(index) = terms.iter().position(|term| !term.holds(&scope)) {
        return (1 + index, not_true(terms[index], &scope));
    }
    for (index, (name, query)) in matched.with.iter().enumerate() {
        scope.found.clear();
        if !join(&matched.with[..=index], &mut scope) {
            return (1 + terms.len() + index, format!("`with.{name}` finds no {}", sought(query)));
        }
    }
    scope.define(&matched.set);
    let last = match matched.unless.iter().chain(&rule.unless).find(|query| is_excluded(query, &scope)) {
        Some(query) => format!("an `unless` finds a {}", sought(query)),
        None if !is_reported(context, rule, matched, &fact.place) => {
            "the story of the input rules the line out".to_owned()
        }
        None => "it holds; the hit may be explained or narrowed by another rule, ranked lower, or survived".to_owned(),
    };
    (usize::MAX, last)
}

/// A term of a condition, with the values that it read.
fn not_true(term: &Expr, names: &dyn Names) -> String {
    let mut read = Vec::new();
    term.visit(&mut |part| {
        if matches!(part, Expr::Name(_) | Expr::Field(..)) {
            let value = part.value(names).map_or("unknown".to_owned(), |value| Expr::Literal(value).to_string());
            let shown = format!("`{part}` is {value}");
            if !read.contains(&shown) {
                read.push(shown);
            }
        }
    });
    format!("`{term}` is not true: {}", read.join(", "))
}

fn sought(query: &Query) -> String {
    let what = match &query.source {
        QuerySource::Table(name) => format!("row of `{name}`"),
        QuerySource::Facts(kind) if Pattern::is_private(kind) => "line that fits its `lines`".to_owned(),
        QuerySource::Facts(kind) => format!("`{kind}`"),
    };
    let near = if query.lines.is_some() { " within its distance" } else { "" };
    let condition = query.condition.as_ref().map_or(String::new(), |condition| format!(" where `{condition}`"));
    format!("{what}{near}{condition}")
}
