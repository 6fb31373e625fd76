//! A program or library in a wheel.

use std::path::Path;

use crate::format::Elf;
use crate::paths::name_of;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Libc {
    Glibc,
    Musl,
}

pub struct Native<'a> {
    pub path: &'a Path,
    pub elf: &'a Elf,
    /// Python imports it.
    pub is_extension: bool,
}

impl Native<'_> {
    /// None for a file that needs no C library.
    pub fn libc(&self) -> Option<Libc> {
        let interpreter = self.elf.interpreter.iter().map(|path| name_of(Path::new(path)));
        interpreter.chain(self.elf.dynamic.needed.iter().cloned()).find_map(|name| Libc::of_library(&name))
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.path.ends_with(name) || self.elf.dynamic.soname.as_deref() == Some(name)
    }

    pub(super) fn needs(&self, other: &Self) -> bool {
        self.elf.dynamic.needed.iter().any(|name| other.answers_to(name))
    }
}

impl Libc {
    /// The C library that is, or has the loader, of this name.
    pub fn of_library(name: &str) -> Option<Self> {
        if name == "libc.so" || name.starts_with("libc.musl-") || name.starts_with("ld-musl-") {
            Some(Self::Musl)
        } else {
            (name == "libc.so.6" || name.starts_with("ld-linux") || name.starts_with("ld64.so.")).then_some(Self::Glibc)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Glibc => "glibc",
            Self::Musl => "musl",
        }
    }

    /// How the platform tags for it start.
    pub fn family(self) -> &'static str {
        match self {
            Self::Glibc => "manylinux",
            Self::Musl => "musllinux",
        }
    }
}
