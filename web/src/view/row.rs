//! One line in the log viewer, with its evidence marked.

use std::ops::Range;

use whyfail_core::report::Evidence;
use yew::prelude::*;

use super::prose;

/// A longer line is drawn only around its marks, or it would fill the viewer.
const LINE_BYTES: usize = 700;
const LEAD_IN_BYTES: usize = 200;

/// `sought` is the text that the visitor looked for.
pub fn row(number: u64, text: &str, evidence: &[&Evidence], is_focused: bool, sought: Option<&str>) -> Html {
    let found =
        sought.and_then(|it| text.to_ascii_lowercase().find(&it.to_ascii_lowercase()).map(|at| at..at + it.len()));
    let quoted = evidence.iter().filter_map(|it| Some((place_of(it, text)?, if it.primary { "primary" } else { "" })));
    let mut marks: Vec<(Range<usize>, &'static str)> =
        found.map(|at| (at, "sought")).into_iter().chain(quoted).collect();
    let is_unplaced = marks.is_empty();
    let first = marks.first().filter(|_| text.len() > LINE_BYTES).map_or(0, |(range, _)| range.start);
    let start = text.floor_char_boundary(first.saturating_sub(LEAD_IN_BYTES));
    let end = text.floor_char_boundary(start + LINE_BYTES);
    marks.sort_by_key(|(range, _)| range.start);

    let (mut pieces, mut at) = (Vec::new(), start);
    for (range, class) in marks {
        let range = range.start.clamp(at, end)..range.end.clamp(at, end);
        if !range.is_empty() {
            pieces.push(html! { <>{ &text[at..range.start] }<mark {class}>{ &text[range.clone()] }</mark></> });
            at = range.end;
        }
    }
    let mut labels: Vec<&str> = evidence.iter().map(|it| it.label.as_str()).filter(|label| !label.is_empty()).collect();
    labels.dedup();
    let tone = if evidence.iter().any(|it| it.primary) { "culprit" } else { "context" };
    html! {
        <div class={classes!("row", evidence.first().map(|_| tone), is_focused.then_some("focused"))} data-line={number.to_string()}>
            <span class="number">{ number }</span>
            <span class="text">
                { (start > 0).then_some("… ") }{ for pieces }{ &text[at..end] }{ (end < text.len()).then_some(" …") }
                // The message was read through escapes or markup, or lies past the part that is shown.
                if let Some(evidence) = evidence.first().filter(|_| is_unplaced) {
                    <span class="label"><mark class={classes!(evidence.primary.then_some("primary"))}>{ evidence.split()[1] }</mark></span>
                }
                { for labels.into_iter().map(|label| html! { <span class="label">{ prose(label) }</span> }) }
            </span>
        </div>
    }
}

/// Evidence quotes the line after cleaning, so its span is looked for in the line as it was given.
fn place_of(evidence: &Evidence, text: &str) -> Option<Range<usize>> {
    let [before, marked, _] = evidence.split();
    let start = text.find(&evidence.text).map(|at| at + before.len()).or_else(|| text.find(marked))?;
    Some(start..start + marked.len())
}
