//! Which machine's files the probes read, and how far back.

use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::gather::Probe;
use super::read;

/// What the probes look at. The default is this machine, since it booted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Machine {
    /// Log lines older than this are left out.
    pub since: Option<Duration>,
    /// Files are read under this folder, as in a container that has its host's file system there.
    pub root: Option<PathBuf>,
}

impl Machine {
    pub(super) fn path(&self, absolute: &str) -> PathBuf {
        self.root.as_ref().map_or(absolute.into(), |root| root.join(absolute.trim_start_matches('/')))
    }

    pub(super) fn file(&self, name: &'static str, path: &str) -> Probe {
        let found = self.path(path);
        Probe::new(name, path, move |_| read::file(&found))
    }

    /// The zone of the times in the machine's logs.
    pub(super) fn time_zone(&self) -> TimeZone {
        let rules = std::fs::read(self.path("/etc/localtime")).unwrap_or_default();
        TimeZone::tzif("local", &rules).unwrap_or(TimeZone::UTC)
    }

    /// It leaves `since` to the caller: before systemd 254, `--since` makes `--lines` give the oldest lines.
    pub(super) fn journalctl(&self, arguments: &str) -> Vec<String> {
        let mut words = read::words(&format!("journalctl --quiet --no-pager {arguments}"));
        words.extend(self.root.as_ref().map(|root| format!("--root={}", root.display())));
        words
    }

    /// The command for [`read::journal`], which leaves out what is older than `age`.
    pub(super) fn whole_journal(&self, arguments: &str, age: Option<Duration>) -> Vec<String> {
        let since = age.map(|age| format!(" --since=@{}", ago(age).as_second().max(0))).unwrap_or_default();
        self.journalctl(&format!("{arguments} --reverse{since}"))
    }
}

pub(super) fn ago(age: Duration) -> Timestamp {
    let age = SignedDuration::try_from(age).unwrap_or_default();
    Timestamp::now().checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH)
}
