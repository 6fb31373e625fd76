//! What a look does to a process, and what it can see without permission.

use std::fs;
use std::process::Command;

use whyfail_tests::{Scratch, expect_cause, needs, outcome, whyfail};

use crate::job::{Job, each, eventually, finding};
use crate::locks::bank;

const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups";

/// `whyfail hang` as an unprivileged user, after a shell command that root runs in a mount namespace of its own.
fn hang_as_nobody(scratch: &Scratch, before: &str, job: &Job) -> Command {
    let script = format!("{before} && exec {AS_NOBODY} ./whyfail hang {} \"$@\"", job.pid());
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", &script, "sh"]).current_dir(scratch.path()).env("LC_ALL", "C");
    command
}

fn open_to_all(scratch: &Scratch) {
    fs::copy(whyfail().get_program(), scratch.path().join("whyfail")).unwrap();
    scratch.prepare("chmod 777 .");
}

#[test]
fn a_look_wakes_no_thread_and_calls_neither_ptrace_nor_kill() {
    needs!("ptrace", "strace");
    let scratch = bank("cc");
    let job = Job::start(&scratch, "exec ./bank cycle");
    job.expect("hang.deadlock", &[]);
    let state =
        || scratch.capture(&format!("grep -e State -e ctxt -e Tracer -e Pnd /proc/{}/task/*/status", job.pid()));
    let before = state();
    let program = whyfail().get_program().to_string_lossy().into_owned();
    let calls = "ptrace,kill,tkill,tgkill,process_vm_writev";
    let printed =
        scratch.capture(&format!("strace -fqq --seccomp-bpf -e trace={calls} -o calls '{program}' hang {}", job.pid()));
    assert!(printed.contains("hang"), "{printed}");
    assert_eq!(scratch.capture("cat calls"), "");
    assert!(before.contains("voluntary") && before == state(), "{before}");
}

#[test]
fn an_unprivileged_user_sees_their_own_hangs() {
    needs!("root", "namespaces");
    let scratch = bank("cc");
    open_to_all(&scratch);
    each(&[("cycle", "hang.deadlock"), ("fork", "hang.after-fork")], |(mode, id)| {
        let job = Job::start(&scratch, &format!("exec {AS_NOBODY} ./bank {mode}"));
        finding(hang_as_nobody(&scratch, "true", &job), id, &["savings", "confirmed"]);
    });
}

#[test]
fn without_permission_it_says_so_and_uses_what_is_public() {
    needs!("root", "namespaces");
    let scratch = bank("cc");
    open_to_all(&scratch);
    let roots = Job::start(&scratch, "exec ./bank cycle");
    let (status, printed, _) = outcome(&mut hang_as_nobody(&scratch, "true", &roots), "");
    assert!(status == 0 && printed.starts_with("no hang found in what could be read"), "{printed}");
    assert!(printed.contains("no permission to trace"), "{printed}");

    let waiter = Job::start(&scratch, "exec 3>lock; flock 3; exec flock lock true");
    finding(hang_as_nobody(&scratch, "true", &waiter), "hang.lock-held", &["cannot be seen"]);
}

/// Yama, as on Ubuntu, hides the system calls of the user's own processes, and leaves their files to be seen.
#[test]
fn a_full_pipe_is_found_where_system_calls_are_hidden() {
    needs!("root", "namespaces");
    let scratch = Scratch::default();
    open_to_all(&scratch);
    let job = Job::start(&scratch, &format!("exec {AS_NOBODY} bash -c 'exec 3< <(exec seq 999999); wait $!'"));
    let hide = format!(
        "install -m 0 /dev/null hidden; for p in {0} $(cat /proc/{0}/task/{0}/children); do \
         mount --bind hidden /proc/$p/task/$p/syscall; done",
        job.pid()
    );
    finding(hang_as_nobody(&scratch, &hide, &job), "hang.pipe-full", &["`seq`"]);
    let (_, _, errors) = outcome(&mut hang_as_nobody(&scratch, &hide, &job), "");
    assert!(errors.contains("no permission to trace"), "{errors}");
}

#[test]
fn a_bundle_carries_the_waits() {
    needs!("ptrace");
    let scratch = bank("cc");
    let job = Job::start(&scratch, "RANK=3 exec ./bank cycle");
    job.expect("hang.deadlock", &[]);
    let bundle = eventually(|| {
        let (_, bundle, _) = outcome(whyfail().args(["collect", "--pid", &job.pid()]), "");
        if bundle.contains("without time") { Err(bundle) } else { Ok(bundle) }
    });
    assert!(bundle.contains("with 3 threads, rank 3, as asked"), "{bundle}");
    let waits = &bundle[bundle.find("=== waits").unwrap()..];
    let finding = expect_cause(&waits[..waits.find("\n===").unwrap()], "hang.deadlock");
    assert!(finding["values"]["lock"] == "savings" || finding["values"]["lock"] == "checking", "{finding}");
}

#[test]
fn a_wrong_id_is_refused() {
    for (id, says) in
        [("2147483647", "there is no process 2147483647"), ("0", "invalid value"), ("app", "invalid value")]
    {
        let (status, _, errors) = outcome(whyfail().args(["hang", id]), "");
        assert!(status == 2 && errors.contains(says), "{errors}");
    }
}

#[test]
fn a_process_that_has_ended_does_not_hide_the_others() {
    needs!("ptrace");
    let scratch = bank("cc");
    let job = Job::start(&scratch, "exec ./bank cycle");
    job.expect("hang.deadlock", &[]);
    eventually(|| {
        let (status, report, errors) = outcome(whyfail().args(["hang", "2147483647", &job.pid()]), "");
        assert!(status == 2 && errors.contains("there is no process 2147483647"), "{errors}");
        if report.contains("hang.deadlock") { Ok(()) } else { Err(report) }
    });
}
