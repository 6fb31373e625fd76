//! Works out what happens when one file is started or opened.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use whyfail_core::Version;

use super::install::Install;
use super::{cuda, instructions};
use crate::format::{Elf, Import};
use crate::fs::FileSystem;
use crate::loader::fault::Fault;
use crate::loader::files::{Binary, Files, OpenError};
use crate::loader::late;
use crate::loader::link::{Linker, defines};
use crate::loader::local::Loader;
use crate::loader::process::Process;
use crate::loader::search::Search;
use crate::loader::system::{Libraries, System};
use crate::paths::{MAX_LINKS, is_addon, name_of};

/// What Python and Node.js have loaded before they import anything.
const HOST_LIBRARIES: &[&str] = &["libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "libutil.so.1"];
/// 64-bit machines, and the 32-bit programs that they can run.
const SIBLINGS: &[(&str, &str)] = &[("x86_64", "i386"), ("aarch64", "arm")];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Program,
    /// Python imports it, so whatever it needs must come from Python or the installed packages.
    Extension,
    /// Some program opens it, and may supply symbols.
    Library,
}

pub struct LoadResult<'a> {
    pub path: PathBuf,
    pub role: Role,
    /// None if the file itself is unusable.
    pub process: Option<Process<'a>>,
    /// The first object that was not loaded before.
    pub first: usize,
    pub faults: Vec<Fault>,
    /// Symbols that a library leaves to the program that loads it.
    pub left_to_host: Vec<String>,
}

pub struct LoadContext<'a> {
    pub system: &'a System,
    pub files: &'a Files<'a>,
    pub install: &'a Install<'a>,
    /// The folder that would be carried to another machine.
    pub carried: &'a Path,
    /// The interpreter's process, into which extensions are loaded.
    pub python: Option<Process<'a>>,
    pub linker: Linker,
}

impl LoadResult<'_> {
    pub fn without_process(path: &Path, role: Role, faults: Vec<Fault>) -> Self {
        Self { path: path.to_owned(), role, process: None, first: 0, faults, left_to_host: Vec::new() }
    }
}

impl Role {
    pub fn of(path: &Path, elf: Option<&Elf>) -> Self {
        let name = name_of(path);
        let is_extension = |elf: &Elf| {
            let module = name.split('.').next().unwrap_or_default();
            // PyTorch's operator libraries have no entry point, but only Python opens them.
            elf.symbols.address(&format!("PyInit_{module}")).is_some()
                || elf.dynamic.needed.iter().any(|name| name == "libc10.so") && !name.starts_with("lib")
        };
        match elf {
            // Some libraries, such as libc, can also be run.
            Some(elf) if elf.is_program || elf.interpreter.is_some() && elf.dynamic.soname.is_none() => Self::Program,
            _ if name.contains(".cpython-") || name.ends_with(".abi3.so") || elf.is_some_and(is_extension) => {
                Self::Extension
            }
            _ => Self::Library,
        }
    }
}

impl<'a> LoadContext<'a> {
    pub fn load(&self, path: &Path) -> LoadResult<'a> {
        let opened = self.files.open(path);
        let role = Role::of(path, opened.as_ref().ok().map(|binary| &binary.elf));
        let mut outcome = LoadResult::without_process(path, role, Vec::new());
        let started = match opened {
            Ok(binary) => self.start(path, binary, role),
            Err(OpenError::Damaged(damage)) => Err(Fault::Damaged { path: path.to_owned(), damage }),
            Err(OpenError::Denied) => Err(Fault::Denied { path: path.to_owned() }),
            Err(OpenError::Absent) => Err(missing(&link_end(self.files.fs, path), path)),
        };
        match started {
            Ok((process, first)) => self.finish(&mut outcome, process, first),
            Err(fault) => outcome.faults.push(fault),
        }
        outcome
    }

    fn start(&self, path: &Path, binary: Rc<Binary>, role: Role) -> Result<(Process<'a>, usize), Fault> {
        let python = self.python.as_ref().filter(|_| role != Role::Program);
        let loader = match python {
            Some(python) if python.search.arch == binary.elf.arch => python.search.loader.clone(),
            Some(_) => return Err(Fault::Foreign { path: path.to_owned(), arch: binary.elf.arch }),
            None => self.loader(path, &binary.elf, role)?,
        };
        let mut search = Search::new(self.system, self.files, loader, binary.elf.arch);
        search.carried = Some(self.carried);
        search.overlay = self.install.deb.as_ref().map(|deb| &deb.overlay);
        let mut process = python.cloned().unwrap_or_else(|| Process::new(search));
        if role == Role::Program {
            process.surroundings = self.install.deb.as_ref().map(|deb| deb as _);
            // The kernel tells the loader the program's real path, and `$ORIGIN` follows that.
            process.start(Some((&self.files.fs.real_path(path), binary)));
            return Ok((process, 0));
        }
        if python.is_none() {
            process.start(None);
            if role == Role::Extension || is_addon(path) {
                for name in HOST_LIBRARIES {
                    process.try_load(name, None);
                }
            }
            process.settle();
        }
        process.faults.clear();
        process.surroundings = Some(self.install);
        let first = process.objects.len();
        process.open(path, binary);
        Ok((process, first))
    }

    fn loader(&self, path: &Path, elf: &Elf, role: Role) -> Result<Rc<Loader>, Fault> {
        let foreign = || Fault::Foreign { path: path.to_owned(), arch: elf.arch };
        let machine = self.system.arch.as_deref().unwrap_or(elf.arch);
        let is_static = role == Role::Program && elf.interpreter.is_none();
        let may_be_sibling = SIBLINGS.contains(&(machine, elf.arch)) && (is_static || self.system.local().is_some());
        if elf.arch != machine && !may_be_sibling {
            return Err(foreign());
        }
        let interpreter = elf.interpreter.as_deref().filter(|_| role == Role::Program).map(Path::new);
        let is_for_musl = interpreter.is_some_and(|path| name_of(path).starts_with("ld-musl"));
        let loader = match (&self.system.libraries, interpreter) {
            _ if is_static => Some(Rc::default()),
            (Libraries::Local(local), None) => local.usual_loader(self.files, elf.arch),
            (Libraries::Local(local), Some(path)) => {
                self.files.open(path).ok().map(|_| local.loader(self.files.fs, path, elf.arch))
            }
            (Libraries::Listed { offers, .. }, _) => {
                let is_offered = |path| offers.contains_key(&name_of(path)) || self.system.may_offer(&name_of(path));
                let is_musl = interpreter.map_or(self.system.is_musl, |_| is_for_musl);
                let asserts_versions = self.system.glibc_is_at_least(&Version::from([2, 37])) == Some(false);
                let loader = Loader { is_musl, asserts_versions, lib: "lib64".into(), ..Loader::default() };
                interpreter.is_none_or(is_offered).then(|| Rc::new(loader))
            }
        };
        loader.ok_or_else(|| match interpreter {
            Some(interpreter) if elf.arch == machine && self.system.is_musl && !is_for_musl => {
                Fault::NoGlibc { path: path.to_owned(), interpreter: interpreter.display().to_string() }
            }
            Some(interpreter) if elf.arch == machine => missing(interpreter, path),
            _ => foreign(),
        })
    }

    fn finish(&self, outcome: &mut LoadResult<'a>, mut process: Process<'a>, first: usize) {
        cuda::open_cudnn_parts(&mut process, first);
        let is_opened = outcome.role != Role::Program;
        let mut is_supplied = |import: Import| {
            // A package may load any of its libraries with `RTLD_GLOBAL`. That cannot supply a versioned symbol.
            let is_installed = |path: &PathBuf| self.files.open(path).is_ok_and(|file| defines(&file.elf, import));
            is_opened
                && import.version.is_none()
                && (import.is_python_api() && self.python.is_none()
                    || self.install.libraries().iter().any(is_installed))
        };
        let linked = self.linker.faults(&process, first, &mut is_supplied);
        outcome.faults = cuda::mixes(&process).into_iter().chain(process.faults.iter().cloned()).collect();
        for fault in linked {
            match fault {
                Fault::Symbol { name, tag: None, hidden: None, other_abi_symbols, .. }
                    if outcome.role == Role::Library && other_abi_symbols.is_empty() =>
                {
                    outcome.left_to_host.push(name);
                }
                fault => outcome.faults.push(fault),
            }
        }
        outcome.faults.extend(instructions::faults(self.install, &process, first));
        if outcome.role == Role::Extension || is_addon(&outcome.path) {
            outcome.faults.extend(late::faults(&process, first));
        }
        (outcome.process, outcome.first) = (Some(process), first);
    }
}

fn missing(path: &Path, by: &Path) -> Fault {
    Fault::Missing { name: path.display().to_string(), by: by.to_owned(), searched: String::new(), folders: Vec::new() }
}

/// Where a chain of links leads, whether or not anything is there.
fn link_end(fs: &dyn FileSystem, path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(fs.read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}
