//! Which file system a path lies on, without touching the path: that could block as the watched process does.

use std::path::Path;

use super::proc::Snapshot;
use crate::probe::read::text_of;

/// Each mount's type and mount point, as a thread sees them.
pub struct Mounts(Vec<(String, String)>);

impl Mounts {
    pub fn of(thread: &Snapshot) -> Self {
        Self::parse(&text_of(thread.file("mountinfo")))
    }

    /// `36 35 98:0 / /mnt/a rw,noatime master:1 - ext4 /dev/sda1 rw`
    fn parse(text: &str) -> Self {
        let mount = |line: &str| {
            let point = line.split(' ').nth(4)?.replace("\\040", " ").replace("\\134", "\\");
            Some((line.split_once(" - ")?.1.split(' ').next()?.to_owned(), point))
        };
        Self(text.lines().filter_map(mount).collect())
    }

    pub fn holding(&self, path: &str) -> Option<&(String, String)> {
        // Of several mounts on one point, this takes the last, which covers the others.
        self.0.iter().filter(|(_, point)| Path::new(path).starts_with(point)).max_by_key(|(_, point)| point.len())
    }

    /// Once a FUSE program has taken a request, not even SIGKILL ends the wait for its answer. A thread of ours that
    /// touched such a file could keep whyfail from exiting.
    pub fn is_on_fuse(&self, path: &str) -> bool {
        self.holding(path).is_some_and(|(kind, _)| kind.starts_with("fuse"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_lies_on_the_innermost_and_latest_mount() {
        let mounts = Mounts::parse(
            "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:30 / /mnt/my\\040data rw shared:5 - autofs a rw\n\
             3 2 0:31 / /mnt/my\\040data rw - fuse.sshfs b rw\n",
        );
        assert!(mounts.is_on_fuse("/mnt/my data/a"));
        assert_eq!(mounts.holding("/mnt/my database"), Some(&("ext4".into(), "/".into())));
    }
}
