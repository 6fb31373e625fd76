//! The paste box, the examples, and the files that were added.

use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, HtmlTextAreaElement};
use whyfail_core::Lang;
use yew::prelude::*;

use super::complaint::complaint;
use super::controls::picker;
use super::{line_count, prose};
use crate::inputs::{Input, Reading};
use crate::protocol::{ReadOutcome, Role};
use crate::state::{Action, BOX_BYTES, PageState, Ui};

/// Further problems of one input are only counted.
const MAX_COMPLAINTS: usize = 5;

const EXAMPLES: [(&str, &str); 5] = [
    ("glibc", include_str!("../../../examples/glibc.log")),
    ("AVX2", include_str!("../../../examples/avx2.log")),
    ("NVLink", include_str!("../../../examples/nvlink.log")),
    ("NVSwitch", include_str!("../../../examples/trunk.log")),
    ("cuDNN", include_str!("../../../examples/cudnn.log")),
];

pub fn intake(state: &PageState, ui: &Ui) -> Html {
    let lang = ui.lang;
    let (inputs, is_empty) = (&state.inputs.list, state.inputs.list.is_empty());
    // An example replaces everything, so none is offered where that would lose the visitor's own input.
    let offers_examples = is_empty || state.is_example;
    let example = |(name, text): (&'static str, &'static str)| {
        html! { <button class="pill" aria-pressed={(state.paste == text).to_string()} onclick={ui.act.reform(move |_| Action::StartOver(text))}>{ name }</button> }
    };
    html! {
        <section class="intake">
            <div class={classes!("hero", (!is_empty).then_some("unseen"))}>
                <h1>{ lang.pick("Paste a log. See why it failed.", "粘贴日志，找出失败原因") }</h1>
                <p>{ lang.pick(
                    "The root cause, its proof and the fix for crashes, loader errors and GPU faults on Linux.",
                    "针对 Linux 上的崩溃、动态库错误和 GPU 故障，给出根因、证据和修复方法。",
                ) }</p>
            </div>
            <div class="paste-box">
                <PasteBox text={state.paste.clone()} {is_empty} is_example={state.is_example} ui={ui.clone()} />
                <div class="paste-tools">
                    { picker(Role::File, lang.pick("Add files", "添加文件"), ui) }
                    { picker(Role::Folder, lang.pick("Add a folder", "添加文件夹"), ui) }
                    if is_empty {
                        <span class="hint wide-only">{ lang.pick("or drop logs, archives, wheels", "或拖入日志、压缩包、wheel") }</span>
                    }
                    if offers_examples {
                        <span class="examples" role="group" aria-label={lang.pick("Examples", "示例")}>
                            <span class="hint">{ lang.pick("Try", "示例") }</span>
                            { for EXAMPLES.map(example) }
                        </span>
                    }
                    if !is_empty {
                        <button class="quiet" id="clear" onclick={ui.act.reform(|_| Action::StartOver(""))}>{ lang.pick("Clear", "清空") }</button>
                    }
                </div>
            </div>
            <div role="alert">
                { for inputs.iter().flat_map(|input| complaints(input, lang)).map(|text| html! { <p class="problem">{ prose(&text) }</p> }) }
                if let Some(crash) = &state.crash {
                    <p class="problem">{ lang.pick("The analysis stopped. Remove an input to try the others again. ", "分析意外中止。移除某个输入后，会重新分析其余输入。") }{ crash }</p>
                }
            </div>
            <ul class="inputs">{ for inputs.iter().filter(|input| !input.is_paste).map(|input| added(input, ui)) }</ul>
            if is_empty {
                <p class="privacy">
                    <strong>{ lang.pick("Nothing leaves your browser. ", "任何内容都不会离开浏览器。") }</strong>
                    { lang.pick(
                        "This page cannot open a connection and stores nothing. Save it, and it works offline.",
                        "本页面无法发起网络连接，也不保存任何内容；另存后可离线使用。",
                    ) }
                </p>
                { topics(lang) }
            }
        </section>
    }
}

/// What the catalogue covers, in the words that a visitor has just seen in an error.
fn topics(lang: Lang) -> Html {
    let topics = [
        (lang.pick("It will not start", "无法启动"), "GLIBC_2.34 not found\nundefined symbol\nIllegal instruction"),
        (lang.pick("It crashed", "运行中崩溃"), "Segmentation fault\ndouble free or corruption\nKilled"),
        (lang.pick("The GPU job failed", "GPU 任务失败"), "CUDA error, cuDNN status\nNCCL timeout\nXid 79, NVLink"),
    ];
    html! {
        <ul class="topics">
            { for topics.map(|(topic, errors)| html! { <li><strong>{ topic }</strong><span lang="en">{ errors }</span></li> }) }
        </ul>
    }
}

#[derive(Properties, PartialEq)]
struct PasteBoxProps {
    text: AttrValue,
    /// Whether the page has no input of any kind.
    is_empty: bool,
    is_example: bool,
    ui: Ui,
}

#[component]
fn PasteBox(PasteBoxProps { text, is_empty, is_example, ui }: &PasteBoxProps) -> Html {
    let node = use_node_ref();
    let area = node.clone();
    use_effect_with(*is_empty, move |&is_empty| {
        drop(area.cast::<HtmlTextAreaElement>().filter(|_| is_empty).map(|area| area.focus()));
    });
    let invitation = ui.lang.pick(
        "Paste anything, mixed as it comes:\n\n  an error message or a traceback\n  dmesg, journalctl\n  gdb, ldd, readelf, nm\n  nvidia-smi, lscpu, pip list",
        "直接粘贴即可，各种输出可以混在一起：\n\n  报错信息或 traceback\n  dmesg、journalctl\n  gdb、ldd、readelf、nm\n  nvidia-smi、lscpu、pip list",
    );
    let placeholder =
        if *is_empty { invitation } else { ui.lang.pick("Paste more output here", "在此粘贴更多输出") };
    let (act, is_example) = (ui.act.clone(), *is_example);
    let on_paste = move |event| prepare_paste(&event, is_example, &act).unwrap_or(());
    // Spell checkers may send text away, and autocompletion stores it.
    html! {
        <textarea ref={node} value={text} {placeholder} aria-label={ui.lang.pick("Log to diagnose", "要诊断的日志")}
            spellcheck="false" autocomplete="off" autocapitalize="off" wrap="off" onpaste={on_paste}
            oninput={ui.act.reform(|event: InputEvent| Action::Typed(event.target_unchecked_into::<HtmlTextAreaElement>().value()))} />
    }
}

/// A paste replaces an example. One that would make the box crawl becomes an input of its own.
fn prepare_paste(event: &Event, is_example: bool, act: &Callback<Action>) -> Option<()> {
    let text = event.dyn_ref::<ClipboardEvent>()?.clipboard_data()?.get_data("text/plain").ok()?;
    let area: HtmlTextAreaElement = event.target_dyn_into()?;
    if is_example {
        area.select();
    }
    if text.len() > BOX_BYTES {
        event.prevent_default();
        area.set_range_text("").ok()?;
        act.emit(Action::Typed(area.value()));
        act.emit(Action::TypingPaused);
        act.emit(Action::Pasted(text));
    }
    Some(())
}

fn added(input: &Input, ui: &Ui) -> Html {
    let (id, name, lang) = (input.id, &input.name, ui.lang);
    html! {
        <li key={id}>
            <span class="name">{ name }</span>
            { match &input.state {
                Reading::Underway(fraction) => html! {
                    <progress value={fraction.to_string()} aria-label={lang.pick(format!("Reading {name}"), format!("正在读取 {name}"))} />
                },
                Reading::Done(outcome) => html! { <span class="hint">{ extent(outcome, input.role(), lang) }</span> },
            } }
            <button class="quiet" aria-label={lang.pick(format!("Remove {name}"), format!("移除 {name}"))}
                onclick={ui.act.reform(move |_| Action::Remove(id))}>{ "×" }</button>
        </li>
    }
}

fn extent(
    &ReadOutcome { files, lines, passed_over, has_binaries, .. }: &ReadOutcome,
    role: Role,
    lang: Lang,
) -> String {
    let parts = [
        (role == Role::Rules && files > 0).then(|| lang.pick("site rules", "站点规则").to_owned()),
        (role != Role::Rules && files > 1).then(|| lang.pick(format!("{files} logs"), format!("{files} 个日志"))),
        (lines > 0).then(|| line_count(lines, lang)),
        has_binaries.then(|| lang.pick("binary code", "二进制代码").to_owned()),
        (passed_over > 0).then(|| lang.pick(format!("{passed_over} passed over"), format!("跳过 {passed_over} 个"))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(lang.pick(", ", "，"))
}

fn complaints(input: &Input, lang: Lang) -> Vec<String> {
    let Reading::Done(ReadOutcome { problems, .. }) = &input.state else { return Vec::new() };
    let (name, more) = (&input.name, problems.len().saturating_sub(MAX_COMPLAINTS));
    let rest =
        lang.pick(format!("{name} has {more} more such problems."), format!("{name} 另有 {more} 处类似的问题。"));
    let first = problems.iter().take(MAX_COMPLAINTS).map(|(name, problem)| complaint(name, problem, lang));
    first.chain((more > 0).then_some(rest)).collect()
}
