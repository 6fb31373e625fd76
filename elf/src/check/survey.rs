//! Which files of an install are loaded, and which of their faults matter.
//!
//! Working installs hold plug-ins that lack their libraries, and variants for other CPUs, GPUs and Pythons. A fault
//! counts only where something shows that the file is needed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use whyfail_core::Version;

use super::install::comes_with_driver;
use super::load::{LoadContext, LoadResult, Role};
use crate::format::{Damage, EMPTY};
use crate::fs::FileSystem;
use crate::loader::fault::Fault;
use crate::loader::files::OpenError;
use crate::loader::late::{StaticTls, needs_static_tls};
use crate::loader::process::Object;
use crate::paths::{is_addon, name_of};
use crate::python::series_of_module;

pub struct Verdict<'a> {
    pub outcome: LoadResult<'a>,
    pub package: &'a str,
    /// False for an optional file, whose faults are only mentioned.
    pub counts: bool,
}

/// Loads the interpreter, and makes it the host of what is opened later.
pub fn start_python<'a>(context: &mut LoadContext<'a>) -> Option<Verdict<'a>> {
    let interpreter = context.install.interpreter.as_ref()?;
    // A venv's interpreter stays behind when the venv is carried elsewhere.
    let is_carried = context.files.fs.canonicalize(interpreter).is_ok_and(|real| real.starts_with(context.carried));
    let is_wrapper = matches!(context.files.open(interpreter), Err(OpenError::Damaged(Damage::Other(_))));
    if is_wrapper || context.system.local().is_none() && !is_carried {
        return None;
    }
    let outcome = context.load(interpreter);
    context.python.clone_from(&outcome.process);
    Some(Verdict { outcome, package: "python", counts: true })
}

/// The verdicts for the install's files under `within`. `is_strict` makes every missing version count.
pub fn survey<'a>(context: &LoadContext<'a>, within: &Path, is_strict: bool) -> Vec<Verdict<'a>> {
    let install = context.install;
    let (mut verdicts, mut reached) = (Vec::new(), BTreeSet::new());
    // For each loaded file, the packages that failed while loading it, and None if one did not fail.
    let mut users: HashMap<_, BTreeSet<Option<&str>>> = HashMap::new();
    for (role, path, package) in in_order(context, within) {
        // A library that another file asks for is judged there, with that file's search paths.
        if role == Role::Library && reached.contains(&name_of(path)) {
            continue;
        }
        let mut outcome = context.load(path);
        if let Some(fault) = other_python(context, path) {
            (outcome.faults, outcome.process) = (vec![fault], None);
        }
        for object in outcome.process.iter().flat_map(|process| &process.objects) {
            if let Some(binary) = object.binary() {
                reached.extend(object.names.iter().cloned());
                users.entry(Rc::as_ptr(binary)).or_default().insert((!outcome.faults.is_empty()).then_some(package));
            }
        }
        verdicts.push(Verdict { counts: outcome.faults.is_empty(), outcome, package });
    }
    for (name, package) in install.packages.iter().filter(|(_, package)| !package.is_pure) {
        let works = |path: &PathBuf| {
            context.files.open(path).is_ok_and(|file| {
                users.get(&Rc::as_ptr(&file)).is_some_and(|users| users.iter().any(|&failed| failed != Some(name)))
            })
        };
        let own = verdicts.iter_mut().filter(|verdict| verdict.package == name).collect();
        count_all(failed_main_files(own, install.is_python, package.files.iter().any(works)));
    }
    if !install.is_python {
        count_addons(&mut verdicts);
    }
    verdicts
        .iter_mut()
        .filter(|verdict| !verdict.counts)
        .for_each(|verdict| decide_if_needed(context, verdict, is_strict));
    share_static_tls(context.files.fs, &mut verdicts);
    verdicts
}

/// An addon is needed, unless it is for another C library or a GPU, or a variant with its name loads.
fn count_addons(verdicts: &mut [Verdict]) {
    let module = |verdict: &Verdict| name_of(&verdict.outcome.path).split('.').next().map(str::to_owned);
    let (working, failed): (Vec<_>, Vec<_>) = verdicts
        .iter_mut()
        .filter(|verdict| is_addon(&verdict.outcome.path))
        .partition(|verdict| verdict.outcome.faults.is_empty());
    let working: BTreeSet<_> = working.into_iter().map(|verdict| module(verdict)).collect();
    for verdict in failed {
        let LoadResult { process: Some(process), first, faults, .. } = &verdict.outcome else { continue };
        let mut needed =
            process.objects.get(*first).and_then(Object::elf).into_iter().flat_map(|elf| &elf.dynamic.needed);
        let is_other_libc =
            |name: &String| name.starts_with("libc.") && (name == "libc.so.6") == process.search.loader.is_musl;
        let is_optional =
            needed.any(is_other_libc) || faults.iter().any(lacks_driver) || working.contains(&module(verdict));
        verdict.counts |= !is_optional;
    }
}

/// The extensions that a package always imports draw on one reserve, although each would fit alone.
fn share_static_tls(fs: &dyn FileSystem, verdicts: &mut [Verdict]) {
    let mut reserves: HashMap<&str, StaticTls> = HashMap::new();
    for Verdict { outcome, package, .. } in verdicts {
        if let Some(process) = &outcome.process
            && outcome.role == Role::Extension
            && outcome.faults.is_empty()
            && needs_static_tls(process, outcome.first)
            && is_imported_at_once(fs, &outcome.path)
        {
            outcome.faults = reserves.entry(*package).or_default().place(process, outcome.first);
        }
    }
}

/// GPU libraries are installed on machines without a GPU all the time.
fn lacks_driver(fault: &Fault) -> bool {
    matches!(fault, Fault::Missing { name, .. } if comes_with_driver(name))
}

/// A package's main files, if all of them fail. Those are its extensions, or a plain folder's programs. If it has
/// none of these, all of its files are.
fn failed_main_files<'v, 'a>(
    mut own: Vec<&'v mut Verdict<'a>>,
    is_python: bool,
    has_working_file: bool,
) -> Vec<&'v mut Verdict<'a>> {
    let main_role = if is_python { Role::Extension } else { Role::Program };
    let is_useless = if own.iter().any(|verdict| verdict.outcome.role == main_role) {
        own.retain(|verdict| verdict.outcome.role == main_role);
        own.iter().all(|verdict| !verdict.counts)
    } else {
        !has_working_file && !own.iter().any(|verdict| verdict.outcome.faults.iter().any(lacks_driver))
    };
    // Variants for another Python or processor are not the ones that were meant to load.
    let has_native = own.iter().any(|verdict| verdict.outcome.process.is_some());
    own.retain(|verdict| is_useless && (verdict.outcome.process.is_some() || !has_native));
    own
}

/// Makes the verdicts count. If one fault stops all of the files, a library that only some of them lack may still be
/// optional, and is not reported.
fn count_all(verdicts: Vec<&mut Verdict>) {
    let obstacles =
        |verdict: &&mut Verdict| verdict.outcome.faults.iter().map(Fault::obstacle).collect::<BTreeSet<_>>();
    let shared = verdicts.iter().map(obstacles).reduce(|one, other| &one & &other).unwrap_or_default();
    for verdict in verdicts {
        verdict.counts = true;
        if !shared.is_empty() {
            verdict.outcome.faults.retain(|fault| !is_missing(fault) || shared.contains(&fault.obstacle()));
        }
    }
}

fn is_missing(fault: &Fault) -> bool {
    matches!(fault, Fault::Missing { .. })
}

/// Programs, then extensions, then libraries, with those that others need last.
fn in_order<'a>(context: &LoadContext<'a>, within: &Path) -> Vec<(Role, &'a Path, &'a str)> {
    let (mut files, mut needed) = (Vec::new(), BTreeSet::new());
    for (name, package) in &context.install.packages {
        for path in
            package.files.iter().filter(|path| path.starts_with(within) && !path.iter().any(|step| step == "stubs"))
        {
            let opened = context.files.open(path);
            let is_stray = match &opened {
                Err(OpenError::Damaged(Damage::Other(content))) => {
                    let name = name_of(path);
                    let is_versioned = name.rsplit_once(".so.").is_some_and(|(_, end)| Version::parse(end).is_some());
                    !(name.ends_with(".so") || is_versioned) || *content == "a linker script"
                }
                _ => context.python.as_ref().is_some_and(|python| python.objects[0].path == *path),
            };
            let elf = opened.as_ref().ok().map(|binary| &binary.elf);
            needed.extend(elf.into_iter().flat_map(|elf| elf.dynamic.needed.iter().cloned()));
            if !is_stray {
                files.push((Role::of(path, elf), path.as_path(), name.as_str()));
            }
        }
    }
    files.sort_by_cached_key(|&(role, path, _)| {
        let name = name_of(path);
        (role, needed.contains(&name) || name.starts_with("libcudnn_"))
    });
    files
}

/// Python does not even see an extension that is named for another series.
fn other_python(context: &LoadContext, path: &Path) -> Option<Fault> {
    let running = context.install.python.as_deref()?.trim_end_matches('t');
    let built = series_of_module(&name_of(path))?;
    (built != running).then(|| Fault::OtherPython { path: path.to_owned(), built, running: running.to_owned() })
}

/// Decides whether a file's faults count even though other files of its package load.
fn decide_if_needed(context: &LoadContext, verdict: &mut Verdict, is_strict: bool) {
    let (install, LoadResult { path, role, process, faults, .. }) = (context.install, &mut verdict.outcome);
    let is_extension = *role == Role::Extension;
    let is_proof = |fault: &Fault| match fault {
        // A variant for musl or Android asks for `libc.so`, which beside glibc is a linker script.
        Fault::Damaged { path: damaged, .. } if damaged.ends_with("libc.so") => false,
        Fault::Damaged { damage: Damage::Other(content), path: damaged } => {
            damaged != path || is_extension && *content == EMPTY
        }
        Fault::Damaged { .. } | Fault::Mixed { .. } | Fault::Denied { .. } | Fault::Unmappable { .. } => true,
        Fault::Missing { name, .. } => is_extension && install.recorded.contains(name),
        _ => false,
    };
    let is_variant = |fault: &Fault| {
        let is_for_elsewhere = matches!(
            fault,
            Fault::Foreign { .. } | Fault::Level { .. } | Fault::Instructions { .. } | Fault::OtherPython { .. }
        );
        is_for_elsewhere || matches!(fault, Fault::Missing { .. } | Fault::Damaged { .. })
    };
    // A launcher may put the folder's own libraries on the search path.
    let is_own = |name: &str| install.libraries().iter().any(|own| own.ends_with(name));
    let awaits_launcher = |fault: &Fault| matches!(fault, Fault::Missing { name, .. } if is_own(name));
    let lacks_toolkit = |fault: &Fault| matches!(fault, Fault::Missing { name, .. } if !comes_with_driver(name));
    let is_needed = match role {
        Role::Program => !install.is_python && !faults.iter().all(awaits_launcher),
        Role::Extension => is_imported_at_once(context.files.fs, path),
        Role::Library => is_gpu_backend(verdict.package, path) && faults.iter().any(lacks_toolkit),
    };
    let lacks_version = faults.iter().any(|fault| matches!(fault, Fault::Version { .. }));
    verdict.counts = is_needed && process.is_some()
        || !faults.iter().any(is_variant) && (is_extension || is_strict && lacks_version);
    if !verdict.counts && faults.iter().any(is_proof) {
        verdict.counts = true;
        faults.retain(|fault| !is_missing(fault) || is_proof(fault));
    }
}

/// The plug-in that is the whole point of a package such as `onnxruntime-gpu`, which without it runs on the CPU.
fn is_gpu_backend(package: &str, library: &Path) -> bool {
    package.ends_with("-gpu") && name_of(library).ends_with("_cuda.so")
}

/// Whether the `__init__.py` of the top-level package imports the module outside any `if` or `try`.
fn is_imported_at_once(fs: &dyn FileSystem, extension: &Path) -> bool {
    let initialisers = extension.ancestors().skip(1).map(|folder| folder.join("__init__.py"));
    let Some(top) = initialisers.take_while(|path| fs.is_file(path)).last() else { return false };
    let name = name_of(extension);
    let module = name.split('.').next().unwrap_or_default();
    let code = fs.read_text(&top).unwrap_or_default();
    let mut imports = code.lines().filter(|line| line.starts_with("import ") || line.starts_with("from "));
    imports.any(|line| line.split([' ', '.', ',']).any(|word| word == module))
}
