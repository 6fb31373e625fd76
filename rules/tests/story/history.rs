//! When a line was true: boots, old records, and views of the present.

use super::*;

#[test]
fn a_fault_explains_nothing_after_a_reboot_however_many_boots_there_are() {
    let log = boots(28, |boot| match boot {
        20 => format!("kernel: {LOST_GPU}"),
        23 => "train[812]: RuntimeError: CUDA error: unspecified launch failure".into(),
        _ => String::new(),
    });
    assert_eq!(findings(&log), ["past gpu.fell-off-bus", "past cuda.kernel-fault"]);
}

#[test]
fn only_the_current_boots_events_are_counted() {
    let report = report(&boots(100, |_| format!("kernel: {LOST_GPU}")));
    assert_eq!((report.findings[0].state, report.findings[0].count), (State::Current, 1));
}

#[test]
fn an_uptime_that_starts_again_is_a_boot() {
    let log = |uptime: u32| {
        format!(
            "Mar  2 10:00:00 gpu7 kernel: [ 9000.000000] {LOST_GPU}\n\
             Mar  2 11:00:00 gpu7 kernel: [{uptime:5}.000000] nvidia: loading out-of-tree module taints kernel.\n"
        )
    };
    assert_eq!(findings(&log(5)), ["past gpu.fell-off-bus"]);
    assert_eq!(findings(&log(12_600)), ["gpu.fell-off-bus"]);
}

#[test]
fn a_working_gpu_ends_an_earlier_driver_fault_but_no_hardware_fault() {
    let mismatch = "[   20.000000] NVRM: API mismatch: the client has the version 535.54.03, but\n\
                    [   20.000000] NVRM: this kernel module has the version 550.90.07.  Please\n";
    let with = |kernel: &str, gpu| findings(&bug_report(&[("dmesg:", kernel), ("/usr/bin/nvidia-smi --query", gpu)]));
    assert_eq!(with(mismatch, WORKING_GPU), ["past driver.version-mismatch"]);
    assert_eq!(with(mismatch, ""), ["driver.version-mismatch"]);
    assert_eq!(with(&format!("[   20.000000] {LOST_GPU}"), WORKING_GPU), ["gpu.fell-off-bus"]);

    // Two files say nothing of which came first, unless their clocks do.
    let apart = |kernel: &str| outline(&report_of(&[("dmesg", kernel), ("smi", WORKING_GPU)]));
    assert_eq!(apart(mismatch), ["driver.version-mismatch"]);
    assert_eq!(
        apart(&mismatch.replace("[   20.000000]", "Feb 20 10:00:00 gpu7 kernel:")),
        ["past driver.version-mismatch"]
    );
}

#[test]
fn an_sos_report_is_one_document() {
    let refused = "[    4.000000] NVRM: The NVIDIA probe routine was not called for 1 device(s).\n";
    let files = [
        ("sosreport-gpu7-2026-03-02-qxzkwvb/sos_commands/kernel/dmesg", refused),
        ("sosreport-gpu7-2026-03-02-qxzkwvb/sos_commands/nvidia/nvidia-smi_-q", WORKING_GPU),
        ("sosreport-gpu7-2026-03-02-qxzkwvb/sos_logs/sos.log", NO_LIBRARY),
    ];
    assert_eq!(outline(&report_of(&files)), ["past driver.nouveau-conflict"]);
}

#[test]
fn an_old_installers_log_counts_only_while_the_driver_does_not_work() {
    let failed = "nvidia-installer log file '/var/log/nvidia-installer.log'\nERROR: The CC version check failed\n";
    let finished = format!(
        "{failed}-> Installation of the NVIDIA Accelerated Graphics Driver for Linux-x86_64 is now complete.\n"
    );
    let with = |log: &str, gpu| {
        findings(&bug_report(&[("*** /var/log/nvidia-installer.log", log), ("/usr/bin/nvidia-smi --query", gpu)]))
    };
    assert_eq!(with(failed, WORKING_GPU), [""; 0]);
    assert_eq!(with(&finished, NO_GPU), ["driver.not-loaded"]);
    assert_eq!(with(failed, NO_GPU), ["driver.build-failed<driver.not-loaded"]);
    assert_eq!((findings(failed), findings(&finished)), (vec!["driver.build-failed".to_owned()], vec![]));
}

#[test]
fn the_journal_of_an_earlier_boot_is_past() {
    let event = format!("Mar 02 10:00:00 gpu7 kernel: {LOST_GPU}");
    let scan = |boot| {
        bug_report(&[(
            "Scanning kernel log files for NVIDIA kernel messages:",
            &format!("  journalctl -b -{boot}:\n{event}"),
        )])
    };
    assert_eq!(
        (findings(&scan(0)), findings(&scan(1))),
        (vec!["gpu.fell-off-bus".to_owned()], vec!["past gpu.fell-off-bus".to_owned()])
    );
}

#[test]
fn a_crash_that_the_journal_outlasts_by_days_is_past() {
    let journal = |day| {
        format!(
            "Mar  2 10:00:00 gpu7 kernel: viewer[812]: segfault at 55d0c2a01000 ip 4010 sp 7ffd1a3c5000 error 4\n\
             Mar {day:2} 11:00:00 gpu7 cron[640]: (root) CMD (run-parts /etc/cron.hourly)\n"
        )
    };
    assert_eq!(findings(&journal(3)), ["crash.segfault"]);
    assert_eq!(findings(&journal(20)), ["past crash.segfault"]);
}

#[test]
fn an_old_core_dump_in_a_bug_report_is_past() {
    let dump = |age| {
        let entry = format!(
            "   PID: 629 (Xorg)\n   UID: 0 (root)\nSignal: 6 (ABRT)\nTimestamp: Mon 2026-03-02 10:11:12 UTC ({age} ago)"
        );
        findings(&bug_report(&[("/usr/bin/coredumpctl info COREDUMP_COMM=Xorg", &entry)]))
    };
    assert_eq!(dump("1 month 9 days"), ["past crash.aborted"]);
    assert_eq!(dump("4min"), ["crash.aborted"]);
}
