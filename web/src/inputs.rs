//! The inputs that the page holds, which it keeps in step with its worker's.

use std::rc::Rc;

use whyfail_core::input::source_name;

use crate::gather::Item;
use crate::link::Link;
use crate::protocol::{InputId, ReadOutcome, Request, Role};

pub struct Input {
    pub id: InputId,
    /// Evidence names its source, so no two inputs share a name.
    pub name: String,
    pub state: Reading,
    /// Whether it is the paste box's text.
    pub is_paste: bool,
    item: Rc<Item>,
}

pub enum Reading {
    Underway(f64),
    Done(ReadOutcome),
}

impl Input {
    pub fn role(&self) -> Role {
        self.item.role
    }

    fn is_underway(&self) -> bool {
        matches!(self.state, Reading::Underway(_))
    }
}

pub struct Inputs {
    pub list: Vec<Input>,
    pub link: Link,
    last_id: InputId,
}

impl Inputs {
    pub fn new(link: Link) -> Self {
        Self { list: Vec::new(), link, last_id: 0 }
    }

    pub fn is_busy(&self) -> bool {
        self.list.iter().any(Input::is_underway)
    }

    pub fn set_paste(&mut self, name: &str, text: &str) {
        self.remove(|input| input.is_paste);
        if !text.trim().is_empty() {
            self.insert(0, self.unused_name(name), Item::text(name, text), true);
        }
    }

    pub fn add(&mut self, item: Item) {
        if item.identity.is_some() && self.list.iter().any(|input| input.item.identity == item.identity) {
            return;
        }
        // A browser hides a file's folder, and different files of one name are most often those of different machines.
        let is_namesake = |input: &Input| input.item.identity.is_some() && input.item.name == item.name;
        let namesakes = self.list.iter().filter(|input| is_namesake(input)).count();
        let name = match self.list.iter().position(is_namesake) {
            Some(first) if item.identity.is_some() && item.role != Role::Rules => {
                if self.list[first].name == source_name(&item.name) {
                    let Input { id, item, .. } = self.list.remove(first);
                    self.link.send(&Request::Forget { id }, &[]);
                    self.insert(first, self.host_name(&item.name, 1), Rc::unwrap_or_clone(item), false);
                }
                self.host_name(&item.name, namesakes + 1)
            }
            _ => self.unused_name(&item.name),
        };
        let is_rules = item.role == Role::Rules;
        self.insert(self.list.len(), name, item, false);
        if is_rules {
            self.read_anew();
        }
    }

    pub fn remove(&mut self, is_unwanted: impl Fn(&Input) -> bool) {
        let removed: Vec<Input> = self.list.extract_if(.., |input| is_unwanted(input)).collect();
        if removed.iter().any(|input| input.role() == Role::Rules || input.is_underway() && !input.is_paste) {
            self.read_anew();
        } else {
            removed.iter().for_each(|input| self.link.send(&Request::Forget { id: input.id }, &[]));
        }
    }

    pub fn set_state(&mut self, id: InputId, state: Reading) {
        if let Some(input) = self.list.iter_mut().find(|input| input.id == id) {
            input.state = state;
        }
    }

    /// Stops the worker, and has a new one read every input. Site rules come first, as the logs are read with them.
    pub fn read_anew(&mut self) {
        self.link.restart();
        self.list.sort_by_key(|input| input.role() != Role::Rules);
        (0..self.list.len()).for_each(|at| self.read(at));
    }

    fn insert(&mut self, at: usize, name: String, item: Item, is_paste: bool) {
        self.list.insert(at, Input { id: 0, name, state: Reading::Underway(0.0), is_paste, item: item.into() });
        self.read(at);
    }

    fn read(&mut self, at: usize) {
        self.last_id += 1;
        let Input { id, name, state, item, .. } = &mut self.list[at];
        (*id, *state) = (self.last_id, Reading::Underway(0.0));
        let request = Request::Read { id: *id, name: name.clone(), role: item.role, paths: item.paths.clone() };
        self.link.send(&request, &item.blobs);
    }

    fn host_name(&self, name: &str, first_number: usize) -> String {
        self.first_free((first_number..).map(|number| format!("host{number}/{name}")))
    }

    fn unused_name(&self, name: &str) -> String {
        self.first_free([name.to_owned()].into_iter().chain((2..).map(|number| format!("{name} ({number})"))))
    }

    fn first_free(&self, names: impl Iterator<Item = String>) -> String {
        let is_free = |name: &String| self.list.iter().all(|input| input.name != *name);
        names.map(|name| source_name(&name)).find(is_free).unwrap_or_default()
    }
}
