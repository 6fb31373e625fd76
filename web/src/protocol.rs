//! What the page and its worker say to each other. A message is `[JSON, blobs]`; only [`Request::Read`] has blobs.

use std::rc::Rc;

use js_sys::Array;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, Event, MessageEvent};
use whyfail_core::input::Refusal;
use whyfail_core::report::Limit;
use whyfail_core::{Landmark, Lang, Replacement, Report};

/// Never reused, so a late answer about a removed input is recognised.
pub type InputId = u32;

/// The largest file, before and after unpacking. The command line has no such limit.
pub const MAX_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// `paths` has the path of each blob within a folder, and is otherwise empty.
    Read {
        id: InputId,
        name: String,
        role: Role,
        paths: Vec<String>,
    },
    Forget {
        id: InputId,
    },
    Report(Question),
    Lines {
        source: String,
        first: u64,
        count: usize,
    },
    /// Looks below the line `after`, and then from the start.
    Find {
        source: String,
        text: String,
        after: u64,
    },
    Search(String),
}

#[derive(Serialize, Deserialize)]
pub enum Response {
    Progress { id: InputId, fraction: f64 },
    Read { id: InputId, outcome: ReadOutcome },
    Report(Box<Answer>),
    Lines(Excerpt),
    Found { source: String, text: String, line: Option<u64> },
    Causes { query: String, ids: Vec<String> },
    Crashed(String),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Role {
    File,
    Folder,
    /// A folder of site rules. Rules choose commands, so no folder counts as one unless the visitor says so.
    Rules,
}

/// What came of reading one input.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadOutcome {
    /// The logs and summaries in it, or the files of site rules.
    pub files: usize,
    pub lines: u64,
    /// The files that are no logs.
    pub passed_over: usize,
    /// Whether it is or holds a program, a library or a package.
    pub has_binaries: bool,
    /// The name of each file that was not read to its end, and why.
    pub problems: Vec<(String, ReadError)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ReadError {
    Empty,
    HoldsNoLog,
    HoldsNoRules,
    TooLarge,
    ExpandsTooFar,
    Damaged {
        is_start_read: bool,
    },
    Refused(Refusal),
    Unreadable,
    /// In a library's own words.
    Other(String),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub inputs: Vec<InputId>,
    pub lang: Lang,
    pub choices: Choices,
}

/// What the visitor has chosen. An empty text leaves that choice to the input.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub installer: String,
    pub privilege: String,
    pub python: String,
    pub is_closed: bool,
    pub target: Option<Target>,
}

/// What is done with the programs, libraries and packages among the inputs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// They give meaning to the addresses in the logs.
    Logs,
    /// Only what they require is shown.
    Nothing,
    Tags,
    System(String),
    /// The machine that the text of this name describes.
    Described(String),
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub question: Question,
    /// None if binaries were checked against nothing.
    pub report: Option<Rc<Report>>,
    /// The report's limits, without those that a [`ReadOutcome`] has told of.
    pub limits: Vec<Limit>,
    pub shareable: Rc<Shareable>,
    pub sources: Rc<Vec<Source>>,
    pub check: Option<Rc<Check>>,
}

impl Answer {
    /// Evidence may also come from a binary, or from a log of which only a summary was given.
    pub fn has_text(&self, source: &str) -> bool {
        self.sources.iter().any(|known| known.name == source)
    }
}

/// A text that the viewer can show.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub lines: u64,
    pub outline: Vec<Landmark>,
}

/// What is known of the binaries among the inputs.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub target: Target,
    /// Those that the inputs allow, besides the named systems.
    pub targets: Vec<Target>,
    /// The headline of a report without findings, which its JSON form lacks.
    pub all_clear: Option<String>,
    /// What they require, in Markdown.
    pub requirements: String,
    pub tree: Vec<whyfail_elf::Dependency>,
    pub errors: Vec<String>,
}

/// The report as redacted Markdown.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Shareable {
    pub markdown: String,
    pub replaced: Vec<Replacement>,
}

/// Consecutive lines of one source.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub source: String,
    pub first: u64,
    /// None if the file has changed since it was added, as a browser then refuses to read it.
    pub lines: Option<Vec<String>>,
}

pub fn pack(message: &impl Serialize, blobs: &[Blob]) -> JsValue {
    let json = serde_json::to_string(message).expect("messages have only string keys");
    Array::of2(&json.into(), &blobs.iter().collect::<Array>()).into()
}

pub fn unpack<T: DeserializeOwned>(event: &Event) -> Option<(T, Vec<Blob>)> {
    let parts: Array = event.dyn_ref::<MessageEvent>()?.data().dyn_into().ok()?;
    let blobs = parts.get(1).unchecked_into::<Array>().iter().map(JsCast::unchecked_into).collect();
    Some((serde_json::from_str(&parts.get(0).as_string()?).ok()?, blobs))
}
