//! Where a document names its subject, keeps only that subject's events and the machine's.

use super::EvalContext;
use super::explain::RootCause;
use super::hits::Hit;
use super::scope::Row;
use crate::facts::gpu::Xid;
use crate::report::Blame;
use crate::rule::{Affects, NodeImpact, ProbeGroup, Rule, RuleKind};

/// Drops the hits that cannot bear on the subject, before they explain anything.
pub(super) fn drop_unrelated<'a>(context: &'a EvalContext<'a>, hits: &mut [Vec<Hit<'a>>]) {
    let subjects = &context.story.subjects;
    for (index, own) in hits.iter_mut().enumerate().filter(|(_, own)| !own.is_empty()) {
        let rule: &Rule = &context.catalogue.rules[index];
        let is_about_gpu = rule.probes.contains(&ProbeGroup::Gpu);
        let names_subject =
            own.iter().any(|hit| subjects.of_log(hit.place()).is_some_and(|subject| subject.owns(hit.scope.fact)));
        own.retain(|hit| {
            let rows = hit.scope.found.iter().flat_map(|found| &found.rows);
            let mut joined = rows.filter_map(|row| if let Row::Fact(fact) = row { Some(&fact.place) } else { None });
            if !subjects.may_give_findings(hit.place()) && !joined.any(|place| subjects.may_give_findings(place)) {
                return false;
            }
            let Some(subject) = subjects.of_log(hit.place()) else { return true };
            if is_about_gpu && subject.is_without_gpu {
                false
            } else if subject.starts_after(hit.place()) {
                // A GPU that broke before the run is still broken, but an earlier job's own errors are not this one's.
                let is_lasting = rule.kind == RuleKind::Cause && !hit.matched.is_minor && hit.ended.is_none();
                is_about_gpu && is_lasting && !is_of_a_job(rule, hit)
            } else if subject.owns(hit.scope.fact) || !is_of_a_job(rule, hit) {
                true
            } else {
                // Another job's fault on a GPU still accounts for what the driver logs after it.
                let is_drivers = is_about_gpu && hit.place().origin.is_kernel();
                (rule.affects == Affects::Host || is_drivers)
                    && !(names_subject && hit.scope.fact.field("process").is_some())
            }
        });
    }
}

/// Whether a job's event, such as a kill for memory, is logged for another process and explains nothing of the subject.
pub(super) fn is_anothers(context: &EvalContext, root_cause: &RootCause) -> bool {
    let is_foreign =
        |hit: &Hit| context.story.subjects.of_log(hit.place()).is_some_and(|subject| !subject.owns(hit.scope.fact));
    root_cause.all_hits().all(is_foreign) && root_cause.hits.iter().all(|hit| is_of_a_job(root_cause.rule, hit))
}

/// Whether the hit tells of one job, and not of the machine.
fn is_of_a_job(rule: &Rule, hit: &Hit) -> bool {
    let is_applications_xid = |xid: Xid| {
        let (rows, code) = (hit.scope.context.catalogue.table("xid"), xid.code.to_string());
        rows.iter().any(|row| row.get("code") == Some(&code.as_str()) && row.get("blame") == Some(&"application"))
    };
    rule.affects == Affects::Program
        || rule.node == Some(NodeImpact::Ignore)
        || hit.matched.blame.unwrap_or(rule.blame) == Blame::Application
        || hit.scope.fact.as_kind::<Xid>().is_some_and(is_applications_xid)
}
