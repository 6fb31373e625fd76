//! What `health` and `collect` make of AMD's GPUs and Huawei's NPUs, on stand-in nodes.
//!
//! No real machine was captured: the files and the tools' output are written in the formats of their source.

#![cfg(target_os = "linux")]

use whyfail_tests::node::Node;
use whyfail_tests::{Scratch, diagnose, expect_cause, outcome};

const INSTINCT: &str = "sys/bus/pci/devices/0000:c1:00.0";
const NO_NVIDIA_DRIVER: &str = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.";
const AMDGPU_FAILED: &str = "amdgpu 0000:0e:00.0: amdgpu: Fatal error during GPU init";

/// A node without a GPU, on which someone left an `nvidia-smi`.
fn bare_node() -> Node {
    let node = Node(Scratch::default());
    node.log(&[]);
    node.program("nvidia-smi", &format!("echo \"{NO_NVIDIA_DRIVER}\"; exit 9"));
    for silent in ["coredumpctl", "systemctl", "rocminfo", "rocm-smi", "amd-smi"] {
        node.program(silent, "");
    }
    node
}

/// `ids` are the vendor, the product and the class.
fn add_device(node: &Node, address: &str, ids: [&str; 3], driver: Option<&str>) {
    let folder = format!("sys/bus/pci/devices/{address}");
    for (name, id) in ["vendor", "device", "class"].into_iter().zip(ids) {
        node.file(&format!("{folder}/{name}"), &format!("{id}\n"));
    }
    let link = driver.map(|driver| format!("ln -s ../../drivers/{driver} driver")).unwrap_or_default();
    node.0.prepare(&format!("cd root/{folder}; rm -f driver; {link}"));
}

fn set_instinct(node: &Node, driver: Option<&str>) {
    add_device(node, "0000:c1:00.0", ["0x1002", "0x74a1", "0x120000"], driver);
}

fn amd_node() -> Node {
    let node = bare_node();
    set_instinct(&node, Some("amdgpu"));
    node.file(&format!("{INSTINCT}/drm/renderD128/dev"), "226:128\n");
    node.file("opt/rocm-6.2.4/.info/version", "6.2.4-139\n");
    ["dev/kfd", "dev/dri/renderD128"].iter().for_each(|file| node.file(file, ""));
    node
}

fn ascend_node() -> Node {
    let node = bare_node();
    for (number, address) in ["0000:c1:00.0", "0000:c2:00.0"].into_iter().enumerate() {
        add_device(&node, address, ["0x19e5", "0xd802", "0x120000"], Some("devdrv_device_driver"));
        node.file(&format!("dev/davinci{number}"), "");
    }
    node.file("dev/davinci_manager", "");
    node.file("usr/local/Ascend/driver/version.info", "Version=24.1.0\nascendhal_version=7.35.23\n");
    set_npus(&node, &["OK", "OK"], "NA");
    node
}

/// Makes `npu-smi` list NPUs of this health, and give these codes for the last of them only.
fn set_npus(node: &Node, healths: &[&str], codes: &str) {
    let rows = |(card, health): (usize, &&str)| {
        format!(
            "| {card}     910B3     | {health:13} | 93.6     40          0    / 0     |\n\
             | 0               | 0000:C{}:00.0  | 0        0    / 0    3161 / 65536 |\n+=====+=====+=====+\n",
            card + 1
        )
    };
    let table: String = healths.iter().enumerate().map(rows).collect();
    let (last, health) = (healths.len() - 1, healths[healths.len() - 1]);
    let script = format!(
        "case $* in
         info) echo '| npu-smi 24.1.0    Version: 24.1.0 |\n{table}| 0    0    | 812 | python | 3100 |';;
         'info -t health -i {last} -c 0') echo '\tHealth Status : {health}\n\tError Code : {codes}';;
         *) exit 215;;
         esac"
    );
    node.program("npu-smi", &script);
}

fn nagios(node: &Node) -> String {
    outcome(node.whyfail("health").args(["--format", "nagios"]), "").1
}

fn bundle(node: &Node) -> String {
    outcome(node.whyfail("collect").env("HSA_OVERRIDE_GFX_VERSION", "9.4.2").env("HCCL_EXEC_TIMEOUT", "600"), "").1
}

#[test]
fn an_amd_gpu_counts_by_its_uncorrectable_errors() {
    let node = amd_node();
    for (file, counts, wanted) in [
        ("umc_err_count", "ue: 0\nce: 912\nde: 3\n", "OK"),
        ("umc_err_count", "ue: 1\nce: 0\n", "CRITICAL gpu.memory-error"),
        ("aca_umc", "ue: 2\nce: 0\nde: 0\n", "CRITICAL gpu.memory-error"),
        ("aca_xgmi_wafl", "ue: 1\nce: 0\nde: 0\n", "WARNING gpu.memory-error"),
    ] {
        node.file(&format!("{INSTINCT}/ras/{file}"), counts);
        assert_eq!(node.verdict(&[]), wanted, "{file}: {counts}");
        assert!(!outcome(&mut node.whyfail("health"), "").1.contains("nvidia"));
        node.file(&format!("{INSTINCT}/ras/{file}"), "ue: 0\nce: 0\n");
    }
    node.file(&format!("{INSTINCT}/ras/aca_umc"), "Query currently inaccessible\n");
    assert!(nagios(&node).starts_with("WHYFAIL UNKNOWN: amdgpu's error counts"));
}

#[test]
fn amd_smi_is_asked_where_the_driver_shows_no_counts() {
    let node = amd_node();
    let set_total = |total: &str| {
        node.program("amd-smi", &format!("echo 'GPU: 0\n    ECC:\n        TOTAL_UNCORRECTABLE_COUNT: {total}'"));
    };
    set_total("0");
    assert!(nagios(&node).starts_with("WHYFAIL OK: no current fault found |"));
    set_total("4");
    assert_eq!(node.verdict(&[]), "CRITICAL gpu.memory-error");
    set_total("N/A");
    assert!(nagios(&node).starts_with("WHYFAIL OK: no current fault found in the logs, but"));
}

#[test]
fn an_accelerator_without_a_driver_drains_only_a_node_that_should_have_one() {
    let node = amd_node();
    set_instinct(&node, None);
    assert_eq!(node.verdict(&[]), "CRITICAL rocm.driver-not-loaded");
    node.0.prepare("rm -r root/opt");
    assert_eq!(node.verdict(&[]), "WARNING rocm.driver-not-loaded");
    set_instinct(&node, Some("vfio-pci"));
    node.program("nvidia-smi", "");
    assert_eq!(node.verdict(&[]), "OK");

    let node = ascend_node();
    node.program("npu-smi", "echo 'dcmi module initialize failed. ret is -8005'; exit 1");
    for (address, wanted) in
        [("0000:c1:00.0", "WARNING ascend.device-lost"), ("0000:c2:00.0", "CRITICAL ascend.driver-not-found")]
    {
        add_device(&node, address, ["0x19e5", "0xd802", "0x120000"], None);
        assert_eq!(node.verdict(&[]), wanted);
    }
}

#[test]
fn amds_graphics_and_huaweis_other_devices_say_nothing_against_an_nvidia_node() {
    let node = Node::healthy();
    add_device(&node, "0000:0e:00.0", ["0x1002", "0x164e", "0x030000"], Some("amdgpu"));
    add_device(&node, "0000:0f:00.0", ["0x1002", "0x515e", "0x030000"], None);
    add_device(&node, "0000:7d:00.0", ["0x19e5", "0xa222", "0x020000"], None);
    assert_eq!(node.verdict(&[]), "OK");
    let bundle = bundle(&node);
    assert!(!bundle.contains("rocminfo") && !bundle.contains("npu-smi"), "{bundle}");
    node.log(&[AMDGPU_FAILED]);
    assert_eq!(node.verdict(&[]), "WARNING rocm.driver-not-loaded");
    node.set_remapping_failure("Yes");
    assert_eq!(node.verdict(&[]), "CRITICAL gpu.memory-error");

    let node = amd_node();
    node.log(&[AMDGPU_FAILED]);
    assert_eq!(node.verdict(&[]), "CRITICAL rocm.driver-not-loaded");
}

#[test]
fn an_npu_counts_by_its_health_and_its_error_codes() {
    let node = ascend_node();
    for (health, codes, wanted) in [
        ("OK", "NA", "OK"),
        ("Warning", "81078603", "OK"),
        ("Warning", "81318006 8FFF0000", "WARNING ascend.device-lost"),
        ("Alarm", "80CB8009", "WARNING ascend.device-lost"),
        ("Alarm", "81078603 80E18402", "CRITICAL ascend.device-lost"),
        ("Critical", "8FFF0000", "CRITICAL ascend.device-lost"),
        ("UNKNOWN", "NA", "WARNING ascend.device-lost"),
    ] {
        set_npus(&node, &["OK", health], codes);
        assert_eq!(node.verdict(&[]), wanted, "{health} {codes}");
    }
    set_npus(&node, &["OK"], "NA");
    assert_eq!(node.verdict(&[]), "WARNING ascend.device-lost");
    node.file(".dockerenv", "");
    assert_eq!(node.verdict(&[]), "OK");
}

#[test]
fn an_npu_that_could_not_be_asked_is_not_called_healthy() {
    let node = ascend_node();
    set_npus(&node, &["Warning", "OK"], "NA");
    assert!(nagios(&node).starts_with("WHYFAIL UNKNOWN: npu-smi info could not be read"));
    for script in ["", "echo 'dcmi model initialized failed, because the device is used. ret is -8020'; exit 187"] {
        node.program("npu-smi", script);
        assert!(nagios(&node).starts_with("WHYFAIL UNKNOWN: npu-smi info could not be read"), "{script}");
    }
}

#[test]
fn a_bundle_holds_the_makers_own_state_and_nothing_of_nvidias() {
    let amd = amd_node();
    amd.program("rocminfo", "echo 'ROCk module is loaded\n  Name:    gfx942'");
    let ascend = ascend_node();
    let install = "usr/local/Ascend/ascend-toolkit/latest/aarch64-linux/ascend_toolkit_install.info";
    ascend.file(install, "package_name=Ascend-cann-toolkit\nversion=8.1.RC1\n");
    for (node, wanted) in [
        (&amd, ["ROCm 6.2.4-139 is installed", "gfx942", "/dev/dri/renderD128 has", "HSA_OVERRIDE_GFX_VERSION=9.4.2"]),
        (&ascend, ["Version=24.1.0", "version=8.1.RC1", "910B3", "HCCL_EXEC_TIMEOUT=600"]),
    ] {
        let bundle = bundle(node);
        assert!(wanted.iter().all(|line| bundle.contains(line)) && !bundle.contains("nvidia-smi"), "{bundle}");
        let report = diagnose(&bundle);
        assert!(report["findings"][0].is_null() && !report.to_string().contains("nvidia-smi"), "{report}");
    }
    amd.0.prepare("rm root/dev/kfd");
    expect_cause(&bundle(&amd), "rocm.no-device-visible");
}

#[test]
fn pasted_counts_name_their_gpu_and_block() {
    let metric = |gpu: u32, count: u32| {
        format!(
            "GPU: {gpu}\n    ECC:\n        TOTAL_CORRECTABLE_COUNT: 5\n        TOTAL_UNCORRECTABLE_COUNT: {count}\n    \
             ECC_BLOCKS:\n        GFX:\n            CORRECTABLE_COUNT: 5\n            UNCORRECTABLE_COUNT: {count}\n\n"
        )
    };
    let table = |gpu: u32, count: u32| {
        format!(
            "\nGPU[{gpu}]: \tRAS INFO\n         Block       Status    Correctable Error  Uncorrectable Error\n           \
             UMC        ENABLED     5      0\n         ATHUB       DISABLED\n           GFX   ENABLED   0   {count}\n____\n"
        )
    };
    for [healthy, faulty] in [[metric(0, 0), metric(1, 2)], [table(0, 0), table(1, 2)]] {
        assert!(diagnose(&healthy)["findings"][0].is_null(), "{healthy}");
        let finding = expect_cause(&(healthy + &faulty), "gpu.memory-error");
        assert_eq!(finding["title"], "AMD GPU 1 has an uncorrectable error in its `gfx` block");
    }
}

#[test]
fn what_to_collect_names_the_makers_own_tool() {
    for (text, wanted) in [
        ("starting\n", Some("nvidia-smi")),
        ("pytorch version: 2.6.0+rocm6.4\nValueError: the GPU list is odd\n", Some("rocminfo")),
        ("INFO Platform plugin ascend is activated\n", Some("npu-smi")),
        ("| npu-smi 24.1.0    Version: 24.1.0 |\n", None),
        ("RuntimeError: MUSA error: unknown error\n", None),
    ] {
        let next = diagnose(text)["next"].to_string();
        let named = ["nvidia-smi", "rocminfo", "npu-smi"].into_iter().filter(|tool| next.contains(tool));
        assert_eq!(named.collect::<Vec<_>>(), Vec::from_iter(wanted), "{text}");
    }
}

#[test]
fn a_cause_that_makers_share_gets_no_step_for_nvidias_tools() {
    let rocm = "PyTorch version: 2.6.0+rocm6.4";
    let ascend = "  File \"/opt/venv/lib/python3.10/site-packages/torch_npu/npu/utils.py\", line 9, in run";
    for (line, id) in [
        ("ValueError: No available memory for the cache blocks.", "memory.gpu-oom"),
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.", "memory.gpu-oom"),
        ("Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000", "nccl.duplicate-gpu"),
        ("RuntimeError: peer access is not supported between these two devices", "nccl.p2p-blocked"),
    ] {
        assert!(expect_cause(line, id)["next"].to_string().contains("nvidia-smi"), "{line}");
        for sign in [rocm, ascend] {
            let finding = expect_cause(&format!("{sign}\n{line}\n"), id);
            assert!(!format!("{} {}", finding["fixes"], finding["next"]).contains("nvidia"), "{sign}\n{line}");
        }
    }
}

#[test]
fn an_exception_about_rocms_files_is_no_mistake_of_the_programs_own() {
    let missing = "FileNotFoundError: [Errno 2] No such file or directory: '/opt/rocm/.info/version'\n";
    expect_cause(missing, "rocm.toolkit-missing");
}
