//! One bad node among many: read in one place, and summarised on each node and merged.

use std::fs;

use serde_json::{Value, json};
use whyfail_tests::{Scratch, outcome, root, whyfail};

const NODES: u32 = 24;
const BAD: u32 = 17;
const LOST_GPU: &str = "NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.";

/// A job of two ranks a node, in which the bad node's second rank never reports. No line names a host.
fn job(kernel_log_of_bad_node: &str) -> Scratch {
    let scratch = Scratch::default();
    for node in 0..NODES {
        let ranks = [2 * node, 2 * node + 1];
        let steps = (0..40).flat_map(|step| ranks.map(|rank| format!("[rank{rank}]: step {step} loss 0.{step}\n")));
        let timeouts = ranks.iter().filter(|&&rank| rank != 2 * BAD + 1).map(|rank| {
            format!(
                "[rank{rank}]:[E302 10:21:12.5 ProcessGroupNCCL.cpp:607] [Rank {rank}] Watchdog caught collective \
                 operation timeout: WorkNCCL(SeqNum=88, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=600000) \
                 ran for 600011 milliseconds before timing out.\n"
            )
        });
        scratch.write(&format!("logs/gpu{node:04}/job.log"), steps.chain(timeouts).collect::<String>());
        let events = if node == BAD { kernel_log_of_bad_node } else { "eth0: link up" };
        scratch.write(&format!("logs/gpu{node:04}/dmesg"), format!("[ 5620.273119] {events}\n"));
    }
    scratch
}

fn text(scratch: &Scratch, arguments: &[&str]) -> String {
    outcome(whyfail().current_dir(scratch.path()).args(arguments), "").1
}

fn findings(scratch: &Scratch, arguments: &[&str]) -> Value {
    serde_json::from_str::<Value>(&text(scratch, &[arguments, &["--format", "json"]].concat())).unwrap()["findings"]
        .take()
}

#[test]
fn the_node_that_knows_why_is_named_and_the_rest_only_suffered() {
    let scratch = job(LOST_GPU);
    let found = findings(&scratch, &["logs"]);
    assert_eq!(found.as_array().unwrap().len(), 1);
    assert_eq!((&found[0]["id"], &found[0]["hosts"]), (&json!("gpu.fell-off-bus"), &json!(["gpu0017"])));
    assert_eq!(found[0]["explains"][0]["ranks"].as_array().unwrap().len(), 47);
    assert!(text(&scratch, &["logs"]).contains("gpu[0000-0023]"));
    for threads in ["1", "5"] {
        assert_eq!(findings(&scratch, &["logs", "--threads", threads]), found);
    }
}

#[test]
fn with_no_cause_in_the_logs_the_silent_rank_is_named() {
    let found = &findings(&job("eth0: link up"), &["logs"])[0];
    assert_eq!(
        (&found["id"], &found["ranks"], &found["hosts"]),
        (&json!("nccl.timeout"), &json!([35]), &json!(["gpu0017"]))
    );
    assert_eq!(found["evidence"][0]["text"], "[rank35]: step 39 loss 0.39");
    assert_eq!(found["explains"][0]["ranks"].as_array().unwrap().len(), 47);
}

#[test]
fn merged_summaries_give_the_findings_of_the_logs() {
    for kernel_log in [LOST_GPU, "eth0: link up"] {
        let scratch = job(kernel_log);
        fs::create_dir(scratch.path().join("merged")).unwrap();
        for node in 0..NODES {
            text(&scratch, &["summarise", &format!("logs/gpu{node:04}"), "-o", &format!("merged/{node:02}")]);
        }
        let merged = (0..NODES).fold(findings(&scratch, &["merged"]).to_string(), |merged, node| {
            merged.replace(&format!("merged/{node:02}/"), "")
        });
        assert_eq!(merged, findings(&scratch, &["logs"]).to_string());
    }
}

#[test]
fn the_first_failure_is_found_across_the_new_year_and_a_close_call_is_said_to_be_one() {
    let scratch = Scratch::default();
    let first_line = |late: &str| {
        scratch.write("log", format!("{late} n1 kernel: {LOST_GPU}\nDec 31 23:59:58 n2 kernel: {LOST_GPU}\n"));
        assert_eq!(findings(&scratch, &["log"])[0]["evidence"][0]["line"], 2);
        assert!(text(&scratch, &["log", "--format", "markdown"]).contains("**First**: n2 at"));
        text(&scratch, &["log"]).lines().find(|line| line.contains("= first:")).unwrap().to_owned()
    };
    assert!(first_line("Jan  1 00:01:00").contains("n2 at 12-31 23:59:58, 62 s before any other host"));
    assert!(first_line("Jan  1 00:00:00").contains("but n1 follows within 2 s"));
}

#[test]
fn the_odd_one_out_among_bundles_is_named() {
    let scratch = Scratch::default();
    for (host, glibc) in [("alpha", "2.34"), ("beta", "2.28"), ("gamma", "2.34")] {
        let bundle =
            format!("whyfail-bundle 1\nhost: {host}\n\n=== libc: ldd\nldd (GNU libc) {glibc}\n\n=== end of bundle\n");
        scratch.write(&format!("bundles/{host}.txt"), bundle);
    }
    let found = &findings(&scratch, &["bundles"])[0];
    assert_eq!((&found["id"], &found["hosts"]), (&json!("fleet.odd-one-out"), &json!(["beta"])));
}

#[test]
fn output_that_clush_gathered_keeps_its_hosts() {
    let block = |hosts: &str, text: &str| format!("---------------\n{hosts}\n---------------\n{text}\n");
    let scratch = Scratch::default();
    let versions = [block("a[1-4,6] (5)", "Driver Version : 550.90.07"), block("a5", "Driver Version : 535.54.03")];
    scratch.write("log", versions.concat() + &block("a[2-3] (2)", LOST_GPU));
    let found = findings(&scratch, &["log"]);
    assert_eq!([&found[0]["hosts"], &found[1]["hosts"]], [&json!(["a2", "a3"]), &json!(["a5"])]);
    assert!(found[1]["title"].as_str().unwrap().contains("5 other hosts have 550.90.07"));
}

#[test]
fn a_summary_of_the_first_format_and_another_catalogue_still_opens() {
    let found = &findings(&Scratch::default(), &[root().join("tests/fixtures/summary-1.whyfail").to_str().unwrap()]);
    assert_eq!(
        (&found[0]["id"], &found[0]["hosts"], &found[0]["count"]),
        (&json!("gpu.fell-off-bus"), &json!(["gpu7"]), &json!(30))
    );
    assert_eq!(found[1]["id"], "system.disk-full");
}

/// Each input has a wording that was then a rule's own and is now a shared fact, or that spans a blank line.
#[test]
fn a_summary_of_the_first_release_keeps_the_findings_whose_templates_have_moved() {
    let summary = root().join("tests/fixtures/summary-1-wordings.whyfail");
    let found = findings(&Scratch::default(), &[summary.to_str().unwrap()]);
    let mut found: Vec<_> = found.as_array().unwrap().iter().map(|finding| finding["id"].as_str().unwrap()).collect();
    found.sort_unstable();
    assert_eq!(found, ["cuda.library-not-found", "cuda.toolkit-missing", "loader.python-abi-mismatch"]);
}

#[test]
fn a_summary_opens_although_a_wrap_cut_a_captured_word() {
    let scratch = Scratch::default();
    let log = format!("{} OSError: library cuda\nrt not found\n", "x".repeat(52));
    scratch.write("node.whyfail", outcome(whyfail().arg("summarise"), log).1);
    assert_eq!(findings(&scratch, &["node.whyfail"])[0]["id"], "cuda.library-not-found");
}

#[test]
fn a_damaged_or_newer_summary_is_named() {
    let summary = outcome(whyfail().arg("summarise"), LOST_GPU).1;
    for (changed, complaint) in [
        (summary[..summary.len() / 2].to_owned(), "damaged or cut off"),
        (summary.replace("\"source\":0", "\"source\":7"), "damaged or cut off"),
        (summary.replace("fallen", "\\u001b[2J"), "control code"),
        (summary.replace("summary 1", "summary 2"), "newer whyfail"),
    ] {
        let (status, _, errors) = outcome(&mut whyfail(), changed);
        assert!(status == 2 && errors.contains(complaint), "{errors}");
    }
}
