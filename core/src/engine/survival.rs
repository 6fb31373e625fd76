//! What came of each hit: whether its run survived it, a rerun cured it, or it ended the run.

use std::ops::RangeInclusive;

use super::EvalContext;
use super::hits::Hit;
use super::query::nearest_first;
use super::writer::may_share_run;
use crate::facts::story::{StoryWarning, sounds_like_an_end};
use crate::facts::{Kind, Place, View};
use crate::report::{Blame, EndingKind};
use crate::rule::{Affects, IfSurvived, Rule, RuleKind};
use crate::story::{Outcome, RunEnd};
use crate::text::elapsed;

/// A run has survived a warning once it prints this many more lines. Unless the match is minor, it must also run on
/// for this many seconds.
const LINES_AFTER_A_WARNING: u64 = 3;
const SECONDS_AFTER_A_WARNING: i64 = 600;

/// A failure's own report reaches this many lines above and below the line that ends the run.
const ENDING_LINES: u64 = 4;

/// A program's death shows within this many lines of the message that caused it.
const DEATH_LINES: u64 = 40;

/// How many hits of other rules are compared with a `last-resort` hit, on each side of it.
const NEIGHBOURS: usize = 32;

/// Words of an error that may follow from a library, a device or a resource that an earlier warning found lacking.
const ENVIRONMENT_WORDS: &[&str] = &[
    "gpu",
    "cuda",
    "device",
    "dnn",
    "cublas",
    "nccl",
    "rocm",
    "hip error",
    "miopen",
    " npu",
    "hccl",
    "acl error",
    "driver",
    "backend",
    "provider",
    "kernel",
    "librar",
    "import",
    "module",
    "symbol",
    ".so",
    "_c'",
    "namespace",
    "nonetype",
    "not defined",
    "undefined",
    "cannot find",
    "memory",
    "space",
    "worker",
    "timeout",
    "timed out",
    "connect",
];

/// Drops each hit of a `last-resort` match whose run shows something better: a strong hit that it does not explain.
pub(super) fn drop_last_resorts<'a>(context: &'a EvalContext<'a>, hits: &mut [Vec<Hit<'a>>]) {
    if !hits.iter().flatten().any(|hit| hit.matched.is_last_resort) {
        return;
    }
    let mut better: Vec<(usize, &Place)> = Vec::new();
    for (index, own) in hits.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        if context.catalogue.rules[index].kind == RuleKind::Notice {
            continue;
        }
        let strong = own.iter().filter(|hit| !hit.matched.is_last_resort && !hit.matched.is_minor);
        better.extend(strong.map(|hit| (index, hit.place())));
    }
    better.sort_by_key(|(.., place)| place.position());
    for (index, own) in hits.iter_mut().enumerate() {
        own.retain(|hit| {
            let place = hit.place();
            let at = better.partition_point(|(.., other)| other.position() < place.position());
            let outranks = |&(rule, other): &(usize, &'a Place)| {
                context.catalogue.explainers[rule].iter().all(|cause| cause.rule != index)
                    && other.origin.may_share_host(&place.origin)
                    && may_share_run(context, other, place)
            };
            !hit.matched.is_last_resort
                || !better[at.saturating_sub(NEIGHBOURS)..better.len().min(at + NEIGHBOURS)].iter().any(outranks)
        });
    }
}

/// Takes out the hits that their runs survived, where the rule says that this makes them notices.
pub(super) fn take_survived<'a>(context: &'a EvalContext<'a>, hits: &mut [Vec<Hit<'a>>]) -> Vec<Vec<Hit<'a>>> {
    let mut failures = Vec::new();
    for (index, own) in hits.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        if context.catalogue.rules[index].kind != RuleKind::Notice {
            let places = own.iter().map(Hit::place).filter(|place| !is_warning(context, place));
            failures.extend(places.map(|place| (place.source, place.quote.line)));
        }
    }
    failures.sort_unstable();
    let failures = Failures(failures);
    let of_rules = hits.iter_mut().zip(&context.catalogue.rules);
    of_rules.map(|(own, rule)| own.extract_if(.., |hit| is_survived(context, rule, hit, &failures)).collect()).collect()
}

/// The input and line of each hit that is more than a warning, in order.
struct Failures(Vec<(usize, u64)>);

impl Failures {
    fn any_in(&self, source: usize, lines: RangeInclusive<u64>) -> bool {
        let first = self.0.partition_point(|&failure| failure < (source, *lines.start()));
        self.0.get(first).is_some_and(|&failure| failure <= (source, *lines.end()))
    }
}

fn is_survived(context: &EvalContext, rule: &Rule, hit: &Hit, failures: &Failures) -> bool {
    let (place, policy) = (hit.place(), hit.matched.if_survived);
    if policy == IfSurvived::Finding || place.origin.is_kernel() || place.view() == View::Present {
        return false;
    }
    let outcome = context.story.outcome(place);
    // In a journal, most lines and endings below are other units'.
    if place.origin.logger.is_some() && !context.story.is_of_failed_command(place) {
        let has_died =
            context.story.next_failure(place).is_some_and(|end| end.line() - place.quote.line <= DEATH_LINES);
        // A service that goes on has done without a library, but it still suffers from a lack of memory or files.
        let can_do_without = hit.matched.is_minor
            || hit.matched.has_own_survival
            || rule.affects == Affects::Program && rule.blame == Blame::Environment;
        return policy == IfSurvived::Notice && can_do_without && place.writer_goes_on && !has_died;
    }
    let (is_warning, line) = (is_warning(context, place), place.quote.line);
    let died_elsewhere = |end: &RunEnd| {
        let report = end.line().saturating_sub(ENDING_LINES)..=end.line() + ENDING_LINES;
        is_warning && !failures.any_in(place.source, report) && is_programs_own(end)
    };
    let is_last_word = |last: &Place| last.quote.line <= line + DEATH_LINES && sounds_like_an_end(last.message());
    let is_followed_by_trouble = || {
        failures.any_in(place.source, line..=line + DEATH_LINES)
            || context.story.last_of_input(place).is_some_and(is_last_word)
    };
    // A fault that is not minor may slow the program without stopping it, so more output alone does not make it harmless.
    let runs_on_for_long = || {
        let gap = context.story.last_of_input(place).and_then(|last| elapsed(&place.origin, &last.origin));
        gap.is_some_and(|gap| gap.seconds - gap.doubt >= SECONDS_AFTER_A_WARNING)
    };
    match outcome {
        Outcome::Finished => policy == IfSurvived::Notice || place.view() == View::Build,
        Outcome::Died(end) => died_elsewhere(end),
        // People paste the error first, and then what else the run printed.
        Outcome::WentOn(_) if policy == IfSurvived::Fallback => {
            context.story.failure_above(place).is_some_and(died_elsewhere)
        }
        Outcome::WentOn(lines) => {
            is_warning
                && lines >= LINES_AFTER_A_WARNING
                && !is_followed_by_trouble()
                && (hit.matched.is_minor || runs_on_for_long())
        }
    }
}

/// Whether the program logged the line below the level of an error.
fn is_warning(context: &EvalContext, place: &Place) -> bool {
    let mut declared = nearest_first(context.facts.named(StoryWarning::NAME), place, None).take(2);
    if declared.any(|warning| warning.place.is_same_line(place)) {
        return true;
    }
    let level = |word: &str| {
        let glog = word.get(..1).filter(|_| word.len() <= 5 && word[1..].bytes().all(|byte| byte.is_ascii_digit()));
        match (glog, word.to_ascii_lowercase().as_str()) {
            (Some("W" | "I"), _) | (_, "warn" | "warning" | "info" | "note" | "notice" | "debug") => Some(true),
            (Some("E" | "F"), _) | (_, "error" | "fatal" | "critical" | "panic") => Some(false),
            _ if word.ends_with("Warning") => Some(true),
            _ => None,
        }
    };
    let quote = &place.quote;
    // A warning often cites the error that it is about, so the first level on the line decides.
    let words = quote.text[..quote.span.end].split(|c: char| !c.is_ascii_alphanumeric());
    // A person's "I" is not glog's level.
    let words = words.filter(|word| *word != "I" || place.voice.is_printed());
    // NCCL has no level above `WARN`.
    let has_nccls_level = quote.text.contains("NCCL WARN");
    !has_nccls_level && words.filter_map(level).next() == Some(true)
}

/// Whether a run died of an ordinary mistake, which a warning about its environment does not account for.
fn is_programs_own(end: &RunEnd) -> bool {
    let text = end.text.to_lowercase();
    let says_why = text.trim_end_matches(':').contains(' ');
    end.kind != EndingKind::Signal
        && !end.is_relayed
        && says_why
        && !ENVIRONMENT_WORDS.iter().any(|word| text.contains(word))
}

/// Makes a hit past where the same command, run again, no longer shows it, nor a failure that may follow from it.
pub(super) fn mark_cured<'a>(context: &'a EvalContext<'a>, hits: &mut [Vec<Hit<'a>>]) {
    let mut cured = Vec::new();
    for (index, own) in hits.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        let rule = &context.catalogue.rules[index];
        if rule.kind == RuleKind::Notice || rule.blame == Blame::Hardware {
            continue;
        }
        let mut verdicts = std::collections::HashMap::new();
        for (at, hit) in
            own.iter().enumerate().filter(|(_, hit)| hit.ended.is_none() && !hit.place().origin.is_kernel())
        {
            let Some(rerun) = context.story.rerun(hit.place()) else { continue };
            let (has_other_failure, repeats) = verdicts.entry(rerun.run).or_insert_with(|| {
                let in_rerun = |hit: &&Hit| context.story.is_within(hit.place(), rerun.run);
                let has_failure = |(other, hits): (usize, &Vec<Hit>)| {
                    other != index
                        && hits.iter().any(|hit| in_rerun(&hit))
                        && context.catalogue.rules[other].kind != RuleKind::Notice
                };
                (hits.iter().enumerate().any(has_failure), own.iter().filter(in_rerun).collect::<Vec<_>>())
            });
            let is_repeated =
                repeats.iter().take(NEIGHBOURS).any(|again| again.scope.fact.fields == hit.scope.fact.fields);
            if !is_repeated && (rerun.got_further && !*has_other_failure || !repeats.is_empty()) {
                cured.push((index, at, rerun.shown_by));
            }
        }
    }
    for (rule, at, shown_by) in cured {
        hits[rule][at].ended = Some(shown_by);
    }
}

/// Whether a line is part of the report of this ending.
pub(super) fn is_part_of(place: &Place, end: &RunEnd) -> bool {
    place.source == end.place.source && place.quote.line.abs_diff(end.line()) <= ENDING_LINES
}
