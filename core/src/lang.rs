//! The languages of a report.

use serde::{Deserialize, Serialize};

/// A language that reports are written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Lang {
    #[default]
    /// English.
    En,
    /// Simplified Chinese.
    Zh,
}

impl Lang {
    /// The language for a locale or browser tag such as `zh_CN.UTF-8` or `en-GB`.
    pub fn from_locale(tag: &str) -> Self {
        if tag.get(..2).is_some_and(|code| code.eq_ignore_ascii_case("zh")) { Self::Zh } else { Self::En }
    }

    /// Chooses between an English and a Chinese value.
    pub fn pick<T>(self, en: T, zh: T) -> T {
        match self {
            Self::En => en,
            Self::Zh => zh,
        }
    }

    /// What stands between the items of a list.
    pub fn list_separator(self) -> &'static str {
        self.pick(", ", "、")
    }

    /// The first `max` items. If there are more, a last item says how many, such as "and 3 more".
    pub fn first_few(self, items: impl IntoIterator<Item = String>, max: usize) -> Vec<String> {
        let mut items = items.into_iter().fuse();
        let mut shown: Vec<String> = items.by_ref().take(max).collect();
        if let more @ 1.. = items.count() {
            shown.push(self.pick(format!("and {more} more"), format!("另有 {more} 项")));
        }
        shown
    }
}

/// A text in both languages. Site rules may leave the Chinese out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a text for each language, as in `title.en = \"...\"`")]
pub(crate) struct Localized<T> {
    pub en: T,
    pub zh: Option<T>,
}

impl<T> Localized<T> {
    pub fn get(&self, lang: Lang) -> &T {
        lang.pick(None, self.zh.as_ref()).unwrap_or(&self.en)
    }
}
