//! `--against` a sysroot, a pasted text and several targets, and the advice for the one who builds a file.

use serde_json::{Value, json};
use whyfail_tests::check::Site;
use whyfail_tests::{needs, old_sysroot};

/// `app` needs glibc 2.34, and `libplain.so` any.
const FILES: &str = "program app 'int main(void) { return 0; }'; library libplain.so ''\n";

#[test]
fn the_builder_learns_which_symbols_set_the_floor() {
    needs!("g++");
    let site =
        Site::new(&format!("{FILES}library libnew.so 'f() {{ _ZSt28__throw_bad_array_new_lengthv(); }}' -lstdc++"));
    let words = ["__libc_start_main", "manylinux2014", "sysroot"];
    let finding = site.expect("./whyfail check app --against centos7", "loader.glibc-too-old", &words);
    assert!(!finding["fixes"].to_string().contains("docker"), "{finding:#}");
    let words = ["std::__throw_bad_array_new_length", "-static-libstdc++"];
    site.expect("./whyfail check libnew.so --against rocky8", "loader.libstdcxx-too-old", &words);
}

#[test]
fn a_sysroot_offers_only_its_own_libraries() {
    needs!("glibc-2.17");
    let (site, old) = (Site::new(FILES), old_sysroot().display().to_string());
    site.expect(&format!("./whyfail check app --against {old}"), "loader.glibc-too-old", &["has 2.17"]);
    site.expect_clear(&format!("./whyfail check libplain.so --against {old} --strict"));

    // Absolute links must not lead to this machine's files.
    site.prepare(&format!(
        "mkdir -p root/usr/lib64 empty; cp -L {old}/lib64/{{ld-linux-x86-64.so.2,libc.so.6}} root/usr/lib64
         ln -s /usr/lib64 root/lib64; ln -s \"$(gcc -print-file-name=libm.so.6)\" root/usr/lib64; library libmath.so '' -lm"
    ));
    site.expect("./whyfail check app --against root", "loader.glibc-too-old", &["has 2.17"]);
    site.expect("./whyfail check libmath.so --against root", "loader.library-not-found", &["libm.so.6"]);
    site.expect_error("./whyfail check app --against empty", "it is no system's root");
}

#[test]
fn a_pasted_text_stands_for_the_machine_that_printed_it() {
    let site = Site::new(&format!("{FILES}program marked 'main() {{}}' -Wl,-z,x86-64-v3"));
    site.prepare("{ ldd --version; cat /etc/os-release; uname -a; } >here.txt");
    site.expect_clear("./whyfail check app --against here.txt --strict");
    let ivy_bridge = "Architecture: x86_64\nFlags: fpu vme pni ssse3 cx16 sse4_1 sse4_2 popcnt avx f16c lahf_lm fsgsbase smep erms\n";
    for (file, text, id, words) in [
        ("app", "$ ldd --version\r\nldd (GNU libc) 2.28\r\n", "loader.glibc-too-old", "has 2.28"),
        (
            "app",
            "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 20.04.6 LTS\"\nVERSION_ID=\"20.04\"\n",
            "loader.glibc-too-old",
            "has 2.31",
        ),
        ("app", "Architecture:        aarch64\n", "loader.wrong-architecture", "aarch64"),
        ("app", "musl libc (x86_64)\nVersion 1.2.5\n", "loader.musl-glibc-mismatch", "musl"),
        ("marked", ivy_bridge, "cpu.missing-isa", "x86-64-v3"),
    ] {
        site.0.write("paste.txt", text);
        site.expect(&format!("./whyfail check {file} --against - <paste.txt"), id, &[words]);
    }
    site.expect_error("./whyfail check app --against paste.txt --strict", "were not checked: `libc.so.6`");
}

#[test]
fn several_targets_give_a_matrix() {
    let site = Site::new(&format!("{FILES}library libshape.so ''; library 'a|b.so' '' libshape.so"));
    let check = "./whyfail check app libplain.so 'a|b.so' absent --against centos7 --against rhel7 --against rocky9";
    let report: Value = serde_json::from_str(&site.capture(&format!("{check} --format json 2>/dev/null"))).unwrap();
    let cells = report["matrix"].as_array().unwrap();
    let verdicts: Vec<&str> = cells.iter().map(|cell| cell["verdict"].as_str().unwrap()).collect();
    assert_eq!(verdicts, [["fails", "fails", "passes"], ["passes"; 3], ["incomplete"; 3], ["error"; 3]].concat());
    assert_eq!(
        cells[0],
        json!({"path": "app", "target": "CentOS 7", "verdict": "fails", "findings": ["loader.glibc-too-old"]})
    );
    assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    assert_eq!(report["findings"][0]["hosts"], json!(["CentOS 7", "RHEL 7"]));

    site.expect_error(check, "app          loader.glibc-too-old   loader.glibc-too-old   ok\n");
    site.expect_error(&format!("{check} --format markdown"), "| `a\\|b.so` | ok, as far as checked |");
    site.expect_clear("./whyfail check libplain.so --against centos7 --against rocky9 --strict");
}
