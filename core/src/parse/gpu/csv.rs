//! `nvidia-smi --query-gpu` and `--query-remapped-rows`. The columns come from the header, or from the command.

use super::reading::{
    Device, is_fabric_failure, is_fabric_waiting, is_raised, is_recovery_step, is_unhealthy_fabric, slowdowns,
};
use crate::Version;
use crate::facts::Fact;
use crate::facts::bundle::ListingCut;
use crate::facts::gpu::{Driver, Gpu, Item};
use crate::parse::LineParser;
use crate::pci::pci_address;
use crate::segment::Cursor;

pub(in crate::parse) const PARSER: LineParser = LineParser {
    tool: "nvidia-smi --query-gpu",
    anchors: &[
        "--query-gpu=",
        "_reasons.",
        "ecc.errors.",
        "remapped_rows.",
        "retired_pages.",
        "fabric.stat",
        "fabric.health.",
        "gpu_recovery_action",
        "driver_version",
        "compute_cap",
    ],
    parse,
};

fn parse(line: Cursor) -> Vec<Fact> {
    let columns = columns(line.message());
    if columns.is_empty() {
        return Vec::new();
    }
    let rows = line.following().map(|row| (row, row.message().split(',').map(str::trim).collect::<Vec<_>>()));
    // A header below the command, or repeated by `--loop`, is read in its own turn.
    let rows = rows.take_while(|(row, cells)| cells.len() == columns.len() && self::columns(row.message()).is_empty());
    let mut last = line;
    let mut found: Vec<Fact> = rows
        .inspect(|(row, _)| last = *row)
        .flat_map(|(row, cells)| facts(row, &columns.iter().copied().zip(cells).collect::<Vec<_>>()))
        .collect();
    if line.barely_reaches(last) {
        found.push(last.fact(ListingCut { is_present: true }));
    }
    found
}

/// The column names without their units; none if this is no header or command.
fn columns(message: &str) -> Vec<&str> {
    let option = ["--query-gpu=", "--query-remapped-rows="].iter().find_map(|option| message.split_once(option));
    let list = option.map_or(message, |(_, list)| list.split(' ').next().unwrap_or_default().trim_matches(['"', '\'']));
    let names: Vec<&str> = list.split(',').map(|name| name.split(" [").next().unwrap_or_default().trim()).collect();
    // Some have capitals inside, as `fabric.cliqueId` has.
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
    };
    if names.iter().all(is_name) { names } else { Vec::new() }
}

fn facts(row: Cursor, cells: &[(&str, &str)]) -> Vec<Fact> {
    let cell = |names: &[&str]| cells.iter().find(|(name, _)| names.contains(name)).map(|&(_, value)| value);
    let device = Device {
        index: cell(&["index"]).and_then(|index| index.parse().ok()),
        pci: cell(&["pci.bus_id", "gpu_bus_id"]).and_then(|pci| pci_address(pci).ok()).map(|(_, pci)| pci),
    };
    let gpu = cell(&["name", "gpu_name"]).filter(|name| name.starts_with(|c: char| c.is_ascii_uppercase()));
    let gpu = gpu.filter(|name| cells.len() > 1 || name.starts_with("NVIDIA ") || name.starts_with("Tesla "));
    let gpu = gpu
        .map(|name| row.fact_at(name, Gpu { index: device.index, name: Some(name.into()), pci: device.pci.clone() }));
    let driver = cell(&["driver_version"])
        .and_then(|text| Some(row.fact_at(text, Driver { version: Version::parse(text)?, cuda: None })));
    let mut facts: Vec<Fact> = gpu.into_iter().chain(driver).collect();
    for &(name, value) in cells {
        facts.extend(items(name, value).into_iter().map(|item| row.fact_at(value, device.reading(item, name, value))));
    }
    facts
}

fn items(column: &str, value: &str) -> Vec<Item> {
    let item = match column.split_once('.').unwrap_or((column, "")) {
        ("gpu_recovery_action", _) if is_recovery_step(value) => Item::NeedsReset,
        ("fabric", part) if part.strip_prefix("health.").is_some_and(|field| is_unhealthy_fabric(field, value)) => {
            Item::FabricFault
        }
        (group, "active") if group.ends_with("_reasons") => return slowdowns(value),
        ("fabric", "state") if is_fabric_waiting(value) => Item::FabricWaiting,
        ("fabric", "status") if is_fabric_failure(value) => Item::FabricFault,
        _ if !is_raised(value) => return Vec::new(),
        (group, reason) if group.ends_with("_reasons") => match reason {
            "sw_power_cap" => Item::PowerCap,
            "hw_slowdown" => Item::HwSlowdown,
            "hw_thermal_slowdown" => Item::HwThermal,
            "sw_thermal_slowdown" => Item::SwThermal,
            "hw_power_brake_slowdown" => Item::PowerBrake,
            _ => return Vec::new(),
        },
        ("reset_status", _) => Item::NeedsReset,
        ("ecc", counter) if counter.ends_with("thresholdExceeded") => Item::RepairFailed,
        ("ecc", counter) if counter.starts_with("errors.uncorrected.volatile") => Item::Uncorrected,
        ("ecc", counter) if counter.starts_with("errors.uncorrected.aggregate") => Item::UncorrectedEver,
        ("remapped_rows", "failure") => Item::RepairFailed,
        ("remapped_rows" | "retired_pages", "pending") => Item::RepairPending,
        ("remapped_rows", "uncorrectable") | ("retired_pages", "dbe" | "double_bit.count") => Item::Repaired,
        _ => return Vec::new(),
    };
    vec![item]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::gpu::GpuReading;
    use crate::parse::read;

    #[test]
    fn the_header_names_the_columns() {
        let text = "$ nvidia-smi --query-gpu=index,power.draw,ecc.errors.uncorrected.volatile.total --format=csv\n\
                    index, power.draw [W], ecc.errors.uncorrected.volatile.total\n0, 61 W, 0\n1, 63 W, 2\n";
        let readings = read::<GpuReading>(text);
        assert_eq!((readings.len(), readings[0].index, readings[0].item), (1, Some(1), Item::Uncorrected));
    }

    #[test]
    fn a_list_of_columns_holds_no_values() {
        assert_eq!(read::<GpuReading>("fabric.state\nfabric.status\nfabric.cliqueId\nfabric.clusterUuid\n"), []);
        let readings = read::<GpuReading>("gpu_recovery_action, fabric.cliqueId\nNone, 0\nReboot, 0\n");
        assert_eq!((readings.len(), readings[0].item), (1, Item::NeedsReset));
    }

    #[test]
    fn without_a_header_the_command_does() {
        let text = "$ nvidia-smi --query-gpu=name,driver_version --format=csv,noheader\nNVIDIA L4, 550.90.07\n";
        assert_eq!(read::<Gpu>(text)[0].name.as_deref(), Some("NVIDIA L4"));
        assert_eq!(read::<Driver>(text)[0].version.major(), 550);
    }
}
