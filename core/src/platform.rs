//! What an input says of the system that programs would have to run on.

use crate::Version;
use crate::analysis::Diagnosis;
use crate::cpu::extension::Extension;
use crate::cpu::flags::Flags;
use crate::facts::cpu::CpuFlags;
use crate::facts::loader::{Glibc, Os, ProvidedVersion};

/// A system, as far as an input shows it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Platform {
    /// The distribution and its release, such as `Ubuntu 22.04`.
    pub os: Option<String>,
    /// The release of its glibc.
    pub glibc: Option<Version>,
    /// The newest `GLIBCXX_` version of its libstdc++.
    pub glibcxx: Option<Version>,
    /// The newest `CXXABI_` version of its libstdc++.
    pub cxxabi: Option<Version>,
    /// Whether it shows signs of musl.
    pub is_musl: bool,
    /// The architecture, as `uname -m` prints it.
    pub arch: Option<String>,
    /// The highest x86-64 level that its CPU offers, from 1 to 4.
    pub cpu_level: Option<u8>,
    /// Its CPU's flags, if they settle that level.
    pub cpu_flags: Vec<String>,
}

impl Diagnosis<'_> {
    /// The system that the inputs describe. Where they disagree, the oldest glibc and otherwise the first mention counts.
    pub fn platform(&self) -> Platform {
        let facts = &self.facts;
        let newest = |family: &str| {
            let provided = facts.of::<ProvidedVersion>().filter(|(it, _)| it.whole && it.family == family);
            provided.map(|(it, _)| it.version).max()
        };
        let cpu = facts.of::<CpuFlags>().find_map(|(it, _)| Some((level(Flags(&it.flags))?, it.flags)));
        let (cpu_level, cpu_flags) = cpu.unzip();
        Platform {
            os: facts.of::<Os>().find_map(|(os, _)| Some(format!("{} {}", os.name, os.release?))),
            glibc: facts.of::<Glibc>().map(|(it, _)| it.version).min().or_else(|| newest("GLIBC")),
            glibcxx: newest("GLIBCXX"),
            cxxabi: newest("CXXABI"),
            is_musl: !facts.named("Musl").is_empty(),
            arch: facts.named("Machine").iter().find_map(|fact| Some(fact.field("arch")?.to_string())),
            cpu_level,
            cpu_flags: cpu_flags.unwrap_or_default(),
        }
    }
}

/// None if the flags were cut short before they settle it.
fn level(flags: Flags) -> Option<u8> {
    for level in 1..4 {
        if !flags.has(Extension::named(&format!("x86-64-v{}", level + 1))?)? {
            return Some(level);
        }
    }
    Some(4)
}
