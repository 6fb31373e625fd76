//! Applies the rules to the facts: hits, then which explains which, then ranked findings.

mod advice;
mod budget;
mod crashed_tests;
mod explain;
mod finding;
mod hits;
mod machine;
mod news;
mod node;
mod origin;
mod other_maker;
mod other_system;
mod picture;
mod query;
mod question;
mod relevance;
mod restated;
mod scope;
mod setting;
mod survival;
mod tense;
mod timeline;
#[cfg(feature = "compile")]
mod why_not;
mod writer;

use std::cell::RefCell;

use explain::RootCause;
pub(crate) use machine::summarise as summarise_machine;
pub(crate) use news::Told;
use other_system::OtherSystems;
#[cfg(feature = "compile")]
pub(crate) use why_not::why_not;

use crate::cure::Setting;
use crate::facts::{Facts, Place};
use crate::report::{Finding, Limit, LimitKind, Report, what_to_collect};
use crate::rule::RuleKind;
use crate::story::{RunEnd, Story};
use crate::{Catalogue, Lang};

/// What every step of one run can see.
struct EvalContext<'a> {
    catalogue: &'a Catalogue,
    facts: &'a Facts,
    story: &'a Story,
    by_host: query::ByHost<'a>,
    budget: budget::Budget,
    sources: &'a [String],
    setting: &'a Setting,
    /// The first symbol that was past the limits on demangling.
    complex_symbol: RefCell<Option<Place>>,
}

impl<'a> EvalContext<'a> {
    fn new(catalogue: &'a Catalogue, inputs: &Inputs<'a>) -> Self {
        let Inputs { facts, story, sources, setting, .. } = *inputs;
        let by_host = query::ByHost::new(facts);
        Self {
            catalogue,
            story,
            facts,
            by_host,
            sources,
            setting,
            budget: budget::Budget::default(),
            complex_symbol: RefCell::default(),
        }
    }
}

/// What was read from the inputs.
pub(crate) struct Inputs<'a> {
    pub facts: &'a Facts,
    pub story: &'a Story,
    pub sources: &'a [String],
    pub setting: &'a Setting,
    /// The tools whose output was seen.
    pub recognised: Vec<String>,
    /// The limits that were passed while reading.
    pub limits: Vec<Limit>,
    /// What earlier reports of a growing log have told.
    pub told: Option<&'a mut Told>,
}

/// Leaves out the rules whose ids are in `ignore`, along with the symptoms that they explain.
pub(crate) fn report(catalogue: &Catalogue, inputs: Inputs, ignore: &[String], lang: Lang) -> Report {
    let context = EvalContext::new(catalogue, &inputs);
    let Inputs { story, sources, recognised, mut limits, told, .. } = inputs;
    let mut hits = hits::find_all(&context);
    relevance::drop_unrelated(&context, &mut hits);
    survival::drop_last_resorts(&context, &mut hits);
    explain::drop_narrowed(catalogue, &mut hits);
    hits.iter_mut().for_each(|hits| hits.retain(|hit| !hit.scope.fact.is_context()));
    let survived = survival::take_survived(&context, &mut hits);
    survival::mark_cured(&context, &mut hits);

    let endings: Vec<&RunEnd> = story.last_endings().collect();
    let (mut root_causes, survived) =
        (explain::root_causes(catalogue, &hits), explain::root_causes(catalogue, &survived));
    root_causes.retain(|root_cause| !relevance::is_anothers(&context, root_cause));
    if let Some(told) = told {
        root_causes = told.news(root_causes);
    }
    let other_systems = OtherSystems::new(&hits);
    let ranked = |root_causes, endings| ranked(root_causes, endings, &other_systems, ignore, lang);
    let (notices, findings): (Vec<_>, Vec<_>) = ranked(&root_causes, &endings)
        .into_iter()
        .partition(|(root_cause, _)| root_cause.rule.kind == RuleKind::Notice);
    let is_new = |notice: &Finding| root_causes.iter().all(|root_cause| root_cause.rule.id != notice.id);
    let survived =
        ranked(&survived, &[]).into_iter().map(|(_, found)| finding::as_survived(found, lang)).filter(is_new);

    // Among several inputs, that of the first finding is the one that the reader asks about.
    let first_source = findings.first().map(|(root_cause, _)| root_cause.hits[0].place().source);
    let ending =
        endings.iter().min_by_key(|end| (!end.is_failure(), Some(end.place.source) != first_source, end.is_relayed));
    let is_relayed = ending.is_some_and(|end| end.is_relayed);
    let ending = ending.map(|end| finding::ending(end, sources));
    let passed = [
        (LimitKind::SymbolNesting, context.complex_symbol.take()),
        (LimitKind::Comparisons, context.budget.first_cut.take()),
    ];
    for (kind, place) in passed {
        limits.extend(place.map(|at| Limit::new(kind, &sources[at.source], at.quote.line, lang)));
    }
    // Without root, most bundles lack the kernel's log, which matters only while the cause is unknown.
    limits.retain(|limit| limit.kind != LimitKind::SectionUnread || findings.is_empty());
    let timeline = timeline::timeline(&findings);
    let mut findings: Vec<Finding> = findings.into_iter().map(|(_, finding)| finding).collect();
    restated::restate(&context, &mut findings, ignore, lang);
    let has_failed = !findings.is_empty() || endings.iter().any(|end| end.is_failure());
    Report {
        crashed_tests: if has_failed { crashed_tests::of(context.facts) } else { Vec::new() },
        machine: machine::summarise(context.facts),
        schema: Report::SCHEMA,
        next: if findings.is_empty() {
            let steps = match ending.is_none().then(|| question::settling_most(&context, &recognised, lang)).flatten() {
                Some(question) => vec![question],
                None => what_to_collect(&recognised, ending.as_ref(), is_relayed, lang),
            };
            other_systems.adapt_collecting(other_maker::adapt_collecting(&context, steps, &recognised, lang), lang)
        } else {
            Vec::new()
        },
        timeline,
        findings,
        notices: notices.into_iter().map(|(_, notice)| notice).chain(survived).collect(),
        ending,
        recognised,
        limits,
        lang,
        all_clear: None,
        summary: None,
        resolution: None,
    }
}

/// Puts each root cause into words, the one to act on first.
fn ranked<'r, 'h, 'a>(
    root_causes: &'r [RootCause<'h, 'a>],
    endings: &[&RunEnd],
    other_systems: &OtherSystems<'a>,
    ignore: &[String],
    lang: Lang,
) -> Vec<(&'r RootCause<'h, 'a>, Finding)> {
    let wanted = root_causes.iter().filter(|root_cause| !ignore.contains(&root_cause.rule.id));
    let mut ranked: Vec<_> =
        wanted.map(|root_cause| (root_cause, finding::describe(root_cause, endings, lang))).collect();
    ranked.iter_mut().for_each(|(root_cause, (_, finding))| other_systems.adapt(root_cause, finding, lang));
    ranked.sort_by_key(|(_, (rank, _))| *rank);
    ranked.into_iter().map(|(root_cause, (_, finding))| (root_cause, finding)).collect()
}

#[cfg(all(test, feature = "compile"))]
mod tests;
