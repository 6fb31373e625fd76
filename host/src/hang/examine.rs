//! Finds out what each thread of one process waits for. Any read here may block, so the caller sets a time limit.

use std::io::ErrorKind;
use std::time::Instant;

use whyfail_core::Wait;
use whyfail_core::bundle::quoted;

use super::call::{Blocked, of_state};
use super::futex::Futex;
use super::inside::{Call, Inside, Stacks};
use super::mounts::Mounts;
use super::peers::Peers;
use super::proc::{Children, Id, Look, threads_of};
use super::python::{self, Dump};
use super::seen::{Access, Frame, Holder, Link, MAX_FRAMES, Process, Thread, Waiting};
use crate::environ::variable_of;
use crate::probe::read::value;

/// The kernel's flag `PF_FORKNOEXEC`.
const FORKED_WITHOUT_EXEC: u64 = 0x40;

/// The variables in which torchrun, Open MPI, MPICH and Slurm give a process its rank.
const RANKS: [&str; 4] = ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"];

/// What the examinations of all processes share.
pub struct Scene {
    pub children: Children,
    pub peers: Peers,
    /// After this, py-spy and the stacks that only add detail are left out.
    pub hurry: Instant,
}

/// The process as the threads' states alone show it.
pub fn glance(main: Look, looks: Vec<Look>) -> Process {
    let thread = |look: Look| {
        let waiting = of_state(&look).unwrap_or_default().into();
        Thread { look, waiting, frames: Vec::new(), wakes: false }
    };
    let threads = looks.into_iter().map(thread).collect();
    Process { main, threads, access: Access::Late, is_forked: false, rank: None, shared: Default::default() }
}

pub fn examine(main: Look, looks: Vec<Look>, scene: &Scene, may_ask_python: bool) -> Process {
    let mut process = Process { access: Access::Full, ..glance(main, looks.clone()) };
    let Some(first) = looks.first().filter(|look| !look.is_kernels) else { return process };
    process.is_forked = is_forked(first);
    let calls: Vec<_> = looks.iter().map(Call::of).collect();
    if calls.iter().any(|call| call.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)) {
        process.access = Access::Denied;
    }
    let calls: Vec<Option<Call>> = calls.into_iter().map(|call| call.ok().flatten()).collect();
    let mounts = Mounts::of(first);
    let inside = Inside::of(first, &mounts);
    let (inside, children) = (inside.as_ref(), &scene.children);
    let may_ask = |inside: &&Inside| may_ask_python && !inside.uses_fuse();
    let dump = inside.filter(may_ask).and_then(|inside| Dump::of(first, &inside.maps, scene.hurry));
    let mut stacks = inside.map(Inside::stacks);
    let blocked = |at: usize| Blocked { look: &looks[at], call: calls[at].as_ref(), inside, mounts: &mounts, children };

    for (at, thread) in process.threads.iter_mut().enumerate() {
        let look = &looks[at];
        thread.waiting = blocked(at).waiting();
        match (thread.waiting.wait, calls[at].as_ref().zip(inside), &mut stacks) {
            (Wait::Futex, Some((call, inside)), Some(stacks)) => {
                thread.frames = stacks.top(call);
                let futex = Futex::new(call, inside, &thread.frames);
                thread.waiting = on_futex(&futex, look, &looks, process.is_forked, inside, stacks);
            }
            (Wait::Futex, ..) => thread.waiting = Wait::Other.into(),
            // Of another user's process, only the kernel's list of locks tells.
            (Wait::Other, None, _) if looks.len() == 1 && scene.peers.is_blocked_on_lock(look.process) => {
                thread.waiting = Waiting { link: Some(Link::FileLock(None)), ..Wait::FileLock.into() };
            }
            _ => {}
        }
    }
    let are_whole = stacks.is_some_and(|mut it| add_stacks(&mut process.threads, &calls, &mut it, scene.hurry));
    if are_whole || looks.len() == 1 {
        mark_lost_workers(&mut process);
    }
    for (at, thread) in process.threads.iter_mut().enumerate() {
        let stack_pointer = calls[at].as_ref().map(|call| call.stack_pointer);
        let python = dump.as_ref().zip(inside).and_then(|(dump, it)| dump.frames(&looks[at], stack_pointer, &it.maps));
        python.into_iter().for_each(|frames| add_python(thread, frames, &blocked(at)));
        // A py-spy that was too slow must not turn an idle process into a finding.
        if dump.as_ref().is_some_and(|dump| dump.is_late) && thread.waiting.wait == Wait::Semaphore {
            (thread.waiting, process.access) = (Wait::Other.into(), Access::Late);
        }
        scene.peers.complete(&looks[at], &mut thread.waiting);
    }
    let mappings = inside.iter().flat_map(|inside| inside.maps.iter());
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

fn is_forked(thread: &Look) -> bool {
    // Every thread but the first has the flag.
    let stat = value(format!("/proc/{}/stat", thread.process));
    let flags = stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(6)?.parse::<u64>().ok());
    flags.is_some_and(|flags| flags & FORKED_WITHOUT_EXEC != 0)
}

fn on_futex(
    futex: &Futex,
    look: &Look,
    looks: &[Look],
    is_forked: bool,
    inside: &Inside,
    stacks: &mut Stacks,
) -> Waiting {
    let object = futex.object(looks);
    let shared = inside.maps.at(futex.address).filter(|mapping| mapping.is_shared && !futex.is_private);
    let holder = object.owner.and_then(|owner| holder(owner, look, looks, is_forked, shared.is_some()));
    // An owner may have let go and ended since it was read.
    let holder = holder.filter(|_| futex.object(looks).owner == object.owner);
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
fn holder(owner: Id, waiter: &Look, looks: &[Look], is_forked: bool, is_shared: bool) -> Option<Holder> {
    let among = |looks: &[Look]| looks.iter().find(|look| look.own_id == owner).map(|look| Holder::Thread(look.id));
    // A thread may have started since the first look.
    if let Some(sibling) = among(looks).or_else(|| among(&threads_of(waiter.process))) {
        return Some(sibling);
    }
    if is_shared {
        // The ids of a container mean nothing here.
        let is_alive = Look::at(owner).is_ok_and(|look| !look.has_ended());
        return (waiter.id == waiter.own_id).then_some(if is_alive {
            Holder::Thread(owner)
        } else {
            Holder::Ended(owner)
        });
    }
    let in_parent = threads_of(waiter.parent).into_iter().find(|look| look.own_id == owner);
    if !is_forked || in_parent.is_none() && looks.first().is_some_and(|main| owner >= main.own_id) {
        return Some(Holder::Ended(owner));
    }
    // The thread that forked lives on as the main thread, and holds its locks under its old id.
    let is_lost = waiter.id == waiter.process || in_parent.is_some_and(|look| look.id != look.process);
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
    let is_interpreters = |frame: &Frame| frame.file.rsplit('/').next().is_some_and(|name| name.contains("python3"));
    let native = thread.frames.iter().position(is_interpreters).unwrap_or(thread.frames.len());
    thread.frames.truncate(native);
    thread.frames.append(&mut frames);
    // The outermost frame says which script or worker this is.
    let count = thread.frames.len();
    thread.frames.drain((MAX_FRAMES - 1).min(count - 1)..count - 1);
}

/// Finds a main thread that waits in libgomp while no other thread can be one of its workers.
fn mark_lost_workers(process: &mut Process) {
    let is_libgomps = |frame: &Frame| {
        frame.file.contains("/libgomp") || frame.function.as_ref().is_some_and(|name| name.starts_with("gomp_"))
    };
    let Some((main, others)) = process.threads.split_first_mut() else { return };
    let may_be_worker =
        |thread: &Thread| !(2..MAX_FRAMES).contains(&thread.frames.len()) || thread.frames.iter().any(is_libgomps);
    if process.is_forked
        && main.waiting.wait == Wait::Futex
        && main.frames.iter().take(2).any(is_libgomps)
        && !others.iter().any(may_be_worker)
    {
        main.waiting = Wait::ThreadPool.into();
    }
}
