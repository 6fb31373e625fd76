//! The brace syntax that line templates and report texts share.

pub(crate) enum Piece<'a> {
    /// Plain text, with its escapes undone.
    Text(String),
    /// What stands between a pair of braces.
    Braced(&'a str),
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Each character with its offset and brace depth, and whether it was escaped. A brace has the depth outside it.
fn walk(source: &str) -> impl Iterator<Item = (usize, char, i32, bool)> {
    let mut chars = source.char_indices().peekable();
    let mut depth = 0;
    std::iter::from_fn(move || {
        let (at, c) = chars.next()?;
        if let Some((_, escaped)) = chars.next_if(|&(_, next)| c == '\\' && matches!(next, '{' | '}' | '|' | '\\')) {
            return Some((at, escaped, depth, true));
        }
        depth -= i32::from(c == '}');
        let item = (at, c, depth, false);
        depth += i32::from(c == '{');
        Some(item)
    })
}

pub(crate) fn pieces(source: &str) -> Result<Vec<Piece<'_>>, String> {
    /// Far more than any text needs; the parsers recurse on it.
    const MAX_DEPTH: i32 = 16;
    let mut pieces = Vec::new();
    let mut opened = None;
    for (at, c, depth, is_escaped) in walk(source) {
        match (c, depth, is_escaped) {
            (_, ..=-1, _) => return Err("a `}` closes nothing; write `\\}` for the character".into()),
            (_, MAX_DEPTH.., _) => return Err(format!("braces nest more than {MAX_DEPTH} deep")),
            (_, 1.., _) => {}
            ('{', _, false) => opened = Some(at + 1),
            ('}', _, false) => pieces.extend(opened.take().map(|start| Piece::Braced(&source[start..at]))),
            _ => match pieces.last_mut() {
                Some(Piece::Text(text)) => text.push(c),
                _ => pieces.push(Piece::Text(c.into())),
            },
        }
    }
    if opened.is_some() { Err("a `{` is never closed; write `\\{` for the character".into()) } else { Ok(pieces) }
}

/// Splits at each `|` that is outside all braces.
pub(crate) fn alternatives(source: &str) -> Vec<&str> {
    let bars: Vec<usize> = walk(source)
        .filter(|&(_, c, depth, is_escaped)| c == '|' && depth == 0 && !is_escaped)
        .map(|(at, ..)| at)
        .collect();
    let starts = std::iter::once(0).chain(bars.iter().map(|at| at + 1));
    starts.zip(bars.iter().copied().chain([source.len()])).map(|(start, end)| &source[start..end]).collect()
}
