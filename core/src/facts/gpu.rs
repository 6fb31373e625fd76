//! Facts about GPUs and their driver. They are NVIDIA's unless the name says otherwise.

use super::{Field, kinds};
use crate::{Value, Version};

kinds! {
    Gpu { index: Option<u32>, name: Option<String>, pci: Option<String> }

    Driver {
        version: Version,
        /// The newest CUDA that the driver supports; it says nothing of an installed toolkit.
        cuda: Option<Version>,
    }

    /// `nvidia-smi` reached the driver and a GPU. The fact has the time that it printed.
    WorkingDriver { version: Version }

    /// An error event of the kernel driver. Monitoring tools name the GPU by `index` or `uuid` instead of `pci`.
    #[derive(Default)]
    Xid {
        code: u32,
        pci: Option<String>,
        index: Option<u32>,
        uuid: Option<String>,
        pid: Option<u32>,
        process: Option<String>,
        detail: Option<String>,
        /// What it is about, for the codes that have a rule of their own; see the table `xid-areas`.
        area: Option<String>,
        /// What NVIDIA's catalogue says to do at once, as the table `xid-actions` names it, with subcodes decoded.
        action: Option<String>,
        /// What it says to look into afterwards.
        follow_up: Option<String>,
        /// The GPU's state until then: `fit`, `suspect` or `unfit`.
        fitness: Option<String>,
    }

    /// How a GPU is shared. Whichever of `index` and `uuid` the output gives tells which GPU.
    GpuMode {
        /// `mig` or `whole`; `guest` or `host`.
        mode: String,
        index: Option<u32>,
        uuid: Option<String>,
    }

    /// An error event of an NVSwitch.
    SXid {
        code: u32,
        pci: Option<String>,
        /// `Fatal` or `Non-fatal`, in either case.
        severity: Option<String>,
        port: Option<u32>,
        detail: Option<String>,
    }

    /// A value of `nvidia-smi` or DCGM that bears on a GPU's health. Unremarkable values yield none.
    GpuReading {
        index: Option<u32>,
        pci: Option<String>,
        item: Item,
        /// The tool's own name for the value.
        field: String,
        value: String,
    }

    /// A message in one of `dcgmi`'s boxes.
    DcgmWarning {
        /// `heat`, `power`, `slowdown`, `memory`, `worn-memory`, `link`, `lost`, `reset` or `reboot`.
        topic: String,
        index: Option<u32>,
    }

    /// One GPU's part of `nvidia-smi nvlink --status` or `dcgmi nvlink --link-status`.
    #[derive(Default)]
    NvLinks {
        index: Option<u32>,
        uuid: Option<String>,
        name: Option<String>,
        up: u32,
        down: u32,
        inactive: Option<Vec<u32>>,
        /// Whether the next GPU follows, which shows that no line was cut off.
        whole: bool,
        /// Why its inactive links are no fault: `mig`, `mig-peer`, `guest`, or `alone` where no other GPU is shown.
        excuse: Option<String>,
    }

    /// In `nvidia-smi topo -m`, a GPU that has `up` links to its peers where all others have `usual`.
    WeakNvLinkPaths { index: u32, up: u32, usual: u32 }

    /// The errors that an AMD GPU could not correct since its driver was loaded.
    AmdErrors {
        index: Option<u32>,
        pci: Option<String>,
        /// The part of the chip, such as `umc` for its memory. A total has none.
        block: Option<String>,
        uncorrectable: u32,
    }
}

/// What a reading means, whichever tool showed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    PowerCap,
    HwSlowdown,
    HwThermal,
    SwThermal,
    PowerBrake,
    /// Uncorrectable ECC errors since the driver was loaded.
    Uncorrected,
    UncorrectedEver,
    /// Memory was replaced after an uncorrectable error.
    Repaired,
    RepairPending,
    RepairFailed,
    /// No repair is pending, and none failed.
    RepairsDone,
    FabricWaiting,
    FabricFault,
    LinkErrors,
    /// The driver names a step without which the GPU stays unfit: a reset, a reboot or a drain.
    NeedsReset,
    /// `ERR!` in place of values.
    Unreadable,
}

const ITEM_NAMES: [(Item, &str); 16] = [
    (Item::PowerCap, "power-cap"),
    (Item::HwSlowdown, "hw-slowdown"),
    (Item::HwThermal, "hw-thermal"),
    (Item::SwThermal, "sw-thermal"),
    (Item::PowerBrake, "power-brake"),
    (Item::Uncorrected, "uncorrected"),
    (Item::UncorrectedEver, "uncorrected-ever"),
    (Item::Repaired, "repaired"),
    (Item::RepairPending, "repair-pending"),
    (Item::RepairFailed, "repair-failed"),
    (Item::RepairsDone, "repairs-done"),
    (Item::FabricWaiting, "fabric-waiting"),
    (Item::FabricFault, "fabric-fault"),
    (Item::LinkErrors, "link-errors"),
    (Item::NeedsReset, "needs-reset"),
    (Item::Unreadable, "unreadable"),
];

impl Field for Item {
    fn into_value(self) -> Option<Value> {
        ITEM_NAMES.iter().find(|(item, _)| *item == self).map(|&(_, name)| name.into())
    }

    fn from_value(value: Option<&Value>) -> Option<Self> {
        let wanted = value?.to_string();
        ITEM_NAMES.iter().find(|(_, name)| *name == wanted).map(|&(item, _)| item)
    }
}
