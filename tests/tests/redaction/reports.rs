//! The copy of a report that the page and the bot show to others.

use whyfail_core::{Analysis, Options, Redactor, Report};
use whyfail_tests::Scratch;

use crate::CATALOGUE;

fn redacted(name: &str, log: &str) -> Report {
    let mut analysis = Analysis::new(&CATALOGUE);
    analysis.begin(name);
    analysis.feed(log.as_bytes());
    let report = analysis.finish().report(&Options::default());
    assert!(!report.findings.is_empty(), "{log}");
    report.redacted(&mut Redactor::new(&CATALOGUE, b"salt"))
}

fn fell_off(host: &str) -> String {
    format!("Mar  2 10:11:12 {host} kernel: NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.\n")
}

#[test]
fn a_host_or_an_address_goes_from_headings_values_and_commands_alike() {
    let refused =
        |peer| format!("a1:7:9 [0] NCCL WARN socketStartConnect: Connect to {peer}<4711> failed : No route to host\n");
    for (log, detail) in [(fell_off("titan"), "titan"), (refused("11.24.3.17"), "11.24.3"), (refused("titan"), "titan")]
    {
        let report = redacted("job.log", &log);
        let all = serde_json::to_string(&report).unwrap() + &report.to_markdown();
        assert!(!all.contains(detail), "{all}");
    }
}

#[test]
fn a_rules_own_words_stay_where_a_host_has_the_same_name() {
    let texts = |host| {
        let finding = redacted("job.log", &fell_off(host)).findings.remove(0);
        serde_json::to_string(&(finding.title, finding.explanation, finding.fixes, finding.next))
            .unwrap()
            .replace(&finding.hosts[0], "HOST")
    };
    assert_eq!(texts("bus"), texts("tulip7"));
    assert_eq!(texts("power"), texts("tulip7"));
}

#[test]
fn an_inputs_name_keeps_only_its_ordinary_words() {
    let source = |name| redacted(name, &fell_off("gpu017")).findings.remove(0).evidence.remove(0).source;
    assert_eq!(source("logs/slurm-4711.out"), "logs/slurm-4711.out");
    let private = source("ximena_train-gpu017-王小明.log");
    assert!(private.contains("_train-host-") && !private.contains("ximena") && !private.contains('明'), "{private}");
}

#[test]
fn the_cut_in_a_long_line_leaves_no_part_of_a_secret() {
    for len in (560..600).step_by(3) {
        let gap = "x ".repeat(len / 2);
        let log = format!("run --password fakefakefakefake {gap}libfoo.so.1: cannot open shared object file\n");
        let evidence = redacted("job.log", &log).findings.remove(0).evidence.remove(0);
        assert!(!evidence.text.contains("ake") && evidence.split()[1].contains("libfoo"), "{}", evidence.text);
    }
}

#[test]
fn a_folder_goes_from_a_command_where_it_ends_the_path() {
    let log =
        "libfoo.so.1: cannot open shared object file\nalso on this disk is libfoo.so.1 at /tank/ximena/libfoo.so.1\n";
    let all = serde_json::to_string(&redacted("job.log", log)).unwrap();
    assert!(all.contains("LD_LIBRARY_PATH=/tank/name-") && !all.contains("ximena"), "{all}");
}

#[test]
fn a_secret_in_a_folder_leaves_the_rest_of_a_search_path() {
    let command = |folder: &str| {
        let log = format!(
            "libfoo.so.1: cannot open shared object file\nalso on this disk is libfoo.so.1 at {folder}/libfoo.so.1\n"
        );
        redacted("job.log", &log).findings.remove(0).fixes.remove(0).command.unwrap()
    };
    assert_eq!(
        command("/x/pwd=Fake4Tests").replace("secret-2", "secret-1"),
        command("/x/y").replace("/x/y", "/x/pwd=secret-1")
    );
}

#[test]
fn no_secret_takes_a_commands_quoting_with_it() {
    for folder in [
        r#"/x/;touch MARK;/ password="a"b password="c"#,
        r#"/x/;touch MARK;/ token='a"#,
        r#"/home/ximena/;touch MARK;/ pwd=a'b"#,
    ] {
        let log = format!(
            "libfoo.so.1: cannot open shared object file\nalso on this disk is libfoo.so.1 at {folder}/libfoo.so.1\n"
        );
        let finding = redacted("job.log", &log).findings.remove(0);
        let commands =
            finding.fixes.iter().map(|fix| &fix.command).chain(finding.next.iter().map(|step| &step.command));
        let commands: Vec<&str> = commands.flatten().map(String::as_str).filter(|it| it.contains("MARK")).collect();
        assert!(!commands.is_empty() && !commands.concat().contains("ximena"), "{commands:?}");
        // Pasted twice, so that a quotation mark left open would be closed again.
        let scratch = Scratch::default();
        scratch.write("pasted", (commands.join("\n") + "\n").repeat(2));
        let output =
            scratch.capture("bash -n pasted && echo parsed; touch() { : >MARK; }; (PATH=; . ./pasted) 2>/dev/null; ls");
        assert!(output.contains("parsed") && !scratch.path().join("MARK").exists(), "{commands:?}: {output}");
    }
}
