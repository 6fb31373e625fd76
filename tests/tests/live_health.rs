//! `whyfail health` on a stand-in node, in each monitor's convention.

#![cfg(target_os = "linux")]

use std::fs;

use whyfail_tests::node::{FELL_OFF, Node};
use whyfail_tests::{needs, run};

fn health(node: &Node, options: &str) -> (i32, String) {
    let output = run(node.whyfail("health").args(options.split(' ')), b"");
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

/// For text, JSON, Nagios, the detector and Prometheus.
fn statuses(node: &Node) -> [i32; 5] {
    ["text", "json", "nagios", "npd", "prometheus"].map(|format| health(node, &format!("--format {format}")).0)
}

fn nagios(node: &Node) -> i32 {
    health(node, "--format nagios").0
}

#[test]
fn each_format_has_its_own_status_for_each_state() {
    let node = Node::healthy();
    assert_eq!(statuses(&node), [0; 5]);
    node.log(&["INFO: task solver:812 blocked for more than 120 seconds."]);
    assert_eq!(statuses(&node), [1, 1, 1, 0, 0]);

    node.log(&[FELL_OFF]);
    assert_eq!(statuses(&node), [1, 1, 2, 1, 0]);
    let (nagios, npd) = (health(&node, "--format nagios").1, health(&node, "--format npd --lang zh").1);
    assert!(
        nagios.starts_with("WHYFAIL CRITICAL: gpu.fell-off-bus: ") && nagios.contains(" | critical=1;"),
        "{nagios}"
    );
    assert!(npd.starts_with("gpu.fell-off-bus: ") && npd.trim_end().len() <= 80, "{npd}");

    for gone in ["root/dev/kmsg", "bin/nvidia-smi"] {
        fs::remove_file(node.0.path().join(gone)).unwrap();
    }
    if !fs::exists("/usr/bin/nvidia-smi").unwrap() {
        assert_eq!(statuses(&node), [2, 2, 3, 2, 2]);
        assert!(health(&node, "--format prometheus").1.contains("\nwhyfail_check_success 0\n"));
    }
    for mistake in ["--since soon", "--ignore no.such-cause"] {
        let (status, text) = health(&node, &format!("--format nagios {mistake}"));
        assert!(status == 3 && text.starts_with("WHYFAIL UNKNOWN: "), "{text}");
    }
}

#[test]
fn it_clears_when_the_fault_is_gone() {
    let node = Node::healthy();
    node.set_remapping_failure("Yes");
    assert_eq!(health(&node, "--format nagios --since 1s").0, 2);
    node.set_remapping_failure("No");
    assert_eq!(nagios(&node), 0);

    let uncontained = "NVRM: Xid (PCI:0000:00:09): 95, pid=5120, Uncontained: LTC TAG (0x2, 0x1). RST: Yes, D-RST: No";
    node.log(&[uncontained]);
    assert_eq!((nagios(&node), health(&node, "--format nagios --since 1s").0), (2, 0));
    node.log(&[
        uncontained,
        "NVRM: Xid (PCI:0000:00:09): 154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)",
    ]);
    assert_eq!(nagios(&node), 0);
}

#[test]
fn a_jobs_faults_and_minor_events_say_nothing_against_the_node() {
    let node = Node::healthy();
    node.log(&[
        "solver[812]: segfault at 0 ip 0000000000401106 sp 00007ffd1a3c5000 error 4 in solver[401000+1000]",
        "traps: solver[813] trap invalid opcode ip:401106 sp:7ffd1a3c5000 error:0 in solver[401000+1000]",
        "Memory cgroup out of memory: Killed process 814 (solver) total-vm:9100200kB, anon-rss:7340032kB",
        "Out of memory: Killed process 815 (solver) total-vm:9100200kB, anon-rss:7340032kB",
        "NVRM: Xid (PCI:0000:00:09): 13, pid=816, name=solver, Graphics Exception: ESR 0x504648=0x102000e",
        "NVRM: Xid (PCI:0000:00:09): 31, pid=817, name=solver, Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS",
        "NVRM: Xid (PCI:0000:00:09): 43, pid=817, name=solver, Ch 00000008",
        "NVRM: Xid (PCI:0000:00:09): 45, pid=817, name=solver, Ch 00000010",
        // From a container that brought its own libraries.
        "NVRM: API mismatch: the client has the version 550.54.15, but",
        "NVRM: this kernel module has the version 590.48.01.  Please",
        "pcieport 0000:00:01.0: AER: Corrected error received: 0000:01:00.0",
    ]);
    assert_eq!(health(&node, "--format npd"), (0, "no current fault found\n".into()));
    assert_eq!(nagios(&node), 0);
}

#[test]
fn a_missing_driver_is_critical_only_where_there_is_a_gpu() {
    let node = Node::healthy();
    node.program(
        "nvidia-smi",
        "echo \"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\"; exit 9",
    );
    assert_eq!(nagios(&node), 2);
    fs::remove_dir_all(node.root().join("sys")).unwrap();
    assert_eq!(nagios(&node), 1);
}

#[test]
fn fabric_manager_matters_only_with_switches_and_may_run_outside_systemd() {
    let node = Node::healthy();
    let status = "○ nvidia-fabricmanager.service - NVIDIA fabric manager service\n     Active: inactive (dead)";
    node.program("systemctl", &format!("echo '{status}'; exit 3"));
    assert_eq!(nagios(&node), 0);
    node.add_switch();
    assert!(health(&node, "--format nagios").1.starts_with("WHYFAIL CRITICAL: fabric.manager-not-running"));
    node.file("proc/2210/comm", "nv-fabricmanage\n");
    assert_eq!(nagios(&node), 0);
}

#[test]
fn the_journal_stands_in_for_a_closed_kernel_log_and_repeats_count_once() {
    needs!("journalctl", "systemd-journal-remote");
    let node = Node::healthy();
    node.log(&[FELL_OFF]);
    node.journal("gpu7", &[&[FELL_OFF]]);
    for _ in 0..2 {
        let report: serde_json::Value = serde_json::from_str(&health(&node, "--format json").1).unwrap();
        assert_eq!(
            (&report["findings"][0]["id"], &report["findings"][0]["count"]),
            (&"gpu.fell-off-bus".into(), &1.into())
        );
        let _ = fs::remove_file(node.root().join("dev/kmsg"));
    }
}

#[test]
fn the_journal_is_read_under_a_root_with_a_space_in_its_name() {
    needs!("journalctl", "systemd-journal-remote");
    let node = Node::healthy();
    node.journal("gpu7", &[&[FELL_OFF]]);
    let printed = node.0.capture(&format!(
        "mv root 'the host'; PATH='{}' {:?} health --root \"$PWD/the host\" --format nagios",
        node.search_path(),
        whyfail_tests::whyfail().get_program()
    ));
    assert!(printed.starts_with("WHYFAIL CRITICAL: gpu.fell-off-bus"), "{printed}");
}

#[test]
fn a_gpu_that_did_not_start_is_critical_although_the_others_work() {
    let node = Node::healthy();
    node.log(&["eth0: link up", "NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x23:0xffff:1426)"]);
    assert_eq!(nagios(&node), 2);
    let report: serde_json::Value = serde_json::from_str(&health(&node, "--format json").1).unwrap();
    let evidence = &report["findings"][0]["evidence"][0];
    assert!(evidence["source"].as_str().unwrap().starts_with("/dev/kmsg") && evidence["line"] == 3, "{evidence}");
}

#[test]
fn a_site_rule_chooses_what_drains_a_node() {
    let node = Node::healthy();
    node.log(&["scratchfs: the server is gone"]);
    for (index, (id, keys, status)) in [
        ("site/scratch", "blame = 'environment'", 2),
        ("site/scratch", "blame = 'unknown'", 1),
        ("site/scratch", "blame = 'unknown'\nnode = 'critical'", 2),
        ("site/scratch", "blame = 'environment'\nnode = 'warning'", 1),
        ("site/scratch", "blame = 'hardware'\nnode = 'ignore'", 0),
        ("nccl/scratch", "blame = 'environment'", 0),
        ("driver/scratch", "blame = 'unknown'", 2),
        ("system/disk-full", "blame = 'environment'", 1),
    ]
    .into_iter()
    .enumerate()
    {
        let texts = "name.en = 'gone'\ntitle.en = 'gone'\ncause.en = 'Gone.'";
        let rule = format!("kind = 'cause'\n{keys}\n{texts}\n[[match]]\nlines = ['scratchfs: the server is gone']\n");
        node.0.write(&format!("rules{index}/{id}/rule.toml"), rule);
        assert_eq!(health(&node, &format!("--format nagios --rules rules{index}")).0, status, "{id}: {keys}");
    }
}

fn firewall(lines: usize) -> Vec<String> {
    let line = |n: usize| {
        format!(
            "[UFW BLOCK] IN=eth0 OUT= MAC=52:54:00:12:34:56 SRC=192.0.2.{} DST=198.51.100.7 LEN=44 TOS=0x00 PREC=0x00 \
             TTL=241 ID={n} PROTO=TCP SPT={} DPT=22 WINDOW=1024 RES=0x00 SYN URGP=0",
            n % 250,
            1024 + n
        )
    };
    (0..lines).map(line).collect()
}

#[test]
fn a_flood_in_the_kernels_log_hides_no_fault_from_health_or_from_a_bundle() {
    let (node, flood) = (Node::healthy(), firewall(14_000));
    let mut messages: Vec<&str> = flood.iter().map(String::as_str).collect();
    node.log(&messages);
    assert_eq!(nagios(&node), 0);
    messages.insert(7000, FELL_OFF);
    node.log(&messages);
    assert_eq!(nagios(&node), 2);

    let bundle = run(node.whyfail("collect").arg("--no-redact"), b"").stdout;
    assert!(bundle.len() < 1_200_000);
    let report = whyfail_tests::diagnose(&String::from_utf8(bundle).unwrap());
    assert_eq!(
        (&report["findings"][0]["id"], &report["limits"][0]["kind"]),
        (&"gpu.fell-off-bus".into(), &"section-cut".into())
    );
}

#[test]
fn a_fault_that_only_the_journal_still_holds_is_found_under_a_flood() {
    needs!("journalctl", "systemd-journal-remote");
    let (node, flood) = (Node::healthy(), firewall(7000));
    node.journal("gpu7", &[&[FELL_OFF].into_iter().chain(flood.iter().map(String::as_str)).collect::<Vec<_>>()]);
    assert_eq!(nagios(&node), 2);
    fs::remove_file(node.root().join("dev/kmsg")).unwrap();
    assert_eq!(nagios(&node), 2);
}

#[test]
fn what_was_not_read_is_not_called_healthy() {
    let node = Node::healthy();
    node.program("journalctl", "echo '2026-03-02T10:11:12+0000 gpu7 sshd[7]: slow'; exec sleep 60");
    let (status, text) = health(&node, "--format nagios --timeout 2s");
    assert!(status == 3 && text.contains("the journal was read only in part"), "{text}");

    node.program("journalctl", "");
    fs::remove_file(node.root().join("dev/kmsg")).unwrap();
    assert_eq!(statuses(&node), [2, 2, 3, 2, 2]);
    node.set_remapping_failure("Yes");
    assert_eq!(nagios(&node), 2);

    node.log(&[]);
    node.program("nvidia-smi", "exit 6");
    assert_eq!(nagios(&node), 3);
}
