//! Gathers what a bundle says of its machine.

use std::collections::BTreeSet;

use crate::Value;
use crate::cpu::extension::Extension;
use crate::cpu::flags::Flags;
use crate::facts::bundle::BundleStart;
use crate::facts::cpu::CpuFlags;
use crate::facts::gpu::Gpu;
use crate::facts::loader::Os;
use crate::facts::{Fact, Facts, Kind, View};
use crate::report::MachineSummary;

/// None unless the facts hold exactly one bundle.
pub(crate) fn summarise(facts: &Facts) -> Option<MachineSummary> {
    let [start @ Fact { count: 1, .. }] = facts.named(BundleStart::NAME) else { return None };
    let is_own = |fact: &&Fact| fact.place.shares_document(&start.place) && fact.place.view() == View::Present;
    let own = |kind: &str| facts.named(kind).iter().filter(is_own);
    let text = |kind: &str, field: &str| own(kind).find_map(|fact| fact.field(field)).map(Value::to_string);

    let os = own(Os::NAME).find_map(Fact::as_kind::<Os>);
    let flags = own(CpuFlags::NAME).find_map(Fact::as_kind::<CpuFlags>).map(|found| found.flags).unwrap_or_default();
    let is_offered = |level: &&str| Extension::named(level).and_then(|level| Flags(&flags).has(level)) == Some(true);
    // Only a GPU's own section has its address, and other listings name the same GPUs again.
    let gpus = own(Gpu::NAME).filter_map(Fact::as_kind::<Gpu>).filter_map(|gpu| gpu.pci.zip(gpu.name));
    let musl = own("Musl").next().map(|_| "musl".to_owned());
    let summary = MachineSummary {
        system: os.map(|os| [os.name].into_iter().chain(os.release).collect::<Vec<_>>().join(" ")),
        libc: text("Glibc", "version").map(|version| format!("glibc {version}")).or(musl),
        kernel: text("MachineDetail", "kernel"),
        container: text("MachineDetail", "container"),
        hypervisor: text("Hypervisor", "name"),
        architecture: text("Machine", "arch"),
        cpu: text("CpuModel", "name"),
        cpu_level: ["x86-64-v4", "x86-64-v3", "x86-64-v2"].into_iter().find(is_offered).map(Into::into),
        memory_mib: text("MachineDetail", "memory_kib").and_then(|kib| kib.parse::<u64>().ok()).map(|kib| kib / 1024),
        gpus: gpus.collect::<BTreeSet<_>>().into_iter().map(|(_, name)| name).collect(),
        amd_target: text("AmdGpu", "target"),
        driver: text("Driver", "version"),
        driver_cuda: text("Driver", "cuda"),
        toolkit: text("Toolkit", "version"),
        rocm: text("RocmInstall", "version"),
        ascend_driver: text("NpuSmi", "driver"),
        cann: text("CannInstall", "release"),
    };
    Some(summary).filter(|summary| *summary != MachineSummary::default())
}
