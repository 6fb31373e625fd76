//! Finds causes by the words of their error messages, names and texts, in either language.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::rule::{Match, Rule};
use crate::{Analysis, Catalogue, Lang, Options, RuleKind};

/// What a cause scores for holding the whole query in each place. A message that it is diagnosed from beats them all.
const DIAGNOSED: usize = 400;
const IN_NAME: usize = 60;
const IN_MESSAGE: usize = 20;
const IN_TEXTS: usize = 4;

/// Further mentions in one cause's texts add nothing.
const MENTIONS_COUNTED: usize = 5;

/// An index of a catalogue's causes.
pub struct CauseSearch<'c> {
    catalogue: &'c Catalogue,
    /// The fixed words of the messages that yield each kind of fact.
    messages: HashMap<&'c str, String>,
    causes: Vec<Cause<'c>>,
}

struct Cause<'c> {
    rule: &'c Rule,
    names: String,
    texts: String,
}

impl<'c> CauseSearch<'c> {
    /// This unpacks the whole catalogue, so keep the result for further queries.
    pub fn new(catalogue: &'c Catalogue) -> Self {
        let mut messages = HashMap::<&str, String>::new();
        for pattern in &catalogue.patterns {
            let words = pattern.template.fixed_words(&catalogue.phrases);
            messages.entry(&pattern.kind).or_default().extend([&plain(&words), "\n"]);
        }
        let cause = |rule: &'c crate::lazy::Lazy<Rule>| Cause {
            names: plain(&[rule.id.as_str(), rule.name.get(Lang::En), rule.name.get(Lang::Zh)].join(" ")),
            // The packed form holds each of the rule's strings as it was written.
            texts: plain(&String::from_utf8_lossy(&postcard::to_stdvec::<Rule>(rule).unwrap_or_default())),
            rule,
        };
        Self { catalogue, messages, causes: catalogue.rules.iter().map(cause).collect() }
    }

    /// The ids of the causes that fit, best first. The query may be a few words or a whole message.
    pub fn find(&self, query: &str) -> Vec<&'c str> {
        let mut analysis = Analysis::new(self.catalogue);
        analysis.feed(query.as_bytes());
        let report = analysis.finish().report(&Options::default());
        let phrase = plain(query);
        let scored = |cause: &Cause<'c>| {
            let is_diagnosed = report.findings.iter().chain(&report.notices).any(|found| found.id == cause.rule.id);
            let score = DIAGNOSED * usize::from(is_diagnosed) + self.score(cause, &phrase);
            (score > 0).then_some((Reverse(score), cause.rule.id.as_str()))
        };
        let mut found: Vec<_> = self.causes.iter().filter_map(scored).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, id)| id).collect()
    }

    fn score(&self, Cause { rule, names, texts }: &Cause, phrase: &str) -> usize {
        let messages = |matched: &Match| self.messages.get(matched.fact.as_str()).map_or("", String::as_str);
        // A match that needs only the message is likelier meant than one with a condition or further facts.
        let by_message = |matched: &Match| {
            let weight = 1 + usize::from(matched.condition.is_none()) + usize::from(matched.with.is_empty());
            IN_MESSAGE * weight * usize::from(messages(matched).contains(phrase))
        };
        let whole = IN_NAME * usize::from(names.contains(phrase))
            + rule.matches.iter().map(by_message).max().unwrap_or(0)
            + IN_TEXTS * texts.matches(phrase).take(MENTIONS_COUNTED).count();
        let is_held = |word: &str| texts.contains(word) || rule.matches.iter().any(|it| messages(it).contains(word));
        let words =
            phrase.split(' ').all(is_held).then(|| 1 + phrase.split(' ').filter(|it| names.contains(it)).count());
        // Someone who searches has a fault, which a harmless line with the same words does not explain.
        (whole + words.unwrap_or(0)).div_ceil(if rule.kind == RuleKind::Notice { 3 } else { 1 })
    }
}

/// In lower case, with single spaces and no quotation marks.
fn plain(text: &str) -> String {
    let unquoted = text.to_lowercase().replace(['"', '\'', '`', '“', '”', '‘', '’'], "");
    unquoted.split_whitespace().collect::<Vec<_>>().join(" ")
}
