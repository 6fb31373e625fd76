//! Reads files, directories, archives and standard input into one analysis, on all cores.
//!
//! Each thread takes the next input. While it reads, it offers the pieces to the other threads and works on those that
//! nobody takes. Inputs are joined in their own order, so the number of threads changes no finding.

mod binaries;
mod cores;
mod kept_core;
mod list;
mod progress;
mod stream;
mod whole;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
pub use list::{STDIN_NAME, STDIN_PATH};
use progress::Progress;
use stream::{InputResult, Pool};
pub use whole::{text_in_pieces, whole_text};
use whyfail_core::{Analysis, Catalogue};

use crate::args::{Common, Inputs};
use crate::output;

/// More threads than this would only wait for the disk, and each holds a few megabytes.
const DEFAULT_MAX_THREADS: usize = 8;

const MAX_COMPLAINTS: usize = 20;

pub struct Read<'c> {
    pub analysis: Analysis<'c>,
    /// Whether everything could be read. The rest was complained of.
    pub is_complete: bool,
    /// Whether there was no log at all.
    pub is_empty: bool,
    /// What the core files show.
    pub stacks: String,
}

pub fn read<'c>(catalogue: &'c Catalogue, named: &Inputs, common: &Common) -> Result<Read<'c>> {
    let (inputs, mut total) = (list::list(&named.paths), InputResult::new(catalogue));
    output::prepare(common, inputs.files.iter().map(|input| input.path.as_deref().unwrap_or(STDIN_PATH.as_ref())))?;
    let threads = named.threads.map(usize::from);
    inputs.unreadable.iter().for_each(|(path, error)| total.cannot_read(&path.to_string_lossy(), error));
    total.passed_over = inputs.passed_over;
    let progress = Progress::new(inputs.files.iter().map(|input| input.size).sum());
    let threads = match inputs.files[..] {
        [list::Input { size: Some(..1_000_000), .. }] => 1,
        _ => threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from).min(DEFAULT_MAX_THREADS)),
    };
    let waiting = Mutex::new(inputs.files.iter().enumerate());
    let joined = Mutex::new(Joined { total, count: 0, early: BTreeMap::new() });
    let (offer, take) = crossbeam_channel::bounded(2 * (threads - 1));
    let work = |offer| {
        let pool = Pool { offer, take: &take };
        let next = || waiting.lock().expect("no thread panicked").next();
        while let Some((index, input)) = next() {
            let result = stream::read(catalogue, input, &pool, &progress);
            joined.lock().expect("no thread panicked").add(index, result);
        }
        // The channel closes when the last thread has no input left.
        drop(pool);
        take.iter().for_each(stream::Job::run);
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            let offer = offer.clone();
            // Where the limit on processes refuses a thread, this one does its share.
            let _ = thread::Builder::new().spawn_scoped(scope, || work(offer));
        }
        work(offer);
    });
    drop(progress);

    let mut total = joined.into_inner().expect("no thread panicked").total;
    let stacks = cores::consult(&mut total, named.exe.as_deref());
    binaries::consult(&mut total, !stacks.is_empty());
    let InputResult { analysis, problems, passed_over, logs, .. } = total;
    match &passed_over[..] {
        [] => {}
        [only] => output::complain(&format!("passed over {only}, which is not a log")),
        [first, ..] => {
            output::complain(&format!("passed over {} files that are not logs, such as {first}", passed_over.len()))
        }
    }
    problems.iter().take(MAX_COMPLAINTS).for_each(|problem| output::complain(problem));
    if problems.len() > MAX_COMPLAINTS {
        output::complain(&format!("{} more inputs could not be read in full", problems.len() - MAX_COMPLAINTS));
    }
    Ok(Read { analysis, is_complete: problems.is_empty(), is_empty: logs == 0, stacks })
}

struct Joined<'c> {
    total: InputResult<'c>,
    count: usize,
    /// Inputs that were done before earlier ones.
    early: BTreeMap<usize, InputResult<'c>>,
}

impl<'c> Joined<'c> {
    fn add(&mut self, index: usize, result: InputResult<'c>) {
        self.early.insert(index, result);
        while let Some(mut next) = self.early.remove(&self.count) {
            self.total.analysis.append(next.analysis);
            self.total.problems.append(&mut next.problems);
            self.total.passed_over.append(&mut next.passed_over);
            self.total.binaries.append(&mut next.binaries);
            self.total.cores.append(&mut next.cores);
            self.total.logs += next.logs;
            self.count += 1;
        }
    }
}
