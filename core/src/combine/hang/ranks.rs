//! Groups the ranks of a job by their stacks, and names the odd ones.

use std::collections::BTreeMap;

use super::frames::{Activity, Frames};
use super::graph::{Graph, Process, Thread, graphs};
use crate::facts::dump::{CollectiveWait, MissingRank};
use crate::facts::{Fact, Facts};
use crate::waits::Wait;

/// Where no frame shows a wait for other ranks, only this many equal stacks do.
const MIN_EQUAL_STACKS: usize = 3;

struct Rank<'g> {
    graph: &'g Graph<'g>,
    process: &'g Process,
    number: Option<u32>,
    /// The id of its process, which is also that of its main thread. faulthandler gives only addresses.
    id: Option<u32>,
    /// The thread that says what the rank is at: one in a collective, or else the main one.
    thread: &'g Thread<'g>,
    main: Frames<'g>,
    activity: Option<Activity>,
    site: Option<String>,
}

pub(in crate::combine) fn compare(facts: &Facts) -> Vec<Fact> {
    let graphs = graphs(facts);
    // Of several dumps of one rank, the last counts.
    let mut latest = BTreeMap::new();
    for rank in graphs.iter().flat_map(|graph| graph.processes.values().filter_map(move |it| Rank::new(graph, it))) {
        let (place, wait) = (&rank.thread.fact.place, &rank.thread.wait);
        let unnumbered =
            rank.number.is_none().then_some((&place.origin.host, wait.process.ok_or(place.source), wait.thread));
        latest.insert((rank.number, rank.id, rank.main.root(), unnumbered), rank);
    }
    let mut jobs: BTreeMap<_, Vec<Rank>> = BTreeMap::new();
    for rank in latest.into_values() {
        jobs.entry((rank.main.root(), rank.thread.wait.program.as_deref())).or_default().push(rank);
    }
    jobs.values_mut().for_each(|ranks| forget_shared_numbers(ranks));
    jobs.into_values().flat_map(|ranks| of_job(&ranks)).collect()
}

/// Where one rank printed the stacks of several, the prefix of their lines is not their number. They come by number.
fn forget_shared_numbers(ranks: &mut [Rank]) {
    for same in ranks.chunk_by_mut(|one, next| one.number == next.number).filter(|same| same.len() > 1) {
        same.iter_mut().for_each(|rank| rank.number = None);
    }
}

fn frames<'g>(thread: &'g Thread) -> Frames<'g> {
    Frames::of(&thread.wait)
}

impl<'g> Rank<'g> {
    fn new(graph: &'g Graph<'g>, process: &'g Process) -> Option<Self> {
        let threads = || process.threads.iter().map(|&thread| &graph.threads[thread]);
        let is_main = |thread: &&Thread| {
            thread.wait.process.map(u64::from) == Some(thread.wait.thread)
                || frames(thread)
                    .root()
                    .is_some_and(|(function, _)| ["<module>", "_run_module_as_main"].contains(&function))
        };
        let main = threads().find(is_main).or(threads().next()).filter(|main| !frames(main).is_of_helper())?;
        let is_in_collective =
            |thread: &&Thread| matches!(frames(thread).activity(), Some(Activity::Collective(Some(_))));
        // During the backward pass, it is another thread that calls the collectives.
        let thread = [main].into_iter().chain(threads()).find(is_in_collective).unwrap_or(main);
        let activity = frames(thread).activity();
        let number = process.watched.member.or(thread.fact.place.origin.rank);
        let id = main.wait.process.or(u32::try_from(main.wait.thread).ok());
        Some(Self { graph, process, number, id, thread, main: frames(main), activity, site: frames(main).rank_site() })
    }

    fn waits_for_others(&self) -> bool {
        matches!(self.activity, Some(Activity::Collective(_) | Activity::Gpu))
    }

    fn communicates(&self) -> bool {
        self.waits_for_others() || self.activity == Some(Activity::Transfer)
    }

    /// Where a worker of its data loader is at work. An idle one waits for an index.
    fn worker_site(&self) -> Option<String> {
        let id = self.process.watched.process?;
        let children = self.graph.processes.values().filter(|child| child.watched.parent == Some(id));
        let threads = children.flat_map(|child| &child.threads).map(|&thread| &self.graph.threads[thread]);
        threads.filter(|thread| frames(thread).has("fetch")).find_map(|thread| thread.wait.site.clone())
    }
}

fn of_job(ranks: &[Rank]) -> Vec<Fact> {
    let mut groups: BTreeMap<_, Vec<&Rank>> = BTreeMap::new();
    for rank in ranks {
        groups.entry((rank.activity, &rank.site)).or_default().push(rank);
    }
    let largest = groups.values().max_by_key(|group| (group.len(), group[0].waits_for_others()));
    let Some(&first) = largest.and_then(|group| group.first()) else { return Vec::new() };
    let is_like_first = |rank: &Rank| (rank.activity, &rank.site) == (first.activity, &first.site);
    // The stages of a pipeline wait in different places, and all of them for the rank that is at something else.
    let has_outsider = first.communicates() && !ranks.iter().all(Rank::communicates);
    let (waiting, odd): (Vec<&Rank>, Vec<&Rank>) =
        ranks.iter().partition(|rank| if has_outsider { rank.communicates() } else { is_like_first(rank) });
    let operation =
        first.activity.and_then(Activity::operation).filter(|_| waiting.iter().all(|it| it.activity == first.activity));
    let are_alike = waiting.iter().all(|rank| is_like_first(rank));
    let is_still = waiting.iter().all(|rank| !rank.thread.wait.wakes);
    if odd.is_empty() {
        let found = CollectiveWait { waiting: waiting.len() as u64, operation, site: first.site.clone() };
        // One stack that names no process may be any thread's, at any moment.
        let is_of_process = waiting.len() > 1 || first.thread.wait.process.is_some() || first.main.root().is_some();
        let is_waiting = is_still && is_of_process && matches!(first.activity, Some(Activity::Collective(_)));
        return if is_waiting { vec![Fact::new(found, first.thread.fact.place.clone())] } else { Vec::new() };
    }
    // A call that reads a tensor waits for the GPU, and has no frame of its own.
    let stand_together = first.activity.is_none()
        && waiting.len() >= MIN_EQUAL_STACKS
        && ranks.iter().any(|rank| rank.main.is_of_training());
    // In a job that works, every rank runs while it is watched. A rank that waits for its GPU spins.
    let is_running = |rank: &&Rank| rank.thread.wait.waits == Wait::Running;
    let is_stuck = is_still || waiting.iter().all(is_running) && !odd.iter().any(is_running);
    if !is_stuck || odd.len() > waiting.len() || !waiting.iter().any(|rank| rank.waits_for_others()) && !stand_together
    {
        return Vec::new();
    }
    let describe = |rank: &&Rank| {
        let found = MissingRank {
            shown_by: "stacks".into(),
            missing: rank.number,
            process: rank.thread.wait.process,
            waiting: waiting.len() as u64,
            behind: odd.len() as u64,
            operation: operation.clone(),
            waiting_site: first.site.clone().filter(|_| are_alike),
            waiting_at: if are_alike { first.activity.map(|it| it.word().into()) } else { Some("several".into()) },
            doing: rank.activity.map(|activity| activity.word().into()),
            own_operation: rank.activity.and_then(Activity::operation),
            site: rank.site.clone(),
            worker_site: rank.worker_site(),
            ..MissingRank::default()
        };
        let mut place = rank.thread.fact.place.clone();
        place.origin.rank = rank.number;
        Fact { support: vec![first.thread.fact.place.clone()], ..Fact::new(found, place) }
    };
    odd.iter().map(describe).collect()
}
