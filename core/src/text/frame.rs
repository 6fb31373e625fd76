//! Boxes that are drawn around text, and the bar between a terminal's panes.

use super::header;

const BORDERS: [char; 3] = ['│', '┃', '║'];

/// No pane is narrower. A bar further left indents a tree or ends a prefix.
const MIN_PANE_COLUMNS: usize = 30;

/// One row of a box.
pub(crate) struct Boxed<'a> {
    /// The prefixes before the box.
    pub before: &'a str,
    /// The text, with its indentation.
    pub inside: &'a str,
    /// The columns that are free after the text, and those of the whole box.
    room: usize,
    width: usize,
}

impl<'a> Boxed<'a> {
    pub fn new(row: &'a str) -> Option<Self> {
        let row = row.trim_end();
        let border = row.chars().next_back().filter(|last| BORDERS.contains(last))?;
        let (before, padded) = row.strip_suffix(border)?.split_once(border)?;
        let padded = padded.strip_prefix(' ').unwrap_or(padded);
        let padded = padded.strip_suffix(' ').unwrap_or(padded);
        let inside = padded.trim_end();
        let (room, width) = (padded.len() - inside.len(), padded.chars().count());
        header::is_all_prefix(before).then_some(Self { before, inside, room, width })
    }

    /// What stood between this row's text and the next one's, if the box wrapped them: its first word did not fit.
    pub fn seam(&self, next: &Boxed) -> Option<&'static str> {
        let first = next.inside.split(' ').next().filter(|word| !word.is_empty())?.chars().count();
        let last = self.inside.rsplit(' ').next().filter(|word| !word.is_empty())?;
        let is_hyphenated = last.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_alphanumeric));
        let is_broken = self.room == 0 && last.chars().count() + first > self.width;
        // A word that is wider than the box may be broken right after the text before it, so this row ended by itself.
        let is_cut_path = first == next.width && next.inside.starts_with('/') && self.room > self.width / 4;
        (first >= self.room && !is_cut_path).then_some(if is_hyphenated || is_broken { "" } else { " " })
    }
}

/// A quick test of whether a row may be in a box or have panes.
pub(crate) fn may_be_framed(row: &str) -> bool {
    matches!(row.trim_end().as_bytes(), [.., b' ', b'|' | b'*' | b'#']) || !row.is_ascii() && row.contains(BORDERS)
}

/// The text of the left pane and of the right one.
pub(super) fn panes(row: &str) -> Option<(&str, &str)> {
    let (left, right) = Some(row).filter(|row| !row.is_ascii())?.split_once(BORDERS[0])?;
    let is_header = !left.trim().is_empty() && header::is_all_prefix(left);
    (left.chars().count() >= MIN_PANE_COLUMNS && !is_header).then_some((left, right))
}

/// The top or bottom of a box that has no title.
pub(super) fn is_edge(message: &str) -> bool {
    message.chars().all(|c| matches!(c, '\u{2500}'..='\u{257f}'))
}

/// The text in a row of a box of ASCII characters. A table looks alike, but it has columns.
pub(crate) fn in_ascii_box<'a, 'b>(
    row: &'a str,
    neighbours: impl Iterator<Item = &'b [u8]> + Clone,
) -> Option<&'a str> {
    let border = row.chars().next().filter(|first| matches!(first, '|' | '*' | '#'))?;
    let inside = row[1..].strip_suffix(border).filter(|inside| inside.starts_with(' ') && inside.ends_with(' '))?;
    let neighbours = neighbours.map(|other| str::from_utf8(other).unwrap_or_default());
    let is_boxed = |other: &&str| other.starts_with(border) && other.ends_with(border);
    let has_columns = |other: &str| other.contains("-+-") || other.contains("=+=");
    let is_table = neighbours.clone().any(has_columns)
        || inside.contains(" | ") && neighbours.filter(is_boxed).all(|other| other.matches('|').count() > 2);
    (!is_table).then(|| inside.trim_end())
}
