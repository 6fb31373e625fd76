//! The ranks that lag behind in a report of NCCL's RAS, in its text form and in JSON.

use std::collections::BTreeMap;

use super::LineParser;
use crate::facts::Fact;
use crate::facts::dump::MissingRank;
use crate::segment::Cursor;

pub(super) const TEXT: LineParser =
    LineParser { tool: "ncclras", anchors: &["Communicator ranks have different"], parse: text };
pub(super) const JSON: LineParser = LineParser { tool: "ncclras", anchors: &["missing_ranks_count"], parse: json };

/// The ranks that have launched one number of operations. RAS names them only where they are few.
#[derive(Default)]
struct Group<'a> {
    size: u64,
    named: Vec<(Cursor<'a>, MissingRank)>,
}

/// By the number of operations.
type Groups<'a> = BTreeMap<i64, Group<'a>>;

fn text(heading: Cursor) -> Vec<Fact> {
    let counted = heading.message().strip_prefix("Communicator ranks have different ");
    let Some(operation) = counted.and_then(|rest| rest.strip_suffix(" operation counts")) else { return Vec::new() };
    let (mut groups, mut launched) = (Groups::new(), 0);
    for line in heading.following() {
        let (what, place) = line.message().split_once(" -- ").unwrap_or((line.message(), ""));
        let words: Vec<&str> = what.split(' ').collect();
        let (size, rank) = match words[..] {
            [count, "ranks", "have", ..] => (count.parse().unwrap_or(0), None),
            ["Rank", rank, "has", ..] => (1, Some(rank)),
            ["Rank", rank] => (0, Some(rank)),
            _ => break,
        };
        if size > 0 {
            launched = words.last().and_then(|count| count.parse().ok()).unwrap_or(0);
        }
        let after = |mark: &str| place.split_once(mark).and_then(|(_, rest)| rest.split(' ').next());
        let describe = |rank: &str| MissingRank {
            missing: rank.parse().ok(),
            process: after("by process ").and_then(|id| id.parse().ok()),
            node: after("on node ").map(str::to_owned),
            ..MissingRank::default()
        };
        let group = groups.entry(launched).or_default();
        group.size += size;
        group.named.extend(rank.map(|rank| (line, describe(rank))));
    }
    // Before NCCL 2.26, all kinds of collective were counted together.
    behind(heading, Some(operation).filter(|&name| name != "collective"), groups)
}

/// One communicator, whose members RAS prints a key to a line.
fn json(heading: Cursor) -> Vec<Fact> {
    let mut operations: BTreeMap<&str, Groups> = BTreeMap::new();
    let (mut rank, mut is_counting) = (MissingRank::default(), false);
    for line in heading.following() {
        let Some((key, value)) = line.line().text.split_once("\": ") else {
            is_counting = false;
            continue;
        };
        let (key, value) = (key.rsplit('"').next().unwrap_or(key), value.trim_matches([',', '"']));
        match key {
            "missing_ranks" | "hash" => break,
            "rank" => rank.missing = value.parse().ok(),
            "host" => rank.node = Some(value.into()),
            "pid" => rank.process = value.parse().ok(),
            "collective_counts" => is_counting = true,
            _ if is_counting => {
                let group = operations.entry(key).or_default().entry(value.parse().unwrap_or(0)).or_default();
                group.size += 1;
                group.named.push((line, rank.clone()));
            }
            _ => {}
        }
    }
    operations.into_iter().flat_map(|(operation, groups)| behind(heading, Some(operation), groups)).collect()
}

/// The ranks that have launched fewest, unless they are most of the ranks.
fn behind(heading: Cursor, operation: Option<&str>, mut groups: Groups) -> Vec<Fact> {
    let Some((launched, last)) = groups.pop_first() else { return Vec::new() };
    let waiting = groups.values().map(|group| group.size).sum();
    let fact = |(line, rank): (Cursor, MissingRank)| {
        let number = rank.missing;
        let rank = MissingRank {
            shown_by: "ras".into(),
            waiting,
            behind: last.size,
            operation: operation.map(str::to_owned),
            sequence: Some(launched.saturating_add(1)),
            query: Some(heading.number),
            ..rank
        };
        let mut fact = line.fact(rank);
        fact.place.origin.rank = number;
        fact
    };
    last.named.iter().filter(|_| last.size <= waiting).cloned().map(fact).collect()
}
