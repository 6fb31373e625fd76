//! What a collected document says that it is about, and which lines of its logs are that subject's own.

use std::collections::{HashMap, HashSet};

use crate::facts::cpu::Instruction;
use crate::facts::crash::{CODE_LINES, CrashDetail, CrashSite, SignalReport, StackSign, TrapMessage};
use crate::facts::loader::LibraryFile;
use crate::facts::own::{StoryJudgedFile, StorySubject};
use crate::facts::{Fact, Facts, Kind, Place, View};
use crate::library::base;

/// The kinds of fact that describe the crash which the nearest report above them announces.
const CRASH_DETAILS: [&str; 5] =
    [Instruction::NAME, CrashSite::NAME, StackSign::NAME, CrashDetail::NAME, TrapMessage::NAME];

/// A core dump's summary names the process within this many lines of the signal.
const SUMMARY_LINES: u64 = 30;

/// The kernel keeps this much of a program's name.
const NAME_BYTES: usize = 15;

#[derive(Clone, Default)]
pub(crate) struct Subject {
    ids: HashSet<u32>,
    /// Each with the signal that ended it, if that is known.
    programs: Vec<(String, Option<String>)>,
    files: HashSet<String>,
    since: Option<i64>,
    is_traced: bool,
    pub is_without_gpu: bool,
    /// The lines of its logs that describe its own crashes.
    crash_lines: HashSet<u64>,
}

#[derive(Clone, Default)]
pub(crate) struct Subjects {
    by_document: HashMap<usize, Subject>,
    /// The document that alone may give findings.
    exclusive: Option<usize>,
}

fn document(place: &Place) -> Option<usize> {
    Some(place.part.as_ref()?.document)
}

fn is_logged(place: &Place) -> bool {
    matches!(place.view(), View::History | View::Past)
}

impl Subjects {
    /// Reads the subjects, and takes other programs' crashes out of the facts before anything is joined with them.
    pub fn narrow(facts: &mut Facts) -> Self {
        let mut subjects = Self::default();
        // A program's own output has no say in this.
        for (said, fact) in facts.of::<StorySubject>().filter(|(_, fact)| fact.place.view() == View::Present) {
            let Some(document) = document(&fact.place) else { continue };
            if said.is_exclusive == Some(true) {
                subjects.exclusive = Some(document);
            }
            subjects.by_document.entry(document).or_default().add(said, &fact.place, facts);
        }
        if subjects.by_document.is_empty() {
            return subjects;
        }
        for (&id, subject) in &mut subjects.by_document {
            subject.find_crashes(facts, id);
        }
        for kind in CRASH_DETAILS.into_iter().chain([SignalReport::NAME]) {
            facts.retain(kind, |fact| {
                subjects.of_log(&fact.place).is_none_or(|subject| subject.crash_lines.contains(&fact.place.quote.line))
            });
        }
        subjects
    }

    /// The subject that a line is judged by, if the line stands in a log of a document that names one.
    pub fn of_log(&self, place: &Place) -> Option<&Subject> {
        if is_logged(place) { self.by_document.get(&document(place)?) } else { None }
    }

    /// False for a line that only describes the machine to another input.
    pub fn may_give_findings(&self, place: &Place) -> bool {
        self.exclusive.is_none() || self.exclusive == document(place)
    }

    /// Whether `other` was logged before the run that printed the line at `place`, and so says nothing of that line.
    pub fn predates(&self, other: &Place, place: &Place) -> bool {
        self.of_log(other).is_some_and(|subject| subject.starts_after(other)) && !is_logged(place)
    }
}

impl Subject {
    fn add(&mut self, said: StorySubject, place: &Place, facts: &Facts) {
        self.ids.extend(said.id);
        self.programs.extend(said.program.map(|program| (program, said.signal)));
        self.since = said.since.or(self.since);
        self.is_traced |= said.is_traced == Some(true);
        self.is_without_gpu |= said.is_without_gpu == Some(true);
        if said.has_files == Some(true) {
            let listed = [StoryJudgedFile::NAME, LibraryFile::NAME].into_iter().flat_map(|kind| facts.named(kind));
            let paths = listed.filter(|fact| fact.place.shares_document(place)).filter_map(|fact| fact.field("path"));
            let names = paths.map(|path| base(&path.to_string()).to_owned());
            // Every program has the C library.
            self.files.extend(names.filter(|name| !name.starts_with("libc.") && !name.starts_with("libc-")));
        }
    }

    /// Whether the line was logged before the run started.
    pub fn starts_after(&self, place: &Place) -> bool {
        place.origin.uptime.zip(self.since).is_some_and(|(logged, since)| logged < since)
    }

    /// Whether a logged fact is shown to be about the subject.
    pub fn owns(&self, fact: &Fact) -> bool {
        let origin = &fact.place.origin;
        let id = fact.field("pid").and_then(|id| id.to_string().parse().ok()).or(origin.pid);
        let name = fact.field("process").map(ToString::to_string).or_else(|| origin.logger.clone());
        let is_named = |(program, signal): &(String, Option<String>)| {
            signal.is_none() && name.as_deref().is_some_and(|name| is_name_of(name, program))
        };
        self.crash_lines.contains(&fact.place.quote.line)
            || id.is_some_and(|id| self.ids.contains(&id))
            || self.programs.iter().any(is_named)
    }

    fn find_crashes(&mut self, facts: &Facts, own_document: usize) {
        let is_inside = |fact: &Fact| document(&fact.place) == Some(own_document);
        let (logged, printed): (Vec<_>, Vec<_>) = facts
            .of::<SignalReport>()
            .filter(|(_, fact)| is_inside(fact))
            .partition(|(_, fact)| is_logged(&fact.place));
        // A shell gives the id of a child that crashed.
        self.ids.extend(printed.iter().filter_map(|(report, _)| report.pid));
        let has_id = |(report, fact): &(SignalReport, &Fact)| {
            !self.starts_after(&fact.place) && report.pid.is_some_and(|id| self.ids.contains(&id))
        };
        // In a container, the kernel knows the process by another id. Only then do the name and the signal decide.
        let goes_by_name = !logged.iter().any(has_id);
        let is_own = |crash: &(SignalReport, &Fact)| {
            let (report, fact) = crash;
            let is_in_file = report.library.as_deref().is_some_and(|file| self.files.contains(base(file)));
            let is_described = || is_in_file || self.fits(report, &fact.place, facts);
            !self.is_traced && (has_id(crash) || goes_by_name && !self.starts_after(&fact.place) && is_described())
        };
        let reports: Vec<(&Place, bool)> = logged.iter().map(|crash| (&crash.1.place, is_own(crash))).collect();

        self.crash_lines.extend(reports.iter().filter(|(_, is_own)| *is_own).map(|(place, _)| place.quote.line));
        let part = |place: &Place| place.part.as_ref().map(|part| part.id);
        for detail in CRASH_DETAILS.into_iter().flat_map(|kind| facts.named(kind)).filter(|fact| is_inside(fact)) {
            let line = detail.place.quote.line;
            let above = reports[..reports.partition_point(|(place, _)| place.quote.line <= line)].last();
            let describes_own = |&(report, is_own): &(&Place, bool)| {
                let is_in_reach = !report.origin.is_kernel() || line - report.quote.line <= CODE_LINES;
                is_own && is_in_reach && part(report) == part(&detail.place)
            };
            if above.is_some_and(describes_own) {
                self.crash_lines.insert(line);
            }
        }
    }

    /// Whether a crash has the name of one of the programs, and its signal.
    fn fits(&self, report: &SignalReport, place: &Place, facts: &Facts) -> bool {
        let is_near = |fact: &Fact| {
            fact.place.source == place.source && fact.place.quote.line.abs_diff(place.quote.line) <= SUMMARY_LINES
        };
        let in_summary = || facts.of::<CrashDetail>().filter(|(_, fact)| is_near(fact)).find_map(|(it, _)| it.process);
        let Some(name) = report.process.clone().or_else(in_summary) else { return false };
        let logged = report.signal.as_ref().filter(|signal| signal.starts_with("SIG"));
        self.programs.iter().any(|(program, signal)| {
            is_name_of(base(&name), program) && signal.as_ref().zip(logged).is_none_or(|(own, logged)| own == logged)
        })
    }
}

fn is_name_of(logged: &str, program: &str) -> bool {
    logged == program || logged == &program[..program.floor_char_boundary(NAME_BYTES)]
}
