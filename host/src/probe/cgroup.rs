//! The memory limits of this process's cgroup and those above it, in either version of the hierarchy.

use std::io;
use std::path::{Path, PathBuf};

use super::machine::Machine;
use super::read::{absent_if_empty, text_of};

/// The first version shows a number near 2^63 for no limit.
const UNLIMITED: u64 = 1 << 62;

#[derive(Clone)]
struct Group {
    name: String,
    folder: PathBuf,
    is_unified: bool,
}

impl Group {
    fn limit(&self) -> Option<u64> {
        let file = if self.is_unified { "memory.max" } else { "memory.limit_in_bytes" };
        text_of(self.folder.join(file)).parse().ok().filter(|&limit| limit < UNLIMITED)
    }

    fn counter(&self, file: &str, key: &str) -> u64 {
        let text = text_of(self.folder.join(file));
        text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).unwrap_or(0)
    }

    /// Also counts kills for which the whole machine was short of memory.
    fn kills(&self) -> u64 {
        self.counter(if self.is_unified { "memory.events" } else { "memory.oom_control" }, "oom_kill ")
    }

    fn times_at_limit(&self) -> u64 {
        if self.is_unified { self.counter("memory.events", "oom ") } else { self.counter("memory.failcnt", "") }
    }
}

/// Innermost first.
fn groups(machine: &Machine) -> Vec<Group> {
    let membership = text_of(machine.path("/proc/self/cgroup"));
    let find = |wanted: &str| {
        membership.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|controller| controller == wanted).then_some(path)
        })
    };
    let Some((path, is_unified)) = find("memory").map(|path| (path, false)).or(find("").map(|path| (path, true)))
    else {
        return Vec::new();
    };
    let top = machine.path(if is_unified { "/sys/fs/cgroup" } else { "/sys/fs/cgroup/memory" });
    let group = |path: &Path| {
        // A container may have only its own group, mounted at the top.
        let folder = Some(top.join(path.strip_prefix("/").ok()?)).filter(|folder| folder.is_dir())?;
        Some(Group { name: path.display().to_string(), folder, is_unified })
    };
    Path::new(path).ancestors().filter_map(group).collect()
}

pub(super) fn describe(machine: &Machine) -> io::Result<String> {
    let line = |group: &Group| {
        let limit = group.limit().map_or("no memory limit".into(), |limit| format!("{} MiB of memory", limit >> 20));
        format!("cgroup {} has {limit}; processes killed for memory so far: {}\n", group.name, group.kills())
    };
    absent_if_empty(groups(machine).iter().map(line).collect())
}

/// The counters at one moment.
pub struct Counters {
    kills: u64,
    times_at_limit: Vec<(Group, u64)>,
}

impl Counters {
    pub fn read(machine: &Machine) -> Self {
        let groups = groups(machine);
        let times_at_limit = groups.iter().map(|group| (group.clone(), group.times_at_limit())).collect();
        Self { kills: groups.first().map_or(0, Group::kills), times_at_limit }
    }

    /// A line for the rules, if a process was killed for reaching a limit since the counters were read.
    pub fn kills_since(&self) -> Option<String> {
        let (own, _) = self.times_at_limit.first()?;
        if own.kills() <= self.kills {
            return None;
        }
        let reached = self.times_at_limit.iter().filter(|(group, before)| group.times_at_limit() > *before);
        let (name, limit) = reached.filter_map(|(group, _)| Some((&group.name, group.limit()? >> 20))).next()?;
        Some(format!(
            "during the run, cgroup {name} reached its {limit}MiB of memory and the kernel killed a process\n"
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn write(root: &Path, files: &[(&str, &str)]) {
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
    }

    #[test]
    fn a_kill_counts_only_when_some_level_reached_its_limit() {
        let root = tempfile::tempdir().unwrap();
        let machine = Machine { root: Some(root.path().into()), since: None };
        let (job, step) = ("sys/fs/cgroup/job/memory.events", "sys/fs/cgroup/job/step/memory.events");
        write(root.path(), &[("proc/self/cgroup", "0::/job/step\n"), ("sys/fs/cgroup/job/memory.max", "1073741824\n")]);
        write(root.path(), &[(job, "oom 2\noom_kill 2\n"), (step, "oom 0\noom_kill 2\n")]);
        let counters = Counters::read(&machine);
        assert_eq!(counters.kills_since(), None);
        write(root.path(), &[(job, "oom 2\noom_kill 3\n"), (step, "oom 0\noom_kill 3\n")]);
        assert_eq!(counters.kills_since(), None, "the machine ran out, not the group");
        write(root.path(), &[(job, "oom 3\noom_kill 3\n")]);
        assert!(counters.kills_since().unwrap().contains("cgroup /job reached its 1024MiB"));
    }

    #[test]
    fn a_container_on_the_first_version_has_its_group_at_the_top() {
        let root = tempfile::tempdir().unwrap();
        write(root.path(), &[("proc/self/cgroup", "4:cpu,memory:/docker/4be1\n0::/\n")]);
        write(
            &root.path().join("sys/fs/cgroup/memory"),
            &[("memory.limit_in_bytes", "536870912\n"), ("memory.oom_control", "oom_kill_disable 0\noom_kill 4\n")],
        );
        let text = describe(&Machine { root: Some(root.path().into()), since: None }).unwrap();
        assert_eq!(text, "cgroup / has 512 MiB of memory; processes killed for memory so far: 4\n");
    }
}
