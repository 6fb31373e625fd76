//! A debugger's dump does not say who holds a lock. But while no thread runs, every holder is itself waiting.

use std::collections::BTreeSet;

use super::graph::{Graph, Process, graphs};
use crate::facts::dump::{BlockedAtLocks, DumpedThread};
use crate::facts::{Fact, Facts};
use crate::waits::Wait;

pub(in crate::combine) fn blocked(facts: &Facts) -> Vec<Fact> {
    // Python's frames do not show whether a thread runs.
    let of_gdb = facts.of::<DumpedThread>().filter(|(thread, _)| thread.tool == "gdb");
    let dumped: BTreeSet<_> = of_gdb.map(|(_, fact)| fact.place.position()).collect();
    let of_graph = |graph: &Graph| {
        let is_dumped = |process: &&Process| {
            process.threads.first().is_some_and(|&first| dumped.contains(&graph.threads[first].fact.place.position()))
        };
        graph.processes.values().filter(is_dumped).filter_map(|process| of_process(graph, process)).collect::<Vec<_>>()
    };
    if dumped.is_empty() { Vec::new() } else { graphs(facts).iter().flat_map(of_graph).collect() }
}

fn of_process(graph: &Graph, process: &Process) -> Option<Fact> {
    let blocked: Vec<usize> = process.threads.iter().copied().filter(|&it| graph.wait(it).waits.is_lock()).collect();
    let waits = || blocked.iter().map(|&thread| graph.wait(thread));
    if graph.waits_of(process).any(|wait| wait.waits == Wait::Running) || waits().all(|wait| wait.holder.is_some()) {
        return None;
    }
    let objects: BTreeSet<String> = waits().filter_map(|wait| wait.object.clone()).collect();
    let sites: BTreeSet<String> = waits().filter_map(|wait| wait.site.clone()).collect();
    let locks =
        if waits().all(|wait| wait.object.is_some()) { objects.len() } else { objects.len().max(sites.len()).max(1) };
    // Idle workers queue at one lock, whose holder waits for work.
    let first = graph.wait(blocked[0]);
    let holds_up_main = process.is_complete() && waits().any(|wait| wait.process.map(u64::from) == Some(wait.thread));
    if locks == 1 && !holds_up_main {
        return None;
    }
    let listed = |items: BTreeSet<String>| (!items.is_empty()).then(|| Vec::from_iter(items));
    let found = BlockedAtLocks {
        process: first.process,
        program: first.program.clone(),
        threads: waits().map(|wait| wait.thread).collect(),
        locks: locks as u64,
        objects: listed(objects),
        sites: listed(sites),
    };
    let place = |&thread: &usize| graph.threads[thread].fact.place.clone();
    Some(Fact { support: blocked[1..].iter().map(place).collect(), ..Fact::new(found, place(&blocked[0])) })
}
