//! The catalogue: a searchable list, and a page for each cause.

use gloo::utils::{document, window};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, HtmlInputElement};
use whyfail_core::{Entry, Lang};
use yew::prelude::*;

use super::{markdown, prose, sentence};
use crate::CATALOGUE;
use crate::state::{Action, Search, Ui};

#[derive(Properties, PartialEq)]
pub struct CatalogueProps {
    pub search: Search,
    pub ui: Ui,
}

fn area<'e>(entry: &Entry<'e>) -> &'e str {
    entry.id.split('.').next().unwrap_or_default()
}

/// An area that is missing here goes by its id.
fn area_name(area: &str, lang: Lang) -> &str {
    match area {
        "ascend" => lang.pick("Huawei Ascend", "华为昇腾"),
        "build" => lang.pick("Building from source", "从源码构建"),
        "container" => lang.pick("Containers", "容器"),
        "cpu" => lang.pick("CPU instruction sets", "CPU 指令集"),
        "crash" => lang.pick("Crashes", "崩溃"),
        "cuda" => "CUDA",
        "cudnn" => "cuDNN",
        "driver" => lang.pick("NVIDIA driver", "NVIDIA 驱动"),
        "fabric" => lang.pick("NVLink and NVSwitch", "NVLink 与 NVSwitch"),
        "fleet" => lang.pick("Clusters", "集群"),
        "gpu" => lang.pick("GPU faults", "GPU 故障"),
        "graphics" => lang.pick("Displays and graphics", "显示与图形"),
        "hang" => lang.pick("Hangs", "卡死"),
        "hardware" => lang.pick("Other hardware", "其他硬件"),
        "kernel" => lang.pick("Kernel", "内核"),
        "loader" => lang.pick("Libraries and the loader", "动态库与加载器"),
        "memory" => lang.pick("Memory", "内存"),
        "mpi" => "MPI",
        "nccl" => "NCCL",
        "notice" => lang.pick("Harmless lines and harmful advice", "无害的提示与有害的建议"),
        "rocm" => "AMD ROCm",
        "system" => lang.pick("System limits", "系统限制"),
        other => other,
    }
}

/// Moves the keyboard's focus, so that a screen reader starts at the new view.
fn focus(selector: &str) -> Option<()> {
    document().query_selector(selector).ok()??.dyn_ref::<HtmlElement>()?.focus().ok()
}

#[component]
pub fn Catalogue(CatalogueProps { search, ui }: &CatalogueProps) -> Html {
    let (lang, opened) = (ui.lang, search.opened.clone());
    use_effect_with((), move |()| {
        focus(&format!(".catalogue a[href='#cause/{opened}']")).or_else(|| focus(".catalogue input"));
    });
    let mut entries = CATALOGUE.entries(lang);
    entries.sort_by_key(|entry| area(entry) == "notice");
    let link = |entry: &Entry| html! { <li><a href={format!("#cause/{}", entry.id)}>{ sentence(entry.name) }<span class="id">{ entry.id }</span></a></li> };
    let section = |of_area: &[Entry]| html! { <section class="card"><h2>{ area_name(area(&of_area[0]), lang) }</h2><ul>{ for of_area.iter().map(link) }</ul></section> };
    let prompt = lang.pick("Search by error, library or id", "按报错、库名或 ID 搜索");
    let count = search.ids.as_ref().map_or(entries.len(), |ids| ids.len());
    html! {
        <div class="catalogue">
            <h1>{ lang.pick("What whyfail knows", "whyfail 能识别的问题") }</h1>
            <input type="search" value={search.query.clone()} placeholder={prompt} aria-label={prompt} spellcheck="false" autocomplete="off"
                oninput={ui.act.reform(|event: InputEvent| Action::Search(event.target_unchecked_into::<HtmlInputElement>().value()))} />
            <p class="hint" role="status">{ lang.pick(format!("Entries: {count}"), format!("共 {count} 条")) }</p>
            if let Some(ids) = &search.ids {
                <ol class="areas ranked">{ for ids.iter().filter_map(|id| entries.iter().find(|entry| entry.id == id)).map(link) }</ol>
            } else {
                <div class="areas">{ for entries.chunk_by(|a, b| area(a) == area(b)).map(section) }</div>
            }
        </div>
    }
}

#[derive(Properties, PartialEq)]
pub struct CauseProps {
    pub id: AttrValue,
    pub lang: Lang,
}

#[component]
pub fn Cause(CauseProps { id, lang }: &CauseProps) -> Html {
    use_effect_with(id.clone(), |_| {
        focus(".cause");
        // Focusing a tall card scrolls the header out of sight.
        window().scroll_to_with_x_and_y(0.0, 0.0);
    });
    let source = |source: &String| {
        let is_link = source.starts_with("https://") && !source.contains(' ');
        html! { <li>if is_link { <a href={source.clone()} rel="noreferrer" target="_blank">{ source }</a> } else { { prose(source) } }</li> }
    };
    html! {
        <article class="card cause" tabindex="-1">
            if let Some(entry) = CATALOGUE.entry(id, *lang) {
                <ul class="tags"><li>{ entry.blame.word(*lang) }</li><li class="id">{ entry.id }</li></ul>
                <h1>{ sentence(entry.name) }</h1>
                { markdown(entry.about, *lang) }
                <h2 class="minor">{ lang.pick("Sources", "来源（英文）") }</h2>
                <ul class="sources" lang="en">{ for entry.sources.iter().map(source) }</ul>
            } else {
                <h1>{ lang.pick("There is no such cause", "没有这个原因") }</h1>
            }
            <p><a href="#catalogue">{ lang.pick("← All causes", "← 全部原因") }</a></p>
        </article>
    }
}
