//! The viewer's bar: its file, the outline, find, and go to line.

use std::rc::Rc;

use web_sys::HtmlInputElement;
use whyfail_core::Report;
use whyfail_core::report::Evidence;
use yew::prelude::*;

use super::controls::select;
use super::line_count;
use crate::protocol::{Request, Source};
use crate::state::{Action, Focus, Ui};

/// A list offers this many files, besides those that hold evidence, and this many parts.
const MAX_LISTED: usize = 500;

#[derive(Properties, PartialEq)]
pub struct LogToolsProps {
    pub sources: Rc<Vec<Source>>,
    /// The one that is open.
    pub index: usize,
    pub report: Option<Rc<Report>>,
    pub focus: Focus,
    pub ui: Ui,
}

pub fn evidence_of(report: Option<&Report>) -> impl Iterator<Item = &Evidence> {
    report.into_iter().flat_map(|report| {
        let findings = report.findings.iter().chain(&report.notices).flat_map(|finding| &finding.evidence);
        let symptoms = report.findings.iter().flat_map(|finding| &finding.explains).flat_map(|it| &it.evidence);
        findings.chain(symptoms).chain(report.ending.iter().flat_map(|ending| &ending.evidence))
    })
}

#[component]
pub fn LogTools(LogToolsProps { sources, index, report, focus, ui }: &LogToolsProps) -> Html {
    let (source, lang) = (&sources[*index], ui.lang);
    let first_evidence =
        |report: Option<&Report>, name: &str| Some(evidence_of(report).find(|it| it.source == name)?.line);
    let is_listed = |&(at, it): &(usize, &Source)| {
        at < MAX_LISTED || at == *index || first_evidence(report.as_deref(), &it.name).is_some()
    };
    let files =
        sources.iter().enumerate().filter(is_listed).map(|(_, it)| (it.name.clone(), it.name.clone())).collect();
    let open = {
        let report = report.clone();
        ui.act.reform(move |source: String| Action::Show {
            line: first_evidence(report.as_deref(), &source).unwrap_or(1),
            source,
        })
    };
    let go = {
        let (name, lines) = (source.name.clone(), source.lines);
        ui.act.reform(move |line: String| Action::Show {
            source: name.clone(),
            line: line.trim().parse().unwrap_or(1).clamp(1, lines.max(1)),
        })
    };
    let find = {
        let (source, focus) = (source.name.clone(), focus.clone());
        ui.act.reform(move |text: String| {
            let is_again = focus.sought.as_ref().is_some_and(|(sought, _)| *sought == text);
            Action::Send(Request::Find { source: source.clone(), text, after: if is_again { focus.line } else { 0 } })
        })
    };

    let boot = lang.pick("Boot: ", "启动：");
    let landmarks = source.outline.iter().take(MAX_LISTED);
    let mut outline: Vec<(u64, String)> =
        landmarks.map(|it| (it.line, format!("{}{}", if it.is_boot { boot } else { "" }, it.heading))).collect();
    if let Some(ending) = report.as_ref().and_then(|report| report.ending.as_ref()) {
        let last = ending.evidence.iter().find(|it| it.source == source.name);
        outline.extend(last.map(|it| (it.line, format!("{}{}", lang.pick("Ending: ", "结束："), ending.text))));
    }
    outline.sort();
    let (label, has_outline) = (lang.pick("Outline", "大纲"), outline.len() > 1);
    let parts = outline.into_iter().map(|(line, text)| (line.to_string(), format!("{line}  {text}")));
    let parts = [(String::new(), label.to_owned())].into_iter().chain(parts).collect();
    html! {
        <div class="log-tools">
            { select("source", lang.pick("File", "文件"), &source.name, files, open) }
            <span class="hint">{ line_count(source.lines, lang) }</span>
            { has_outline.then(|| select("outline", label, &focus.line.to_string(), parts, go.clone())) }
            { field("find", lang.pick("Find", "查找"), find) }
            { field("line", lang.pick("Line", "行号"), go) }
            if let Some((_, false)) = focus.sought {
                <span class="hint" role="status">{ lang.pick("Not found", "未找到") }</span>
            }
        </div>
    }
}

/// A box whose text is taken on Enter.
fn field(name: &'static str, label: &'static str, take: Callback<String>) -> Html {
    let on_key = move |event: KeyboardEvent| {
        let text = event.target_unchecked_into::<HtmlInputElement>().value();
        if event.key() == "Enter" && !event.is_composing() && !text.is_empty() {
            take.emit(text);
        }
    };
    html! {
        <input {name} placeholder={label} aria-label={label} enterkeyhint="go" spellcheck="false" autocomplete="off" onkeydown={on_key} />
    }
}
