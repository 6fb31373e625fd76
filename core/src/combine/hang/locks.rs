//! A debugger's dump does not say who holds a lock. But while no thread runs, every holder is itself waiting.

use std::collections::BTreeSet;

use super::frames::Frames;
use super::graph::{Graph, Process, graphs};
use crate::facts::dump::{BlockedAtLocks, DumpedThread, HandlerAtLock};
use crate::facts::wait::ThreadWait;
use crate::facts::{Fact, Facts};
use crate::symbol::is_function_among;
use crate::waits::Wait;

/// A lock is taken in one of this many innermost functions of the program: its own wrapper may be the first.
const LOCKING_FRAMES: usize = 2;

/// Names that threads share whatever they do.
const ANY_THREADS: &str = "?? start_thread clone clone3 execute_native_thread_routine operator";

pub(in crate::combine) fn blocked(facts: &Facts) -> Vec<Fact> {
    // Python's frames do not show whether a thread runs.
    let native = facts.of::<DumpedThread>().filter(|(thread, _)| thread.is_native());
    let dumped: BTreeSet<_> = native.map(|(_, fact)| fact.place.position()).collect();
    let of_graph = |graph: &Graph| {
        let is_dumped = |process: &&Process| {
            process.threads.first().is_some_and(|&first| dumped.contains(&graph.threads[first].fact.place.position()))
        };
        let judge = |process| in_handler(graph, process).or_else(|| of_process(graph, process));
        graph.processes.values().filter(is_dumped).filter_map(judge).collect::<Vec<_>>()
    };
    if dumped.is_empty() { Vec::new() } else { graphs(facts).iter().flat_map(of_graph).collect() }
}

fn in_handler(graph: &Graph, process: &Process) -> Option<Fact> {
    let mut blocked = process.threads.iter().map(|&it| &graph.threads[it]).filter(|it| it.wait.waits.is_lock());
    let (thread, interrupted) = blocked.find_map(|it| Some((it, Frames::of(&it.wait).interrupted()?)))?;
    let found = HandlerAtLock {
        process: thread.wait.process,
        object: thread.wait.object.clone(),
        site: thread.wait.site.clone(),
        interrupted: interrupted.functions.first().filter(|name| *name != "??").cloned(),
    };
    Some(Fact::new(found, thread.fact.place.clone()))
}

fn of_process(graph: &Graph, process: &Process) -> Option<Fact> {
    // A thread that sleeps or does I/O inside the function that takes a lock holds it, and will go on.
    let passing = graph.waits_of(process).filter(|wait| !wait.waits.is_futex());
    let passed: BTreeSet<&str> = passing.flat_map(|wait| Frames::of(wait).own().map(|(name, _)| name)).collect();
    let is_queued = |wait: &ThreadWait| {
        Frames::of(wait)
            .own()
            .take(LOCKING_FRAMES)
            .any(|(name, _)| !is_function_among(name, ANY_THREADS) && passed.contains(name))
    };
    let is_blocked = |wait: &ThreadWait| wait.waits.is_lock() && !is_queued(wait);
    let blocked: Vec<usize> = process.threads.iter().copied().filter(|&it| is_blocked(graph.wait(it))).collect();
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
    let holds_up_main = waits().any(|wait| {
        process.is_complete() && wait.process.map(u64::from) == Some(wait.thread) || Frames::of(wait).has("main")
    });
    if locks == 1 && !holds_up_main {
        return None;
    }
    let listed = |items: BTreeSet<String>| (!items.is_empty()).then(|| Vec::from_iter(items));
    let found = BlockedAtLocks {
        process: first.process,
        program: first.program.clone(),
        threads: waits().map(|wait| wait.thread).collect(),
        is_whole: process.is_complete(),
        locks: locks as u64,
        objects: listed(objects),
        sites: listed(sites),
    };
    let place = |&thread: &usize| graph.threads[thread].fact.place.clone();
    Some(Fact { support: blocked[1..].iter().map(place).collect(), ..Fact::new(found, place(&blocked[0])) })
}
