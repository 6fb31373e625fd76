//! What every match of a template has, so that most lines are ruled out without running it.

use std::ops::Range;

use memchr::{memchr2_iter, memmem};

use super::{CaptureType, Node, Phrase};
use crate::text::skeleton;

/// The NVIDIA driver starts every line of a multi-line message with this.
pub(crate) const CONTINUATION_TAG: &str = "nvrm:";

const FIRST: u8 = 1;
const SECOND: u8 = 2;

#[derive(Clone, Debug)]
pub(super) struct Outline {
    /// The template's fixed texts, in the form of [`Skeleton`].
    texts: Vec<Vec<u8>>,
    /// For each byte, whether it can be the first of a match, and whether the second.
    starts: [u8; 256],
    /// The bytes that can be the first, if there are at most two, as there are for one letter.
    few_firsts: Option<[u8; 2]>,
    pub starts_anywhere: bool,
}

/// A window as the scan sees it: squeezed, and with every digit zero.
pub(crate) struct Skeleton {
    bytes: Vec<u8>,
    /// A match may pass over the driver's tag in the middle of a fixed text.
    has_tag: bool,
}

impl Skeleton {
    pub fn new(window: &str) -> Self {
        let bytes = skeleton(window.as_bytes());
        Self { has_tag: memmem::find(bytes.get(1..).unwrap_or_default(), CONTINUATION_TAG.as_bytes()).is_some(), bytes }
    }
}

impl Outline {
    pub fn new(nodes: &[Node], phrases: &[Phrase]) -> Self {
        // A person who cites a message leaves its full stop out.
        let fixed = |node: &Node| {
            if let Node::Literal(text) = node { Some(skeleton(text.trim_end_matches('.').as_bytes())) } else { None }
        };
        let mut starts = [0; 256];
        let starts_anywhere = !add_starts(nodes, phrases, &mut starts);
        if starts_anywhere {
            starts = [FIRST | SECOND; 256];
        }
        (b'a'..=b'z').for_each(|byte| starts[usize::from(byte.to_ascii_uppercase())] = starts[usize::from(byte)]);
        // A space, a quotation mark or the driver's tag may stand between any two.
        b" \t\n\r\x0c'\"`nN".iter().for_each(|&byte| starts[usize::from(byte)] |= SECOND);
        let mut firsts = (0..=u8::MAX).filter(|&byte| starts[usize::from(byte)] & FIRST != 0);
        let few_firsts = firsts.next().map(|first| [first, firsts.next().unwrap_or(first)]);
        let few_firsts = few_firsts.filter(|_| firsts.next().is_none());
        Self { texts: nodes.iter().filter_map(fixed).collect(), starts, few_firsts, starts_anywhere }
    }

    /// Whether the window has all the fixed texts, in their order.
    pub fn fits(&self, window: &Skeleton) -> bool {
        let after = |at: usize, text: &Vec<u8>| Some(at + memmem::find(&window.bytes[at..], text)? + text.len());
        window.has_tag || self.texts.iter().try_fold(0, after).is_some()
    }

    /// The first offset in `range` at which a match may start.
    pub fn next_start(&self, window: &[u8], range: Range<usize>) -> Option<usize> {
        let bits = |byte: u8| self.starts[usize::from(byte)];
        if let Some([a, b]) = self.few_firsts {
            let mut firsts = memchr2_iter(a, b, window.get(range.start..window.len().min(range.end))?);
            let has_second = |at: &usize| window.get(range.start + at + 1).is_none_or(|&it| bits(it) & SECOND != 0);
            return firsts.find(has_second).map(|at| range.start + at);
        }
        let mut pairs = window.get(range.start..window.len().min(range.end + 1))?.windows(2);
        let start = pairs.position(|pair| bits(pair[0]) & bits(pair[1]) >> 1 & FIRST != 0).map(|at| range.start + at);
        start.or(window.len().checked_sub(1).filter(|last| range.contains(last) && bits(window[*last]) & FIRST != 0))
    }
}

/// False if a match of the nodes may start with a byte that was not added. A digit does not count as fixed, since
/// trying it tells which digits of a line matter.
fn add_starts(nodes: &[Node], phrases: &[Phrase], starts: &mut [u8; 256]) -> bool {
    let is_fixed = |byte: &u8| !b" '.".contains(byte) && !byte.is_ascii_digit();
    match nodes.first() {
        Some(Node::Literal(text)) => {
            let Some(first) = text.bytes().next().filter(is_fixed) else { return false };
            starts[usize::from(first)] |= FIRST;
            match text.as_bytes().get(1).copied().filter(is_fixed) {
                Some(second) => starts[usize::from(second)] |= SECOND,
                None => starts.iter_mut().for_each(|bits| *bits |= SECOND),
            }
            true
        }
        Some(group @ (Node::Choice(..) | Node::Phrase(..))) => group
            .branches(phrases)
            .iter()
            .all(|branch| add_starts(if branch.is_empty() { &nodes[1..] } else { branch }, phrases, starts)),
        Some(Node::Capture(_, CaptureType::Int | CaptureType::Version)) => {
            starts.iter_mut().for_each(|bits| *bits |= SECOND);
            b"-0123456789".iter().for_each(|&byte| starts[usize::from(byte)] |= FIRST);
            true
        }
        Some(Node::LineStart) => add_starts(&nodes[1..], phrases, starts),
        _ => false,
    }
}
