//! The page's line to its worker.

use gloo::events::EventListener;
use js_sys::Function;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, ErrorEvent, Worker};
use yew::Callback;

use crate::protocol::{self, Request, Response};

pub struct Link {
    spawn: Function,
    hear: Callback<Response>,
    worker: Worker,
    _listeners: [EventListener; 2],
}

impl Link {
    pub fn new(spawn: Function, hear: Callback<Response>) -> Self {
        let worker: Worker = spawn.call0(&JsValue::NULL).expect("a worker was started before").unchecked_into();
        let (on_message, on_error) = (hear.clone(), hear.clone());
        let listeners = [
            EventListener::new(&worker, "message", move |event| {
                protocol::unpack(event).into_iter().for_each(|(response, _)| on_message.emit(response));
            }),
            // A trap, such as running out of memory, does not pass through the worker's panic hook.
            EventListener::new(&worker, "error", move |event| {
                on_error.emit(Response::Crashed(event.dyn_ref().map(ErrorEvent::message).unwrap_or_default()));
            }),
        ];
        Self { spawn, hear, worker, _listeners: listeners }
    }

    /// A worker hears nothing while it reads, so this is the only way to stop it. The new one holds no input.
    pub fn restart(&mut self) {
        self.worker.terminate();
        *self = Self::new(self.spawn.clone(), self.hear.clone());
    }

    pub fn send(&self, request: &Request, blobs: &[Blob]) {
        self.worker.post_message(&protocol::pack(request, blobs)).expect("strings and blobs can be posted");
    }
}
