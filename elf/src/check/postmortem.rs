//! Works out why a file did not load in a process that has really failed, and which change would let it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::install::Install;
use super::load::LoadContext;
use super::survey::Verdict;
use super::{beside, render};
use crate::archive::Container;
use crate::format::{Damage, Depth};
use crate::fs::FileSystem;
use crate::loader::fault::Fault;
use crate::loader::files::{Files, OpenError};
use crate::loader::link::Linker;
use crate::loader::local::Environment;
use crate::loader::system::System;
use crate::paths::{is_library_or_addon, name_of, plain_lines};

/// A copy that lies beside the program may need a second one, and that a third.
const MAX_ROUNDS: usize = 4;
const MAX_SUSPECT_ENTRIES: usize = 8;
const MAX_TRIALS: usize = 24;

/// What was seen of a process as it ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FailedProcess {
    /// The file that it ran.
    pub program: PathBuf,
    /// Its working directory.
    pub folder: PathBuf,
    /// The variables that it was started with.
    pub environment: Environment,
    /// The files that it had mapped.
    pub mapped: Vec<PathBuf>,
}

/// A change to the loader's variables with which a file would load.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Remedy {
    /// Taking entries out of `LD_LIBRARY_PATH` or `LD_PRELOAD`.
    Remove {
        /// The variable's name.
        variable: &'static str,
        /// As they are written there.
        entries: Vec<String>,
    },
    /// Putting a folder beside the file first on `LD_LIBRARY_PATH`.
    Prefer(PathBuf),
}

/// Answers questions about one failed process.
///
/// A file is judged as that process's program, or else as opened by it on top of the libraries that it had.
pub struct Postmortem<'a> {
    files: Files<'a>,
    process: &'a FailedProcess,
}

/// The two variables that choose libraries.
#[derive(Clone)]
struct Variables {
    library_path: Vec<String>,
    preload: Vec<String>,
    /// Entries that were taken out. What the process had loaded through them is taken out too.
    removed: Vec<PathBuf>,
}

/// The loader that a program names, and the program's architecture.
pub fn interpreter_of(fs: &dyn FileSystem, program: &Path) -> Option<(PathBuf, &'static str)> {
    let file = Files::new(fs, Depth::Headers).open(program).ok()?;
    Some((file.elf.interpreter.as_ref()?.into(), file.elf.arch))
}

impl<'a> Postmortem<'a> {
    /// Reads the files from `fs` as they are now.
    pub fn new(fs: &'a dyn FileSystem, process: &'a FailedProcess) -> Self {
        Self { files: Files::new(fs, Depth::Everything), process }
    }

    /// What stops the file. That includes what the copies beside it would lack in their turn.
    pub fn faults(&self, file: &Path) -> Vec<Fault> {
        let mut variables = self.variables();
        let mut faults = self.faults_with(&variables, file);
        for _ in 0..MAX_ROUNDS {
            let copies = beside::copies(&self.files, file, &faults.iter().collect::<Vec<_>>());
            let folders = copies.iter().filter_map(|copy| Some(copy.parent()?.to_str()?.to_owned()));
            let added: BTreeSet<String> = folders.filter(|folder| !variables.library_path.contains(folder)).collect();
            if added.is_empty() {
                break;
            }
            variables.library_path.splice(..0, added);
            let known = missing_names(&faults);
            let is_new = |fault: &Fault| matches!(fault, Fault::Missing { name, .. } if !known.contains(name));
            faults.extend(self.faults_with(&variables, file).into_iter().filter(is_new));
        }
        faults
    }

    /// The same account as `whyfail check` gives, with these faults.
    pub fn describe(&self, file: &Path, faults: Vec<Fault>) -> String {
        self.within(&self.files, &self.variables(), file, |context| {
            let mut outcome = context.load(file);
            outcome.faults = faults;
            render::text(context, file, Container::File, &[Verdict { outcome, package: "", counts: true }])
        })
    }

    /// The code that the process had mapped although its file is cut short. Touching the lost part kills it.
    pub fn truncated_files(&self) -> Vec<PathBuf> {
        let headers = Files::new(self.files.fs, Depth::Headers);
        let is_cut = |path: &&PathBuf| matches!(headers.open(path), Err(OpenError::Damaged(Damage::Cut { .. })));
        self.libraries().chain([&self.process.program]).filter(is_cut).cloned().collect()
    }

    /// The files under `folders` that would fail for lack of the library `name`, each with how many it lacks in all.
    pub fn files_lacking(&self, name: &str, folders: &[PathBuf]) -> Vec<(PathBuf, usize)> {
        let headers = Files::new(self.files.fs, Depth::Headers);
        let candidates = beside::libraries_under(self.files.fs, folders, &self.process.program);
        self.within(&headers, &self.variables(), Path::new(""), |context| {
            let lacking = |path: PathBuf| {
                let missing = missing_names(&context.load(&path).faults);
                if missing.contains(name) { Some((path, missing.len())) } else { None }
            };
            candidates.into_iter().filter(|path| !self.process.mapped.contains(path)).filter_map(lacking).collect()
        })
    }

    /// For a library that was opened by its name alone: a line that names a copy near one of the `places`.
    pub fn describe_copy(&self, name: &str, places: &[PathBuf]) -> Option<String> {
        let arch = &self.process.environment.arch;
        let near = |place: &PathBuf| {
            beside::usable_copy(&self.files, &beside::libraries_near(self.files.fs, place), name, arch)
        };
        places.iter().find_map(near).map(|copy| plain_lines(&[beside::line(&copy)]))
    }

    /// The smallest change that ends the faults that `counts` accepts, and loses no library.
    pub fn remedy(&self, file: &Path, counts: &dyn Fn(&Fault) -> bool) -> Option<Remedy> {
        let (variables, folder) = (self.variables(), &self.process.folder);
        let counted = |variables: &Variables| -> Vec<Fault> {
            self.faults_with(variables, file).into_iter().filter(|fault| counts(fault)).collect()
        };
        let before = counted(&variables);
        let missing = missing_names(&before);
        let was_missing = |fault: &Fault| matches!(fault, Fault::Missing { name, .. } if missing.contains(name));
        let is_cured = |variables: Variables| {
            let after = counted(&variables);
            after.len() < before.len() && after.iter().all(was_missing)
        };
        let loaded: BTreeSet<String> = self.within(&self.files, &variables, file, |context| {
            let objects = context.load(file).process.map(|process| process.objects).unwrap_or_default();
            let names = objects.into_iter().flat_map(|object| object.names);
            names.filter(|name| !name.contains('/') && !missing.contains(name)).collect()
        });

        let supplies = |entry: &&String| loaded.iter().any(|name| self.files.fs.exists(&folder.join(entry).join(name)));
        let suppliers = variables.library_path.iter().filter(supplies).cloned().collect();
        for (variable, suspects) in [("LD_PRELOAD", variables.preload.clone()), ("LD_LIBRARY_PATH", suppliers)] {
            if let Some(entries) = subsets(suspects).find(|entries| is_cured(variables.without(entries, folder))) {
                return Some(Remedy::Remove { variable, entries });
            }
        }
        if before.iter().all(was_missing) {
            return None;
        }
        let near = beside::libraries_near(self.files.fs, file);
        let mut folders: Vec<&Path> =
            near.iter().filter(|path| loaded.contains(&name_of(path))).filter_map(|path| path.parent()).collect();
        folders.dedup();
        // Another glibc works only under its own loader.
        folders.retain(|folder| !self.files.fs.exists(&folder.join("libc.so.6")));
        let serves = |folder: &&Path| is_cured(variables.with_first(folder));
        folders.into_iter().take(MAX_TRIALS).find(serves).map(|folder| Remedy::Prefer(folder.to_owned()))
    }

    fn libraries(&self) -> impl Iterator<Item = &PathBuf> {
        self.process.mapped.iter().filter(|path| is_library_or_addon(path))
    }

    fn variables(&self) -> Variables {
        let entries = |value: &[u8], separators: [char; 2]| {
            let value = String::from_utf8_lossy(value);
            value.split(separators).filter(|_| !value.is_empty()).map(str::to_owned).collect()
        };
        let Environment { library_path, preload, .. } = &self.process.environment;
        Variables {
            library_path: entries(library_path, [':', ';']),
            preload: entries(preload, [':', ' ']),
            removed: Vec::new(),
        }
    }

    fn faults_with(&self, variables: &Variables, file: &Path) -> Vec<Fault> {
        self.within(&self.files, variables, file, |context| context.load(file).faults)
    }

    /// Rebuilds the process with these variables, as far as it had come before it tried to load `file`.
    fn within<T>(&self, files: &Files, variables: &Variables, file: &Path, work: impl FnOnce(&LoadContext) -> T) -> T {
        let FailedProcess { program, folder, environment, .. } = self.process;
        let absolute = |entry: &String| {
            if entry.starts_with('$') { entry.clone() } else { folder.join(entry).to_string_lossy().into_owned() }
        };
        let preload = |entry: &String| if entry.contains('/') { absolute(entry) } else { entry.clone() };
        let mut environment = environment.clone();
        environment.library_path = variables.library_path.iter().map(absolute).collect::<Vec<_>>().join(":").into();
        environment.preload = variables.preload.iter().map(preload).collect::<Vec<_>>().join(":").into();

        let (system, install) = (System::from_files(files.fs, environment), Install::new(files));
        let mut context = LoadContext {
            system: &system,
            files,
            install: &install,
            carried: folder,
            python: None,
            linker: Linker::default(),
        };
        if file != program {
            context.python = context.load(program).process;
        }
        if let Some(host) = &mut context.python {
            let removed: Vec<PathBuf> =
                variables.removed.iter().filter_map(|entry| files.fs.canonicalize(entry).ok()).collect();
            let stays = |path: &&PathBuf| !removed.iter().any(|entry| *path == entry || path.parent() == Some(entry));
            for path in self.libraries().filter(stays).filter(|path| *path != file) {
                if let Ok(binary) = files.open(path) {
                    host.adopt(path, binary);
                }
            }
        }
        work(&context)
    }
}

impl Variables {
    fn with_first(&self, folder: &Path) -> Self {
        let mut variables = self.clone();
        variables.library_path.insert(0, folder.to_string_lossy().into_owned());
        variables
    }

    fn without(&self, entries: &[String], folder: &Path) -> Self {
        let rest = |list: &[String]| list.iter().filter(|entry| !entries.contains(entry)).cloned().collect();
        Self {
            library_path: rest(&self.library_path),
            preload: rest(&self.preload),
            removed: entries.iter().map(|entry| folder.join(entry)).collect(),
        }
    }
}

fn missing_names(faults: &[Fault]) -> BTreeSet<String> {
    let name = |fault: &Fault| if let Fault::Missing { name, .. } = fault { Some(name.clone()) } else { None };
    faults.iter().filter_map(name).collect()
}

/// The smallest first.
fn subsets(mut entries: Vec<String>) -> impl Iterator<Item = Vec<String>> {
    let mut seen = BTreeSet::new();
    entries.retain(|entry| !entry.is_empty() && seen.insert(entry.clone()));
    entries.truncate(MAX_SUSPECT_ENTRIES);
    let mut masks: Vec<u32> = (1..1 << entries.len()).collect();
    masks.sort_by_key(|mask| mask.count_ones());
    masks.into_iter().take(MAX_TRIALS).map(move |mask| {
        entries.iter().enumerate().filter(|(index, _)| mask >> index & 1 == 1).map(|(_, it)| it.clone()).collect()
    })
}
