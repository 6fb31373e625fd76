//! The log viewer. It draws one screenful, whatever the size of the log.
//!
//! An empty, tall element gives the scroll bar its range, and the position in that range chooses the first line drawn.
//! Lines may therefore wrap, and no browser's limit on an element's height is met.

use std::rc::Rc;

use web_sys::{HtmlElement, ScrollIntoViewOptions, ScrollLogicalPosition};
use whyfail_core::report::Evidence;
use yew::prelude::*;

use super::log_tools::{LogTools, evidence_of};
use super::row::row;
use crate::protocol::{Answer, Excerpt, Request};
use crate::state::{Action, Focus, Ui};

const PIXELS_PER_LINE: u64 = 20;
const TALLEST: u64 = 6_000_000;
const LINES_DRAWN: usize = 90;
const PAGE_LINES: i64 = 10;

/// Lines shown above the one in focus.
const LINES_ABOVE: u64 = 4;

#[derive(Properties, PartialEq)]
pub struct LogProps {
    /// It must have a source.
    pub answer: Rc<Answer>,
    pub excerpt: Rc<Excerpt>,
    pub focus: Focus,
    pub ui: Ui,
}

/// The scroll bar's range in pixels.
fn range(lines: u64) -> u64 {
    (lines.saturating_sub(1) * PIXELS_PER_LINE).min(TALLEST)
}

fn line_at(pixels: u64, lines: u64) -> u64 {
    1 + (pixels * lines.saturating_sub(1)).checked_div(range(lines)).unwrap_or(0).min(lines.saturating_sub(1))
}

fn pixels_at(line: u64, lines: u64) -> u64 {
    ((line - 1) * range(lines)).checked_div(lines.saturating_sub(1)).unwrap_or(0)
}

fn opening_line(focus: &Focus, lines: u64) -> u64 {
    focus.line.saturating_sub(LINES_ABOVE).clamp(1, lines.max(1))
}

fn lines_moved_by(key: &str) -> i64 {
    match key {
        "ArrowDown" => 1,
        "ArrowUp" => -1,
        "PageDown" => PAGE_LINES,
        "PageUp" => -PAGE_LINES,
        _ => 0,
    }
}

#[component]
pub fn Log(LogProps { answer, excerpt, focus, ui }: &LogProps) -> Html {
    let index = answer.sources.iter().position(|source| source.name == focus.source).unwrap_or(0);
    let (name, lines) = (&answer.sources[index].name, answer.sources[index].lines);
    let (scroller, first) = (use_node_ref(), use_state_eq(|| 1));

    use_effect_with((focus.turn, name.clone()), {
        let (scroller, first, focus) = (scroller.clone(), first.clone(), focus.clone());
        move |_| {
            let line = opening_line(&focus, lines);
            first.set(line);
            if let Some(scroller) = scroller.cast::<HtmlElement>() {
                scroller.set_scroll_top(pixels_at(line, lines) as i32);
                if focus.is_asked {
                    let options = ScrollIntoViewOptions::new();
                    options.set_block(ScrollLogicalPosition::Nearest);
                    scroller.scroll_into_view_with_scroll_into_view_options(&options);
                }
            }
        }
    });
    // Long lines above the one in focus can push it out of sight, which shows only once they are drawn.
    let is_drawn = excerpt.source == *name && excerpt.first == opening_line(focus, lines);
    let settled_turn = use_mut_ref(|| 0);
    use_effect_with((focus.clone(), is_drawn), {
        let (scroller, first) = (scroller.clone(), first.clone());
        move |(focus, is_drawn)| {
            if *is_drawn
                && settled_turn.replace(focus.turn) != focus.turn
                && let Some(scroller) = scroller.cast::<HtmlElement>()
                && let Ok(Some(row)) = scroller.query_selector(".focused")
                && row.get_bounding_client_rect().bottom() > scroller.get_bounding_client_rect().bottom()
            {
                first.set(focus.line);
                scroller.set_scroll_top(pixels_at(focus.line, lines) as i32);
            }
        }
    });
    let act = ui.act.clone();
    use_effect_with((name.clone(), *first, answer.question.clone()), move |(source, first, _)| {
        act.emit(Action::Send(Request::Lines { source: source.clone(), first: *first, count: LINES_DRAWN }))
    });
    let on_scroll = {
        let first = first.clone();
        move |event: Event| {
            let pixels = event.target_unchecked_into::<HtmlElement>().scroll_top().max(0) as u64;
            // In a huge log one pixel spans several lines; the scroll event that a jump causes must not move the view again.
            if pixels.abs_diff(pixels_at(*first, lines)) > 1 {
                first.set(line_at(pixels, lines));
            }
        }
    };

    // Where a pixel spans several lines, the browser's own steps would skip some of them.
    let step = {
        let (scroller, first) = (scroller.clone(), first.clone());
        move |event: &Event, by: i64| {
            if let Some(scroller) = scroller.cast::<HtmlElement>().filter(|_| range(lines) == TALLEST && by != 0) {
                let line = first.saturating_add_signed(by).clamp(1, lines);
                event.prevent_default();
                first.set(line);
                scroller.set_scroll_top(pixels_at(line, lines) as i32);
            }
        }
    };
    let on_wheel = {
        let step = step.clone();
        move |event: WheelEvent| {
            let by = event.delta_y() / PIXELS_PER_LINE as f64;
            step(&event, by.abs().ceil().copysign(by) as i64);
        }
    };
    let on_key = move |event: KeyboardEvent| step(&event, lines_moved_by(&event.key()));

    let evidence: Vec<&Evidence> = evidence_of(answer.report.as_deref()).filter(|it| it.source == *name).collect();
    let draw = |(number, text): (u64, &String)| {
        let on_line: Vec<&Evidence> = evidence.iter().copied().filter(|it| it.line == number).collect();
        let is_focused = focus.source == *name && focus.line == number;
        row(number, text, &on_line, is_focused, focus.sought.as_ref().map(|(text, _)| text.as_str()))
    };
    // The quotes lead to the same lines, so the keyboard passes these over.
    let mark = |evidence: &&Evidence| {
        let top = format!("top: {}%", (evidence.line - 1).min(lines) * 100 / lines.max(1));
        html! { <span class={if evidence.primary { "culprit" } else { "context" }} style={top} onclick={super::show(name, evidence.line, ui)} /> }
    };
    html! {
        <section class="log" style={format!("--lines: {lines}")} aria-label={ui.lang.pick("Log", "日志")}>
            <LogTools sources={answer.sources.clone()} {index} report={answer.report.clone()} focus={focus.clone()} ui={ui.clone()} />
            <div class="scroller" ref={scroller} onscroll={on_scroll} onwheel={on_wheel} onkeydown={on_key}
                tabindex="0" role="group" aria-label={name.clone()}>
                <div class="screen" style={format!("--digits: {}", lines.to_string().len())}>
                    if excerpt.source == *name {
                        { for (excerpt.first..).zip(excerpt.lines.iter().flatten()).map(draw) }
                        if excerpt.lines.is_none() {
                            <p class="problem">{ ui.lang.pick(
                                "The file has changed since it was added. Remove it, and add it again to see its lines.",
                                "该文件在添加之后已被改动。请移除后重新添加，才能查看内容。",
                            ) }</p>
                        }
                    }
                </div>
                <div style={format!("height: {}px", range(lines))} />
            </div>
            <div class="marks" aria-hidden="true">{ for evidence.iter().map(mark) }</div>
        </section>
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scroll_bar_reaches_both_ends_of_any_log() {
        for lines in [1, 2, 500, 30_000_000] {
            assert_eq!((line_at(0, lines), line_at(range(lines), lines)), (1, lines));
            assert_eq!(pixels_at(lines, lines), range(lines));
        }
    }
}
