//! Turns what a fix needs into commands for the setting at hand, so that no rule spells out a package manager.
//!
//! A log can come from a stranger. So a name enters a command only if a rule spells it out, a table lists it, or it is
//! installed already; and a value only if it has its kind's form.

mod change;
mod environment;
mod need;
mod node;
mod plain;
mod provider;
mod python;
mod setting;
mod system;
mod tables;
mod undo;

pub use change::{Action, Change, Store};
pub(crate) use need::{FileKind, Filled, Need, PythonOptions, SystemNames};
pub(crate) use plain::adapt;
pub(crate) use provider::is_packaged;
pub use python::normalised_name;
pub use setting::{Conda, Installer, Observed, Privilege, Python, PythonInstaller, Resource, Setting};
pub(crate) use tables::Tables;

use crate::Lang;
pub use crate::shell::word as shell_word;

/// The commands that meet some needs.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// For a closed host: what to run first, on a machine with a network.
    pub downloads: Vec<String>,
    pub changes: Vec<Change>,
    /// What it takes or assumes, in English and Chinese.
    costs: Vec<(String, String)>,
}

impl Plan {
    /// None if a need cannot be met safely, or all are met already.
    pub fn new(needs: &[Need], setting: &Setting, tables: &dyn Tables) -> Option<Self> {
        let mut plan = Self::default();
        system::add(&mut plan, needs, setting, tables)?;
        python::add(&mut plan, needs, setting, tables)?;
        node::add(&mut plan, needs, tables)?;
        environment::add(&mut plan, needs, setting)?;
        Some(plan).filter(|plan| !plan.changes.is_empty())
    }

    pub fn command(&self) -> String {
        self.changes.iter().map(|change| change.command.as_str()).collect::<Vec<_>>().join(" && ")
    }

    /// The same changes as lines of a Dockerfile, if each has such a form.
    pub fn dockerfile(&self) -> Option<String> {
        let mut lines: Vec<String> = Vec::new();
        for change in &self.changes {
            match (&change.action, lines.last_mut().filter(|line| line.starts_with("RUN "))) {
                (Action::Variable { .. }, _) => {
                    let assignment = change.command.strip_prefix("export ").filter(|rest| !rest.contains("$("))?;
                    lines.push(format!("ENV {assignment}"));
                }
                (Action::Limit { .. }, _) => return None,
                (_, Some(run)) => *run += &format!(" && {}", change.command),
                (_, None) => lines.push(format!("RUN {}", change.command)),
            }
        }
        Some(lines.join("\n"))
    }

    pub fn costs(&self, lang: Lang) -> impl Iterator<Item = &str> {
        self.costs.iter().map(move |(en, zh)| lang.pick(en, zh).as_str())
    }

    fn push(&mut self, command: String, action: Action) {
        self.changes.push(Change { command, action });
    }

    fn cost(&mut self, en: impl Into<String>, zh: impl Into<String>) {
        let cost = (en.into(), zh.into());
        if !self.costs.contains(&cost) {
            self.costs.push(cost);
        }
    }
}

/// The items as words of a command, each once.
fn words<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> Option<String> {
    let mut words = Vec::new();
    for item in items {
        let word = crate::shell::word(item.as_ref())?;
        if !words.contains(&word) {
            words.push(word);
        }
    }
    Some(words.join(" "))
}
