//! The way through the crate: bytes in, a report out.

use std::collections::{BTreeMap, BTreeSet};

use crate::cure::Setting;
use crate::facts::{Fact, Facts, without_restatements};
use crate::quoted::{self, LineStyle};
use crate::report::{Limit, LimitKind, Report};
use crate::scan::{Read, Reader};
use crate::segment::{Segment, Splitter};
use crate::story::{Boundaries, Parts, Story, Subjects, unannounced_boots};
use crate::{Catalogue, Lang, combine, engine};

/// What a report should look like.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The language of the texts.
    pub lang: Lang,
    /// Ids to leave out, along with the symptoms that they explain.
    pub ignore: Vec<String>,
    /// Where the fixes will be typed, as far as the caller knows.
    pub setting: Setting,
}

/// Reads any number of inputs as one body of evidence. Only their facts stay in memory, up to a stated limit.
pub struct Analysis<'c> {
    pub(crate) reader: Reader<'c>,
    splitter: Option<Splitter>,
    /// How many tasks were handed out, and how many of the first of them are in the diagnosis.
    issued: u64,
    absorbed: u64,
    /// Results that came back before those of earlier tasks.
    early: BTreeMap<u64, Done<'c>>,
    pub(crate) diagnosis: Diagnosis<'c>,
}

/// A megabyte or two of input, which any thread can read. See [`Analysis::split`].
pub struct Task<'c> {
    reader: Reader<'c>,
    number: u64,
    segment: Segment,
}

/// What a [`Task`] found.
pub struct Done<'c> {
    number: u64,
    source: usize,
    read: Read<'c>,
}

/// The facts of a finished [`Analysis`].
#[derive(Clone)]
pub struct Diagnosis<'c> {
    pub(crate) catalogue: &'c Catalogue,
    pub(crate) sources: Vec<String>,
    /// The style of each line, for the sources that are posts.
    posts: BTreeMap<usize, Vec<LineStyle>>,
    pub(crate) facts: Facts,
    pub(crate) boundaries: Boundaries,
    /// Empty until the facts are drawn together.
    story: Story,
    /// The tools whose output was seen.
    pub(crate) recognised: BTreeSet<String>,
    /// For each source and limit, the first line that passed it.
    pub(crate) limits: BTreeMap<(usize, LimitKind), u64>,
    /// The name of each input that was not read in full, and the reason.
    pub(crate) unread: Vec<(String, String)>,
    /// The catalogue's patterns that matched.
    pub(crate) matched_patterns: BTreeSet<usize>,
}

impl<'c> Task<'c> {
    /// Does the work.
    pub fn run(self) -> Done<'c> {
        Done { number: self.number, source: self.segment.source, read: self.reader.read(&self.segment) }
    }
}

impl<'c> Analysis<'c> {
    /// An analysis with no input yet.
    pub fn new(catalogue: &'c Catalogue) -> Self {
        Self::with_reader(Reader { catalogue, scans: true })
    }

    /// Tries every template on every line. It is slow, and exists to check that the scan loses nothing.
    pub fn without_scan(catalogue: &'c Catalogue) -> Self {
        Self::with_reader(Reader { catalogue, scans: false })
    }

    fn with_reader(reader: Reader<'c>) -> Self {
        let diagnosis = Diagnosis {
            catalogue: reader.catalogue,
            sources: Vec::new(),
            posts: BTreeMap::new(),
            facts: Facts::default(),
            boundaries: Boundaries::default(),
            story: Story::default(),
            recognised: BTreeSet::new(),
            limits: BTreeMap::new(),
            unread: Vec::new(),
            matched_patterns: BTreeSet::new(),
        };
        Self { reader, splitter: None, issued: 0, absorbed: 0, early: BTreeMap::new(), diagnosis }
    }

    /// Ends the current input and starts one that evidence will call `name`.
    pub fn begin(&mut self, name: &str) {
        self.end_source();
        self.splitter = Some(Splitter::new(self.diagnosis.add_source(name)));
    }

    /// Like [`begin`](Self::begin), for a post whose markup shows how its author set each line; `styles` starts at
    /// line 1. Prose then counts only where it reports a message that the author saw, and not where it talks about one.
    pub fn begin_post(&mut self, name: &str, styles: Vec<LineStyle>) {
        self.begin(name);
        self.diagnosis.posts.insert(self.diagnosis.sources.len() - 1, styles);
    }

    /// Adds bytes to the current input, in any encoding and cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        // In pieces, so that one huge slice is not copied whole.
        for piece in bytes.chunks(1 << 20) {
            self.split(piece).into_iter().for_each(|task| self.absorb(task.run()));
        }
    }

    /// Like [`feed`](Self::feed), but leaves the work to the caller's threads. The result of every task must be handed
    /// to [`absorb`](Self::absorb), in any order; the findings do not depend on it. Finishing, copying, appending or
    /// summarising the analysis before that panics.
    #[must_use]
    pub fn split(&mut self, bytes: &[u8]) -> Vec<Task<'c>> {
        if self.splitter.is_none() {
            self.begin("input");
        }
        let segments = self.splitter.as_mut().map(|splitter| splitter.push(bytes)).unwrap_or_default();
        segments.into_iter().map(|segment| self.task(segment)).collect()
    }

    /// Ends the current input, and leaves its last task to the caller.
    #[must_use]
    pub fn split_rest(&mut self) -> Option<Task<'c>> {
        self.splitter.take().map(|splitter| self.task(splitter.finish()))
    }

    /// Takes in the result of one of this analysis's tasks.
    pub fn absorb(&mut self, done: Done<'c>) {
        self.early.insert(done.number, done);
        while let Some(Done { source, read, .. }) = self.early.remove(&self.absorbed) {
            self.diagnosis.absorb(source, read);
            self.absorbed += 1;
        }
    }

    /// Records that an input could not be read in full, so that the report and a summary say so. `reason` continues a
    /// sentence that starts with the name, as in "is cut off".
    pub fn note_unread(&mut self, name: &str, reason: &str) {
        self.diagnosis.unread.push((printable(name), printable(reason)));
    }

    /// The name and the reason of each input that was not read in full, those of merged summaries included.
    pub fn unread(&self) -> &[(String, String)] {
        &self.diagnosis.unread
    }

    /// Adds the inputs of another analysis over the same catalogue, as if they had been fed here.
    pub fn append(&mut self, mut other: Self) {
        self.end_source();
        other.settle();
        let (own, mut other) = (&mut self.diagnosis, other.diagnosis);
        let offset = own.sources.len();
        // The first input's store is taken over whole, which spares the time and the memory of moving each fact.
        if offset == 0 {
            std::mem::swap(&mut own.facts, &mut other.facts);
            std::mem::swap(&mut own.boundaries, &mut other.boundaries);
        }
        let facts = other.take_facts();
        own.sources.extend(other.sources);
        own.unread.extend(other.unread);
        own.recognised.extend(other.recognised);
        own.limits.extend(other.limits.into_iter().map(|((source, kind), line)| ((source + offset, kind), line)));
        own.add_inputs(facts, offset);
    }

    /// Ends the current input, and makes a second analysis of the same inputs.
    pub fn copy(&mut self) -> Self {
        self.settle();
        Self { diagnosis: self.diagnosis.clone(), ..Self::with_reader(self.reader) }
    }

    /// The diagnosis of the whole lines that were fed so far. The analysis can go on.
    pub fn so_far(&self) -> Diagnosis<'c> {
        let mut diagnosis = self.diagnosis.clone();
        if let Some(segment) = self.splitter.as_ref().map(|splitter| splitter.so_far(false)) {
            diagnosis.absorb(segment.source, self.reader.read(&segment));
        }
        diagnosis.combined()
    }

    /// Ends the last input and draws the facts together.
    pub fn finish(mut self) -> Diagnosis<'c> {
        self.settle();
        self.diagnosis.combined()
    }

    /// Ends the current input, before the facts are used.
    pub(crate) fn settle(&mut self) {
        self.end_source();
        assert_eq!(self.absorbed, self.issued, "the result of a task was not absorbed");
    }

    pub(crate) fn end_source(&mut self) {
        if let Some(task) = self.split_rest() {
            self.absorb(task.run());
        }
    }

    fn task(&mut self, segment: Segment) -> Task<'c> {
        self.issued += 1;
        Task { reader: self.reader, number: self.issued - 1, segment }
    }
}

impl<'c> Diagnosis<'c> {
    /// Applies the rules.
    pub fn report(&self, options: &Options) -> Report {
        engine::report(self.catalogue, self.inputs(options), &options.ignore, options.lang)
    }

    pub(crate) fn inputs<'a>(&'a self, options: &'a Options) -> engine::Inputs<'a> {
        engine::Inputs {
            facts: &self.facts,
            story: &self.story,
            sources: &self.sources,
            setting: &options.setting,
            recognised: self.recognised.iter().cloned().collect(),
            limits: self.limits(options.lang).collect(),
            told: None,
        }
    }

    /// Where the inputs' parts and boots start, in the inputs' order.
    pub fn outline(&self) -> Vec<crate::Landmark> {
        crate::story::outline(&self.story, &self.facts, &self.sources)
    }

    /// One line for each fact, for those who write rules. The form may change.
    pub fn list_facts(&self) -> Vec<String> {
        let mut facts: Vec<&Fact> =
            self.facts.iter().chain(self.facts.all_quoted()).chain(self.boundaries.owned()).collect();
        facts.sort_by_key(|fact| fact.place.position());
        facts
            .iter()
            .map(|fact| format!("{}:{}: {fact}", self.sources[fact.place.source], fact.place.quote.line))
            .collect()
    }

    pub(crate) fn limits(&self, lang: Lang) -> impl Iterator<Item = Limit> {
        let passed = self.limits.iter().map(|(&(source, kind), &line)| (kind, source, line));
        let all =
            crate::damage::of_bundles(&self.facts).into_iter().chain(crate::damage::gaps(&self.facts)).chain(passed);
        let unread = self.unread.iter().map(move |(name, reason)| Limit::unread(name, reason, lang));
        unread.chain(all.map(move |(kind, source, line)| Limit::new(kind, &self.sources[source], line, lang)))
    }

    pub(crate) fn add_source(&mut self, name: &str) -> usize {
        self.sources.push(printable(name));
        self.sources.len() - 1
    }

    /// Takes out every fact that was read, boundaries and endings included.
    pub(crate) fn take_facts(&mut self) -> Vec<Fact> {
        let owned: Vec<Fact> = std::mem::take(&mut self.boundaries).owned().cloned().collect();
        owned.into_iter().chain(std::mem::take(&mut self.facts).into_ordered()).collect()
    }

    /// Adds the facts of another analysis, whose first source is number `offset` here.
    pub(crate) fn add_inputs(&mut self, mut facts: Vec<Fact>, offset: usize) {
        facts.sort_by_key(|fact| (fact.place.source, fact.place.quote.line, fact.place.quote.part));
        facts.into_iter().for_each(|fact| self.add_read(fact.shifted(offset)));
    }

    /// Adds a fact that was read from an input. Those of one input come in its order.
    fn add_read(&mut self, fact: Fact) {
        if fact.place.voice.is_report() && !self.boundaries.note(&fact) {
            self.limits.entry((fact.place.source, LimitKind::BoundaryCount)).or_insert(fact.place.quote.line);
        }
        if !Boundaries::owns(&fact) {
            self.add(fact);
        }
    }

    pub(crate) fn add(&mut self, fact: Fact) {
        let (source, line, boundary) = (fact.place.source, fact.place.quote.line, self.boundaries.above(&fact.place));
        if !self.facts.insert(fact, boundary) {
            self.limits.entry((source, LimitKind::FactCount)).or_insert(line);
        }
    }

    pub(crate) fn absorb(&mut self, source: usize, mut read: Read<'c>) {
        quoted::judge_by_name(self.catalogue, &self.sources[source], &mut read.facts);
        if let Some(styles) = self.posts.get(&source) {
            quoted::judge_by_style(self.catalogue, styles, &mut read.facts);
        }
        self.recognised.extend(read.recognised.into_iter().map(str::to_owned));
        self.matched_patterns.extend(read.matched_patterns);
        if let Some(line) = read.first_encoded_part {
            self.limits.entry((source, LimitKind::EncodedMail)).or_insert(line);
        }
        if let Some(line) = read.first_long_line {
            self.limits.entry((source, LimitKind::LineLength)).or_insert(line);
        }
        read.facts.into_iter().for_each(|fact| self.add_read(fact.unquoted()));
    }

    pub(crate) fn combined(mut self) -> Self {
        self.facts.sort();
        let parts = Parts::new(self.catalogue, &self.sources, &self.boundaries);
        parts.place(&mut self.facts);
        unannounced_boots(&self.facts).into_iter().for_each(|fact| self.add(fact));
        self.facts.sort();
        let (copies, too_many) = combine::attribute(&mut self.facts, &self.sources, parts.machines());
        self.limits.extend(too_many.map(|(source, line)| ((source, LimitKind::HostCount), line)));
        copies.into_iter().for_each(|fact| self.add(fact));
        self.facts.sort();
        combine::add_xid_actions(&mut self.facts, self.catalogue);
        combine::excuse_idle_links(&mut self.facts);
        let subjects = Subjects::narrow(&mut self.facts);
        for combiner in combine::COMBINERS {
            without_restatements(combiner(&self.facts)).into_iter().for_each(|fact| self.add(fact));
            self.facts.sort();
        }
        self.story = Story::new(parts, self.sources.len(), &self.boundaries, &self.facts);
        self.story.subjects = subjects;
        self
    }
}

/// The name by which evidence calls an input: the one that was given, without what cannot be printed.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| crate::text::is_printable(c)).collect()
}
