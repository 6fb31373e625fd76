//! Gathers what may bear on a failed run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use whyfail_core::bundle::{ProbeStatus, Section};
use whyfail_core::report::EndingKind;
use whyfail_core::{Catalogue, ProbeGroup, Report};

use crate::failed::FailedRun;
use crate::maps::Maps;
use crate::observer::Observer;
use crate::probe;
use crate::probe::gather::USUAL_TIME_LIMIT;
use crate::probe::loading::loading;
use crate::probe::machine::Machine;
use crate::probe::packages::requirements;
use crate::probe::python::python_packages;
use crate::probe::starting::starting;

/// How the run went, as far as that decides what else to read.
pub struct ProbeHints {
    pub program: Option<PathBuf>,
    /// The interpreter that the run was seen to start.
    pub python: Option<PathBuf>,
    /// Since boot.
    pub started: Duration,
    pub never_loaded: bool,
    /// Of the process that failed.
    pub maps: Option<Maps>,
}

impl ProbeHints {
    /// The probes that the run calls for, and those that the rules in `first`, the diagnosis of its output, ask for.
    pub fn wanted_probes(&self, first: &Report, catalogue: &Catalogue) -> Vec<ProbeGroup> {
        let found = first.findings.iter().chain(&first.notices);
        let ids = found.flat_map(|it| it.explains.iter().map(|symptom| &symptom.id).chain([&it.id]));
        let entries = ids.filter_map(|id| catalogue.entry(id, first.lang));
        let mut wanted: Vec<ProbeGroup> = entries.flat_map(|entry| entry.probes).copied().collect();
        if self.never_loaded {
            wanted.push(ProbeGroup::Resolver);
        }
        if self.maps.as_ref().is_some_and(Maps::has_cuda)
            || first.recognised.iter().any(|tool| tool.starts_with("nvidia-smi"))
        {
            wanted.push(ProbeGroup::Gpu);
        }
        let loaded = self.maps.iter().flat_map(Maps::code_files);
        let mut files = loaded.chain(self.program.iter().filter_map(|program| program.to_str()));
        if files.any(|file| file.contains("python"))
            || first.ending.as_ref().is_some_and(|ending| ending.kind == EndingKind::Exception)
        {
            wanted.push(ProbeGroup::Python);
        }
        wanted
    }

    pub fn gather(&self, wanted: &[ProbeGroup], run: FailedRun, observer: &dyn Observer) -> Vec<Section> {
        let machine = Machine::default();
        let uses_gpu = wanted.contains(&ProbeGroup::Gpu);
        // Only a GPU's fault outlasts the time before the run.
        let earliest = if uses_gpu { Duration::ZERO } else { self.started };
        let mut probes = vec![machine.kernel_log(earliest, Some(Vec::from_iter(self.program.clone())), None)];
        let run = Arc::new(run);
        let is_python = |it: &PathBuf| !it.starts_with("/usr/bin") && it.with_file_name("python3").exists();
        let python = self.python.clone().or_else(|| self.program.clone().filter(is_python));
        probes.push(requirements(run.clone(), python.clone()));
        probes.extend([starting(run.clone()), loading(run, wanted.contains(&ProbeGroup::Resolver))]);
        probes.extend([machine.cpu(), machine.system(), machine.limits(), machine.environment()].into_iter().flatten());
        if uses_gpu {
            probes.extend([machine.driver(), machine.gpu(), machine.fabric(), machine.cuda()].into_iter().flatten());
            probes.extend([machine.rocm(), machine.cann()].into_iter().flatten());
        }
        if wanted.contains(&ProbeGroup::Python) {
            probes.push(python_packages(python));
        }
        let mut sections = probe::gather::gather(probes, USUAL_TIME_LIMIT, observer);
        sections.retain(|section| section.outcome != ProbeStatus::Absent);
        sections
    }
}

/// Whether process ids here are the ones in the kernel's log. It uses those of the first PID namespace, which always has
/// this inode number.
pub fn is_in_first_pid_namespace() -> bool {
    std::fs::read_link("/proc/self/ns/pid").is_ok_and(|namespace| namespace.as_os_str() == "pid:[4026531836]")
}
