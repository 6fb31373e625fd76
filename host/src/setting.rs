//! Reads what decides the form of a fix on this machine: its installer, the user's rights, and the command's Python.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::process::{Resource as Rlimit, geteuid, getrlimit};
use whyfail_core::cure::{Conda, Installer, Observed, Privilege, Python, PythonInstaller, Resource, Setting};

use crate::installed;
use crate::probe::packages::environment::declarations;
use crate::probe::python::package_folders;
use crate::probe::read::{entries, field, name_of, text_of};
use crate::programs::{find_program, folders_in};

/// What these start runs in a container or on another machine, which this one says nothing of.
const REMOTE_LAUNCHERS: &[&str] = &[
    "docker",
    "docker-compose",
    "podman",
    "buildah",
    "nerdctl",
    "kubectl",
    "ssh",
    "pdsh",
    "clush",
    "srun",
    "sbatch",
    "singularity",
    "apptainer",
    "enroot",
    "chroot",
    "flatpak",
];

/// Each with the bytes in `ulimit`'s unit.
pub(crate) const LIMITS: [(Resource, Rlimit, u64); 7] = [
    (Resource::OpenFiles, Rlimit::Nofile, 1),
    (Resource::Processes, Rlimit::Nproc, 1),
    (Resource::AddressSpace, Rlimit::As, 1024),
    (Resource::Stack, Rlimit::Stack, 1024),
    (Resource::LockedMemory, Rlimit::Memlock, 1024),
    (Resource::FileSize, Rlimit::Fsize, 1024),
    (Resource::Data, Rlimit::Data, 1024),
];

/// The setting in which `command` runs. `python` is the interpreter that it was seen to start, if any.
///
/// The result is not [`observed`](Setting::observed) if the command runs its work elsewhere, as `docker` and `ssh` do.
pub fn setting(command: &[OsString], python: Option<&Path>) -> Setting {
    let mut setting = Setting::default();
    setting.command = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    if runs_elsewhere(&setting.command) {
        return setting;
    }
    setting.installer = installer();
    let os = text_of("/etc/os-release");
    let os_field = |key: &str| Some(os.lines().find_map(|line| line.strip_prefix(key))?.trim_matches('"').to_owned());
    setting.distribution = os_field("NAME=").map(|name| name.trim_end_matches(" GNU/Linux").to_owned());
    setting.release = os_field("VERSION_ID=");
    setting.privilege = Some(match (geteuid().is_root(), has("sudo")) {
        (true, _) => Privilege::Root,
        (false, true) => Privilege::Sudo,
        (false, false) => Privilege::Unprivileged,
    });

    let typed = command.first().and_then(|word| find_program(word)).filter(|it| name_of(it).starts_with("python"));
    let interpreter = python.filter(|it| it.is_file()).map(Path::to_owned).or(typed).or_else(default_python);
    let interpreter = interpreter.and_then(|path| std::path::absolute(path).ok());
    let prefix = interpreter.as_deref().and_then(|path| path.parent()?.parent());
    setting.python = interpreter.as_deref().zip(prefix).map(|(interpreter, prefix)| read_python(interpreter, prefix));
    let mut prefixes = prefix.map(Path::to_owned).into_iter().chain(env::var_os("CONDA_PREFIX").map(PathBuf::from));
    setting.conda = prefixes.find(|prefix| prefix.join("conda-meta").is_dir()).and_then(|found| {
        // An active environment's packages are not those of a Python outside it.
        read_conda(&found, Some(&*found) == prefix)
    });
    let mut observed = observe();
    // dpkg answers at once, and for the other installers most needs are capabilities, which a list of names cannot settle.
    if setting.installer == Some(Installer::Apt) && !command.is_empty() {
        observed.packages = installed::system(Installer::Apt).into_iter().flatten().filter_map(native_name).collect();
    }
    setting.observed = Some(observed);
    setting
}

/// The setting of this machine, with the Python environment that the first of `paths` is or lies in.
pub fn setting_of_files(paths: &[PathBuf]) -> Setting {
    let path = paths.first().and_then(|path| std::path::absolute(path).ok()).unwrap_or_default();
    let is_environment = |folder: &&Path| folder.join("pyvenv.cfg").is_file() || folder.join("conda-meta").is_dir();
    setting(&[], path.ancestors().find(is_environment).map(|prefix| prefix.join("bin/python")).as_deref())
}

/// dpkg adds the architecture to some names. A 32-bit package does not stand for the system's own.
fn native_name((name, _version): (String, String)) -> Option<String> {
    let (name, architecture) = name.split_once(':').unwrap_or((&name, ""));
    (!["i386", "armhf"].contains(&architecture)).then(|| name.to_owned())
}

fn runs_elsewhere(command: &[String]) -> bool {
    let is_script = command.get(1).is_some_and(|option| option.starts_with('-') && option.ends_with('c'));
    let script = command.get(2).filter(|_| is_script && command[0].ends_with("sh"));
    let words = command.iter().map(String::as_str).filter(|word| !word.contains(' '));
    let mut words = words.chain(script.into_iter().flat_map(|script| script.split_whitespace()));
    words.any(|word| REMOTE_LAUNCHERS.contains(&name_of(Path::new(word))))
}

fn has(program: &str) -> bool {
    find_program(program.as_ref()).is_some()
}

fn installer() -> Option<Installer> {
    // Debian also packages dnf, and Fedora apt, so the database of packages decides between the families.
    let is_debian = Path::new("/var/lib/dpkg/status").metadata().is_ok_and(|file| file.len() > 0);
    let known = [
        ("apt-get", Installer::Apt),
        ("dnf", Installer::Dnf),
        ("yum", Installer::Yum),
        ("zypper", Installer::Zypper),
        ("apk", Installer::Apk),
        ("pacman", Installer::Pacman),
    ];
    let mut own = known.into_iter().filter(|&(_, installer)| is_debian == (installer == Installer::Apt));
    own.find(|(program, _)| has(program)).map(|(_, installer)| installer)
}

fn default_python() -> Option<PathBuf> {
    find_program("python".as_ref()).or_else(|| find_program("python3".as_ref()))
}

fn read_python(interpreter: &Path, prefix: &Path) -> Python {
    let folders = package_folders(Some(interpreter.to_owned()));
    let names: BTreeSet<String> = installed::python(&folders).into_keys().collect();
    let is_venv = prefix.join("pyvenv.cfg").is_file();
    let mut libraries = ["lib", "lib64"].into_iter().flat_map(|lib| entries(prefix.join(lib)));

    let mut python = Python::default();
    python.interpreter = Some(as_typed(interpreter));
    python.is_externally_managed = !is_venv && libraries.any(|folder| folder.join("EXTERNALLY-MANAGED").is_file());
    python.installer = match (names.contains("pip"), has("uv")) {
        (true, _) => PythonInstaller::Pip,
        (false, true) => PythonInstaller::Uv,
        (false, false) => PythonInstaller::Ensurepip,
    };
    // A system's Python has several such folders, and pip chooses among them.
    python.site_packages = folders.first().filter(|_| folders.len() == 1).and_then(|it| it.to_str()).map(str::to_owned);
    python.installed = Some(names);
    let declared = declarations(&folders).flat_map(|(metadata, _)| metadata.dependencies());
    python.declared = declared.chain(installed::python(&folders_in("PYTHONPATH")).into_keys()).collect();
    python
}

/// The bare name if the shell finds that very file by it.
fn as_typed(program: &Path) -> String {
    let found = find_program(name_of(program).as_ref()).and_then(|path| std::path::absolute(path).ok());
    if found.as_deref() == Some(program) { name_of(program).to_owned() } else { program.to_string_lossy().into_owned() }
}

fn read_conda(prefix: &Path, holds_python: bool) -> Option<Conda> {
    let on_path = ["conda", "mamba", "micromamba"].into_iter().find(|program| has(program)).map(str::to_owned);
    let mut conda = Conda::default();
    conda.program = Some(on_path.or_else(|| ["CONDA_EXE", "MAMBA_EXE"].iter().find_map(|name| env::var(name).ok()))?);
    conda.prefix = Some(prefix.to_str()?.to_owned());
    if holds_python {
        conda.installed = installed::conda(prefix).into_keys().collect();
    }
    Some(conda)
}

fn observe() -> Observed {
    let mut observed = Observed::default();
    let text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    observed.variables = env::vars_os().filter_map(text).collect();
    for (resource, rlimit, unit) in LIMITS {
        let limit = getrlimit(rlimit);
        observed.limits.insert(resource, (limit.current.map(|it| it / unit), limit.maximum.map(|it| it / unit)));
    }
    observed.may_raise_hard_limits = may_raise_hard_limits();
    observed
}

/// The capability counts only in the first user namespace, which maps every id.
fn may_raise_hard_limits() -> bool {
    const CAP_SYS_RESOURCE: u64 = 1 << 24;
    let status = text_of("/proc/self/status");
    let mask = field(&status, "CapEff").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    mask.is_some_and(|mask| mask & CAP_SYS_RESOURCE != 0)
        && text_of("/proc/self/uid_map").contains(&u32::MAX.to_string())
}
