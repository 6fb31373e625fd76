//! Chooses the one thing to ask for, when the input holds neither a cause nor the end of a run.
//!
//! A rule "waits" for a kind of fact if one of its matches has found its own fact and lacks only that kind.
//! The table `questions` says how to ask for each, and what to ask for if no rule waits.

use super::EvalContext;
use super::scope::Scope;
use crate::report::Step;
use crate::rule::{Match, QuerySource, Rule};
use crate::{Lang, Value};

/// None if nothing was recognised, as any tool may then be of use.
pub(super) fn settling_most<'a>(context: &'a EvalContext<'a>, recognised: &[String], lang: Lang) -> Option<Step> {
    let catalogue = context.catalogue;
    let rows = catalogue.table("questions");
    let row_of = |kind: &str| rows.iter().position(|row| row.get("fact") == Some(&kind));
    let mut votes = vec![0; rows.len()];
    for (rule, triggers) in catalogue.rules.iter().zip(catalogue.triggers.lines()) {
        if triggers.split(' ').any(|kind| !context.facts.named(kind).is_empty())
            && let Some(row) = awaited(context, rule).into_iter().filter_map(row_of).min()
        {
            votes[row] += 1;
        }
    }
    // `max_by_key` takes the last of equals, so reversing makes the first row win a tie.
    let best = rows.iter().zip(votes).rev().filter(|(_, votes)| *votes > 0).max_by_key(|(_, votes)| *votes);
    let row = match best {
        Some((row, _)) => row,
        None => rows.iter().filter(|row| !row.contains_key("fact")).find(|row| match row.get("given") {
            Some(kind) => !context.facts.named(kind).is_empty(),
            None => !recognised.is_empty(),
        })?,
    };
    let text = row.get(lang.pick("en", "zh")).or(row.get("en"))?;
    Some(Step { text: text.to_string(), command: row.get("command").map(ToString::to_string) })
}

/// The kinds of fact of which any one would let the rule decide. There are none if it could decide already.
fn awaited<'a>(context: &'a EvalContext<'a>, rule: &'a Rule) -> Vec<&'a str> {
    let mut awaited = Vec::new();
    for matched in rule.matches.iter().filter(|matched| !matched.with.is_empty() && has_started(context, matched)) {
        let absent = matched.with.iter().filter_map(|(_, query)| match &query.source {
            QuerySource::Facts(kind) if context.facts.named(kind).is_empty() => Some(kind.as_str()),
            _ => None,
        });
        match absent.collect::<Vec<_>>()[..] {
            [] => return Vec::new(),
            [kind] => awaited.push(kind),
            _ => {}
        }
    }
    awaited
}

fn has_started<'a>(context: &'a EvalContext<'a>, matched: &'a Match) -> bool {
    context.facts.named(&matched.fact).iter().filter(|fact| fact.place.voice.is_report()).any(|fact| {
        let values = vec![("match", Some(Value::Text(matched.name.clone())))];
        let scope = Scope { context, fact, found: Vec::new(), values, peers: &[] };
        matched.condition.as_ref().is_none_or(|condition| condition.holds(&scope))
    })
}
