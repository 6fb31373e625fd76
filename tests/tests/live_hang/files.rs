//! Pipes, file locks, sockets and file systems.

use std::fs;

use whyfail_tests::{Scratch, needs};

use crate::job::{Job, each, eventually};

fn python(scratch: &Scratch, code: &str) -> Job {
    Job::start(
        scratch,
        &format!("exec python3 -c 'import fcntl, os, socket, struct, time\nfrom subprocess import *\n{code}'"),
    )
}

#[test]
fn a_parent_that_does_not_read_is_found() {
    needs!("ptrace", "python3");
    let cases = [
        (r#"p = Popen(["seq", "999999"], stdout=PIPE); p.wait()"#, "waits for its child to end"),
        (r#"p = Popen("seq 999999 >&2", shell=True, stdout=PIPE, stderr=PIPE); p.stdout.read()"#, "another pipe"),
        (r#"p = Popen("cat", stdin=PIPE, stdout=PIPE); p.stdin.write(bytes(9999999))"#, "itself blocked"),
        (
            "from multiprocessing import get_context\nc = get_context(\"fork\"); q = c.Queue()\n\
             ps = [c.Process(target=q.put, args=(bytes(999999),)) for _ in range(3)]\n\
             [p.start() for p in ps]; [p.join() for p in ps]",
            "take everything out of a `Queue`",
        ),
    ];
    let scratch = Scratch::default();
    each(&cases, |(code, says)| drop(python(&scratch, code).expect("hang.pipe-full", &[says, "confirmed"])));
}

#[test]
fn a_slow_reader_is_no_finding() {
    needs!("ptrace", "python3");
    let scratch = Scratch::default();
    let reading_thread = "import threading\np = Popen([\"seq\", \"999999\"], stdout=PIPE)\n\
                          threading.Thread(target=lambda: [time.sleep(60) for _ in p.stdout]).start(); p.wait()";
    let jobs = [
        Job::start(&scratch, "seq 999999 | cat | sleep 3600"),
        Job::start(&scratch, "sleep 3600 | cat | cat"),
        python(&scratch, reading_thread),
    ];
    each(&jobs[..2], |job| drop(job.expect_idle("sleep")));
    jobs[2].expect_idle("pipe-write");
}

#[test]
fn a_read_with_a_time_limit_is_followed_to_the_other_end() {
    needs!("ptrace", "python3");
    let socket = "s = socket.create_server((\"127.0.0.1\", 0))\n\
                  socket.create_connection(s.getsockname(), 3600).recv(1)";
    // The shell has ended, and the process that it left behind keeps the pipes open.
    let pipes = r#"run("sleep 3600 &", shell=True, capture_output=True)"#;
    let scratch = Scratch::default();
    each(&[(socket, "socket-read", "127.0.0.1:"), (pipes, "sleep", "waits for `sleep`")], |(code, end, says)| {
        let report = python(&scratch, code).expect_idle(end);
        assert!(report["notices"][0]["title"].as_str().unwrap().contains(says), "{report:#}");
    });
}

#[test]
fn cycles_between_processes_are_found() {
    needs!("ptrace", "python3");
    let sockets = "s = socket.create_server((\"127.0.0.1\", 0))\n\
                   c = s.accept()[0] if os.fork() else socket.create_connection(s.getsockname()); c.recv(1)";
    let locks = "mine, other = (\"a\", \"b\") if os.fork() else (\"b\", \"a\")\n\
                 f = open(mine, \"w\"); fcntl.flock(f, fcntl.LOCK_EX); open(mine + \".held\", \"w\")\n\
                 while not os.path.exists(other + \".held\"): time.sleep(0.01)\n\
                 fcntl.flock(open(other), fcntl.LOCK_EX)";
    let cases = [
        (sockets, "127.0.0.1:"),
        (locks, "confirmed"),
        (r#"p = Popen("sort", stdin=PIPE); p.wait()"#, "close its end"),
    ];
    let scratch = Scratch::default();
    each(&cases, |(code, says)| drop(python(&scratch, code).expect("hang.deadlock", &["processes ", says])));
}

#[test]
fn the_holder_of_each_kind_of_file_lock_is_named() {
    needs!("ptrace", "python3");
    let cases = [
        "fcntl.flock(f, fcntl.LOCK_EX)",
        "fcntl.lockf(f, fcntl.LOCK_EX)",
        "fcntl.fcntl(f, 38, struct.pack(\"hhqqi4x\", fcntl.F_WRLCK, 0, 0, 0, 0))",
    ];
    each(&cases, |lock| {
        let scratch = Scratch::default();
        let lock = format!("f = open(\"my lock\", \"w\"); {lock}; open(\"held\", \"w\"); time.sleep(3600)");
        let holder = python(&scratch, &lock);
        eventually(|| fs::metadata(scratch.path().join("held")).map_err(|error| error.to_string()));
        let values = &python(&scratch, &lock).expect("hang.lock-held", &[])["values"];
        assert_eq!(values["holder_pids"][0], holder.pid());
        assert!(values["file"].as_str().unwrap().ends_with("/my lock"), "{values}");
    });
}

#[test]
fn a_daemon_that_inherited_a_lock_is_its_holder() {
    needs!("ptrace");
    let scratch = Scratch::default();
    let job = Job::start(&scratch, "flock lock sh -c 'sleep 3600 &'; exec flock lock true");
    job.expect("hang.lock-held", &["that `sleep` (pid "]);
}

#[test]
fn a_stopped_child_is_named_and_the_fix_lets_it_go_on() {
    needs!("ptrace");
    let scratch = Scratch::default();
    let mut job = Job::start(&scratch, "sh -c 'kill -STOP $$'; exit 7");
    let finding = job.expect("hang.waiting", &[]);
    scratch.prepare(finding["fixes"][0]["command"].as_str().unwrap());
    assert_eq!(job.0.wait().unwrap().code(), Some(7));
}

#[test]
fn a_file_system_that_does_not_answer_is_named_without_being_touched() {
    needs!("ptrace", "fuse");
    let scratch = Scratch::default();
    // Nothing ever reads this connection. The mount ends with the job's namespace.
    let script = "mkdir dead; exec unshare --mount sh -c 'exec 3<>/dev/fuse; \
                  mount -i -t fuse.dead -o fd=3,rootmode=40000,user_id=0,group_id=0 none dead && exec cat dead/file'";
    let job = Job::start(&scratch, script);
    let values = &job.expect("hang.io-blocked", &[])["values"];
    assert_eq!(values["file_system"], "fuse.dead");
    assert_eq!(values["file"], scratch.path().join("dead/file").to_str().unwrap());
}
