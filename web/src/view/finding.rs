//! One finding: the verdict, then what to do, then why.

use whyfail_core::report::{Certainty, Evidence, Finding, Fix, Heading, State};
use yew::prelude::*;

use super::steps::{self, command, next_steps};
use super::{pictures, prose, sentence, show};
use crate::CATALOGUE;
use crate::state::Ui;

/// Characters of a quoted line that are shown before its marked part.
const LEAD_IN: usize = 40;

pub fn finding(finding: &Finding, first_failure: Option<String>, ui: &Ui) -> Html {
    let lang = ui.lang;
    let tone = match (finding.state, finding.certainty) {
        (State::Past, _) => "past",
        (_, Certainty::Confirmed) => "confirmed",
        _ => "likely",
    };
    let tags = finding.tags(lang).into_iter().chain(finding.location(lang));
    html! {
        <article class={classes!("card", "finding", tone)} key={finding.id.clone()} data-finding={finding.id.clone()}>
            <ul class="tags">
                { for tags.map(|tag| html! { <li>{ tag }</li> }) }
                <li class="id"><a href={CATALOGUE.entry(&finding.id, lang).map(|entry| format!("#cause/{}", entry.id))}>{ &finding.id }</a></li>
            </ul>
            <h2>{ sentence(&finding.title) }</h2>
            <p>{ prose(&finding.explanation) }</p>
            { first_failure.map(|first| html! { <p><b>{ lang.pick("First: ", "最早：") }</b>{ first }</p> }) }
            { finding.picture.as_ref().map(|picture| pictures::picture(picture, lang)) }
            { pictures::hosts(finding, ui) }
            { fixes(&finding.fixes, ui) }
            { next_steps(&finding.next, false, ui) }
            <h3>{ Heading::Evidence.word(lang) }</h3>
            { quotes(&finding.evidence, ui) }
            { pictures::chain(finding, ui) }
        </article>
    }
}

pub fn notice(notice: &Finding, ui: &Ui) -> Html {
    html! {
        <article class="notice" data-notice={notice.id.clone()}>
            <h2>{ sentence(&notice.title) }</h2>
            <p>{ prose(&notice.explanation) }</p>
            { quotes(&notice.evidence[..1], ui) }
            { fixes(&notice.fixes, ui) }
            { steps::list(&notice.next, false, ui) }
        </article>
    }
}

fn fixes(fixes: &[Fix], ui: &Ui) -> Html {
    let fix = |fix: &Fix| {
        html! {
            <li>
                <p>
                    { sentence(&fix.text) }
                    if let Some(cost) = &fix.cost {
                        { " " }<span class="cost">{ prose(cost) }</span>
                    }
                </p>
                { command(fix.to_copy(), ui) }
            </li>
        }
    };
    html! {
        if !fixes.is_empty() {
            <h3>{ Heading::Fix.word(ui.lang) }</h3>
            <ol class="steps">{ for fixes.iter().map(fix) }</ol>
        }
    }
}

pub fn quotes(evidence: &[Evidence], ui: &Ui) -> Html {
    let quote = |evidence: &Evidence| {
        let [before, marked, after] = evidence.split();
        let lead_in = before
            .char_indices()
            .nth_back(LEAD_IN)
            .map_or_else(|| before.to_owned(), |(at, _)| format!("…{}", &before[at..]));
        html! {
            <li>
                <button class="quote" onclick={show(&evidence.source, evidence.line, ui)}>
                    <span class="line">{ lead_in }<mark class={classes!(evidence.primary.then_some("primary"))}>{ marked }</mark>{ after }</span>
                    <span class="meaning"><span class="where">{ format!("{}:{}", evidence.source, evidence.line) }</span>{ " " }{ prose(&evidence.label) }</span>
                </button>
            </li>
        }
    };
    html! { <ul class="quotes">{ for evidence.iter().map(quote) }</ul> }
}
