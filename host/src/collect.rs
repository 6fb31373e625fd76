//! Gathers this machine's facts into a bundle.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use whyfail_core::bundle::Bundle;

use crate::bundle::bundle;
use crate::environ::variable_of;
use crate::hang;
use crate::maps::Maps;
use crate::observer::Observer;
use crate::probe::gather::{Probe, gather};
use crate::probe::loader::{inventory, resolution};
use crate::probe::machine::Machine;
use crate::probe::python::python_packages;
use crate::subject::{self, Subject};

/// The probes of one collection, which have not run yet.
pub struct Collector {
    probes: Vec<Probe>,
    subjects: Vec<Subject>,
}

impl Collector {
    /// Plans to read the machine, how each of the `targets` would load, and the libraries and waits of the process `pid`.
    ///
    /// It fails if a target or the process does not exist.
    pub fn new(machine: &Machine, targets: &[PathBuf], pid: Option<i32>) -> Result<Self> {
        let mut known_files = targets.to_vec();
        let (mut own, mut subjects) = (Vec::new(), Vec::new());
        for target in targets {
            target.metadata().with_context(|| format!("cannot read {}", target.display()))?;
            own.push(resolution(target));
            // The kernel knows a program by the name that it was started with, which may be a link's.
            let paths = Vec::from_iter(target.canonicalize().into_iter().chain([target.clone()]));
            let names = BTreeSet::from_iter(paths.iter().filter_map(|path| path.file_name()));
            subjects.extend(names.iter().map(|name| Subject::Program(name.to_string_lossy().into_owned())));
        }
        if !targets.is_empty() {
            subjects.push(Subject::Files);
        }
        if let Some(pid) = pid {
            ensure!(Path::new(&format!("/proc/{pid}")).exists(), "there is no process {pid}");
            own.extend(process_probes(pid));
            subjects.push(Subject::Process(pid));
            known_files.extend(Maps::of(pid).iter().flat_map(Maps::code_files).map(PathBuf::from));
        }
        own.push(inventory());
        let mut probes = machine_probes(machine, known_files);
        probes.extend(own);
        Ok(Self { probes, subjects })
    }

    /// What would be read: the name of each section, and its source.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.probes.iter().map(|probe| (probe.name, probe.source.as_str()))
    }

    /// Runs all probes side by side, and gives up on those that take longer than `limit`. The bundle is not redacted.
    pub fn collect(self, limit: Duration, observer: &dyn Observer) -> Bundle {
        let mut sections = gather(self.probes, limit, observer);
        if !self.subjects.is_empty() {
            sections.push(subject::section(&self.subjects));
        }
        bundle(sections)
    }
}

/// What is read of any machine. The kernel's log is first, as it starts with the boot.
fn machine_probes(machine: &Machine, known_files: Vec<PathBuf>) -> Vec<Probe> {
    let mut logs = machine.logs_of_this_boot(Some(known_files));
    logs.extend([machine.previous_boot(), machine.core_dumps()]);
    let system = [logs, machine.cpu(), machine.system(), machine.limits(), machine.environment()];
    let gpus = [machine.driver(), machine.gpu(), machine.fabric(), machine.cuda(), vec![python_packages(None)]];
    system.into_iter().chain(gpus).chain([machine.rocm(), machine.cann()]).flatten().collect()
}

fn process_probes(pid: i32) -> Vec<Probe> {
    let mut probes = Vec::new();
    // Resolving with another search path than the process had would miss libraries that it found.
    let is_shared = |name: &&str| variable_of(pid, name) == std::env::var_os(name);
    if let Ok(program) = std::fs::read_link(format!("/proc/{pid}/exe"))
        && program.is_file()
        && ["LD_LIBRARY_PATH", "LD_PRELOAD"].iter().all(is_shared)
    {
        probes.push(resolution(&program));
    }
    probes.push(Probe::computed("libraries", &format!("/proc/{pid}/maps"), move || Ok(Maps::of(pid)?.describe())));
    let waits = move || hang::watch(&[pid]).map(|waits| waits.section().text).map_err(io::Error::other);
    probes.push(Probe::computed(hang::SECTION, hang::SOURCE, waits));
    probes
}
