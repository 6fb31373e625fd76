//! Tells the engine what a report is about. `rules/facts/live.toml` reads these lines, and bundles keep them: add
//! wordings, but change none.

use std::time::Duration;

use whyfail_core::bundle::{ProbeStatus, Section, quoted};

pub enum Subject {
    Process(i32),
    Program(String),
    /// A program that the kernel knows by another id, and the name of the signal that ended it.
    EndedProgram(String, String),
    /// The files that the `target` sections list.
    Files,
    /// A run that started at this uptime.
    Since(Duration),
    /// A run all of whose crashes the tracer saw.
    TracedRun,
    RunWithoutGpu,
}

impl Subject {
    pub fn line(&self) -> String {
        let words = match self {
            Self::Process(pid) => format!("process {pid}"),
            Self::Program(name) => format!("the program {}", quoted(name)),
            Self::EndedProgram(name, signal) => format!("the program {}, where it got {signal}", quoted(name)),
            Self::Files => "the files that it resolves".into(),
            Self::Since(uptime) => format!("a run from second {} after the boot", uptime.as_secs()),
            Self::TracedRun => "a run that was traced throughout".into(),
            Self::RunWithoutGpu => "a run that showed no use of a GPU".into(),
        };
        format!("this report is about {words}\n")
    }
}

pub fn section(subjects: &[Subject]) -> Section {
    let text = subjects.iter().map(Subject::line).collect();
    Section::new("subject", "which events in the logs count, besides the machine's", ProbeStatus::Complete, text)
}
