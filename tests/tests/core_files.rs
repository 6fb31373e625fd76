//! Core files of programs that really crashed, written by the kernel, by gdb and by QEMU.

use std::fs;

use serde_json::Value;
use whyfail_tests::{Scratch, needs, outcome, whyfail};

const SECRET: &str = "hunter2-in-memory";

/// Its first argument chooses how it dies. The secret is in its arguments, its heap and its stack.
const PROGRAM: &str = r#"
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int refine(int *cell);
pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t ready;
void *idle(void *unused) { pthread_barrier_wait(&ready); for (;;) pause(); }
void *worker(void *cell) { refine(cell); return 0; }
void *forward(void *unused) { pthread_mutex_lock(&left); pthread_barrier_wait(&ready); pthread_mutex_lock(&right); return 0; }
void again(int number) { signal(number, SIG_DFL); raise(number); }
int descend(int depth) { volatile char room[256]; room[0] = depth; return descend(depth + 1) + room[0]; }
int main(int count, char **words) {
    char *copy = strdup(words[2]), local[64];
    strcpy(local, copy);
    pthread_t thread;
    pthread_barrier_init(&ready, 0, 2);
    pthread_create(&thread, 0, *words[1] == 'l' ? forward : idle, 0);
    if (*words[1] == 'l') pthread_mutex_lock(&right);
    pthread_barrier_wait(&ready);
    switch (*words[1]) {
    case 'h': sigaction(SIGSEGV, &(struct sigaction){.sa_handler = again, .sa_flags = SA_NODEFER}, 0);
    case 'n': return refine(0) + 1;
    case 't': pthread_create(&thread, 0, worker, 0); pthread_join(thread, 0);
    case 'f': free(copy); free(copy);
    case 'a': assert(count == 99);
    case 'r': return descend(0);
    case 'j': ((void (*)(void))copy)();
    case 'l': pthread_mutex_lock(&left);
#ifdef __x86_64__
    case 'i': __asm__("ud2");
#endif
    }
}
"#;

struct Crashed(Scratch);

impl Crashed {
    fn built(compiler: &str, options: &str) -> Self {
        let scratch = Scratch::default();
        scratch.write("solver.c", PROGRAM);
        scratch.write("mesh.c", "int refine(int *cell) {\n    return *cell + 1;\n}\n");
        scratch.prepare(&format!(
            "{compiler} -g -O1 -shared -fPIC mesh.c -o libmesh.so
             {compiler} {options} -g -w solver.c -o solver -L. -lmesh -Wl,-rpath,$PWD"
        ));
        Self(scratch)
    }

    /// Where the system sends core files elsewhere, gdb writes one at the fatal signal.
    fn by(how: &str) -> Self {
        let crashed = Self::built("gcc", "");
        crashed.dump(&format!("./solver {how} {SECRET}"));
        crashed
    }

    /// Runs a shell whose limit on core files can still be raised.
    fn shell(&self, script: &str) -> String {
        let mut bash = std::process::Command::new("bash");
        outcome(bash.args(["-c", &format!("ulimit -c unlimited\n{script}")]).current_dir(self.0.path()), "").1
    }

    fn dump(&self, command: &str) {
        self.shell(&format!("{command}; mv core.* core"));
        if !self.0.path().join("core").exists() {
            let passes = if command.contains(" h ") { "-ex continue" } else { "" };
            self.shell(&format!("gdb -q -batch -ex run {passes} -ex 'gcore core' --args {command}"));
        }
    }

    fn read(&self, arguments: &str) -> (i32, String, String) {
        let read = outcome(whyfail().args(arguments.split(' ')).current_dir(self.0.path()), "");
        assert!(!read.1.contains(SECRET) && !read.2.contains(SECRET), "{read:?}");
        read
    }

    fn report(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.read(&format!("--format json {arguments}")).1).unwrap()
    }

    #[track_caller]
    fn expect(&self, arguments: &str, id: &str, words: &[&str]) -> Value {
        let report = self.report(arguments);
        let stacks = self.read(&format!("--stacks {arguments}")).1;
        assert_eq!(report["findings"][0]["id"], id, "{stacks}");
        let finding = report["findings"][0].to_string();
        assert!(words.iter().all(|word| finding.contains(word)), "{finding}\n{stacks}");
        report
    }

    /// Each thread's return addresses, by gdb and by us.
    #[track_caller]
    fn assert_agrees_with(&self, gdb: &str, arguments: &str) {
        // gdb also shows inlined and tail calls, which have no frame on the stack, where it has debug information.
        let options = "-iex 'set debug-file-directory /none' -iex 'set backtrace past-main' -iex 'set print frame-info location-and-address'";
        let theirs =
            self.shell(&format!("{gdb} -q -batch {options} -ex 'echo BEGIN\\n' -ex 'thread apply all bt' solver core"));
        let ours = self.read(&format!("--stacks {arguments}")).1;
        assert_eq!(stacks(&ours), stacks(theirs.split_once("BEGIN").unwrap().1), "{ours}\n{theirs}");
    }
}

fn stacks(text: &str) -> Vec<Vec<u64>> {
    let mut stacks: Vec<Vec<u64>> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| line.starts_with('#')) {
        if line.starts_with("#0 ") {
            stacks.push(Vec::new());
        }
        let address = line.split_whitespace().nth(1).and_then(|word| word.strip_prefix("0x"));
        stacks.last_mut().unwrap().extend(address.map(|digits| u64::from_str_radix(digits, 16).unwrap()));
    }
    stacks.sort();
    assert!(stacks.len() >= 2, "{text}");
    stacks
}

#[test]
fn each_kind_of_crash_is_named_and_has_gdbs_frames() {
    needs!("gdb");
    for (how, id, words) in [
        ("null", "crash.null-dereference", &["refine", "libmesh.so", "mesh.c:2"][..]),
        ("thread", "crash.null-dereference", &["refine"]),
        ("handler", "crash.null-dereference", &["refine"]),
        ("free", "crash.heap-corruption", &["double free"]),
        ("assert", "crash.aborted", &["count == 99"]),
    ] {
        let crashed = Crashed::by(&how[..1]);
        assert_eq!(crashed.expect("core", id, words)["notices"], Value::Array(Vec::new()), "{how}");
        crashed.assert_agrees_with("gdb", "core");
    }
    Crashed::by("r").expect("core", "crash.stack-overflow", &["descend"]);
    if cfg!(target_arch = "x86_64") {
        Crashed::by("i").expect("core", "cpu.deliberate-trap", &["ud2"]);
    }
}

#[test]
fn the_data_that_a_wild_jump_lands_in_stays_private() {
    needs!("gdb");
    let stacks = Crashed::by("j").read("--stacks core").1;
    assert!(stacks.contains("on the jump to") && stacks.contains(" in main "), "{stacks}");
    assert!(!stacks.contains("instruction bytes"), "{stacks}");
}

#[test]
fn a_compressed_or_piped_core_gives_the_same_report() {
    needs!("gdb", "zstd", "xz", "lz4");
    let crashed = Crashed::by("n");
    crashed.shell("zstd -q core; xz -0k core; lz4 -q core core.lz4");
    let plain = crashed.read("--stacks core");
    for name in ["core.zst", "core.xz", "core.lz4"] {
        assert_eq!(crashed.read(&format!("--stacks {name}")), plain, "{name}");
    }
    assert_eq!(outcome(whyfail().arg("--stacks"), fs::read(crashed.0.path().join("core.zst")).unwrap()), plain);
}

#[test]
fn a_file_is_used_only_if_it_is_the_build_that_crashed() {
    needs!("gdb");
    let crashed = Crashed::by("n");
    crashed.shell("mkdir kept; mv libmesh.so kept/renamed.so; mv solver kept/program");
    let gone = crashed.expect("core", "crash.null-dereference", &["libmesh.so"]);
    assert_eq!(gone["notices"][0]["id"], "notice.core-incomplete");
    assert_eq!(crashed.read("core").0, 1);

    crashed.shell("sed -i s/refine/impostor/ mesh.c; gcc -g -O1 -shared -fPIC mesh.c -o libmesh.so");
    let (_, other, _) = crashed.read("core");
    assert!(other.contains("is another build") && !other.contains("impostor"), "{other}");

    let found = crashed.expect("core kept/renamed.so --exe kept/program", "crash.null-dereference", &["refine"]);
    assert_eq!(found["notices"], Value::Array(Vec::new()));
}

#[test]
fn a_core_that_is_cut_off_gives_what_it_has() {
    needs!("gdb");
    let crashed = Crashed::by("n");
    let core = fs::read(crashed.0.path().join("core")).unwrap();
    crashed.0.write("headers", &core[..600]);
    let (status, _, errors) = crashed.read("headers");
    assert!(status == 2 && errors.contains("cut off"), "{errors}");
    // gdb writes its notes last, so nothing is left of its core files without their end.
    if core[..8192].windows(5).any(|bytes| bytes == b"CORE\0") {
        crashed.0.write("half", &core[..core.len() / 2]);
        crashed.expect("half libmesh.so", "crash.null-dereference", &["refine"]);
        let report = crashed.expect("half", "crash.null-dereference", &["libmesh.so"]);
        assert!(report["notices"][0]["title"].as_str().unwrap().contains("cut off"));
    }
}

#[test]
fn a_core_of_a_hung_process_shows_its_deadlock() {
    needs!("gdb");
    let crashed = Crashed::built("gcc", "");
    crashed.shell(&format!(
        "./solver l {SECRET} &
         until [ $(cat /proc/$!/task/*/syscall | grep -cE '^(202|98) 0x[0-9a-f]+ 0x80 0x2 ') = 2 ]; do sleep 0.1; done
         gdb -q -batch -ex 'gcore core' -p $!; kill -KILL $!"
    ));
    crashed.expect("core", "hang.deadlock", &["forward", "main"]);
    crashed.assert_agrees_with("gdb", "core");
}

#[test]
fn an_arm_core_is_read_on_any_machine() {
    needs!("aarch64-linux-gnu-gcc", "aarch64-libc", "qemu-aarch64", "gdb-multiarch");
    for (how, id, word) in [
        ("n", "crash.segfault", "refine"),
        ("h", "crash.null-dereference", "refine"),
        ("f", "crash.heap-corruption", "double free"),
    ] {
        // gdb cannot place a position-independent program in QEMU's core file.
        let is_compared = how != "h";
        let position = if is_compared { "-no-pie" } else { "" };
        let crashed = Crashed::built("aarch64-linux-gnu-gcc -mbranch-protection=standard", position);
        // The second core file is that of QEMU itself.
        crashed.shell(&format!(
            "echo 0 > /proc/self/coredump_filter
             qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu ./solver {how} {SECRET}; mv qemu_*.core core"
        ));
        let arguments = "core /usr/aarch64-linux-gnu/lib/libc.so.6";
        crashed.expect(arguments, id, &[word]);
        if is_compared {
            let gdb = "gdb-multiarch -iex 'set sysroot /usr/aarch64-linux-gnu' -iex 'set solib-search-path .'";
            crashed.assert_agrees_with(gdb, arguments);
        }
    }
}
