//! The whyfail page. One WebAssembly module is both the Yew application and the worker that analyses for it.

mod app;
mod browser;
mod events;
mod gather;
mod inputs;
mod link;
mod protocol;
mod state;
mod view;
mod worker;

use std::sync::LazyLock;

use wasm_bindgen::prelude::wasm_bindgen;
use whyfail_core::Catalogue;

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(whyfail_rules::catalogue);

#[wasm_bindgen(js_name = startPage)]
pub fn start_page(spawn_worker: js_sys::Function) {
    yew::Renderer::<app::App>::with_props(app::AppProps { spawn_worker }).render();
}

#[wasm_bindgen(js_name = startWorker)]
pub fn start_worker() {
    worker::serve();
}
