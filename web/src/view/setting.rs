//! Lets the visitor correct the setting that commands are written for, and add site rules.

use yew::prelude::*;

use super::controls::{picker, select};
use crate::protocol::{Choices, Role};
use crate::state::{Action, Ui};

const INSTALLERS: [(&str, &str); 6] = [
    ("apt", "Debian, Ubuntu (apt)"),
    ("dnf", "Fedora, RHEL, openEuler (dnf)"),
    ("yum", "CentOS 7, Amazon Linux 2 (yum)"),
    ("zypper", "SUSE (zypper)"),
    ("apk", "Alpine (apk)"),
    ("pacman", "Arch Linux (pacman)"),
];

pub fn setting(choices: &Choices, ui: &Ui) -> Html {
    let lang = ui.lang;
    let choose = |change: fn(&mut Choices, String)| {
        let choices = choices.clone();
        ui.act.reform(move |value| {
            let mut choices = choices.clone();
            change(&mut choices, value);
            Action::Choose(choices)
        })
    };
    let field = |name: &'static str, label: &str, now: &str, options: &[(&str, &str)], change| {
        let unknown = ("", lang.pick("As the input shows", "根据输入判断"));
        let options = [&unknown].into_iter().chain(options).map(|&(value, text)| (value.into(), text.into()));
        html! { <label>{ label }{ select(name, label, now, options.collect(), choose(change)) }</label> }
    };
    let privileges = [("sudo", "sudo"), ("root", "root"), ("none", lang.pick("No root", "没有 root 权限"))];
    let pythons = [("pip", "pip"), ("uv", "uv"), ("conda", "conda")];
    let toggle = choose(|choices, _| choices.is_closed = !choices.is_closed).reform(|_: Event| String::new());
    html! {
        <details class="setting">
            <summary>{ lang.pick("Fit the commands to your machine", "让命令适配你的机器") }</summary>
            <div>
                { field("installer", lang.pick("System", "系统"), &choices.installer, &INSTALLERS, |it, value| it.installer = value) }
                { field("privilege", lang.pick("Rights", "权限"), &choices.privilege, &privileges, |it, value| it.privilege = value) }
                { field("python", "Python", &choices.python, &pythons, |it, value| it.python = value) }
                <label><input type="checkbox" name="closed" checked={choices.is_closed} onchange={toggle} />{ lang.pick("No network", "无法联网") }</label>
                { picker(Role::Rules, lang.pick("Add site rules", "添加站点规则"), ui) }
            </div>
        </details>
    }
}
