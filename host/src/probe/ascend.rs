//! Huawei's Ascend NPUs, their driver and CANN.

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Instant;

use whyfail_core::bundle::ProbeStatus;

use super::gather::Probe;
use super::machine::Machine;
use super::pci::PciDevice;
use super::read::{self, Reading, entries, name_of, text_of};
use super::system::variables_probe;

pub(super) const NPU_QUERY: &str = "npu-smi info";

const TOOL_FOLDERS: &[&str] = &["/usr/local/sbin", "/usr/local/bin"];
const MANAGER: &str = "/dev/davinci_manager";
const CANN_FOLDERS: &[&str] = &["/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"];

/// Huawei, and the makers of boards that Huawei's driver also takes.
const VENDORS: &[&str] = &["0x19e5", "0x203f", "0x20c6", "0x20e9"];

/// How the product numbers of the 310, the 310P and the 910s start. A Kunpeng has many other devices of Huawei's.
const PRODUCTS: &[&str] = &["0xd10", "0xd50", "0xd80"];

const VARIABLES: &[&str] = &[
    "ASCEND_HOME_PATH",
    "ASCEND_OPP_PATH",
    "ATB_HOME_PATH",
    "ASCEND_VISIBLE_DEVICES",
    "ASCEND_RT_VISIBLE_DEVICES",
    "HCCL_SOCKET_IFNAME",
    "HCCL_IF_BASE_PORT",
    "HCCL_CONNECT_TIMEOUT",
    "HCCL_EXEC_TIMEOUT",
];

/// A chip in `npu-smi`'s table.
struct Chip<'a> {
    card: u32,
    number: Option<u32>,
    health: &'a str,
}

impl Machine {
    /// Whether the machine has an NPU, with or without a driver. That of an embedded board is on no PCI bus.
    pub(crate) fn has_npu(&self) -> bool {
        !self.npus().is_empty() || self.path(MANAGER).exists()
    }

    pub(super) fn ascend_driver(&self) -> Vec<Probe> {
        if !self.has_npu() {
            return Vec::new();
        }
        let machine = self.clone();
        let describe = move || {
            let npus = machine.npus().into_iter().map(|npu| npu.describe("Ascend NPU"));
            let files = [MANAGER.to_owned()].into_iter().chain(machine.npu_files());
            Ok(npus.chain(files.map(|file| machine.device_file(&file))).collect())
        };
        vec![
            Probe::computed("driver", "Huawei's NPUs in /sys/bus/pci/devices, and their files in /dev", describe),
            self.file("driver", "/usr/local/Ascend/driver/version.info"),
            self.file("driver", "/usr/local/Ascend/firmware/version.info"),
        ]
    }

    pub(super) fn npu_state(&self) -> Option<Probe> {
        if !self.has_npu() {
            return None;
        }
        // A container or a confined job is shown only its own NPUs.
        let sees_all = !self.is_container() && self.npu_files().iter().all(|file| self.may_open(file));
        let expected = if sees_all { self.npus().iter().filter(|npu| npu.has_driver()).count() } else { 0 };
        Some(Probe::new("gpu", NPU_QUERY, move |deadline| state(expected, deadline)))
    }

    pub(crate) fn cann(&self) -> Vec<Probe> {
        if !self.has_npu() {
            return Vec::new();
        }
        let chosen = env::var_os("ASCEND_HOME_PATH").map(PathBuf::from);
        let folders: Vec<PathBuf> = chosen.into_iter().chain(CANN_FOLDERS.iter().map(|it| self.path(it))).collect();
        let release = move || {
            let mut files = folders.iter().flat_map(entries).map(|arch| arch.join("ascend_toolkit_install.info"));
            files.find(|file| file.is_file()).map(|file| text_of(file) + "\n").ok_or(ErrorKind::NotFound.into())
        };
        vec![
            Probe::computed("driver", "ascend_toolkit_install.info in ASCEND_HOME_PATH or /usr/local/Ascend", release),
            variables_probe(VARIABLES),
        ]
    }

    /// Without those that are lent to a guest.
    fn npus(&self) -> Vec<PciDevice> {
        let is_npu = |device: &PciDevice| PRODUCTS.iter().any(|start| device.product().starts_with(start));
        let is_lent = |device: &PciDevice| ["vfio-pci", "pci-stub"].contains(&device.driver.as_str());
        self.pci_devices(VENDORS).into_iter().filter(|device| is_npu(device) && !is_lent(device)).collect()
    }

    fn npu_files(&self) -> Vec<String> {
        let number = |file: &PathBuf| name_of(file).strip_prefix("davinci")?.parse::<u32>().ok();
        entries(self.path("/dev")).iter().filter_map(number).map(|number| format!("/dev/davinci{number}")).collect()
    }
}

/// The table, and the error codes of each chip that is not `OK`. It has failed if one of those is missing.
fn state(expected: usize, deadline: Instant) -> Reading {
    let run = |line: &str| read::run_installed(line, TOOL_FOLDERS, deadline);
    let (mut outcome, table) = run(NPU_QUERY);
    let chips = chips(&table);
    if outcome != ProbeStatus::Complete || chips.is_empty() {
        return (if outcome == ProbeStatus::Complete { ProbeStatus::Failed } else { outcome }, table);
    }
    let mut text = table.clone();
    if chips.len() < expected {
        text += &format!("npu-smi lists only {} of the {expected} NPUs on the PCI bus\n", chips.len());
    }
    for Chip { card, number, .. } in chips.iter().filter(|chip| chip.health != "OK") {
        let chip = number.map(|number| format!(" -c {number}")).unwrap_or_default();
        let line = format!("{NPU_QUERY} -t health -i {card}{chip}");
        let (ended, codes) = run(&line);
        if !codes.contains("Error Code") {
            outcome = if ended == ProbeStatus::Stuck { ended } else { ProbeStatus::Failed };
        }
        text += &format!("{line}\n{codes}");
    }
    (outcome, text)
}

/// A chip has two rows: its card's number and its health, and below them its own number, which the 950 leaves out.
fn chips(table: &str) -> Vec<Chip<'_>> {
    let rows: Vec<Vec<&str>> = table.lines().map(|row| row.split('|').map(str::trim).collect()).collect();
    let number = |row: &[&str]| row.get(1)?.split_whitespace().next()?.parse::<u32>().ok();
    let mut chips = Vec::new();
    for pair in rows.windows(2) {
        let health = ["OK", "Warning", "Alarm", "Critical", "UNKNOWN"].into_iter().find(|it| pair[0].contains(it));
        if let (Some(card), Some(health)) = (number(&pair[0]), health) {
            chips.push(Chip { card, number: number(&pair[1]), health });
        }
    }
    chips
}
