//! The kinds of row in the table of patterns.

use super::Detail;
use crate::word::parse_variant;

/// What a row's pattern matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Detail(Detail),
    /// What may be that detail, or a version or a word that the rules use.
    Guess(Detail),
    /// What may be that detail, or any common word.
    WeakGuess(Detail),
    /// What stands before a secret.
    Password,
    /// What stands before a secret, or before an ordinary word, name or number.
    Credential,
    /// A word that a password may follow soon.
    NearPassword,
    /// A word that a token may follow soon.
    NearToken,
    /// A secret, if it looks random.
    Random,
    /// Words, of which some may be a person's name.
    Person,
    /// A path, whose first folders may be named after people and projects.
    Folders,
    /// A whole name of a folder that holds only software or data.
    Content,
    /// A line that may hold the titles of a table's columns.
    Heading,
    /// A whole title of a column that holds that detail.
    Column(Detail),
    /// What stands between the start of a value and its text, up to the opening quotation mark.
    Opening,
    /// A version, hash or device, in which nothing is guessed.
    Spare,
    /// A whole value that stays: of one kind, or of any.
    Keep(Option<Detail>),
    /// A line that later rows follow.
    Mark,
    /// A part of later patterns.
    Part,
}

impl Kind {
    pub fn parse(word: &str) -> Option<Self> {
        let detail = || parse_variant(word.trim_end_matches('?').rsplit('-').next()?);
        Some(match word {
            "password" => Self::Password,
            "credential" => Self::Credential,
            "near-password" => Self::NearPassword,
            "near-token" => Self::NearToken,
            "random" => Self::Random,
            "person" => Self::Person,
            "folders" => Self::Folders,
            "content" => Self::Content,
            "heading" => Self::Heading,
            "opening" => Self::Opening,
            "spare" => Self::Spare,
            "keep" => Self::Keep(None),
            "mark" => Self::Mark,
            "part" => Self::Part,
            "user?" | "host?" | "address?" | "secret?" => Self::Guess(detail()?),
            "user??" | "host??" | "term??" => Self::WeakGuess(detail()?),
            "column-user" | "column-host" | "column-secret" => Self::Column(detail()?),
            _ => match word.strip_prefix("keep-") {
                Some(word) => Self::Keep(Some(parse_variant(word)?)),
                None => Self::Detail(parse_variant(word)?),
            },
        })
    }

    /// The kind of a group that is named after a detail, in a row of this kind.
    pub fn of_group(self, detail: Detail) -> Self {
        if matches!(self, Self::WeakGuess(_)) { Self::WeakGuess(detail) } else { Self::Detail(detail) }
    }

    /// False for the rows that only judge what others have found, and for parts.
    pub fn is_searched(self) -> bool {
        !matches!(self, Self::Content | Self::Column(_) | Self::Opening | Self::Spare | Self::Keep(_) | Self::Part)
    }

    /// A pattern, tied to the ends of a value where this kind asks for that.
    pub fn anchored(self, source: String) -> String {
        match self {
            Self::Content | Self::Column(_) | Self::Keep(_) => format!("^(?:{source})$"),
            Self::Opening => format!("^(?:{source})"),
            _ => source,
        }
    }
}
