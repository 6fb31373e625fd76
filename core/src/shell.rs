//! Quotes a value for a command that may be pasted into bash, dash, zsh or fish.

/// The text as one word. None if it would be read as an option, or if no quoting means the same in all four shells.
pub fn word(text: &str) -> Option<String> {
    // Within single quotes, fish still takes a backslash as an escape.
    if text.is_empty() || text.starts_with('-') || text.contains(|c: char| c == '\\' || c.is_control()) {
        return None;
    }
    let (home, rest) = text.strip_prefix("~/").map_or(("", text), |path| ("~/", path));
    let is_plain = rest.chars().all(is_inert);
    // zsh expands a leading `=`, and `COMMAND` stands for the user's own.
    if is_plain && !text.starts_with('=') && text != "COMMAND" {
        Some(text.to_owned())
    } else {
        Some(format!("{home}{}", single_quoted(rest)))
    }
}

/// Whether a character means nothing to a shell, and so needs no quoting.
pub(crate) fn is_inert(c: char) -> bool {
    c.is_alphanumeric() || "_-+.,/:=@%".contains(c)
}

pub(crate) fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
