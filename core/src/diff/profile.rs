//! What a bundle says of its machine, as named values that can be compared.

use std::collections::{BTreeMap, BTreeSet};

use super::DifferenceKind::{self, *};
use super::same::is_system_folder;
use crate::bundle::{Bundle, ProbeStatus, Section};
use crate::cpu::extension::Extension;
use crate::cure::normalised_name;
use crate::facts::cpu::CpuFlags;
use crate::facts::loader::{LibraryFile, MissingLibrary};
use crate::facts::{Facts, cuda};
use crate::library::base;
use crate::verbatim::unquoted;
use crate::{Analysis, Catalogue, Version, engine};

/// The value of a thing that is only there or not.
pub(super) const PRESENT: &str = "yes";
pub(super) const SYSTEMS: &str = "the system's";
pub(super) const NOT_FOUND: &str = "not found";
pub(super) const UNLIMITED: &str = "unlimited";

/// The sections that hold logs, whose lines are no part of a machine's set-up.
const LOGS: &[&str] = &["kernel", "journal", "previous-boot", "core-dumps", "fabric-log", "output", "ending"];

/// What a bundle calls each limit, and its name here.
const LIMITS: &[(&str, &str)] = &[
    ("the size of a file", "file size"),
    ("the stack", "stack"),
    ("locked memory", "locked memory"),
    ("the address space", "address space"),
    ("the number of open files", "open files"),
    ("the number of threads", "threads"),
];

/// The values of one kind. `None` is for a thing that is known to be absent.
#[derive(Default)]
pub(super) struct Readings {
    pub values: BTreeMap<String, Option<String>>,
    /// Whether what is not listed is absent, rather than unknown.
    is_complete: bool,
}

impl Readings {
    pub fn get(&self, name: &str) -> Option<Option<&str>> {
        self.values.get(name).map(Option::as_deref).or(self.is_complete.then_some(None))
    }
}

#[derive(Default)]
pub(super) struct Profile {
    pub kinds: BTreeMap<DifferenceKind, Readings>,
    /// The packages that rules ask about, which hold native code.
    pub notable: BTreeSet<String>,
}

impl Profile {
    pub fn of(catalogue: &Catalogue, bundle: &Bundle) -> Self {
        let mut present = bundle.clone();
        present.sections.retain(|section| !LOGS.contains(&section.name.as_str()));
        let mut analysis = Analysis::new(catalogue);
        analysis.feed(present.to_string().as_bytes());
        let facts = analysis.finish().facts;

        let mut profile = Self::default();
        profile.read_machine(&facts);
        profile.read_libraries(&facts);
        profile.notable = facts.of::<cuda::Package>().map(|(package, _)| normalised_name(&package.name)).collect();
        present.sections.iter().for_each(|section| profile.read_section(section));
        profile
    }

    /// The first value of a name counts, as the first copy does in a search.
    fn set(&mut self, kind: DifferenceKind, name: &str, value: Option<&str>) {
        self.kinds.entry(kind).or_default().values.entry(name.into()).or_insert(value.map(|it| unquoted(it).into()));
    }

    fn complete(&mut self, kind: DifferenceKind) {
        self.kinds.entry(kind).or_default().is_complete = true;
    }

    fn read_machine(&mut self, facts: &Facts) {
        let machine = engine::summarise_machine(facts).unwrap_or_default();
        if machine.kernel.is_some() {
            self.set(Machine, "container", machine.container.as_deref());
        }
        for (kind, name, value) in [
            (Driver, "GPUs", machine.gpu_models()),
            (Machine, "memory", machine.memory()),
            (Runtime, "architecture", machine.architecture),
            (Runtime, "C library", machine.libc),
            (Driver, "NVIDIA driver", machine.driver),
            (Driver, "AMD target", machine.amd_target),
            (Driver, "nvcc", machine.toolkit),
            (Driver, "ROCm", machine.rocm),
            (Driver, "Ascend driver", machine.ascend_driver),
            (Driver, "CANN", machine.cann),
            (Machine, "distribution", machine.system),
            (Machine, "kernel", machine.kernel),
            (Machine, "CPU", machine.cpu),
            (Machine, "hypervisor", machine.hypervisor),
        ] {
            value.iter().for_each(|value| self.set(kind, name, Some(value)));
        }
        if let Some((CpuFlags { flags }, _)) = facts.of::<CpuFlags>().next() {
            self.complete(CpuFlag);
            // Most other flags come and go with the kernel's release and the microcode.
            for flag in flags.iter().filter(|flag| Extension::named(flag).is_some_and(|it| it.flag == *flag)) {
                self.set(CpuFlag, flag, Some(PRESENT));
            }
        }
    }

    fn read_libraries(&mut self, facts: &Facts) {
        for (missing, _) in facts.of::<MissingLibrary>() {
            self.set(Resolution, &missing.name, Some(NOT_FOUND));
        }
        let mut copies = BTreeMap::<String, BTreeSet<String>>::new();
        for (LibraryFile { path, name, target, origin, .. }, fact) in facts.of::<LibraryFile>() {
            match origin.as_str() {
                "resolver" | "ldd" | "maps" => self.set(Resolution, &name, Some(&path)),
                _ if fact.place.message().contains(" is installed at ") => {
                    let file = target.map_or(path.clone(), |target| path.replace(base(&path), &target));
                    copies.entry(name).or_default().insert(file);
                }
                _ => {}
            }
        }
        for (name, files) in copies {
            self.set(GpuLibrary, &name, Some(&Vec::from_iter(files).join(":")));
        }
    }

    fn read_section(&mut self, Section { name, source, outcome, text }: &Section) {
        let lines = || text.lines().map(str::trim);
        let tool = source.split(' ').next().filter(|tool| tool.ends_with("-smi") || *tool == "nvcc");
        match (name.as_str(), tool) {
            ("gpu" | "cuda", Some(tool)) => {
                let state = Some(outcome.word()).filter(|_| *outcome != ProbeStatus::Absent);
                self.set(
                    Driver,
                    &format!("{tool} runs"),
                    state.map(|state| state.replace("complete", PRESENT)).as_deref(),
                );
            }
            _ if *outcome != ProbeStatus::Complete => {}
            ("cuda", _) => self.complete(GpuLibrary),
            ("driver", _) if source == "/proc/modules" => {
                let modules: BTreeSet<&str> = lines().filter_map(|line| line.split(' ').next()).collect();
                for module in ["nvidia", "nvidia_peermem", "nouveau", "vfio_pci"] {
                    self.set(Driver, &format!("{module}.ko"), modules.contains(module).then_some(PRESENT));
                }
            }
            ("python", _) => self.read_packages(text),
            ("environment", _) => self.read_variables(source, text),
            ("limits" | "cgroup" | "mounts", _) => self.read_limits(name, source, text),
            ("inventory", _) => self.read_inventory(text),
            _ => {}
        }
    }

    fn read_packages(&mut self, text: &str) {
        self.complete(Package);
        for line in text.lines().map(str::trim) {
            if let Some((name, version)) = line.split_once("==") {
                self.set(Package, &normalised_name(name), Some(version));
            } else if let Some(series) = line.rsplit_once("/python3.").and_then(|(_, rest)| rest.split('/').next()) {
                self.set(Runtime, "Python", Some(&format!("3.{series}")));
            }
        }
    }

    /// The heading names the variables that were looked at, and a later release looks at more.
    fn read_variables(&mut self, source: &str, text: &str) {
        let lines = || text.lines().map(str::trim);
        for name in source.split(' ').filter(|word| word.starts_with(|c: char| c.is_ascii_uppercase())) {
            self.set(Variable, name, lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')));
        }
        let preloaded: Vec<&str> = lines().filter_map(|line| line.strip_prefix("always preloaded: ")).collect();
        if source.contains("/etc/ld.so.preload") {
            self.set(Variable, "/etc/ld.so.preload", Some(preloaded.join(":")).filter(|it| !it.is_empty()).as_deref());
        }
    }

    fn read_limits(&mut self, section: &str, source: &str, text: &str) {
        let rows = || text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        if section == "cgroup" {
            let mib = |row: Vec<&str>| row.windows(2).find(|pair| pair[1] == "MiB")?[0].parse::<u64>().ok();
            let least = rows().filter_map(mib).min().map_or(UNLIMITED.into(), |mib| format!("{mib} MiB"));
            self.set(Limit, "cgroup memory", Some(&least));
        } else if source == "/proc/mounts" {
            for folder in ["/tmp", "/var/tmp", "/home", "/opt"] {
                let is_closed = rows().any(|row| row.get(1) == Some(&folder));
                self.set(Limit, &format!("{folder} noexec"), is_closed.then_some(PRESENT));
            }
        } else if let Some(row) = rows().find(|row| row.len() == 6 && row[5] == "/dev/shm") {
            self.set(Limit, "/dev/shm", Some(row[1]));
        }
        for &(subject, name) in LIMITS {
            let said = text.lines().find_map(|line| line.trim().strip_prefix(subject)?.strip_prefix(" is "));
            said.iter().for_each(|said| self.set(Limit, name, said.strip_prefix("limited to ").or(Some(UNLIMITED))));
        }
    }

    fn read_inventory(&mut self, text: &str) {
        self.complete(Library);
        let (mut folder, mut offers) = ("", BTreeMap::new());
        for line in text.lines().map(str::trim) {
            if let Some((_origin, path)) = line.strip_prefix("folder ").and_then(|rest| rest.split_once(' ')) {
                folder = path;
            } else if let Some(name) = line.strip_prefix("offers ").and_then(|rest| rest.split(' ').next()) {
                offers.insert(name, folder);
                let is_numbered = |tag: &&str| tag.strip_prefix("GLIBCXX_").and_then(Version::parse).is_some();
                if let Some(tag) = line.split(' ').find(is_numbered).filter(|_| name == "libstdc++.so.6") {
                    self.set(Runtime, "libstdc++", Some(tag));
                }
            }
        }
        // Programs ask for `libz.so.1`. `libz.so` is for the linker, and `libz.so.1.3` is the same file again.
        let is_asked_for = |name: &str| {
            name.contains(".so.")
                && !name
                    .match_indices('.')
                    .any(|(at, _)| name[..at].contains(".so.") && offers.contains_key(&name[..at]))
        };
        for (name, folder) in offers.iter().filter(|(name, _)| is_asked_for(name)) {
            let path = if is_system_folder(folder) { PRESENT.into() } else { format!("{folder}/{name}") };
            self.set(Library, name, Some(&path));
        }
    }
}
