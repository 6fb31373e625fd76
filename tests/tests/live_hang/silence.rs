//! `whyfail run --hang-after`.

use std::fs;

use whyfail_tests::{Scratch, outcome, whyfail};

use crate::job::{Job, each, eventually};
use crate::locks::bank;

/// Runs a command with both of its streams, and so the report, in the file `log`.
fn start(scratch: &Scratch, options_and_command: &str) -> Job {
    let program = whyfail().get_program().to_string_lossy().into_owned();
    Job::start(scratch, &format!("exec '{program}' run --hang-after 1s {options_and_command} >log 2>&1"))
}

fn log_with(scratch: &Scratch, text: &str) -> String {
    eventually(|| {
        let log = fs::read_to_string(scratch.path().join("log")).unwrap_or_default();
        if log.contains(text) { Ok(log) } else { Err(log) }
    })
}

#[test]
fn a_hang_is_reported_and_kept_for_the_bundle() {
    each(&["", "--no-trace"], |option| {
        let scratch = bank("cc");
        let mut job = start(&scratch, &format!("{option} --bundle kept -- ./bank cycle"));
        eventually(|| {
            let log = log_with(&scratch, "[hang.deadlock]");
            if log.ends_with("is left running\n") { Ok(()) } else { Err(log) }
        });
        assert_eq!(job.0.try_wait().unwrap(), None);
        scratch.prepare(&format!("kill {}", job.pid()));
        assert_eq!(job.0.wait().unwrap().code(), Some(143));
        assert!(scratch.capture("cat kept").contains("waits for a mutex (savings), held by thread"));
    });
}

#[test]
fn the_command_goes_on_after_a_report() {
    let scratch = Scratch::default();
    scratch.prepare("mkfifo gate");
    let mut job = start(&scratch, "-- sh -c 'read -r line <>gate; echo $line'");
    assert!(log_with(&scratch, "is left running").contains("[hang.waiting]"));
    scratch.prepare("echo passed >gate");
    assert_eq!(job.0.wait().unwrap().code(), Some(0));
    log_with(&scratch, "passed\n");
}

#[test]
fn a_command_that_works_in_silence_is_no_finding() {
    let scratch = Scratch::default();
    let _job = start(&scratch, "-- nice sh -c 'while :; do :; done'");
    let log = log_with(&scratch, "is left running");
    assert!(log.starts_with("no hang found") && log.contains("is running"), "{log}");
}

#[test]
fn a_command_that_ends_in_time_sees_no_difference() {
    let result = outcome(whyfail().args(["run", "--hang-after", "1h", "--", "echo", "hi"]), "");
    assert_eq!(result, (0, "hi\n".into(), String::new()));
}
