//! Finds the requirements that the packages in a traceback declare in vain, and which of them the failure is about.
//!
//! Most working environments have unmet requirements. So one counts as a cause only if the traceback links its two packages.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use whyfail_core::Version;
use whyfail_core::cure::normalised_name;
use whyfail_elf::python::{PackageMetadata, Requirement};

use super::builds;
use super::environment::{Distribution, PythonEnvironment};
use super::traceback::Traceback;
use crate::failed::{ExitedProcess, FailedRun};
use crate::probe::mentions;
use crate::probe::python::package_folders;
use crate::probe::read::{entries, name_of, text_of};

const MAX_PACKAGES: usize = 8;

struct RequirementCheck<'a> {
    environment: &'a PythonEnvironment,
    traceback: &'a Traceback<'a>,
    /// The packages that hold the traceback's frames, the innermost first.
    involved: Vec<&'a Distribution>,
}

pub(super) fn describe(run: &FailedRun, interpreter: Option<PathBuf>) -> Option<String> {
    let traceback = Traceback::find(&run.output, run.exception.as_deref()?)?;
    let failed = run.failures.iter().find(|failed| name_of(&failed.process().program).starts_with("python"));
    let frames = traceback.frames.iter().filter_map(|frame| mentions::file(frame.file, &run.folders()));
    let frames: Vec<PathBuf> = frames.collect();
    let named = mentions::files(&traceback.message, usize::MAX, &run.folders());
    let added = failed.map(python_path).unwrap_or_default();
    let folders = search_path(&added, package_folders(interpreter), named.iter().chain(&frames));
    let series = |path: &Path| Some(Version::find(name_of(path))?.series().to_string()).filter(|it| it.contains('.'));
    let python = failed.and_then(|failed| series(&failed.process().program));
    let environment = PythonEnvironment::read(&folders, python.or_else(|| series(folders.last()?.parent()?)));

    // A compiled file that the message names was loaded by the innermost frame.
    let loaded = named.iter().filter(|file| name_of(file).contains(".so"));
    let mut seen = BTreeSet::new();
    let owners = loaded.chain(&frames).filter_map(|file| environment.owner(file));
    let involved = owners.filter(|owner| seen.insert(&owner.metadata.name)).take(MAX_PACKAGES).collect();
    let check = RequirementCheck { environment: &environment, traceback: &traceback, involved };
    Some(check.text() + &builds::describe(&environment, &traceback, &added)).filter(|text| !text.is_empty())
}

/// The entries of `PYTHONPATH` as they are written, each with its real path.
fn python_path(failed: &ExitedProcess) -> Vec<(PathBuf, PathBuf)> {
    let list = failed.variable("PYTHONPATH").unwrap_or_default();
    env::split_paths(&list)
        .filter_map(|entry| Some((entry.clone(), failed.folder.join(entry).canonicalize().ok()?)))
        .collect()
}

/// A folder of packages that only the traceback shows was added by the program, and so comes first.
fn search_path<'a>(
    added: &[(PathBuf, PathBuf)],
    own: Vec<PathBuf>,
    files: impl Iterator<Item = &'a PathBuf>,
) -> Vec<PathBuf> {
    let usual: Vec<PathBuf> = added.iter().map(|(_, real)| real.clone()).chain(own).collect();
    let ancestors: BTreeSet<PathBuf> =
        files.flat_map(|file| file.ancestors().skip(1)).filter_map(|folder| folder.canonicalize().ok()).collect();
    let holds_packages = |folder: &PathBuf| entries(folder).iter().any(|it| name_of(it).ends_with(".dist-info"));
    let shown = ancestors.into_iter().filter(|folder| !usual.contains(folder)).filter(holds_packages);
    [shown.collect(), usual].concat()
}

impl RequirementCheck<'_> {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for (depth, package) in self.involved.iter().enumerate() {
            let PackageMetadata { name, version, .. } = &package.metadata;
            let kind = if package.native_files().next().is_some() { "compiled" } else { "pure" };
            lines.push(format!("the traceback passes through the {kind} package {name} of release {version}"));
            lines.extend(self.unmet_lines(package, depth));
        }
        let dependencies = self.involved.iter().flat_map(|package| self.environment.requirements(package));
        let dependencies: BTreeSet<&str> = dependencies.map(|requirement| &*requirement.name).collect();
        lines.extend(dependencies.into_iter().filter_map(|name| self.floor_line(name)));
        lines.into_iter().map(|line| line + "\n").collect()
    }

    fn unmet_lines(&self, package: &Distribution, depth: usize) -> Vec<String> {
        let PackageMetadata { name, version, .. } = &package.metadata;
        let mut lines = Vec::new();
        let python = self.environment.python.as_deref().filter(|_| depth == 0 && self.is_failure_of_newer_code());
        if let Some((python, range)) = python.and_then(|it| Some((it, package.metadata.refusal_of(it)?))) {
            lines.push(format!("the failing package {name} {version} runs on Python {range}, but this is {python}"));
        }
        for wanted in self.environment.requirements(package) {
            let installed = self.environment.get(&wanted.name);
            let release = installed.map(|dependency| &*dependency.metadata.version);
            if release.is_some_and(|release| wanted.accepts(release)) {
                continue;
            }
            let is_linked = match installed {
                Some(dependency) => self.links(package, depth, dependency),
                None => depth == 0 && self.is_missing(&wanted.name),
            };
            let (role, has) = (if is_linked { "failing" } else { "imported" }, release.unwrap_or("none"));
            lines.push(format!("the {role} package {name} {version} requires {wanted}, but {has} is installed"));
            lines.push(self.choice_line(name, wanted, release));
        }
        lines
    }

    /// Whether the failure lies between the package and this dependency of it.
    fn links(&self, package: &Distribution, depth: usize, dependency: &Distribution) -> bool {
        let traceback = self.traceback;
        let is_deeper = self.involved[..depth].iter().any(|other| other.metadata.name == dependency.metadata.name);
        let is_named = traceback.names(&dependency.metadata.name)
            || dependency.modules().iter().any(|module| traceback.names(module))
            || dependency.native_files().any(|file| traceback.names(name_of(file)));
        let is_own = |file: &Path| self.environment.owner(file).is_some_and(|it| std::ptr::eq(it, package));
        // No data of the user's has reached a package that is still being imported.
        if traceback.frames.iter().any(|frame| frame.is_import && is_own(frame.file)) && (is_deeper || is_named) {
            return true;
        }
        if traceback.is_about_an_interface() {
            return depth == 0 && is_named || depth == 1 && is_deeper;
        }
        // A call that does not fit the function fails in the caller's frame, and seldom names the callee's package.
        let caller = traceback.frames.first().filter(|frame| traceback.is_about_a_signature() && is_own(frame.file));
        caller.is_some_and(|frame| imports(&text_of(frame.file), &dependency.modules()))
    }

    fn is_missing(&self, distribution: &str) -> bool {
        let module = self.traceback.message.split_once("No module named '").and_then(|(_, it)| it.split('\'').next());
        // `yaml` comes from `pyyaml`, and `google.protobuf` from `protobuf`.
        module.is_some_and(|module| {
            let (module, short) = (normalised_name(module), distribution.trim_start_matches("python-"));
            [distribution, short, short.trim_start_matches("py")].iter().any(|name| module == *name)
                || module.rsplit('-').next() == Some(distribution)
        })
    }

    /// An old Python fails on new syntax, and lacks parts of the standard library.
    fn is_failure_of_newer_code(&self) -> bool {
        let is_importing = self.traceback.frames.first().is_some_and(|frame| frame.is_import);
        self.traceback.is_about_an_interface()
            || is_importing && ["SyntaxError", "TypeError"].contains(&self.traceback.class)
    }

    /// The range that serves the package and keeps the others as well served as they are, or who stands against that.
    fn choice_line(&self, package: &str, wanted: &Requirement, installed: Option<&str>) -> String {
        let mut range = wanted.clone();
        let dependents = self.environment.dependents(&wanted.name).into_iter();
        let (served, others): (Vec<_>, Vec<_>) =
            dependents.partition(|(_, asked)| installed.is_some_and(|release| asked.accepts(release)));
        for (other, asked) in served {
            let Some(both) = range.and(asked) else {
                let (dependency, other) = (&wanted.name, &other.metadata.name);
                return format!("what {package} needs of {dependency} is ruled out by {other}, which requires {asked}");
            };
            range = both;
        }
        let range = others.iter().fold(range, |range, (_, asked)| range.and(asked).unwrap_or(range));
        match installed {
            Some(release) => format!("for {package}, the other packages allow a change to {}", range.near(release)),
            None => format!("for {package}, the other packages allow an addition of {range}"),
        }
    }

    /// How far a compiled dependency could be taken back.
    fn floor_line(&self, name: &str) -> Option<String> {
        self.environment.get(name)?.native_files().next()?;
        let floors = self.environment.dependents(name).into_iter().filter_map(|(by, asked)| Some((asked.floor()?, by)));
        let (floor, by) = floors.max_by(|one, other| one.0.cmp(&other.0))?;
        Some(format!("the installed {} accepts no {name} older than {floor}", by.metadata.name))
    }
}

fn imports(source: &str, modules: &BTreeSet<String>) -> bool {
    source.lines().any(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["import" | "from", name, ..] => modules
            .iter()
            .any(|module| name.strip_prefix(module).is_some_and(|it| it.is_empty() || it.starts_with('.'))),
        _ => false,
    })
}
