//! What is known of the dropped programs, libraries and packages.

use std::rc::Rc;

use whyfail_elf::{Dependency, System};
use yew::prelude::*;

use super::controls::select;
use super::{markdown, prose, steps};
use crate::CATALOGUE;
use crate::protocol::{Check, Choices, Target};
use crate::state::{Action, Ui};

/// The tree is drawn this far. The viewer has all of it.
const MAX_DRAWN: usize = 150;

pub fn target(check: &Check, choices: &Choices, ui: &Ui) -> Html {
    let lang = ui.lang;
    let named = System::all_named(&CATALOGUE).into_iter().map(|system| Target::System(system.name().to_owned()));
    let targets: Rc<[Target]> = check.targets.iter().cloned().chain(named).collect();
    let option = |(index, target): (usize, &Target)| {
        let text = match target {
            Target::Logs => lang.pick("Nothing: diagnose the logs", "不检查：诊断日志"),
            Target::Nothing => lang.pick("Choose a system", "请选择系统"),
            Target::Tags => lang.pick("The wheel's own tags", "wheel 自身的标签"),
            Target::System(name) | Target::Described(name) => name,
        };
        (index.to_string(), text.to_owned())
    };
    let now = targets.iter().position(|target| *target == check.target).unwrap_or(0).to_string();
    let (options, choices) = (targets.iter().enumerate().map(option).collect(), choices.clone());
    let choose = ui.act.reform(move |index: String| {
        Action::Choose(Choices {
            target: index.parse().ok().and_then(|at: usize| targets.get(at).cloned()),
            ..choices.clone()
        })
    });
    let label = lang.pick("Check the binaries against", "二进制文件的检查目标");
    html! {
        <>
            <label class="target">{ label }{ select("target", label, &now, options, choose) }</label>
            { for check.errors.iter().map(|error| html! { <p class="problem">{ prose(error) }</p> }) }
        </>
    }
}

pub fn details(check: &Check, ui: &Ui) -> Html {
    let lang = ui.lang;
    let is_described = check.targets.iter().any(|target| matches!(target, Target::Described(_)));
    html! {
        <>
            if !check.tree.is_empty() {
                <details class="card tree" open={check.tree.iter().any(|it| it.fails)}>
                    <summary>{ lang.pick("What loads what", "依赖关系") }</summary>
                    <ul>{ for check.tree.iter().take(MAX_DRAWN).map(|it| dependency(it, ui)) }</ul>
                    if check.tree.len() > MAX_DRAWN {
                        <p class="hint">{ lang.pick("The viewer has the rest.", "其余部分见查看器。") }</p>
                    }
                </details>
            }
            if !check.requirements.is_empty() {
                <section class="card requirements">{ markdown(&check.requirements, lang) }</section>
            }
            if check.target != Target::Logs && !is_described {
                <section class="card">
                    <h2 class="minor">{ lang.pick("To check against one real machine", "如需对照某台真实机器") }</h2>
                    { steps::script(ui) }
                </section>
            }
        </>
    }
}

fn dependency(dependency: &Dependency, ui: &Ui) -> Html {
    html! {
        <li class={classes!(dependency.fails.then_some("fails"), (dependency.depth > 0).then_some("inner"))}
            style={format!("--depth: {}", dependency.depth)}>
            <code>{ &dependency.name }</code>
            if dependency.fails {
                <strong>{ ui.lang.pick(" ✕ fails", " ✕ 失败") }</strong>
            }
        </li>
    }
}
