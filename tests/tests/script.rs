//! `collect --script`, in real shells.

use std::collections::BTreeSet;

use whyfail_core::bundle::{Bundle, ProbeStatus};
use whyfail_tests::check::{Site, ids};
use whyfail_tests::node::{FELL_OFF, Node};
use whyfail_tests::{diagnose, needs, outcome};

/// The script, and stand-ins that keep other tests' crashes out of its logs.
const SETUP: &str = "./whyfail collect --script >collect.sh; mkdir bin
    for tool in dmesg journalctl coredumpctl; do printf '#!/bin/sh\n' >bin/$tool; chmod +x bin/$tool; done\n";
const RUN: &str = "PATH=$PWD/bin:/usr/bin:/bin dash collect.sh";

fn status(bundle: &Bundle, source: &str) -> ProbeStatus {
    bundle.sections.iter().find(|section| section.source == source).unwrap_or_else(|| panic!("no {source}")).outcome
}

#[test]
fn it_sees_the_machine_as_collect_does() {
    needs!("dash", "gdb");
    let site = Site::new(&format!(
        "{SETUP}library lib/libshape.so.1 'int area;'; program app 'int main(void) {{ return 0; }}' lib/libshape.so.1
         mkdir -p 'my env'/{{bin,lib/python3.9/site-packages/Acme_Mesh-1.4.dist-info}}; ln -s /bin/true 'my env/bin/python3'
         library lib/libcudnn.so.8.9 'int part;'; ln -s libcudnn.so.8.9 lib/libcudnn.so.8
         export PATH=\"$PWD/my env/bin:$PWD/bin:/usr/bin:/bin\" LD_LIBRARY_PATH=$PWD/lib CUDA_VISIBLE_DEVICES=; ulimit -n 300
         dash collect.sh app >script.txt; ./whyfail collect --no-redact --target app -o binary.txt"
    ));
    let diff = site.capture("./whyfail diff binary.txt script.txt --format json");
    let diff: serde_json::Value = serde_json::from_str(&diff).unwrap();
    // The script cannot tell a library's second name from another library.
    let is_extra_name = |it: &&serde_json::Value| it["kind"] == "library" && it["a"].is_null();
    assert_eq!(diff["differences"].as_array().unwrap().iter().find(|it| !is_extra_name(it)), None);
    assert_eq!(diff["not_compared"], serde_json::json!([]));
    assert_eq!(site.report("./whyfail script.txt")["machine"], site.report("./whyfail binary.txt")["machine"]);
    site.expect_clear("./whyfail check app /usr/bin/gdb --against script.txt");
    assert!(site.capture("cat script.txt").contains("NOT REDACTED"));
}

#[test]
fn check_against_its_output_knows_the_libraries_and_their_versions() {
    needs!("dash", "g++");
    let site = Site::new(&format!(
        "{SETUP}library lib/libshape.so.1 'int area;'; program app 'int main(void) {{ return 0; }}' lib/libshape.so.1
         versioned old/libstdc++.so.6 GLIBCXX_3.4.9 'int old;'
         echo '#include <filesystem>\nint main() {{ std::filesystem::current_path(); }}' | g++ -std=c++17 -x c++ - -o new
         LD_LIBRARY_PATH=$PWD/old {RUN} >there.txt"
    ));
    site.expect("./whyfail check app --against there.txt", "loader.library-not-found", &["libshape.so.1"]);
    site.expect("./whyfail check new --against there.txt", "loader.libstdcxx-too-old", &[]);
}

#[test]
fn it_names_what_a_file_lacks_and_starts_none_of_its_code() {
    needs!("dash", "musl-gcc");
    let site = Site::new(&format!(
        r#"{SETUP}code='__attribute__((constructor)) void start(void) {{ creat("ran", 0600); }} int main(void) {{ return 0; }}'
           library libshape.so.1 "$code"; program 'my app' "$code" libshape.so.1
           program static "$code" -static; program pie "$code" -static-pie; musl-gcc -w -x c - -o musl <<<"$code"
           program odd "$code" -Wl,-dynamic-linker,$PWD/pie; program audited "$code" -Wl,--audit,$PWD/libshape.so.1
           {RUN} 'my app' >broken.txt; {RUN} static pie musl libshape.so.1 gone >fine.txt; {RUN} odd audited >odd.txt"#
    ));
    assert!(!site.0.path().join("ran").exists());
    site.expect("./whyfail broken.txt", "loader.library-not-found", &["libshape.so.1"]);
    assert_eq!(ids(&site.report("./whyfail fine.txt")), [""; 0]);
}

#[test]
fn with_only_busybox_it_outlives_a_tool_that_hangs_and_writes_nothing() {
    needs!("busybox", "strace");
    let site = Site::new(&format!(
        "{SETUP}mkdir box; busybox --install -s box; rm box/timeout
         printf '#!/bin/sh\nsleep 30; echo late\n' >bin/nvcc; chmod +x bin/nvcc"
    ));
    // The stand-in's child keeps the output open, as a process does that is stuck in a driver.
    let text = site.capture("WHYFAIL_TIMEOUT=1 PATH=$PWD/bin:$PWD/box box/sh collect.sh");
    let bundle = Bundle::parse(&text).unwrap();
    assert_eq!(status(&bundle, "nvcc --version"), ProbeStatus::Stuck);

    let calls = site.capture(
        "rm bin/nvcc; PATH=$PWD/bin:$PWD/box /usr/bin/strace -f -o calls -e trace=%file,%network box/sh collect.sh /bin/ls >box.txt
         grep -E 'O_WRONLY|O_RDWR|O_CREAT|mkdir|unlink|rename|AF_INET' calls | grep -v '\"/dev/'; grep -c execve calls",
    );
    assert!(calls.trim().parse::<u32>().is_ok_and(|programs| programs > 20), "{calls}");
    let text = site.capture("cat box.txt");
    assert_eq!(status(&Bundle::parse(&text).unwrap(), "lscpu"), ProbeStatus::Absent);
    assert!(text.contains("offers libc.so.6 "), "{text}");
}

#[test]
fn its_output_may_be_pasted_with_all_that_the_terminal_showed() {
    needs!("dash");
    let site = Site::new(&format!("{SETUP}program app 'int main(void) {{ return 0; }}'; {RUN} >plain.txt"));
    let machine = site.report("./whyfail plain.txt")["machine"].clone();
    assert!(machine["libc"].is_string(), "{machine}");
    for paste in [
        "echo '[ann@node4 ~]$ sh'; sed 's/^/> /' collect.sh; cat plain.txt; echo '[ann@node4 ~]$ '",
        "cat collect.sh plain.txt | expand | sed 's/$/  \\r/'",
        "echo 'Here it is:'; sed 's/^/> /; s/ *$//' plain.txt",
        "echo '```'; sed 's/^/    /' plain.txt; echo '```'",
    ] {
        site.prepare(&format!("({paste}) >pasted.txt; ./whyfail diff plain.txt pasted.txt"));
        let report = site.report("./whyfail pasted.txt");
        assert_eq!((ids(&report), &report["machine"]), (vec![], &machine), "{paste}");
        site.expect_clear("./whyfail check app --against pasted.txt");
    }
}

/// What `collect` reads and the script does not, or reads in another way. `docs/air-gapped.md` lists what that costs.
const LEFT_OUT: &[&str] = &[
    "/dev/kmsg",
    "journalctl ",
    "/var/log/fabricmanager.log",
    "the list of processes",
    "AMD's GPUs",
    "amdgpu's error",
    "Huawei's NPUs",
];

#[test]
fn it_has_every_probe_of_collect_on_a_machine_with_each_makers_devices() {
    needs!("dash", "namespaces");
    let node = Node::healthy();
    node.add_switch();
    for (address, vendor, device, driver) in [("0a", "1002", "74A1", "amdgpu"), ("0b", "19E5", "D802", "devdrv")] {
        let folder = format!("sys/bus/pci/devices/0000:{address}:00.0");
        node.file(&format!("{folder}/uevent"), &format!("DRIVER={driver}\nPCI_ID={vendor}:{device}\n"));
        for (file, value) in [("vendor", vendor), ("device", device), ("class", "120000")] {
            node.file(&format!("{folder}/{file}"), &format!("0x{}\n", value.to_lowercase()));
        }
        node.0.prepare(&format!("ln -s ../../drivers/{driver} root/{folder}/driver"));
    }
    node.program("dmesg", &format!("echo '[  812.104211] {FELL_OFF}'"));
    node.program("journalctl", "");
    node.program("npu-smi", "echo its table");
    node.0.write("collect.sh", whyfail_core::bundle::SCRIPT);
    let text = node.0.capture(&format!(
        "PATH={} unshare --map-root-user --mount sh -c 'mount --bind root/sys /sys && dash collect.sh'",
        node.search_path()
    ));
    let bundle = Bundle::parse(&text).unwrap();
    assert_eq!(status(&bundle, "npu-smi info"), ProbeStatus::Complete);
    let report = diagnose(&text);
    assert!(ids(&report).contains(&"gpu.fell-off-bus"), "{report:#}");
    assert_eq!(report["machine"]["driver"], "590.48.01");

    let probes = outcome(node.whyfail("collect").arg("--dry-run"), "").1;
    assert!(probes.lines().count() > 25, "{probes}");
    for (name, source) in probes.lines().map(|line| line.split_once(' ').unwrap()) {
        let mut sections = bundle.sections.iter().filter(|section| section.name == name).peekable();
        assert!(sections.peek().is_some(), "the script has no section `{name}`");
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<BTreeSet<_>>();
        let is_there = sections.any(|section| words(&section.source).is_superset(&words(source)));
        assert!(is_there || LEFT_OUT.iter().any(|it| source.trim().starts_with(it)), "the script lacks {source}");
    }
}
