//! ELF files with their machine code and fat binaries, archives of them, `ld.so.cache`, and the search and linking.
//!
//! An input is a wheel or another archive, or else the files of a small machine one after another. They stay in
//! memory, and stand in for the whole disk.

use std::path::Path;

use anyhow::Result;
use whyfail_core::Lang;
use whyfail_elf::{
    Container, Environment, FailedProcess, MemoryFileSystem, OnDamage, Postmortem, Requirements, Resolver, System,
    inventory,
};

use crate::common::{self, CATALOGUE};
use crate::{Target, bundle};

pub const TARGET: Target = Target { name: "resolver", run, seeds, code: &["elf/src"] };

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
    let mut disk = MemoryFileSystem::default();
    let archive = if input.starts_with(b"PK") { WHEEL } else { "/archive" };
    disk.add(archive, input);
    if Container::of(&disk, Path::new(archive)).is_ok_and(Container::is_archive) {
        return check(&disk, named_system(), archive);
    }
    let [files @ .., list] = common::parts::<{ PATHS.len() + 1 }>(input);
    for (path, bytes) in PATHS.iter().zip(files).filter(|(_, bytes)| !bytes.is_empty()) {
        disk.add(path, bytes);
    }
    let mut environment = Environment::default();
    (environment.arch, environment.cpu_level) = ("x86_64".into(), Some(2));
    environment.cpu_flags = vec!["sse4_2".into()];
    match input.len() % 3 {
        0 => {
            common::assert_is_plain(&inventory(&disk, environment.clone()));
            check(&disk, System::from_files(&disk, environment), "/fuzz");
        }
        1 => {
            let listed = System::from_inventory(&String::from_utf8_lossy(list), "gpu7".into());
            let system = listed.or_else(|_| System::from_sysroot(&disk, Path::new("/")));
            check(&disk, system.unwrap_or_else(|_| named_system()), "/fuzz");
        }
        _ => examine_a_failure(&disk, environment),
    }
}

pub fn named_system() -> System {
    System::named(&CATALOGUE, "centos7").unwrap()
}

fn examine_a_failure(disk: &MemoryFileSystem, environment: Environment) {
    let mut process = FailedProcess::default();
    (process.program, process.folder, process.environment) = (PATHS[0].into(), "/fuzz".into(), environment);
    process.environment.library_path = b"/lib64:lib".to_vec();
    let postmortem = Postmortem::new(disk, &process);
    for file in [PATHS[0], PATHS[3]].map(Path::new) {
        common::assert_is_plain(&postmortem.describe(file, postmortem.faults(file)));
        postmortem.remedy(file, &|_| true);
    }
}

fn check(disk: &MemoryFileSystem, system: System, path: &str) {
    if let Ok(resolution) = Resolver::new(disk, system).resolve(Path::new(path), OnDamage::Describe) {
        common::assert_is_plain(&resolution.text);
        common::assert_is_plain(&resolution.summary.all_clear(None, false, Lang::En).detail);
    }
    let sheet = Requirements::read(disk, &CATALOGUE, &[path.into()]);
    common::assert_is_plain(&sheet.to_text(Lang::En, 100));
    common::assert_is_plain(&sheet.to_markdown(Lang::Zh));
}

/// Files of a few kilobytes with symbol versions, search paths, thread-local data, GPU code, AVX code and both hash tables.
pub const BUILD: &str = r#"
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
echo 'void mix(void) { asm("vpaddd %ymm0,%ymm1,%ymm2; vfmadd132ps %ymm0,%ymm1,%ymm2; vpaddd %zmm0,%zmm1,%zmm2"); }
    void ask(void) { asm("cpuid"); } static void fast(void) { asm("shlx %eax,%ebx,%ecx"); }
    __attribute__((constructor)) static void early(void) { fast(); mix(); }' | cc -shared -o cpu -Wl,-e,mix,-Bsymbolic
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
echo 'Depends: libz1 (>= 1:1.2), libb2:any | libc6' > control
tar czf control.tar.gz control
gzip -k data.tar
echo 2.0 > debian-binary
ar rc deb debian-binary control.tar.gz data.tar.gz
tar cf control.tar -b1 control
ar rc plain.deb debian-binary control.tar data.tar
rm -r root p-1.dist-info
"#;

fn seeds() -> Result<Vec<Vec<u8>>> {
    let mut files = common::made_by(BUILD)?;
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
        "plain.deb",
        "cpu",
        "- cpu",
    ];
    // Each three times, since its length chooses what is done with it.
    let padded = |names| [0, 1, 2].map(|len| [common::chosen(&files, names), vec![b'\n'; len]].concat());
    Ok(machines.into_iter().flat_map(padded).collect())
}
