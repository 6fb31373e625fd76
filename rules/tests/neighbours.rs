//! One log, and the failures of several processes: none is taken for another's.

use whyfail_core::report::Finding;
use whyfail_core::{Analysis, Options};

const OVERFLOW: &str = "[ 1756.562927] app[6969]: segfault at 7ffdb0846e30 ip 00005564786d8134 sp 00007ffdb0846ea8 error 6 in app[1134,5564786d8000+1000]\n";
const NULL: &str = "[ 1760.641304] app[7001]: segfault at 8 ip 00007f078ad100f9 sp 00007ffd956c68c0 error 4 in libmesh.so.2[10f9,7f078ad10000+1000]\n";
const CODE: &str = "[ 1760.641310] Code: 2f 00 00 e8 59 ff ff ff e8 64 ff ff ff c6 05 25 2f 00 00 01 5d c3 0f 1f 00 c3 0f 1f 80 00 00 00 00 f3 0f 1e fa e9 77 ff ff ff <8b> 07 83 c0 01 c3 00 48 83 ec 08 48 83 c4 08 c3 00 00 00 00 00 00\n";
const ILLEGAL: &str = "[ 1767.253927] traps: app[5900] trap invalid opcode ip:555bae7e312d sp:7ffcc649e2e0 error:0 in app[112d,555bae7e3000+1000]\n";
const TRAP: &str = "[ 1742.155480] traps: python3[12820] trap int3 ip:7f1293ad6747 sp:7ffebfe867b0 error:0 in libglib-2.0.so.0[5b747,7f1293a98000+8d000]\n";

fn findings(parts: &[&str]) -> Vec<Finding> {
    let catalogue = whyfail_rules::catalogue();
    let mut analysis = Analysis::new(&catalogue);
    analysis.begin("log");
    analysis.feed(parts.concat().as_bytes());
    analysis.finish().report(&Options::default()).findings
}

/// Each finding as `id<symptom`, in alphabetical order.
fn chains(parts: &[&str]) -> Vec<String> {
    let chain =
        |finding: Finding| finding.explains.iter().fold(finding.id.clone(), |chain, it| format!("{chain}<{}", it.id));
    let mut chains: Vec<String> = findings(parts).into_iter().map(chain).collect();
    chains.sort();
    chains
}

#[test]
fn a_filters_kill_explains_nothing_of_other_programs() {
    let filtered = "[ 1742.208335] audit: type=1326 audit(1798749644.609:1): pid=12823 comm=\"uname\" exe=\"/usr/bin/uname\" sig=31 arch=c000003e syscall=63 compat=0\n";
    let killed =
        "[ 1842.824456] Out of memory: Killed process 13775 (script) total-vm:22194148kB, anon-rss:22191424kB\n";
    let expected = ["crash.null-dereference<crash.segfault", "memory.host-oom", "system.seccomp-blocked"];
    assert_eq!(chains(&[filtered, NULL, killed]), expected);
}

#[test]
fn a_kill_for_memory_explains_only_its_victims_crash() {
    let report = |victim: &str| {
        format!(
            "[ 1700.824401] ls invoked oom-killer: gfp_mask=0x140cca, order=0, oom_score_adj=0\n\
             [ 1700.824456] Out of memory: Killed process 13775 ({victim}) total-vm:22194148kB, anon-rss:22191424kB\n"
        )
    };
    assert_eq!(chains(&[&report("script"), NULL]), ["crash.null-dereference<crash.segfault", "memory.host-oom"]);
    assert_eq!(chains(&[&report("app"), NULL]), ["memory.host-oom<crash.null-dereference<crash.segfault"]);
}

#[test]
fn one_units_mistake_on_a_gpu_explains_no_other_units_crash() {
    let crash = "Mar  2 10:00:09 gpu7 indexer[900]: Segmentation fault (core dumped)\n";
    for (id, message) in [
        ("cuda.kernel-fault", "RuntimeError: CUDA error: an illegal memory access was encountered"),
        ("nccl.duplicate-gpu", "Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 3b000"),
    ] {
        assert_eq!(
            chains(&[&format!("Mar  2 10:00:01 gpu7 trainer[812]: {message}\n"), crash]),
            ["crash.segfault", id]
        );
    }
}

#[test]
fn a_crash_explains_another_process_only_as_a_repeat() {
    let overflow = "crash.stack-overflow<crash.segfault";
    assert_eq!(chains(&[OVERFLOW, ILLEGAL]), ["cpu.illegal-instruction", overflow]);
    assert_eq!(chains(&[OVERFLOW, NULL]), ["crash.null-dereference<crash.segfault", overflow]);
    assert_eq!(
        chains(&[OVERFLOW, &OVERFLOW.replace("6969", "6970").replace("7ffdb0846e30", "55d0c2a01000")]),
        [overflow]
    );
}

#[test]
fn an_instruction_belongs_to_its_own_crash() {
    for other in [TRAP, &format!("{NULL}{CODE}")] {
        let all = findings(&[other, ILLEGAL]);
        let illegal = all.iter().find(|it| it.id == "cpu.illegal-instruction").unwrap();
        assert!(illegal.explanation.starts_with("The CPU refused an instruction"), "{}", illegal.explanation);

        let old_cpu = "model name\t: Intel(R) Xeon(R) CPU           X5650  @ 2.67GHz\n";
        let all = chains(&[other, ILLEGAL, old_cpu]);
        assert!(all.contains(&"cpu.missing-isa<cpu.illegal-instruction".into()), "{all:?}");
    }
}

#[test]
fn data_that_was_jumped_to_is_no_push() {
    let jump = "[ 1760.208863] app[19283]: segfault at 557ea31042a0 ip 0000557ea31042a0 sp 00007ffeb8240908 error 15\n";
    assert_eq!(chains(&[jump, &CODE.replace("<8b>", "<68>")]), ["crash.segfault"]);
}

#[test]
fn a_library_that_is_missing_now_explains_no_logged_crash() {
    let resolution = "\n=== target: ./app\nwhyfail worked out from the files how /opt/app would load; nothing was run\n\
                      /opt/app needs libmesh.so.2, which the search does not find\n\n=== end of bundle\n";
    let bundle = ["whyfail-bundle 1\n\n=== kernel: dmesg\n", NULL, resolution];
    assert_eq!(chains(&bundle), ["crash.null-dereference<crash.segfault", "loader.library-not-found"]);
    assert_eq!(findings(&bundle)[0].id, "loader.library-not-found");
}
