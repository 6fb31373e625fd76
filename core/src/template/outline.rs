//! What every match of a template has, so that most lines are ruled out without running it.

use memchr::memmem;

use super::{Node, Phrase};
use crate::text::{squeeze, zero_digit};

/// The NVIDIA driver starts every line of a multi-line message with this.
pub(super) const CONTINUATION_TAG: &str = "nvrm:";

#[derive(Clone, Debug)]
pub(super) struct Outline {
    /// The template's fixed texts, in the form of [`Skeleton`].
    texts: Vec<Vec<u8>>,
    /// The bytes, in lower case, with which a match can start.
    starts: [bool; 256],
}

/// A window as the scan sees it: squeezed, and with every digit zero.
pub(crate) struct Skeleton {
    bytes: Vec<u8>,
    /// A match may pass over the driver's tag in the middle of a fixed text.
    has_tag: bool,
}

fn skeleton(text: &str) -> Vec<u8> {
    let mut bytes = squeeze(text.as_bytes());
    bytes.iter_mut().for_each(|byte| *byte = zero_digit(*byte));
    bytes
}

impl Skeleton {
    pub fn new(window: &str) -> Self {
        let bytes = skeleton(window);
        Self { has_tag: memmem::find(bytes.get(1..).unwrap_or_default(), CONTINUATION_TAG.as_bytes()).is_some(), bytes }
    }
}

impl Outline {
    pub fn new(nodes: &[Node], phrases: &[Phrase]) -> Self {
        // A person who cites a message leaves its full stop out.
        let fixed = |node: &Node| {
            if let Node::Literal(text) = node { Some(skeleton(text.trim_end_matches('.'))) } else { None }
        };
        let mut starts = [false; 256];
        if !add_starts(nodes, phrases, &mut starts) {
            starts = [true; 256];
        }
        Self { texts: nodes.iter().filter_map(fixed).collect(), starts }
    }

    /// Whether the window has all the fixed texts, in their order.
    pub fn fits(&self, window: &Skeleton) -> bool {
        let after = |at: usize, text: &Vec<u8>| Some(at + memmem::find(&window.bytes[at..], text)? + text.len());
        window.has_tag || self.texts.iter().try_fold(0, after).is_some()
    }

    pub fn may_start_with(&self, byte: u8) -> bool {
        self.starts[usize::from(byte.to_ascii_lowercase())]
    }
}

/// False if a match of the nodes may start with a byte that was not added. A digit does not count as fixed, since
/// trying it tells which digits of a line matter.
fn add_starts(nodes: &[Node], phrases: &[Phrase], starts: &mut [bool; 256]) -> bool {
    match nodes.first() {
        Some(Node::Literal(text)) => {
            let first = text.bytes().next().filter(|byte| !b" '.".contains(byte) && !byte.is_ascii_digit());
            first.map(|byte| starts[usize::from(byte)] = true).is_some()
        }
        Some(group @ (Node::Choice(..) | Node::Phrase(..))) => group
            .branches(phrases)
            .iter()
            .all(|branch| add_starts(if branch.is_empty() { &nodes[1..] } else { branch }, phrases, starts)),
        _ => false,
    }
}
