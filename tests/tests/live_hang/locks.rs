//! Locks in the memory of C programs.

use whyfail_tests::{Scratch, needs};

use crate::job::{Job, each};

/// Its argument names a way to hang, or to look as if.
const PROGRAM: &str = r#"
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

pthread_mutex_t savings, checking;
pthread_rwlock_t ledger = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t work = PTHREAD_COND_INITIALIZER;
pthread_barrier_t both;
const char *mode;
#define IS(name) (!strcmp(mode, name))
#define MEET() pthread_barrier_wait(&both)

void *deposit(void *_) {
    pthread_mutex_lock(&savings); MEET();
    if (IS("reader")) pthread_rwlock_rdlock(&ledger);
    else if (IS("writer")) pthread_rwlock_wrlock(&ledger);
    else if (IS("timed")) pthread_mutex_timedlock(&checking, &(struct timespec){time(0) + 3600, 0});
    else pthread_mutex_lock(&checking);
    return _;
}
void *withdraw(void *_) {
    pthread_mutex_lock(&checking); pthread_rwlock_wrlock(&ledger); MEET();
    pthread_mutex_lock(&savings);
    return _;
}
void *hold(void *_) {
    pthread_mutex_lock(&savings); flockfile(stdout); MEET();
    if (IS("busy")) for (volatile int spin = 1; spin;) {}
    if (IS("leader")) { int s = socket(AF_UNIX, SOCK_STREAM, 0); short unnamed = AF_UNIX; bind(s, (void *)&unnamed, 2); listen(s, 1); accept(s, 0, 0); }
    if (!IS("ended")) sleep(3600);
    return _;
}
void *take(void *_) { pthread_mutex_lock(&savings); return _; }
void *idle(void *_) { pthread_mutex_lock(&savings); for (;;) pthread_cond_wait(&work, &savings); return _; }
pthread_t start(void *(*run)(void *)) { pthread_t thread; pthread_create(&thread, 0, run, 0); return thread; }
int in_child(void) { int child = fork(); prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); if (child) wait(0); return !child; }

int main(int count, char **words) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    mode = words[count - 1];
    pthread_mutexattr_t kind; pthread_mutexattr_init(&kind);
    if (IS("recursive")) pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
    if (IS("robust")) pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    if (IS("shared")) pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&savings, &kind); pthread_mutex_init(&checking, &kind); pthread_barrier_init(&both, 0, 2);

    if (IS("twice")) { take(0); take(0); }
    else if (IS("join")) { take(0); pthread_join(start(take), 0); }
    else if (IS("upgrade")) { pthread_rwlock_rdlock(&ledger); pthread_rwlock_wrlock(&ledger); }
    else if (IS("pool")) { start(idle); start(idle); pthread_join(start(idle), 0); }
    else if (IS("ended") || IS("busy") || IS("asleep") || IS("leader")) { start(hold); MEET(); take(0); }
    else if (IS("fork")) { start(hold); MEET(); if (in_child()) take(0); }
    else if (IS("shared")) {
        pthread_mutex_t *lock = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        pthread_mutex_init(lock, &kind);
        if (in_child()) { pthread_mutex_lock(lock); _exit(0); }
        pthread_mutex_lock(lock);
    }
#ifdef _OPENMP
    else if (IS("openmp")) for (int round = 0; round == 0 || in_child(); round++) {
        _Pragma("omp parallel num_threads(2)") getpid();
    }
    else if (IS("team")) { if (in_child()) { _Pragma("omp parallel num_threads(2)") if (gettid() != getpid()) sleep(3600); } }
#endif
    else { start(withdraw); pthread_join(start(deposit), 0); }
}
"#;

/// A folder in which `./bank` is the program, as this compiler builds it.
pub fn bank(compiler: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.write("bank.c", PROGRAM);
    scratch.prepare(&format!("{compiler} -Wall -Werror -pthread -o bank bank.c"));
    scratch
}

/// Each case is a mode, the finding, and what that says.
fn expect_all(compiler: &str, cases: &[(&str, &str, &[&str])]) {
    let scratch = bank(compiler);
    each(cases, |(mode, id, says)| drop(Job::start(&scratch, &format!("exec ./bank {mode}")).expect(id, says)));
}

#[test]
fn a_cycle_is_shown_with_its_locks_and_functions() {
    needs!("ptrace");
    let scratch = bank("cc");
    let functions: &[&str] = if cfg!(target_arch = "x86_64") { &["deposit", "withdraw"] } else { &[] };
    let finding = Job::start(&scratch, "exec ./bank cycle").expect("hang.deadlock", functions);
    assert_eq!(finding["certainty"], "confirmed");
    assert_eq!(finding["picture"]["cycle"], true);
    let threads = finding["picture"]["threads"].as_array().unwrap();
    let mut locks: Vec<_> = threads.iter().map(|it| it["object"].as_str().unwrap()).collect();
    locks.sort_unstable();
    assert_eq!(locks, ["checking", "savings"]);
}

#[test]
fn each_kind_of_lock_in_glibc_is_followed() {
    needs!("ptrace");
    expect_all(
        "cc -fopenmp",
        &[
            ("recursive", "hang.deadlock", &["2 threads", "confirmed"]),
            ("robust", "hang.deadlock", &["2 threads", "confirmed"]),
            ("reader", "hang.deadlock", &["2 threads", "ledger", "confirmed"]),
            ("writer", "hang.deadlock", &["2 threads", "ledger", "confirmed"]),
            ("twice", "hang.deadlock", &["holds itself", "confirmed"]),
            ("join", "hang.deadlock", &["2 threads", "\"join\"", "confirmed"]),
            ("upgrade", "hang.deadlock", &["read-write lock", "likely"]),
            ("ended", "hang.deadlock", &["owner has ended", "savings"]),
            ("shared", "hang.deadlock", &["owner has ended"]),
            ("fork", "hang.after-fork", &["savings", "confirmed"]),
            ("openmp", "hang.after-fork", &["OpenMP", "confirmed"]),
            ("asleep", "hang.waiting", &["savings", "sleeps"]),
        ],
    );
}

#[test]
fn a_static_program_without_symbols_is_read_too() {
    needs!("ptrace");
    let proof: &[&str] = &["2 threads", "confirmed"];
    expect_all("cc -O2 -static -s", &[("cycle", "hang.deadlock", proof), ("join", "hang.deadlock", proof)]);
}

#[test]
fn musl_names_the_owner_of_some_mutexes() {
    needs!("ptrace", "musl-gcc");
    expect_all(
        "musl-gcc",
        &[
            ("recursive", "hang.deadlock", &["2 threads", "savings", "confirmed"]),
            ("cycle", "hang.deadlock", &["no thread is left running", "likely"]),
            ("fork", "hang.after-fork", &["savings", "likely"]),
        ],
    );
}

#[test]
fn contention_and_idle_pools_are_no_findings() {
    needs!("ptrace");
    let scratch = bank("cc -fopenmp");
    let cases =
        [("busy", "running"), ("leader", "accept"), ("pool", "condition"), ("timed", "mutex"), ("team", "sleep")];
    each(&cases, |(mode, end)| drop(Job::start(&scratch, &format!("exec nice ./bank {mode}")).expect_idle(end)));
}
