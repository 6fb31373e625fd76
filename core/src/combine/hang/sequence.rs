//! Names the ranks that never queued the collective in which the others wait, by PyTorch's sequence numbers.

use std::collections::BTreeMap;

use super::frames::collective_name;
use crate::Value;
use crate::facts::dump::{MissingRank, PendingCollective, RankProgress};
use crate::facts::fleet::WAITING;
use crate::facts::{Fact, Facts};

pub(in crate::combine) fn lagging(facts: &Facts) -> Vec<Fact> {
    // Each rank's last report counts. A dump whose file is not named after its rank is known by that file.
    let mut groups: BTreeMap<String, BTreeMap<_, (RankProgress, &Fact)>> = BTreeMap::new();
    for (progress, fact) in facts.of::<RankProgress>() {
        let rank = fact.place.origin.rank.or(progress.member);
        let key = (rank, rank.is_none().then_some(fact.place.source));
        groups
            .entry(progress.group.clone())
            .or_default()
            .insert(key, (RankProgress { member: rank, ..progress }, fact));
    }
    groups.values().flat_map(|ranks| of_group(facts, &ranks.values().collect::<Vec<_>>())).collect()
}

fn of_group(facts: &Facts, ranks: &[&(RankProgress, &Fact)]) -> Vec<Fact> {
    let (waiting, idle): (Vec<&&(RankProgress, &Fact)>, Vec<_>) =
        ranks.iter().partition(|(rank, _)| rank.enqueued > rank.completed.max(0));
    // Both numbers are -1 until the first collective, which has number 1.
    let Some((first, fact)) = waiting.iter().min_by_key(|(rank, _)| rank.completed) else { return Vec::new() };
    let sequence = first.completed.max(0) + 1;
    let behind: Vec<_> = idle.into_iter().filter(|(rank, _)| rank.enqueued < sequence).collect();
    let operation = operation(facts, fact, sequence);
    let describe = |(rank, own): &&&(RankProgress, &Fact)| {
        let found = MissingRank {
            shown_by: "sequence".into(),
            missing: rank.member,
            waiting: waiting.len() as u64,
            behind: behind.len() as u64,
            operation: operation.clone(),
            sequence: Some(sequence),
            ..MissingRank::default()
        };
        let mut place = own.place.clone();
        place.origin.rank = rank.member;
        Fact { support: vec![fact.place.clone()], ..Fact::new(found, place) }
    };
    behind.iter().map(describe).collect()
}

/// What the watchdog, or the flight recorder of a waiting rank, calls that collective.
fn operation(facts: &Facts, waiting: &Fact, sequence: i64) -> Option<String> {
    let timeout = facts.named(WAITING).iter().find(|it| it.field("seq") == Some(&Value::Number(sequence.into())));
    let mut pending = facts.of::<PendingCollective>().filter(|(_, it)| it.place.source == waiting.place.source);
    let spelling =
        timeout.and_then(|it| it.field("op")).map(Value::to_string).or_else(|| Some(pending.next()?.0.operation))?;
    Some(collective_name(&spelling).map_or(spelling, str::to_owned))
}
