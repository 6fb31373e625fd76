//! Follows a table, so that a column's title says what its cells are.

use std::ops::Range;

use super::kind::Kind;
use super::{Detail, Table, span_in};

const BARS: &[char] = &['|', '│'];

/// What may part the cells of a table, if white space does not.
const SEPARATORS: [&[char]; 3] = [BARS, &['\t'], &[',']];

pub(super) struct Columns {
    separator: Option<&'static [char]>,
    count: usize,
    /// The columns that hold a detail: the index and place of each one's title.
    private: Vec<(usize, Range<usize>, Detail)>,
    /// Between bars, only a ruler tells titles from a row such as `| password | yes |`.
    needs_ruler: bool,
}

impl Columns {
    /// None unless the line is made of titles, and one of them speaks of a detail.
    pub fn under(table: &Table, line: &str) -> Option<Self> {
        let separator = SEPARATORS.into_iter().find(|&marks| line.contains(marks));
        let titles = cells(line, separator);
        let is_heading = match separator {
            Some([',']) => !line.contains(", "),
            Some(_) => true,
            None => {
                let is_aligned = line.trim().contains("  ") || titles.len() > 2 && !line.contains(char::is_lowercase);
                is_aligned && !titles.iter().any(|title| title.starts_with(char::is_lowercase))
            }
        };
        let private = |(index, title): (usize, &&str)| {
            let mut details = [Detail::Secret, Detail::User, Detail::Host].into_iter();
            Some((index, span_in(line, title), details.find(|&detail| table.lists(Kind::Column(detail), title))?))
        };
        if !is_heading || titles.iter().filter(|title| !title.is_empty()).count() < 2 {
            return None;
        }
        let private: Vec<_> = titles.iter().enumerate().filter_map(private).collect();
        let needs_ruler = separator == Some(BARS) && line.contains(' ');
        (!private.is_empty()).then_some(Self { separator, count: titles.len(), private, needs_ruler })
    }

    /// The cells of a row that may hold details. None if the table has ended.
    pub fn read<'t>(&mut self, line: &'t str) -> Option<Vec<(Kind, &'t str)>> {
        if !line.contains(char::is_alphanumeric) {
            self.needs_ruler = false;
            return Some(Vec::new());
        }
        let cells = cells(line, self.separator);
        // Where white space parts the cells, one may be empty or hold several words.
        let is_even = cells.len() == self.count;
        let is_row = match self.separator {
            Some(_) => is_even && !self.needs_ruler,
            None => cells.len() * 2 >= self.count && (line.trim().contains("  ") || line.contains(char::is_numeric)),
        };
        let cell = |(index, title, detail): &(usize, Range<usize>, Detail)| {
            let is_below =
                |cell: &&&str| span_in(line, cell).start < title.end && title.start < span_in(line, cell).end;
            let cell = *if is_even { cells.get(*index) } else { cells.iter().find(is_below) }?;
            if *detail == Detail::Secret {
                return is_even.then_some((Kind::Detail(Detail::Secret), cell));
            }
            // A name that is too long for its column is cut off with a plus.
            let name = cell.trim_end_matches(['+', '*']);
            let is_name = name.starts_with(char::is_alphabetic) && !name.contains(['(', '/', ':', '=']);
            is_name.then_some((if is_even { Kind::Guess(*detail) } else { Kind::WeakGuess(*detail) }, name))
        };
        is_row.then(|| self.private.iter().filter_map(cell).collect())
    }
}

fn cells<'t>(line: &'t str, separator: Option<&[char]>) -> Vec<&'t str> {
    match separator {
        Some(marks) => line.split(marks).map(|cell| cell.trim().trim_matches(['"', '`'])).collect(),
        None => line.split_whitespace().collect(),
    }
}
