//! Pictures, drawn with ordinary elements so that they wrap on a phone and can be read aloud.

use std::collections::BTreeMap;

use whyfail_core::Lang;
use whyfail_core::report::{Event, Explained, Extension, Finding, GpuLinks, Picture, Waiter};
use yew::prelude::*;

use super::{prose, sentence, show};
use crate::CATALOGUE;
use crate::state::Ui;

/// The grid of hosts draws this many, the culprits among them.
const MAX_HOSTS: usize = 256;

pub fn picture(picture: &Picture, lang: Lang) -> Html {
    match picture {
        Picture::Versions { of, needed, installed, .. } => html! {
            <figure class="versions">
                <div class="have"><span class="hint">{ lang.pick("installed", "已安装") }</span><strong>{ version(of, installed, lang) }</strong></div>
                <div class="gap" aria-hidden="true">{ "✕" }</div>
                <div class="need"><span class="hint">{ lang.pick("needed", "需要") }</span><strong>{ version(of, needed, lang) }</strong></div>
            </figure>
        },
        Picture::Extensions { extensions, .. } => html! {
            <figure>
                <figcaption>{ lang.pick("Extensions that the program can see on this CPU", "程序在此 CPU 上可见的指令集扩展") }</figcaption>
                <ul class="extensions">{ for extensions.iter().map(|found| extension(found, lang)) }</ul>
            </figure>
        },
        Picture::Links { gpus, host, .. } => html! {
            <figure>
                <figcaption>{ lang.pick("NVLinks of each GPU", "各 GPU 的 NVLink") }{ host.as_ref().map(|host| format!(" · {host}")) }</figcaption>
                <ul class="gpus">{ for gpus.iter().map(|gpu| links(gpu, lang)) }</ul>
            </figure>
        },
        Picture::Waits { threads, cycle, .. } => html! {
            <figure>
                <figcaption>{ lang.pick("Each thread waits for the next", "每个线程都在等待下一个") }</figcaption>
                <ol class={classes!("waits", cycle.then_some("cycle"))}>{ for threads.iter().map(|thread| waiter(thread, lang)) }</ol>
                if *cycle {
                    <p class="degraded">{ lang.pick("The last waits for the first, so none can go on.", "最后一个又在等待第一个，因此谁都无法继续。") }</p>
                }
            </figure>
        },
        _ => Html::default(),
    }
}

fn version(of: &str, version: &str, lang: Lang) -> String {
    match (of, lang) {
        ("driver", Lang::Zh) => format!("驱动 {version}"),
        ("driver for CUDA", Lang::Zh) => format!("支持 CUDA {version} 的驱动"),
        _ => format!("{of} {version}"),
    }
}

fn waiter(waiter: &Waiter, lang: Lang) -> Html {
    let table = CATALOGUE.table("waits");
    let row = table.iter().find(|row| row.get("waits") == Some(&waiter.waits.as_str()));
    let code = |text: &Option<String>| text.as_ref().map(|text| html! { <>{ " " }<code>{ text }</code></> });
    html! {
        <li>
            <strong>{ lang.pick("Thread ", "线程 ") }{ waiter.thread }</strong>{ code(&waiter.program) }
            { " " }{ row.and_then(|row| row.get(lang.pick("doing_en", "doing_zh")).copied()) }{ code(&waiter.object) }
            if waiter.site.is_some() {
                <span class="hint">{ lang.pick(" in", "，位于") }{ code(&waiter.site) }</span>
            }
        </li>
    }
}

/// The hosts at fault among those that only suffered.
pub fn hosts(finding: &Finding, ui: &Ui) -> Html {
    let victims = finding.explains.iter().flat_map(|symptom| &symptom.hosts).map(|host| (host, false));
    // Shorter names first, so that `node9` comes before `node10`.
    let mut hosts = BTreeMap::new();
    for (host, is_culprit) in finding.hosts.iter().map(|host| (host, true)).chain(victims) {
        hosts.entry((host.len(), host)).or_insert(is_culprit);
    }
    let (lang, all, culprits) = (ui.lang, hosts.len(), finding.hosts.len());
    let mut room = MAX_HOSTS.saturating_sub(culprits);
    hosts.retain(|_, is_culprit| *is_culprit || room.checked_sub(1).map(|left| room = left).is_some());
    let cell = |(&(_, host), &is_culprit): (&(usize, &String), &bool)| {
        html! { <li class={if is_culprit { "needed" } else { "absent" }}>{ is_culprit.then_some("✕ ") }{ host }</li> }
    };
    html! {
        if 0 < culprits && culprits < all {
            <figure class="hosts">
                <figcaption>{ lang.pick(
                    format!("The fault lies with {culprits} of {all} hosts (✕); the others only suffered"),
                    format!("{all} 台主机中，故障出在 {culprits} 台（✕），其余只是受到牵连"),
                ) }</figcaption>
                <ul class="extensions">
                    { for hosts.iter().take(MAX_HOSTS).map(cell) }
                    if all > MAX_HOSTS { <li>{ format!("+{}", all - MAX_HOSTS) }</li> }
                </ul>
            </figure>
        }
    }
}

fn extension(extension: &Extension, lang: Lang) -> Html {
    let (class, sign, said) = match extension {
        Extension { needed: true, .. } => ("needed", "✕", lang.pick("needed, but missing", "需要，但缺失")),
        Extension { present: true, .. } => ("present", "✓", lang.pick("present", "具备")),
        _ => ("absent", "–", lang.pick("absent", "不具备")),
    };
    html! { <li {class} title={said}><span aria-hidden="true">{ sign }{ " " }</span>{ &extension.flag }<span class="unseen">{ ": " }{ said }</span></li> }
}

fn links(gpu: &GpuLinks, lang: Lang) -> Html {
    let (up, all) = (gpu.links.iter().filter(|&&is_up| is_up).count(), gpu.links.len());
    let summary = match up {
        0 => lang.pick("all down", "全部中断").to_owned(),
        _ => lang.pick(format!("{up} of {all} up"), format!("{up}/{all} 正常")),
    };
    let link =
        |(number, &is_up): (usize, &bool)| html! { <span class={if is_up { "up" } else { "down" }}>{ number }</span> };
    html! {
        <li class={classes!((up < all || all == 0).then_some("degraded"))}>
            <strong>{ "GPU " }{ gpu.index }</strong>
            <span class="links" aria-hidden="true">{ for gpu.links.iter().enumerate().map(link) }</span>
            <span class="summary">{ summary }</span>
        </li>
    }
}

/// From the cause to the symptoms that it explains.
pub fn chain(finding: &Finding, ui: &Ui) -> Html {
    let symptom = |symptom: &Explained| {
        let go = symptom.evidence.first().map(|first| show(&first.source, first.line, ui));
        html! { <li><button class="node" onclick={go}>{ sentence(&symptom.summary(ui.lang)) }</button></li> }
    };
    html! {
        if !finding.explains.is_empty() {
            <h3>{ ui.lang.pick("From cause to symptoms", "从原因到症状") }</h3>
            <figure class="chain">
                <button class="node root" onclick={show(&finding.evidence[0].source, finding.evidence[0].line, ui)}>{ sentence(&finding.title) }</button>
                <ul>{ for finding.explains.iter().map(symptom) }</ul>
            </figure>
        }
    }
}

pub fn timeline(events: &[Event], ui: &Ui) -> Html {
    let event = |event: &Event| {
        html! {
            <li class={classes!(event.root.then_some("root"))}>
                <button onclick={show(&event.source, event.line, ui)}>
                    <span class="when">
                        { &event.time }
                        { event.host.as_ref().map(|host| format!(" · {host}")) }
                        { (event.seconds > 0).then(|| format!(" · +{}", duration(event.seconds, ui.lang))) }
                    </span>
                    <span>{ prose(&event.title) }</span>
                </button>
            </li>
        }
    };
    html! {
        if !events.is_empty() {
            <section class="card">
                <h2 class="minor">{ ui.lang.pick("Timeline", "时间线") }</h2>
                <ol class="timeline">{ for events.iter().map(event) }</ol>
                if events.len() == Event::MAX_IN_TIMELINE {
                    <p class="hint">{ ui.lang.pick(format!("The timeline stops after the first {} events.", Event::MAX_IN_TIMELINE), format!("时间线只列出最早的 {} 个事件。", Event::MAX_IN_TIMELINE)) }</p>
                }
            </section>
        }
    }
}

fn duration(seconds: i64, lang: Lang) -> String {
    let units = [(86_400, lang.pick("d", "天")), (3600, lang.pick("h", "小时")), (60, lang.pick("min", "分钟"))];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2 * size).unwrap_or((1, lang.pick("s", "秒")));
    format!("{} {unit}", seconds / size)
}
