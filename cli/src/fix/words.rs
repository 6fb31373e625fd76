//! What `whyfail fix` says of its plan and of what it did.

use whyfail_core::Lang;
use whyfail_core::cure::{Action, Change};
use whyfail_core::report::Fix;
use whyfail_host::fix::{Applied, PackageChange, Refusal, StepStatus};

fn listed<'c>(heading: &str, lines: impl IntoIterator<Item = &'c str>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("    {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("{heading}\n{lines}") }
}

fn commands(changes: &[Change]) -> impl Iterator<Item = &str> {
    changes.iter().map(|change| change.command.as_str())
}

pub fn plan(fix: &Fix, lang: Lang) -> String {
    listed(&format!("{}{}", lang.pick("the plan: ", "计划："), fix.summary(lang)), commands(&fix.changes))
}

pub fn out_of_rounds(rounds: usize, lang: Lang) -> String {
    lang.pick(
        format!("the command still fails after {rounds} fixes, so whyfail stops here"),
        format!("执行 {rounds} 项修复后命令仍然失败，到此为止"),
    )
}

pub fn refused(refusal: &Refusal, lang: Lang) -> String {
    let plain = |en: &str, zh: &str| lang.pick(en, zh).to_owned();
    let reason = match refusal {
        Refusal::Elsewhere => plain(
            "the command runs its work in a container or on another machine, so the fix belongs there",
            "该命令在容器或另一台机器上运行，修复应在那里执行",
        ),
        Refusal::ExternallyManaged => plain("the system manages this Python", "该 Python 由系统管理"),
        Refusal::NeedsRoot => plain("it needs root, and there is no sudo", "需要 root，而本机没有 sudo"),
        Refusal::Protected(package) => protected(package, lang),
        Refusal::Unseen(value) => lang.pick(
            format!("it could not confirm for itself that `{value}` belongs to this program"),
            format!("无法自行确认 `{value}` 属于该程序"),
        ),
        _ => plain("one of its steps needs a person", "其中有一步需要人工操作"),
    };
    format!("{}{reason}", lang.pick("whyfail leaves this fix to you: ", "这项修复需要你自己执行："))
}

fn protected(package: &str, lang: Lang) -> String {
    lang.pick(
        format!("it would change `{package}`, and whyfail never touches the C library, the kernel or a driver"),
        format!("它会更改 `{package}`，而 whyfail 从不改动 C 库、内核或驱动"),
    )
}

/// `left` starts with the step that did not succeed.
pub fn stopped(status: &StepStatus, left: &[Change], lang: Lang) -> String {
    let step = &left[0].command;
    let what = match status {
        StepStatus::Failed(code) => {
            lang.pick(format!("`{step}` failed with status {code}"), format!("`{step}` 失败，退出状态为 {code}"))
        }
        StepStatus::WouldTouch(package) => {
            lang.pick(format!("`{step}` was not run: "), format!("没有执行 `{step}`：")) + &protected(package, lang)
        }
        _ => lang.pick(format!("`{step}` was interrupted"), format!("`{step}` 被中断")),
    };
    format!(
        "{what}\n{}",
        listed(lang.pick("these steps were not started:", "以下步骤没有开始："), commands(&left[1..]))
    )
}

/// What was changed, how to undo it, and what to keep. Empty if no step was taken.
pub fn summary(taken: &[(Change, Applied)], lang: Lang) -> String {
    let is_temporary = |change: &Change| matches!(change.action, Action::Variable { .. } | Action::Limit { .. });
    let changed: Vec<String> = taken.iter().filter_map(|(change, applied)| changed(change, applied, lang)).collect();
    let kept = taken.iter().map(|(change, _)| change).filter(|change| is_temporary(change));
    let keep = lang.pick(
        "these held only for this run; to keep them, type them before the command or add them to its script:",
        "以下设置只对本次运行有效；如需保留，请在命令之前输入，或加入它的启动脚本：",
    );
    let text = listed(lang.pick("changed:", "已更改："), changed.iter().map(String::as_str))
        + &listed(
            lang.pick("to undo:", "撤销方法："),
            taken.iter().rev().filter_map(|(_, applied)| applied.undo.as_deref()),
        )
        + &listed(keep, kept.map(|change| change.command.as_str()));
    if text.is_empty() && !taken.is_empty() {
        lang.pick("nothing was changed", "没有任何更改").to_owned()
    } else {
        text
    }
}

fn changed(change: &Change, applied: &Applied, lang: Lang) -> Option<String> {
    let command = &change.command;
    match (&change.action, &applied.packages) {
        (_, None) => Some(lang.pick(
            format!("whatever `{command}` did; the packages could not be listed"),
            format!("`{command}` 所做的更改（无法列出软件包）"),
        )),
        (_, Some(packages)) if !packages.is_empty() => Some(
            packages.iter().map(|package| described(package, lang)).collect::<Vec<_>>().join(lang.list_separator()),
        ),
        (Action::Packages { names, .. }, _) if applied.status == StepStatus::Done => {
            Some(names.join(lang.list_separator()) + lang.pick(" (the same version as before)", "（版本与之前相同）"))
        }
        (Action::MakeExecutable(path) | Action::UnixLineEnds(path) | Action::Interpreter { script: path, .. }, _)
            if applied.status == StepStatus::Done =>
        {
            Some(path.clone())
        }
        _ => None,
    }
}

fn described(PackageChange { name, before, after, .. }: &PackageChange, lang: Lang) -> String {
    match (before, after) {
        (Some(before), Some(after)) => format!("{name} {before} -> {after}"),
        (None, Some(after)) => format!("{name} {after}{}", lang.pick(" (new)", "（新安装）")),
        _ => format!("{name}{}", lang.pick(" (removed)", "（已卸载）")),
    }
}
