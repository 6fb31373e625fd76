//! The worker: it holds the inputs, so that the page never touches more than a screenful of one.

mod answer;
mod binaries;
mod blob;
mod files;
mod line_index;
mod read;
mod rules;
mod share;
mod text;

use std::collections::HashMap;

use gloo::events::EventListener;
use wasm_bindgen::JsCast;
use web_sys::{Blob, DedicatedWorkerGlobalScope};
use whyfail_core::{Catalogue, CauseSearch};

use crate::CATALOGUE;
use crate::protocol::{self, Excerpt, InputId, Request, Response, Role};
use read::HeldInput;
use text::Text;

struct Worker {
    /// With the site rules, which the page sends before any log.
    catalogue: &'static Catalogue,
    inputs: HashMap<InputId, HeldInput>,
    /// The sources of the last answer, by name.
    texts: HashMap<String, Text>,
    search: Option<CauseSearch<'static>>,
    /// Keeps pseudonyms the same from one answer to the next.
    salt: [u8; 16],
}

pub fn serve() {
    std::panic::set_hook(Box::new(|panic| respond(&Response::Crashed(panic.to_string()))));
    let mut worker =
        Worker { catalogue: &CATALOGUE, inputs: HashMap::new(), texts: HashMap::new(), search: None, salt: salt() };
    let listener = EventListener::new(&scope(), "message", move |event| {
        if let Some(response) = protocol::unpack(event).and_then(|(request, blobs)| worker.handle(request, blobs)) {
            respond(&response);
        }
    });
    listener.forget();
}

impl Worker {
    fn handle(&mut self, request: Request, blobs: Vec<Blob>) -> Option<Response> {
        Some(match request {
            Request::Read { id, name, role: Role::Rules, paths } => {
                let (extended, outcome) = rules::extend(self.catalogue, &name, &paths, &blobs);
                // It lasts as long as the worker, which the page replaces whenever the rules change.
                self.catalogue = extended.map_or(self.catalogue, |catalogue| Box::leak(Box::new(catalogue)));
                Response::Read { id, outcome }
            }
            Request::Read { id, name, paths, .. } => {
                let progress = |fraction| respond(&Response::Progress { id, fraction });
                let input = read::read(self.catalogue, name, &paths, blobs, &progress);
                let outcome = input.outcome.clone();
                self.inputs.insert(id, input);
                Response::Read { id, outcome }
            }
            Request::Forget { id } => {
                self.inputs.remove(&id);
                if self.inputs.is_empty() {
                    self.texts.clear();
                }
                return None;
            }
            Request::Report(question) => {
                let mut inputs: Vec<(InputId, HeldInput)> =
                    question.inputs.iter().filter_map(|id| self.inputs.remove_entry(id)).collect();
                let held = inputs.iter_mut().map(|(_, input)| input).collect();
                let (answer, texts) = answer::answer(self.catalogue, question, held, &self.salt);
                self.inputs.extend(inputs);
                self.texts = texts.into_iter().collect();
                Response::Report(Box::new(answer))
            }
            Request::Lines { source, first, count } => {
                let lines = self.texts.get(&source)?.excerpt(first, count).ok();
                Response::Lines(Excerpt { source, first, lines })
            }
            Request::Find { source, text, after } => {
                let log = self.texts.get(&source)?;
                let line = [after + 1, 1].into_iter().find_map(|first| log.find(&text, first).ok()?);
                Response::Found { source, text, line }
            }
            Request::Search(query) => {
                let found = self.search.get_or_insert_with(|| CauseSearch::new(&CATALOGUE)).find(&query);
                Response::Causes { ids: found.into_iter().map(str::to_owned).collect(), query }
            }
        })
    }
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn salt() -> [u8; 16] {
    let mut bytes = [0; 16];
    let filled = scope().crypto().and_then(|crypto| crypto.get_random_values_with_u8_array(&mut bytes));
    filled.expect("every browser with WebAssembly has random numbers");
    bytes
}

fn respond(response: &Response) {
    // It fails only when the page is gone.
    let _ = scope().post_message(&protocol::pack(response, &[]));
}
