//! `whyfail LOG BINARY`, on programs that really crashed.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use serde_json::Value;
use whyfail_tests::check::{Site, ids};
use whyfail_tests::cpu::missing_instruction;

/// Tests may not read the kernel's log, so the handler prints the kernel's line itself, from the same registers and the
/// same mapping. With an argument, it prints glibc's backtrace instead.
const APP: &str = r#"
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
int mesh_solve(void);
static int wants_frames;
static void on_crash(int signal, siginfo_t *info, void *context) {
    void *frames[16];
    if (wants_frames) {
        dprintf(1, "Segmentation fault\n");
        backtrace_symbols_fd(frames, backtrace(frames, 16), 1);
        _exit(1);
    }
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    unsigned long ip = registers[REG_RIP], sp = registers[REG_RSP], start, end;
    char line[999];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) && sscanf(line, "%lx-%lx", &start, &end) && !(start <= ip && ip < end)) {}
    char *file = strtok(strrchr(line, '/') + 1, "\n");
    if (signal == SIGILL) dprintf(1, "traps: app[7] trap invalid opcode ip:%lx sp:%lx error:0", ip, sp);
    else dprintf(1, "app[7]: segfault at %lx ip %016lx sp %016lx error 4", (unsigned long)info->si_addr, ip, sp);
    dprintf(1, " in %s[%lx+%lx]\n", file, start, end - start);
    _exit(1);
}
int main(int count, char **arguments) {
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO};
    wants_frames = count > 1;
    sigaction(SIGILL, &action, 0);
    sigaction(SIGSEGV, &action, 0);
    return mesh_solve() + 1;
}"#;

const NULL: &str = "struct cell { long id, weight; } *volatile first;
__attribute__((noinline)) static int weigh(struct cell *cell) {
    return cell->weight;
}
int mesh_solve(void) { return weigh(first) + 1; }";

/// `libmesh.so.2` with its debug information, and `site/` with the stripped copy that `site/app` runs.
fn shipped(source: &str) -> Site {
    let site = Site::new("mkdir site");
    site.0.write("app.c", APP);
    site.0.write("mesh.c", source);
    site.prepare(
        "gcc -g -O1 -shared -fPIC -Wl,-soname,libmesh.so.2 mesh.c -o libmesh.so.2
         strip libmesh.so.2 -o site/libmesh.so.2
         gcc -g app.c site/libmesh.so.2 -Wl,-rpath,'$ORIGIN' -o site/app",
    );
    site
}

fn notice<'r>(report: &'r Value, id: &str) -> &'r Value {
    let found = report["notices"].as_array().unwrap().iter().find(|notice| notice["id"] == id);
    found.unwrap_or_else(|| panic!("no {id} in {report:#}"))
}

#[track_caller]
fn expect_other_build(site: &Site, inputs: &str, words: &str) {
    let report = site.report(&format!("./whyfail {inputs}"));
    assert!(notice(&report, "notice.other-build")["explanation"].to_string().contains(words), "{report:#}");
    assert!(!report.to_string().contains("whyfail read at"), "{report:#}");
}

#[test]
fn a_refused_instruction_names_its_extension() {
    let instruction = missing_instruction();
    let site = shipped(&format!(r#"int mesh_solve(void) {{ asm("{}"); }}"#, instruction.assembly));
    site.prepare("site/app >their.log || true");
    site.expect("./whyfail their.log", "cpu.illegal-instruction", &[]);
    let words = [instruction.extension, instruction.mnemonic, "`mesh_solve`"];
    let finding = site.expect("./whyfail their.log libmesh.so.2", "cpu.missing-isa", &words);
    assert!(finding["evidence"].to_string().contains("/mesh.c:1"), "{finding:#}");
}

#[test]
fn an_intrinsic_is_placed_in_the_authors_code() {
    let source = "#include <emmintrin.h>
        __m128i *volatile row;
        int mesh_solve(void) {
            _mm_stream_si128(row, _mm_setzero_si128());
        }";
    let site = shipped(source);
    site.prepare("site/app >their.log || true");
    site.expect("./whyfail their.log libmesh.so.2", "crash.null-dereference", &["`mesh_solve`", "mesh.c:4"]);
}

#[test]
fn a_trap_is_told_from_a_missing_extension() {
    let site = shipped("int mesh_solve(void) { __builtin_trap(); }");
    site.prepare("site/app >their.log || true");
    site.expect("./whyfail libmesh.so.2 - <their.log", "cpu.deliberate-trap", &["ud2", "mesh_solve"]);
}

#[test]
fn a_kernel_line_gets_its_function_and_source_line() {
    let site = shipped(NULL);
    site.prepare(
        "site/app >their.log || true
         cp libmesh.so.2 renamed.so
         objcopy --only-keep-debug --compress-debug-sections=zlib libmesh.so.2 symbols.dbg",
    );
    for binaries in ["libmesh.so.2", "renamed.so", "symbols.dbg site/libmesh.so.2"] {
        site.expect(&format!("./whyfail their.log {binaries}"), "crash.null-dereference", &["`weigh`", "mesh.c:3"]);
    }
    let stripped = site.report("./whyfail their.log site/libmesh.so.2");
    assert!(notice(&stripped, "notice.code-address")["title"].to_string().contains("no symbols"), "{stripped:#}");
}

#[test]
fn frames_get_their_functions_and_a_handlers_own_do_not_count() {
    let site = shipped(NULL);
    site.prepare("site/app frames >their.log || true");
    let command = "./whyfail their.log libmesh.so.2 site/app";
    site.expect(command, "crash.segfault", &["`weigh`", "mesh.c:3"]);
    let callers = notice(&site.report(command), "notice.code-address").to_string();
    assert!(
        callers.contains("mesh.c:5") && callers.contains("a call in main") && !callers.contains("on_crash"),
        "{callers}"
    );
}

#[test]
fn another_build_claims_nothing() {
    let site = shipped(NULL);
    site.prepare(
        r##"site/app >kernel.log || true
           site/app frames >frames.log || true
           mkdir larger moved
           { echo 'asm(".text; .fill 9000, 1, 0x90");'; cat mesh.c; } | gcc -g -O1 -shared -fPIC -x c - -o larger/libmesh.so.2
           gcc -g -O0 -shared -fPIC mesh.c -o moved/libmesh.so.2
           { cat kernel.log; echo 'Code: 90 90 <8b> 47 10 c3'; } >bytes.log
           offset=$(sed -n 's/.*libmesh.so.2(+\(0x[0-9a-f]*\)).*/\1/p' frames.log)
           id=$(readelf -n libmesh.so.2 | sed -n 's/.*Build ID: //p')
           printf '%s\n' 'Process 7 (app) of user 0 dumped core.' 'Signal: 11 (SEGV)' "Module libmesh.so.2 with build-id $id" \
               'Stack trace of thread 7:' "#0  0x00007f1c2a83${offset#0x} n/a (libmesh.so.2 + $offset)" >coredump.log"##,
    );
    expect_other_build(&site, "kernel.log larger/libmesh.so.2", "and the log has 0x1000");
    expect_other_build(&site, "bytes.log libmesh.so.2", "other bytes");
    expect_other_build(&site, "frames.log moved/libmesh.so.2", "fits none");
    expect_other_build(&site, "coredump.log moved/libmesh.so.2", "build id");
    // Of several builds, the one that fits answers.
    let report = site.report("./whyfail coredump.log moved/libmesh.so.2 libmesh.so.2");
    assert_eq!(ids(&report), ["crash.segfault"]);
    assert!(report["findings"][0]["explanation"].to_string().contains("mesh.c:3"), "{report:#}");
}

#[test]
fn a_binary_that_serves_nothing_is_an_error() {
    let site = shipped(NULL);
    site.prepare("site/app >their.log || true; mkdir cut; head -c 5000 libmesh.so.2 >cut/libmesh.so.2");
    site.expect_error("./whyfail libmesh.so.2", "is a program or library, not a log");
    site.expect_error("./whyfail their.log site/app", "no address in the logs points into it");
    site.expect_error("./whyfail their.log cut/libmesh.so.2", "cut short");
    site.expect_error("./whyfail their.log cut/libmesh.so.2", "crash.null-dereference");
}
