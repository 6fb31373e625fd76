//! The anchors of all patterns, in a form that the scan can use without unpacking any pattern.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct AnchorTable<'a> {
    /// Each different anchor, with a space after it, which no anchor holds. They are numbered in this order.
    #[serde(borrow)]
    texts: Cow<'a, [u8]>,
    /// For each anchor, the offset by which the index finds it. A short or broken one is sought only near others.
    offsets: Vec<Option<u8>>,
    /// For each anchor, the patterns that have to see its lines.
    patterns: Lists,
    /// For each pattern, the anchors of its [required](crate::template::Anchors::required) texts, each group after its size.
    required: Lists,
    traits: Vec<Traits>,
}

/// What the scan needs to know of a pattern.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Traits {
    pub is_wide: bool,
    /// Whether every match starts with one of its anchors.
    pub opens_match: bool,
    /// Whether its facts are only looked up from other facts, and for nothing but what it matched.
    pub is_mention: bool,
}

/// Lists of numbers, one after another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Lists {
    items: Vec<u32>,
    ends: Vec<u32>,
}

impl Lists {
    fn get(&self, index: u32) -> &[u32] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.items[start as usize..self.ends[index as usize] as usize]
    }
}

impl AnchorTable<'_> {
    pub fn len(&self) -> usize {
        self.patterns.ends.len()
    }

    pub fn all(&self) -> impl Iterator<Item = (&[u8], Option<u8>)> {
        let mut start = 0;
        let text = move |end: usize| &self.texts[std::mem::replace(&mut start, end + 1)..end];
        memchr::memchr_iter(b' ', &self.texts).map(text).zip(self.offsets.iter().copied())
    }

    pub fn is_indexed(&self, anchor: u32) -> bool {
        self.offsets[anchor as usize].is_some()
    }

    pub fn patterns_of(&self, anchor: u32) -> &[u32] {
        self.patterns.get(anchor)
    }

    /// Groups of anchors. Every match holds one of each group.
    pub fn required_by(&self, pattern: u32) -> impl Iterator<Item = &[u32]> {
        let mut rest = self.required.get(pattern);
        std::iter::from_fn(move || {
            let size = *rest.split_off_first()?;
            rest.split_off(..size as usize)
        })
    }

    pub fn traits(&self, pattern: u32) -> Traits {
        self.traits[pattern as usize]
    }
}

#[cfg(feature = "compile")]
mod build {
    use std::collections::{BTreeMap, HashSet};

    use super::{AnchorTable, Lists, Traits};
    use crate::facts::SCHEMAS;
    use crate::index::{SHORTEST_ANCHOR, rarest_offsets};
    use crate::lazy::Lazy;
    use crate::rule::expr::Expr;
    use crate::rule::{Pattern, Pick, Query, QuerySource, Rule};
    use crate::template::{WORD_BREAK, weight};

    impl FromIterator<Vec<u32>> for Lists {
        fn from_iter<I: IntoIterator<Item = Vec<u32>>>(lists: I) -> Self {
            let mut all = Self::default();
            for list in lists {
                all.items.extend(list);
                all.ends.push(all.items.len() as u32);
            }
            all
        }
    }

    impl AnchorTable<'_> {
        pub fn new(patterns: &[Lazy<Pattern>], rules: &[Lazy<Rule>]) -> Self {
            let mut patterns_of: BTreeMap<&[u8], Vec<u32>> = BTreeMap::new();
            for (id, pattern) in (0..).zip(patterns) {
                for anchor in texts(&pattern.anchors.sought) {
                    patterns_of.entry(anchor).or_default().push(id);
                }
                for anchor in pattern.anchors.required.iter().flat_map(|group| texts(group)) {
                    patterns_of.entry(anchor).or_default();
                }
            }
            let anchors: Vec<&[u8]> = patterns_of.keys().copied().collect();
            let numbered = |group: &Vec<u8>| {
                let ids: Vec<u32> = texts(group).map(|text| anchors.partition_point(|&it| it < text) as u32).collect();
                [ids.len() as u32].into_iter().chain(ids)
            };
            let read_whole = kinds_read_whole(rules);
            let traits = |pattern: &Lazy<Pattern>| Traits {
                is_wide: pattern.template.is_wide,
                opens_match: pattern.anchors.opens_match,
                is_mention: !read_whole.contains(pattern.kind.as_str()),
            };
            let offset = |((anchor, patterns), offset): ((&&[u8], &Vec<u32>), u8)| {
                Some(offset).filter(|_| {
                    !patterns.is_empty() || weight(anchor) >= SHORTEST_ANCHOR && !anchor.contains(&WORD_BREAK)
                })
            };
            Self {
                offsets: patterns_of.iter().zip(rarest_offsets(&anchors)).map(offset).collect(),
                texts: anchors
                    .iter()
                    .flat_map(|anchor| anchor.iter().filter(|&&byte| byte != WORD_BREAK).chain(b" "))
                    .copied()
                    .collect(),
                required: patterns.iter().map(|it| it.anchors.required.iter().flat_map(numbered).collect()).collect(),
                patterns: patterns_of.into_values().collect(),
                traits: patterns.iter().map(traits).collect(),
            }
        }
    }

    fn texts(joined: &[u8]) -> impl Iterator<Item = &[u8]> {
        joined.split(|&byte| byte == b' ')
    }

    /// The kinds of which every fact may count: Rust code reads them, a match starts from them, or a query tests their lines.
    fn kinds_read_whole(rules: &[Lazy<Rule>]) -> HashSet<&str> {
        let declared = SCHEMAS.iter().flat_map(|schemas| *schemas).map(|(kind, ..)| *kind);
        let matched = rules.iter().flat_map(|rule| &rule.matches).map(|matched| matched.fact.as_str());
        let tested = rules.iter().flat_map(|rule| rule.queries()).filter_map(|query| match &query.source {
            QuerySource::Facts(kind) if tests_lines(query) => Some(kind.as_str()),
            _ => None,
        });
        declared.chain(matched).chain(tested).collect()
    }

    fn tests_lines(query: &Query) -> bool {
        let key = if let Pick::Highest(key) | Pick::Lowest(key) = &query.pick { Some(key) } else { None };
        let mut tests = matches!(query.pick, Pick::Every);
        for expr in query.condition.iter().chain(key) {
            expr.visit(&mut |part| tests |= matches!(part, Expr::Field(_, field) if field == "line"));
        }
        tests
    }
}
