//! Controls that several views share.

use gloo::timers::callback::Timeout;
use wasm_bindgen_futures::spawn_local;
use web_sys::{HtmlInputElement, HtmlSelectElement, HtmlTextAreaElement};
use whyfail_core::Lang;
use yew::prelude::*;

use crate::protocol::Role;
use crate::state::{Action, Ui};
use crate::{browser, events, gather};

const FEEDBACK_MS: u32 = 1500;

#[derive(Properties, PartialEq)]
pub struct CopyProps {
    pub text: AttrValue,
    pub label: AttrValue,
    pub lang: Lang,
    /// Hears whether it worked.
    #[prop_or_default]
    pub on_copy: Callback<bool>,
}

#[component]
pub fn CopyButton(CopyProps { text, label, lang, on_copy }: &CopyProps) -> Html {
    let outcome = use_state(|| None);
    let shown = match *outcome {
        None => label,
        Some(true) => lang.pick("Copied", "已复制"),
        Some(false) => lang.pick("Not copied", "复制失败"),
    };
    let (text, on_copy) = (text.clone(), on_copy.clone());
    let copy = move |_| {
        let (text, outcome, on_copy) = (text.clone(), outcome.clone(), on_copy.clone());
        spawn_local(async move {
            let is_copied = browser::copy(&text).await;
            outcome.set(Some(is_copied));
            on_copy.emit(is_copied);
            Timeout::new(FEEDBACK_MS, move || outcome.set(None)).forget();
        });
    };
    html! { <button class="copy" aria-live="polite" onclick={copy}>{ shown }</button> }
}

#[derive(Properties, PartialEq)]
pub struct AddOutputProps {
    pub ui: Ui,
}

/// Takes the output of a suggested command as one more input. A paste is taken at once.
#[component]
pub fn AddOutput(AddOutputProps { ui }: &AddOutputProps) -> Html {
    let (node, act) = (use_node_ref(), ui.act.clone());
    let area = node.clone();
    let add = Callback::from(move |()| {
        if let Some(area) = area.cast::<HtmlTextAreaElement>().filter(|area| !area.value().trim().is_empty()) {
            act.emit(Action::AddOutput(area.value()));
            area.set_value("");
        }
    });
    let on_click = add.reform(|_| ());
    let on_input = move |event: InputEvent| {
        if event.input_type() == "insertFromPaste" {
            add.emit(());
        }
    };
    let prompt = ui.lang.pick("Paste its output here", "把输出粘贴到这里");
    html! {
        <div class="add-output">
            <textarea ref={node} rows="1" placeholder={prompt} aria-label={prompt} spellcheck="false" autocomplete="off"
                oninput={on_input} />
            <button onclick={on_click}>{ ui.lang.pick("Add", "添加") }</button>
        </div>
    }
}

pub fn picker(role: Role, label: &str, ui: &Ui) -> Html {
    let act = ui.act.clone();
    let pick = move |event: Event| {
        let picker: HtmlInputElement = event.target_unchecked_into();
        events::add(gather::picked(browser::files(picker.files()), role), &act);
        // Lets the same file be chosen again.
        picker.set_value("");
    };
    html! {
        <label class={classes!("button", (role == Role::Folder).then_some("quiet"))}>
            <input class="unseen" type="file" multiple=true webkitdirectory={role != Role::File} onchange={pick} />
            { label }
        </label>
    }
}

/// Each option is a value and its text. The first is shown if none has the value `now`.
pub fn select(
    name: &'static str,
    label: &str,
    now: &str,
    options: Vec<(String, String)>,
    choose: Callback<String>,
) -> Html {
    let index = options.iter().position(|(value, _)| value == now).unwrap_or(0);
    html! { <Select {name} label={label.to_owned()} {index} {options} {choose} /> }
}

#[derive(Properties, PartialEq)]
struct SelectProps {
    name: &'static str,
    label: AttrValue,
    index: usize,
    options: Vec<(String, String)>,
    choose: Callback<String>,
}

#[component]
fn Select(SelectProps { name, label, index, options, choose }: &SelectProps) -> Html {
    let node = use_node_ref();
    let (list, index) = (node.clone(), *index as i32);
    // Once a visitor has chosen, a browser no longer follows the attribute `selected`.
    use_effect(move || list.cast::<HtmlSelectElement>().into_iter().for_each(|list| list.set_selected_index(index)));
    let on_change = choose.reform(|event: Event| event.target_unchecked_into::<HtmlSelectElement>().value());
    html! {
        <select ref={node} name={*name} aria-label={label} autocomplete="off" onchange={on_change}>
            { for options.iter().map(|(value, text)| html! { <option value={value.clone()}>{ text }</option> }) }
        </select>
    }
}
