//! Says whether programs, libraries, wheels or environments on this disk will load, without running them.

mod matrix;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use matrix::{Cell, Matrix, Row, Verdict};
use whyfail_core::bundle::Section;
use whyfail_core::{Catalogue, Report};
use whyfail_elf::python::{PythonTarget, judge_wheels};
use whyfail_elf::{OnDamage, Resolver, Standard, Summary, System, diagnose_resolution, resolve_against};

use crate::diagnoser::Diagnoser;
use crate::disk::Disk;
use crate::observer::Observer;
use crate::probe::gather::{USUAL_TIME_LIMIT, gather};
use crate::probe::machine::Machine;
use crate::probe::packages::environment::declarations;
use crate::probe::python::package_folders;
use crate::this_system::this_system;

/// The machine that the answer is for.
#[non_exhaustive]
pub enum Against {
    /// This one, with the variables of this process.
    ThisMachine,
    /// Another one, with what a bundle says of its CPU and GPU. A system that is known only by name has no sections.
    Other(System, Vec<Section>),
}

impl Against {
    /// The machine that printed `text`: a bundle, or the output of `ldd --version`, `lscpu` and the like.
    pub fn text(catalogue: &Catalogue, name: &str, text: String) -> Result<Self> {
        System::described(catalogue, name, text).map(|(system, sections)| Self::Other(system, sections))
    }

    /// The system, and its sections unless it is this machine.
    fn into_parts(self) -> (System, Option<Vec<Section>>) {
        match self {
            Self::ThisMachine => (this_system(), None),
            Self::Other(system, sections) => (system, Some(sections)),
        }
    }
}

/// One of the things that [`check_each`] holds paths to.
#[non_exhaustive]
pub enum Target {
    /// A machine or a kind of system.
    Machine(Box<Against>),
    /// The tags in each wheel's own name.
    Tags,
}

/// The result of [`check`].
#[non_exhaustive]
pub struct Checked {
    /// The report, with its `resolution`. There is none if no path could be checked.
    pub report: Option<Report>,
    /// Whether the resolver found a fault, whether or not a rule made a finding of it.
    pub has_faults: bool,
    /// One error for each path that could not be checked.
    pub errors: Vec<anyhow::Error>,
    /// One sentence for each kind of thing within the paths that could not be checked.
    pub unchecked: Vec<String>,
    /// From [`check_each`] with several targets: the verdict on each path for each of them.
    pub matrix: Option<Matrix>,
}

/// Resolves each path, and diagnoses the results together. A folder that holds only wheels stands for those wheels.
pub fn check(paths: &[PathBuf], against: Against, diagnoser: &Diagnoser, observer: &dyn Observer) -> Checked {
    let (system, known_sections) = against.into_parts();
    let elsewhere = known_sections.is_some().then(|| system.name().to_owned());
    let resolver = Resolver::new(&Disk, system);
    let (mut text, mut summary, mut errors) = (String::new(), Summary::default(), Vec::new());
    for path in paths.iter().flat_map(|path| wheels_or_itself(path)) {
        match resolver.resolve(&path, OnDamage::Refuse) {
            Ok(resolution) => {
                text += &resolution.text;
                summary.merge(resolution.summary);
            }
            Err(error) => errors.push(error),
        }
    }
    if text.is_empty() {
        return Checked { report: None, has_faults: false, errors, unchecked: Vec::new(), matrix: None };
    }

    text.extend(paths.iter().map(|path| pip_refusals(path, known_sections.as_deref())));
    let sections = hardware_sections(&summary, known_sections, observer);
    let (mut report, sees_gpu) = diagnose_resolution(text, &sections, &diagnoser.catalogue, &diagnoser.options);
    summary.conclude(&mut report, elsewhere.as_deref(), sees_gpu);
    let unchecked = summary.unchecked(sees_gpu, report.lang);
    Checked { report: Some(report), has_faults: summary.has_faults, errors, unchecked, matrix: None }
}

/// Diagnoses each path for each target by itself, and joins the findings in one report. With several targets, a
/// finding's `hosts` are the names of the systems on which it holds.
pub fn check_each(paths: &[PathBuf], targets: Vec<Target>, diagnoser: &Diagnoser, observer: &dyn Observer) -> Checked {
    let machine = |target| if let Target::Machine(against) = target { Some(against.into_parts()) } else { None };
    let machines: Vec<Option<(System, Option<Vec<Section>>)>> = targets.into_iter().map(machine).collect();
    let standards =
        machines.iter().map(|it| it.as_ref().map_or(Standard::Tags, |(system, _)| Standard::System(system)));
    let standards: Vec<Standard> = standards.collect();
    let names: Vec<&str> = machines.iter().map(|it| it.as_ref().map_or("tags", |(system, _)| system.name())).collect();

    let mut matrix = Matrix { targets: names.iter().map(|&name| name.to_owned()).collect(), rows: Vec::new() };
    let (mut whole, mut summary, mut errors) = (None, Summary::default(), Vec::new());
    let (mut unchecked, mut sees_all_gpus) = (BTreeSet::new(), true);
    for path in paths.iter().flat_map(|path| wheels_or_itself(path)) {
        let mut cells = vec![Cell::new(Verdict::Error); names.len()];
        let resolutions = resolve_against(&Disk, &path, &standards).unwrap_or_else(|error| vec![Err(error)]);
        for ((resolved, machine), cell) in resolutions.into_iter().zip(&machines).zip(&mut cells) {
            let Ok(mut resolution) = resolved.map_err(|error| errors.push(error)) else { continue };
            let mut sections = Vec::new();
            if let Some((_, known)) = machine {
                resolution.text += &pip_refusals(&path, known.as_deref());
                sections = hardware_sections(&resolution.summary, known.clone(), observer);
            }
            let (report, sees_gpu) =
                diagnose_resolution(resolution.text, &sections, &diagnoser.catalogue, &diagnoser.options);
            let left_out = resolution.summary.unchecked(sees_gpu, report.lang);
            let is_unexplained = resolution.summary.has_faults && diagnoser.options.ignore.is_empty();
            *cell = Cell::of(&report, is_unexplained, !left_out.is_empty());
            let host = machine.as_ref().filter(|_| names.len() > 1).map(|(system, _)| system.name());
            matrix::join(&mut whole, report, host);
            unchecked.extend(left_out);
            sees_all_gpus &= sees_gpu || !resolution.summary.has_gpu_code;
            summary.merge(resolution.summary);
        }
        matrix.rows.push(Row { path, cells });
    }
    let systems: Vec<&str> = machines.iter().flatten().map(|(system, _)| system.name()).collect();
    if let Some(report) = &mut whole {
        let elsewhere = systems.join(report.lang.list_separator());
        summary.conclude(report, Some(&*elsewhere).filter(|names| !names.is_empty()), sees_all_gpus);
    }
    let (unchecked, matrix) = (unchecked.into_iter().collect(), (names.len() > 1).then_some(matrix));
    Checked { report: whole, has_faults: summary.has_faults, errors, unchecked, matrix }
}

/// What pip would say to a wheel or a folder of them, on the machine of the `known` sections or else on this one.
fn pip_refusals(path: &Path, known: Option<&[Section]>) -> String {
    let mut wheels = wheels_or_itself(path);
    wheels.retain(|wheel| wheel.extension().is_some_and(|extension| extension == "whl"));
    if wheels.is_empty() {
        return String::new();
    }
    let python = known.map_or_else(python_here, PythonTarget::of_bundle);
    judge_wheels(&Disk, &wheels, Some(path).filter(|path| path.is_dir()), &python)
}

/// This machine may have any number of Pythons, so only the packages of the usual one are taken from it.
fn python_here() -> PythonTarget {
    let mut target = PythonTarget::default();
    target.installed = declarations(&package_folders(None)).map(|(it, _)| (it.name, it.version)).collect();
    target
}

/// A folder of wheels, as `pip download` fills one, stands for them.
pub fn wheels_or_itself(path: &Path) -> Vec<PathBuf> {
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<PathBuf> = entries.collect();
    let has_folders = entries.iter().any(|entry| entry.is_dir());
    entries.retain(|entry| entry.extension().is_some_and(|extension| extension == "whl"));
    entries.sort();
    if entries.is_empty() || has_folders { vec![path.to_owned()] } else { entries }
}

/// What the rules need to know of the CPU, the driver and the GPU, from the `known` sections or else from this machine.
fn hardware_sections(summary: &Summary, known: Option<Vec<Section>>, observer: &dyn Observer) -> Vec<Section> {
    let here = || {
        let machine = Machine::default();
        let probes = [machine.cpu(), machine.driver(), machine.gpu()].into_iter().flatten();
        gather(probes.filter(|probe| summary.wants(probe.name, &probe.source)).collect(), USUAL_TIME_LIMIT, observer)
    };
    let mut sections = known.unwrap_or_else(here);
    summary.keep_wanted(&mut sections);
    sections
}
