//! One `Requires-Dist`, and the choice of a range of releases that fits several.

use std::fmt;

use pep440_rs::{Operator, Version, VersionSpecifier, VersionSpecifiers};
use whyfail_core::cure::normalised_name;

use super::marker;

/// A package and the releases of it that will do. It prints as pip takes it, such as `numpy>=1.23,<2`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Requirement {
    /// The normalised name.
    pub name: String,
    range: Vec<VersionSpecifier>,
    marker: Option<String>,
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

impl Requirement {
    /// Reads `name[extras] (>=1,<2) ; marker`, without the extras. One that names a URL gives none.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (text, marker) = text.split_once(';').map_or((text, None), |(text, marker)| (text, Some(marker.into())));
        let (name, rest) = text.split_at(Self::name_in(text).len());
        let range = rest.split_once(']').map_or(rest, |(_, range)| range).trim_matches([' ', '(', ')']);
        let range = range.parse::<VersionSpecifiers>().ok().filter(|_| !name.is_empty())?;
        Some(Self { name: normalised_name(name), range: range.to_vec(), marker })
    }

    /// The name with which a requirement starts, as it is spelt there.
    pub(crate) fn name_in(text: &str) -> &str {
        text.split(|c| !is_name_char(c)).next().unwrap_or_default()
    }

    pub(super) fn applies(&self, python: Option<&str>) -> bool {
        self.marker.as_ref().is_none_or(|marker| marker::holds(marker, python) == Some(true))
    }

    pub(super) fn may_apply(&self) -> bool {
        self.marker.as_ref().is_none_or(|marker| marker::holds(marker, None) != Some(false))
    }

    /// Whether this release will do. One that cannot be read is not held against anybody.
    pub fn accepts(&self, release: &str) -> bool {
        release.parse().map_or(true, |release| self.contains(&release))
    }

    fn contains(&self, release: &Version) -> bool {
        self.range.iter().all(|bound| bound.contains(release))
    }

    /// The release below which none will do.
    pub fn floor(&self) -> Option<whyfail_core::Version> {
        let floor = self.range.iter().filter(|bound| !is_upper(bound) && !is_exclusion(bound)).map(|it| it.version());
        whyfail_core::Version::find(&floor.max()?.to_string())
    }

    /// The releases that both accept, without the bounds that add nothing. None if there is no such release.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let mut both = Self { range: [&self.range[..], &other.range[..]].concat(), ..self.clone() };
        // The two can differ only at a release that one of them names, or between two of those.
        let named = both.range.iter().map(|bound| bound.version().clone());
        let just_after = |release: &Version| Version::new(release.release().iter().chain(&[0, 0, 0, 1]));
        let trials: Vec<Version> = named.flat_map(|it| [just_after(&it), it]).chain([Version::new([0])]).collect();
        let verdicts = |requirement: &Self| trials.iter().map(|it| requirement.contains(it)).collect::<Vec<_>>();
        let wanted = verdicts(&both);
        for index in (0..both.range.len()).rev() {
            let bound = both.range.remove(index);
            // `~=` and `==1.*` also end at a release that they do not name.
            let has_hidden_end = matches!(bound.operator(), Operator::TildeEqual | Operator::EqualStar);
            if verdicts(&both) != wanted || has_hidden_end && !both.range.contains(&bound) {
                both.range.insert(index, bound);
            }
        }
        Some(both).filter(|_| wanted.contains(&true))
    }

    /// Keeps to the major release that is `installed` where this allows it, since the next may break other packages.
    pub fn near(&self, installed: &str) -> Self {
        let capped = || {
            let major = whyfail_core::Version::find(installed)?.major();
            self.floor().filter(|floor| floor.major() == major)?;
            self.and(&Self::parse(&format!("{}<{}", self.name, major.checked_add(1)?))?)
        };
        capped().unwrap_or_else(|| self.clone())
    }
}

fn is_upper(bound: &VersionSpecifier) -> bool {
    matches!(bound.operator(), Operator::LessThan | Operator::LessThanEqual)
}

fn is_exclusion(bound: &VersionSpecifier) -> bool {
    matches!(bound.operator(), Operator::NotEqual | Operator::NotEqualStar)
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bounds: Vec<&VersionSpecifier> = self.range.iter().collect();
        bounds.sort_by_key(|bound| (is_exclusion(bound), is_upper(bound)));
        write!(f, "{}{}", self.name, bounds.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
    }
}
