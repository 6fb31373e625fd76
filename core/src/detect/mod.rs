//! Finds the secrets and personal details that one line gives away by their shape or place.
//!
//! What to look for is the table `patterns.tsv`. The code here does what a regular expression cannot: it undoes
//! escapes, follows quoting, paths and columns, and judges whether text is a word, a name or random.

mod columns;
mod kind;
mod line;
mod names;
mod random;
mod scanner;
mod search;
mod table;
mod value;
mod words;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use line::Line;
pub(crate) use random::is_mixed_token;
pub(crate) use scanner::{Scanner, Shapes};
pub(crate) use search::hosts_in;
pub(crate) use table::Table;
pub(crate) use words::is_common;

/// The file in a site's rules that adds rows to the table, and the name under which a catalogue holds them.
pub(crate) const SITE_TABLE: &str = "redaction.tsv";

/// The kinds of personal detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Detail {
    /// A token, password or key.
    Secret,
    /// An e-mail address.
    Email,
    /// A GPU's or other UUID.
    Uuid,
    /// A hardware address.
    Mac,
    /// An IP address.
    Address,
    /// A serial number.
    Serial,
    /// A host's name.
    Host,
    /// A host's domain.
    Domain,
    /// A user's name.
    User,
    /// Another private word: one that a site lists, such as a project's name, or one in a path or an input's name.
    Term,
}

/// A detail, and where it stands in [`Line::plain`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Found {
    pub span: Range<usize>,
    pub detail: Detail,
    pub doubt: Doubt,
}

/// Why what was found may stay.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Doubt {
    None,
    /// It may be a word that the rules use.
    MayBeAWord,
    /// It may be a version or a program, unless another line shows that it is not.
    Unconfirmed,
}

/// Where `part`, which is a slice of `text`, starts.
pub(crate) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// Where `part`, which is a slice of `text`, stands.
pub(crate) fn span_in(text: &str, part: &str) -> Range<usize> {
    offset_in(text, part)..offset_in(text, part) + part.len()
}
