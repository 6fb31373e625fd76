//! What `whyfail health` makes of GPUs and their fabric, on a stand-in node that replays a real H100.

#![cfg(target_os = "linux")]

use whyfail_tests::node::{FELL_OFF, Node, query};
use whyfail_tests::{needs, run};

const NO_LINKS: &str = "NVML: Unable to retrieve NVLink information as all links are inActive\n";
const SWITCH_ERROR: &str =
    "[ERROR] [tid 2210] detected NVSwitch fatal error 20034 on fid 0 on NVSwitch pci bus id 00000000:C1:00.0";

/// Each case is the end of some Xid lines, and their verdict.
#[track_caller]
fn assert_verdicts(cases: &[(&[&str], &str)]) {
    let node = Node::healthy();
    let found = |&(events, _): &(&[&str], &str)| {
        let lines: Vec<String> = events.iter().map(|event| format!("NVRM: Xid (PCI:0000:00:09): {event}")).collect();
        node.log(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        format!("{events:?}: {}", node.verdict(&[]))
    };
    let wanted: Vec<String> = cases.iter().map(|(events, verdict)| format!("{events:?}: {verdict}")).collect();
    assert_eq!(cases.iter().map(found).collect::<Vec<_>>(), wanted);
}

#[test]
fn an_xid_counts_as_nvidias_catalogue_says() {
    assert_verdicts(&[
        (&["109, pid=7, name=solver, Ch 00000010, errorString CTX SWITCH TIMEOUT"], "CRITICAL gpu.xid"),
        (&["158, timeout error waiting for NV_UFLUSH_FB_FLUSH"], "CRITICAL gpu.xid"),
        (&["8, pid=7, name=solver, Channel 00000001"], "WARNING gpu.xid"),
        (&["203, status 0x1"], "WARNING gpu.xid"),
        (&["121, C2C Link corrected error", "45, pid=7, name=solver, Ch 00000008"], "OK"),
        (
            &[
                "63, Row Remapper: New row (0x3f00a1c0) marked for remapping, reset gpu to activate.",
                "92, High single-bit ECC error rate",
            ],
            "OK",
        ),
        (&["94, pid=7, Contained: SM (0x1). RST: No, D-RST: No"], "WARNING gpu.memory-error"),
        (&["63, Row Remapper: New row marked for remapping", "48, pid=7, DBE"], "CRITICAL gpu.memory-error"),
    ]);
}

#[test]
fn a_link_error_counts_by_its_subcode_or_its_registers() {
    const LINK: &str = "CRITICAL fabric.access-link-failure";
    assert_verdicts(&[
        (&["149, NETIR_BER_EVENT Nonfatal XC0 i0 Link 02 (0x00084226 0x00000001 0x00000000 0x00000000)"], "OK"),
        (&["145, RLW_RXPIPE Nonfatal XC0 i0 Link 07 (0x0408e0c2 0x00000008 0x00000001 0x00000000)"], "OK"),
        (
            &["145, RLW_REMAP Nonfatal XC0 i0 Link 07 (0x0408e082 0x00000004 0x00000000)"],
            "WARNING fabric.access-link-failure",
        ),
        (&["145, RLW_REMAP Fatal XC0 i0 Link 07 (0x0408e082 0x00000041 0x00000000)"], LINK),
        (&["149, NETIR_LINK_EVT Fatal XC0 i0 Link 00 (0x025001c6 0x00000000 0x00000000)"], LINK),
        (&["149, NETIR_LINK_EVT Fatal XC0 i0 Link 00 (0x026001c6 0x00000000 0x00000000)"], "OK"),
        (&["74, NVLink: fatal error detected on link 4(0x800001, 0x0, 0x0, 0x0, 0x100000, 0x0, 0x0)"], "OK"),
        (&["74, NVLink: fatal error detected on link 4(0x1, 0x0, 0x10000, 0x0, 0x0, 0x0, 0x0)"], LINK),
    ]);
}

#[test]
fn a_recovery_step_counts_whatever_led_to_it_and_until_it_is_withdrawn() {
    const RESET: &str = "154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)";
    const DONE: &str = "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)";
    assert_verdicts(&[
        (&["154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"], "CRITICAL gpu.xid"),
        (&["31, pid=7, name=solver, Ch 00000008, MMU Fault", RESET], "CRITICAL gpu.xid"),
        (&["94, pid=7, Contained: SM (0x1). RST: No, D-RST: No", RESET], "CRITICAL gpu.memory-error"),
        (&[RESET, DONE], "OK"),
        (&["121, C2C Link corrected error", RESET, DONE], "OK"),
    ]);
}

#[test]
fn what_the_gpu_says_of_its_own_state_counts() {
    let node = Node::healthy();
    for (field, value, wanted) in [
        ("GPU Recovery Action", "Reboot", "CRITICAL gpu.xid"),
        ("GPU Recovery Action", "Drain and Reset", "CRITICAL gpu.xid"),
        ("GPU Recovery Action", "N/A", "OK"),
        ("TPC Repair Pending", "Yes", "CRITICAL gpu.memory-error"),
        ("Unrepairable Memory", "Yes", "CRITICAL gpu.memory-error"),
    ] {
        node.set_values(&[(field, value)]);
        assert_eq!(node.verdict(&[]), wanted, "{field}: {value}");
    }
}

#[test]
fn links_that_a_hypervisor_or_mig_switched_off_are_no_fault() {
    let node = Node::healthy();
    let heading = |gpu: usize| format!("GPU {gpu}: NVIDIA H100 80GB HBM3 (UUID: GPU-{gpu})\n");
    node.set_output("nvlink", &(heading(0) + NO_LINKS));
    assert_eq!(node.verdict(&[]), "OK");
    node.set_output("-q", &query(&[("Virtualization Mode", "None")]));
    assert_eq!(node.verdict(&[]), "CRITICAL fabric.access-link-failure");

    // Eight GPUs on bare metal, of which the last has no link up.
    let all_up: String = (0..18).map(|link| format!("\t Link {link}: 26.562 GB/s\n")).collect();
    let links: String = (0..8).map(|gpu| heading(gpu) + if gpu < 7 { all_up.as_str() } else { NO_LINKS }).collect();
    let path = |from: usize, to: usize| {
        if from == to {
            "\t X "
        } else if from.max(to) == 7 {
            "\tSYS"
        } else {
            "\tNV18"
        }
    };
    let row = |from: usize| format!("GPU{from}{}\n", (0..8).map(|to| path(from, to)).collect::<String>());
    node.set_output("nvlink", &links);
    node.set_output("topo", &(0..8).map(row).collect::<String>());
    for (split, wanted) in [(7, "OK"), (2, "CRITICAL fabric.access-link-failure")] {
        let gpu = |gpu: usize| {
            let (uuid, mig) = (format!("GPU-{gpu}"), if gpu == split { "Enabled" } else { "Disabled" });
            query(&[("Virtualization Mode", "None"), ("GPU UUID", &uuid), ("Current", mig)])
                .replace("00:09.0", &format!("1{gpu}:00.0"))
        };
        node.set_output("-q", &(0..8).map(gpu).collect::<String>());
        assert_eq!(node.verdict(&[]), wanted, "MIG on GPU {split}");
    }
}

#[test]
fn fabric_manager_is_probed_where_an_adapter_manages_the_switches() {
    let node = Node::healthy();
    let status = "○ nvidia-fabricmanager.service - NVIDIA fabric manager service\n     Active: inactive (dead)";
    node.program("systemctl", &format!("echo '{status}'; exit 3"));
    node.file("sys/class/infiniband/mlx5_0/device/vpd", "\u{2}\0ConnectX-7\0PN");
    assert_eq!(node.verdict(&[]), "OK");
    node.file("sys/class/infiniband/mlx5_8/device/vpd", "\u{2}\0ConnectX-7\0SMDL=SW_MNG");
    assert_eq!(node.verdict(&[]), "CRITICAL fabric.manager-not-running");

    node.file("proc/2210/comm", "nv-fabricmanage\n");
    assert_eq!(node.verdict(&[]), "OK");
    node.set_values(&[("State", "In Progress"), ("Status", "N/A")]);
    assert_eq!(node.verdict(&[]), "CRITICAL fabric.bad-state");
}

#[test]
fn each_line_of_fabric_managers_log_has_its_own_age() {
    let node = Node::healthy();
    node.add_switch();
    node.file("proc/2210/comm", "nv-fabricmanage\n");
    let stamp =
        |age: &str| node.0.capture(&format!("LC_ALL=C date -u -d '{age} ago' '+[%b %d %Y %T]'")).trim().to_owned();
    for (age, wanted) in [("90 days", "OK"), ("5 minutes", "CRITICAL fabric.switch-error")] {
        let log = format!("{} {SWITCH_ERROR}\n{} [INFO] [tid 2210] heartbeat\n", stamp(age), stamp("1 minute"));
        node.file("var/log/fabricmanager.log", &log);
        assert_eq!(node.verdict(&["--since", "1h"]), wanted, "{age}");
    }
}

#[test]
fn only_a_fatal_switch_error_drains_the_node() {
    let node = Node::healthy();
    for (event, wanted) in [("10003, Fatal, unhandled interrupt", "CRITICAL"), ("10004, Non-fatal, too hot", "WARNING")]
    {
        node.log(&[&format!("nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): {event}")]);
        assert_eq!(node.verdict(&[]), format!("{wanted} fabric.switch-error"));
    }
}

#[test]
fn an_age_limit_keeps_the_newest_lines_of_a_long_journal() {
    needs!("journalctl", "systemd-journal-remote");
    let node = Node::healthy();
    let mut messages = vec!["eth0: link is slow"; 2100];
    messages.push(FELL_OFF);
    let two_days_ago = node.0.capture("date -d '2 days ago' +%s").trim().parse().unwrap();
    node.journal_after(two_days_ago, "gpu7", &[&messages]);
    assert_eq!(node.verdict(&["--since", "2d"]), "CRITICAL gpu.fell-off-bus");
    assert_eq!(node.verdict(&["--since", "1h"]), "OK");
}

#[test]
fn a_recent_core_dump_is_collected_with_the_options_of_systemd_219() {
    let node = Node::healthy();
    for (age, is_collected) in [("1 minute", true), ("3 hours", false)] {
        let script = format!(
            "case $* in *--quiet* | *--since*) exit 1;; esac
             echo '   PID: 812 (solver)'; LC_ALL=C date -u -d '{age} ago' '+ Timestamp: %a %F %T UTC'"
        );
        node.program("coredumpctl", &script);
        let bundle = run(node.whyfail("collect").args(["--since", "1h"]), b"").stdout;
        assert_eq!(String::from_utf8(bundle).unwrap().contains("PID: 812 (solver)"), is_collected, "{age}");
    }
}
