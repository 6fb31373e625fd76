//! Writes down a failed run as a bundle.

use std::path::Path;

use libc::SIGKILL;
use whyfail_core::ProbeGroup;
use whyfail_core::bundle::{Bundle, ProbeStatus, Section, quoted};
use whyfail_core::input::decode;

use super::crash::{describe_death, signal_name};
use super::ended::Run;
use super::evidence::{self, ProbeHints};
use super::relay::Output;
use super::supervise::Ending;
use crate::bundle::bundle;
use crate::diagnoser::Diagnoser;
use crate::failed::FailedRun;
use crate::observer::Observer;
use crate::subject::{self, Subject};

/// The value of a finding whose program was asked for the GPU, and did its work without one.
const FALLBACK: &str = "fell_back_to";

impl Run {
    /// Whether the output shows that the command was asked for the GPU and used the CPU.
    pub fn fell_back(&self, diagnoser: &Diagnoser) -> bool {
        let outputs: Vec<String> = self.outputs.iter().map(|output| decode(&output.tail().0)).collect();
        let report = diagnoser.diagnose(outputs.iter().map(|text| ("output", text.as_str())));
        report.findings.iter().any(|finding| finding.values.contains_key(FALLBACK))
    }

    /// Records the end of the output, how the command ended, and whatever on this machine bears on that.
    ///
    /// A first diagnosis of the output decides which probes run. The bundle is not redacted.
    pub fn into_bundle(self, diagnoser: &Diagnoser, observer: &dyn Observer) -> Bundle {
        let (name, code, start_error) = (self.name(), self.exit_code(), self.start_error_of(&quoted(&self.word)));
        let (caveat, python) = (self.tracing_caveat(), self.python().map(Path::to_owned));
        let Self { ending: Ending { status, trace, .. }, pid, program, started, counters, outputs, hang, .. } = self;
        let mut sections = Vec::new();
        for (bytes, is_cut) in outputs.iter().map(Output::tail).filter(|(bytes, _)| !bytes.is_empty()) {
            let outcome = if is_cut { ProbeStatus::Cut } else { ProbeStatus::Complete };
            sections.push(Section::new("output", &format!("what {name} printed"), outcome, decode(&bytes)));
        }
        let never_loaded = start_error.is_some();
        if let Some(message) = start_error {
            sections.push(Section::new("output", "why it did not start", ProbeStatus::Complete, message));
        }

        sections.extend(hang);

        let mut ending: String = trace.crashes.iter().map(|crash| crash.text.as_str()).collect();
        let died_unseen = libc::WIFSIGNALED(status) && !trace.crashes.iter().any(|crash| crash.pid == pid);
        if died_unseen {
            ending += &(describe_death(&name, pid, code - 128) + "\n");
        } else if libc::WIFEXITED(status) && code != 0 && (trace.crashes.is_empty() || code < 128) {
            // After a recorded crash, a shell's 139 is left out, since it would be read as a second crash.
            ending += &format!("the command {} exited with status {code}\n", quoted(&name));
        }
        let (mut killed, has_gaps) = (trace.killed, !trace.gaps.is_empty());
        if code == 128 + SIGKILL {
            killed.push(pid);
        }
        if !killed.is_empty() || has_gaps {
            ending.extend(counters.kills_since());
        }
        ending.extend(trace.gaps.iter().map(|gap| format!("not traced: {gap}\n")));
        ending.extend(caveat.map(|caveat| format!("{caveat}\n")));
        sections.push(Section::new("ending", "what whyfail saw", ProbeStatus::Complete, ending));
        if let Some(maps) = &trace.maps {
            sections.push(Section::new(
                "libraries",
                "the failed process's mappings",
                ProbeStatus::Complete,
                maps.describe(),
            ));
        }

        let output = sections.iter().filter(|it| it.name == "output").map(|it| format!("{}\n", it.text)).collect();
        let mut bundle = bundle(sections);
        let first = diagnoser.diagnose([("run", &*bundle.to_string())]);
        let hints = ProbeHints { program, python, started, never_loaded, maps: trace.maps };
        let wanted = hints.wanted_probes(&first, &diagnoser.catalogue);
        let run = FailedRun::new(hints.program.clone(), code, trace.failures, output);
        bundle.sections.extend(hints.gather(&wanted, run.with_errors(&first, &diagnoser.catalogue), observer));

        let mut subjects = vec![Subject::Since(started), Subject::Process(pid)];
        subjects.extend(killed.into_iter().filter(|&other| other != pid).map(Subject::Process));
        if !has_gaps {
            subjects.push(Subject::TracedRun);
        } else if died_unseen && !evidence::is_in_first_pid_namespace() {
            subjects.push(Subject::EndedProgram(name, signal_name(code - 128)));
        }
        if !wanted.contains(&ProbeGroup::Gpu) {
            subjects.push(Subject::RunWithoutGpu);
        }
        bundle.sections.push(subject::section(&subjects));
        bundle
    }
}
