//! The sorts of thing in which machines differ.

use serde::Serialize;

use crate::Lang;

/// A sort of difference. Those that break a program most often come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DifferenceKind {
    /// The architecture, the C and C++ runtimes, and Python's release.
    Runtime,
    /// GPUs, their drivers and their tools.
    Driver,
    /// Where a library comes from: one of a target or a process, or one that both machines offer.
    Resolution,
    /// CUDA's libraries on the disk.
    GpuLibrary,
    /// Python's packages.
    Package,
    /// The CPU's instruction-set extensions.
    CpuFlag,
    /// Environment variables.
    Variable,
    /// Limits on a process, and mounts.
    Limit,
    /// The libraries that the loader offers to any program.
    Library,
    /// The distribution, the kernel and the hardware.
    Machine,
}

impl DifferenceKind {
    pub(super) fn heading(self, lang: Lang) -> &'static str {
        match self {
            Self::Runtime => lang.pick("runtimes", "运行时"),
            Self::Driver => lang.pick("GPUs and drivers", "GPU 与驱动"),
            Self::Resolution => lang.pick("where libraries resolve", "库的加载位置"),
            Self::GpuLibrary => lang.pick("CUDA libraries", "CUDA 库"),
            Self::Package => lang.pick("Python packages", "Python 包"),
            Self::CpuFlag => lang.pick("CPU flags", "CPU 指令集"),
            Self::Variable => lang.pick("variables", "环境变量"),
            Self::Limit => lang.pick("limits", "资源限制"),
            Self::Library => lang.pick("installed libraries", "已安装的库"),
            Self::Machine => lang.pick("system and hardware", "系统与硬件"),
        }
    }
}
