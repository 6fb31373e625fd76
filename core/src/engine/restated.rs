//! The findings of a report that was pasted back. It quotes too little to reach them again, so they are taken as stated.

use super::EvalContext;
use super::finding::quoted_line;
use crate::Lang;
use crate::facts::own::StoryStatedFinding;
use crate::facts::{Fact, Place};
use crate::report::{Blame, Certainty, Explained, Finding, State, Step};
use crate::rule::RuleKind;
use crate::word::parse_variant;

/// Puts the stated findings first. What the other lines yield adds its advice to them, or folds under them.
pub(super) fn restate(context: &EvalContext, findings: &mut Vec<Finding>, ignore: &[String], lang: Lang) {
    let all: Vec<(StoryStatedFinding, &Fact)> = context.facts.of().collect();
    let rules = &context.catalogue.rules;
    let position = |id: &str| rules.iter().position(|rule| rule.id == id);
    let mut restated: Vec<Finding> = Vec::new();
    for (stated, fact) in &all {
        let is_new = !ignore.contains(&stated.id) && restated.iter().all(|finding| finding.id != stated.id);
        if !is_new || is_cured(context, &all, &stated.id, &fact.place) {
            continue;
        }
        let Some(index) = position(&stated.id).filter(|&index| rules[index].kind != RuleKind::Notice) else { continue };
        let found = findings.iter().position(|finding| finding.id == stated.id).map(|at| findings.remove(at));
        let mut finding =
            found.unwrap_or_else(|| as_stated(context, stated, &fact.place, rules[index].name.get(lang), lang));
        if stated.is_confirmed {
            finding.certainty = Certainty::Confirmed;
        }
        finding.blame = parse_variant(&stated.blame).unwrap_or(finding.blame);
        let is_its_symptom = |other: &mut Finding| {
            let explains = |at: usize| context.catalogue.explainers[at].iter().any(|cause| cause.rule == index);
            finding.state == other.state
                && all.iter().all(|(stated, _)| stated.id != other.id)
                && other.evidence.iter().any(|line| line.source == context.sources[fact.place.source])
                && position(&other.id).is_some_and(explains)
        };
        let symptoms: Vec<Finding> = findings.extract_if(.., is_its_symptom).collect();
        for Finding { id, title, evidence, hosts, ranks, count, explains, .. } in symptoms {
            finding.explains.push(Explained { id, title, evidence, hosts, ranks, count });
            finding.explains.extend(explains);
        }
        restated.push(finding);
    }
    if !restated.is_empty() {
        findings.splice(0..0, restated);
        findings.sort_by_key(|finding| finding.state);
    }
}

/// Whether the same command was run again, and its report no longer has the finding.
fn is_cured(context: &EvalContext, all: &[(StoryStatedFinding, &Fact)], id: &str, place: &Place) -> bool {
    context.story.rerun(place).is_some_and(|rerun| {
        rerun.got_further
            && !all.iter().any(|(again, fact)| again.id == id && context.story.is_within(&fact.place, rerun.run))
    })
}

/// The advice is not repeated: a paste must never choose the commands that a report suggests.
fn as_stated(context: &EvalContext, stated: &StoryStatedFinding, place: &Place, name: &str, lang: Lang) -> Finding {
    let explanation = lang.pick(
        "The input is a report by whyfail, which states this. Its evidence and fixes stand in that report.",
        "输入本身是 whyfail 的报告，其中已给出这一结论；证据和修复方法请见该报告。",
    );
    Finding {
        id: stated.id.clone(),
        certainty: Certainty::Likely,
        state: if stated.is_past { State::Past } else { State::Current },
        blame: Blame::Unknown,
        minor: false,
        node: None,
        title: if stated.is_chinese == (lang == Lang::Zh) { stated.title.clone() } else { name.to_owned() },
        explanation: explanation.to_owned(),
        values: Default::default(),
        evidence: quoted_line(place, context.sources),
        explains: Vec::new(),
        fixes: Vec::new(),
        next: vec![Step {
            text: lang.pick("read more about this cause", "查看该原因的详细说明").to_owned(),
            command: Some(format!("whyfail explain {}", stated.id)),
        }],
        hosts: place.origin.host.iter().cloned().collect(),
        ranks: Vec::new(),
        count: 1,
        picture: None,
    }
}
