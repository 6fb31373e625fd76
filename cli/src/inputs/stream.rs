//! Reads one input, with the help of any thread that is free.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender};
use whyfail_core::input::{Abilities, Content, Handling, Provenance, Refusal, decide};
use whyfail_core::{Analysis, Catalogue, Done, Task};
use whyfail_unpack::{File, Limits, unpack};

use super::kept_core::Core;
use super::list::{Input, STDIN_NAME};
use super::progress::Progress;

const CHUNK_BYTES: usize = 128 * 1024;
const MAX_SUMMARY_MIB: u64 = 512;

pub struct InputResult<'c> {
    pub analysis: Analysis<'c>,
    pub problems: Vec<String>,
    pub passed_over: Vec<String>,
    pub logs: usize,
    pub cores: Vec<Core>,
    /// The named files that are no logs, but give meaning to the addresses in logs.
    pub binaries: Vec<(PathBuf, Refusal)>,
}

impl<'c> InputResult<'c> {
    pub fn new(catalogue: &'c Catalogue) -> Self {
        Self {
            analysis: Analysis::new(catalogue),
            problems: Vec::new(),
            passed_over: Vec::new(),
            logs: 0,
            cores: Vec::new(),
            binaries: Vec::new(),
        }
    }

    pub fn cannot_read(&mut self, name: &str, error: &io::Error) {
        self.problems.push(format!("cannot read {name}: {error}"));
        self.analysis.note_unread(name, &format!("cannot be read: {error}"));
    }
}

/// A task, and where its result is awaited.
pub struct Job<'c>(Task<'c>, Sender<Done<'c>>);

impl Job<'_> {
    pub fn run(self) {
        // Nobody waits only if the owner has panicked.
        let _ = self.1.send(self.0.run());
    }
}

pub struct Pool<'p, 'c> {
    pub offer: Sender<Job<'c>>,
    pub take: &'p Receiver<Job<'c>>,
}

pub fn read<'c>(catalogue: &'c Catalogue, input: &Input, pool: &Pool<'_, 'c>, progress: &Progress) -> InputResult<'c> {
    let file = input.path.as_deref().filter(|_| input.size.is_some());
    let mut stream =
        Stream { result: InputResult::new(catalogue), pool, results: None, is_named: input.is_named, file };
    let (name, opened): (_, io::Result<Box<dyn Read>>) = match &input.path {
        Some(path) => (path.to_string_lossy(), fs::File::open(path).map(|file| Box::new(file) as _)),
        None => (STDIN_NAME.into(), Ok(Box::new(io::stdin()))),
    };
    let problems =
        opened.map(|file| unpack(&name, progress.counting(file), Limits::default(), &mut |file| stream.file(file)));
    stream.await_results();
    for problem in problems.inspect_err(|error| stream.result.cannot_read(&name, error)).into_iter().flatten() {
        stream.result.problems.push(problem.to_string());
        stream.result.analysis.note_unread(&problem.name, &problem.text);
    }
    stream.result
}

struct Stream<'s, 'c> {
    result: InputResult<'c>,
    pool: &'s Pool<'s, 'c>,
    /// The way back for the tasks that are under way.
    results: Option<(Sender<Done<'c>>, Receiver<Done<'c>>)>,
    is_named: bool,
    /// The input's path, if it can be opened again.
    file: Option<&'s Path>,
}

impl<'c> Stream<'_, 'c> {
    fn file(&mut self, file: File) -> io::Result<()> {
        let File { name, is_in_archive, head, .. } = file;
        let provenance = if self.is_named && !is_in_archive { Provenance::Named } else { Provenance::Found(name) };
        let mut abilities = Abilities::default();
        (abilities.merges, abilities.reads_binary) = (true, true);
        match decide(head, provenance, abilities) {
            Handling::Read => self.log(name, file.content),
            Handling::Merge => self.summary(name, file.content).map(|()| self.result.logs += 1),
            Handling::Refuse(refusal) if refusal.content == Content::CoreDump => {
                Core::keep(&mut self.result.cores, self.file, file)
            }
            Handling::Refuse(refusal) => {
                let path = self.file.filter(|_| refusal.serves_logs());
                self.result
                    .binaries
                    .push((path.ok_or(io::Error::new(ErrorKind::Unsupported, refusal))?.into(), refusal));
                Ok(())
            }
            // `unpack` hands over nothing that is still packed.
            Handling::Skip | Handling::Unpack(_) => {
                self.result.passed_over.push(name.to_owned());
                Ok(())
            }
        }
    }

    fn log(&mut self, name: &str, content: &mut dyn Read) -> io::Result<()> {
        self.result.logs += 1;
        self.result.analysis.begin(name);
        let copied = self.copy(content);
        let rest = self.result.analysis.split_rest();
        self.share(rest);
        copied
    }

    fn summary(&mut self, name: &str, content: &mut dyn Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        if content.take(MAX_SUMMARY_MIB << 20).read_to_end(&mut bytes)? as u64 == MAX_SUMMARY_MIB << 20 {
            return Err(io::Error::new(ErrorKind::Unsupported, format!("a summary is at most {MAX_SUMMARY_MIB} MiB")));
        }
        self.await_results();
        let InputResult { analysis, problems, .. } = &mut self.result;
        let known = analysis.unread().len();
        analysis.merge(name, &bytes).map_err(|error| io::Error::new(ErrorKind::Unsupported, error))?;
        problems.extend(analysis.unread()[known..].iter().map(|(name, reason)| format!("{name} {reason}")));
        Ok(())
    }

    fn copy(&mut self, content: &mut dyn Read) -> io::Result<()> {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            match content.read(&mut chunk) {
                Ok(0) => return Ok(()),
                Ok(len) => {
                    let tasks = self.result.analysis.split(&chunk[..len]);
                    self.share(tasks);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn share(&mut self, tasks: impl IntoIterator<Item = Task<'c>>) {
        for task in tasks {
            let (reply, results) = self.results.get_or_insert_with(crossbeam_channel::unbounded);
            if let Err(refused) = self.pool.offer.try_send(Job(task, reply.clone())) {
                // The oldest goes first, so that no result waits long for those before it.
                let job = refused.into_inner();
                match self.pool.take.try_recv() {
                    Ok(oldest) => {
                        self.pool.offer.try_send(job).unwrap_or_else(|refused| refused.into_inner().run());
                        oldest.run();
                    }
                    Err(_) => job.run(),
                }
            }
            results.try_iter().for_each(|done| self.result.analysis.absorb(done));
        }
    }

    fn await_results(&mut self) {
        if let Some((_, results)) = self.results.take().map(|(reply, results)| (drop(reply), results)) {
            self.pool.take.try_iter().take(self.pool.offer.capacity().unwrap_or(0)).for_each(Job::run);
            results.iter().for_each(|done| self.result.analysis.absorb(done));
        }
    }
}
