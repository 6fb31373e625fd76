//! The journal and recent core dumps.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use whyfail_core::bundle::ProbeStatus;

use super::gather::Probe;
use super::kernel::uptime;
use super::machine::{Machine, ago};
use super::read::{Reading, journal, lines_where, run, run_words};
use super::recent::{from_line, local_time, within};

/// An older core dump is unlikely to be what the user asks about.
const CORE_DUMP_SECONDS: u64 = 24 * 3600;

/// The journal waits this long for the kernel's log, and then keeps its own copies.
const KERNEL_LOG_WAIT: Duration = Duration::from_secs(2);

impl Machine {
    pub(super) fn journal_of(&self, name: &'static str, selection: &str) -> Probe {
        let (words, since) = (self.journalctl(&format!("--output=short-iso {selection}")), self.since);
        Probe::new(name, &words.join(" "), move |deadline| {
            within(since, quiet_on_failure(run_words(&words, deadline)), |entry| entry.split(' ').next()?.parse().ok())
        })
    }

    /// The kernel's log, and the journal without what that still holds, so that no event counts twice.
    pub(crate) fn logs_of_this_boot(&self, known_files: Option<Vec<PathBuf>>) -> Vec<Probe> {
        let (sender, kernel_messages) = mpsc::channel();
        let earliest = self.since.map(|age| uptime().saturating_sub(age)).unwrap_or_default();
        let without_repeats = move |text| {
            let known: HashSet<String> = kernel_messages.recv_timeout(KERNEL_LOG_WAIT).unwrap_or_default();
            let is_known = |(_, message): (&str, &str)| known.contains(message.trim());
            lines_where(text, |line| !line.split_once(" kernel: ").is_some_and(is_known))
        };
        let words = self.whole_journal("--output=short-iso --boot --priority=warning", self.since);
        let journal =
            Probe::new("journal", &words.join(" "), move |deadline| quiet_on_failure(journal(&words, deadline)));
        vec![self.kernel_log(earliest, known_files, Some(sender)), journal.then(without_repeats)]
    }

    /// What the kernel said before a crash or a reset. A last line is added that marks the reboot, so that the rules
    /// take these events as past.
    pub(crate) fn previous_boot(&self) -> Probe {
        let mark_reboot = |text: String| {
            if text.is_empty() { text } else { format!("{text}{:.0} the running kernel was started\n", ago(uptime())) }
        };
        self.journal_of("previous-boot", "--dmesg --boot=-1 --priority=warning --lines=200").then(mark_reboot)
    }

    /// The age is judged here, since older releases of `coredumpctl` have no `--since`, and no `--quiet` for their hints.
    pub(crate) fn core_dumps(&self) -> Probe {
        const LAST_DUMP: &str = "coredumpctl --no-pager -1 info";
        let age = self.since.unwrap_or(Duration::from_secs(CORE_DUMP_SECONDS).min(uptime()));
        let zone = self.time_zone();
        // `Timestamp: Mon 2026-03-02 10:11:12 UTC (2h ago)`
        let time_of = move |line: &str| {
            let (_weekday, time) = line.trim_start().strip_prefix("Timestamp: ")?.split_once(' ')?;
            local_time("%Y-%m-%d %H:%M:%S", time.get(.."2026-03-02 10:11:12".len())?, &zone)
        };
        let without_hints = |text: String| from_line(&text, text.find("PID: ").unwrap_or(0));
        Probe::new("core-dumps", LAST_DUMP, move |deadline| {
            within(Some(age), quiet_on_failure(run(LAST_DUMP, deadline)), time_of)
        })
        .then(without_hints)
    }
}

/// These tools fail when they have nothing to show, and their complaints say nothing of the machine.
fn quiet_on_failure(reading: Reading) -> Reading {
    match reading {
        (ProbeStatus::Failed, text) if text.contains("ermission") => (ProbeStatus::Denied, String::new()),
        (ProbeStatus::Failed, _) => (ProbeStatus::Absent, String::new()),
        reading => reading,
    }
}
