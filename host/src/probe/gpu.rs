//! The drivers and the state of the machine's GPUs: NVIDIA's here, and other makers' through their own modules.

use super::gather::{Probe, command};
use super::machine::Machine;
use super::pci::{DISPLAY_CONTROLLER, PciDevice};
use super::read::lines_where;
use super::{amd, ascend};

pub const GPU_QUERY: &str = "nvidia-smi -q";

const NVIDIA_DRIVER: &str = "/proc/driver/nvidia/version";

/// The tool or file that a probe needs, if a device's state is unknown without it. Only NVIDIA's is tried without a device.
pub(crate) fn state_tool(source: &str, has_nvidia_gpu: bool) -> Option<&'static str> {
    match source {
        GPU_QUERY if has_nvidia_gpu => Some("nvidia-smi"),
        amd::ERROR_COUNTS => Some("ras/*_err_count"),
        ascend::NPU_QUERY => Some("npu-smi"),
        _ => None,
    }
}

impl Machine {
    pub(crate) fn driver(&self) -> Vec<Probe> {
        let mut probes = if self.has_only_other_makers() { Vec::new() } else { self.nvidia_driver() };
        probes.extend([self.amd_driver(), self.ascend_driver()].into_iter().flatten());
        probes
    }

    pub(crate) fn gpu(&self) -> Vec<Probe> {
        let nvidias = [GPU_QUERY, "nvidia-smi nvlink --status", "nvidia-smi topo -m"].map(|line| command("gpu", line));
        let mut probes = if self.has_only_other_makers() { Vec::new() } else { Vec::from(nvidias) };
        probes.extend(self.amd_errors().into_iter().chain(self.npu_state()));
        probes
    }

    /// Whether the machine has an NVIDIA GPU, with or without a driver.
    pub(crate) fn has_gpu(&self) -> bool {
        self.nvidia_devices().iter().any(|device| device.class.starts_with(DISPLAY_CONTROLLER))
    }

    pub(super) fn nvidia_devices(&self) -> Vec<PciDevice> {
        self.pci_devices(&["0x10de"])
    }

    /// Whether it computes on other makers' devices alone, so that a leftover `nvidia-smi` rightly fails.
    fn has_only_other_makers(&self) -> bool {
        (self.has_npu() || self.has_rocm_gpu()) && !self.has_gpu() && !self.path(NVIDIA_DRIVER).exists()
    }

    fn nvidia_driver(&self) -> Vec<Probe> {
        let is_relevant =
            |line: &str| ["nvidia", "nouveau", "nova", "vfio", "ib_umad"].iter().any(|it| line.starts_with(it));
        let machine = self.clone();
        let devices = move || Ok(machine.nvidia_devices().iter().map(|it| it.describe("NVIDIA device")).collect());
        vec![
            self.file("driver", NVIDIA_DRIVER),
            self.file("driver", "/proc/modules").then(move |text| lines_where(text, is_relevant)),
            Probe::computed("driver", "NVIDIA's devices in /sys/bus/pci/devices", devices),
        ]
    }
}
