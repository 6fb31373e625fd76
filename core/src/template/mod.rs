//! Line templates: a message as printed, with typed holes. `docs/writing-rules.md` has the syntax.
//!
//! Templates are matched by walking their tree, so an input costs no pattern compilation at all.

#[cfg(feature = "compile")]
mod anchors;
mod capture;
mod citation;
mod matcher;
mod outline;
#[cfg(feature = "compile")]
mod parse;
mod search;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::lazy::Lazy;
#[cfg(feature = "compile")]
pub(crate) use anchors::weight;
pub(crate) use capture::CaptureType;
pub(crate) use citation::is_personal;
pub(crate) use matcher::Match;
pub(crate) use outline::CONTINUATION_TAG;
use outline::Outline;
pub(crate) use search::{Probe, Subject};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Template {
    nodes: Vec<Node>,
    /// Whether `{**}` lets a match run on over many lines.
    pub is_wide: bool,
    #[serde(skip)]
    outline: OnceLock<Box<Outline>>,
}

/// Stands in a required text where a line may end.
pub(crate) const WORD_BREAK: u8 = b'\t';

/// The fixed text by which the scan finds a template's lines, as skeletons. Spaces separate alternatives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Anchors {
    /// Every match holds one of these.
    pub sought: Vec<u8>,
    /// It also holds one of each of these.
    pub required: Vec<Vec<u8>>,
    /// Whether it starts with what is sought.
    pub opens_match: bool,
}

/// A named list of wordings, such as one errno text in every locale.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Phrase {
    pub name: String,
    wordings: Lazy<Vec<Vec<Node>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Node {
    /// Lower-cased, with single spaces, and `'` for any quotation mark.
    Literal(String),
    /// The quotation mark that ends a lazy match. Any other is optional, as Markdown eats them.
    ClosingQuote,
    Capture(Option<String>, CaptureType),
    Choice(Option<String>, Vec<Vec<Node>>),
    Phrase(Option<String>, usize),
    Gap,
    WideGap,
    LineStart,
    LineEnd,
}

impl Template {
    fn new(nodes: Vec<Node>, is_wide: bool) -> Self {
        Self { nodes, is_wide, outline: OnceLock::new() }
    }

    /// The names that a match may capture.
    pub fn capture_names(&self, phrases: &[Phrase]) -> Vec<String> {
        let mut names = Vec::new();
        visit(&self.nodes, phrases, &mut |node| {
            if let Node::Capture(name, _) | Node::Choice(name, _) | Node::Phrase(name, _) = node {
                names.extend(name.clone());
            }
        });
        names
    }

    /// The fixed text of all its wordings, in order.
    pub fn fixed_words(&self, phrases: &[Phrase]) -> String {
        let mut words = String::new();
        visit(&self.nodes, phrases, &mut |node| {
            if let Node::Literal(text) = node {
                words.extend([text, " "]);
            }
        });
        words
    }

    /// Whether some match could capture this value under this name.
    pub fn may_capture(&self, name: &str, value: &Value, phrases: &[Phrase]) -> bool {
        let mut may = false;
        visit(&self.nodes, phrases, &mut |node| {
            may |= match (node, value) {
                (Node::Capture(Some(own), kind), _) if own == name => kind.admits(value),
                (Node::Choice(Some(own), _) | Node::Phrase(Some(own), _), Value::Text(text)) if own == name => {
                    node.may_match(text, phrases)
                }
                _ => false,
            }
        });
        may
    }
}

fn visit(nodes: &[Node], phrases: &[Phrase], see: &mut impl FnMut(&Node)) {
    for node in nodes {
        see(node);
        for branch in node.branches(phrases) {
            visit(branch, phrases, see);
        }
    }
}

impl Node {
    /// False if this group has only fixed wordings, and `text` is none of them.
    fn may_match(&self, text: &str, phrases: &[Phrase]) -> bool {
        let alone = Template::new(vec![self.clone()], false);
        let mut is_fixed = true;
        visit(&alone.nodes, phrases, &mut |node| {
            is_fixed &= matches!(node, Self::Literal(_) | Self::Choice(..) | Self::Phrase(..));
        });
        if !is_fixed {
            return true;
        }
        let whole = Template::new(vec![Self::LineStart, self.clone(), Self::LineEnd], false);
        let is_wording = |text: &str| {
            let is_all = |found: &Match| found.captures.iter().any(|(_, captured)| *captured == Value::from(text));
            whole.find_all(&Subject::new(text.into()), phrases, &mut Vec::new()).iter().any(is_all)
        };
        // A wrap inside a word leaves a space in what is captured. No wording has more spaces than are tried here.
        let mut joined = text.match_indices(' ').take(32).map(|(at, _)| [&text[..at], &text[at + 1..]].concat());
        is_wording(text) || joined.any(|text| is_wording(&text))
    }

    fn branches<'a>(&'a self, phrases: &'a [Phrase]) -> &'a [Vec<Node>] {
        match self {
            Self::Choice(_, branches) => branches,
            Self::Phrase(_, index) => &phrases[*index].wordings,
            _ => &[],
        }
    }
}

#[cfg(all(test, feature = "compile"))]
mod tests;
