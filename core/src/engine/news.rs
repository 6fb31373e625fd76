//! Reports each fault of a growing log once. The same fault on a second GPU, or after a reboot, counts as new.

use std::collections::HashMap;
use std::time::Duration;

use super::explain::RootCause;
use super::finding::own_title;
use super::hits::Hit;
use super::query::on_same_host;
use crate::facts::Kind;
use crate::facts::boot::Boot;
use crate::rule::RuleKind;
use crate::thin::hash;

/// A fault that comes back after this long is told again.
const QUIET_PERIOD: Duration = Duration::from_secs(600);

/// More new faults of one cause than this are told as one finding.
const MAX_SEPARATE_FAULTS: usize = 16;

type Position = (usize, u64, u32, usize);

/// What earlier reports have told.
#[derive(Default)]
pub(crate) struct Told {
    /// The time of the report in hand, by any steady clock.
    pub now: Duration,
    /// For each fault, its last line and when that came.
    faults: HashMap<u64, (Position, Duration)>,
    /// A hash of the title of each different hit, which is costly to work out.
    titles: HashMap<u64, u64>,
}

impl Told {
    /// The new faults, each as a root cause of its own.
    pub(super) fn news<'h, 'a>(&mut self, root_causes: Vec<RootCause<'h, 'a>>) -> Vec<RootCause<'h, 'a>> {
        let (earlier, titles) = (std::mem::take(&mut self.faults), std::mem::take(&mut self.titles));
        let mut news = Vec::new();
        for root_cause in root_causes.into_iter().filter(|root_cause| root_cause.rule.kind != RuleKind::Notice) {
            let rule = root_cause.rule;
            let mut faults: HashMap<u64, Vec<&Hit>> = HashMap::new();
            for &hit in &root_cause.hits {
                let identity = hash((&rule.id, hit.order, hit.scope.fact.identity()));
                let title = || titles.get(&identity).copied().unwrap_or_else(|| hash(own_title(rule, hit)));
                let title = *self.titles.entry(identity).or_insert_with(title);
                let place = hit.place();
                let fault =
                    (&rule.id, title, hit.matched.certainty as u8, place.source, &place.origin.host, boots_above(hit));
                faults.entry(hash(fault)).or_default().push(hit);
            }
            let mut new = Vec::new();
            for (fault, hits) in faults {
                let (last, since) = earlier.get(&fault).copied().unzip();
                let (fresh, old): (Vec<&Hit>, Vec<&Hit>) =
                    hits.into_iter().partition(|hit| Some(hit.place().position()) > last);
                let latest = fresh.iter().map(|hit| (hit.place().position(), self.now)).max();
                self.faults.extend(latest.or(last.zip(since)).map(|latest| (fault, latest)));
                let is_current = |hit: &&Hit| hit.ended.is_none();
                let is_new = since.is_none_or(|since| {
                    fresh.iter().any(is_current)
                        && (!old.iter().any(is_current) || self.now.saturating_sub(since) > QUIET_PERIOD)
                });
                if is_new {
                    new.push(fresh);
                }
            }
            news.extend(split_by_fault(&root_cause, new));
        }
        news
    }
}

fn boots_above(hit: &Hit) -> usize {
    let boots = on_same_host(hit.scope.context, Boot::NAME, hit.place());
    boots.iter().map(|boots| boots.partition_point(|boot| boot.place.position() < hit.place().position())).sum()
}

/// A root cause for each fault that the strongest match sees. Other lines go with the nearest of those.
fn split_by_fault<'h, 'a>(whole: &RootCause<'h, 'a>, mut faults: Vec<Vec<&'h Hit<'a>>>) -> Vec<RootCause<'h, 'a>> {
    let strength = |hits: &[&Hit]| {
        let is_past = hits.iter().all(|hit| hit.ended.is_some());
        (is_past, hits[0].matched.is_effect, hits[0].matched.is_minor, hits[0].order)
    };
    faults.sort_by_key(|hits| (strength(hits), hits[0].place().position()));
    let Some(strongest) = faults.first().map(|hits| strength(hits)) else { return Vec::new() };
    let count = faults.iter().take_while(|hits| strength(hits) == strongest).count();
    let others = faults.split_off(if count > MAX_SEPARATE_FAULTS || strongest.0 { 1 } else { count });
    let starts: Vec<Position> = faults.iter().map(|hits| hits[0].place().position()).collect();
    let nearest = |hit: &Hit| {
        let (source, line, ..) = hit.place().position();
        (0..starts.len()).min_by_key(|&at| (starts[at].0 != source, starts[at].1.abs_diff(line))).unwrap_or(0)
    };
    others.into_iter().flatten().for_each(|hit| faults[nearest(hit)].push(hit));
    let root_cause = |(at, hits): (usize, Vec<&'h Hit<'a>>)| {
        let is_own = |hit: &&Hit| nearest(hit) == at && hit.place().position() >= starts[at];
        let symptoms =
            whole.symptoms.iter().map(|(rule, hits)| (*rule, Vec::from_iter(hits.iter().copied().filter(is_own))));
        RootCause { rule: whole.rule, hits, symptoms: symptoms.filter(|(_, hits)| !hits.is_empty()).collect() }
    };
    faults.into_iter().enumerate().map(root_cause).collect()
}
