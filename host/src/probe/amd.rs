//! AMD's GPUs, their driver and ROCm.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use whyfail_core::bundle::{ProbeStatus, quoted};

use super::gather::Probe;
use super::machine::Machine;
use super::pci::{DISPLAY_CONTROLLER, PciDevice};
use super::read::{self, Reading, entries, name_of, text_of};
use super::system::variables_probe;

pub(super) const ERROR_COUNTS: &str = "amdgpu's error counts in /sys, or else amd-smi metric --ecc";

const TOOL_FOLDERS: &[&str] = &["/opt/rocm/bin"];

/// The start of a PCI class, which the MI300 and later have.
const PROCESSING_ACCELERATOR: &str = "0x12";

/// How the product numbers of the MI100 and MI200 start. Their class is that of a laptop's second GPU.
const EARLY_INSTINCTS: &[&str] = &["0x738", "0x739", "0x740", "0x741"];

const VARIABLES: &[&str] = &[
    "ROCM_PATH",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_ENABLE_IPC_MODE_LEGACY",
    "HSA_ENABLE_SDMA",
    "HSA_XNACK",
    "PYTORCH_ROCM_ARCH",
];

impl Machine {
    /// Whether the machine has one of AMD's accelerators for servers, with or without a driver.
    pub(crate) fn has_instinct(&self) -> bool {
        self.amd_gpus().iter().any(is_instinct)
    }

    /// Any other GPU may only drive the screen, unless ROCm is installed.
    pub(super) fn has_rocm_gpu(&self) -> bool {
        self.has_instinct() || !self.amd_gpus().is_empty() && !self.rocm_folders().is_empty()
    }

    pub(super) fn amd_driver(&self) -> Vec<Probe> {
        let (gpus, folders) = (self.amd_gpus(), self.rocm_folders());
        if gpus.is_empty() {
            return Vec::new();
        }
        let machine = self.clone();
        let describe = move || {
            let name = |gpu| if is_instinct(gpu) { "AMD accelerator" } else { "AMD GPU" };
            let mut text: String = gpus.iter().map(|gpu| gpu.describe(name(gpu))).collect();
            for folder in folders {
                let release = text_of(folder.join(".info/version"));
                text += &format!("ROCm {release} is installed in /opt/{}\n", quoted(name_of(&folder)));
            }
            // A GPU has its files once the driver has started it.
            let nodes = gpus.iter().flat_map(|gpu| entries(gpu.folder.join("drm")));
            let nodes = nodes.filter(|node| name_of(node).starts_with("renderD"));
            let mut files: Vec<String> = nodes.map(|node| format!("/dev/dri/{}", name_of(&node))).collect();
            if gpus.iter().any(PciDevice::has_driver) {
                files.insert(0, "/dev/kfd".to_owned());
            }
            text.extend(files.iter().map(|file| machine.device_file(file)));
            Ok(text)
        };
        vec![Probe::computed("driver", "AMD's GPUs in /sys/bus/pci/devices, their files in /dev, /opt/rocm*", describe)]
    }

    /// None where no GPU counts errors, as most Radeons do not.
    pub(super) fn amd_errors(&self) -> Option<Probe> {
        let is_counted = |gpu: &PciDevice| gpu.has_driver() && (is_instinct(gpu) || !counters(gpu).is_empty());
        let gpus: Vec<PciDevice> = self.amd_gpus().into_iter().filter(is_counted).collect();
        (!gpus.is_empty()).then(|| Probe::new("gpu", ERROR_COUNTS, move |deadline| error_counts(&gpus, deadline)))
    }

    /// What ROCm's tools say, which `health` does not wait for. Beside an NVIDIA GPU, only an Instinct is asked.
    pub(crate) fn rocm(&self) -> Vec<Probe> {
        if self.amd_gpus().is_empty() || self.has_gpu() && !self.has_instinct() {
            return Vec::new();
        }
        let tool = |line: &'static str| {
            Probe::new("gpu", line, move |deadline| read::run_installed(line, TOOL_FOLDERS, deadline))
        };
        vec![
            tool("rocminfo"),
            tool("rocm-smi"),
            tool("amd-smi static --asic --bus --driver"),
            variables_probe(VARIABLES),
        ]
    }

    /// Those that amdgpu drives, and accelerators that have no driver. One that is lent to a guest has another driver.
    fn amd_gpus(&self) -> Vec<PciDevice> {
        let mut gpus = self.pci_devices(&["0x1002"]);
        gpus.retain(|gpu| gpu.driver == "amdgpu" || !gpu.has_driver() && is_instinct(gpu));
        gpus
    }

    fn rocm_folders(&self) -> Vec<PathBuf> {
        let is_rocm = |it: &PathBuf| name_of(it).starts_with("rocm") && it.join(".info/version").is_file();
        entries(self.path("/opt")).into_iter().filter(is_rocm).collect()
    }
}

fn is_instinct(gpu: &PciDevice) -> bool {
    gpu.class.starts_with(PROCESSING_ACCELERATOR)
        || gpu.class.starts_with(DISPLAY_CONTROLLER) && EARLY_INSTINCTS.iter().any(|it| gpu.product().starts_with(it))
}

/// Each block's name and file: `umc_err_count`, or `aca_umc` on the MI300 and later.
fn counters(gpu: &PciDevice) -> Vec<(String, PathBuf)> {
    let named = |file: PathBuf| {
        let block = name_of(&file).strip_suffix("_err_count").or(name_of(&file).strip_prefix("aca_"))?.to_owned();
        Some((block, file))
    };
    entries(gpu.folder.join("ras")).into_iter().filter_map(named).collect()
}

fn error_counts(gpus: &[PciDevice], deadline: Instant) -> Reading {
    if gpus.iter().any(|gpu| counters(gpu).is_empty()) {
        return match read::run_installed("amd-smi metric --ecc", TOOL_FOLDERS, deadline) {
            // Where it has no counts either, as in many guests, it prints `N/A`.
            (ProbeStatus::Complete, text) if !text.lines().any(is_total) => (ProbeStatus::Absent, String::new()),
            reading => reading,
        };
    }
    let (mut outcome, mut text) = (ProbeStatus::Complete, String::new());
    for gpu in gpus {
        for (block, file) in counters(gpu) {
            let counts = counts(&file).map(|(ue, ce)| format!("{ue} uncorrectable and {ce} correctable errors"));
            if counts.is_none() {
                outcome = ProbeStatus::Failed;
            }
            let counts = counts.as_deref().unwrap_or("no readable count of errors");
            text += &format!("AMD GPU {} has {counts} in its {block} block\n", gpu.address());
        }
    }
    (outcome, text)
}

fn is_total(line: &str) -> bool {
    line.trim().strip_prefix("TOTAL_UNCORRECTABLE_COUNT: ").is_some_and(|count| count.parse::<u64>().is_ok())
}

/// The uncorrectable and the correctable errors. During a reset the file holds a sentence instead.
fn counts(file: &Path) -> Option<(u64, u64)> {
    let text = fs::read_to_string(file).ok()?;
    let count = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)?.trim().parse::<u64>().ok());
    Some((count("ue:")?, count("ce:")?))
}
