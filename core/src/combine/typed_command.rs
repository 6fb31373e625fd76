//! Names the program that a shell's bare report of a signal is about, from the prompt above it.

use crate::command::program;
use crate::facts::crash::{SignalReport, TypedCommand, is_shells_report};
use crate::facts::{Fact, Facts, Kind};

pub(super) fn typed_commands(facts: &Facts) -> Vec<Fact> {
    let line = |fact: &Fact| fact.place.line_key();
    // An `import` at Python's prompt names the program of a crash too.
    let is_named = |report: &Fact| facts.named(TypedCommand::NAME).binary_search_by_key(&line(report), line).is_ok();
    let typed = |report: &Fact| {
        let program = program(report.place.part.as_ref()?.command.as_deref()?)?;
        Some(Fact::new(TypedCommand { program }, report.place.clone()))
    };
    let reports = facts.named(SignalReport::NAME).iter();
    reports.filter(|report| is_shells_report(report.place.message()) && !is_named(report)).filter_map(typed).collect()
}
