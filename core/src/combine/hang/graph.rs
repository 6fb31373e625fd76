//! The graph of waits: who waits for whom, and which threads nothing can ever wake.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::wait::{ThreadWait, WatchedProcess};
use crate::facts::{Fact, Facts};
use crate::waits::Wait;

/// A longer chain is cut, which keeps the work linear.
const MAX_CHAIN: usize = 64;

const MAX_RUNNING_NAMED: usize = 4;

pub(super) struct Thread<'a> {
    pub wait: ThreadWait,
    pub fact: &'a Fact,
}

#[derive(Default)]
pub(super) struct Process {
    /// The default if the input does not describe the process.
    pub watched: WatchedProcess,
    pub threads: Vec<usize>,
    /// The thread that says most about why the process does not go on.
    representative: Option<usize>,
}

impl Process {
    pub fn is_complete(&self) -> bool {
        self.watched.threads as usize == self.threads.len()
    }
}

/// The threads that were seen at one time. They are known by their index in `threads`.
#[derive(Default)]
pub(super) struct Graph<'a> {
    pub threads: Vec<Thread<'a>>,
    pub processes: BTreeMap<Option<u32>, Process>,
    /// The names of a few programs that are running; none if no thread is.
    pub running: Vec<String>,
    by_id: BTreeMap<(u64, Option<u32>), usize>,
    /// For each thread, the one that it most plainly waits for.
    next: Vec<Option<usize>>,
}

/// A process can act if any of its threads can.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Thread(usize),
    Process(Option<u32>),
}

/// One graph for each host and rank of each input, and a new one whenever a process or a thread is shown again.
pub(super) fn graphs(facts: &Facts) -> Vec<Graph<'_>> {
    let processes = facts.of::<WatchedProcess>().map(|(_, fact)| fact);
    let mut all: Vec<&Fact> = processes.chain(facts.of::<ThreadWait>().map(|(_, fact)| fact)).collect();
    all.retain(|fact| !fact.is_context());
    all.sort_by_key(|fact| fact.place.line_key());
    let (mut graphs, mut open) = (Vec::new(), BTreeMap::<_, Graph>::new());
    for fact in all {
        let graph = open.entry((fact.place.source, &fact.place.origin.host, fact.place.origin.rank)).or_default();
        if let Some(wait) = fact.as_kind::<ThreadWait>() {
            if graph.by_id.contains_key(&(wait.thread, wait.process)) {
                graphs.push(std::mem::take(graph));
            }
            graph.by_id.insert((wait.thread, wait.process), graph.threads.len());
            graph.processes.entry(wait.process).or_default().threads.push(graph.threads.len());
            graph.threads.push(Thread { wait, fact });
        } else if let Some(watched) = fact.as_kind::<WatchedProcess>() {
            if graph.processes.contains_key(&watched.process) {
                graphs.push(std::mem::take(graph));
            }
            graph.processes.insert(watched.process, Process { watched, ..Process::default() });
        }
    }
    graphs.extend(open.into_values());
    graphs.iter_mut().for_each(Graph::link);
    graphs
}

/// Lower for a wait that says more about its process. A thread that waits for its siblings says nothing.
fn precedence(wait: &ThreadWait) -> Option<u8> {
    use Wait::*;
    Some(match wait.waits {
        Running => 0,
        Stopped | Kernel => 1,
        PipeWrite | SocketWrite => 2,
        FileLock => 3,
        Mutex | RwLock if wait.holder.is_some() => 3,
        Child | Connect => 4,
        PipeRead | SocketRead => 5,
        Accept | Terminal | Poll => 6,
        Sleep | Signal | Other => 7,
        _ if wait.peers.is_some() => 8,
        _ => return None,
    })
}

impl Graph<'_> {
    pub fn wait(&self, thread: usize) -> &ThreadWait {
        &self.threads[thread].wait
    }

    pub fn process_of(&self, thread: usize) -> &Process {
        &self.processes[&self.wait(thread).process]
    }

    pub fn waits_of<'g>(&'g self, process: &'g Process) -> impl Iterator<Item = &'g ThreadWait> {
        process.threads.iter().map(|&thread| self.wait(thread))
    }

    pub fn parent_of(&self, thread: usize) -> Option<&Process> {
        self.processes.get(&Some(self.process_of(thread).watched.parent?))
    }

    pub fn main_thread(&self, process: &Process) -> Option<usize> {
        let id = process.watched.process;
        self.by_id.get(&(id?.into(), id)).or(process.threads.first()).copied()
    }

    pub fn next(&self, thread: usize) -> Option<usize> {
        self.next[thread]
    }

    /// The thread, the one that it waits for, and so on.
    pub fn chain(&self, first: usize) -> Vec<usize> {
        let mut chain = vec![first];
        while let Some(next) = self.next[chain[chain.len() - 1]]
            && !chain.contains(&next)
            && chain.len() < MAX_CHAIN
        {
            chain.push(next);
        }
        chain
    }

    /// Every cycle of [`next`](Self::next), once.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let (mut is_seen, mut cycles) = (vec![false; self.threads.len()], Vec::new());
        for first in 0..self.threads.len() {
            let (mut path, mut at) = (Vec::new(), Some(first));
            while let Some(thread) = at.filter(|&thread| !is_seen[thread]) {
                is_seen[thread] = true;
                path.push(thread);
                at = self.next[thread];
            }
            cycles.extend(path.iter().position(|&thread| Some(thread) == at).map(|start| path.split_off(start)));
        }
        cycles
    }

    /// For each thread, whether it is stuck for good: neither time nor anything outside the graph can wake it, even
    /// by way of other threads.
    pub fn stuck(&self) -> Vec<bool> {
        let (mut woken_by, mut free) = (BTreeMap::<Node, Vec<Node>>::new(), Vec::new());
        for (thread, Thread { wait, .. }) in self.threads.iter().enumerate() {
            woken_by.entry(Node::Thread(thread)).or_default().push(Node::Process(wait.process));
            match self.wakers(wait) {
                Some(wakers) => {
                    wakers.into_iter().for_each(|it| woken_by.entry(it).or_default().push(Node::Thread(thread)))
                }
                None => free.push(Node::Thread(thread)),
            }
        }
        free.extend(self.processes.iter().filter(|(_, it)| !it.is_complete()).map(|(&id, _)| Node::Process(id)));
        let mut live = BTreeSet::new();
        while let Some(node) = free.pop() {
            if live.insert(node) {
                free.extend(woken_by.get(&node).into_iter().flatten());
            }
        }
        (0..self.threads.len()).map(|thread| !live.contains(&Node::Thread(thread))).collect()
    }

    /// Those of whom any could end the wait. None if something outside the graph could.
    fn wakers(&self, wait: &ThreadWait) -> Option<Vec<Node>> {
        if wait.wakes || wait.is_timed || wait.waits == Wait::Signal {
            None
        } else if wait.holder_fate.is_some() {
            Some(Vec::new())
        } else if wait.holder.is_some() {
            Some(vec![Node::Thread(self.holder(wait)?)])
        } else if let Some(peers) = &wait.peers {
            peers.iter().map(|&id| self.processes.contains_key(&Some(id)).then_some(Node::Process(Some(id)))).collect()
        } else {
            (wait.waits.is_futex() && !wait.is_shared).then(|| vec![Node::Process(wait.process)])
        }
    }

    fn holder(&self, wait: &ThreadWait) -> Option<usize> {
        let id = wait.holder.filter(|_| wait.holder_fate.is_none())?;
        let elsewhere = || self.by_id.range((id, None)..=(id, Some(u32::MAX))).next().filter(|_| wait.is_shared);
        self.by_id.get(&(id, wait.process)).or_else(|| Some(elsewhere()?.1)).copied()
    }

    fn link(&mut self) {
        for process in self.processes.values_mut() {
            let candidates =
                process.threads.iter().filter_map(|&thread| Some((precedence(&self.threads[thread].wait)?, thread)));
            process.representative = candidates.min().map(|(_, thread)| thread);
        }
        let running = self.threads.iter().filter(|thread| thread.wait.waits == Wait::Running);
        let programs = BTreeSet::from_iter(running.map(|thread| thread.wait.program.clone().unwrap_or_default()));
        self.running = programs.into_iter().take(MAX_RUNNING_NAMED).collect();
        self.next = (0..self.threads.len()).map(|thread| self.find_next(thread)).collect();
    }

    fn find_next(&self, thread: usize) -> Option<usize> {
        let (wait, own) = (self.wait(thread), self.process_of(thread));
        if wait.holder.is_some() {
            return self.holder(wait);
        }
        let Some(peers) = &wait.peers else {
            return own.representative.filter(|_| wait.waits.is_futex() && !wait.is_shared);
        };
        let candidates = peers.iter().filter_map(|&id| {
            let process = self.processes.get(&Some(id))?;
            let next = process.representative.or(process.threads.first().copied())?;
            // Forked children keep both ends of a pipe, but it is their parent that is meant to read it.
            let is_parent = wait.waits == Wait::PipeWrite && own.watched.parent == Some(id);
            Some((Some(id) == wait.process, !is_parent, precedence(self.wait(next)).unwrap_or(u8::MAX), next))
        });
        candidates.min().map(|(.., next)| next)
    }
}
