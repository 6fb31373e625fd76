//! Chooses the lines that a finding quotes.

use std::collections::HashSet;

use crate::Lang;
use crate::engine::hits::Hit;
use crate::engine::scope::{Row, Scope};
use crate::facts::{Fact, Place, Quote};
use crate::report::Evidence;
use crate::rule::Text;
use crate::rule::expr::Names;

/// Lines quoted for further hits of a finding, and for what one query or combiner found.
const MAX_QUOTED: usize = 3;

pub(in crate::engine) fn quoted_line(place: &Place, sources: &[String]) -> Vec<Evidence> {
    let mut quoted = Quoted { sources, evidence: Vec::new() };
    quoted.place(place, String::new(), true);
    quoted.evidence
}

pub(super) fn of_symptom(lead: &Hit, scope: &Scope, lang: Lang) -> Vec<Evidence> {
    let mut quoted = Quoted { sources: scope.context.sources, evidence: Vec::new() };
    quoted.place(lead.place(), label(&lead.matched.label, scope, lang), true);
    quoted.evidence
}

fn label(text: &Option<Text>, names: &dyn Names, lang: Lang) -> String {
    text.as_ref().and_then(|text| text.get(lang).prose(names, lang)).unwrap_or_default()
}

pub(super) fn of_finding(lead: &Hit, scope: &Scope, hits: &[&Hit], lang: Lang) -> Vec<Evidence> {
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
    // Several matches may hold for one fact, and the first is the most specific.
    let mut facts = HashSet::new();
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
