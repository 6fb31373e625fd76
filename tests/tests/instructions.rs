//! Extensions without a marker. QEMU is the judge: `check` must find a fault where, and only where, the program dies.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use serde_json::Value;
use whyfail_tests::check::{Site, ids};
use whyfail_tests::needs;

const SOURCES: &str = r#"
    sum='int sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; return s; }'
    main='int sum(int *, int), a[256]; int main(int n) { return sum(a, 255 + n); }'
    avx2='__attribute__((target("avx2")))'
    asks='void asks(void) { asm volatile("cpuid" ::: "eax", "ebx", "ecx", "edx"); }'
    origin=-Wl,-rpath,'$ORIGIN'
"#;

/// A bundle of a machine that has what this one has, but for its CPU.
fn bundle(site: &Site, name: &str, level: u8, model: &str, flags: &str) {
    let offers: String =
        ["ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6"].map(|it| format!("  offers {it} GLIBC_2.99\n")).concat();
    let text = format!(
        "whyfail-bundle 1\nhost: node4\n\n=== cpu: /proc/cpuinfo\nmodel name\t: {model}\nflags\t\t: fpu vme pni {flags}\n\n\
         === inventory: the libraries that the loader offers\nwhyfail-libraries 1\narchitecture x86_64\nlevel {level}\n\
         libc glibc 2.99\nfolder system /lib64\n{offers}end of libraries\n\n=== end of bundle\n"
    );
    site.0.write(name, text);
}

fn built(script: &str) -> Site {
    let site = Site::new(&format!("{SOURCES}{script}"));
    bundle(&site, "core2duo", 1, "Intel(R) Core(TM)2 Duo CPU E6550", "ssse3 cx16 lahf_lm pti dtherm");
    let flags = "ssse3 cx16 sse4_1 sse4_2 popcnt avx lahf_lm xsaveopt arat";
    bundle(&site, "SandyBridge", 2, "Intel(R) Xeon(R) CPU E5-2680 0 @ 2.70GHz", flags);
    site
}

/// Checks that the program dies on QEMU's model of this name or not, and that `check` says the same.
#[track_caller]
fn expect(site: &Site, program: &str, cpu: &str, dies: bool) -> Value {
    let run = site.capture(&format!("qemu-x86_64 -cpu {cpu} {program}; echo \"status $?\""));
    assert!(run.ends_with(if dies { "status 132\n" } else { "status 0\n" }), "{program} on {cpu}: {run}");
    let report = site.report(&format!("./whyfail check {program} --against ./{cpu}"));
    assert_eq!(ids(&report), if dies { &["cpu.missing-isa"][..] } else { &[] }, "{program} on {cpu}: {report:#}");
    report
}

#[test]
fn a_build_for_a_newer_cpu_is_found() {
    needs!("qemu-x86_64");
    let site = built(
        r#"program v3 "$sum $main" -O3 -fno-inline -march=haswell -s
           program avx "$sum $main" -O3 -fno-inline -mavx
           program v2 "$sum $main" -O3 -fno-inline -march=nehalem
           program integer 'int main(int n) { return (n << n) - 2; }' -O2 -march=haswell
           library libsum.so "$sum" -O3 -mavx2 -s; program linked "$main" libsum.so $origin"#,
    );
    let finding = &expect(&site, "v3", "SandyBridge", true)["findings"][0];
    assert!(finding["explanation"].to_string().contains("`v3` was compiled for AVX2"), "{finding:#}");
    assert_eq!(expect(&site, "linked", "SandyBridge", true)["findings"][0]["values"]["library"], "libsum.so");
    expect(&site, "integer", "SandyBridge", true);
    for program in ["avx", "v2"] {
        expect(&site, program, "core2duo", true);
        expect(&site, program, "SandyBridge", false);
    }
    // QEMU shows the host's /proc/cpuinfo, so the host decides whether a hypervisor is blamed.
    let here = site.report("qemu-x86_64 -cpu Nehalem ./whyfail check avx 2>/dev/null");
    assert!(matches!(ids(&here)[..], ["cpu.missing-isa" | "cpu.isa-masked-by-vm"]), "{here:#}");
    site.expect_clear("qemu-x86_64 -cpu SandyBridge ./whyfail check avx 2>/dev/null");
}

#[test]
fn an_initialiser_counts_even_where_the_file_asks_the_cpu() {
    needs!("qemu-x86_64");
    let site = built(
        r#"fill='typedef int row __attribute__((vector_size(32))); volatile row a; void fill(void) { a = a * a; }'
           library libinit.so "$asks __attribute__((constructor)) ${fill/void fill/__attribute__((constructor)) void fill}" -O2 -mavx2
           program linked 'int main(void) {}' libinit.so $origin
           program static "$fill int main(void) { fill(); }" -O2 -mavx2 -static -s"#,
    );
    for program in ["linked", "static"] {
        let finding = &expect(&site, program, "SandyBridge", true)["findings"][0];
        assert!(
            finding["certainty"] == "confirmed" && finding["explanation"].to_string().contains("as it starts"),
            "{finding:#}"
        );
    }
}

#[test]
fn dispatch_gets_a_caveat_and_no_finding() {
    needs!("qemu-x86_64");
    let site = built(
        r#"slow='int slow(int *a, int n) { return n ? a[0] : 0; }'
           choose() { echo "$slow static $avx2 ${sum/sum/fast} int sum(int *a, int n) { return $1 ? fast(a, n) : slow(a, n); } $main"; }
           program clones "__attribute__((target_clones(\"avx2\", \"default\"))) $sum $main" -O3 -s
           program builtin "$(choose '__builtin_cpu_supports("avx2")')" -O3 -s
           program file "$(choose '!system("grep -q no-such-flag /proc/cpuinfo")')" -O3 -s
           library libcpu.so 'int cpu_has_wide(void) { return __builtin_cpu_supports("avx2"); }'
           program imported "$(choose 'cpu_has_wide()')" -O3 -s libcpu.so $origin
           library libkernels.so "$slow $avx2 ${sum/sum/sum_avx2}" -O3
           program caller 'int a[1]; int main(void) { return slow(a, 1); }' libkernels.so $origin
           program static "$sum $main" -O3 -static"#,
    );
    for program in ["clones", "builtin", "file", "imported", "caller", "static"] {
        let summary = expect(&site, program, "SandyBridge", false)["summary"].to_string();
        assert!(summary.contains("dispatch may guard") && summary.contains("AVX2"), "{program}: {summary}");
    }
}

#[test]
fn data_among_the_code_and_tzcnt_are_no_extension() {
    needs!("qemu-x86_64");
    let site = built(
        r#"table='asm(".text; .globl f; f: .cfi_startproc; jmp 1f; vpmulld %ymm0, %ymm0, %ymm0; 1: ret; .cfi_endproc; vpaddd %ymm0, %ymm0, %ymm0");'
           program app "$table int main(int n) { f(); return __builtin_ctz(n); }" -O2 -Wl,-z,noseparate-code
           objdump -d app | grep -q tzcnt"#,
    );
    assert!(!expect(&site, "app", "core2duo", false)["summary"].to_string().contains("dispatch"));
}

#[test]
fn one_of_several_builds_passes() {
    needs!("qemu-x86_64", "zip");
    let site = built(
        r#"library app/libsum.so "$sum" -O3
           for file in libsum_avx2.so glibc-hwcaps/x86-64-v3/libsum.so libbackend-l9.so; do library app/$file "$sum" -O3 -march=haswell; done
           program app/run "$main" app/libsum.so $origin; program app/run.avx2 "$sum $main" -O3 -fno-inline -mavx2
           library alone/libsum_avx2.so "$sum" -O3 -march=haswell
           module() { library $1/mesh/$2.abi3.so "$sum void PyInit_$2(void) {}" -O3 -march=$3; }
           module native _core haswell; module both _core x86-64; module both _core_avx2 haswell; module v2 _core nehalem
           for name in native both v2; do (cd $name; zip -qr ../$name-1-cp39-abi3-manylinux_2_34_x86_64.whl mesh); done"#,
    );
    expect(&site, "app/run", "SandyBridge", false);
    for path in ["app", "app/libsum_avx2.so", "app/libbackend-l9.so", "both-*.whl"] {
        site.expect_clear(&format!("./whyfail check {path} --against ./SandyBridge"));
    }
    for path in ["alone/libsum_avx2.so", "app/run.avx2", "native-*.whl"] {
        site.expect(&format!("./whyfail check {path} --against ./SandyBridge"), "cpu.missing-isa", &["AVX2"]);
    }
    site.expect("./whyfail check native-*.whl --against tags", "wheel.wrong-tag", &["_core.abi3.so", "AVX2"]);
    site.expect_clear("./whyfail check both-*.whl v2-*.whl --against tags");

    let sheet = site.capture("./whyfail requires app");
    assert!(
        sheet.contains("no extension was found to be needed") && sheet.contains("one of several builds"),
        "{sheet}"
    );
    assert!(site.capture("./whyfail requires native-*.whl").contains("CPU: AVX2, AVX (x86-64-v3)"));
}
