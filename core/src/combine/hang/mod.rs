//! Finds what is wrong in a graph of waits, or else where the waits end.

pub(super) mod dumps;
mod frames;
mod graph;
pub(super) mod locks;
pub(super) mod ranks;
pub(super) mod sequence;

use std::collections::BTreeSet;

use graph::{Graph, Process, graphs};

use crate::facts::wait::{HOLDER_BEFORE_FORK, HOLDER_ENDED, Hang, ThreadWait};
use crate::facts::{Fact, Facts};
use crate::waits::Wait;

/// What is wrong with a chain of threads.
struct Verdict {
    name: &'static str,
    /// Whether the graph proves it.
    proves: bool,
    chain: Vec<usize>,
}

pub(super) fn hangs(facts: &Facts) -> Vec<Fact> {
    let of_graph = |graph: &Graph| verdicts(graph).into_iter().map(|verdict| fact(graph, verdict)).collect::<Vec<_>>();
    graphs(facts).iter().flat_map(of_graph).collect()
}

fn verdicts(graph: &Graph) -> Vec<Verdict> {
    let stuck = graph.stuck();
    let cycles = graph.cycles().into_iter().filter(|cycle| cycle.iter().all(|&thread| stuck[thread]));
    let mut verdicts: Vec<Verdict> = cycles.filter_map(|cycle| of_cycle(graph, cycle)).collect();
    let in_cycle: BTreeSet<usize> = verdicts.iter().flat_map(|verdict| &verdict.chain).copied().collect();
    let still = || (0..graph.threads.len()).filter(|&thread| !graph.wait(thread).wakes);
    verdicts.extend(still().filter(|it| !in_cycle.contains(it)).filter_map(|it| of_thread(graph, it, stuck[it])));

    let judged: BTreeSet<_> =
        verdicts.iter().flat_map(|verdict| &verdict.chain).map(|&thread| graph.wait(thread).process).collect();
    let others = graph.processes.iter().filter(|(id, _)| !judged.contains(id)).map(|(_, process)| process);
    verdicts.extend(others.filter(|it| it.threads.iter().all(|&it| stuck[it])).filter_map(|it| all_blocked(graph, it)));

    // Beside a cause, the other waits are most often its effects.
    if verdicts.is_empty() {
        verdicts.extend(still().filter_map(|thread| stalled(graph, thread)));
    }
    if verdicts.is_empty() {
        let named = graph.processes.values().filter(|process| process.watched.is_named);
        verdicts.extend(named.filter_map(|process| end_of_chain(graph, process)));
    }
    verdicts
}

/// Judges a cycle all of whose threads are stuck.
fn of_cycle(graph: &Graph, mut cycle: Vec<usize>) -> Option<Verdict> {
    if let Some(writer) = cycle.iter().position(|&thread| graph.wait(thread).waits == Wait::PipeWrite) {
        cycle.rotate_left(writer);
        return Some(Verdict { name: "pipe-full", proves: true, chain: cycle });
    }
    // The report speaks of the first thread, and a lock says more than a join.
    let lock = cycle.iter().position(|&thread| !matches!(graph.wait(thread).waits, Wait::Join | Wait::Child));
    cycle.rotate_left(lock.unwrap_or(0));
    let waits = || cycle.iter().map(|&thread| graph.wait(thread));
    let is_owned = |wait: &ThreadWait| wait.holder.is_some() || matches!(wait.waits, Wait::FileLock | Wait::Child);
    // A process that reads a pipe of its own waits for its signal handler, though its children inherit that pipe.
    let awaits_signal = |&thread: &usize| {
        let (wait, next) = (graph.wait(thread), graph.next(thread).map(|next| &graph.process_of(next).watched));
        let has_both_ends = wait.peers.iter().flatten().any(|&id| Some(id) == wait.process);
        wait.waits == Wait::PipeRead && has_both_ends && next.is_some_and(|next| next.parent == wait.process)
    };
    let spans_processes = waits().any(|wait| wait.process != graph.wait(cycle[0]).process);
    let is_plain = |wait: &ThreadWait| is_owned(wait) || spans_processes && !wait.waits.is_futex();
    let (is_deadlock, proves) = (waits().all(is_plain) && !cycle.iter().any(awaits_signal), waits().all(is_owned));
    is_deadlock.then_some(Verdict { name: "cycle", proves, chain: cycle })
}

/// Judges a thread that did not run while it was watched.
fn of_thread(graph: &Graph, thread: usize, is_stuck: bool) -> Option<Verdict> {
    let (wait, is_forked) = (graph.wait(thread), graph.process_of(thread).watched.is_forked);
    let (name, proves) = match (wait.waits, wait.holder_fate.as_deref()) {
        (_, Some(HOLDER_ENDED)) => ("owner-ended", true),
        (_, Some(HOLDER_BEFORE_FORK)) => ("after-fork", true),
        (Wait::ThreadPool, _) if is_forked => ("after-fork", true),
        (Wait::Kernel, _) => ("io-blocked", false),
        (Wait::FileLock, _) if !takes_turns_to_accept(graph, thread) => ("lock-held", true),
        (Wait::PipeWrite, _) => {
            return Some(Verdict {
                name: "pipe-full",
                proves: false,
                chain: vec![thread, waiting_parent(graph, thread)?],
            });
        }
        _ if is_stuck && is_forked && misses_its_parents_threads(graph, thread) => ("after-fork", false),
        _ => return None,
    };
    Some(Verdict { name, proves, chain: graph.chain(thread) })
}

/// Whether the file lock is the one with which the idle workers of a forking server let one of them accept.
fn takes_turns_to_accept(graph: &Graph, thread: usize) -> bool {
    let Some(holder) = graph.next(thread) else { return false };
    let [own, other] = [thread, holder].map(|thread| &graph.process_of(thread).watched);
    let are_siblings = own.is_forked && other.is_forked && own.parent == other.parent;
    are_siblings && matches!(graph.wait(holder).waits, Wait::Accept | Wait::Poll)
}

/// The main thread of the writer's parent, if it waits for the writer to end and no thread looks as if it would read.
/// This finds the parents that are not stuck for good, because of a time limit or a monitoring thread.
fn waiting_parent(graph: &Graph, writer: usize) -> Option<usize> {
    let (wait, parent) = (graph.wait(writer), graph.parent_of(writer)?);
    let main = graph.main_thread(parent)?;
    let is_only_reader =
        wait.peers.as_ref()?.iter().all(|&id| [wait.process, parent.watched.process].contains(&Some(id)));
    let waits_for_writer = graph.wait(main).waits == Wait::Child && graph.wait(main).peers == Some(vec![wait.process?]);
    let others_idle = || parent.threads.iter().all(|&thread| thread == main || graph.wait(thread).waits.is_futex());
    (is_only_reader && waits_for_writer && parent.is_complete() && others_idle()).then_some(main)
}

/// Whether a forked process has only this thread, which waits for what another thread of the parent would have done.
fn misses_its_parents_threads(graph: &Graph, thread: usize) -> bool {
    let wait = graph.wait(thread);
    let has_threads = |parent: &Process| {
        parent.threads.len() > 1 && graph.waits_of(parent).next().is_some_and(|it| it.program == wait.program)
    };
    // A program may also park itself on these, so they count only where there were threads to lose.
    let may_be_parked = matches!(wait.waits, Wait::Semaphore | Wait::Condition | Wait::Futex);
    graph.process_of(thread).threads.len() == 1
        && !wait.is_shared
        && (wait.waits.is_lock() || may_be_parked && graph.parent_of(thread).is_some_and(has_threads))
}

/// Judges a process all of whose threads are stuck.
fn all_blocked(graph: &Graph, process: &Process) -> Option<Verdict> {
    if !process.is_complete() || !graph.waits_of(process).all(|wait| wait.waits.is_futex() && !wait.is_shared) {
        return None;
    }
    let those = |is_wanted: fn(Wait) -> bool| -> Vec<usize> {
        process.threads.iter().copied().filter(|&thread| is_wanted(graph.wait(thread).waits)).collect()
    };
    let (at_locks, at_semaphores) = (those(Wait::is_lock), those(|wait| wait == Wait::Semaphore));
    if at_locks.is_empty() {
        (at_semaphores.len() > 1).then_some(Verdict { name: "all-waiting", proves: false, chain: at_semaphores })
    } else {
        Some(Verdict { name: "all-blocked", proves: false, chain: at_locks })
    }
}

/// A thread that needs a lock whose holder lies in a long wait of its own.
fn stalled(graph: &Graph, thread: usize) -> Option<Verdict> {
    use Wait::*;
    let wait = graph.wait(thread);
    if !wait.waits.is_lock() || wait.holder.is_none() {
        return None;
    }
    let chain = graph.chain(thread);
    let end = graph.wait(*chain.last()?).waits;
    // Idle workers queue at a lock whose holder waits for work: for a client, in an event loop or on a queue.
    let is_held_up = |wait: &ThreadWait| !wait.wakes && (!wait.waits.is_futex() || wait.holder.is_some());
    let is_stalled = chain.iter().all(|&thread| is_held_up(graph.wait(thread)))
        && matches!(end, Stopped | Sleep | Signal | Connect | SocketRead | SocketWrite);
    is_stalled.then_some(Verdict { name: "stalled", proves: false, chain })
}

fn end_of_chain(graph: &Graph, process: &Process) -> Option<Verdict> {
    let running = process.threads.iter().copied().find(|&thread| graph.wait(thread).waits == Wait::Running);
    let chain = graph.chain(running.or(graph.main_thread(process))?);
    let is_stopped = graph.wait(*chain.last()?).waits == Wait::Stopped;
    let is_stalled = is_stopped || process.watched.silence.is_some() && graph.running.is_empty();
    Some(Verdict { name: if is_stalled { "stalled" } else { "chain" }, proves: is_stopped, chain })
}

fn fact(graph: &Graph, Verdict { name: verdict, proves, chain }: Verdict) -> Fact {
    let waits = || chain.iter().map(|&thread| graph.wait(thread));
    let last = chain[chain.len() - 1];
    let (first, next, end) = (graph.wait(chain[0]).clone(), waits().nth(1), graph.wait(last).clone());
    let mut seen = BTreeSet::new();
    let mut sites: Vec<String> = waits().filter_map(|wait| wait.site.clone()).collect();
    sites.dedup();
    let hang = Hang {
        verdict: verdict.into(),
        proves,
        is_cycle: matches!(verdict, "cycle" | "pipe-full"),
        threads: waits().map(|wait| wait.thread).collect(),
        processes: waits().filter_map(|wait| wait.process).filter(|&id| seen.insert(id)).collect(),
        sites: (!sites.is_empty()).then_some(sites),
        running: (!graph.running.is_empty()).then(|| graph.running.clone()),
        silence: graph.process_of(chain[0]).watched.silence,
        process: first.process,
        program: first.program,
        thread: first.thread,
        waits: first.waits,
        object: first.object,
        holder: first.holder,
        peers: first.peers,
        site: first.site,
        kernel_function: first.kernel_function,
        file_system: first.file_system,
        mount: first.mount,
        next_process: next.and_then(|next| next.process),
        next_program: next.and_then(|next| next.program.clone()),
        next_waits: next.map(|next| next.waits),
        end_process: end.process,
        end_program: end.program,
        end_thread: end.thread,
        end_waits: end.waits,
        end_object: end.object,
        end_site: end.site,
    };
    let place = |&thread: &usize| graph.threads[thread].fact.place.clone();
    Fact { support: chain[1..].iter().map(place).collect(), ..Fact::new(hang, place(&chain[0])) }
}
