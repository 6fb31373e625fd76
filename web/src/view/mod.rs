//! The page's markup. Text from a log only ever becomes a text node.

mod catalogue;
mod check;
mod complaint;
mod controls;
mod exports;
mod finding;
mod intake;
mod log;
mod log_tools;
mod pictures;
mod results;
mod row;
mod setting;
mod steps;

use pulldown_cmark::html::push_html;
use pulldown_cmark::{Event, Parser};
use whyfail_core::Lang;
use yew::prelude::*;

use crate::state::{Action, PageState, Ui};
use crate::{CATALOGUE, browser};
use catalogue::{Catalogue, Cause};

/// Names that start some of the catalogue's texts, and keep their case.
const NAMES: &[&str] = &["conda", "cudart", "glibc", "musl", "nouveau", "nvcc", "pip", "uv", "whyfail"];

pub fn page(state: &PageState, ui: &Ui) -> Html {
    let (lang, hash) = (ui.lang, browser::hash());
    let reference = match hash.strip_prefix("#cause/") {
        Some(id) => Some(html! { <Cause id={id.to_owned()} {lang} /> }),
        None => (hash == "#catalogue").then(|| html! { <Catalogue search={state.search.clone()} ui={ui.clone()} /> }),
    };
    let title = match hash.strip_prefix("#cause/") {
        Some(id) => CATALOGUE.entry(id, lang).map(|entry| entry.name.replace('`', "")),
        None => reference.as_ref().map(|_| lang.pick("Catalogue", "原因目录").to_owned()),
    };
    gloo::utils::document().set_title(&title.map_or("whyfail".into(), |title| title + " · whyfail"));
    html! {
        <>
            { header(state, reference.is_some(), ui) }
            <main>
                // Hidden, not removed, so that a look at the catalogue loses nothing.
                <div class={if state.inputs.list.is_empty() { "welcome" } else { "workspace" }} hidden={reference.is_some()}>
                    { intake::intake(state, ui) }
                    { results::results(state, ui) }
                </div>
                { reference.unwrap_or_default() }
            </main>
            if state.is_dragging {
                <div class="drop-veil">{ lang.pick("Drop files or folders to add them", "松开即可添加文件或文件夹") }</div>
            }
        </>
    }
}

fn header(state: &PageState, is_in_catalogue: bool, ui: &Ui) -> Html {
    let (lang, is_dark) = (ui.lang, state.is_dark);
    let current = |is_current: bool| is_current.then_some("page");
    let theme =
        if is_dark { lang.pick("Light theme", "浅色主题") } else { lang.pick("Dark theme", "深色主题") };
    html! {
        <header class="top">
            <a class="brand" href="#"><span class="logo" aria-hidden="true">{ "?" }</span>{ "whyfail" }</a>
            <nav>
                <a href="#" aria-current={current(!is_in_catalogue)}>{ lang.pick("Diagnose", "诊断") }</a>
                <a href="#catalogue" aria-current={current(is_in_catalogue)}>{ lang.pick("Catalogue", "原因目录") }</a>
            </nav>
            <span class="offline wide-only">{ lang.pick("Runs in your browser; sends nothing", "在浏览器本地运行，不发送任何内容") }</span>
            <button class="quiet" id="language" lang={lang.pick("zh-Hans", "en")}
                onclick={ui.act.reform(move |_| Action::SetLang(lang.pick(Lang::Zh, Lang::En)))}>
                { lang.pick("中文", "English") }
            </button>
            <button class="quiet" id="theme" aria-label={theme} title={theme} onclick={ui.act.reform(move |_| Action::SetDark(!is_dark))}>
                <span class="half-moon" aria-hidden="true" />
            </button>
        </header>
    }
}

/// A report's text, with what stands between backticks set as code.
fn prose(text: &str) -> Html {
    let part = |(index, part): (usize, &str)| {
        if index % 2 == 1 {
            html! { <code>{ part }</code> }
        } else {
            html! { { part } }
        }
    };
    text.split('`').enumerate().map(part).collect()
}

/// Report texts start in lower case, to follow a heading in a terminal.
fn sentence(text: &str) -> Html {
    let first_word = text.split([' ', ',']).next().unwrap_or_default();
    let is_ordinary_word = first_word.chars().all(|c| c.is_ascii_lowercase() || c == '\'')
        && !NAMES.contains(&first_word)
        // In a Chinese sentence, every Latin word is a name.
        && !text.chars().any(|c| ('一'..='鿿').contains(&c));
    match text.split_at_checked(1).filter(|_| is_ordinary_word) {
        Some((initial, rest)) => prose(&(initial.to_ascii_uppercase() + rest)),
        None => prose(text),
    }
}

/// Only whyfail's own Markdown comes here, and even in that HTML stays text.
fn markdown(text: &str, lang: Lang) -> Html {
    let events = Parser::new(text).map(|event| match event {
        Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
        Event::SoftBreak => Event::Text(lang.pick(" ", "").into()),
        other => other,
    });
    let mut rendered = String::new();
    push_html(&mut rendered, events);
    Html::from_html_unchecked(format!("<div>{rendered}</div>").into())
}

fn line_count(lines: u64, lang: Lang) -> String {
    grouped(lines) + lang.pick(if lines == 1 { " line" } else { " lines" }, " 行")
}

/// With a comma between thousands, as both languages write them.
fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn show(source: &str, line: u64, ui: &Ui) -> Callback<MouseEvent> {
    let source = source.to_owned();
    ui.act.reform(move |_| Action::Show { source: source.clone(), line })
}
