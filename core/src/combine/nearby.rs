//! Finds the facts that stand near a place.

use std::collections::HashMap;

use crate::facts::{Fact, Facts, Kind, Place};

/// Facts looked at on each side. It keeps the work linear when a log holds thousands of crashes.
const NEIGHBOURS: usize = 16;

pub(super) struct Nearby<'a, K> {
    /// All facts of the kind, in the order of the input.
    pub all: Vec<(K, &'a Fact)>,
    /// Where in `all` each host first appears.
    first_of_host: HashMap<Option<&'a str>, usize>,
}

impl<'a, K: Kind> Nearby<'a, K> {
    pub fn new(facts: &'a Facts) -> Self {
        let all: Vec<(K, &Fact)> = facts.of().collect();
        let first_of_host =
            all.iter().enumerate().rev().map(|(at, &(_, fact))| (fact.place.origin.host.as_deref(), at)).collect();
        Self { all, first_of_host }
    }

    /// Those that the same process may have printed within `lines` of `place`, nearest first.
    pub fn within(&self, lines: u64, place: &Place) -> impl Iterator<Item = &(K, &'a Fact)> + use<'_, 'a, K> {
        let at = self.all.partition_point(|(_, fact)| fact.place.position() < place.position());
        let around = &self.all[at.saturating_sub(NEIGHBOURS)..self.all.len().min(at + NEIGHBOURS)];
        let is_near = |other: &Place| {
            other.source == place.source
                && distance(other, place) <= lines
                && other.origin.may_share_process(&place.origin)
                && other.may_share_program(place)
        };
        let mut found: Vec<_> = around.iter().filter(|(_, fact)| is_near(&fact.place)).collect();
        found.sort_by_key(|(_, fact)| distance(&fact.place, place));
        found.into_iter()
    }

    /// The nearest one from the same machine, in any input.
    pub fn on_host(&self, place: &Place) -> Option<&(K, &'a Fact)> {
        let on_host = || match place.origin.host.as_deref() {
            None => self.all.first(),
            host => [host, None]
                .iter()
                .filter_map(|host| self.first_of_host.get(host).copied())
                .min()
                .map(|at| &self.all[at]),
        };
        self.within(u64::MAX, place).next().or_else(on_host)
    }
}

fn distance(a: &Place, b: &Place) -> u64 {
    a.quote.line.abs_diff(b.quote.line)
}
