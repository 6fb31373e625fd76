//! Stacks that real tools print of programs that really hang.

use whyfail_tests::{Scratch, diagnose, expect_cause, needs};

/// Two threads take two locks in opposite orders. With an argument they take them in the same order, and then idle.
const LEDGER: &str = r#"
#include <pthread.h>
#include <unistd.h>
pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;
void *debit(void *unused) { pthread_mutex_lock(&accounts); pthread_barrier_wait(&both); pthread_mutex_lock(&journal); return 0; }
void *credit(void *unused) { pthread_mutex_lock(&journal); pthread_barrier_wait(&both); pthread_mutex_lock(&accounts); return 0; }
void *serve(void *unused) { pthread_mutex_lock(&accounts); pause(); return 0; }
int main(int count, char **words) {
    pthread_t thread;
    pthread_barrier_init(&both, 0, 2);
    pthread_create(&thread, 0, count > 1 ? serve : debit, 0);
    pthread_create(&thread, 0, count > 1 ? serve : credit, 0);
    if (count > 1) pthread_create(&thread, 0, serve, 0);
    pause();
}
"#;

/// What gdb prints of all threads, once two of them wait for mutexes.
fn dump(arguments: &str, gdb_options: &str) -> String {
    let scratch = Scratch::default();
    scratch.write("ledger.c", LEDGER);
    scratch.prepare("gcc -g ledger.c -o ledger");
    scratch.capture(&format!(
        "./ledger {arguments} &
         until [ $(cat /proc/$!/task/*/syscall | grep -cE '^(202|98) 0x[0-9a-f]+ 0x80 0x2 ') = 2 ]; do sleep 0.1; done
         gdb -q -batch {gdb_options} -ex 'thread apply all bt' -p $!
         disown; kill -KILL $!"
    ))
}

#[test]
fn gdbs_dump_shows_a_deadlock_with_and_without_the_c_librarys_symbols() {
    needs!("gdb");
    for options in ["", "-iex 'set debug-file-directory /none'"] {
        let explanation = expect_cause(&dump("", options), "hang.deadlock")["explanation"].to_string();
        assert!(
            explanation.contains("debit (ledger.c:6)") && explanation.contains("credit (ledger.c:7)"),
            "{explanation}"
        );
    }
}

#[test]
fn workers_that_idle_at_one_lock_are_no_finding() {
    needs!("gdb");
    let text = dump("idle", "");
    assert!(text.contains("pthread_mutex_lock"), "{text}");
    assert_eq!(diagnose(&text)["findings"].as_array().unwrap().len(), 0, "{text}");
}

#[test]
fn faulthandler_shows_a_lock_that_was_lost_in_a_fork() {
    needs!("python3");
    let scratch = Scratch::default();
    scratch.write(
        "job.py",
        "import faulthandler, logging, multiprocessing, os, threading
handler = logging.StreamHandler()
handler.lock = threading.Lock()
def work():
    faulthandler.dump_traceback_later(1, exit=True)
    handler.handle(logging.makeLogRecord({}))
handler.lock.acquire()
handler._at_fork_reinit = lambda: None
child = multiprocessing.get_context('fork').Process(target=work)
child.start()
child.join()
os._exit(0)
",
    );
    let text = scratch.capture("python3 job.py");
    // From Python 3.13, `logging` takes its lock without a frame of its own.
    if text.contains(" in acquire") {
        expect_cause(&text, "hang.after-fork");
    } else {
        assert!(text.contains("most recent call first"), "{text}");
    }
}

#[test]
fn one_rank_of_a_thousand_is_named() {
    let stack = |rank: u32, frame: &str| {
        format!(
            "[rank{rank}]: Thread {} (idle): \"MainThread\"\n[rank{rank}]:     {frame}\n[rank{rank}]:     <module> (train.py:20)\n",
            800 + rank % 8
        )
    };
    let frame = |rank| {
        if rank == 617 {
            "__next__ (torch/utils/data/dataloader.py:725)"
        } else {
            "all_reduce (torch/distributed/distributed_c10d.py:3252)"
        }
    };
    let text: String = (0..1024).map(|rank| stack(rank, frame(rank))).collect();
    let finding = expect_cause(&text, "hang.rank-missing");
    assert_eq!(finding["title"], "1023 ranks wait in all-reduce; rank 617 is in the data loader");
}

fn next_step(text: &str) -> String {
    let report = diagnose(text);
    assert!(report["findings"][0].is_null(), "{report:#}");
    report["next"][0]["command"].as_str().unwrap().to_owned()
}

#[test]
fn stacks_without_a_verdict_lead_to_the_living_process() {
    for text in [
        "Thread 812 (idle): \"MainThread\"\n    select (selectors.py:415)\n    <module> (serve.py:9)\n",
        "PID 812 - process\nTID 812:\n#0  0x00007f31a3d9a85d __poll\n#1  0x0000000000401136 main\n",
        "#0  0x00007f31a3d9a85d in poll () from /lib64/libc.so.6\n#1  0x0000000000401136 in main ()\n",
    ] {
        assert_eq!(next_step(text), "whyfail hang <PID>", "{text}");
    }
}

#[test]
fn a_lone_stack_that_does_not_wait_is_not_taken_for_a_hang() {
    let text = "#0  0x00000000004011a6 in draw ()\n#1  0x0000000000401136 in main ()\n";
    assert_ne!(next_step(text), "whyfail hang <PID>");
}
