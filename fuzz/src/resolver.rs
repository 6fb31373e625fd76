//! ELF files, fat binaries, wheels, `ld.so.cache`, and the search and linking over them.
//!
//! An input is a wheel or another archive, or else the files of a small machine one after another. They stay in memory, and stand in for
//! the whole disk.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use whyfail_core::Lang;
use whyfail_elf::{
    Container, Environment, MemoryFileSystem, OnDamage, Resolver, Standard, System, inventory, resolve_against,
};

use crate::common::{self, CATALOGUE};
use crate::{Target, bundle};

pub const TARGET: Target = Target { name: "resolver", run, seeds, code: &["elf/src"] };

const NEXT_FILE: &[u8] = b"\n=== next\n";
const WHEEL: &str = "/p-1-cp312-abi3-manylinux_2_28_x86_64.whl";

/// After these comes another machine's list of libraries.
const PATHS: [&str; 6] = [
    "/fuzz/app",
    "/fuzz/lib/liba.so",
    "/fuzz/lib/libb.so",
    "/fuzz/m.abi3.so",
    "/lib64/ld-linux-x86-64.so.2",
    "/etc/ld.so.cache",
];

fn run(input: &[u8]) {
    let named = || System::named(&CATALOGUE, "centos7").unwrap();
    let mut disk = MemoryFileSystem::default();
    if input.starts_with(b"PK") {
        disk.add(WHEEL, input);
        let held = resolve_against(&disk, Path::new(WHEEL), &[Standard::Tags]).into_iter().flatten().flatten();
        held.for_each(|resolution| common::assert_is_plain(&resolution.text));
        return check(&disk, named(), WHEEL);
    }
    disk.add("/archive", input);
    if Container::of(&disk, Path::new("/archive")).is_ok_and(Container::is_archive) {
        return check(&disk, named(), "/archive");
    }
    let mut start = 0;
    let mut parts = memchr::memmem::find_iter(input, NEXT_FILE).chain([input.len()]).map(|end| {
        let part = &input[start..end];
        start = end + NEXT_FILE.len();
        part
    });
    for (path, bytes) in PATHS.iter().zip(&mut parts).filter(|(_, bytes)| !bytes.is_empty()) {
        disk.add(path, bytes);
    }
    let mut environment = Environment::default();
    (environment.arch, environment.cpu_level) = ("x86_64".into(), Some(2));
    environment.cpu_flags = vec!["sse4_2".into()];
    common::assert_is_plain(&inventory(&disk, environment.clone()));
    check(&disk, System::from_files(&disk, environment), "/fuzz");

    let listed = System::from_inventory(&String::from_utf8_lossy(parts.next().unwrap_or_default()), "gpu7".into());
    check(&disk, listed.unwrap_or_else(|_| named()), "/fuzz");
}

fn check(disk: &MemoryFileSystem, system: System, path: &str) {
    if let Ok(resolution) = Resolver::new(disk, system).resolve(Path::new(path), OnDamage::Describe) {
        common::assert_is_plain(&resolution.text);
        common::assert_is_plain(&resolution.summary.all_clear(None, false, Lang::En).detail);
    }
}

/// Files of a few kilobytes with symbol versions, search paths, thread-local data, GPU code and both hash tables.
const BUILD: &str = r#"
cc() { gcc -xc - -xnone -fPIC -nostdlib -s -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,--no-as-needed "$@"; }
echo 'B_1 { b; _Z1fSs; }; B_2 { c; t; } B_1;' > map
echo '__thread char t[4096] __attribute__((tls_model("initial-exec"))); int c; int b() { return *t; } void _Z1fSs() {}' |
    cc -shared -o b -Wl,-soname,libb.so,--version-script=map
echo 'unsigned f[20] __attribute__((section(".nv_fatbin"))) = { 0xba55ed50, 0x100001, 64, 0, 2, 48, 16, [11] = 80 };
    int b(); int a() { return b(); }' | cc -shared -o a b -Wl,-soname,liba.so,-rpath,'$ORIGIN:/$LIB',--hash-style=sysv
echo 'extern int c; int a(); int _start() { return a() + c; }' |
    cc -o app a b -Wl,--disable-new-dtags,-rpath,'$ORIGIN/lib',-z,x86-64-v3
echo 'int a(), _Z1fNSt7__cxx11E(); int PyInit_m() { return a() + _Z1fNSt7__cxx11E(); }' |
    cc -shared -o m a -Wl,-z,execstack
echo 'char cudnn_graph_version[] = { 0, 1, 9 };' | cc -shared -o cudnn -Wl,-soname,libcudnn_graph.so.9
echo 'int b() { return 0; }' | cc -m32 -shared -o b32
echo 'int a() { return 0; }' | cc -shared -o loader
mkdir -p root/etc root/lib p-1.dist-info
cp a root/lib/liba.so
cp b root/lib/libb.so
/sbin/ldconfig -r root -c compat -C /cache /lib || : > root/cache
mv root/cache cache
cp m m.abi3.so
echo 'Requires-Dist: torch>=2' > p-1.dist-info/METADATA
zip -qr0 wheel m.abi3.so root/lib p-1.dist-info
ln -s liba.so root/lib/liba.so.1
tar cf data.tar -b1 -C root lib
echo 'Depends: libz1' > control
tar czf control.tar.gz control
gzip -k data.tar
echo 2.0 > debian-binary
ar rc deb debian-binary control.tar.gz data.tar.gz
rm -r root p-1.dist-info
"#;

fn seeds() -> Result<Vec<Vec<u8>>> {
    let mut files: BTreeMap<String, Vec<u8>> = common::made_by(BUILD)?.into_iter().collect();
    files.insert("list".into(), bundle::LIBRARIES.into());
    let machines = [
        "app a b m loader cache list",
        "app a b - loader",
        "app - - - loader cache list",
        "app a b32 - loader",
        "app a loader - loader",
        "- a b m loader",
        "- cudnn",
        "- - b",
        "- a",
        "b32",
        "- - - - - cache",
        "wheel.zip",
        "data.tar",
        "deb",
    ];
    let joined = |names: &str| {
        names.split(' ').map(|name| files.get(name).cloned().unwrap_or_default()).collect::<Vec<_>>().join(NEXT_FILE)
    };
    Ok(machines.map(joined).into())
}
