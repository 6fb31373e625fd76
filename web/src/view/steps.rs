//! The next steps, in a form that a visitor can take without the whyfail program.

use whyfail_core::bundle::SCRIPT;
use whyfail_core::report::Step;
use yew::prelude::*;

use super::controls::{AddOutput, CopyButton};
use super::sentence;
use crate::browser;
use crate::state::Ui;

const SCRIPT_NAME: &str = "whyfail-collect.sh";

#[derive(PartialEq)]
enum Way {
    /// Its text says it all.
    Text,
    Run(String),
    /// The page itself does this with a file.
    AddFile,
    /// Only the program could do it, and the collecting script comes nearest.
    Collect,
}

/// A visitor pastes what a command prints into the page, instead of piping it into whyfail.
fn way(step: &Step) -> Way {
    let Some(command) = step.command.as_deref() else { return Way::Text };
    let command = command.split_once(" | whyfail").map_or(command, |(source, _)| source);
    let Some((setting, arguments)) = command.split_once("whyfail ") else { return Way::Run(command.to_owned()) };
    match arguments.split_once(' ').unwrap_or((arguments, "")) {
        ("run", _) if step.text.contains("whyfail") => Way::Collect,
        ("run", "-- COMMAND") if setting.is_empty() => Way::Text,
        ("run", rest) => Way::Run(format!("{setting}{}", rest.trim_start_matches("-- "))),
        ("hang", process) => Way::Run(format!("{setting}gdb -q -batch -p {process} -ex 'thread apply all bt'")),
        ("health" | "collect", _) => Way::Collect,
        ("explain", _) => Way::Text,
        _ if setting.is_empty() => Way::AddFile,
        _ => Way::Run(command.to_owned()),
    }
}

/// `offers_script` adds the collecting script even if no step asks for it.
pub fn next_steps(steps: &[Step], offers_script: bool, ui: &Ui) -> Html {
    html! {
        if !steps.is_empty() {
            <h3>{ ui.lang.pick("Run this next", "下一步运行") }</h3>
            { list(steps, offers_script, ui) }
            <AddOutput ui={ui.clone()} />
        }
    }
}

pub fn list(steps: &[Step], offers_script: bool, ui: &Ui) -> Html {
    let step = |step: &Step| {
        let how = match way(step) {
            Way::Collect => return Html::default(),
            Way::Text => Html::default(),
            Way::Run(text) => command(Some(&text), ui),
            Way::AddFile => {
                html! { <p class="hint">{ ui.lang.pick("Drop the files on this page.", "把文件拖到本页面即可。") }</p> }
            }
        };
        html! { <li><p>{ sentence(&step.text) }</p>{ how }</li> }
    };
    html! {
        <ul class="steps">
            { for steps.iter().map(step) }
            if offers_script || steps.iter().any(|step| way(step) == Way::Collect) {
                <li>{ script(ui) }</li>
            }
        </ul>
    }
}

pub fn script(ui: &Ui) -> Html {
    html! {
        <>
            <p>
                { ui.lang.pick(
                    "Gather the machine's facts with a shell script that only reads, and drop machine.txt on this page. ",
                    "用一个只读的 shell 脚本收集该机器的信息，再把 machine.txt 拖到本页面。",
                ) }
                <button class="script" onclick={|_| drop(browser::save(SCRIPT_NAME, SCRIPT))}>{ ui.lang.pick("Save the script", "保存脚本") }</button>
            </p>
            { command(Some(&format!("sh {SCRIPT_NAME} > machine.txt")), ui) }
        </>
    }
}

pub fn command(command: Option<&str>, ui: &Ui) -> Html {
    html! {
        if let Some(command) = command {
            <div class="command">
                <code>{ command }</code>
                <CopyButton text={command.to_owned()} label={ui.lang.pick("Copy", "复制")} lang={ui.lang} />
            </div>
        }
    }
}
