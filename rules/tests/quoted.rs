//! Text that is only quoted fires no rule, a person's words hide no error, and other systems get no Linux commands.

mod support;

use support::{CATALOGUE, ids, report_of};
use whyfail_core::input::LineStyle;
use whyfail_core::report::Certainty;
use whyfail_core::{Analysis, Options, Report, RuleFile};

const OOM: &str = "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB";
const FULL: &str = "write error: No space left on device";

fn named(name: &str, text: &str) -> Report {
    report_of(&[(name, text)])
}

/// Checks each text as it is, behind a CI log's prefix, and among routine lines. `FULL` and `OOM` in it are filled in.
#[track_caller]
fn expect(wanted: &[&str], texts: &[&str]) {
    let routine = "epoch 3: loss 0.25, 0 errors\n".repeat(300);
    let mut wrong = Vec::new();
    for text in texts {
        let text = text.replace("FULL", FULL).replace("OOM", OOM);
        let stamped: String = text.lines().map(|line| format!("2031-07-09T01:02:03.0000001Z {line}\n")).collect();
        let forms = [format!("{routine}{text}\n{routine}"), stamped, text.clone()];
        if let Some(form) = forms.iter().position(|form| ids(&named("job.log", form)) != wanted) {
            wrong.push(format!("form {form} of:\n{text}"));
        }
    }
    assert!(wrong.is_empty(), "expected {wanted:?} from {}", wrong.join("\n\n"));
}

#[test]
fn source_code_and_its_comments_fire_no_rule() {
    expect(
        &[],
        &[
            r#"print("double free or corruption (out)")"#,
            r#"printf("Illegal instruction (core dumped)\n");"#,
            r#"    fprintf(stderr, "giving up\nFULL\n");"#,
            r#"    return fmt.Errorf("FULL: %w", err)"#,
            r#"        eprintln!("FULL");"#,
            r#"  System.err.println("FULL");"#,
            r#"  std::cerr << "FULL" << std::endl;"#,
            r#"throw new Error('FULL');"#,
            r#"if (message.indexOf("FULL") >= 0) {"#,
            r#"    elif "FULL" in text:"#,
            r#"const char *reason = "FULL";"#,
            r#"DISK_MESSAGE = "FULL""#,
            r#"    Errno::Full => "FULL","#,
            "pub const NOSPC: c_int = 28; /* FULL */",
            r#"echo "FULL" >&2"#,
            "// The tool then says: FULL",
            "    retries = 3  # after FULL",
            "/**\n * Saves the mesh.\n *\n * FULL\n */",
            "def save(mesh):\n    # FULL\n    path = mesh.path\n    return write(path)",
            "def save(mesh):\n    \"\"\"Saves the mesh.\n\n    FULL\n    \"\"\"",
            "import re\nFATAL = [\n    \"FULL\",\n]\nmatcher = re.compile(FATAL[0])",
        ],
    );
}

#[test]
fn echoed_source_and_typed_commands_fire_no_rule() {
    expect(
        &[],
        &[
            "Traceback (most recent call last):\n  File \"fit.py\", line 8, in save\n    note = hint or \"FULL\"\nNameError: name 'hint' is not defined",
            "io.c:8:5: warning: unused variable 'hint'\n    8 |     hint(1, \"FULL\"), other\n      |     ^~~~",
            "+ grep -q 'FULL' job.log",
            "+ reason='OOM'",
            "ana@box:~$ dmesg | grep -i \"GPU has fallen off the bus\"",
            "zgrep -c 'FULL' syslog.2.gz",
            "src/io.py:81:    log.error(\"FULL\")",
        ],
    );
}

#[test]
fn changelogs_manuals_tests_diffs_and_settings_fire_no_rule() {
    expect(
        &[],
        &[
            "    - NFSv4.2: fix nfs4_listxattr kernel BUG at mm/usercopy.c:102",
            "mesher (1.2-3) unstable; urgency=medium\n\n  * New release. It no longer stops with\n    FULL",
            "commit 3f1a2c0\nDate:   Mon Mar 2 10:11:12 2026 +0100\n\n    Clean up earlier\n\n    FULL",
            "3f1a2c0 Avoid FULL",
            "DIAGNOSTICS\n       FULL\n              The disk is full.",
            "| Message | Meaning |\n|---|---|\n| FULL | The disk is full |",
            "UNSUPPORTED: gdb.arch/i386-avx512.exp: processor does not support AVX512",
            "tests/test_io.py::test_save[FULL] PASSED [ 40%]",
            "  ✓ reports FULL",
            "@@ -1,2 +1,3 @@\n saved\n+FULL\n done",
            "retry_on:\n  - timeout\n  - FULL",
            "  \"error_patterns\": [\"timeout\", \"FULL\"],",
        ],
    );
    assert!(named("input", &format!(".SH DIAGNOSTICS\n.TP\n{FULL}\n.PP")).findings.is_empty());
    assert!(named("input", &format!("If you see `{OOM}`, lower the batch size.")).findings.is_empty());
}

#[test]
fn a_notebooks_outputs_count_and_its_source_does_not() {
    let cell = |key: &str| {
        format!("{{\n \"cells\": [\n  {{\n   \"{key}\": [\n    \"saving\\n\",\n    \"{OOM}\\n\"\n   ]\n  }}\n ]\n}}\n")
    };
    assert!(named("fit.ipynb", &cell("source")).findings.is_empty());
    assert_eq!(ids(&named("fit.ipynb", &cell("text"))), ["memory.gpu-oom"]);
}

#[test]
fn a_name_shows_a_document() {
    for name in ["app/README.md", "src.tar/NEWS.gz", "/usr/share/doc/mesher/debugging.txt", "fit.py", "docs/errors.md"]
    {
        assert!(named(name, OOM).findings.is_empty(), "{name}");
    }
    for name in ["issue.md", "fit.py.log", "python fit.py", "/var/log/news", "docs/run.log", "syslog.1"] {
        assert_eq!(ids(&named(name, OOM)), ["memory.gpu-oom"], "{name}");
    }
}

#[test]
fn printed_errors_that_look_like_code_keep_their_findings() {
    expect(
        &["system.disk-full"],
        &[
            r#"level=error msg="FULL""#,
            r#"{"level": "error", "error": "FULL"}"#,
            "OSError(28, 'No space left on device')",
            r#"called `Result::unwrap()` on an `Err` value: Os { code: 28, message: "No space left on device" }"#,
            "Traceback (most recent call last):\n  File \"fit.py\", line 8, in save\n    print(\"saved\", file=out)\nOSError: [Errno 28] No space left on device",
            "    raise OSError(code, text) OSError: [Errno 28] No space left on device",
            "\tstatus = StatusCode.UNKNOWN\n\tdetails = \"FULL\"",
            "+ cp mesh.bin /data\ncp: FULL",
            "import mesh\nmesh.save(path)\ncp: FULL",
            "@@ -1 +1 @@\n-old\n+new\n  cp: FULL",
            "FAILED tests/test_io.py::test_save - OSError: [Errno 28] No space left on device",
            "[E302 10:11:12.1 writer.cpp:616] FULL",
        ],
    );
}

#[test]
fn a_sites_rules_and_its_wordings_of_code_are_judged_alike() {
    let rule =
        "kind = 'cause'\nname.en = 'n'\ntitle.en = 't'\ncause.en = 'c'\n[[match]]\nlines = ['no licence is left']";
    let files = [
        RuleFile::new("site/licence/rule.toml", rule),
        RuleFile::new("facts/site.toml", "[[fact]]\nkind = 'CodeLine'\nlines = ['{^}ON-MESSAGE']"),
    ];
    let catalogue = whyfail_rules::catalogue().extend(&files).unwrap();
    for (text, findings) in
        [("solver: no licence is left", 1), ("puts(\"no licence is left\");", 0), ("ON-MESSAGE no licence is left", 0)]
    {
        let mut analysis = Analysis::new(&catalogue);
        analysis.feed(text.as_bytes());
        assert_eq!(analysis.finish().report(&Options::default()).findings.len(), findings, "{text}");
    }
}

#[test]
fn advice_is_noticed_wherever_it_is_quoted() {
    for (name, text) in [("README.md", "sudo rm /lib64/libc.so.6"), ("job.log", "+ rm -f /lib64/libc.so.6")] {
        assert!(named(name, text).notices.iter().any(|notice| notice.id == "notice.glibc-replaced"), "{text}");
    }
}

#[test]
fn a_persons_words_around_an_error_leave_it_likely() {
    for (text, id) in [
        ("I get libGL.so.1: cannot open shared object file when I import cv2", "loader.library-not-found"),
        ("libGL.so.1: cannot open shared object file when importing cv2", "loader.library-not-found"),
        ("libcudnn.so.8: cannot open shared object file这是最常见的报错", "cuda.library-not-found"),
        ("运行时提示CUDA out of memory怎么办", "memory.gpu-oom"),
        ("I keep getting CUDA out of memory on my laptop", "memory.gpu-oom"),
        ("I get Segmentation fault when I start it", "crash.segfault"),
        (
            "I get docker: Error response from daemon: unknown or invalid runtime name: nvidia. when I run it",
            "container.gpu-runtime-missing",
        ),
        ("一运行就提示段错误怎么办", "crash.segfault"),
    ] {
        let report = named("input", text);
        assert_eq!(ids(&report), [id], "{text}");
        assert_eq!(report.findings[0].certainty, Certainty::Likely, "{text}");
    }
    let with_output = named("input", &format!("I get {OOM} when I train\n{OOM}"));
    assert_eq!(with_output.findings[0].certainty, Certainty::Confirmed);
    assert!(
        named("input", "我的报错是 libGL.so.1: cannot open shared object file: 权限不够")
            .findings
            .iter()
            .all(|it| it.id != "loader.library-not-found")
    );
}

#[test]
fn prose_in_a_post_counts_only_where_its_author_saw_the_message() {
    let fires = |style: LineStyle, text: &str| {
        let mut analysis = Analysis::new(&CATALOGUE);
        analysis.begin_post("post", vec![style]);
        analysis.feed(text.replace("OOM", OOM).as_bytes());
        !analysis.finish().report(&Options::default()).findings.is_empty()
    };
    for talk in [
        "The trainer retries after a CUDA error such as out of memory, which is nice.",
        "If you see `OOM`, lower the batch size.",
        "`OOM` should be caught and explained.",
        "Thanks, I no longer get OOM",
        "建议在文档里说明 OOM 的处理办法",
        "A batch that is too big gives `OOM`, and a small one is slow.",
        "- CUBLAS_STATUS_ALLOC_FAILED",
    ] {
        assert!(!fires(LineStyle::Prose, talk) && fires(LineStyle::Output, talk), "{talk}");
    }
    for report in [
        "OOM",
        "When I train I get `OOM`. What should I do?",
        "It fails with \"CUDA error: out of memory\" on my laptop",
    ] {
        assert!(fires(LineStyle::Prose, report), "{report}");
    }
    for marked_up in ["<pre>OOM</pre></details>", "- [x] This is not OOM", "+ OOM", "The model might be too large: OOM"]
    {
        assert!(fires(LineStyle::Output, marked_up), "{marked_up}");
    }
    assert!(fires(LineStyle::Heading, "CUDA driver version is insufficient for CUDA runtime version"));
    assert!(!fires(LineStyle::Heading, "Explain `CUDA error: out of memory` in the guide"));
    assert!(!fires(LineStyle::Reply, "I think that `RuntimeError: CUDA out of memory.` comes next."));
    assert!(!fires(LineStyle::Source, "# CUDA error: out of memory") && fires(LineStyle::Source, "OOM"));
}

#[test]
fn a_crash_on_another_system_gets_no_commands_for_linux() {
    for text in [
        "ana@laptop mesh % ./mesher\nSegmentation fault: 11",
        "Illegal instruction: 4",
        "Fatal Python error: Aborted\n\nCurrent thread 0x00002f1c (most recent call first):\n  File \"C:\\Python312\\Lib\\mesh.py\", line 12 in load",
        "Process finished with exit code -1073741819 (0xC0000005)",
    ] {
        let report = named("input", text);
        assert!(report.notices.iter().any(|notice| notice.id == "notice.other-system"), "{text}");
        let shown = report.to_markdown();
        assert!(["gdb", "lscpu", "dmesg", "ldd"].iter().all(|tool| !shown.contains(tool)), "{shown}");
    }
    assert!(named("input", "Illegal instruction (core dumped)").to_markdown().contains("gdb"));
}
