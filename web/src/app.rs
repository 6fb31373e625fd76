//! The root component, which joins the page's state, its events and its views.

use gloo::events::EventListener;
use js_sys::Function;
use yew::prelude::*;

use crate::link::Link;
use crate::state::{Action, PageState};
use crate::{browser, events, view};

#[derive(Properties, PartialEq)]
pub struct AppProps {
    pub spawn_worker: Function,
}

pub struct App {
    state: PageState,
    _listeners: Vec<EventListener>,
}

impl Component for App {
    type Message = Action;
    type Properties = AppProps;

    fn create(context: &Context<Self>) -> Self {
        let act = context.link().callback(|action| action);
        let link = Link::new(context.props().spawn_worker.clone(), act.reform(Action::Heard));
        Self { _listeners: events::listen(&act), state: PageState::new(link, act) }
    }

    fn update(&mut self, _: &Context<Self>, action: Action) -> bool {
        self.state.update(action)
    }

    fn view(&self, _: &Context<Self>) -> Html {
        browser::set_page_attributes(self.state.lang, self.state.is_dark);
        view::page(&self.state, &self.state.ui())
    }
}
