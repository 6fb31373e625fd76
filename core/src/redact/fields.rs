//! Visits every text of a report, and tells what type of text it is.

use crate::facts::MARGIN_BYTES;
use crate::report::{AllClear, Ending, Evidence, Finding, Fix, NamedValue, Picture, Report, Step};

/// What a text of a report holds.
#[derive(Clone, Copy)]
pub(super) enum Field<'n> {
    /// A host's name.
    Host,
    /// An input's name.
    Source,
    /// A line of the input.
    Line,
    /// One of a finding's values, with its name.
    Value(&'n str),
    /// Our own words, with values among them.
    Prose,
    /// Our own command, with values among its words.
    Command,
}

pub(super) type Visit<'v> = dyn FnMut(Field, &mut String) + 'v;

// The patterns below name every field, so that a new field cannot be forgotten here.

pub(super) fn of_report(report: &mut Report, visit: &mut Visit) {
    let Report {
        findings,
        notices,
        ending,
        crashed_tests,
        machine,
        next,
        timeline,
        recognised,
        limits,
        all_clear,
        summary,
        resolution,
        schema: _,
        lang: _,
    } = report;
    for finding in findings.iter_mut().chain(notices) {
        of_finding(finding, visit);
    }
    if let Some(ending) = ending {
        of_ending(ending, visit);
    }
    for test in crashed_tests {
        each(Field::Line, [&mut test.name].into_iter().chain(&mut test.file), visit);
    }
    // A site builds its own name into a kernel's. The other texts are makers' names and version numbers.
    each(Field::Line, machine.iter_mut().flat_map(|machine| &mut machine.kernel), visit);
    of_steps(next, visit);
    for event in timeline {
        each(Field::Host, &mut event.host, visit);
        visit(Field::Prose, &mut event.title);
        visit(Field::Source, &mut event.source);
    }
    each(Field::Prose, recognised.iter_mut().chain(summary), visit);
    each(Field::Line, resolution, visit);
    for limit in limits {
        visit(Field::Source, &mut limit.source);
        visit(Field::Prose, &mut limit.text);
    }
    if let Some(AllClear { headline, detail }) = all_clear {
        each(Field::Prose, [headline, detail], visit);
    }
}

pub(super) fn of_finding(finding: &mut Finding, visit: &mut Visit) {
    let Finding {
        title,
        explanation,
        values,
        evidence,
        explains,
        fixes,
        next,
        hosts,
        picture,
        id: _,
        certainty: _,
        state: _,
        blame: _,
        minor: _,
        node: _,
        ranks: _,
        count: _,
    } = finding;
    each(Field::Host, hosts, visit);
    each(Field::Prose, [title, explanation], visit);
    for (name, value) in values {
        match value {
            NamedValue::Text(text) => visit(Field::Value(name), text),
            NamedValue::List(items) => each(Field::Value(name), items, visit),
        }
    }
    of_evidence(evidence, visit);
    for symptom in explains {
        each(Field::Host, &mut symptom.hosts, visit);
        visit(Field::Prose, &mut symptom.title);
        of_evidence(&mut symptom.evidence, visit);
    }
    for Fix { text, command, cost, dockerfile, changes } in fixes {
        each(Field::Prose, [text].into_iter().chain(cost), visit);
        each(Field::Command, command.iter_mut().chain(dockerfile), visit);
        // They hold real paths, and are of use only on the machine itself.
        changes.clear();
    }
    of_steps(next, visit);
    match picture {
        Some(Picture::Versions { of, .. }) => visit(Field::Prose, of),
        Some(Picture::Links { host, .. }) => each(Field::Host, host, visit),
        Some(Picture::Waits { threads, .. }) => {
            let names = threads.iter_mut().flat_map(|it| [&mut it.program, &mut it.object, &mut it.site]);
            each(Field::Line, names.flatten(), visit);
        }
        _ => {}
    }
}

pub(super) fn of_ending(Ending { text, evidence, kind: _ }: &mut Ending, visit: &mut Visit) {
    visit(Field::Line, text);
    of_evidence(evidence, visit);
}

fn of_steps(steps: &mut [Step], visit: &mut Visit) {
    for Step { text, command } in steps {
        visit(Field::Prose, text);
        each(Field::Command, command, visit);
    }
}

fn of_evidence(lines: &mut [Evidence], visit: &mut Visit) {
    for evidence in lines {
        let original = evidence.clone();
        let Evidence { source, text, label, span, line: _, primary: _ } = evidence;
        visit(Field::Source, source);
        visit(Field::Line, text);
        visit(Field::Prose, label);
        drop_cut_words(text, original.split());
        if *text != original.text {
            // The span follows the text that it marked. If that text was changed too, the whole line is marked.
            let [_, marked, _] = original.split();
            let (before, marked) = text.find(marked).map_or(("", text.as_str()), |at| (&text[..at], marked));
            let start = before.chars().count();
            *span = [start, start + marked.chars().count()];
        }
    }
}

/// A long line is quoted only around the part that matters. No pattern knows what the cut left of a secret, or a secret whose
/// label it went through, so the words at a cut are left out.
fn drop_cut_words(text: &mut String, [before, marked, after]: [&str; 3]) {
    if after.len() >= MARGIN_BYTES {
        let kept = text.find(marked).map_or(text.len().saturating_sub(MARGIN_BYTES), |at| at + marked.len());
        let end = text.rfind(' ').unwrap_or(0).max(text.ceil_char_boundary(kept));
        text.replace_range(end.., "…");
    }
    if before.len() >= MARGIN_BYTES {
        let kept = text.find(marked).unwrap_or(text.floor_char_boundary(MARGIN_BYTES));
        let start = text.match_indices(' ').nth(1).map_or(kept, |(at, _)| at.min(kept));
        text.replace_range(..start, "…");
    }
}

fn each<'t>(field: Field, texts: impl IntoIterator<Item = &'t mut String>, visit: &mut Visit) {
    texts.into_iter().for_each(|text| visit(field, text));
}
