//! Chooses the fixed text by which the scan finds the lines that a template could match.

use std::cmp::Reverse;

use super::{Anchors, CaptureType, Node, Phrase, Template, WORD_BREAK};
use crate::index::{LONGEST_ANCHOR, SHORTEST_ANCHOR};
use crate::text::skeleton;

/// A spare anchor must be rare by itself.
const SHORTEST_SPARE: usize = 14;

/// Fixed text of this length is seldom in a line that its template does not match.
const RARE_BYTES: usize = 16;

/// Bounds the spellings that are written out for neighbouring groups such as `{could not|cannot} {load|open}`.
const MAX_SPELLINGS: usize = 12;

/// How many more fixed texts the scan looks for near an anchor, and how short they may be.
const MAX_REQUIRED: usize = 3;
const SHORTEST_REQUIRED: usize = 3;

/// A word of this length is enough to require.
const LONG_WORD: usize = 6;

/// Texts of which every match holds at least one: skeletons, with [`WORD_BREAK`] between their words.
type Clause = Vec<Vec<u8>>;

impl Template {
    pub fn anchors(&self, phrases: &[Phrase]) -> Result<Anchors, String> {
        let mut clauses = clauses(&self.nodes, phrases);
        let opening =
            Some(clauses[0].clone()).filter(|opening| is_usable(opening) && !opening.iter().any(|it| is_number(it)));
        clauses.sort_by_key(rank);
        let best = Some(&clauses[0]).filter(|best| is_usable(best)).ok_or_else(|| {
            format!("the template needs {SHORTEST_ANCHOR} fixed bytes in a row, spaces aside, in every alternative before any `{{**}}`")
        })?;
        // A wrap with another process's line after it breaks an anchor, so there are spare ones where the text allows.
        let spare =
            clauses.get(1).filter(|spare| strength(best) < 2 * SHORTEST_SPARE && strength(spare) >= SHORTEST_SPARE);
        // Where many lines hold the anchor, it pays to know that a match starts with it.
        let is_whole = |clause: &Clause| clause.iter().all(|text| halves(text).len() == 1);
        let opening = opening
            .filter(|opening| is_whole(opening) && (strength(best) < RARE_BYTES || opening == best && spare.is_none()));
        let sought: Vec<&Clause> =
            opening.as_ref().map_or_else(|| [best].into_iter().chain(spare).collect(), |it| vec![it]);
        let is_required = |&clause: &&Clause| {
            sought != [clause] && clause.len() <= MAX_SPELLINGS && strength(clause) >= SHORTEST_REQUIRED
        };
        let required = clauses.iter().filter(is_required).take(MAX_REQUIRED);
        let mut required: Vec<_> = required.map(|clause| joined(clause.iter().map(|text| to_require(text)))).collect();
        required.dedup();
        Ok(Anchors {
            sought: joined(sought.iter().copied().flatten().flat_map(|text| halves(text))),
            required,
            opens_match: opening.is_some(),
        })
    }
}

fn joined(texts: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut texts: Vec<Vec<u8>> = texts.collect();
    texts.sort_unstable();
    texts.dedup();
    texts.join(&b' ')
}

fn halves(text: &[u8]) -> Vec<Vec<u8>> {
    let text = skeleton(text);
    let half = (text.len() / 2).min(LONGEST_ANCHOR);
    if half < SHORTEST_SPARE { vec![text] } else { vec![text[..half].into(), text[text.len() - half..].into()] }
}

/// The longest word, which no other process's line can part. Without a long one, the text itself.
fn to_require(text: &[u8]) -> Vec<u8> {
    // A person who cites a message leaves its full stop out.
    let text = text.trim_ascii();
    let text = text.strip_suffix(b".").filter(|text| !text.is_empty()).unwrap_or(text).trim_ascii();
    let word =
        text.split(|&byte| byte == WORD_BREAK).max_by_key(|word| weight(word)).filter(|word| weight(word) >= LONG_WORD);
    let text = word.unwrap_or(text);
    text[..text.len().min(RARE_BYTES)].into()
}

fn is_number(text: &[u8]) -> bool {
    text.iter().all(|byte| [b'-', b'0', WORD_BREAK].contains(byte))
}

fn is_usable(clause: &Clause) -> bool {
    clause.iter().all(|text| skeleton(text).len() >= SHORTEST_ANCHOR)
}

/// A text's length, in which digits count less, since the scan takes them all for alike.
pub(crate) fn weight(text: &[u8]) -> usize {
    let count = |wanted: u8| text.iter().filter(|&&byte| byte == wanted).count();
    text.len() - count(WORD_BREAK) - count(b'0') * 3 / 4
}

fn strength(clause: &Clause) -> usize {
    clause.iter().map(|text| weight(text)).min().unwrap_or(0).min(LONGEST_ANCHOR)
}

fn rank(clause: &Clause) -> (bool, Reverse<usize>, usize) {
    (!is_usable(clause), Reverse(strength(clause)), clause.len())
}

/// The fixed texts of the nodes in order. Every match starts with the first, which may be empty.
fn clauses(nodes: &[Node], phrases: &[Phrase]) -> Vec<Clause> {
    let mut found = Vec::new();
    let mut run = nothing();
    for node in ungrouped(nodes).into_iter().take_while(|node| !matches!(node, Node::WideGap)) {
        if let Some(next) = spellings(std::slice::from_ref(node), phrases) {
            match product(&run, &next) {
                Some(longer) => run = longer,
                None => found.push(std::mem::replace(&mut run, next)),
            }
            continue;
        }
        // What follows a short text makes it rarer, as the number does in `device 0`.
        let openings = match node {
            _ if !is_short(&run) => nothing(),
            Node::Capture(_, CaptureType::Int) => vec![b"0".into(), b"-0".into()],
            Node::Capture(_, CaptureType::Version) => vec![b"0".into()],
            Node::Choice(_, branches) => branches.iter().flat_map(|it| clauses(it, phrases).swap_remove(0)).collect(),
            _ => nothing(),
        };
        found.push(product(&run, &openings).filter(|longer| longer.len() <= MAX_SPELLINGS).unwrap_or(run));
        run = nothing();
        if let branches @ [_, ..] = node.branches(phrases) {
            let best =
                |branch: &Vec<Node>| clauses(branch, phrases).into_iter().min_by_key(rank).unwrap_or_else(nothing);
            found.push(branches.iter().flat_map(best).collect());
        }
    }
    found.push(run);
    found
}

fn nothing() -> Clause {
    vec![Vec::new()]
}

fn is_short(clause: &Clause) -> bool {
    clause.iter().any(|text| weight(text) < RARE_BYTES / 2)
}

/// The nodes, with the contents of each group that only gives them a name in its place.
fn ungrouped(nodes: &[Node]) -> Vec<&Node> {
    let contents = nodes.iter().flat_map(|node| match node {
        Node::Choice(_, branches) if branches.len() == 1 => ungrouped(&branches[0]),
        _ => vec![node],
    });
    contents.collect()
}

/// Every text that the nodes can match, if they are few and fixed.
fn spellings(nodes: &[Node], phrases: &[Phrase]) -> Option<Clause> {
    nodes.iter().try_fold(nothing(), |so_far, node| {
        let next = match node {
            Node::Literal(text) => vec![
                text.split([' ', '\'']).map(|word| skeleton(word.as_bytes())).collect::<Vec<_>>().join(&WORD_BREAK),
            ],
            Node::Choice(..) | Node::Phrase(..) => node
                .branches(phrases)
                .iter()
                .map(|branch| spellings(branch, phrases))
                .collect::<Option<Vec<_>>>()?
                .concat(),
            Node::ClosingQuote | Node::LineStart | Node::LineEnd => vec![vec![WORD_BREAK]],
            Node::Capture(..) | Node::Gap | Node::WideGap => return None,
        };
        product(&so_far, &next)
    })
}

fn product(heads: &Clause, tails: &Clause) -> Option<Clause> {
    let is_small = heads.len() == 1 || tails.len() == 1 || heads.len() * tails.len() <= MAX_SPELLINGS;
    is_small
        .then(|| heads.iter().flat_map(|head| tails.iter().map(move |tail| [head.as_slice(), tail].concat())).collect())
}
