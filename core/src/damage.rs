//! Tells from the facts what of the inputs is missing or was not read.

use std::collections::BTreeMap;

use crate::facts::Facts;
use crate::facts::bundle::{BundleEnd, BundleGap, BundleStart, ListingCut};
use crate::report::LimitKind;

/// What is wrong with the bundles of each source, and the line where the bundle starts.
pub(crate) fn of_bundles(facts: &Facts) -> Vec<(LimitKind, usize, u64)> {
    let mut ends = BTreeMap::<usize, u64>::new();
    facts.of::<BundleEnd>().for_each(|(_, end)| *ends.entry(end.place.source).or_default() += end.count);
    let mut damage = BTreeMap::new();
    for (start, fact) in facts.of::<BundleStart>() {
        let ends = ends.entry(fact.place.source).or_default();
        let kind = match start {
            BundleStart { is_newer: true, .. } => Some(LimitKind::BundleNewer),
            BundleStart { is_malformed: true, .. } => Some(LimitKind::BundleMalformed),
            _ => (*ends < fact.count).then_some(LimitKind::BundleCutOff),
        };
        *ends = ends.saturating_sub(fact.count);
        if let Some(kind) = kind {
            damage.entry(fact.place.source).or_insert((kind, fact.place.source, fact.place.quote.line));
        }
    }
    damage.into_values().collect()
}

/// The sections that were cut or not read, and the listings that were not read to their end.
pub(crate) fn gaps(facts: &Facts) -> impl Iterator<Item = (LimitKind, usize, u64)> {
    let sections = facts
        .of::<BundleGap>()
        .map(|(gap, fact)| (if gap.is_cut { LimitKind::SectionCut } else { LimitKind::SectionUnread }, fact));
    let listings = facts.of::<ListingCut>().map(|(_, fact)| (LimitKind::ListingLength, fact));
    sections.chain(listings).map(|(kind, fact)| (kind, fact.place.source, fact.place.quote.line))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Analysis, Catalogue, Options};

    fn limits(text: &str) -> Vec<LimitKind> {
        let catalogue = Catalogue::default();
        let mut analysis = Analysis::new(&catalogue);
        analysis.feed(text.as_bytes());
        analysis.finish().report(&Options::default()).limits.iter().map(|limit| limit.kind).collect()
    }

    #[test]
    fn damage_to_a_bundle_is_reported_and_a_whole_bundle_is_not() {
        let whole = "whyfail-bundle 1\nhost: a\n\n=== end of bundle\n";
        assert_eq!(limits(&whole.repeat(40)), []);
        assert_eq!(limits("> whyfail-bundle 1\n> host: a\n> === end of bundle\n"), []);
        assert_eq!(limits("whyfail-bundle is the first word\n"), []);
        assert_eq!(limits(&format!("{whole}whyfail-bundle 1\nhost: b\n")), [LimitKind::BundleCutOff]);
        assert_eq!(limits(&whole.replace(" 1", " 2")), [LimitKind::BundleNewer]);
        assert_eq!(limits(&whole.replace("host: a", "a")), [LimitKind::BundleMalformed]);
    }
}
