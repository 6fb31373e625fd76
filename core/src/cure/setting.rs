//! Where a fix will be typed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// What decides the form of a fix's commands. What is left unknown is taken from the input, unless it was `observed`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Setting {
    /// What installs the distribution's packages.
    pub installer: Option<Installer>,
    /// Such as `Debian` or `Ubuntu`.
    pub distribution: Option<String>,
    /// Such as `12` or `22.04`.
    pub release: Option<String>,
    /// Whether the user is root, or can become it.
    pub privilege: Option<Privilege>,
    /// The Python that the program runs in.
    pub python: Option<Python>,
    /// The conda environment that the program runs in.
    pub conda: Option<Conda>,
    /// The failure is in a step of a Dockerfile.
    pub is_dockerfile: bool,
    /// The host has no network, so packages must be carried in.
    pub is_closed: bool,
    /// Nobody answers an installer's questions.
    pub is_unattended: bool,
    /// The command that failed.
    pub command: Vec<String>,
    /// Set where the setting was read from the machine itself. The input then has no say in it.
    pub observed: Option<Observed>,
}

/// A distribution's installer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Installer {
    /// Debian, Ubuntu, UOS and Kylin for desktops.
    Apt,
    /// Fedora, RHEL 8 and later, openEuler, Anolis and Kylin for servers.
    Dnf,
    /// RHEL 7, CentOS 7 and Amazon Linux 2.
    Yum,
    /// SUSE.
    Zypper,
    /// Alpine.
    Apk,
    /// Arch Linux.
    Pacman,
}

/// How the user can act as root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Privilege {
    /// The user is root.
    Root,
    /// Through `sudo`.
    Sudo,
    /// There is no `sudo`.
    Unprivileged,
}

/// A Python environment.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Python {
    /// As it is typed; none for `python`.
    pub interpreter: Option<String>,
    /// What installs its packages.
    pub installer: PythonInstaller,
    /// The folder that packages are installed in.
    pub site_packages: Option<String>,
    /// The distribution manages it, and forbids other installers.
    pub is_externally_managed: bool,
    /// The [normalised names](super::normalised_name) of its packages, if they are known.
    pub installed: Option<BTreeSet<String>>,
    /// The normalised names of the packages that those require, and of those on `PYTHONPATH`. They too may be installed.
    pub declared: BTreeSet<String>,
}

/// What installs an interpreter's packages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PythonInstaller {
    /// Its own pip.
    #[default]
    Pip,
    /// uv, as the environment has no pip.
    Uv,
    /// There is neither, so pip is set up first.
    Ensurepip,
}

/// A conda environment.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conda {
    /// `conda`, `mamba` or `micromamba`, or a path to one; none for `conda`.
    pub program: Option<String>,
    /// The environment's folder; none for the active one.
    pub prefix: Option<String>,
    /// The names of the packages that conda installed there.
    pub installed: BTreeSet<String>,
}

/// What was read from the process that ran the command.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Observed {
    /// Its environment.
    pub variables: BTreeMap<String, String>,
    /// The names of the system packages that are installed.
    pub packages: BTreeSet<String>,
    /// Its soft and hard limits, in the unit of `ulimit`; none for unlimited.
    pub limits: BTreeMap<Resource, (Option<u64>, Option<u64>)>,
    /// It may raise a hard limit, as root may outside a container.
    pub may_raise_hard_limits: bool,
}

/// What a limit is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Resource {
    /// `ulimit -n`
    OpenFiles,
    /// `ulimit -v`, in KiB.
    AddressSpace,
    /// `ulimit -u`
    Processes,
    /// `ulimit -s`, in KiB.
    Stack,
    /// `ulimit -l`, in KiB.
    LockedMemory,
    /// `ulimit -f`, in KiB.
    FileSize,
    /// `ulimit -d`, in KiB.
    Data,
}

impl Resource {
    pub(super) fn option(self) -> char {
        match self {
            Self::OpenFiles => 'n',
            Self::AddressSpace => 'v',
            Self::Processes => 'u',
            Self::Stack => 's',
            Self::LockedMemory => 'l',
            Self::FileSize => 'f',
            Self::Data => 'd',
        }
    }
}

impl Setting {
    /// What stands before a command that needs root.
    pub(super) fn sudo(&self) -> &'static str {
        match self.privilege {
            None | Some(Privilege::Sudo) => "sudo ",
            Some(Privilege::Root | Privilege::Unprivileged) => "",
        }
    }

    /// The interpreter as a word of a command.
    pub(super) fn interpreter(&self) -> Option<String> {
        crate::shell::word(self.python.as_ref().and_then(|python| python.interpreter.as_deref()).unwrap_or("python"))
    }

    pub(super) fn asks_nothing(&self) -> bool {
        self.is_unattended || self.is_dockerfile
    }
}
