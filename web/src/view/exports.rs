//! The bar above the findings, with the ways to take the report along.

use std::rc::Rc;

use whyfail_core::{Lang, Replacement, Report};
use yew::prelude::*;

use super::controls::CopyButton;
use crate::browser;
use crate::protocol::Shareable;

#[derive(Properties, PartialEq)]
pub struct ExportsProps {
    pub report: Rc<Report>,
    pub shareable: Rc<Shareable>,
    pub lang: Lang,
}

#[component]
pub fn Exports(ExportsProps { report, shareable, lang }: &ExportsProps) -> Html {
    let (lang, saved) = (*lang, report.clone());
    let save =
        move |_| drop(serde_json::to_string_pretty(&*saved).map(|json| browser::save("whyfail.json", &(json + "\n"))));
    let count = match report.findings.len() {
        0 => lang.pick("No finding", "没有发现").to_owned(),
        1 => lang.pick("1 finding", "1 项发现").to_owned(),
        count => lang.pick(format!("{count} findings"), format!("{count} 项发现")),
    };
    let (is_open, failed) = (use_state(|| false), use_state(|| None::<Rc<Shareable>>));
    let on_copy = {
        let (is_open, failed, shareable) = (is_open.clone(), failed.clone(), shareable.clone());
        move |is_copied: bool| {
            is_open.set(true);
            failed.set((!is_copied).then(|| shareable.clone()));
        }
    };
    let toggle = {
        let is_open = is_open.clone();
        move |_| is_open.set(!*is_open)
    };
    html! {
        <div class="exports">
            <span class="minor">{ count }</span>
            <button id="preview" class="quiet" aria-expanded={is_open.to_string()} onclick={toggle}>{ lang.pick("Preview", "预览") }</button>
            <CopyButton text={shareable.markdown.clone()} label={lang.pick("Copy as Markdown", "复制为 Markdown")} {lang} {on_copy} />
            <button id="save" onclick={save}>{ lang.pick("Save as JSON", "保存为 JSON") }</button>
            if *is_open {
                { preview(shareable, failed.as_ref() == Some(shareable), lang) }
            }
        </div>
    }
}

fn preview(Shareable { markdown, replaced }: &Shareable, has_failed: bool, lang: Lang) -> Html {
    let headline = match replaced[..] {
        _ if has_failed => lang
            .pick("The browser refused to copy. Select this text instead.", "浏览器拒绝了复制，请手动选取下面的文本。"),
        [] => lang.pick("No personal detail was recognised in this text.", "下面的文本中没有识别出个人信息。"),
        _ => lang.pick("These details are replaced in this text.", "下面的文本中，以下信息已被替换。"),
    };
    let row = |replacement: &Replacement| {
        html! { <li><code>{ &replacement.original }</code>{ " → " }<code>{ &replacement.pseudonym }</code></li> }
    };
    html! {
        <div class="card replaced">
            <p role="status"><strong>{ headline }</strong>{ lang.pick(" Read it before you post it.", "发布前请再读一遍。") }</p>
            <ul>{ for replaced.iter().map(row) }</ul>
            <textarea readonly=true rows="10" spellcheck="false" aria-label="Markdown" value={markdown.clone()} />
        </div>
    }
}
