//! Keeps NVIDIA's tools out of what to collect, where the input shows another maker's accelerator.

use super::EvalContext;
use super::hits::OTHER_ACCELERATOR;
use crate::Lang;
use crate::facts::Fact;
use crate::report::Step;

/// The kind of fact, made by templates, whose field `maker` says whose accelerator a machine or a program has.
const ACCELERATOR_MAKER: &str = "AcceleratorMaker";

/// Puts the maker's own tool in the place of NVIDIA's, unless the input holds its output or whyfail reads none.
pub(super) fn adapt_collecting(context: &EvalContext, mut steps: Vec<Step>, seen: &[String], lang: Lang) -> Vec<Step> {
    let is_nvidias = |step: &Step| step.command.as_ref().is_some_and(|command| command.contains("nvidia-"));
    let (Some(at), Some(maker)) = (steps.iter().position(is_nvidias), other_maker(context)) else { return steps };
    steps.retain(|step| !is_nvidias(step));
    let tools = context.catalogue.table("accelerator-tools");
    let own = tools.iter().find_map(|row| {
        let (vendor, state) = (row.get("vendor").filter(|vendor| vendor.starts_with(&maker))?, row.get("state")?);
        let text = lang.pick(
            format!("for a job on {vendor}, add the state of its devices"),
            format!("如果任务使用 {vendor}，请加上设备的状态"),
        );
        (!seen.iter().any(|tool| tool == state))
            .then(|| Step { text, command: Some(format!("{state} 2>&1 | whyfail")) })
    });
    steps.splice(at..at, own);
    steps
}

/// The start of a vendor's name. The kernel does not count, since it speaks for the graphics inside a CPU too.
fn other_maker(context: &EvalContext) -> Option<String> {
    let named = |kind: &'static str, field: &'static str| {
        let name = move |fact: &Fact| Some(fact.field(field).filter(|_| !fact.place.origin.is_kernel())?.to_string());
        context.facts.named(kind).iter().filter_map(name)
    };
    if named(ACCELERATOR_MAKER, "maker").any(|maker| maker == "NVIDIA") {
        return None;
    }
    named(OTHER_ACCELERATOR, "vendor").chain(named(ACCELERATOR_MAKER, "maker")).next()
}
