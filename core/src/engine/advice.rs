//! Fills in a rule's fixes and next steps for one finding.

use super::origin;
use super::scope::Scope;
use crate::Lang;
use crate::cure::{Need, Plan, Setting, adapt};
use crate::report::{Fix, Step};
use crate::rule::Advice;

pub(super) fn all_fixes<'a>(
    advice: impl IntoIterator<Item = &'a Advice>,
    scope: &Scope,
    setting: &Setting,
    lang: Lang,
) -> Vec<Fix> {
    let mut all: Vec<Fix> = Vec::new();
    for advice in advice {
        if !advice.is_fallback || all.iter().all(|fix| fix.changes.is_empty()) {
            all.extend(fixes(advice, scope, setting, lang));
        }
    }
    all
}

/// Nothing if the input rules the fix out. On a closed host, a fix that installs has a download before it.
fn fixes(advice: &Advice, scope: &Scope, setting: &Setting, lang: Lang) -> Vec<Fix> {
    let mut fixes = filled_in(advice, scope, setting, lang);
    // Only a log may come from a stranger. A path that was observed on this machine needs no warning.
    if let Some(fix) = fixes.last_mut().filter(|_| setting.observed.is_none())
        && let Some(origin) = fix.command.as_ref().and_then(|command| origin::of_path(advice, command, scope, lang))
    {
        let costs: Vec<String> = fix.cost.take().into_iter().chain([origin]).collect();
        fix.cost = Some(costs.join(lang.pick("; ", "；")));
    }
    fixes
}

fn filled_in(advice: &Advice, scope: &Scope, setting: &Setting, lang: Lang) -> Vec<Fix> {
    let Some(fix) = spelled_out(advice, scope, setting, lang) else { return Vec::new() };
    if advice.needs.is_empty() {
        return vec![fix];
    }
    let plan = needs(advice, scope).and_then(|needs| Plan::new(&needs, setting, scope.context.catalogue));
    let Some(plan) = plan else { return Vec::new() };
    let dockerfile = plan.dockerfile().filter(|_| setting.is_dockerfile);
    let place =
        lang.pick("goes into the Dockerfile, before the step that failed", "加入 Dockerfile，放在失败的步骤之前");
    let costs: Vec<&str> =
        dockerfile.iter().map(|_| place).chain(plan.costs(lang)).chain(fix.cost.as_deref()).collect();
    let cure = Fix {
        command: Some(plan.command()),
        cost: Some(costs.join(lang.pick("; ", "；"))).filter(|cost| !cost.is_empty()),
        dockerfile,
        changes: plan.changes.clone(),
        ..fix
    };
    if plan.downloads.is_empty() {
        return vec![cure];
    }
    let text = lang.pick(
        "download what the next step installs on a connected machine with the same system and Python, and carry the folder here",
        "在系统和 Python 版本相同的联网机器上下载下一步要安装的内容，再把该目录带到本机",
    );
    vec![Fix::new(text.to_owned(), Some(plan.downloads.join(" && ")), None), cure]
}

pub(super) fn steps(advice: &Advice, scope: &Scope, setting: &Setting, lang: Lang) -> Vec<Step> {
    filled_in(advice, scope, setting, lang)
        .into_iter()
        .map(|Fix { text, command, .. }| Step { text, command })
        .collect()
}

fn spelled_out(advice: &Advice, scope: &Scope, setting: &Setting, lang: Lang) -> Option<Fix> {
    if advice.when.as_ref().is_some_and(|condition| !condition.holds(scope)) {
        return None;
    }
    let command = match &advice.command {
        Some(command) => Some(adapt(&command.command(scope)?, setting)).filter(|command| !command.is_empty()),
        None => None,
    };
    // No tool can open a file inside a wheel.
    if command.as_ref().is_some_and(|command| command.contains(".whl/")) {
        return None;
    }
    let cost = match &advice.cost {
        Some(cost) => Some(cost.get(lang).prose(scope, lang)?).filter(|cost| !cost.is_empty()),
        None => None,
    };
    let mut text = advice.text.get(lang).prose(scope, lang)?;
    text.extend(command.as_ref().and_then(|command| origin::of_address(advice, command, scope, lang)));
    Some(Fix::new(text, command, cost))
}

fn needs(advice: &Advice, scope: &Scope) -> Option<Vec<Need>> {
    let wanted = advice.needs.iter().filter(|(when, _)| when.as_ref().is_none_or(|condition| condition.holds(scope)));
    let filled = wanted.map(|(_, need)| need.fill(&|wording| wording.items(scope)));
    Some(filled.collect::<Option<Vec<_>>>()?.concat())
}
