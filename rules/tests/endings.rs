//! A report says how the last run ended, in every view, and says nothing of a failure that the run survived.

mod support;

use support::{report, report_in};
use whyfail_core::Lang;
use whyfail_core::report::EndingKind::{self, Cancelled, Error, Exception, Finished, Signal};

const KEY_ERROR: &str = r#"Traceback (most recent call last):
  File "/srv/train.py", line 40, in <module>
    main()
  File "/srv/train.py", line 31, in main
    labels = batch["labels"]
             ~~~~~^^^^^^^^^^
KeyError: 'labels'
"#;

const CAUGHT: &str = r#"ERROR:app:request failed
Traceback (most recent call last):
  File "/srv/app.py", line 12, in handle
    user = users[name]
KeyError: 'ana'
"#;

const NO_GPU: &str = "2026-03-02 10:11:12.104211: E tensorflow/stream_executor/cuda/cuda_driver.cc:271] \
    failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected\n";

const OUT_OF_MEMORY: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n";

const TORCHRUN: &str = r#"E0302 10:11:14.104000 812 api.py:874] failed (exitcode: 1) local_rank: 0 (pid: 813) of binary: /usr/bin/python3
Traceback (most recent call last):
  File "/opt/venv/bin/torchrun", line 8, in <module>
    sys.exit(main())
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
============================================================
train.py FAILED
"#;

fn steps(count: usize) -> String {
    (0..count).map(|step| format!("step {step}: loss 0.25\n")).collect()
}

#[track_caller]
fn assert_ends(log: &str, kind: EndingKind, text: &str) {
    let ending = report(log).ending;
    assert_eq!(ending.as_ref().map(|ending| (ending.kind, ending.text.as_str())), Some((kind, text)), "{log}");
}

#[track_caller]
fn assert_no_ending(log: &str) {
    assert_eq!(report(log).ending, None, "{log}");
}

#[test]
fn a_python_exception_is_the_ending_however_it_is_printed() {
    let prefixed = |prefix: &str| KEY_ERROR.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
    let unindented: String = KEY_ERROR.lines().map(|line| format!("{}\n", line.trim())).collect();
    let chained =
        format!("{CAUGHT}\nDuring handling of the above exception, another exception occurred:\n\n{KEY_ERROR}");
    let ipython = "KeyError       Traceback (most recent call last)\nCell In[3], line 1\n----> 1 batch['labels']\n\n\
        KeyError: 'labels'\n";
    let group = "  + Exception Group Traceback (most recent call last):\n  |   File \"a.py\", line 1, in <module>\n  \
        | ExceptionGroup: tasks failed (1 sub-exception)\n  +-+------- 1 -------\n    | KeyError: 'labels'\n    +-------\n";
    for log in [
        KEY_ERROR,
        "KeyError: 'labels'",
        &prefixed("[rank3]: "),
        &prefixed("#12 4.321 "),
        &unindented,
        &chained,
        ipython,
        group,
    ] {
        assert_ends(log, Exception, "KeyError: 'labels'");
    }
    assert_ends(
        &KEY_ERROR.replace("KeyError: 'labels'", "socket.timeout: timed out"),
        Exception,
        "socket.timeout: timed out",
    );
}

#[test]
fn a_wrapped_message_is_joined() {
    let log =
        "OSError: Unable to open the checkpoint (unable to open file: name = 'runs/second\n_try.h5', errno = 2)\n";
    assert_ends(log, Exception, &log.replace('\n', ""));
}

#[test]
fn an_exception_that_the_program_survived_is_no_ending() {
    assert_no_ending(
        &format!("Exception ignored in: <function Pool.__del__ at 0x7f10>\n{CAUGHT}")
            .replace("ERROR:app:request failed\n", ""),
    );
    assert_no_ending(&format!("{CAUGHT}{}", "INFO:     10.0.0.2:4410 - \"GET / HTTP/1.1\" 200 OK\n".repeat(3)));
    assert_no_ending(&format!("{CAUGHT}{}", steps(100)));
    assert_no_ending(&format!("{KEY_ERROR}{}", " 50%|#####     | 5/10 [00:01<00:01]\nsaved\n".repeat(5)));
    assert_no_ending("train.py:3: UserWarning: caught KeyError: 'labels'\n    except KeyError:\n");
    assert_ends(CAUGHT, Exception, "KeyError: 'ana'");
}

#[test]
fn a_launcher_speaks_only_if_its_child_does_not() {
    let slurm = "srun: error: node4: task 0: Exited with exit code 1\n\
        slurmstepd: error: *** STEP 812.0 ON node4 CANCELLED AT 2026-03-02T10:11:15 ***\n";
    assert_ends(&format!("{KEY_ERROR}{TORCHRUN}{slurm}"), Exception, "KeyError: 'labels'");
    assert_ends(slurm, Error, "srun: error: node4: task 0: Exited with exit code 1");
    assert!(report(TORCHRUN).next[0].text.contains("but not why"));
    assert_ends(&KEY_ERROR.replace("KeyError: 'labels'\n", ""), Exception, "Traceback (most recent call last):");
}

#[test]
fn other_languages_name_their_root_error() {
    let java = "Exception in thread \"main\" java.lang.IllegalStateException: no settings\n\tat App.main(App.java:9)\n\
        Caused by: java.io.FileNotFoundException: app.yml\n\tat App.load(App.java:20)\n\t... 1 more\n";
    assert_ends(java, Exception, "java.io.FileNotFoundException: app.yml");
    let node = "/srv/a.js:1\nthrow new Error('no port');\n^\n\nError: no port\n    at main (/srv/a.js:1:7)\n\nNode.js v20.11.0\n";
    assert_ends(node, Exception, "Error: no port");
    let go = "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:5 +0x2c\n";
    assert_ends(go, Exception, "panic: assignment to entry in nil map");
    let rust = "thread 'main' panicked at src/main.rs:4:5:\nno settings\nnote: run with `RUST_BACKTRACE=1`\n";
    assert_ends(rust, Exception, "no settings");
}

#[test]
fn a_build_ends_with_its_first_error() {
    let make = "gcc -c mesh.c\nmesh.c:4:3: error: expected ';' before 'return'\nmesh.c:9:1: error: expected declaration\n\
        make[1]: *** [Makefile:2: mesh.o] Error 1\nmake: *** [Makefile:7: all] Error 2\n";
    assert_ends(make, Error, "mesh.c:4:3: error: expected ';' before 'return'");
    let linker = "main.c:(.text+0x9): undefined reference to `mesh_open'\ncollect2: error: ld returned 1 exit status\n";
    assert_ends(linker, Error, "undefined reference to `mesh_open'");
    assert_no_ending("conftest.c:9:10: fatal error: ac_nonexistent.h: No such file or directory\nconfigure: exit 0\n");
    assert_no_ending("make: [Makefile:7: clean] Error 1 (ignored)\nagent: error: upload failed, will retry\n");
}

#[test]
fn a_test_run_ends_with_its_first_failed_test() {
    let pytest = "E       KeyError: 'area'\n=== short test summary info ===\nFAILED test_mesh.py::test_area - KeyError: 'area'\n\
        FAILED test_mesh.py::test_edge - assert 1 == 2\n====== 2 failed, 4 passed in 0.12s ======\n";
    assert_ends(pytest, Error, "FAILED test_mesh.py::test_area - KeyError: 'area'");
    let cargo = "test area ... FAILED\ntest edge ... ok\n\nthread 'area' panicked at src/lib.rs:9:5:\nassertion failed\n\n\
        test result: FAILED. 1 passed; 1 failed; 0 ignored\n";
    assert_ends(cargo, Error, "test area ... FAILED");
    let gtest = "[  FAILED  ] Mesh.Area (0 ms)\n[  PASSED  ] 3 tests.\n[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Mesh.Area\n";
    assert_ends(gtest, Error, "[  FAILED  ] Mesh.Area (0 ms)");
}

#[test]
fn signals_and_cancellations_are_told_apart() {
    let limit = "JOB 812 ON node4 CANCELLED AT 2026-03-02T10:11:12 DUE TO TIME LIMIT";
    assert_ends(&format!("{}slurmstepd: error: *** {limit} ***\n", steps(5)), Cancelled, limit);
    assert_ends(
        &format!("^C{}", KEY_ERROR.replace("KeyError: 'labels'", "KeyboardInterrupt")),
        Cancelled,
        "KeyboardInterrupt",
    );
    assert_ends(&format!("{}^C\n", steps(5)), Cancelled, "^C");
    assert_eq!(report("Segmentation fault (core dumped)\n").ending.map(|ending| ending.kind), Some(Signal));
}

#[test]
fn a_long_crash_report_ends_with_its_first_signal() {
    let crash = "SIGSEGV (0xb) at pc=0x00007f3e5c21a4f0, pid=2201";
    let log = format!(
        "# A fatal error has been detected by the Java Runtime Environment:\n#  {crash}, tid=2230\n\
        [error occurred during error reporting (printing registers), id 0x7, SIGBUS (0x7) at pc=0x00007f3e5c000010]\n{}",
        "7f3e5c000000-7f3e5c021000 rw-p 00000000 00:00 0\n".repeat(500)
    );
    assert_ends(&log, Signal, crash);
}

#[test]
fn only_a_tools_last_words_are_a_success() {
    assert_ends(
        "test_mesh.py ....\n========= 4 passed, 1 xfailed in 0.12s =========\n",
        Finished,
        "4 passed, 1 xfailed in 0.12s",
    );
    assert_ends(&format!("{KEY_ERROR}retrying\nJob succeeded\n"), Finished, "Job succeeded");
    assert_no_ending(&format!("{}Done\n", steps(5)));
    assert_no_ending(&format!("Successfully installed mesh-1.2.0\n{}", steps(10)));
    assert_no_ending("Successfully installed mesh-1.2.0\nana@box:~$ python plot.py\nno data\n");
}

#[test]
fn an_orderly_shutdown_hides_no_failure() {
    let shutdown = "INFO:     Shutting down\nINFO:     Application shutdown complete.\n";
    assert_ends(shutdown, Finished, "Application shutdown complete.");
    let log = format!("ana@box:~$ ./serve\n{}{OUT_OF_MEMORY}{shutdown}", steps(200));
    assert_ends(&log, Exception, OUT_OF_MEMORY.trim_end());
    assert_eq!(report(&log).findings[0].id, "memory.gpu-oom");
}

#[test]
fn a_service_in_the_middle_of_a_journal_is_not_its_ending() {
    let death = "Mar  2 10:11:12 gpu7 systemd[1]: mesh.service: Failed with result 'exit-code'.\n";
    assert_eq!(report(death).ending.map(|ending| ending.kind), Some(Error));
    assert_no_ending(&format!(
        "{death}{}",
        "Mar  2 10:12:00 gpu7 systemd[1]: Started Session 4 of User ana.\n".repeat(30)
    ));
}

#[test]
fn a_report_without_findings_leads_with_the_ending() {
    let log = format!("{NO_GPU}{KEY_ERROR}");
    let found = report(&log);
    assert!(found.findings.is_empty() && found.next.is_empty());
    for text in [found.to_terminal(200), found.to_markdown()] {
        assert!(text.lines().next().unwrap().contains("the run ended with an exception"), "{text}");
        assert!(text.contains("KeyError: 'labels'") && text.contains("are not what ended it"), "{text}");
    }
    assert!(report_in(Lang::Zh, &log).to_markdown().starts_with("### 程序因异常而退出"));
}

#[test]
fn next_steps_fit_the_ending() {
    let commands = |log| report(log).next.into_iter().filter_map(|step| step.command).collect::<Vec<_>>();
    assert_eq!(commands("ValueError: the GPU list is odd\n"), ["nvidia-smi -q 2>&1 | whyfail"]);
    assert!(commands("Job succeeded\n").is_empty());
    assert_eq!(commands("all is well\n").len(), 4);
}

#[test]
fn an_ending_is_shown_beside_a_finding_only_if_it_adds_a_line() {
    let repeated = report(OUT_OF_MEMORY);
    assert!(repeated.ending.is_some() && !repeated.to_markdown().contains("the run ended"));
    let other = report(&format!("{OUT_OF_MEMORY}{KEY_ERROR}"));
    assert!(other.to_markdown().contains("#### the run ended with an exception"));
    assert!(other.to_terminal(120).contains("KeyError: 'labels'"));
}

#[test]
fn an_endings_words_stay_text() {
    let markdown = report("KeyError: '``` @all <img src=x>'\n").to_markdown();
    assert!(markdown.contains("````text\ninput:1: KeyError: '``` @all <img src=x>'\n````"), "{markdown}");
}

#[test]
fn a_step_that_its_runner_calls_failed_is_no_success() {
    let github = |last: &str| format!("##[group]Run make test\n{KEY_ERROR}{last}\n##[group]Run echo done\ndone\n");
    let azure = |last: &str| format!("##[section]Starting: Test\n{KEY_ERROR}{last}\n##[section]Starting: Upload\n");
    let docker = |last: &str| format!("Step 2/3 : RUN make\n{KEY_ERROR}{last}\nStep 1/3 : FROM debian\n");
    for log in [
        github("##[error]Process completed with exit code -1073741819."),
        github("##[error]No files were found"),
        azure("##[error]Bash exited with code '1'."),
        docker("The command '/bin/sh -c make' returned a non-zero code: 2"),
        docker("Error: building at STEP \"RUN make\": while running runtime: exit status 2"),
        // An action may fail without a word from the runner.
        github("").replace("make test", "acme/test@v1"),
    ] {
        assert_ends(&log, Exception, "KeyError: 'labels'");
    }
    assert_ends(&azure("##[error]The task has timed out."), Cancelled, "The task has timed out.");
    assert_no_ending(&github(""));
}

#[test]
fn a_partial_success_hides_no_failure() {
    let go = "--- FAIL: TestArea (0.00s)\nFAIL\nFAIL\tx/mesh\t0.1s\nPASS\nok  \tx/grid\t0.004s\nFAIL\n";
    assert_ends(go, Error, "--- FAIL: TestArea");
    assert_ends("[  FAILED  ] Mesh.Area (0 ms)\n[  PASSED  ] 3 tests.\n", Error, "[  FAILED  ] Mesh.Area (0 ms)");
    let pip = "  Stored in directory: /root/.cache/pip\nSuccessfully built mesh\nFailed to build grid\n";
    assert_ends(pip, Error, "Failed to build grid");
    assert_no_ending("Successfully installed the hooks\n");
}
