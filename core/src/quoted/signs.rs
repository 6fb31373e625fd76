//! The catalogue's table `quoting-signs`, which lists the signs that are plain wordings.

use memchr::memchr_iter;

use crate::Catalogue;
use crate::library::base;
use crate::rule::expr::is_like;

/// Each list holds the patterns of the rows for one value of the column `of`.
#[derive(Default)]
pub(super) struct Signs<'c> {
    paths: Vec<&'c str>,
    files: Vec<&'c str>,
    starts: Vec<&'c str>,
    ends: Vec<&'c str>,
    headings: Vec<&'c str>,
    sections: Vec<&'c str>,
    keys: Vec<&'c str>,
}

impl<'c> Signs<'c> {
    pub fn new(catalogue: &'c Catalogue) -> Self {
        let mut signs = Self::default();
        let rows = catalogue.tables.get("quoting-signs").into_iter().flat_map(|table| table.text.lines());
        for (of, patterns) in rows.filter_map(|row| row.split_once('\t')) {
            let list = match of {
                "path" => &mut signs.paths,
                "file" => &mut signs.files,
                "before" => &mut signs.starts,
                "after" => &mut signs.ends,
                "heading" => &mut signs.headings,
                "section" => &mut signs.sections,
                "key" => &mut signs.keys,
                _ => continue,
            };
            list.extend(patterns.split('|'));
        }
        signs
    }

    /// Whether an input of this name is source code or documentation.
    pub fn is_document(&self, name: &str) -> bool {
        let name = [".gz", ".xz", ".bz2", ".zst"].iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(name);
        // The output of a command is named after it, as in `python fit.py`.
        let is_file = !name.contains(' ') || !base(name).contains(' ') && name.starts_with('/');
        is_file && fits(&self.files, base(name)) || fits(&self.paths, &format!("/{name}"))
    }

    /// Whether the words before or after a match show its line to be a test's name or the like.
    pub fn marks_line(&self, before: &str, after: &str) -> bool {
        !before.is_empty() && fits(&self.starts, before) || !after.is_empty() && fits(&self.ends, after)
    }

    /// Whether a line opens the entries of a changelog or the body of a commit message.
    pub fn is_heading(&self, line: &str) -> bool {
        fits(&self.headings, line)
    }

    /// Whether a line opens a section of a manual page.
    pub fn is_section(&self, line: &str) -> bool {
        fits(&self.sections, line)
    }

    /// Whether a text ends with the key of a setting whose values are searched for, as in `retry_on: ["a", `.
    pub fn is_pattern_key(&self, text: &str) -> bool {
        let lead = text.rsplit_once('[').filter(|(_, list)| !list.contains(']')).map_or(text, |(lead, _)| lead);
        lead.trim_end().strip_suffix([':', '=']).is_some_and(|lead| {
            let key = lead.trim_end_matches([' ', '"', '\'']).rsplit([' ', '"', '\'', '.', '{']).next();
            key.is_some_and(|key| fits(&self.keys, &key.to_ascii_lowercase()))
        })
    }
}

fn fits(patterns: &[&str], text: &str) -> bool {
    // A pattern that starts with `*` is tried at every byte, so its first fixed text is sought first.
    let may_fit = |pattern: &str| match pattern.as_bytes() {
        [b'*', rest @ ..] => {
            let fixed = rest.split(|byte| b"*?".contains(byte)).next().unwrap_or_default();
            fixed.first().is_none_or(|&first| {
                memchr_iter(first, text.as_bytes()).any(|at| text.as_bytes()[at..].starts_with(fixed))
            })
        }
        [first, ..] => *first == b'?' || text.as_bytes().first() == Some(first),
        [] => true,
    };
    patterns.iter().any(|pattern| may_fit(pattern) && is_like(text, pattern))
}
