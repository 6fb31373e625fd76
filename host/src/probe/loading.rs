//! Finds the file that a failed run could not load, and says all that keeps it from loading.
//!
//! The loader stops at the first fault, and often names only the missing library, not the file that needs it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use whyfail_core::bundle::quoted;
use whyfail_core::library::{is_library_file, stem};
use whyfail_elf::{FailedProcess, Fault, OnDamage, Postmortem, Remedy, Resolver};

use super::gather::Probe;
use super::mentions;
use super::owner::{describe_conda_or_python_owner, describe_owner, resolved};
use super::python::package_folders;
use super::read::{self, name_of};
use crate::disk::Disk;
use crate::failed::{ExitedProcess, FailedRun};
use crate::this_system::this_system;

/// The loader's status when it gives up on a program.
const NOT_LOADED: i32 = 127;
/// Enough for a long traceback.
const LINES_READ: usize = 200;
const MAX_FILES: usize = 6;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const PACKAGE_FOLDERS: &[&str] = &["site-packages", "dist-packages", "node_modules"];
const QT_FAILURE: &str = "Could not load the Qt platform plugin \"";

struct LoadAccount<'a> {
    run: &'a FailedRun,
    deadline: Instant,
    text: String,
    described: BTreeSet<PathBuf>,
    /// The libraries that the described files lack.
    missing: BTreeSet<String>,
    /// The program caught the loader's message, so a fault counts although it was not printed.
    is_error_hidden: bool,
}

/// `is_wanted` says that a rule asks how the command's own program would load, even if nothing is wrong with that.
pub fn loading(run: Arc<FailedRun>, is_wanted: bool) -> Probe {
    Probe::new("target", "how the files of the run would load", move |deadline| {
        let mut account = LoadAccount {
            run: &run,
            deadline,
            text: String::new(),
            described: BTreeSet::new(),
            missing: BTreeSet::new(),
            is_error_hidden: false,
        };
        run.failures.iter().for_each(|failed| account.examine_program(failed));
        // Wrappers fail too, but the process that opens libraries has mapped more files than they have.
        if let Some(host) = run.failures.iter().rev().max_by_key(|failed| failed.process().mapped.len()) {
            account.examine_opened_files(host);
            account.examine_extension(host);
        }
        if let Some(program) = run.program.as_ref().filter(|_| is_wanted && account.described.is_empty()) {
            let resolver = Resolver::new(&Disk, this_system());
            if let Ok(resolution) = resolver.resolve(program, OnDamage::Describe) {
                account.text += &resolution.text;
                account.describe_owners(&resolution.faults);
            }
        }
        read::finish(read::absent_if_empty(account.text))
    })
}

impl LoadAccount<'_> {
    fn examine_program(&mut self, failed: &ExitedProcess) {
        let process = failed.process();
        let postmortem = Postmortem::new(&Disk, &process);
        if failed.has_crashed() {
            for file in postmortem.truncated_files() {
                self.describe(&postmortem, &file, postmortem.faults(&file));
            }
        }
        // The loader's message may have gone to a file, but then its status came through.
        let gave_up = failed.exit_code() == Some(NOT_LOADED) && self.run.exit_code == NOT_LOADED;
        if gave_up || !self.run.errors.is_empty() {
            let faults = postmortem.faults(&process.program);
            let lacks_library = faults.iter().any(|fault| matches!(fault, Fault::Missing { .. }));
            if gave_up && lacks_library || faults.iter().any(|fault| self.was_printed(fault)) {
                self.describe(&postmortem, &process.program, faults);
            }
        }
    }

    fn examine_opened_files(&mut self, host: &ExitedProcess) {
        let (run, process) = (self.run, host.process());
        let failed_plugin = run.output.rsplit_once(QT_FAILURE).and_then(|(_, rest)| rest.split('"').next());
        if run.errors.is_empty() && run.libraries.is_empty() && failed_plugin.is_none() {
            return;
        }
        let postmortem = Postmortem::new(&Disk, &process);
        let named = mentions::files(&run.errors, LINES_READ, &run.folders());
        let is_openable = |path: &&PathBuf| is_library_file(name_of(path)) || name_of(path).ends_with(".node");
        for file in named.iter().filter(is_openable) {
            // A library that a program or another library asks for was judged there, with their search paths.
            if self.text.contains(&format!("resolves to {} (", quoted(file))) {
                continue;
            }
            let faults = postmortem.faults(file);
            if faults.iter().any(|fault| self.was_printed(fault)) {
                self.describe(&postmortem, file, faults);
            }
        }

        let printed = mentions::files(&run.output, LINES_READ, &run.folders());
        let source = source_text(host, &run.output);
        let names: BTreeSet<&str> =
            mentions::names(&run.errors).filter(|name| is_library_file(name) && !name.contains('/')).collect();
        for name in names {
            if !self.missing.contains(name) {
                let candidates = postmortem.files_lacking(name, &search_folders(host, &process, &printed));
                for file in likeliest(candidates, &source) {
                    self.describe(&postmortem, &file, postmortem.faults(&file));
                }
            }
        }
        for name in run.libraries.iter().filter(|name| !name.contains('/') && !self.missing.contains(*name)) {
            // Java and .NET add the prefix and the suffix themselves.
            let name =
                if is_library_file(name) { name.clone() } else { format!("lib{}.so", name.trim_start_matches("lib")) };
            let places: Vec<PathBuf> = printed.iter().take(2).chain([&process.folder]).cloned().collect();
            self.text.extend(postmortem.describe_copy(&name, &places));
        }

        let platform = failed_plugin.map(str::to_owned).or_else(|| qt_platform(host, &source));
        let is_due = failed_plugin.is_some() || !self.missing.is_empty();
        if let Some(plugin) = platform.filter(|_| is_due).and_then(|platform| self.qt_plugin(&process, &platform)) {
            self.describe(&postmortem, &plugin, postmortem.faults(&plugin));
        }
    }

    fn examine_extension(&mut self, host: &ExitedProcess) {
        let Some((package, module)) = self.run.extension.as_ref().filter(|_| self.described.is_empty()) else {
            return;
        };
        let process = host.process();
        let folders = search_folders(host, &process, &[]).into_iter().map(|folder| folder.join(package));
        let mut files = folders.flat_map(read::entries).flat_map(read::entries);
        let is_module = |name: &str| is_library_file(name) && name.split('.').next() == Some(module);
        if let Some(file) = files.find(|path| is_module(name_of(path))) {
            let postmortem = Postmortem::new(&Disk, &process);
            self.is_error_hidden = true;
            self.describe(&postmortem, &file, postmortem.faults(&file));
        }
    }

    /// Whether the run's own errors speak of the fault, or would have.
    fn was_printed(&self, fault: &Fault) -> bool {
        let word = match fault {
            Fault::Missing { name, .. } | Fault::Symbol { name, .. } => name.as_str(),
            Fault::Version { tag, .. } => tag.as_str(),
            Fault::Damaged { path, .. } | Fault::Foreign { path, .. } | Fault::StaticTls { path, .. } => name_of(path),
            Fault::Denied { path } | Fault::Unmappable { path } | Fault::ExecutableStack { path } => name_of(path),
            _ => return false,
        };
        self.is_error_hidden && !matches!(fault, Fault::Symbol { .. }) || self.run.errors.contains(word)
    }

    fn describe(&mut self, postmortem: &Postmortem, file: &Path, mut faults: Vec<Fault>) {
        // The process may have had a symbol from a file that was not seen, and binds a function only when it is called.
        let counts = |fault: &Fault| !matches!(fault, Fault::Symbol { .. }) || self.was_printed(fault);
        faults.retain(counts);
        if faults.is_empty() || self.described.len() == MAX_FILES || self.described.contains(file) {
            return;
        }
        let remedy = postmortem.remedy(file, &counts);
        self.described.insert(file.to_owned());
        self.text += &postmortem.describe(file, faults.clone());
        self.text.extend(remedy.iter().flat_map(|remedy| remedy_lines(remedy, file)));
        self.describe_owners(&faults);
    }

    fn describe_owners(&mut self, faults: &[Fault]) {
        let mut asked = BTreeSet::new();
        for fault in faults {
            let owners = match fault {
                Fault::Damaged { path, .. } | Fault::Foreign { path, .. } => describe_owner(path, self.deadline),
                // An installed package may have lost the file.
                Fault::Missing { name, folders, .. } if self.missing.insert(name.clone()) => {
                    let places: BTreeSet<PathBuf> = folders.iter().map(|folder| resolved(&folder.join(name))).collect();
                    let mut empty = places.iter().filter(|path| self.was_printed(fault) && !path.exists());
                    empty.find_map(|path| describe_owner(path, self.deadline))
                }
                Fault::Version { by, library, .. } => {
                    let new = [by, &library.path].into_iter().filter(|path| asked.insert(*path));
                    Some(new.filter_map(|path| describe_conda_or_python_owner(path)).collect())
                }
                _ => None,
            };
            self.text.extend(owners.filter(|lines| !self.text.contains(lines.as_str())));
        }
    }

    /// Qt opens its platform plug-in as soon as its own libraries have loaded, and does not say why that fails.
    fn qt_plugin(&self, process: &FailedProcess, platform: &str) -> Option<PathBuf> {
        let is_qt = |name: &str| ["libQt5Gui", "libQt6Gui"].contains(&stem(name));
        let mapped = process.mapped.iter().filter(|path| is_qt(name_of(path))).filter_map(|path| path.parent());
        let uses_qt = mentions::names(&self.text).any(is_qt);
        // PyQt and PySide keep Qt in a subfolder beside their extensions.
        let packages = self.described.iter().filter(|_| uses_qt).filter_map(|path| path.parent());
        let roots: Vec<&Path> = mapped.chain(packages).collect();
        let folders = ["../plugins", "qt5/plugins", "qt6/plugins", "Qt/plugins", "Qt5/plugins", "Qt6/plugins"];
        let file = format!("platforms/libq{platform}.so");
        let mut paths = roots.iter().flat_map(|root| folders.map(|folder| root.join(folder).join(&file)));
        paths.find_map(|path| path.canonicalize().ok()).filter(|_| platform.chars().all(char::is_alphanumeric))
    }
}

/// `rules/facts/starting.toml` reads these.
fn remedy_lines(remedy: &Remedy, file: &Path) -> Vec<String> {
    let file = quoted(file);
    match remedy {
        Remedy::Remove { variable, entries } => entries
            .iter()
            .map(|entry| format!("the entry {} of {variable} keeps {file} from loading\n", quoted(entry)))
            .collect(),
        Remedy::Prefer(folder) => {
            vec![format!("with {} first on LD_LIBRARY_PATH, {file} would load\n", quoted(folder))]
        }
        _ => Vec::new(),
    }
}

fn qt_platform(host: &ExitedProcess, source: &str) -> Option<String> {
    match host.variable("QT_QPA_PLATFORM") {
        Some(list) => list.to_str()?.split([';', ':']).next().map(str::to_owned),
        None if mentions::identifiers(source).contains("offscreen") => Some("offscreen".into()),
        None => host.variable("DISPLAY").map(|_| "xcb".into()),
    }
}

/// The output, the arguments and the script, which between them name the module that was being imported.
fn source_text(host: &ExitedProcess, output: &str) -> String {
    let folder = [host.folder.clone()];
    let is_script = |path: &PathBuf| {
        path.extension().is_some_and(|end| ["py", "js", "mjs", "cjs"].iter().any(|known| end == *known))
            && path.metadata().is_ok_and(|file| file.len() <= MAX_SCRIPT_BYTES)
    };
    let script = host.arguments.iter().filter_map(|word| mentions::file(word.as_ref(), &folder)).find(is_script);
    let arguments = host.arguments.iter().map(|word| word.to_string_lossy().into_owned());
    let parts = arguments.chain(script.and_then(|path| fs::read_to_string(path).ok())).chain([output.to_owned()]);
    parts.collect::<Vec<_>>().join("\n")
}

/// Where the process may have opened a library from: the packages in its traceback, its own folder, and all packages.
fn search_folders(host: &ExitedProcess, process: &FailedProcess, printed: &[PathBuf]) -> Vec<PathBuf> {
    let package = |file: &PathBuf| {
        let is_package = |step: &&Path| step.parent().is_some_and(|outer| PACKAGE_FOLDERS.contains(&name_of(outer)));
        file.ancestors().find(is_package).map(Path::to_owned)
    };
    let mut folders: Vec<PathBuf> = printed.iter().chain(&process.mapped).filter_map(package).collect();
    if name_of(&process.program).starts_with("python") {
        // The program's real path lies outside a virtual environment.
        let word = host.arguments.first().map(PathBuf::from).unwrap_or_default();
        let searched = host.variable("PATH").filter(|_| word.components().count() == 1);
        let places = searched.map_or(vec![host.folder.clone()], |list| env::split_paths(&list).collect());
        folders.extend(package_folders(mentions::file(&word, &places)));
        // Its own extensions, such as `_ssl`, lie beside the modules in the traceback.
        let modules =
            printed.iter().flat_map(|file| file.ancestors()).filter(|step| name_of(step).starts_with("python3"));
        folders.extend(modules.map(|library| library.join("lib-dynload")));
    }
    folders.push(process.folder.clone());
    folders
}

/// Of the files that lack the library, those whose module the source names, or else the one that lacks the least.
fn likeliest(mut candidates: Vec<(PathBuf, usize)>, source: &str) -> Vec<PathBuf> {
    let words = mentions::identifiers(source);
    let is_named = |path: &Path| name_of(path).split('.').next().is_some_and(|module| words.contains(module));
    let is_in_named_package = |path: &Path| path.parent().is_some_and(is_named);
    // Another installed package may have a module of the same name.
    candidates.sort_by_cached_key(|(path, lacking)| {
        (!is_named(path), !is_in_named_package(path), name_of(path).starts_with("lib"), *lacking)
    });
    let Some((best, _)) = candidates.first().cloned() else { return Vec::new() };
    let is_kept = |path: &PathBuf| *path == best || is_named(path) && path.parent() == best.parent();
    candidates.into_iter().map(|(path, _)| path).filter(is_kept).collect()
}
