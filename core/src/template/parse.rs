//! Reads a template's source.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{CaptureType, Node, Phrase, Template, visit};
use crate::braces::{Piece, alternatives, is_name, pieces};
use crate::text::{fold_char, is_quote};

impl Template {
    pub fn parse(source: &str, phrases: &[Phrase]) -> Result<Self, String> {
        let nodes = sequence(source.trim(), phrases)?;
        let mut is_wide = false;
        visit(&nodes, phrases, &mut |node| is_wide |= matches!(node, Node::WideGap));
        Ok(Self::new(nodes, is_wide))
    }
}

impl Phrase {
    pub fn new(name: String, wordings: Vec<Template>) -> Self {
        let mut wordings: Vec<Vec<Node>> = wordings.into_iter().map(|template| template.nodes).collect();
        // Longest first, so that a wording is not cut short by another that it starts with.
        wordings.sort_by_key(|nodes| {
            std::cmp::Reverse(
                nodes.iter().map(|node| if let Node::Literal(text) = node { text.len() } else { 1 }).sum::<usize>(),
            )
        });
        Self { name, wordings: wordings.into() }
    }
}

fn sequence(source: &str, phrases: &[Phrase]) -> Result<Vec<Node>, String> {
    let mut nodes = Vec::new();
    for piece in pieces(source)? {
        match piece {
            Piece::Braced(inside) => nodes.push(braced(inside, phrases)?),
            Piece::Text(text) => {
                let mut literal = normalised(&text);
                if matches!(nodes.last(), Some(Node::Gap | Node::Capture(_, CaptureType::Text)))
                    && literal.starts_with('\'')
                {
                    nodes.push(Node::ClosingQuote);
                    literal.remove(0);
                }
                nodes.push(Node::Literal(literal));
            }
        }
    }
    Ok(nodes)
}

fn normalised(text: &str) -> String {
    let mut literal = String::new();
    for c in text.chars().filter_map(fold_char) {
        match c {
            _ if c.is_whitespace() && literal.ends_with(' ') => {}
            _ if c.is_whitespace() => literal.push(' '),
            _ if u8::try_from(c).is_ok_and(is_quote) => literal.push('\''),
            _ => literal.push(c.to_ascii_lowercase()),
        }
    }
    literal
}

fn capture_type(name: &str) -> Result<CaptureType, Error> {
    CaptureType::deserialize(StrDeserializer::new(name))
}

fn braced(inside: &str, phrases: &[Phrase]) -> Result<Node, String> {
    match inside {
        "*" => return Ok(Node::Gap),
        "**" => return Ok(Node::WideGap),
        "^" => return Ok(Node::LineStart),
        "$" => return Ok(Node::LineEnd),
        _ => {}
    }
    let is_group = alternatives(inside).len() > 1;
    if let Some((name, kind)) =
        inside.split_once(':').filter(|(name, _)| !is_group && (name.is_empty() || is_name(name)))
    {
        let kind = capture_type(kind).map_err(|error| format!("capture type: {error}"))?;
        return Ok(Node::Capture((!name.is_empty()).then(|| name.to_owned()), kind));
    }
    let (name, body) = match inside.split_once('=') {
        Some((name, body)) if is_name(name) => (Some(name.to_owned()), body),
        _ => (None, inside),
    };
    if let Some(phrase) = body.strip_prefix('@').filter(|_| !is_group) {
        let index = phrases.iter().rposition(|known| known.name == phrase);
        return Ok(Node::Phrase(name, index.ok_or_else(|| format!("there is no phrase `{phrase}`"))?));
    }
    if !is_group && name.is_none() {
        return Err(format!(
            "`{{{inside}}}` is neither a capture such as `{{name:word}}` nor a choice such as `{{a|b}}`"
        ));
    }
    let is_bare_capture = |branch: &&str| branch.strip_prefix(':').is_some_and(|kind| capture_type(kind).is_ok());
    if let Some(branch) = alternatives(body).into_iter().find(is_bare_capture) {
        return Err(format!("inside a choice, a capture needs its own braces: `{{{branch}}}`"));
    }
    let branches = alternatives(body).into_iter().map(|branch| sequence(branch, phrases));
    Ok(Node::Choice(name, branches.collect::<Result<_, _>>()?))
}
