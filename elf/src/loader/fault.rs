//! What would stop a file from loading, and its wording.
//!
//! `rules/facts/resolver.toml` reads these sentences back into facts, and bundles keep them, so a wording may be added
//! but never changed. Every path in them is quoted.
//! None of them may look like a message of the real loader.

use std::path::PathBuf;

use whyfail_core::Version;
use whyfail_core::bundle::quoted;

use super::system::numbered;
use crate::format::Damage;
use crate::paths::name_of;

/// What would stop a file from loading.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fault {
    /// The search does not find a library.
    Missing {
        /// The library's name or path, as it was asked for.
        name: String,
        /// The file that needs it.
        by: PathBuf,
        /// Where the loader looks, in words, with the folders [quoted](whyfail_core::bundle::quoted).
        searched: String,
        /// The folders among those places.
        folders: Vec<PathBuf>,
    },
    /// A file holds code for another architecture.
    Foreign {
        /// The file.
        path: PathBuf,
        /// Its architecture.
        arch: &'static str,
    },
    /// A program needs glibc, and the system has only musl.
    NoGlibc {
        /// The program.
        path: PathBuf,
        /// The loader that it asks for.
        interpreter: String,
    },
    /// A file is not usable ELF.
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        damage: Damage,
    },
    /// This user may not read a file.
    Denied {
        /// The file.
        path: PathBuf,
    },
    /// A file lies on a file system that is mounted `noexec`.
    Unmappable {
        /// The file.
        path: PathBuf,
    },
    /// A library lacks a symbol version.
    Version {
        /// The file that needs the version.
        by: PathBuf,
        /// The version, such as `GLIBC_2.34`.
        tag: String,
        /// The library that is loaded.
        library: Provider,
        /// A copy later in the search that has the version.
        hidden: Option<Box<Provider>>,
    },
    /// No loaded file defines a symbol.
    Symbol {
        /// The file that needs the symbol.
        by: PathBuf,
        /// The symbol's mangled name.
        name: String,
        /// Its version, if it has one.
        tag: Option<String>,
        /// A loaded library, and a copy of it later in the search that defines the symbol.
        hidden: Option<Box<(PathBuf, PathBuf)>>,
        /// Loaded symbols of the same function, built with the other ABI of `std::string`.
        other_abi_symbols: Vec<String>,
    },
    /// A file needs a higher x86-64 level than the CPU offers.
    Level {
        /// The file.
        path: PathBuf,
        /// The level that it declares, from 2 to 4.
        level: u8,
    },
    /// A file's code uses extensions that the CPU lacks, where no run-time dispatch can guard them.
    Instructions {
        /// The file.
        path: PathBuf,
        /// The extensions as /proc/cpuinfo spells them, the newest first.
        flags: Vec<&'static str>,
        /// Whether they run as soon as the file is loaded or started. Otherwise the whole file was built for them.
        is_at_start: bool,
        /// The mnemonic and the address of one such instruction.
        example: (String, u64),
    },
    /// A library wants an executable stack, which glibc grants only when a program starts.
    ExecutableStack {
        /// The library.
        path: PathBuf,
    },
    /// A library wants more static TLS than is left of the loader's reserve.
    StaticTls {
        /// The library.
        path: PathBuf,
        /// How much it wants.
        bytes: u64,
    },
    /// An extension's name is for another Python.
    OtherPython {
        /// The extension.
        path: PathBuf,
        /// The series in its name, such as `3.10`.
        built: String,
        /// The series of the environment.
        running: String,
    },
    /// A wheel's platform tag asks for a newer glibc.
    Tagged {
        /// The wheel.
        wheel: PathBuf,
        /// The oldest glibc that its tags allow.
        glibc: Version,
    },
    /// A file in a wheel does not keep what one of the wheel's tags promises.
    BrokenTag {
        /// The file.
        path: PathBuf,
        /// The tag, such as `manylinux_2_28_x86_64` or `cp39-abi3`.
        tag: String,
        /// What the file does, as the end of "since it ...".
        reason: String,
    },
    /// The parts of one product come from different releases.
    Mixed {
        /// The product, such as cuDNN.
        product: &'static str,
        /// The part that differs from most of the others.
        stray: ProductPart,
        /// A part that it differs from.
        other: ProductPart,
    },
}

/// A library that is asked for a symbol version.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Provider {
    /// The library.
    pub path: PathBuf,
    /// Its newest version of the same family as the one that is needed.
    pub(crate) newest: Option<String>,
}

/// One library of a product that has several.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ProductPart {
    /// The library.
    pub path: PathBuf,
    /// Its release, if anything states it.
    pub release: Option<Version>,
}

impl Fault {
    /// The first line states the fault; the others are circumstances.
    pub(crate) fn lines(&self) -> Vec<String> {
        let (path, first) = match self {
            Self::Missing { name, by, .. } => (by, format!("needs {}, which the search does not find", quoted(name))),
            Self::Foreign { path, arch } => (path, format!("holds code for another architecture, {arch}")),
            Self::NoGlibc { path, interpreter } => {
                (path, format!("starts through {}, which a musl system lacks", quoted(interpreter)))
            }
            Self::Damaged { path, damage } => (path, format!("cannot be loaded as ELF, since it is {damage}")),
            Self::Denied { path } => (path, "is closed to this user by its permissions".into()),
            Self::Unmappable { path } => (path, "lies on a file system that is mounted noexec".into()),
            Self::Version { by, tag, library, .. } => {
                (by, format!("needs version {tag}, which is not defined by {}", quoted(&library.path)))
            }
            Self::Symbol { by, name, tag, .. } => {
                let version = tag.as_ref().map(|tag| format!(" of version {tag}")).unwrap_or_default();
                (by, format!("needs symbol {name}{version}, which nothing loaded defines"))
            }
            Self::Level { path, level } => {
                (path, format!("is marked as needing x86-64-v{level}, above this CPU's level"))
            }
            Self::Instructions { path, flags, is_at_start, example: (mnemonic, address) } => {
                let (flags, extent) = (flags.join(" "), if *is_at_start { "at its start" } else { "throughout" });
                (path, format!("has unguarded code for {flags}, {extent}, such as {mnemonic} at {address:#x}"))
            }
            Self::ExecutableStack { path } => (path, "wants an executable stack, too late for this glibc".into()),
            Self::StaticTls { path, bytes } => (path, format!("wants {bytes} bytes of static TLS, beyond the reserve")),
            Self::OtherPython { path, built, running } => {
                (path, format!("is named for Python {built}, in an environment of Python {running}"))
            }
            Self::Tagged { wheel, glibc } => (wheel, format!("is tagged as a wheel for GLIBC_{glibc} or later")),
            Self::BrokenTag { path, tag, reason } => {
                (path, format!("breaks the tag {}, since it {reason}", quoted(tag)))
            }
            Self::Mixed { product, stray, other } => {
                return vec![format!("mixed parts of {product} would load, {} with {}", stray.words(), other.words())];
            }
        };
        std::iter::once(format!("{} {first}", quoted(path))).chain(self.circumstances()).collect()
    }

    /// A short label, such as the missing library's name. It describes an optional file without making a rule fire.
    pub(crate) fn obstacle(&self) -> String {
        match self {
            Self::Missing { name, .. } | Self::Symbol { name, .. } => quoted(name),
            Self::Version { tag, .. } => tag.clone(),
            Self::Foreign { arch, .. } => (*arch).to_owned(),
            Self::Level { level, .. } => format!("x86-64-v{level}"),
            Self::Instructions { flags, .. } => flags.join(" "),
            Self::OtherPython { built, .. } => format!("Python {built}"),
            Self::Tagged { glibc, .. } => format!("glibc {glibc}"),
            Self::BrokenTag { tag, .. } => quoted(tag),
            Self::NoGlibc { .. } => "glibc".into(),
            Self::Mixed { product, .. } => (*product).to_owned(),
            Self::StaticTls { .. } => "TLS".into(),
            Self::ExecutableStack { .. } | Self::Unmappable { .. } | Self::Denied { .. } => "EACCES".into(),
            Self::Damaged { .. } => "ELF".into(),
        }
    }

    fn circumstances(&self) -> Vec<String> {
        let hides = |loaded: &PathBuf, hidden: &PathBuf| {
            format!("{} comes first and hides {}, which would serve", quoted(loaded), quoted(hidden))
        };
        match self {
            Self::Missing { name, searched, .. } if !searched.is_empty() => {
                vec![format!("the search for {} goes through {searched}", quoted(name))]
            }
            Self::Version { library, hidden, .. } => {
                let ceilings = std::iter::once(library).chain(hidden.as_deref()).filter_map(Provider::ceiling);
                ceilings.chain(hidden.iter().map(|hidden| hides(&library.path, &hidden.path))).collect()
            }
            Self::Symbol { hidden, other_abi_symbols, .. } => {
                let other_abi_symbols =
                    other_abi_symbols.iter().map(|twin| format!("a loaded library defines the similar symbol {twin}"));
                other_abi_symbols.chain(hidden.as_deref().map(|(loaded, hidden)| hides(loaded, hidden))).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Provider {
    fn ceiling(&self) -> Option<String> {
        let newest = self.newest.as_ref().filter(|tag| numbered(tag).is_some())?;
        Some(format!("{} defines versions up to {newest}", quoted(&self.path)))
    }
}

impl ProductPart {
    fn words(&self) -> String {
        let release = self.release.as_ref().map(|release| format!(" of release {release}")).unwrap_or_default();
        format!("{}{release} from {}", quoted(name_of(&self.path)), quoted(self.path.parent().unwrap_or(&self.path)))
    }
}
