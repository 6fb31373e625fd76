//! What `whyfail health` reads of a node: the kernel's records, files in `/proc` and `/sys`, and the answers of tools.
//!
//! An input names files and tools, each followed by its text. They are made in the folder `root`, whose `bin` must be
//! all of `PATH`, so that none of this machine's tools is run.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use whyfail_core::Options;
use whyfail_host::{Diagnoser, Machine, Silent, USUAL_TIME_LIMIT, health};

use crate::{Target, common};

pub const TARGET: Target = Target { name: "node", run, seeds, code: &["host/src/probe"] };

const DEVICE: &str = "sys/bus/pci/devices/0000:3b:00.0";

/// Each node has its device's vendor, class and product, and then files and tools. An input can name no others.
const NODES: &[&[(&str, &str)]] = &[
    &[(
        "dev/kmsg",
        "3,1021,5620273119,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=1,\\x0a GPU has fallen off the bus.\n K=v\n",
    )],
    &[("bin/journalctl", "[ 5620.273119] gpu7 kernel: mce: [Hardware Error]: Machine check events logged\n  more\n")],
    &[
        ("vendor", "0x10de"),
        ("class", "0x068000"),
        ("dev/kmsg", ""),
        ("proc/modules", "nvidia 1 0 - Live 0x0\n"),
        ("usr/share/nvidia/nvswitch/fabricmanager.cfg", "# a\nLOG_FILE_NAME=/var/log/fabricmanager.log\n"),
        ("var/log/fabricmanager.log", "Fabric Manager version 535.1\n[Mar 02 2099 10:11:12] [ERROR] [tid 7] failed\n"),
        ("bin/journalctl", "2099-03-02T10:11:12+0100 gpu7 nv-fabricmanager[7]: failed\n"),
    ],
    &[
        ("vendor", "0x1002"),
        ("class", "0x120000"),
        ("device", "0x74a1"),
        ("dev/kmsg", ""),
        ("ras/umc_err_count", "ue: 1\nce: 2\n"),
        ("opt/rocm/.info/version", "6.2.0-66"),
    ],
    &[
        ("vendor", "0x1002"),
        ("class", "0x120000"),
        ("bin/amd-smi", "GPU: 0\n    ECC:\n        TOTAL_CORRECTABLE_COUNT: 0\n        TOTAL_UNCORRECTABLE_COUNT: 3\n"),
    ],
    &[
        ("vendor", "0x19e5"),
        ("device", "0xd802"),
        ("bin/npu-smi", "| 0     910B3 | Alarm | 93.1  41 |\n| 0 | 0000:3B:00.0 | 0 |\nError Code : 80E01801\n"),
        ("usr/local/Ascend/driver/version.info", "Version=24.1.rc2\n"),
    ],
];

const NEXT_FILE: &str = "\n=== ";

static DIAGNOSER: LazyLock<Diagnoser> =
    LazyLock::new(|| Diagnoser::new(whyfail_rules::catalogue(), Options::default()));

fn run(input: &[u8]) {
    let root = std::path::absolute("root").unwrap();
    assert_eq!(std::env::var_os("PATH").map(PathBuf::from), Some(root.join("bin")));
    make_node(&root, &String::from_utf8_lossy(input)).unwrap();
    let mut machine = Machine::default();
    (machine.root, machine.since) = (Some(root), input.len().is_multiple_of(2).then_some(Duration::from_secs(3600)));
    if let Ok(health) = health::examine(&machine, USUAL_TIME_LIMIT, &DIAGNOSER, &Silent) {
        common::assert_is_sound(&health.report, input.len());
    }
}

fn make_node(root: &Path, input: &str) -> Result<()> {
    let _ = fs::remove_dir_all(root);
    fs::create_dir_all(root.join(DEVICE))?;
    symlink("../drivers/some", root.join(DEVICE).join("driver"))?;
    let is_known = |name: &str| NODES.iter().copied().flatten().any(|(known, _)| *known == name);
    // The settings name the log, which must not lie outside the root.
    let files = input.split(NEXT_FILE).filter(|part| !part.contains("..")).filter_map(|part| part.split_once('\n'));
    for (name, text) in files.filter(|(name, _)| is_known(name)) {
        let is_devices = !name.contains('/') || name.starts_with("ras/");
        let mut path = if is_devices { root.join(DEVICE).join(name) } else { root.join(name) };
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        if name.starts_with("bin/") {
            fs::write(&path, "#!/bin/sh\nexec /bin/cat \"$0.txt\"\n")?;
            fs::set_permissions(&path, PermissionsExt::from_mode(0o755))?;
            path.set_extension("txt");
        }
        fs::write(path, text)?;
    }
    Ok(())
}

fn seeds() -> Result<Vec<Vec<u8>>> {
    let file = |(name, text): &(&str, &str)| format!("{NEXT_FILE}{name}\n{text}");
    Ok(NODES.iter().map(|files| files.iter().map(file).collect::<String>().into_bytes()).collect())
}
