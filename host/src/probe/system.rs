//! The CPU, the system, and the limits that this process runs under.

use std::env;

use rustix::process::{Resource, getrlimit};
use whyfail_core::bundle::quoted;

use super::cgroup;
use super::gather::{Probe, command};
use super::machine::Machine;
use super::read::{lines_where, text_of};

/// The only variables whose values are ever copied, but for those that AMD's and Huawei's probes list.
const VARIABLES: &[&str] = &[
    "PATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "GLIBC_TUNABLES",
    "PYTHONPATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "NVIDIA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "NCCL_SOCKET_IFNAME",
    "NCCL_IB_HCA",
    "NCCL_IB_DISABLE",
    "NCCL_P2P_DISABLE",
    "OMP_STACKSIZE",
];

const CONTAINER_MARKS: &[(&str, &str)] = &[
    ("/.dockerenv", "Docker"),
    ("/run/.containerenv", "Podman"),
    ("/.singularity.d", "Apptainer"),
    ("/var/run/secrets/kubernetes.io", "Kubernetes"),
];

impl Machine {
    pub(crate) fn cpu(&self) -> Vec<Probe> {
        let first = |text: String| text.split("\n\n").next().unwrap_or_default().to_owned();
        vec![self.file("cpu", "/proc/cpuinfo").then(first), command("cpu", "lscpu")]
    }

    pub(crate) fn system(&self) -> Vec<Probe> {
        let machine = self.clone();
        let kernel = move || {
            let names = rustix::system::uname();
            let (arch, release) = (names.machine().to_string_lossy(), names.release().to_string_lossy());
            let marks = CONTAINER_MARKS.iter().filter(|(mark, _)| machine.path(mark).exists());
            let containers: String = marks.map(|(_, name)| format!("Container: {name}\n")).collect();
            Ok(format!("Architecture: {arch}\nKernel release: {release}\n{containers}"))
        };
        vec![
            Probe::computed("os", "the kernel's name and the marks of a container", kernel),
            self.file("os", "/etc/os-release"),
            command("libc", "getconf GNU_LIBC_VERSION"),
        ]
    }

    pub(super) fn is_container(&self) -> bool {
        CONTAINER_MARKS.iter().any(|(mark, _)| self.path(mark).exists())
    }

    pub(crate) fn limits(&self) -> Vec<Probe> {
        let memory = |text| lines_where(text, |line| ["Mem", "Swap", "Commit"].iter().any(|key| line.starts_with(key)));
        let without_code = |text| {
            let is_for_files =
                |point: &str| !["/proc", "/sys", "/dev", "/run"].iter().any(|top| point.starts_with(top));
            lines_where(text, |line| line.contains("noexec") && line.split(' ').nth(1).is_some_and(is_for_files))
        };
        let machine = self.clone();
        vec![
            self.file("memory", "/proc/meminfo").then(memory),
            Probe::computed("limits", "this process's resource limits", || Ok(resource_limits())),
            Probe::computed("cgroup", "this process's memory cgroup, under /sys/fs/cgroup", move || {
                cgroup::describe(&machine)
            }),
            command("mounts", "df -h /dev/shm"),
            self.file("mounts", "/proc/mounts").then(without_code),
        ]
    }

    pub(crate) fn environment(&self) -> Vec<Probe> {
        let preload = self.path("/etc/ld.so.preload");
        let read = move || {
            let preloaded: String = text_of(preload)
                .split_whitespace()
                .map(|path| format!("always preloaded: {}\n", quoted(path)))
                .collect();
            Ok(variables(VARIABLES) + &preloaded)
        };
        vec![Probe::computed("environment", &format!("/etc/ld.so.preload, and {}", VARIABLES.join(" ")), read)]
    }
}

pub(super) fn variables_probe(names: &'static [&'static str]) -> Probe {
    Probe::computed("environment", &names.join(" "), move || Ok(variables(names)))
}

/// A line for each of these variables that is set.
fn variables(names: &[&str]) -> String {
    let line = |name: &&str| Some(format!("{name}={}\n", variable_text(&env::var_os(name)?.to_string_lossy())));
    names.iter().filter_map(line).collect()
}

/// A variable's value on one line, with the paths in it quoted.
fn variable_text(value: &str) -> String {
    let item = |item: &str| if item.contains('/') { quoted(item) } else { item.replace('\n', " ") };
    value.split(':').map(item).collect::<Vec<_>>().join(":")
}

fn resource_limits() -> String {
    let sizes = [
        (Resource::Fsize, "the size of a file"),
        (Resource::Stack, "the stack"),
        (Resource::Memlock, "locked memory"),
        (Resource::As, "the address space"),
    ];
    let counts = [(Resource::Nofile, "the number of open files"), (Resource::Nproc, "the number of threads")];
    let line = |(resource, name), unit: u64, suffix| match getrlimit(resource).current {
        Some(limit) => format!("{name} is limited to {}{suffix}\n", limit / unit),
        None => format!("{name} is not limited\n"),
    };
    sizes.map(|size| line(size, 1024, " KiB")).concat() + &counts.map(|count| line(count, 1, "")).concat()
}
