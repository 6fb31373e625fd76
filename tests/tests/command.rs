//! The `whyfail` command: inputs, options, exit statuses and bad input.

use std::fs;
use std::process::Stdio;

use serde_json::Value;
use whyfail_tests::{Scratch, diagnose, expect_cause, needs, outcome, root, whyfail};

const TOO_OLD: &str = "./app: /lib64/libc.so.6: version `GLIBC_2.38' not found (required by ./app)\n";

#[test]
fn the_status_says_whether_anything_was_found() {
    assert_eq!(outcome(&mut whyfail(), TOO_OLD).0, 1);
    let (status, text, _) = outcome(&mut whyfail(), "\tlibz.so.1 => /lib64/libz.so.1 (0x00007f00)\n");
    assert_eq!(status, 0);
    assert!(text.contains("Recognised: `ldd`") && text.contains("whyfail run") && !text.contains("healthy"), "{text}");
}

#[test]
fn a_missing_file_is_named_and_the_others_are_still_diagnosed() {
    let scratch = Scratch::default();
    scratch.write("logs/deep/a.log", TOO_OLD);
    let (status, text, errors) = outcome(whyfail().current_dir(scratch.path()).args(["gone.log", "logs"]), "");
    assert_eq!(status, 2);
    assert!(errors.contains("cannot read gone.log: No such file"), "{errors}");
    assert!(text.contains("loader.glibc-too-old") && text.contains("logs/deep/a.log:1"), "{text}");
}

#[test]
fn inputs_are_diagnosed_together() {
    let scratch = Scratch::default();
    let symbols = scratch.write("nm.txt", "                 U __libc_start_main@GLIBC_2.34\n");
    let (status, text, _) = outcome(whyfail().arg(symbols).arg("-"), "ldd (GNU libc) 2.17\n");
    assert_eq!(status, 1);
    assert!(text.contains("nm.txt:1") && text.contains("stdin:1"), "{text}");
}

#[test]
fn the_language_follows_the_locale_unless_it_is_given() {
    assert!(outcome(whyfail().env("LC_ALL", "zh_CN.UTF-8"), TOO_OLD).1.starts_with("错误[loader.glibc-too-old]"));
    assert!(outcome(whyfail().env("LC_ALL", "zh_CN.UTF-8").args(["--lang", "en"]), TOO_OLD).1.starts_with("error["));
}

#[test]
fn markdown_goes_to_the_named_file() {
    let scratch = Scratch::default();
    let (log, report) = (scratch.write("a.log", TOO_OLD), scratch.path().join("report.md"));
    assert_eq!(outcome(whyfail().arg(&log).args(["--format", "markdown", "-o"]).arg(&report), "").1, "");
    assert!(fs::read_to_string(report).unwrap().starts_with("### "));
}

#[test]
fn no_command_writes_over_an_input_by_any_of_its_names() {
    let scratch = Scratch::default();
    let log = scratch.write("logs/a.log", TOO_OLD);
    scratch.prepare("ln logs/a.log hard; ln -s logs/a.log soft");
    for arguments in ["logs/a.log", "logs", "<hard", "summarise logs", "redact hard", "redact <soft", "check soft"] {
        for output in ["logs/a.log", "hard", "soft"] {
            let said = scratch.capture(&format!("{:?} {arguments} -o {output}; echo $?", whyfail().get_program()));
            assert!(said.contains("is an input") && said.ends_with("\n2\n"), "{arguments} -o {output}: {said}");
            assert_eq!(fs::read_to_string(&log).unwrap(), TOO_OLD);
        }
    }
}

#[test]
fn reading_nothing_does_not_pass_for_finding_nothing() {
    let scratch = Scratch::default();
    scratch.write("shots/error.png", b"\x89PNG\r\n\x1a\n");
    scratch.prepare("mkdir empty");
    for (input, reason) in
        [("empty", "no log"), ("shots", "no log"), ("shots/error.png", "copy the text"), ("gone", "No such file")]
    {
        let (status, text, errors) = outcome(whyfail().current_dir(scratch.path()).arg(input), "");
        assert!(status == 2 && text.is_empty() && errors.contains(reason), "{input}: {text}{errors}");
    }
}

#[test]
fn redact_takes_any_compression_and_refuses_what_is_not_one_text() {
    needs!("xz");
    let scratch = Scratch::default();
    scratch.write("a.log", "cannot open /home/ana/run.py\n");
    scratch.prepare("xz -k a.log; tar czf a.tgz a.log; cp /bin/true program");
    let redact = |file| {
        outcome(whyfail().current_dir(scratch.path()).env("XDG_STATE_HOME", scratch.path()).args(["redact", file]), "")
    };
    assert_eq!(redact("a.log.xz"), redact("a.log"));
    assert!(redact("a.log").1.ends_with("/run.py\n"));
    for (file, reason) in [("a.tgz", "archive"), ("program", "a program")] {
        let (status, text, errors) = redact(file);
        assert!(status == 2 && text.is_empty() && errors.contains(reason), "{file}: {errors}");
    }
}

#[test]
fn arguments_that_would_be_dropped_are_refused() {
    for arguments in
        ["-f rules list", "a.log --lang en rules list", "run --bundle x -o ./x -- false", "facts --format json"]
    {
        assert_eq!(outcome(whyfail().args(arguments.split(' ')), "").0, 2, "{arguments}");
    }
}

#[test]
fn completions_work_in_bash_and_the_manual_page_has_every_command() {
    needs!("groff");
    let program = format!("{:?}", whyfail().get_program());
    let complete = "COMP_WORDS=(whyfail col); COMP_CWORD=1; _whyfail whyfail col whyfail; echo $COMPREPLY";
    assert_eq!(Scratch::default().capture(&format!("source <({program} generate bash); {complete}")), "collect\n");
    let manual = Scratch::default().capture(&format!("{program} generate man | groff -man -ww -Tascii -P-cbou"));
    for part in ["whyfail run", "--no-trace", "whyfail rules test", "--against", "Exit status"] {
        assert!(manual.contains(part) && !manual.contains("warning"), "{part}: {manual}");
    }
}

#[test]
fn a_cause_can_be_ignored_but_not_a_misspelt_one() {
    assert_eq!(outcome(whyfail().args(["--ignore", "loader.glibc-too-old"]), TOO_OLD).0, 0);
    let (status, _, errors) = outcome(whyfail().args(["--ignore", "loader.glibc-to-old"]), TOO_OLD);
    assert_eq!(status, 2);
    assert!(errors.contains("did you mean `loader.glibc-too-old`?"), "{errors}");
}

#[test]
fn a_word_brings_up_every_id_that_holds_it() {
    let (status, _, errors) = outcome(whyfail().args(["explain", "NumPy"]), "");
    assert_eq!(status, 2);
    assert!(errors.contains("loader.numpy-abi-mismatch") && errors.contains("notice.numpy-size-warning"), "{errors}");
}

#[test]
fn a_file_that_is_no_log_gets_a_hint_and_keeps_its_status() {
    let scratch = Scratch::default();
    let cases = [
        ("x.whl", "text\n", 0, "x.whl is a package, not a log; to see whether it will load, type `whyfail check"),
        (
            "train.py",
            "import torch\n",
            0,
            "train.py is a script, not a log; to run it and diagnose it, type `whyfail run",
        ),
        ("main.c", "int main;\n", 0, "main.c is source code or data, not a log"),
        ("train.log", "done\n", 0, ""),
    ];
    for (name, text, expected, hint) in cases {
        let (status, _, errors) = outcome(whyfail().arg(scratch.write(name, text)), "");
        assert!(
            status == expected && errors.contains(hint) && errors.is_empty() == hint.is_empty(),
            "{name}: {errors}"
        );
    }
}

#[test]
fn every_listed_rule_can_be_explained() {
    let listed: Value =
        serde_json::from_str(&outcome(whyfail().args(["rules", "list", "--format", "json"]), "").1).unwrap();
    for id in listed.as_array().unwrap().iter().map(|rule| rule["id"].as_str().unwrap()) {
        let (status, text, _) = outcome(whyfail().args(["explain", id, "--lang", "zh"]), "");
        assert!(status == 0 && text.starts_with(id) && text.contains("来源"), "{text}");
    }
}

#[test]
fn empty_and_binary_input_is_no_error() {
    let program = fs::read("/bin/true").unwrap();
    let every_byte: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    for input in [&b""[..], b"\xff\xfe", b"\xff\xfe\x00", b"\xe6\xae", &[0; 5000], &program[4..], &every_byte] {
        let (status, _, errors) = outcome(&mut whyfail(), input);
        assert_eq!((status, errors.as_str()), (0, ""));
    }
}

#[test]
fn nuls_after_a_power_cut_lose_nothing_around_them() {
    let report =
        diagnose(&format!("{}{}NVRM: Xid (PCI:0000:3b:00): 79, x\n", TOO_OLD.trim_end(), "\0".repeat(200_000)));
    let ids: Vec<&Value> = report["findings"].as_array().unwrap().iter().map(|finding| &finding["id"]).collect();
    assert_eq!(ids, ["gpu.fell-off-bus", "loader.glibc-too-old"]);
}

#[test]
fn passing_a_limit_is_reported() {
    let long_line = diagnose(&format!("{} {TOO_OLD}", "x".repeat(300_000)));
    assert_eq!(
        (&long_line["findings"][0]["id"], &long_line["limits"][0]["kind"]),
        (&"loader.glibc-too-old".into(), &"line-length".into())
    );
    let deep_symbol =
        diagnose(&format!("./app: symbol lookup error: ./libx.so: undefined symbol: _Z1f{}i\n", "P".repeat(3000)));
    assert_eq!(deep_symbol["limits"][0]["kind"], "symbol-nesting");
}

#[test]
fn control_codes_from_a_log_never_reach_the_terminal() {
    let hostile = format!("\x1b]0;title\x07\x1b[2J\u{9b}1m\u{202e}&#27;[5m \\u001bc {TOO_OLD}");
    for format in ["text", "markdown", "json"] {
        let text = outcome(whyfail().args(["--format", format]), &hostile).1;
        assert!(text.contains("GLIBC_2.38") && !text.contains("\\u001b"), "{text}");
        assert!(text.chars().all(|c| c == '\n' || !c.is_control() && c != '\u{202e}'), "{text:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut child = whyfail().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn each_example_gives_its_cause() {
    for (example, id) in [
        ("glibc", "loader.glibc-too-old"),
        ("avx2", "cpu.isa-masked-by-vm"),
        ("nvlink", "fabric.access-link-failure"),
        ("trunk", "fabric.trunk-link-failure"),
        ("cudnn", "cudnn.version-skew"),
    ] {
        expect_cause(&fs::read_to_string(root().join(format!("examples/{example}.log"))).unwrap(), id);
    }
}

#[test]
fn long_paths_give_way_to_the_message_between_them() {
    let folder = "/opt/conda/envs/training/lib/python3.11/site-packages/torch/lib";
    let line = format!("{folder}/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by {folder}/libc10.so)");
    let text = outcome(&mut whyfail(), line).1;
    let shown = "…/torch/lib/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by …/torch/lib/libc10.so)";
    assert!(text.contains(shown), "{text}");
}

#[test]
fn a_command_in_place_of_a_file_gets_a_hint() {
    let (status, text, errors) =
        outcome(whyfail().args(["sh", "examples/glibc.log"]).current_dir(whyfail_tests::root()), "");
    assert!(status == 2 && text.contains("glibc") && errors.contains("whyfail run -- "), "{errors}");
}

#[test]
fn a_newcomers_mistakes_in_a_rule_get_their_cure() {
    let head = "kind = 'cause'\nname.en = 'x'\ncause.en = 'x'\n";
    for (file, rest, cure) in [
        ("rule.toml", "title = 'x'\n[[match]]\nlines = ['no licence']", "`title.en = "),
        ("rule.toml", "title.en = 'x'\n[match]\nlines = ['no licence']", "[[double brackets]]"),
        ("rule.toml", "title.en = 'set ${HOME}'\n[[match]]\nlines = ['no licence']", "for a plain brace"),
        ("rules.toml", "", "AREA/CAUSE/rule.toml"),
    ] {
        let scratch = Scratch::default();
        scratch.write(&format!("site/licence/{file}"), format!("{head}{rest}"));
        scratch.write("site/licence/samples.toml", "");
        let (status, _, errors) = outcome(whyfail().args(["rules", "test"]).arg(scratch.path()), "");
        assert!(status == 2 && errors.contains(cure), "{rest}: {errors}");
    }
}
