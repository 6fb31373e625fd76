//! Fabric Manager, on a machine that has NVSwitches.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::SystemTime;

use whyfail_core::bundle::ProbeStatus;

use super::gather::Probe;
use super::kernel::uptime;
use super::machine::Machine;
use super::read::{self, entries, lines_where, name_of, text_of};
use super::recent::{from_line, local_time, within};

const UNIT_STATUS: &str = "systemctl status --no-pager --lines=0 nvidia-fabricmanager.service";
const SETTINGS: &str = "/usr/share/nvidia/nvswitch/fabricmanager.cfg";
const USUAL_LOG: &str = "/var/log/fabricmanager.log";

/// The start of an NVSwitch's PCI class.
const OTHER_BRIDGE: &str = "0x0680";

impl Machine {
    /// Nothing without NVSwitches: there Fabric Manager is rightly absent or failed.
    pub(crate) fn fabric(&self) -> Vec<Probe> {
        if !self.has_switches() {
            return Vec::new();
        }
        let is_setting = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        vec![
            self.journal_of("fabric-log", "--boot --unit=nvidia-fabricmanager.service --lines=200"),
            self.fabric_log(),
            self.fabric_state(),
            self.file("fabric", SETTINGS).then(move |text| lines_where(text, is_setting)),
        ]
    }

    /// From the B200 on, the switches are no PCI devices. An InfiniBand adapter manages them, and its product data says so.
    fn has_switches(&self) -> bool {
        let manages_switches = |adapter: &PathBuf| {
            fs::read(adapter.join("device/vpd")).is_ok_and(|data| String::from_utf8_lossy(&data).contains("SW_MNG"))
        };
        self.nvidia_devices().iter().any(|device| device.class.starts_with(OTHER_BRIDGE))
            || !entries(self.path("/proc/driver/nvidia-nvswitch/devices")).is_empty()
            || self.has_gpu() && entries(self.path("/sys/class/infiniband")).iter().any(manages_switches)
    }

    /// The process comes first: under the GPU operator it runs in a container, and the host has no unit.
    fn fabric_state(&self) -> Probe {
        let processes = self.path("/proc");
        Probe::new("fabric", &format!("the list of processes, or else {UNIT_STATUS}"), move |deadline| {
            match entries(processes).iter().find(|process| text_of(process.join("comm")) == "nv-fabricmanage") {
                Some(process) => {
                    (ProbeStatus::Complete, format!("Fabric Manager runs as process {}\n", name_of(process)))
                }
                None => read::run(UNIT_STATUS, deadline),
            }
        })
    }

    /// The log spans boots and restarts, and only its last start says anything of the present.
    fn fabric_log(&self) -> Probe {
        let settings = text_of(self.path(SETTINGS));
        let named = settings.lines().find_map(|line| line.trim().strip_prefix("LOG_FILE_NAME="));
        let source = named.filter(|name| name.starts_with('/')).unwrap_or(USUAL_LOG);
        let (path, since, zone) = (self.path(source), self.since, self.time_zone());
        Probe::new("fabric-log", source, move |_| {
            let age = path.metadata().and_then(|it| it.modified()).map(|at| SystemTime::now().duration_since(at));
            if matches!(age, Ok(Ok(age)) if age > since.unwrap_or_else(uptime)) {
                return read::failure(ErrorKind::NotFound.into());
            }
            let (mut outcome, mut text) = read::end_of_file(&path, read::LOG_BYTES);
            if let Some(banner) = text.rfind("Fabric Manager version") {
                (outcome, text) = (ProbeStatus::Complete, from_line(&text, banner));
            }
            let time_of = |line: &str| local_time("[%b %d %Y %H:%M:%S", line.split_once(']')?.0, &zone);
            let read = text.len();
            let (outcome, text) = within(since, (outcome, text), time_of);
            // Whatever was cut off above a line that is too old is older still.
            (if text.len() < read { ProbeStatus::Complete } else { outcome }, text)
        })
    }
}
