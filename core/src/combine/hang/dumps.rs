//! Gathers pasted threads into processes, and says of them what `whyfail hang` would say of living ones.

use std::collections::{BTreeMap, BTreeSet};

use super::frames::{Activity, Frames};
use crate::facts::crash::Signal;
use crate::facts::dump::{self, DumpedThread, MutexOwner, PastedStacks, SignalSent};
use crate::facts::wait::{ThreadWait, WatchedProcess};
use crate::facts::{Fact, Facts, Kind};
use crate::waits::Wait;

/// After one of these, a dump shows where the crash caught each thread, and no hang.
const CRASHES: &[&str] = &["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP"];

type Dump<'a> = Vec<(DumpedThread, &'a Fact)>;

pub(in crate::combine) fn waits(facts: &Facts) -> Vec<Fact> {
    let crashes = facts.of::<Signal>().filter(|(signal, _)| CRASHES.contains(&&*signal.name));
    let mut crashed: BTreeSet<usize> = crashes.map(|(_, fact)| fact.place.source).collect();
    // People and watchdogs send such a signal to get the core file of a process that hangs.
    for sent in facts.named(SignalSent::NAME) {
        crashed.remove(&sent.place.source);
    }
    let owners: Vec<(MutexOwner, &Fact)> = facts.of().collect();
    let mut dumps = dumps(facts);
    dumps.retain(|dump| !crashed.contains(&dump[0].1.place.source));
    // A session in gdb often shows the same threads in brief before it shows them all in full.
    let in_full = dumps.iter().filter(|dump| dump[0].0.tool == dump::GDB && dump.len() > 1);
    let in_full: BTreeSet<usize> = in_full.map(|dump| dump[0].1.place.source).collect();
    dumps.retain(|dump| {
        let (first, fact) = &dump[0];
        !([dump::BACKTRACE, dump::INFO_THREADS].contains(&&*first.tool) && in_full.contains(&fact.place.source))
    });
    // A lone stack is as often a crash's. It counts if it waits, or beside those of ranks that wait for each other.
    let is_lone = |dump: &Dump| dump[0].0.tool == dump::BACKTRACE;
    let is_of_job = dumps.iter().any(|dump| is_lone(dump) && waits_for_ranks(frames(&dump[0].0)));
    dumps.retain(|dump| !is_lone(dump) || is_of_job || frames(&dump[0].0).wait().is_some());
    let mut found: Vec<Fact> = dumps.iter().flat_map(|dump| of_dump(dump, &owners, dumps.len() == 1)).collect();
    let threads = dumps.iter().map(|dump| dump.len() as u64).sum();
    found.extend(dumps.first().map(|dump| Fact::new(PastedStacks { threads }, dump[0].1.place.clone())));
    found
}

/// MPI's libraries wait by polling, in functions with such names.
fn waits_for_ranks(frames: Frames) -> bool {
    let polls = frames.functions.iter().any(|name| {
        let name = name.to_ascii_lowercase();
        ["progress", "yield", "wait"].iter().any(|part| name.contains(part))
    });
    matches!(frames.activity(), Some(Activity::Collective(_))) && (polls || frames.wait().is_some())
}

fn dumps(facts: &Facts) -> Vec<Dump<'_>> {
    let (mut dumps, mut open) = (Vec::new(), BTreeMap::<_, (Dump, BTreeSet<u64>)>::new());
    for (thread, fact) in facts.of::<DumpedThread>().filter(|(_, fact)| !fact.is_context()) {
        let (dump, ids) = open.entry((fact.place.source, &fact.place.origin.host, fact.place.origin.rank)).or_default();
        if !dump.is_empty() && (ids.contains(&thread.thread) || opens_another(dump, &thread)) {
            dumps.push(std::mem::take(dump));
            ids.clear();
        }
        ids.insert(thread.thread);
        dump.push((thread, fact));
    }
    dumps.extend(open.into_values().map(|(dump, _)| dump));
    dumps
}

/// py-spy and eu-stack print the main thread first, and faulthandler last. gdb prints it last, unless it is asked to ascend.
fn opens_another(dump: &Dump, next: &DumpedThread) -> bool {
    let (first, last) = (&dump[0].0, &dump[dump.len() - 1].0);
    let ascends = first.number == Some(1) && next.number > last.number && (dump.len() > 1 || next.number == Some(2));
    next.is_first
        || next.tool != first.tool
        || next.is_main && first.is_main
        || next.tool == dump::BACKTRACE
        || last.is_main && [dump::GDB, dump::INFO_THREADS, dump::FAULTHANDLER].contains(&&*first.tool) && !ascends
}

fn of_dump(dump: &Dump, owners: &[(MutexOwner, &Fact)], is_alone: bool) -> Vec<Fact> {
    let (first, main) = (&dump[0].0, dump.iter().map(|(thread, _)| thread).find(|thread| thread.is_main));
    let of_gdb = main.filter(|main| main.number.is_some());
    let process = first.process.or(of_gdb.and_then(|main| main.thread.try_into().ok()));
    let program = first.program.clone().or(main.and_then(|main| main.program.clone()));
    let describe = |(thread, fact): &(DumpedThread, &Fact)| {
        let owners = owners.iter().filter(|(_, of)| of.place.source == fact.place.source);
        let owner =
            owners.filter(|(mutex, _)| names_lock(&mutex.expression, thread)).map(|(mutex, _)| mutex.owner).next();
        let holder = |waits| match waits {
            Wait::Join => thread.joined,
            _ => owner.filter(|_| waits == Wait::Mutex),
        };
        let wait = wait_of(thread, dump.len());
        Fact::new(
            ThreadWait { process, program: program.clone(), holder: holder(wait.waits), ..wait },
            fact.place.clone(),
        )
    };
    // An excerpt leaves threads out. gdb's numbers show that, and the other tools' headings show that it starts whole.
    let highest = dump.iter().filter_map(|(thread, _)| thread.number).max();
    let is_complete = main.is_some()
        && first.tool != dump::BACKTRACE
        && highest.map_or(first.is_first, |highest| highest as usize == dump.len());
    let main_wait = main.filter(|_| is_complete).map(|main| wait_of(main, dump.len()).waits);
    let is_of_multiprocessing = main.is_some_and(|main| frames(main).has("_launch") && frames(main).has("_bootstrap"));
    // Where a dump shows no fault, the report says what its main thread waits for, if that is worth saying.
    let is_plain = main_wait.is_some_and(|wait| wait != Wait::Other && !wait.is_futex())
        && !dump.iter().any(|(thread, _)| frames(thread).wait().is_some_and(Wait::is_lock));
    let watched = WatchedProcess {
        process,
        parent: first.parent,
        threads: if is_complete { dump.len() as u32 } else { 0 },
        // Only a fork leaves OpenMP's main thread without its workers.
        is_forked: is_complete && is_of_multiprocessing || main_wait == Some(Wait::ThreadPool),
        is_named: is_alone && is_plain && process.is_some() && program.is_some(),
        member: first.member,
        ..WatchedProcess::default()
    };
    let mut facts = vec![Fact::new(watched, dump[0].1.place.line_start())];
    facts.extend(dump.iter().map(describe));
    facts
}

fn frames(thread: &DumpedThread) -> Frames<'_> {
    Frames { functions: &thread.frames, places: &thread.places }
}

fn wait_of(thread: &DumpedThread, threads: usize) -> ThreadWait {
    let frames = frames(thread);
    let waits = match (frames.wait(), thread.is_active) {
        (_, Some(true)) => Wait::Running,
        (Some(Wait::ThreadPool), _) if threads > 1 => Wait::Futex,
        (Some(wait), _) => wait,
        // Python's frames do not show a wait that is one call of C.
        (None, _) if !thread.is_native() => Wait::Other,
        (None, _) => Wait::Running,
    };
    let is_at_gil = waits == Wait::Lock && frames.has("take_gil");
    let lock = thread.symbol.clone().or(thread.address.map(|address| format!("{address:#x}")));
    let has_limit = thread.is_timed
        || thread.frames.iter().take(4).any(|name| name.contains("timedwait") || name.contains("clockwait"));
    ThreadWait {
        thread: thread.thread,
        waits,
        object: if is_at_gil { Some("GIL".into()) } else { lock.filter(|_| waits.is_lock()) },
        // A thread that waits for the GIL wakes only to ask for it again.
        is_timed: has_limit && !is_at_gil,
        site: frames.site(),
        frames: Some(thread.frames.clone()),
        places: Some(thread.places.clone()),
        ..ThreadWait::default()
    }
}

/// Whether what was printed in gdb, such as `*(pthread_mutex_t *) 0x4040`, is the lock that a thread waits for.
fn names_lock(expression: &str, thread: &DumpedThread) -> bool {
    let mut words = expression.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    words.any(|word| {
        let address = word.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        address.is_some() && address == thread.address || thread.symbol.as_deref() == Some(word)
    })
}
