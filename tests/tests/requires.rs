//! `whyfail requires`, on files that are built for it.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use serde_json::{Value, json};
use whyfail_tests::check::Site;
use whyfail_tests::needs;

/// A program with one library of its own and one from outside. Its C++ part needs a recent libstdc++.
const PRODUCT: &str = r#"
    versioned outside/libshape.so.1 SHAPE_2.1 'int shape(void) { return 0; }'
    mkdir -p app/lib
    echo '#include <mutex>
        #include <condition_variable>
        extern "C" int shape();
        extern "C" int mesh() { return shape(); }
        void await(std::condition_variable &it, std::unique_lock<std::mutex> &lock) { it.wait(lock); }' |
        g++ -shared -fPIC -Wl,-soname,libmesh.so.2 -x c++ - -x none outside/libshape.so.1 -o app/lib/libmesh.so.2.4
    program app/bin/solver 'int main(void) { return mesh(); }' app/lib/libmesh.so.2.4
"#;

#[track_caller]
fn sheet(site: &Site, paths: &str) -> Value {
    let output = site.capture(&format!("./whyfail requires {paths} --format json || echo failed"));
    serde_json::from_str(&output).unwrap_or_else(|_| panic!("{output}"))
}

fn named<'v>(list: &'v Value, key: &str, name: &str) -> &'v Value {
    list.as_array().unwrap().iter().find(|item| item[key] == name).unwrap_or(&Value::Null)
}

#[test]
fn floors_name_their_symbols_and_agree_with_check() {
    needs!("g++");
    let site = Site::new(&format!("{PRODUCT} ln -s libmesh.so.2.4 app/lib/libmesh.so.2; tar czf app.tgz app"));
    for path in ["app", "app.tgz"] {
        let sheet = sheet(&site, path);
        let glibc = named(&sheet["floors"], "runtime", "glibc");
        assert_eq!(
            (&glibc["version"], &glibc["set_by"][0]["symbols"]),
            (&json!("2.34"), &json!(["__libc_start_main"]))
        );
        assert!(glibc["set_by"][0]["file"].as_str().unwrap().ends_with("app/bin/solver"), "{sheet:#}");
        assert_eq!(named(&sheet["floors"], "tag", "GLIBCXX_3.4.30")["gcc"], "12.1.0", "{sheet:#}");
        assert_eq!(named(&sheet["libraries"], "name", "libshape.so.1")["versions"], json!(["SHAPE_2.1"]));
        assert!(named(&sheet["libraries"], "name", "libmesh.so.2").is_null());
    }
    let sheet = sheet(&site, "app");
    for (name, lacks) in [("Ubuntu 22.04", json!([])), ("RHEL 9", json!(["GLIBCXX_3.4.30"]))] {
        let system = named(&sheet["systems"], "name", name);
        assert_eq!(system["lacks"], lacks);
        let report = site.report(&format!("./whyfail check app/lib/libmesh.so.2 --against '{name}'"));
        assert_eq!(system["serves"], report["findings"] == json!([]), "{name}");
    }

    // A libstdc++ that is shipped along sets no floor.
    site.prepare(r#"cp "$(g++ -print-file-name=libstdc++.so.6)" app/lib"#);
    assert!(named(&self::sheet(&site, "app")["floors"], "runtime", "libstdc++").is_null());
}

#[test]
fn people_get_it_in_both_forms_and_languages() {
    needs!("g++");
    let site = Site::new(&format!("{PRODUCT} mv app/bin/solver $'app/bin/a`[x](y)\\e[2J'"));
    let text = site.capture("./whyfail requires app");
    for words in
        ["glibc 2.34 or later", "`std::condition_variable::wait`", "Runs on: Ubuntu 22.04, ", "`libshape.so.1`"]
    {
        assert!(text.contains(words), "{words}:\n{text}");
    }
    let markdown = site.capture("./whyfail requires app --format markdown --lang zh");
    assert!(markdown.contains("### glibc 2.34 或更高版本\n\n- `` a`[x](y)?[2J `` 用到了"), "{markdown}");
}

#[test]
fn cuda_musl_and_a_wheels_tag() {
    needs!("musl-gcc", "zip");
    let site = Site::new(
        r#"library libcudart.so.12 ''
           library mesh/_gpu.so 'struct entry { short kind, version; int header; long size; int other[3], target; long more[4]; };
               struct { int magic; short version, header; long size; struct entry entries[2]; } code __attribute__((section(".nv_fatbin"))) =
                   {0xba55ed50, 1, 16, 128, {{2, 257, 64, .target = 80}, {1, 257, 64, .target = 90}}};' libcudart.so.12
           zip -qr mesh-1-cp311-cp311-manylinux_2_28_x86_64.whl mesh
           musl-gcc -x c - -o alpine <<<'int main(void) {}'"#,
    );
    let wheel = sheet(&site, "*.whl");
    let runtime = &wheel["cuda"]["runtimes"][0];
    assert!(runtime["release"] == "12" && runtime["driver"].as_str().unwrap().starts_with("525."), "{runtime}");
    assert_eq!(wheel["cuda"]["code"][0]["targets"], json!(["sm_80", "compute_90"]));
    assert_eq!(named(&wheel["systems"], "name", "CentOS 7")["lacks"], json!(["GLIBC_2.28"]));
    assert_eq!(named(&sheet(&site, "alpine")["systems"], "name", "Debian 12")["lacks"], json!(["musl"]));
}

#[test]
fn a_malformed_file_is_an_error_and_the_others_are_read() {
    let site = Site::new(
        "program app/good 'int main(void) {}'; head -c 5000 app/good >cut; cp cut app; echo text >notes; mkdir empty
         tar czf - app | head -c 900 >cut.tgz",
    );
    for (path, words) in [
        ("cut", "cannot read cut: the ELF file is cut short"),
        ("app", "cannot read app/cut: the ELF file is cut short"),
        ("notes", "it is text, not a Linux program"),
        ("empty", "it holds no program or library"),
        ("cut.tgz", "cannot read cut.tgz: "),
        ("absent", "No such file"),
    ] {
        let command = format!("./whyfail requires {path} app/good");
        [words, "This sheet is incomplete", "`good` uses"].iter().for_each(|words| site.expect_error(&command, words));
    }
}
