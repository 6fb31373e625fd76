//! Takes a command apart, so that its values can be changed and then quoted again.

/// A stretch of a command.
pub(super) enum Piece<'t> {
    /// The rule's own text, with the values that needed no quoting.
    Open(&'t str),
    /// A value that stood in single quotes, as it was before it was quoted.
    Quoted(String),
}

pub(super) fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut is_in_double_quotes) = (Vec::new(), false);
    loop {
        let mut is_escaped = false;
        let opens_a_value = |c| {
            let was_escaped = std::mem::take(&mut is_escaped);
            is_escaped = c == '\\' && !was_escaped;
            is_in_double_quotes ^= c == '"' && !was_escaped;
            c == '\'' && !was_escaped && !is_in_double_quotes
        };
        let Some((open, (value, after))) =
            rest.split_once(opens_a_value).and_then(|(open, rest)| Some((open, unquoted(rest)?)))
        else {
            pieces.push(Piece::Open(rest));
            return pieces;
        };
        pieces.extend([Piece::Open(open), Piece::Quoted(value)]);
        rest = after;
    }
}

/// The value whose opening mark stood before `rest`, and what follows its closing one.
fn unquoted(mut rest: &str) -> Option<(String, &str)> {
    let mut value = String::new();
    loop {
        let (inside, after) = rest.split_once('\'')?;
        value.push_str(inside);
        let Some(more) = after.strip_prefix(r"\''") else { return Some((value, after)) };
        value.push('\'');
        rest = more;
    }
}
