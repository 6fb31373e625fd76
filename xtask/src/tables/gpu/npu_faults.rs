//! What to do about each fault code of an Ascend NPU, as Huawei's device plug-in for Kubernetes has it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::Table;

pub const ACTIONS: Table = Table {
    name: "npu-faults",
    source: "faultCode.json",
    head: "# The action for each error code of `npu-smi info -t health`. A higher `gravity` is worse.\n\
           # Source: Ascend/mind-cluster (component/ascend-device-plugin/build/faultCode.json).\n\
           code\taction\tgravity",
    rows,
};

/// Longer codes are the plug-in's own, and no NPU reports them.
const CODE_DIGITS: usize = 8;

fn rows(text: &str) -> Result<Vec<String>> {
    let mut gravest = BTreeMap::new();
    for (list, codes) in serde_json::from_str::<BTreeMap<String, Vec<String>>>(text)? {
        let step = match list.as_str() {
            "NotHandleFaultCodes" => (0, "ignore"),
            "SubHealthFaultCodes" | "PreSeparateNPUCodes" => (1, "watch"),
            "RestartRequestCodes" | "RestartBusinessCodes" => (2, "rerun"),
            "FreeRestartNPUCodes" | "RestartNPUCodes" => (3, "reset"),
            "SeparateNPUCodes" => (4, "isolate"),
            _ => bail!("the list {list} is unknown"),
        };
        for code in codes.iter().filter(|code| code.len() == CODE_DIGITS) {
            let known = gravest.entry(code.to_uppercase()).or_insert(step);
            *known = step.max(*known);
        }
    }
    Ok(gravest.iter().map(|(code, (gravity, action))| format!("{code}\t{action}\t{gravity}")).collect())
}
