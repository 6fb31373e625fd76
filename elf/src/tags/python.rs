//! The Python and ABI tags: the names under which modules are sought, and the stable ABI.

use std::collections::{BTreeMap, BTreeSet};

use whyfail_core::Version;

use super::breach::Breach;
use super::native::Native;
use super::policy::stable_since;
use crate::loader::fault::Fault;
use crate::loader::link::defines;
use crate::paths::name_of;
use crate::python::WheelName;

/// How an extension's name spells the architectures.
const TRIPLETS: &[(&str, &str)] = &[
    ("x86_64", "x86_64"),
    ("i386", "i386"),
    ("aarch64", "aarch64"),
    ("arm", "arm"),
    ("powerpc64le", "ppc64le"),
    ("s390x", "s390x"),
    ("riscv64", "riscv64"),
    ("loongarch64", "loongarch64"),
];

/// The middle of a name such as `_core.cpython-312-x86_64-linux-gnu.so`, which ties a module to one interpreter.
struct Suffix {
    text: String,
    /// The ABI tag that it stands for, such as `cp312` or `pypy310_pp73`.
    abi: String,
    arch: Option<&'static str>,
}

impl Suffix {
    fn of(file: &Native) -> Option<Self> {
        let text = name_of(file.path).strip_suffix(".so")?.split_once('.')?.1.to_owned();
        let mut parts = text.split('-');
        let abi = match (parts.next()?, parts.next()?) {
            ("cpython", series) => format!("cp{series}"),
            (python, abi) if python.starts_with("pypy") => format!("{python}_{abi}"),
            _ => return None,
        };
        let arch = parts.next().and_then(|word| TRIPLETS.iter().find(|(own, _)| *own == word)).map(|&(_, arch)| arch);
        Some(Self { text, abi, arch })
    }

    fn suits(&self, python: &str, abi: &str) -> bool {
        match abi {
            // The tag names a series, and leaves the ABI's flags open.
            "none" => {
                self.abi.strip_prefix(python).is_some_and(|flags| !flags.starts_with(|c: char| c.is_ascii_digit()))
            }
            // Python 3.8 dropped the `m`, and lets a debug build import ordinary modules.
            _ => self.abi == abi || abi.strip_suffix('d') == Some(&self.abi),
        }
    }
}

/// The modules that the tags' Pythons would not find, since every variant of them is named for another.
pub fn misnamed(name: &WheelName, platform: &str, files: &[&Native]) -> Vec<Fault> {
    let mut modules: BTreeMap<String, Vec<(&Native, Option<Suffix>)>> = BTreeMap::new();
    for file in files.iter().filter(|file| file.is_extension) {
        let module = name_of(file.path).split('.').next().unwrap_or_default().to_owned();
        modules.entry(module).or_default().push((file, Suffix::of(file)));
    }
    let mut faults = Vec::new();
    for variants in modules.values() {
        let suffixes: Option<Vec<&Suffix>> = variants.iter().map(|(_, suffix)| suffix.as_ref()).collect();
        let (Some(suffixes), (file, _)) = (suffixes, &variants[0]) else { continue };
        let misses = |&(python, abi): &(&str, &str)| {
            let is_one_series =
                python.starts_with("cp") && abi == "none" || abi.starts_with("cp") || abi.starts_with("pypy");
            let is_any_series = abi.starts_with("abi3") || python.starts_with("py") && abi == "none";
            // A wheel for many Pythons may hold a variant for each.
            is_one_series && !suffixes.iter().any(|suffix| suffix.suits(python, abi))
                || is_any_series && suffixes.len() == 1
        };
        let mut pairs = name.pythons.iter().flat_map(|&python| name.abis.iter().map(move |&abi| (python, abi)));
        let is_foreign = suffixes.iter().all(|suffix| suffix.arch.is_some_and(|arch| arch != file.elf.arch));
        let broken = pairs.find(misses).map(|(python, abi)| format!("{python}-{abi}"));
        let broken = broken.or_else(|| is_foreign.then(|| platform.to_owned()));
        faults.extend(broken.map(|tag| Breach::Suffix(suffixes[0].text.clone()).of(file.path, &tag)));
    }
    faults
}

/// What the files use of Python beyond the stable ABI that the tags name. A symbol that only looks like Python's may
/// belong to a library of another package, so for a file that `needs_others`, it goes to `unsure`.
pub fn beyond_stable_abi(
    name: &WheelName,
    files: &[&Native],
    needs_others: &dyn Fn(&Native) -> bool,
    unsure: &mut BTreeSet<String>,
) -> Vec<Fault> {
    let series = |tag: &str| Version::parse(&format!("3.{}", tag.strip_prefix("cp3")?));
    let oldest = name.pythons.iter().filter_map(|tag| Some((series(tag)?, tag))).min();
    let (Some((oldest, python)), Some(abi)) = (oldest, name.abis.iter().find(|abi| abi.starts_with("abi3"))) else {
        return Vec::new();
    };
    let (tag, mut faults) = (format!("{python}-{abi}"), Vec::new());
    // A variant for one Python may use all of it.
    for file in files.iter().filter(|file| !file.elf.is_program && Suffix::of(file).is_none()) {
        let (mut unstable, mut later) = (Vec::new(), BTreeMap::<Version, Vec<&[u8]>>::new());
        for import in file.elf.symbols.imports(&file.elf.dynamic).filter(|import| import.is_python_api()) {
            match stable_since(import.name) {
                Some(since) if since > oldest => later.entry(since).or_default().push(import.name),
                None if !files.iter().any(|other| defines(other.elf, import)) => unstable.push(import.name),
                _ => {}
            }
        }
        if needs_others(file) {
            unsure.extend(unstable.iter().map(|symbol| String::from_utf8_lossy(symbol).into_owned()));
        } else if !unstable.is_empty() {
            faults.push(Breach::Unstable(unstable).of(file.path, &tag));
        }
        faults.extend(
            later.into_iter().rev().map(|(python, symbols)| Breach::LaterAbi { python, symbols }.of(file.path, &tag)),
        );
    }
    faults
}
