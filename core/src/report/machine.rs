//! What a bundle's machine is, in a few lines.

use serde::{Deserialize, Serialize};

use crate::Lang;

/// What a bundle says of its machine. What it does not show is `None` or empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MachineSummary {
    /// The distribution, such as `Ubuntu 22.04`.
    pub system: Option<String>,
    /// `glibc 2.35` or `musl`.
    pub libc: Option<String>,
    /// The kernel's release.
    pub kernel: Option<String>,
    /// The kind of container, such as `Docker`.
    pub container: Option<String>,
    /// The hypervisor, such as `KVM`.
    pub hypervisor: Option<String>,
    /// As `uname -m` prints it.
    pub architecture: Option<String>,
    /// The CPU's model.
    pub cpu: Option<String>,
    /// The highest of `x86-64-v2` to `x86-64-v4` that the CPU offers.
    pub cpu_level: Option<String>,
    /// All the memory that the kernel has.
    pub memory_mib: Option<u64>,
    /// The model of each NVIDIA GPU.
    pub gpus: Vec<String>,
    /// The target of the first AMD GPU, such as `gfx942`.
    pub amd_target: Option<String>,
    /// The release of NVIDIA's driver.
    pub driver: Option<String>,
    /// The newest CUDA that the driver supports.
    pub driver_cuda: Option<String>,
    /// The release of `nvcc`.
    pub toolkit: Option<String>,
    /// The release of ROCm.
    pub rocm: Option<String>,
    /// The release of Ascend's driver.
    pub ascend_driver: Option<String>,
    /// The release of CANN.
    pub cann: Option<String>,
}

impl MachineSummary {
    /// A line each for the system, the hardware and the GPUs, as far as they are known.
    pub(super) fn describe(&self, lang: Lang) -> String {
        let said = |value: &Option<String>, en: &str, zh: &str| {
            value.as_ref().map(|value| lang.pick(en, zh).replace("{}", value))
        };
        let system = vec![
            self.system.clone(),
            self.libc.clone(),
            said(&self.kernel, "kernel {}", "内核 {}"),
            said(&self.container, "in {}", "运行在 {} 中"),
        ];
        let hardware = vec![
            self.cpu.clone(),
            self.cpu_level.clone().or_else(|| self.architecture.clone()),
            said(&self.memory(), "{} of memory", "内存 {}"),
            said(&self.hypervisor, "under {}", "{} 虚拟机"),
        ];
        let gpus = vec![
            self.gpu_models(),
            said(&self.amd_target, "AMD {}", "AMD {}"),
            said(&self.driver, "driver {}", "驱动 {}"),
            said(&self.driver_cuda, "up to CUDA {}", "最高支持 CUDA {}"),
            said(&self.toolkit, "nvcc {}", "nvcc {}"),
            said(&self.rocm, "ROCm {}", "ROCm {}"),
            said(&self.ascend_driver, "Ascend driver {}", "昇腾驱动 {}"),
            said(&self.cann, "CANN {}", "CANN {}"),
        ];
        let line = |(heading, parts): (&str, Vec<Option<String>>)| {
            let parts = parts.into_iter().flatten().collect::<Vec<_>>().join(lang.pick(", ", "，"));
            (!parts.is_empty()).then(|| lang.pick(format!("{heading}: {parts}.\n"), format!("{heading}：{parts}。\n")))
        };
        [(lang.pick("System", "系统"), system), (lang.pick("Hardware", "硬件"), hardware), ("GPU", gpus)]
            .into_iter()
            .filter_map(line)
            .collect()
    }

    pub(crate) fn memory(&self) -> Option<String> {
        self.memory_mib.map(|mib| format!("{}.{} GiB", mib / 1024, mib % 1024 * 10 / 1024))
    }

    /// Such as `8 × NVIDIA H100`.
    pub(crate) fn gpu_models(&self) -> Option<String> {
        let mut models = self.gpus.clone();
        models.sort();
        let counted: Vec<String> =
            models.chunk_by(|a, b| a == b).map(|same| format!("{} × {}", same.len(), same[0])).collect();
        (!counted.is_empty()).then(|| counted.join(" + "))
    }
}
