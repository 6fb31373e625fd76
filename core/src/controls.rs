//! Control characters in the names that come from files.

/// The line with `?` in place of each control character, so that a file's name can neither start a line of its own nor
/// steer a terminal.
pub fn mask_controls(line: &str) -> String {
    line.replace(char::is_control, "?")
}
