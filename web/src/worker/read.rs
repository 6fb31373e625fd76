//! Reads one input as the command does: through `unpack`, and by `decide`.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::rc::Rc;

use web_sys::Blob;
use whyfail_core::input::{
    Abilities, Content, Handling, Provenance, Transcoder, age_order, decide, decode, source_name,
};
use whyfail_core::{Analysis, Catalogue, Options};
use whyfail_elf::CoreFile;
use whyfail_unpack::{File, Limits, ProblemKind, unpack};

use super::blob::{BlobFile, BlobWriter};
use super::line_index::LineIndex;
use super::text::Text;
use crate::protocol::{MAX_BYTES, ReadError, ReadOutcome};

/// Names are learnt from this much of the inputs' starts, all told. Learning is far slower than diagnosing.
pub const LEARNT_BYTES: usize = 512 << 10;

const CHUNK_BYTES: u64 = 1 << 20;
const MAX_SUMMARY_BYTES: u64 = 256 << 20;

/// Progress is told in this many steps.
const STEPS: u64 = 200;

/// Packages are only checked. Their texts, such as a licence, are no logs.
const PACKAGE_ENDINGS: [&str; 2] = [".whl", ".deb"];

pub struct HeldInput {
    pub analysis: Analysis<'static>,
    /// Each log, by its name.
    pub texts: Vec<(String, Text)>,
    /// Each file as it was given, by its name.
    pub files: Vec<(String, Blob)>,
    /// The names of the files and folders in it that can be checked.
    pub binaries: BTreeSet<String>,
    /// Each core file, unpacked. They are read with each question, as a binary that they need may be added later.
    pub cores: Vec<(String, Blob)>,
    pub outcome: ReadOutcome,
    head: Vec<u8>,
}

impl HeldInput {
    /// The whole lines among the first `bytes`.
    pub fn opening(&self, bytes: usize) -> String {
        let whole_lines = |cut: &[u8]| memchr::memrchr(b'\n', cut).unwrap_or(0);
        decode(&self.head[..self.head.get(..bytes).map_or(self.head.len(), whole_lines)])
    }
}

/// `paths` is empty for a single file.
pub fn read(
    catalogue: &'static Catalogue,
    name: String,
    paths: &[String],
    blobs: Vec<Blob>,
    progress: &dyn Fn(f64),
) -> HeldInput {
    let is_named = paths.is_empty();
    let mut names = paths.iter().map(|path| format!("{name}/{path}")).chain(is_named.then(|| name.clone()));
    let mut files: Vec<(String, Blob)> = blobs.into_iter().zip(&mut names).map(|(blob, name)| (name, blob)).collect();
    let unopened = names.filter(|_| !is_named).map(|name| (name, ReadError::Unreadable)).collect();
    files.retain(|(name, _)| !name.contains("/.git/"));
    files.sort_by_cached_key(|(name, _)| name.split('/').map(age_order).collect::<Vec<_>>());

    let mut reader = Reader {
        analysis: Analysis::new(catalogue),
        outcome: ReadOutcome { problems: unopened, ..ReadOutcome::default() },
        logs: Vec::new(),
        copies: BlobWriter::default(),
        head: Vec::new(),
        name: name.clone(),
        binaries: BTreeSet::new(),
        cores: Vec::new(),
        is_named,
        has_unknown_bytes: false,
    };
    let (total, done) = (files.iter().map(|(_, blob)| blob.size() as u64).sum::<u64>().max(1), Cell::new(0));
    let count = |bytes: u64| {
        let before = done.replace(done.get() + bytes);
        if before * STEPS / total != done.get() * STEPS / total {
            progress(done.get() as f64 / total as f64);
        }
    };
    files.iter().for_each(|(name, blob)| reader.given_file(name, blob, &count));

    let Reader { mut analysis, mut outcome, mut logs, copies, head, binaries, cores, has_unknown_bytes, .. } = reader;
    outcome.has_binaries = !binaries.is_empty();
    // Unknown bytes may have a log among them. If none shows, "no known cause" would mislead.
    if has_unknown_bytes {
        let report = analysis.copy().finish().report(&Options::default());
        if report.findings.is_empty() && report.recognised.is_empty() {
            (outcome.files, outcome.lines, logs) = (0, 0, Vec::new());
        }
    }
    if outcome.files == 0 && !outcome.has_binaries && outcome.problems.is_empty() {
        let is_empty = files.iter().all(|(_, blob)| blob.size() == 0.0);
        outcome.problems.push((name.clone(), if is_empty { ReadError::Empty } else { ReadError::HoldsNoLog }));
    }
    let copies = copies.finish();
    let text = |Log { name, file, copy_start, index }| {
        let (blob, start) = file.map_or_else(|| (copies.clone(), copy_start), |file| (file, 0));
        (name, Text { blob, start, index: Rc::new(index) })
    };
    HeldInput { analysis, texts: logs.into_iter().map(text).collect(), files, binaries, cores, outcome, head }
}

struct Reader {
    analysis: Analysis<'static>,
    outcome: ReadOutcome,
    logs: Vec<Log>,
    /// The logs that had to be unpacked or converted, one after the other.
    copies: BlobWriter,
    head: Vec<u8>,
    name: String,
    binaries: BTreeSet<String>,
    cores: Vec<(String, Blob)>,
    is_named: bool,
    has_unknown_bytes: bool,
}

struct Log {
    name: String,
    /// None if the text had to be copied.
    file: Option<Blob>,
    copy_start: u64,
    index: LineIndex,
}

impl Reader {
    fn given_file(&mut self, name: &str, blob: &Blob, count: &dyn Fn(u64)) {
        if PACKAGE_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            self.binaries.insert(name.to_owned());
            return;
        }
        if !self.is_named && Provenance::Found(name).is_skipped_by_name() {
            self.outcome.passed_over += 1;
            return;
        }
        let (mut file, mut head) = (BlobFile::new(blob).streamed(), Vec::new());
        if (&mut file).take(Content::HEAD_BYTES as u64).read_to_end(&mut head).is_err() {
            return self.outcome.problems.push((name.to_owned(), ReadError::Unreadable));
        }
        let content = Content::of(&head);
        if blob.size() as u64 > MAX_BYTES && !matches!(content, Content::Program | Content::CoreDump) {
            return self.outcome.problems.push((name.to_owned(), ReadError::TooLarge));
        }
        let plain = Some(blob).filter(|_| !matches!(content, Content::Packed(_)));
        let (mut limits, files_before) = (Limits::default(), self.outcome.files);
        limits.bytes = MAX_BYTES;
        let input = Counted(head.as_slice().chain(file), count);
        for problem in unpack(name, input, limits, &mut |file| self.file(file, name, plain)) {
            self.analysis.note_unread(&problem.name, &problem.text);
            let error = match problem.kind {
                ProblemKind::Damaged => ReadError::Damaged { is_start_read: self.outcome.files > files_before },
                ProblemKind::PastLimit => ReadError::ExpandsTooFar,
                _ => ReadError::Other(problem.text),
            };
            self.outcome.problems.push((source_name(&problem.name), error));
        }
    }

    /// `given` names the file that this one came in, and `plain` is that file unless it is packed.
    fn file(&mut self, file: File, given: &str, plain: Option<&Blob>) -> io::Result<()> {
        let File { name, is_in_archive, head, content, .. } = file;
        let provenance = if self.is_named && !is_in_archive { Provenance::Named } else { Provenance::Found(name) };
        let mut abilities = Abilities::default();
        (abilities.merges, abilities.reads_binary) = (true, true);
        match decide(head, provenance, abilities) {
            _ if head.is_empty() => {}
            _ if Content::of(head) == Content::Program && (plain.is_some() || is_in_archive) => {
                // A folder is checked as a whole, since its libraries serve each other.
                self.binaries.insert(if is_in_archive { given } else { &self.name }.to_owned());
            }
            Handling::Read => {
                self.has_unknown_bytes |= Content::of(head) == Content::Binary;
                return self.log(name, content, plain);
            }
            Handling::Merge => {
                let mut bytes = Vec::new();
                content.take(MAX_SUMMARY_BYTES).read_to_end(&mut bytes)?;
                self.analysis.merge(name, &bytes).map_err(|error| io::Error::new(ErrorKind::Unsupported, error))?;
                self.outcome.files += 1;
            }
            Handling::Refuse(refusal) if refusal.content == Content::CoreDump => {
                return self.core(name, content, plain);
            }
            Handling::Refuse(refusal) => self.outcome.problems.push((source_name(name), ReadError::Refused(refusal))),
            // `unpack` hands over nothing that is still packed.
            Handling::Skip | Handling::Unpack(_) => self.outcome.passed_over += 1,
        }
        Ok(())
    }

    /// The start of a core file that cannot be unpacked to its end is still of use.
    fn core(&mut self, name: &str, content: &mut dyn Read, plain: Option<&Blob>) -> io::Result<()> {
        let mut copy = BlobWriter::default();
        let outcome = if plain.is_some() { Ok(()) } else { io::copy(content, &mut copy).map(drop) };
        let blob = plain.cloned().unwrap_or_else(|| copy.finish());
        CoreFile::open(BlobFile::new(&blob).seekable())
            .map_err(|error| io::Error::new(ErrorKind::Unsupported, format!("{error:#}")))?;
        self.cores.push((source_name(name), blob));
        self.outcome.files += 1;
        outcome
    }

    /// All that is readable is taken before a failure is returned.
    fn log(&mut self, name: &str, content: &mut dyn Read, plain: Option<&Blob>) -> io::Result<()> {
        self.analysis.begin(name);
        let (mut transcoder, mut index, start) = (Transcoder::default(), LineIndex::default(), self.copies.len);
        let (mut chunk, mut text) = (Vec::new(), Vec::new());
        let outcome = loop {
            chunk.clear();
            text.clear();
            let outcome = content.take(CHUNK_BYTES).read_to_end(&mut chunk).map(drop);
            let is_last = outcome.is_err() || (chunk.len() as u64) < CHUNK_BYTES;
            transcoder.push(&chunk, is_last, &mut text);
            self.analysis.feed(&text);
            index.push(&text);
            self.head.extend_from_slice(&text[..text.len().min(LEARNT_BYTES - self.head.len())]);
            if plain.is_none() || transcoder.is_converting() {
                self.copies.push(&text);
            }
            if is_last {
                break outcome;
            }
        };
        self.outcome.files += 1;
        self.outcome.lines += index.lines();
        let file = plain.filter(|_| !transcoder.is_converting()).cloned();
        self.logs.push(Log { name: source_name(name), file, copy_start: start, index });
        outcome
    }
}

/// Tells how many bytes each read gives.
struct Counted<'c, R>(R, &'c dyn Fn(u64));

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| self.1(len as u64))
    }
}
