//! The ways in which a file can break a tag, and their wording, which `rules/wheel/` reads.

use std::fmt;
use std::path::Path;

use whyfail_core::Version;
use whyfail_core::bundle::quoted;

use super::native::Libc;
use crate::loader::fault::Fault;
use crate::loader::link::some_symbols;

/// It prints as the end of "since it ...".
pub enum Breach<'a> {
    Architecture(&'a str),
    Libc(Libc),
    /// It is native code, in a wheel for any platform.
    Native {
        arch: &'a str,
        is_extension: bool,
    },
    /// It needs this x86-64 level.
    Level(u8),
    /// Its code uses these extensions where nothing guards them.
    Extensions(Vec<&'a str>),
    /// It needs a symbol version that is newer than the `ceiling`, or of a kind that the policy does not allow.
    Version {
        tag: &'a str,
        library: &'a str,
        ceiling: Option<String>,
        symbols: Vec<&'a [u8]>,
    },
    /// It uses symbols that only some distributions' copies of an allowed library export.
    Unportable {
        library: &'a str,
        symbols: Vec<&'a [u8]>,
    },
    NotVendored(&'a str),
    /// Its name has this suffix, under which the tag's Python does not look for a module.
    Suffix(String),
    /// It uses these symbols of Python, which are not in the stable ABI.
    Unstable(Vec<&'a [u8]>),
    /// It uses these symbols, which joined the stable ABI later than the tag says.
    LaterAbi {
        python: Version,
        symbols: Vec<&'a [u8]>,
    },
}

impl Breach<'_> {
    pub fn of(self, path: &Path, tag: &str) -> Fault {
        Fault::BrokenTag { path: path.to_owned(), tag: tag.to_owned(), reason: self.to_string() }
    }
}

impl fmt::Display for Breach<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Architecture(arch) => write!(f, "was compiled for {arch}"),
            Self::Libc(libc) => write!(f, "was linked with {}", libc.name()),
            Self::Native { arch, is_extension: true } => write!(f, "is an extension module for {arch}"),
            Self::Native { arch, .. } => write!(f, "is a program or library for {arch}"),
            Self::Level(level) => write!(f, "is marked for x86-64-v{level}"),
            Self::Extensions(names) => write!(f, "has unguarded use of {}", names.join(", ")),
            Self::Version { tag, library, ceiling, symbols } => {
                write!(f, "asks {} for {}", quoted(library), quoted(tag))?;
                ceiling.iter().try_for_each(|ceiling| write!(f, ", above {ceiling}"))?;
                if symbols.is_empty() { Ok(()) } else { write!(f, ", to get {}", some_symbols(symbols)) }
            }
            Self::Unportable { library, symbols } => {
                write!(f, "takes from {} what some systems lack: {}", quoted(library), some_symbols(symbols))
            }
            Self::NotVendored(library) => write!(f, "needs {} from outside the wheel", quoted(library)),
            Self::Suffix(suffix) => write!(f, "is named only for {}", quoted(suffix)),
            Self::Unstable(symbols) => write!(f, "leaves the stable ABI to get {}", some_symbols(symbols)),
            Self::LaterAbi { python, symbols } => {
                write!(f, "needs the stable ABI of Python {python} to get {}", some_symbols(symbols))
            }
        }
    }
}
