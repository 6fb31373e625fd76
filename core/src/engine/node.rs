//! What a finding means for its node, where a match says so.

use super::explain::RootCause;
use super::hits::Hit;
use crate::report::Blame;
use crate::rule::{NodeImpact, Rule};

/// A mild cause does not hide a symptom that is worse for the node, such as the reset that the driver asks for after a
/// harmless event. None leaves the verdict to the rule.
pub(super) fn impact(root_cause: &RootCause, lead: &Hit) -> Option<NodeImpact> {
    let causes = root_cause.hits.iter().map(|hit| (root_cause.rule, *hit));
    let symptoms = root_cause.symptoms.iter().flat_map(|(rule, hits)| hits.iter().map(move |hit| (*rule, *hit)));
    let mut current = causes.chain(symptoms).filter(|(_, hit)| hit.ended.is_none());
    let Some(own) = lead.matched.node else {
        return current.find_map(|(_, hit)| hit.matched.node.filter(|&node| node == NodeImpact::Critical));
    };
    let impacts: Vec<NodeImpact> =
        current.filter_map(|(rule, hit)| hit.matched.node.or_else(|| by_rule(rule, hit))).collect();
    [NodeImpact::Critical, NodeImpact::Warning].into_iter().find(|impact| impacts.contains(impact)).or(Some(own))
}

fn by_rule(rule: &Rule, hit: &Hit) -> Option<NodeImpact> {
    match (rule.node?, hit.matched.blame.unwrap_or(rule.blame)) {
        _ if hit.matched.is_minor => None,
        (NodeImpact::Ignore, _) | (_, Blame::Application) => None,
        (_, Blame::Hardware) => Some(NodeImpact::Critical),
        (node, _) => Some(node),
    }
}
