//! The page's state, and its side of the conversation with the worker.

use std::rc::Rc;

use gloo::timers::callback::Timeout;
use gloo::utils::window;
use whyfail_core::Lang;
use whyfail_core::report::Evidence;
use yew::prelude::*;

use crate::browser;
use crate::gather::Item;
use crate::inputs::{Input, Inputs, Reading};
use crate::link::Link;
use crate::protocol::{Answer, Choices, Excerpt, InputId, Question, Request, Response, Role};

/// A pause in typing this long starts the analysis.
const TYPING_PAUSE_MS: u32 = 120;

/// More text than this would make the paste box crawl, and becomes an input of its own.
pub const BOX_BYTES: usize = 200_000;

/// A line that the log viewer should show. A new `turn` moves it there again.
#[derive(Clone, Default, PartialEq)]
pub struct Focus {
    pub source: String,
    pub line: u64,
    pub turn: u32,
    /// Whether the visitor asked for it, so that the page may scroll to the viewer.
    pub is_asked: bool,
    /// The text that the visitor looked for, and whether it was found.
    pub sought: Option<(String, bool)>,
}

/// The catalogue's search, which outlives a look at one cause.
#[derive(Clone, Default, PartialEq)]
pub struct Search {
    pub query: String,
    /// Best first. None until a query is answered.
    pub ids: Option<Rc<Vec<String>>>,
    /// The cause that was last opened.
    pub opened: String,
}

pub enum Action {
    Typed(String),
    TypingPaused,
    /// Replaces everything with this example, or with nothing.
    StartOver(&'static str),
    Add(Vec<Item>),
    AddOutput(String),
    /// Text that no box has taken.
    Pasted(String),
    Remove(InputId),
    Show {
        source: String,
        line: u64,
    },
    Choose(Choices),
    Search(String),
    Send(Request),
    Heard(Response),
    SetLang(Lang),
    SetDark(bool),
    Dragging(bool),
    Navigated,
}

/// What every view needs.
#[derive(Clone, PartialEq)]
pub struct Ui {
    pub lang: Lang,
    pub act: Callback<Action>,
}

pub struct PageState {
    pub lang: Lang,
    pub is_dark: bool,
    pub is_dragging: bool,
    pub paste: AttrValue,
    /// Whether the paste box holds an example, which gives way to the visitor's own input.
    pub is_example: bool,
    pub inputs: Inputs,
    pub choices: Choices,
    pub answer: Option<Rc<Answer>>,
    pub excerpt: Rc<Excerpt>,
    pub focus: Focus,
    pub search: Search,
    pub crash: Option<String>,
    asked: Question,
    typing: Option<Timeout>,
    act: Callback<Action>,
}

impl PageState {
    pub fn new(link: Link, act: Callback<Action>) -> Self {
        Self {
            lang: browser::language(),
            is_dark: browser::dark_preference().is_some_and(|preference| preference.matches()),
            is_dragging: false,
            paste: AttrValue::default(),
            is_example: false,
            inputs: Inputs::new(link),
            choices: Choices::default(),
            answer: None,
            excerpt: Rc::default(),
            focus: Focus::default(),
            search: Search::default(),
            crash: None,
            asked: Question::default(),
            typing: None,
            act,
        }
    }

    pub fn ui(&self) -> Ui {
        Ui { lang: self.lang, act: self.act.clone() }
    }

    /// Returns whether the page must be drawn again.
    pub fn update(&mut self, action: Action) -> bool {
        match action {
            Action::Typed(text) => {
                let act = self.act.clone();
                (self.paste, self.is_example) = (text.into(), false);
                self.typing = Some(Timeout::new(TYPING_PAUSE_MS, move || act.emit(Action::TypingPaused)));
            }
            Action::TypingPaused => self.set_paste(self.paste.clone()),
            Action::StartOver(text) => {
                self.remove(|input| text.is_empty() || input.role() != Role::Rules);
                (self.choices.target, self.is_example) = (None, !text.is_empty());
                self.set_paste(text.into());
            }
            Action::Add(items) => items.into_iter().for_each(|item| self.add(item)),
            Action::AddOutput(text) => self.add(Item::text(self.lang.pick("output", "输出"), &text)),
            Action::Pasted(text) if text.len() <= BOX_BYTES && (self.is_example || self.paste.trim().is_empty()) => {
                self.is_example = false;
                self.set_paste(text.into());
                browser::open_diagnosis();
            }
            Action::Pasted(text) => self.add(Item::text(self.lang.pick("clipboard", "剪贴板"), &text)),
            Action::Remove(id) => self.remove(|input| input.id == id),
            Action::Show { source, .. } if !self.answer.as_ref().is_some_and(|answer| answer.has_text(&source)) => {}
            Action::Show { source, line } => self.show(source, line, true),
            Action::Choose(choices) => self.choices = choices,
            Action::Search(query) => {
                if query.trim().is_empty() {
                    self.search.ids = None;
                } else {
                    self.inputs.link.send(&Request::Search(query.clone()), &[]);
                }
                self.search.query = query;
            }
            Action::Send(request) => {
                self.inputs.link.send(&request, &[]);
                return false;
            }
            Action::Heard(response) => self.hear(response),
            Action::SetLang(lang) => {
                self.lang = lang;
                self.set_paste(self.paste.clone());
            }
            Action::SetDark(is_dark) => self.is_dark = is_dark,
            Action::Dragging(is_dragging) => {
                return std::mem::replace(&mut self.is_dragging, is_dragging) != is_dragging;
            }
            Action::Navigated => {
                match browser::hash().strip_prefix("#cause/") {
                    Some(id) => id.clone_into(&mut self.search.opened),
                    None if browser::hash() == "#catalogue" => return true,
                    None => self.search.opened.clear(),
                }
                window().scroll_to_with_x_and_y(0.0, 0.0);
            }
        }
        self.ask_for_report();
        true
    }

    fn set_paste(&mut self, text: AttrValue) {
        self.inputs.set_paste(self.lang.pick("paste", "粘贴内容"), &text);
        self.paste = text;
    }

    fn add(&mut self, item: Item) {
        if item.role != Role::Rules && std::mem::take(&mut self.is_example) {
            self.set_paste(AttrValue::default());
        }
        self.choices.target = None;
        self.inputs.add(item);
        browser::open_diagnosis();
    }

    fn remove(&mut self, is_unwanted: impl Fn(&Input) -> bool) {
        self.choices.target = None;
        self.inputs.remove(is_unwanted);
        if self.crash.take().is_some() {
            self.inputs.read_anew();
        }
    }

    fn show(&mut self, source: String, line: u64, is_asked: bool) {
        self.focus = Focus { source, line, turn: self.focus.turn + 1, is_asked, sought: None };
    }

    fn hear(&mut self, response: Response) {
        match response {
            Response::Progress { id, fraction } => self.inputs.set_state(id, Reading::Underway(fraction)),
            Response::Read { id, outcome } => self.inputs.set_state(id, Reading::Done(outcome)),
            Response::Report(answer) if answer.question == self.asked => {
                let subject =
                    |answer: &Answer| (answer.question.inputs.clone(), answer.question.choices.target.clone());
                // The same report in other words leaves the viewer where it is.
                if self.answer.as_deref().map(subject) != Some(subject(&answer)) {
                    let is_shown = |evidence: &&Evidence| answer.has_text(&evidence.source);
                    let first = answer.report.as_ref().and_then(|report| {
                        let first = report.findings.first().and_then(|finding| finding.evidence.iter().find(is_shown));
                        first.or_else(|| report.ending.as_ref()?.evidence.iter().find(is_shown))
                    });
                    let (source, line) = first.map_or((String::new(), 1), |it| (it.source.clone(), it.line));
                    self.show(source, line, false);
                }
                self.answer = Some(answer.into());
            }
            Response::Lines(excerpt) => self.excerpt = excerpt.into(),
            Response::Found { source, text, line } => {
                line.into_iter().for_each(|line| self.show(source.clone(), line, true));
                self.focus.sought = Some((text, line.is_some()));
            }
            Response::Causes { query, ids } if query == self.search.query => self.search.ids = Some(ids.into()),
            Response::Crashed(message) => drop(self.crash.get_or_insert(message)),
            Response::Report(_) | Response::Causes { .. } => {}
        }
    }

    /// A verdict on part of the evidence could mislead, so it waits until every input is read.
    fn ask_for_report(&mut self) {
        if self.inputs.is_busy() {
            return;
        }
        let is_usable = |input: &&Input| {
            input.role() != Role::Rules
                && matches!(&input.state, Reading::Done(outcome) if outcome.files > 0 || outcome.has_binaries)
        };
        let inputs = self.inputs.list.iter().filter(is_usable).map(|input| input.id).collect();
        let wanted = Question { inputs, lang: self.lang, choices: self.choices.clone() };
        if wanted.inputs.is_empty() {
            self.answer = None;
        } else if wanted != self.asked {
            self.inputs.link.send(&Request::Report(wanted.clone()), &[]);
        }
        self.asked = wanted;
    }

    /// Whether the answer on the screen is not yet the one to the inputs and choices.
    pub fn is_waiting(&self) -> bool {
        let is_answered =
            self.asked.inputs.is_empty() || self.answer.as_ref().is_some_and(|it| it.question == self.asked);
        self.crash.is_none() && (self.inputs.is_busy() || !is_answered)
    }
}
