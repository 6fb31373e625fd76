//! `whyfail diff`, and what a report says of a machine or asks for when it finds nothing.

use serde_json::Value;
use whyfail_tests::check::Site;
use whyfail_tests::node::Node;
use whyfail_tests::{Scratch, diagnose, needs, outcome, root, whyfail};

/// Each difference as `KIND NAME: A / B`, after checking that the exit status agrees.
fn differences(site: &Site, files: &str) -> Vec<String> {
    let printed = site.capture(&format!("./whyfail diff {files} --format json; echo $?"));
    let (json, status) = printed.trim_end().rsplit_once('\n').unwrap();
    let json: Value = serde_json::from_str(json).unwrap_or_else(|_| panic!("{printed}"));
    let row = |it: &Value| {
        let [kind, name, a, b] = ["kind", "name", "a", "b"].map(|key| it[key].as_str().unwrap_or("-"));
        format!("{kind} {name}: {a} / {b}").replace(site.0.path().to_str().unwrap(), ".")
    };
    let rows: Vec<String> = json["differences"].as_array().unwrap().iter().map(row).collect();
    assert_eq!(status, if rows.is_empty() { "0" } else { "1" });
    rows
}

#[test]
fn two_set_ups_differ_in_what_was_changed_and_in_nothing_else() {
    let site = Site::new(
        r#"library a/libshape.so.1 'int area;'; library a/libextra.so.2 'int extra;'; library b/libshape.so.1 'int area;'
           program app 'int main(void) { return 0; }' a/libshape.so.1 a/libextra.so.2
           collect() { # NAME PACKAGE...
               rm -rf env; mkdir -p env/bin; ln -s /bin/true env/bin/python3
               for package in "${@:2}"; do mkdir -p env/lib/python3.11/site-packages/$package.dist-info; done
               PATH=$PWD/env/bin:/usr/bin:/bin LD_LIBRARY_PATH=$PWD/$1 ./whyfail collect --no-redact --target app -o $1.txt
           }
           ulimit -n 512; collect a attrs-23.1 Acme_Mesh-1.4 numpy-1.26.4 six-1.16
           ulimit -n 64; CUDA_VISIBLE_DEVICES= collect b attrs-23.2 added-1.0 numpy-2.1.0 six-1.16"#,
    );
    let expected = [
        "resolution libextra.so.2: ./a/libextra.so.2 / not found",
        "resolution libshape.so.1: ./a/libshape.so.1 / ./b/libshape.so.1",
        "package numpy: 1.26.4 / 2.1.0",
        "package acme-mesh: 1.4 / -",
        "package attrs: 23.1 / 23.2",
        "package added: - / 1.0",
        "variable LD_LIBRARY_PATH: ./a / ./b",
        "variable CUDA_VISIBLE_DEVICES: - / ",
        "limit open files: 512 / 64",
    ];
    assert_eq!(differences(&site, "a.txt b.txt"), expected);
    let text = site.capture("./whyfail diff a.txt - --lang zh <b.txt");
    assert!(text.contains("打开文件数  A: 512  B: 64") && text.contains("B: 未找到"), "{text}");
    let markdown = site.capture("./whyfail diff a.txt b.txt --format markdown");
    assert!(markdown.contains("### Python packages\n\n| | A | B |\n|---|---|---|\n| `numpy` | `1.26.4` | `2.1.0` |"));
}

#[test]
fn pseudonyms_homes_and_uuids_are_no_difference() {
    let site = Site::new(
        r#"collect() { # USER UUID [OPTION]
               WHYFAIL_SALT=salt-of-$1-0123456789 PYTHONPATH=/home/$1/src:/scratch/${4:-$1}/lib CUDA_VISIBLE_DEVICES=GPU-$2 \
                   ./whyfail collect $3 -o $1.txt
           }
           collect carla 6a1f0c2d-3e4b-4c5d-8e6f-708192a3b4c5; collect dmitri 7b2f0c2d-3e4b-4c5d-8e6f-708192a3b4c6
           collect erin 8c2f0c2d-3e4b-4c5d-8e6f-708192a3b4c7 --no-redact; ! grep -q carla carla.txt"#,
    );
    assert_eq!(differences(&site, "carla.txt dmitri.txt"), [""; 0]);
    assert_eq!(differences(&site, "carla.txt erin.txt"), [""; 0]);
}

#[test]
fn a_gpu_node_is_described_and_its_driver_comes_first() {
    let (site, node) = (Site::new(""), Node::healthy());
    let collect = |name: &str| {
        let text = outcome(&mut node.whyfail("collect"), "").1;
        site.0.write(name, &text);
        text
    };
    let text = outcome(&mut whyfail(), collect("a.txt")).1;
    assert!(text.contains("  GPU: 1 × NVIDIA H100") && text.contains("driver 590.48.01, up to CUDA 13.1.\n"), "{text}");
    node.set_values(&[("Driver Version", "535.54.03")]);
    node.file("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.54.03\n");
    node.file("etc/ld.so.preload", "/opt/hook.so\n");
    collect("b.txt");
    let expected = ["driver NVIDIA driver: 590.48.01 / 535.54.03", "variable /etc/ld.so.preload: - / /opt/hook.so"];
    assert_eq!(differences(&site, "a.txt b.txt"), expected);
    node.program("nvidia-smi", "exit 9");
    collect("c.txt");
    assert_eq!(differences(&site, "b.txt c.txt"), ["driver nvidia-smi runs: yes / failed"]);
}

#[test]
fn stored_bundles_are_compared_as_far_as_both_go() {
    let site = Site::new(&format!(
        r"cp {}/tests/fixtures/bundle-1-{{run,collect}}.txt .
          sed 's/ avx2 / /; s/ ibpb / /; s/glibc 2.36/glibc 2.28/; s/GLIBCXX_3.4.30/GLIBCXX_3.4.25/; /offers libz/d
               s,/lib/x86_64-linux-gnu,/usr/lib64,; s/to 96345/to 96001/; s/^pip==.*/pip==1\x1b[2J|x/' bundle-1-collect.txt >old.txt",
        root().display()
    ));
    let expected = [
        "runtime C library: glibc 2.36 / glibc 2.28",
        "runtime libstdc++: GLIBCXX_3.4.30 / GLIBCXX_3.4.25",
        "package pip: 23.0.1 / 1[2J|x",
        "cpu-flag avx2: yes / -",
        "library libz.so.1: yes / -",
    ];
    assert_eq!(differences(&site, "bundle-1-collect.txt old.txt"), expected);
    assert!(site.capture("./whyfail diff bundle-1-collect.txt old.txt --format markdown").contains(r"`1[2J\|x`"));
    let text = site.capture("./whyfail diff bundle-1-run.txt bundle-1-collect.txt");
    assert!(text.contains("libshape.so.1  A: /tmp/shape/lib/libshape.so.1  B: not found"), "{text}");
    assert!(text.contains("Not compared, as only one bundle shows them: GPUs and drivers"), "{text}");
    site.expect_error("head -50 old.txt | ./whyfail diff old.txt -", "cannot compare stdin: the bundle is cut off");
    site.expect_error("echo hello >x.log; ./whyfail diff x.log old.txt", "x.log: this is not a bundle");
}

#[test]
fn too_little_input_gets_one_question_whose_answer_settles_it() {
    needs!("file", "g++");
    let scratch = Scratch::default();
    scratch.prepare(
        "echo '#include <string>\nint main(int, char **v) { return std::string(*v).size(); }' | g++ -x c++ - -o app",
    );
    let question = |text: &str| {
        let report = diagnose(text);
        assert_eq!(report["next"].as_array().unwrap().len(), 1, "{text}\n{report:#}");
        report["next"][0]["command"].as_str().unwrap().to_owned()
    };
    for (given, asked) in [
        ("readelf -V app", "ldd --version"),
        ("readelf -d app", "ldd -r PATH"),
        ("file app", "uname -a"),
        ("ldd --version", "whyfail run -- COMMAND"),
        ("lscpu", "whyfail run -- COMMAND"),
        ("readelf -V /bin/true; ldd --version", "whyfail run -- COMMAND"),
    ] {
        assert_eq!(question(&scratch.capture(given)), asked, "{given}");
    }
    // As if the program came from a much newer system.
    for (given, id) in [
        ("readelf -V app | sed 's/GLIBC_2[.0-9]*/GLIBC_2.99/'", "loader.glibc-too-old"),
        ("readelf -V app | sed 's/GLIBCXX_3[.0-9]*/GLIBCXX_3.4.99/'; ldd --version", "loader.libstdcxx-too-old"),
        ("file app | sed 's/x86-64,/ARM aarch64,/'", "loader.wrong-architecture"),
    ] {
        let text = scratch.capture(given);
        let answer = scratch.capture(&question(&text));
        assert_eq!(diagnose(&(text + &answer))["findings"][0]["id"], id, "{given}");
    }
}

#[test]
fn a_file_on_standard_input_is_not_overwritten() {
    let site = whyfail_tests::check::Site::new("printf 'ldd (GNU libc) 2.17\\n' >there; cp there here");
    site.expect_error("./whyfail diff - here -o there <there", "would be overwritten");
    site.expect_error("./whyfail check /bin/sh --against - -o there <there", "would be overwritten");
}
