//! Finds out what each thread of one process waits for. Any read here may block, so the caller sets a time limit.

use std::io::ErrorKind;
use std::time::Instant;

use whyfail_core::Wait;
use whyfail_core::bundle::quoted;

use super::call::{Blocked, of_state};
use super::futex::Futex;
use super::memory::{Call, ProcessMemory, Stacks};
use super::mounts::Mounts;
use super::peers::Peers;
use super::proc::{Children, Id, Snapshot, threads_of};
use super::python::{self, Dump};
use super::seen::{Access, Frame, Holder, Link, MAX_FRAMES, Process, Thread, Waiting};
use crate::environ::variable_of;
use crate::probe::read::text_of;

/// The kernel's flag `PF_FORKNOEXEC`.
const FORKED_WITHOUT_EXEC: u64 = 0x40;

/// The variables in which torchrun, Open MPI, MPICH and Slurm give a process its rank.
const RANKS: [&str; 4] = ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"];

/// What the examinations of all processes share.
pub struct SharedContext {
    pub children: Children,
    pub peers: Peers,
    /// After this, py-spy and the stacks that only add detail are left out.
    pub detail_deadline: Instant,
}

/// The process as the threads' states alone show it.
pub fn from_states(main: Snapshot, snapshots: Vec<Snapshot>) -> Process {
    let thread = |snapshot: Snapshot| {
        let waiting = of_state(&snapshot).unwrap_or_default().into();
        Thread { snapshot, waiting, frames: Vec::new(), wakes: false }
    };
    let threads = snapshots.into_iter().map(thread).collect();
    Process { main, threads, access: Access::Late, is_forked: false, rank: None, shared: Default::default() }
}

pub fn examine(main: Snapshot, snapshots: Vec<Snapshot>, context: &SharedContext, may_ask_python: bool) -> Process {
    let mut process = Process { access: Access::Full, ..from_states(main, snapshots.clone()) };
    let Some(first) = snapshots.first().filter(|snapshot| !snapshot.is_kernel_thread) else { return process };
    process.is_forked = is_forked(first);
    let calls: Vec<_> = snapshots.iter().map(Call::of).collect();
    if calls.iter().any(|call| call.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)) {
        process.access = Access::Denied;
    }
    let calls: Vec<Option<Call>> = calls.into_iter().map(|call| call.ok().flatten()).collect();
    let mounts = Mounts::of(first);
    let memory = ProcessMemory::of(first, &mounts);
    let (memory, children) = (memory.as_ref(), &context.children);
    let may_ask = |memory: &&ProcessMemory| may_ask_python && !memory.uses_fuse();
    let dump = memory.filter(may_ask).and_then(|memory| Dump::of(first, &memory.maps, context.detail_deadline));
    let mut stacks = memory.map(ProcessMemory::stacks);
    let blocked =
        |at: usize| Blocked { snapshot: &snapshots[at], call: calls[at].as_ref(), memory, mounts: &mounts, children };

    for (at, thread) in process.threads.iter_mut().enumerate() {
        let snapshot = &snapshots[at];
        thread.waiting = blocked(at).waiting();
        match (thread.waiting.wait, calls[at].as_ref().zip(memory), &mut stacks) {
            (Wait::Futex, Some((call, memory)), Some(stacks)) => {
                thread.frames = stacks.top(call);
                let futex = Futex::new(call, memory, &thread.frames);
                thread.waiting = on_futex(&futex, snapshot, &snapshots, process.is_forked, memory, stacks);
            }
            (Wait::Futex, ..) => thread.waiting = Wait::Other.into(),
            // Of another user's process, only the kernel's list of locks tells.
            (Wait::Other, None, _) if snapshots.len() == 1 && context.peers.is_blocked_on_lock(snapshot.process) => {
                thread.waiting = Waiting { link: Some(Link::FileLock(None)), ..Wait::FileLock.into() };
            }
            _ => {}
        }
    }
    let has_all_stacks =
        stacks.is_some_and(|mut it| add_stacks(&mut process.threads, &calls, &mut it, context.detail_deadline));
    if has_all_stacks || snapshots.len() == 1 {
        mark_lost_workers(&mut process);
    }
    for (at, thread) in process.threads.iter_mut().enumerate() {
        let stack_pointer = calls[at].as_ref().map(|call| call.stack_pointer);
        let python =
            dump.as_ref().zip(memory).and_then(|(dump, it)| dump.frames(&snapshots[at], stack_pointer, &it.maps));
        if let Some(frames) = python {
            add_python(thread, frames, &blocked(at));
        }
        // A py-spy that was too slow must not turn an idle process into a finding.
        if dump.as_ref().is_some_and(|dump| dump.is_late) && thread.waiting.wait == Wait::Semaphore {
            (thread.waiting, process.access) = (Wait::Other.into(), Access::Late);
        }
        context.peers.complete(&snapshots[at], &mut thread.waiting);
    }
    let mappings = memory.iter().flat_map(|memory| memory.maps.iter());
    process.shared = mappings.filter(|mapping| mapping.is_shared).map(|mapping| mapping.name.clone()).collect();
    process.rank = RANKS.iter().find_map(|name| variable_of(first.id, name)?.to_str()?.parse().ok());
    process
}

/// Walks the whole stacks, those at locks first. False if the time ran out.
fn add_stacks(threads: &mut [Thread], calls: &[Option<Call>], stacks: &mut Stacks, deadline: Instant) -> bool {
    let mut blocked = Vec::from_iter(threads.iter_mut().zip(calls).filter_map(|(it, call)| Some((it, call.as_ref()?))));
    blocked.sort_by_key(|(thread, _)| !thread.waiting.wait.is_lock());
    for (thread, call) in blocked {
        if Instant::now() > deadline {
            return false;
        }
        thread.frames = stacks.whole(call, deadline);
    }
    true
}

fn is_forked(thread: &Snapshot) -> bool {
    // Every thread but the first has the flag.
    let stat = text_of(format!("/proc/{}/stat", thread.process));
    let flags = stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(6)?.parse::<u64>().ok());
    flags.is_some_and(|flags| flags & FORKED_WITHOUT_EXEC != 0)
}

fn on_futex(
    futex: &Futex,
    snapshot: &Snapshot,
    snapshots: &[Snapshot],
    is_forked: bool,
    memory: &ProcessMemory,
    stacks: &mut Stacks,
) -> Waiting {
    let object = futex.object(snapshots);
    let shared = memory.maps.at(futex.address).filter(|mapping| mapping.is_shared && !futex.is_private);
    let holder = object.owner.and_then(|owner| holder(owner, snapshot, snapshots, is_forked, shared.is_some()));
    // An owner may have let go and ended since it was read.
    let holder = holder.filter(|_| futex.object(snapshots).owner == object.owner);
    let name = if object.wait.is_lock() { stacks.variable(object.address).map(quoted) } else { None };
    Waiting {
        object: (object.wait != Wait::Join).then(|| name.unwrap_or_else(|| format!("{:#x}", object.address))),
        holder,
        link: shared.filter(|it| it.name.ends_with(" (deleted)")).map(|it| Link::Memory(it.name.clone())),
        is_shared: shared.is_some(),
        is_timed: futex.is_timed,
        ..object.wait.into()
    }
}

/// What became of the thread that the waiter's process knows as `owner`.
fn holder(owner: Id, waiter: &Snapshot, snapshots: &[Snapshot], is_forked: bool, is_shared: bool) -> Option<Holder> {
    let among = |snapshots: &[Snapshot]| {
        snapshots.iter().find(|snapshot| snapshot.own_id == owner).map(|snapshot| Holder::Thread(snapshot.id))
    };
    // A thread may have started since the snapshots were taken.
    if let Some(sibling) = among(snapshots).or_else(|| among(&threads_of(waiter.process))) {
        return Some(sibling);
    }
    if is_shared {
        // The ids of a container mean nothing here.
        if waiter.id != waiter.own_id {
            return None;
        }
        let is_alive = Snapshot::at(owner).is_ok_and(|snapshot| !snapshot.has_ended());
        return Some(if is_alive { Holder::Thread(owner) } else { Holder::Ended(owner) });
    }
    let in_parent = threads_of(waiter.parent).into_iter().find(|snapshot| snapshot.own_id == owner);
    if !is_forked || in_parent.is_none() && snapshots.first().is_some_and(|main| owner >= main.own_id) {
        return Some(Holder::Ended(owner));
    }
    // The thread that forked lives on as the main thread, and holds its locks under its old id.
    let is_lost = waiter.id == waiter.process || in_parent.is_some_and(|snapshot| snapshot.id != snapshot.process);
    is_lost.then_some(Holder::BeforeFork(owner))
}

fn add_python(thread: &mut Thread, mut frames: Vec<Frame>, blocked: &Blocked) {
    match python::refined(thread.waiting.wait, &frames) {
        Wait::Child if thread.waiting.wait != Wait::Child => {
            thread.waiting = Waiting { is_timed: true, ..blocked.for_child(Wait::Child, None) };
        }
        wait if !thread.waiting.is_shared => thread.waiting.wait = wait,
        _ => {}
    }
    // The native frames above the interpreter's say more, where an extension waits.
    let is_in_interpreter = |frame: &Frame| frame.file.rsplit('/').next().is_some_and(|name| name.contains("python3"));
    let native = thread.frames.iter().position(is_in_interpreter).unwrap_or(thread.frames.len());
    thread.frames.truncate(native);
    thread.frames.append(&mut frames);
    // The outermost frame says which script or worker this is.
    let count = thread.frames.len();
    thread.frames.drain((MAX_FRAMES - 1).min(count - 1)..count - 1);
}

/// Finds a main thread that waits in libgomp while no other thread can be one of its workers.
fn mark_lost_workers(process: &mut Process) {
    let is_in_libgomp = |frame: &Frame| {
        frame.file.contains("/libgomp") || frame.function.as_ref().is_some_and(|name| name.starts_with("gomp_"))
    };
    let Some((main, others)) = process.threads.split_first_mut() else { return };
    let may_be_worker =
        |thread: &Thread| !(2..MAX_FRAMES).contains(&thread.frames.len()) || thread.frames.iter().any(is_in_libgomp);
    if process.is_forked
        && main.waiting.wait == Wait::Futex
        && main.frames.iter().take(2).any(is_in_libgomp)
        && !others.iter().any(may_be_worker)
    {
        main.waiting = Wait::ThreadPool.into();
    }
}
