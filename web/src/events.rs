//! Turns what happens outside the page's own elements into actions.

use gloo::events::{EventListener, EventListenerOptions};
use gloo::utils::window;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{ClipboardEvent, DataTransfer, Element};
use yew::prelude::*;

use crate::protocol::Role;
use crate::state::Action;
use crate::{browser, gather};

pub fn listen(act: &Callback<Action>) -> Vec<EventListener> {
    let on = |target: &web_sys::EventTarget, name: &'static str, handle: fn(&Event, &Callback<Action>)| {
        let (act, options) = (act.clone(), EventListenerOptions::enable_prevent_default());
        EventListener::new_with_options(target, name, options, move |event| handle(event, &act))
    };
    let mut listeners = vec![
        on(&window(), "hashchange", |_, act| act.emit(Action::Navigated)),
        on(&window(), "dragover", |event, act| act.emit(Action::Dragging(take_files(event).is_some()))),
        on(&window(), "dragleave", |_, act| act.emit(Action::Dragging(false))),
        on(&window(), "drop", |event, act| {
            act.emit(Action::Dragging(false));
            if let Some(dragged) = take_files(event) {
                add(gather::dropped(&dragged), act);
            }
        }),
        on(&window(), "paste", |event, act| take_paste(event, act).unwrap_or(())),
    ];
    let follow = |_: &Event, act: &Callback<Action>| {
        act.emit(Action::SetDark(browser::dark_preference().is_some_and(|preference| preference.matches())));
    };
    listeners.extend(browser::dark_preference().map(|preference| on(&preference, "change", follow)));
    listeners
}

/// Adds the items once they are listed.
pub fn add(items: impl Future<Output = Vec<gather::Item>> + 'static, act: &Callback<Action>) {
    let act = act.clone();
    spawn_local(async move { act.emit(Action::Add(items.await)) });
}

/// The files of a drag, which the browser is then kept from opening itself. Dragged text is left to the paste box.
fn take_files(event: &Event) -> Option<DataTransfer> {
    let dragged =
        event.dyn_ref::<DragEvent>()?.data_transfer().filter(|dragged| dragged.types().includes(&"Files".into(), 0))?;
    event.prevent_default();
    Some(dragged)
}

/// Takes copied files wherever they are pasted, and text that is pasted outside every box.
fn take_paste(event: &Event, act: &Callback<Action>) -> Option<()> {
    let pasted = event.dyn_ref::<ClipboardEvent>()?.clipboard_data()?;
    let (text, files) = (pasted.get_data("text/plain").ok()?, browser::files(pasted.files()));
    let is_box = |target: Element| target.matches("textarea, input:not([type=file], [type=checkbox])") == Ok(true);
    if text.is_empty() && !files.is_empty() {
        add(gather::picked(files, Role::File), act);
    } else if text.is_empty() || event.target_dyn_into().is_some_and(is_box) {
        return None;
    } else {
        act.emit(Action::Pasted(text));
    }
    event.prevent_default();
    Some(())
}
