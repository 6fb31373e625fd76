//! What came of a line: whether its run survived it.

use super::*;

#[test]
fn a_service_that_goes_on_without_a_plugin_is_no_fault() {
    let start = "Mar  2 10:00:00 gpu7 diskd[812]: failed to load module raid: libraid.so.2: cannot open shared object file: No such file or directory\n\
                 Mar  2 10:00:00 gpu7 cron[640]: (CRON) STARTUP\n";
    assert_only_a_notice(
        &format!("{start}Mar  2 10:00:00 gpu7 diskd[812]: Acquired the name on the bus\n"),
        "loader.library-not-found",
    );
    assert_eq!(findings(start), ["loader.library-not-found"]);
    assert_eq!(findings(&format!("{start}Mar  2 10:00:00 gpu7 diskd[812]: exiting\n")), ["loader.library-not-found"]);
    assert_eq!(findings(&format!("{start}Mar  2 10:05:00 gpu7 diskd[977]: started\n")), ["loader.library-not-found"]);
}

#[test]
fn a_warning_that_the_run_outlives_is_a_notice() {
    let warning = "2026-03-02 10:00:00,000\tWARNING services.py:2009 -- WARNING: The object store is using /tmp instead of /dev/shm \
                   because /dev/shm has only 67108864 bytes available.\n";
    assert_eq!(findings(warning), ["memory.shm-exhausted"]);
    assert_only_a_notice(&format!("{warning}{}", routine(30)), "memory.shm-exhausted");
}

#[test]
fn a_silent_fall_back_to_the_cpu_stays_a_finding() {
    assert_eq!(findings(&format!("{OLD_DRIVER}{}", routine(500))), ["cuda.driver-too-old"]);
    let needs_gpu = KEY_ERROR.replace("KeyError: 'labels'", "ValueError: fp16 needs a GPU");
    assert_eq!(findings(&format!("{OLD_DRIVER}{}{needs_gpu}", routine(50))), ["cuda.driver-too-old"]);
}

#[test]
fn a_fall_back_is_a_notice_in_a_build_or_beside_an_ordinary_mistake() {
    let died = format!("{OLD_DRIVER}{}{KEY_ERROR}", routine(50));
    assert_only_a_notice(&died, "cuda.driver-too-old");
    assert_eq!(report(&died).ending.unwrap().text, "KeyError: 'labels'");

    let pip = format!(
        "  Running command Building wheel for mesh (pyproject.toml)\n  {OLD_DRIVER}  Building wheel for mesh (pyproject.toml): finished with status 'done'\n"
    );
    assert_only_a_notice(&pip, "cuda.driver-too-old");
    assert_only_a_notice(
        &format!("Step 4/9 : RUN python setup.py install\n{OLD_DRIVER}Step 5/9 : COPY . /app\n"),
        "cuda.driver-too-old",
    );
}

#[test]
fn a_signal_that_the_program_handles_is_no_crash() {
    let handled =
        "--- SIGSEGV {si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=0x18} ---\nrt_sigreturn({mask=[]}) = 0\n";
    assert_only_a_notice(&format!("{handled}+++ exited with 0 +++\n"), "crash.null-dereference");
    assert_eq!(findings(&format!("{handled}+++ killed by SIGSEGV +++\n")), ["crash.null-dereference<crash.segfault"]);
}

#[test]
fn only_the_step_that_failed_counts_in_ci() {
    let job = format!(
        "##[group]Run ./configure\n./configure: line 9:  812 Illegal instruction      ./conftest\nchecking for AVX-512... no\n\
         ##[group]Run python fit.py\n{GPU_OOM}##[error]Process completed with exit code 1.\nPost job cleanup.\n"
    );
    let report = report(&job);
    assert_eq!(outline(&report), ["memory.gpu-oom"]);
    assert_eq!(report.ending.unwrap().kind, EndingKind::Exception);
}

#[test]
fn a_warning_stays_a_finding_where_the_program_then_gives_up() {
    let warning =
        "WARNING: cannot load the mesher: libmesh.so.2: cannot open shared object file: No such file or directory\n";
    assert_eq!(findings(&format!("{warning}{}no mesher, so exiting\n", routine(5))), ["loader.library-not-found"]);
    assert_only_a_notice(&format!("{warning}{}", routine(5)), "loader.library-not-found");
}

#[test]
fn a_step_that_dies_of_a_signal_or_is_tried_again_did_not_succeed() {
    let ci = "##[group]Run make check\n##[error]Process completed with exit code 139.\n##[group]Run make clean\n";
    assert_eq!(findings(ci), ["crash.segfault"]);
    let retried = format!("Step 4/9 : RUN ./solver\n{NO_LIBRARY}Step 1/9 : FROM debian:12\n");
    assert_eq!(findings(&retried), ["loader.library-not-found"]);
}

#[test]
fn the_kill_that_follows_a_cancellation_is_no_fault() {
    let killed = "./run.sh: line 9:  4451 Killed                  python fit.py\n";
    let report =
        report(&format!("slurmstepd: error: *** JOB 81 ON gpu7 CANCELLED AT 2026-03-02T10:11:12 ***\n{killed}"));
    assert_eq!((outline(&report).len(), report.ending.unwrap().kind), (0, EndingKind::Cancelled));
    assert_eq!(findings(killed), ["crash.killed"]);
}

#[test]
fn an_image_that_is_built_vouches_for_its_steps_and_for_nothing_else() {
    let build = format!(
        "#7 [a 2/3] RUN ./configure\n#7 1.234 {NO_LIBRARY}#7 ...\n#8 [b 2/3] RUN make\n#8 DONE 4.3s\n\
         #9 writing image sha256:0eb159c9b7594c39 done\n#9 DONE 0.1s\n"
    );
    assert_only_a_notice(&build, "loader.library-not-found");
    assert_eq!(report(&build).ending.unwrap().kind, EndingKind::Finished);
    assert_eq!(findings(&format!("$ ./solver\n{OLD_GLIBC}$ docker build .\n{build}")), ["loader.glibc-too-old"]);
}

#[test]
fn a_strong_warning_is_outlived_only_by_the_clock() {
    let log = |minute: u32| {
        let steps = format!("2026-03-02 10:{minute:02}:00 INFO step done\n").repeat(50);
        format!("2026-03-02 10:00:00 WARNING no fast kernels: {OLD_GLIBC}{steps}")
    };
    assert_eq!(findings(&log(1)), ["loader.glibc-too-old"]);
    assert_only_a_notice(&log(30), "loader.glibc-too-old");
}

#[test]
fn a_service_that_goes_on_still_suffers_from_a_full_disk_or_gpu() {
    for (line, id) in [
        ("write /var/lib/mesh/data: No space left on device", "system.disk-full"),
        ("CUDA out of memory. Tried to allocate 2.00 GiB", "memory.gpu-oom"),
    ] {
        let journal =
            format!("Mar  2 10:00:00 gpu7 meshd[812]: {line}\nMar  2 10:30:00 gpu7 meshd[812]: served 12 requests\n");
        assert_eq!(findings(&journal), [id]);
    }
}
