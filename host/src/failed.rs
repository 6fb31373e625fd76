//! What a failed run leaves to examine: its processes that failed, and what it printed.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString, c_int};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::{env, fs};

use whyfail_core::report::EndingKind;
use whyfail_core::{Catalogue, ProbeGroup, Report};
use whyfail_elf::FailedProcess;

use crate::environ::variable_in;
use crate::maps::Maps;
use crate::this_system::loader_environment;

/// Each wrapper around the culprit fails after it, and so may a few commands that clean up.
const MAX_KEPT: usize = 16;

/// A process that ended badly. Its arguments and variables may hold secrets, and are never written down.
pub struct ExitedProcess {
    program: PathBuf,
    pub folder: PathBuf,
    pub arguments: Vec<OsString>,
    /// As `waitpid` gives it.
    status: c_int,
    variables: Vec<u8>,
    mapped: Vec<PathBuf>,
}

/// The latest failures of a run, the last one first.
#[derive(Default)]
pub struct Failures(VecDeque<ExitedProcess>);

/// What is known of a failed run before any probe has looked.
pub struct FailedRun {
    /// The command's own program.
    pub program: Option<PathBuf>,
    pub exit_code: i32,
    /// The last one first.
    pub failures: Vec<ExitedProcess>,
    pub output: String,
    /// The exception that ended the run, if one did.
    pub exception: Option<String>,
    /// The lines of the output which show that something did not load.
    pub errors: String,
    /// The libraries that were not found, weak leads included.
    pub libraries: Vec<String>,
    /// A Python package and its compiled module, which failed to import without the loader's message being shown.
    pub extension: Option<(String, String)>,
    /// The programs that were not found.
    pub tools: Vec<String>,
}

impl Failures {
    /// Call it while the process is stopped at its exit.
    pub fn note(&mut self, pid: i32, status: c_int) {
        let Some(failed) = ExitedProcess::read(pid, status) else { return };
        self.0.retain(|earlier| earlier.arguments != failed.arguments);
        self.0.push_front(failed);
        self.0.truncate(MAX_KEPT);
    }
}

impl ExitedProcess {
    fn read(pid: i32, status: c_int) -> Option<Self> {
        let own = PathBuf::from(format!("/proc/{pid}"));
        let arguments = fs::read(own.join("cmdline")).ok()?;
        Some(Self {
            program: own.join("exe").read_link().ok()?,
            folder: own.join("cwd").read_link().ok()?,
            arguments: arguments.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).into()).collect(),
            status,
            variables: fs::read(own.join("environ")).ok()?,
            mapped: Maps::of(pid).ok()?.files().into_iter().map(PathBuf::from).collect(),
        })
    }

    /// What can be assumed of a program that was not traced.
    fn assumed(program: PathBuf) -> Self {
        let pairs = env::vars_os().map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat());
        Self {
            arguments: vec![program.clone().into()],
            program: program.canonicalize().unwrap_or(program),
            folder: env::current_dir().unwrap_or_default(),
            status: 0,
            variables: pairs.flatten().collect(),
            mapped: Vec::new(),
        }
    }

    /// The value with which it was started.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        variable_in(&self.variables, name)
    }

    pub fn exit_code(&self) -> Option<i32> {
        if libc::WIFEXITED(self.status) { Some(libc::WEXITSTATUS(self.status)) } else { None }
    }

    pub fn has_crashed(&self) -> bool {
        // A crash handler, such as the JVM's, ends with an abort.
        libc::WIFSIGNALED(self.status)
            && [libc::SIGBUS, libc::SIGSEGV, libc::SIGABRT].contains(&libc::WTERMSIG(self.status))
    }

    pub fn process(&self) -> FailedProcess {
        let value = |name| self.variable(name).unwrap_or_default().into_vec();
        let mut process = FailedProcess::default();
        process.program.clone_from(&self.program);
        process.folder.clone_from(&self.folder);
        process.mapped.clone_from(&self.mapped);
        process.environment = loader_environment();
        process.environment.library_path = value("LD_LIBRARY_PATH");
        process.environment.preload = value("LD_PRELOAD");
        process
    }
}

impl FailedRun {
    pub fn new(program: Option<PathBuf>, exit_code: i32, failures: Failures, output: String) -> Self {
        let mut failures = Vec::from(failures.0);
        if failures.is_empty() {
            failures.extend(program.clone().map(ExitedProcess::assumed));
        }
        Self {
            program,
            exit_code,
            failures,
            output,
            exception: None,
            errors: String::new(),
            libraries: Vec::new(),
            extension: None,
            tools: Vec::new(),
        }
    }

    /// Takes the errors from the first diagnosis of the output.
    pub fn with_errors(mut self, first: &Report, catalogue: &Catalogue) -> Self {
        let exception = first.ending.as_ref().filter(|ending| ending.kind == EndingKind::Exception);
        self.exception = exception.map(|ending| ending.text.clone());
        let is_about_loading =
            |id: &str| catalogue.entry(id, first.lang).is_some_and(|it| it.probes.contains(&ProbeGroup::Resolver));
        let named = |name: &str| -> Vec<String> {
            let values = first.findings.iter().filter_map(|finding| finding.values.get(name));
            values.flat_map(|value| value.items()).take(MAX_KEPT).cloned().collect()
        };
        (self.libraries, self.tools) = (named("libraries"), named("tools"));
        self.extension = first.findings.iter().find_map(|finding| {
            let value = |name: &str| finding.values.get(name)?.items().first().cloned();
            value("package").zip(value("hidden_module"))
        });
        for finding in first.findings.iter().filter(|finding| is_about_loading(&finding.id)) {
            let symptoms = finding.explains.iter().flat_map(|symptom| &symptom.evidence);
            let lines = finding.evidence.iter().chain(symptoms).filter(|_| !finding.minor);
            self.errors.extend(lines.map(|line| format!("{}\n", line.text)));
        }
        self
    }

    /// The folders that a relative path in the output may start from.
    pub fn folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in self.failures.iter().map(|failed| failed.folder.clone()).chain(env::current_dir()) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }
}
