//! Python's locks, with py-spy and without.

use std::path::Path;
use std::process::Command;

use whyfail_needs::named;
use whyfail_tests::{Scratch, needs};

use crate::job::{Job, each, finding, idle};

const CYCLE: &str = "
def pay(first: Lock, second: Lock) -> None:
    with first:
        both.wait()
        second.acquire()
a, b, both = Lock(), Lock(), Barrier(2)
Thread(target=pay, args=(a, b)).start()
pay(b, a)";

const FORK: &str = "
def hold() -> None:
    with lock:
        both.wait()
        time.sleep(3600)
def work() -> None:
    lock.acquire()
lock, both = Lock(), Barrier(2)
Thread(target=hold).start()
both.wait()
os.wait() if os.fork() else work()";

const LOST_POOL: &str = "
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
os.wait() if os.fork() else pool.submit(int).result()";

const TIMED_WAIT: &str = "
child = subprocess.Popen(['seq', '999999'], stdout=subprocess.PIPE)
child.wait(3600)";

const PARKED: &str = "
pool = ThreadPoolExecutor(2)
list(pool.map(time.sleep, [0.1, 0.1]))
os.wait() if os.fork() else Event().wait()";

fn start(scratch: &Scratch, code: &str) -> Job {
    let imports = "import os, subprocess, time\nfrom threading import *\nfrom concurrent.futures import *";
    scratch.write("app.py", format!("{imports}{code}"));
    Job::start(scratch, "exec python3 -W ignore app.py")
}

fn with_py_spy(job: &Job) -> Command {
    let mut command = job.hang();
    command.env("PATH", Path::new(named("py-spy").command().get_program()).parent().unwrap());
    command
}

#[test]
fn py_spy_shows_which_waits_are_locks() {
    needs!("ptrace", "python3", "py-spy");
    let cases = [
        (CYCLE, "hang.deadlock", "pay (app.py:7)"),
        (FORK, "hang.after-fork", "work (app.py:9)"),
        (LOST_POOL, "hang.after-fork", "condition variable"),
        (TIMED_WAIT, "hang.pipe-full", "communicate()"),
    ];
    each(&cases, |(code, id, says)| {
        let scratch = Scratch::default();
        let job = start(&scratch, code);
        finding(with_py_spy(&job), id, &[says]);
    });
}

#[test]
fn a_child_that_parks_itself_is_no_finding() {
    needs!("ptrace", "python3", "py-spy");
    let scratch = Scratch::default();
    let job = start(&scratch, PARKED);
    idle(with_py_spy(&job), "event");
}

#[test]
fn without_py_spy_less_is_claimed() {
    needs!("ptrace", "python3");
    let cases = [(CYCLE, "hang.waiting", "py-spy dump"), (FORK, "hang.after-fork", "spawn")];
    each(&cases, |(code, id, says)| {
        let scratch = Scratch::default();
        start(&scratch, code).expect(id, &[says, "likely"]);
    });
}
