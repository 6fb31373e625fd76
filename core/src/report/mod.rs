//! The report as data, which is also its JSON form, and its renderings.
//!
//! In every text, code stands between backticks, and nothing else is markup.

mod collect;
mod ending;
mod escape;
pub mod github;
mod hostlist;
mod limit;
mod machine;
pub mod markdown;
mod picture;
mod terminal;
mod words;
mod wrap;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use collect::what_to_collect;
pub use ending::{CrashedTest, Ending, EndingKind};
pub use limit::{Limit, LimitKind};
pub use machine::MachineSummary;
pub use picture::{Event, Extension, GpuLinks, Picture, Waiter};
pub use words::Heading;
pub use wrap::wrap;

use crate::Lang;
use crate::cure::Change;

/// The answer for one set of inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON form: [`Report::SCHEMA`].
    pub schema: u32,
    /// Root problems only, the one to act on first.
    pub findings: Vec<Finding>,
    /// Alarming but harmless lines, and advice in the input that would do harm.
    pub notices: Vec<Finding>,
    /// How the last run ended, if the input shows it. It does not depend on whether a cause was found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// The first tests that were running when a process crashed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crashed_tests: Vec<CrashedTest>,
    /// What the machine is, if the input holds exactly one bundle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<MachineSummary>,
    /// What to collect when nothing was found.
    pub next: Vec<Step>,
    /// The first events in order, when the input has several with times.
    pub timeline: Vec<Event>,
    /// The tools whose output was seen.
    pub recognised: Vec<String>,
    /// The stated limits that the input passed.
    pub limits: Vec<Limit>,
    /// The language of its texts.
    pub lang: Lang,
    /// What the text and Markdown forms say if there is no finding, in place of the usual words. It is set by a
    /// caller that knows what was checked, and is not part of the JSON form.
    #[serde(skip)]
    pub all_clear: Option<AllClear>,
    /// From `whyfail check`, if there is no finding: what was read, and what was not checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// From `whyfail check --tree`: where each library resolves to, as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<String>,
}

/// What a report without findings says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AllClear {
    /// One line, such as "no current fault found".
    pub headline: String,
    /// What was checked, and what was left out.
    pub detail: String,
}

impl AllClear {
    /// Both texts should be in the report's language.
    pub fn new(headline: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { headline: headline.into(), detail: detail.into() }
    }
}

impl Report {
    /// Stays as it is while fields are only added.
    pub const SCHEMA: u32 = 1;
}

/// A root problem, or a notice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule, as `AREA.CAUSE`.
    pub id: String,
    /// Whether the input proves it.
    pub certainty: Certainty,
    /// Whether it still holds.
    pub state: State,
    /// Where the fault lies.
    pub blame: Blame,
    /// A weak lead, such as a corrected error: it is ranked after other current findings, and explains nothing.
    pub minor: bool,
    /// What is wrong, in one line.
    pub title: String,
    /// The mechanism, in a few sentences.
    pub explanation: String,
    /// What it is about, for programs. [`Entry::values`](crate::Entry::values) lists a cause's names; one that the
    /// input does not show is absent.
    #[serde(default)]
    pub values: BTreeMap<String, NamedValue>,
    /// Never empty. The first line is the one that the title speaks of.
    pub evidence: Vec<Evidence>,
    /// The symptoms that it accounts for.
    pub explains: Vec<Explained>,
    /// The one most likely to work comes first.
    pub fixes: Vec<Fix>,
    /// What confirms the cause or the fix.
    pub next: Vec<Step>,
    /// Where the cause occurred. Those that only suffered from it stand in `explains`.
    pub hosts: Vec<String>,
    /// The ranks at fault.
    pub ranks: Vec<u32>,
    /// How often it occurred.
    pub count: u64,
    /// What a front end can draw of it.
    pub picture: Option<Picture>,
    /// What it means for the node, where its evidence settles that whatever its rule and its blame say. Not in JSON.
    #[serde(skip)]
    pub node: Option<NodeImpact>,
}

/// What a current finding means for the node that it is found on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NodeImpact {
    /// The node should take no more work.
    Critical,
    /// A job can also bring it about, or it passes by itself. It is critical only where the hardware is to blame.
    Warning,
    /// It lies in a job, its software or its limits.
    Ignore,
}

/// One of a finding's values. Numbers and versions are text too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum NamedValue {
    /// One value, such as `avx2`.
    Text(String),
    /// Several, such as all the libraries that are missing.
    List(Vec<String>),
}

impl NamedValue {
    /// The items of a list, or a text as the only item.
    pub fn items(&self) -> &[String] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::List(items) => items,
        }
    }
}

/// A symptom that a finding accounts for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explained {
    /// The symptom's rule.
    pub id: String,
    /// The symptom, in one line.
    pub title: String,
    /// Lines that show it.
    pub evidence: Vec<Evidence>,
    /// The hosts that suffered it.
    pub hosts: Vec<String>,
    /// The ranks that suffered it.
    pub ranks: Vec<u32>,
    /// How often it occurred.
    pub count: u64,
}

/// A line of the input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The input's name.
    pub source: String,
    /// Counts from 1 in the input as given.
    pub line: u64,
    /// The line without colour codes and markup; of a long line, the part around the span.
    pub text: String,
    /// What the line means; may be empty.
    pub label: String,
    /// The start and end of the part of `text` that matters, in characters.
    pub span: [usize; 2],
    /// The culprit, as opposed to context.
    pub primary: bool,
}

impl Evidence {
    /// The text before, in and after the span.
    pub fn split(&self) -> [&str; 3] {
        let offset = |chars: usize| self.text.char_indices().nth(chars).map_or(self.text.len(), |(at, _)| at);
        let (start, end) = (offset(self.span[0]), offset(self.span[1].max(self.span[0])));
        [&self.text[..start], &self.text[start..end], &self.text[end..]]
    }
}

/// A way to mend a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fix {
    /// What to do.
    pub text: String,
    /// For a POSIX shell, with values from the input quoted.
    pub command: Option<String>,
    /// What it takes or risks, such as root or a reboot.
    pub cost: Option<String>,
    /// The command as lines of a Dockerfile, if the failure was in a step of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dockerfile: Option<String>,
    /// The command's steps, if it was written from what the rule needs. They are not part of the JSON.
    #[serde(skip)]
    pub changes: Vec<Change>,
}

impl Fix {
    pub(crate) fn new(text: String, command: Option<String>, cost: Option<String>) -> Self {
        Self { text, command, cost, dockerfile: None, changes: Vec::new() }
    }

    /// What a reader copies: the Dockerfile's lines where there are any, and otherwise the command.
    pub fn to_copy(&self) -> Option<&str> {
        self.dockerfile.as_deref().or(self.command.as_deref())
    }
}

/// A way to learn more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// What to do, and what to look for.
    pub text: String,
    /// For a POSIX shell, with values from the input quoted.
    pub command: Option<String>,
}

/// How well the input supports a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Certainty {
    /// The input proves it.
    Confirmed,
    /// An inference.
    Likely,
}

/// Whether a finding still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// Nothing shows that it is over.
    Current,
    /// Of an earlier boot, or recovered from.
    Past,
}

/// Where a fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Blame {
    /// In the program's own code or use of resources.
    Application,
    /// In what is installed or configured.
    Environment,
    /// In a driver or the kernel.
    Driver,
    /// In a device or link.
    Hardware,
    /// The input does not tell.
    Unknown,
}
