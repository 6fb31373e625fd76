//! Watches a family of processes, and those that they wait for, within a time limit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use whyfail_core::Wait;

use super::examine::{SharedContext, examine, from_states};
use super::peers::Peers;
use super::proc::{Children, Id, Snapshot, is_this_process, threads_of};
use super::seen::{Access, Frame, Holder, Link, Process, Thread};

/// A thread must not run for this long before its wait counts.
const STILL_FOR: Duration = Duration::from_millis(800);
/// A lock or a device may only be slow, so a wait for one is watched until this long after the start.
const SLOW_WAIT_LIMIT: Duration = Duration::from_millis(2200);
/// No read is waited for beyond this long after the start.
const TIME_LIMIT: Duration = Duration::from_millis(1900);
/// What is left, when py-spy is given up on, for the reads that decide.
const RESERVE: Duration = Duration::from_millis(300);

/// py-spy is asked about this many processes at once. They are mostly copies of one worker.
const PYTHON_PROCESSES: usize = 32;

pub type Processes = BTreeMap<Id, Process>;

/// Sleeps for a time, or returns false at once if the result is no longer wanted.
pub type Pause<'a> = &'a dyn Fn(Duration) -> bool;

pub fn watch(roots: &[Id], pause: Pause) -> Processes {
    let start = Instant::now();
    let pause_until = |time: Instant| pause(time.saturating_duration_since(Instant::now()));
    let (mut processes, last_seen) = survey(roots, start + TIME_LIMIT);
    if !pause_until(last_seen + STILL_FOR) {
        return Processes::new();
    }
    // A program that has just started may have begun to hang since.
    if start.elapsed() + 2 * RESERVE < TIME_LIMIT && has_changed(roots, &processes) {
        let (later, last_seen) = survey(roots, start + TIME_LIMIT);
        if later.values().all(|process| process.access != Access::Late) {
            processes = later;
            pause_until(last_seen + STILL_FOR);
        }
    }
    if has_slow_wait(&processes) {
        pause_until(start + SLOW_WAIT_LIMIT);
    }
    processes.values_mut().flat_map(|process| &mut process.threads).for_each(compare_with_now);
    link_shared_memory(&mut processes);
    processes
}

/// Examines the family, then the processes that it waits for, and so on. Also returns when the last was first seen.
fn survey(roots: &[Id], deadline: Instant) -> (Processes, Instant) {
    let context = Arc::new(SharedContext {
        children: Children::now(),
        peers: Peers::default(),
        detail_deadline: deadline - RESERVE,
    });
    let (mut processes, mut wanted, mut last_seen) = (Processes::new(), context.children.family(roots), Instant::now());
    while !wanted.is_empty() && (processes.is_empty() || Instant::now() < deadline) {
        let (sender, examined) = mpsc::channel();
        for (index, &id) in wanted.iter().enumerate() {
            let Ok(main) = Snapshot::at(id) else { continue };
            let (snapshots, context, sender) = (threads_of(id), context.clone(), sender.clone());
            processes.insert(id, from_states(main.clone(), snapshots.clone()));
            if Instant::now() < deadline {
                // Never joined: a process that is stuck in the kernel may hold the locks that these reads need.
                let work = move || drop(sender.send(examine(main, snapshots, &context, index < PYTHON_PROCESSES)));
                let _ = thread::Builder::new().spawn(work);
            }
        }
        drop(sender);
        last_seen = Instant::now();
        let mut awaited = BTreeSet::new();
        while let Ok(process) = examined.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            awaited.extend(awaited_by(&process));
            processes.insert(process.main.id, process);
        }
        wanted = awaited.into_iter().filter(|&id| !processes.contains_key(&id) && !is_this_process(id)).collect();
    }
    (processes, last_seen)
}

/// The other processes that bear on this one's waits.
fn awaited_by(process: &Process) -> Vec<Id> {
    let mut ids = Vec::new();
    for Thread { waiting, .. } in &process.threads {
        ids.extend(&waiting.peers);
        if let Some(Holder::Thread(holder)) = waiting.holder.filter(|_| waiting.is_shared) {
            ids.extend(Snapshot::at(holder).map(|snapshot| snapshot.process));
        }
        if process.is_forked && waiting.wait.is_futex() && (process.threads.len() == 1 || waiting.is_shared) {
            ids.push(process.main.parent);
        }
    }
    ids
}

/// Whether a thread or a child has come or gone, or a thread has gone to sleep in another place.
fn has_changed(roots: &[Id], processes: &Processes) -> bool {
    let has_moved = |process: &Process| {
        let now = threads_of(process.main.id);
        let differs = |(now, before): (&Snapshot, &Thread)| {
            now.id != before.snapshot.id || now.state != 'R' && now.wchan != before.snapshot.wchan
        };
        now.len() != process.threads.len() || now.iter().zip(&process.threads).any(differs)
    };
    Children::now().family(roots).iter().any(|id| processes.get(id).is_none_or(has_moved))
}

/// Whether a thread still waits for a device, a file lock, or a lock whose holder may only be taking its time.
fn has_slow_wait(processes: &Processes) -> bool {
    let threads = || processes.values().flat_map(|process| &process.threads);
    let at_futex = BTreeSet::from_iter(threads().filter(|it| it.waiting.wait.is_futex()).map(|it| it.snapshot.id));
    let may_end = |thread: &&Thread| match thread.waiting.holder {
        Some(Holder::Thread(holder)) => thread.waiting.wait.is_lock() && !at_futex.contains(&holder),
        _ => matches!(thread.waiting.wait, Wait::Kernel | Wait::FileLock),
    };
    threads().filter(may_end).any(|it| Snapshot::at(it.snapshot.id).is_ok_and(|now| now.is_still_since(&it.snapshot)))
}

fn compare_with_now(thread: &mut Thread) {
    let now = Snapshot::at(thread.snapshot.id).ok();
    thread.wakes = !now.as_ref().is_some_and(|now| now.is_still_since(&thread.snapshot));
    if thread.wakes && now.is_some_and(|now| now.is_busy_since(&thread.snapshot)) {
        thread.waiting = Wait::Running.into();
        thread.frames.retain(Frame::is_python);
    } else if thread.wakes && thread.waiting.wait == Wait::Kernel {
        // The call may have returned before its path was read, and the memory may have held something else by then.
        thread.waiting = Wait::Kernel.into();
    } else if thread.wakes && thread.waiting.wait == Wait::Stopped {
        // A tracer stops a thread for a moment at each event.
        thread.waiting = Wait::Running.into();
    }
}

/// A futex in memory that only inheritance gives can be woken by those who share that memory.
fn link_shared_memory(processes: &mut Processes) {
    let mut sharers = BTreeMap::<String, Vec<Id>>::new();
    for (&id, process) in &*processes {
        process.shared.iter().for_each(|name| sharers.entry(name.clone()).or_default().push(id));
    }
    for Thread { waiting, .. } in processes.values_mut().flat_map(|process| &mut process.threads) {
        if let (Some(Link::Memory(name)), None) = (&waiting.link, waiting.holder) {
            waiting.peers = sharers.get(name).filter(|ids| ids.len() > 1).cloned().unwrap_or_default();
        }
    }
}
