//! The report beside its log.

use std::rc::Rc;

use web_sys::Element;
use whyfail_core::Report;
use whyfail_core::report::Limit;
use yew::prelude::*;

use super::exports::Exports;
use super::finding::{finding, notice, quotes};
use super::log::Log;
use super::setting::setting;
use super::steps::next_steps;
use super::{check, pictures, prose, sentence};
use crate::protocol::{Answer, Choices};
use crate::state::{PageState, Ui};

pub fn results(state: &PageState, ui: &Ui) -> Html {
    // Always present, as screen readers announce only changes inside a region that they already know.
    let announcement = state.answer.as_ref().and_then(|answer| {
        let report = answer.report.as_ref()?;
        Some(
            report
                .findings
                .first()
                .map_or_else(|| nothing_found(answer, report).0, |first| &first.title)
                .replace('`', ""),
        )
    });
    html! {
        <>
            <p class="unseen" role="status">{ announcement }</p>
            if let Some(answer) = &state.answer {
                <Verdicts answer={answer.clone()} choices={state.choices.clone()} is_stale={state.is_waiting()} ui={ui.clone()} />
                if !answer.sources.is_empty() {
                    <Log answer={answer.clone()} excerpt={state.excerpt.clone()} focus={state.focus.clone()} ui={ui.clone()} />
                }
            } else if state.is_waiting() {
                <p class="verdicts waiting">{ ui.lang.pick("Reading…", "正在读取……") }</p>
            }
        </>
    }
}

#[derive(Properties, PartialEq)]
struct VerdictsProps {
    answer: Rc<Answer>,
    choices: Choices,
    /// Whether there is an input or a choice that the answer does not know of yet.
    is_stale: bool,
    ui: Ui,
}

#[component]
fn Verdicts(VerdictsProps { answer, choices, is_stale, ui }: &VerdictsProps) -> Html {
    let node = use_node_ref();
    let pane = node.clone();
    // New evidence may change the verdict, which stands far above the box that took it.
    use_effect_with(answer.question.inputs.clone(), move |_| {
        if let Some(pane) = pane.cast::<Element>() {
            pane.set_scroll_top(0);
            if pane.get_bounding_client_rect().top() < 0.0 {
                pane.scroll_into_view();
            }
        }
    });
    html! {
        <section ref={node} class="verdicts" aria-busy={is_stale.to_string()} aria-label={ui.lang.pick("Diagnosis", "诊断结果")}>
            { answer.check.as_ref().map(|it| check::target(it, choices, ui)) }
            if let Some(report) = &answer.report {
                <Exports report={report.clone()} shareable={answer.shareable.clone()} lang={ui.lang} />
                { setting(choices, ui) }
                { cards(answer, report, ui) }
            }
            { answer.check.as_ref().map(|it| check::details(it, ui)) }
        </section>
    }
}

fn nothing_found<'a>(answer: &'a Answer, report: &'a Report) -> (&'a str, String) {
    let headline = answer.check.as_ref().and_then(|check| check.all_clear.as_deref());
    headline.zip(report.summary.clone()).unwrap_or_else(|| report.nothing_found())
}

fn cards(answer: &Answer, report: &Report, ui: &Ui) -> Html {
    let lang = ui.lang;
    let (headline, detail) = nothing_found(answer, report);
    let count = report.notices.len();
    let limits = |is_damage: bool| -> Html {
        let note = |limit: &Limit| html! { <p class="problem">{ format!("{}:{}: ", limit.source, limit.line) }{ prose(&limit.text) }</p> };
        answer.limits.iter().filter(|limit| limit.kind.is_damage() == is_damage).map(note).collect()
    };
    html! {
        <>
            { limits(true) }
            <>{ for report.findings.iter().map(|found| finding(found, report.first_failure(found), ui)) }</>
            if report.findings.is_empty() {
                <article class="card nothing">
                    <h2>{ sentence(headline) }</h2>
                    { report.ending_to_show().map(|ending| quotes(&ending.evidence, ui)) }
                    <p>{ prose(&detail) }</p>
                    { next_steps(&report.next, true, ui) }
                </article>
            } else if let Some(ending) = report.ending_to_show() {
                <article class="card ending">
                    <h2>{ sentence(ending.kind.headline(lang)) }</h2>
                    { quotes(&ending.evidence, ui) }
                </article>
            }
            { pictures::timeline(&report.timeline, ui) }
            if count > 0 {
                // A warning against harmful advice must not be folded away with the harmless lines.
                <details class="card notices" open={report.notices.iter().any(|notice| !notice.fixes.is_empty())}>
                    <summary>{ lang.pick(format!("Notes on other lines ({count})"), format!("关于其他行的提示（{count}）")) }</summary>
                    { for report.notices.iter().map(|found| notice(found, ui)) }
                </details>
            }
            { limits(false) }
        </>
    }
}
