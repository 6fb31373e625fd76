//! Terminal sessions: which command printed a line, and whether a later one cured it.

use super::*;

#[test]
fn a_clean_run_under_a_debugger_does_not_undo_a_crash() {
    let session = format!(
        "$ ./solver\n{SEGFAULT}$ gdb ./solver\nStarting program: /opt/solver\n[Inferior 1 (process 812) exited normally]\n"
    );
    assert_eq!(findings(&session), ["crash.segfault"]);
}

#[test]
fn a_success_pasted_below_an_error_is_another_commands() {
    assert_eq!(findings(&format!("{NO_LIBRARY}Successfully installed mesh-2.0\n")), ["loader.library-not-found"]);
    let session = format!("$ ./solver\n{NO_LIBRARY}$ pip install mesh\nSuccessfully installed mesh-2.0\n");
    assert_eq!(findings(&session), ["loader.library-not-found"]);
}

#[test]
fn a_failure_that_the_session_cures_is_past() {
    let session = |between: &str, again: &str| {
        findings(&format!("ana@box:~$ ./solver\n{NO_LIBRARY}{between}ana@box:~$ ./solver\n{again}"))
    };
    let install = "ana@box:~$ sudo apt-get install libmesh2\n";
    assert_eq!(session(install, "ana@box:~$\n"), ["past loader.library-not-found"]);
    assert_eq!(session(install, NO_LIBRARY), ["loader.library-not-found"]);
    // The paste stops before the outcome; nothing was changed; the cure made it worse.
    assert_eq!(session(install, ""), ["loader.library-not-found"]);
    assert_eq!(session("", "ana@box:~$\n"), ["loader.library-not-found"]);
    assert_eq!(session(install, SEGFAULT), ["loader.library-not-found<crash.segfault"]);
}

#[test]
fn the_library_that_is_still_missing_is_the_one_named() {
    let next = NO_LIBRARY.replace("libmesh.so.2", "libgrid.so.1");
    let report = report(&format!("$ ./solver\n{NO_LIBRARY}$ sudo apt-get install libmesh2\n$ ./solver\n{next}"));
    assert!(report.findings[0].title.contains("libgrid.so.1"), "{}", report.findings[0].title);
}

#[test]
fn a_success_on_another_machine_cures_nothing() {
    let session = format!(
        "ana@old:~$ ./solver\n{OLD_GLIBC}ana@old:~$ ssh new\nana@new:~$ ./solver\nana@new:~$ ldd --version\nldd (GNU libc) 2.36\n"
    );
    let report = report(&session);
    assert_eq!(
        (outline(&report), &report.findings[0].hosts[..]),
        (vec!["loader.glibc-too-old".to_owned()], &["old".to_owned()][..])
    );
}

#[test]
fn one_programs_fault_explains_no_others() {
    let apart = ["loader.glibc-too-old", "crash.segfault"];
    assert_eq!(findings(&format!("$ ./solver\n{OLD_GLIBC}$ python fit.py\n{SEGFAULT}")), apart);
    assert_eq!(outline(&report_of(&[("solver.log", OLD_GLIBC), ("train.log", SEGFAULT)])), apart);
    assert_eq!(
        outline(&report_of(&[("job.out", OLD_GLIBC), ("job.err", SEGFAULT)])),
        ["loader.glibc-too-old<crash.segfault"]
    );
}

#[test]
fn the_prompt_names_the_program_however_much_it_printed() {
    for (prompt, program) in
        [("$ make\n$ ./app --serve", "`app`"), ("[root@box ~]# /opt/bin/python3 tools/fit.py", "`python3 fit.py`")]
    {
        for lines in [1, 60_000] {
            let title = &report(&format!("{prompt}\n{}{SEGFAULT}", routine(lines))).findings[0].title;
            assert!(title.contains(program), "{title}");
        }
    }
}

#[test]
fn the_last_of_several_appended_runs_decides() {
    let run = |lines, end: &str| format!("loading the configuration from fit.yaml\n{}{end}", routine(lines));
    let got_further = report(&[run(10, GPU_OOM), run(40, KEY_ERROR)].concat());
    assert_eq!(outline(&got_further), ["past memory.gpu-oom"]);
    assert_eq!(got_further.ending.unwrap().text, "KeyError: 'labels'");
    assert_eq!(findings(&[run(40, GPU_OOM), run(2, "")].concat()), ["memory.gpu-oom"]);
}

#[test]
fn a_success_in_another_environment_cures_nothing() {
    let session = |setting| {
        findings(&format!("(ml) $ ./solver\n{NO_LIBRARY}(ml) $ ls\n({setting}) $ ./solver\n({setting}) $ ls\n"))
    };
    assert_eq!(session("ml"), ["past loader.library-not-found"]);
    assert_eq!(session("base"), ["loader.library-not-found"]);
}
