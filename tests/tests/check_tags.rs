//! `check --against tags` on wheels that are broken in each way, built by the real compilers.

use serde_json::json;
use whyfail_tests::check::{Site, ids};
use whyfail_tests::needs;

/// `extension NAME CODE [FLAGS]` builds `tree/mesh/NAME`, and `wheel TAGS` packs `tree` and starts a new one.
const TOOLS: &str = r#"
    extension() {
        local name=$1 code=$2; shift 2
        library "tree/mesh/$name" "void *PyModule_Create2(void *, int); $code
            void *PyInit_${name%%.*}(void) { return PyModule_Create2(0, 3); }" "$@"
    }
    wheel() { (cd tree && python3 -m zipfile -c "../mesh-1.0-$1.whl" *); rm -r tree; }
    requires() { mkdir -p tree/mesh-1.0.dist-info; echo "Requires-Dist: $1" >tree/mesh-1.0.dist-info/METADATA; }
    opens='void *dlopen(char *, int); void *f(void) { return dlopen(0, 1); }'
    old=manylinux2014_x86_64
"#;
const CHECK: &str = "./whyfail check *.whl --against tags";

fn built(script: &str) -> Site {
    Site::new(&format!("{TOOLS}{script}"))
}

#[track_caller]
fn expect_wrong_tag(script: &str, words: &[&str]) {
    built(script).expect(CHECK, "wheel.wrong-tag", words);
}

#[test]
fn a_newer_glibc_than_the_tags_is_told_with_its_symbols() {
    needs!("python3");
    let site = built(r#"extension _core.so "$opens"; wheel cp311-cp311-manylinux_2_34_x86_64.$old"#);
    site.expect_clear("./whyfail check *.whl");
    let words = ["needs glibc 2.34", "manylinux2014_x86_64", "dlopen", "IMAGE=manylinux2014"];
    let finding = site.expect(CHECK, "wheel.wrong-tag", &words);
    assert_eq!(finding["values"]["fitting_tag"], "manylinux_2_34_x86_64");
    site.prepare("mv *.whl mesh-1.0-cp311-cp311-manylinux_2_34_x86_64.whl");
    site.expect_clear(&format!("{CHECK} --strict"));
}

#[test]
fn a_newer_libstdcxx_counts_unless_it_is_vendored() {
    needs!("python3", "g++");
    let build = "extension _core.so 'void _ZSt28__throw_bad_array_new_lengthv(); f() { _ZSt28__throw_bad_array_new_lengthv(); }'";
    let words = ["GLIBCXX_3.4.29", "GLIBCXX_3.4.24", "std::__throw_bad_array_new_length", "-static-libstdc++"];
    expect_wrong_tag(&format!("{build} -lstdc++; wheel cp311-cp311-manylinux_2_28_x86_64"), &words);
    built(&format!(
        "versioned tree/mesh/libstdc++-1a2b.so.6 GLIBCXX_3.4.29 'void _ZSt28__throw_bad_array_new_lengthv() {{}}'
         {build} tree/mesh/libstdc++* -Wl,-rpath,'$ORIGIN'; wheel cp311-cp311-manylinux_2_28_x86_64"
    ))
    .expect_clear(&format!("{CHECK} --strict"));
}

#[test]
fn a_symbol_that_only_some_systems_export_is_refused() {
    needs!("python3");
    let script = "library libz.so.1 'uncompress2() {}'; extension _core.so 'f() { uncompress2(); }' libz.so.1";
    expect_wrong_tag(&format!("{script}; wheel cp311-cp311-$old"), &["uncompress2", "libz.so.1"]);
    built(&format!("{script}; wheel cp311-cp311-manylinux_2_34_x86_64")).expect_clear(CHECK);
}

#[test]
fn the_c_library_and_the_processor_must_be_the_tags() {
    needs!("python3", "musl-gcc");
    let musl = "mkdir -p tree/mesh; musl-gcc -shared -o tree/mesh/_core.abi3.so -x c - <<<'int puts(); void PyInit__core() { puts(0); }'";
    expect_wrong_tag("extension _core.so ''; wheel cp311-cp311-musllinux_1_2_x86_64", &["built for glibc"]);
    expect_wrong_tag(&format!("{musl}; wheel cp311-abi3-$old"), &["built for musl"]);
    built(&format!("{musl}; wheel cp311-abi3-musllinux_1_2_x86_64")).expect_clear(CHECK);
    expect_wrong_tag("extension _core.so ''; wheel cp311-cp311-manylinux2014_aarch64", &["is for x86_64"]);
    expect_wrong_tag("extension _core.so ''; wheel cp311-cp311-linux_aarch64", &["is for x86_64"]);
    expect_wrong_tag("extension _core.so '' -march=x86-64-v3 -mneeded; wheel cp311-cp311-$old", &["x86-64-v3"]);

    let variants = r#"extension _core.so ''; library tree/mesh/libarm.so "$opens"; retarget tree/mesh/libarm.so"#;
    built(&format!("{variants}; wheel cp311-cp311-$old")).expect_clear(CHECK);
    built("program tree/mesh/tool 'main() {}' -static; wheel py3-none-$old.musllinux_1_1_x86_64").expect_clear(CHECK);
}

#[test]
fn a_module_must_be_named_for_the_tags_python() {
    needs!("python3");
    let build = "extension _core.cpython-311-x86_64-linux-gnu.so ''";
    for tags in ["cp312-cp312", "cp311-cp311t", "cp311-abi3", "py3-none", "cp31-none", "pp311-pypy311_pp73"] {
        expect_wrong_tag(&format!("{build}; wheel {tags}-$old"), &["cpython-311-x86_64-linux-gnu", tags]);
    }
    expect_wrong_tag("extension _core.cpython-311-aarch64-linux-gnu.so ''; wheel cp311-cp311-$old", &["aarch64"]);
    built(&format!("{build}; wheel cp311-none-$old")).expect_clear(CHECK);
    built(&format!("{build}; extension _core.cpython-312-x86_64-linux-gnu.so ''; wheel cp312-cp312-$old"))
        .expect_clear(CHECK);
}

#[test]
fn an_abi3_wheel_keeps_to_the_stable_abi_of_its_oldest_python() {
    needs!("python3");
    let (unstable, later) = (
        "extension _core.abi3.so 'f() { PyCode_NewEmpty(); }'",
        "extension _core.abi3.so 'f() { PyModule_AddObjectRef(); }'",
    );
    expect_wrong_tag(&format!("{unstable}; wheel cp38-abi3-$old"), &["stable ABI", "PyCode_NewEmpty"]);
    expect_wrong_tag(&format!("{later}; wheel cp38-abi3-$old"), &["needs Python 3.10", "--python-tag cp310"]);
    built(&format!("{later}; wheel cp310-abi3-$old")).expect_clear(CHECK);
    built(&format!("{unstable}; wheel cp311-cp311-$old")).expect_clear(CHECK);
    built(&format!("library tree/mesh/libown.so 'PyCode_NewEmpty() {{}}'; {unstable}; wheel cp38-abi3-$old"))
        .expect_clear(CHECK);
}

#[test]
fn a_wheel_for_any_platform_holds_no_code_for_just_one() {
    needs!("python3");
    expect_wrong_tag("extension _core.so ''; wheel py3-none-any", &["any platform", "mesh/_core.so"]);
    built("mkdir tree; touch tree/mesh.py; wheel py3-none-any").expect_clear(&format!("{CHECK} --strict"));
    built("program tree/mesh/tool 'main() {}'; echo MZ >tree/mesh/tool.exe; wheel py3-none-any").expect_clear(CHECK);
}

#[test]
fn a_library_is_vendored_allowed_or_brought_by_a_required_package() {
    needs!("python3");
    let build = "library libgeos_c.so.1 ''; extension _core.so '' libgeos_c.so.1 -lm";
    let words = ["libgeos_c.so.1", "auditwheel repair"];
    built(&format!("{build}; wheel cp311-cp311-$old")).expect(CHECK, "wheel.library-not-vendored", &words);
    let vendored = "mv libgeos_c.so.1 tree/mesh; wheel cp311-cp311-$old";
    built(&format!("{build} -Wl,-rpath,'$ORIGIN'; {vendored}")).expect_clear(&format!("{CHECK} --strict"));
    built(&format!("{build}; {vendored}")).expect_error(&format!("{CHECK} --strict"), "off the search path");

    let site =
        built("library libc10.so ''; extension _core.so '' libc10.so; requires 'torch>=2'; wheel cp311-cp311-$old");
    assert!(site.expect_clear(CHECK).contains("not checked: `libc10.so`"));
    site.expect_error(&format!("{CHECK} --strict"), "--strict: These must come from elsewhere");

    let build = format!("{build} -Wl,-rpath,'$ORIGIN/Shapes/lib'");
    built(&format!("{build}; requires mesh-shapes; wheel cp311-cp311-$old")).expect_clear(CHECK);
    built(&format!("{build}; requires numpy; wheel cp311-cp311-$old")).expect(CHECK, "wheel.library-not-vendored", &[]);
}

#[test]
fn each_wheel_gets_its_own_finding_and_what_has_no_tags_an_error() {
    needs!("python3");
    let site = built(
        r#"extension _core.so "$opens"; wheel cp311-cp311-$old
           extension _core.so ''; wheel cp312-cp312-manylinux2014_aarch64
           extension _core.so ''; truncate -s 3000 tree/mesh/_core.so; wheel cp313-cp313-$old
           touch tags"#,
    );
    let report = site.report("./whyfail check . --against tags --tree");
    assert_eq!(ids(&report), ["wheel.wrong-tag", "wheel.wrong-tag", "loader.corrupt-library"]);
    let evidence = &report["findings"][1]["evidence"][0];
    let line = report["resolution"].as_str().unwrap().lines().nth(evidence["line"].as_u64().unwrap() as usize - 1);
    assert!(line.unwrap().ends_with("was compiled for x86_64"), "{report:#}");
    assert_eq!(report["matrix"], json!(null));

    site.prepare("mkdir odd; cp *cp311*.whl odd/mesh.whl; cp *cp311*.whl odd/mesh-1.0-cp311-cp311-linux_x86_64.whl");
    site.expect_error("./whyfail check /usr/bin/true --against tags", "only a wheel has tags");
    site.expect_error("./whyfail check odd/mesh.whl --against tags", "so it has no tags");
    site.expect_error("./whyfail check odd/*linux* --against tags --strict", "No policy is known for these tags");
}

/// Large members are not stored. The second has its names amid its code, where they are lost at the first attempt.
#[test]
fn very_large_libraries_are_judged_like_small_ones() {
    needs!("python3");
    let site = built(
        r#"bulk='__asm__(".section .bulk,\"a\"; .fill 34000000; .section .bulk2,\"a\"; .fill 34000000; .text");'
           extension _front.so "$bulk $opens"
           echo 'SECTIONS { .dynstr : { *(.dynstr) } } INSERT AFTER .eh_frame;
                 SECTIONS { .rodata : { *(.bulk) . += 8000000; } } INSERT BEFORE .eh_frame_hdr;
                 SECTIONS { .late : { *(.bulk2) } } INSERT BEFORE .dynamic;' >layout
           extension _middle.so "$bulk $opens" -Wl,-T,layout
           test $((0x$(objdump -h tree/mesh/_middle.so | awk '$2 == ".dynstr" { print $6 }'))) -gt $((40 << 20))
           wheel cp311-cp311-$old"#,
    );
    site.expect(CHECK, "wheel.wrong-tag", &["dlopen", "In all, 2 files"]);
}
