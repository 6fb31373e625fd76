//! Python environments and wheels, with small stand-ins for what real packages do. Python itself says what loads.

use whyfail_tests::check::Site;
use whyfail_tests::needs;

/// `extension FILE CODE [FLAGS]` builds a module that Python can import, and `wheel NAME FOLDER` packs one.
const TOOLS: &str = r#"
    site=$(echo env/lib/python3*/site-packages)
    extension() {
        local file=$1 code=$2 name; shift 2; name=$(basename "${file%%.so}"); name=${name%%.*}
        library "$file" "$code
            void *PyModule_Create2(void *, int);
            long definition[16] = {1, 0, 0, 0, 0, (long)\"$name\", 0, -1};
            void *PyInit_$name(void) { return PyModule_Create2(definition, 3); }" "$@"
    }
    wheel() { (cd "$2" && python3 -m zipfile -c "../$1" *); }
    area='int area(void) { return 0; }'
    calls='int area(void); int call(void) { return area(); }'
    library build/libshape.so.1 "$area"
"#;

fn environment(script: &str) -> Site {
    Site::new(&format!("python3 -m venv --without-pip env\n{TOOLS}{script}"))
}

#[track_caller]
fn expect_import_error(site: &Site, module: &str, error: &str) {
    let output = site.capture(&format!("env/bin/python -c 'import {module}'"));
    assert!(output.contains(error), "{output}");
}

#[test]
fn what_working_packages_do_is_no_finding() {
    needs!("python3");
    let site = environment(
        r#"library $site/mesh.libs/libshape-1a2b.so.1 "$area"
           extension $site/mesh/_core.abi3.so "$calls" $site/mesh.libs/libshape-1a2b.so.1 -Wl,-rpath,'$ORIGIN/../mesh.libs'

           # One package loads a library by path, and another's extension relies on that, with or without naming it.
           mkdir -p $site/base/lib; cp build/libshape.so.1 $site/base/lib
           echo 'import ctypes; ctypes.CDLL(__path__[0] + "/lib/libshape.so.1", ctypes.RTLD_GLOBAL)' >$site/base/__init__.py
           extension $site/addon/_named.abi3.so "$calls" build/libshape.so.1
           extension $site/addon/_unnamed.abi3.so "$calls"

           # Plug-ins that lack their libraries, and variants for other machines.
           library build/libmpi.so.99 ''
           library $site/mesh/libtransport.so '' build/libmpi.so.99
           extension $site/mesh/_parallel.abi3.so '' build/libmpi.so.99
           extension $site/mesh/_core.cpython-35m-x86_64-linux-gnu.so 'void PyGone(void); void f(void) { PyGone(); }'
           library $site/mesh/libarm.so ''; retarget $site/mesh/libarm.so
           echo 'INPUT(libshape.so.1)' >$site/base/lib/libshape.so
           printf 'from . import _core\ntry:\n    from . import _parallel\nexcept ImportError:\n    pass\n' >$site/mesh/__init__.py
           env/bin/python -c 'import mesh, base, addon._named, addon._unnamed'"#,
    );
    let summary = site.expect_clear("./whyfail check env");
    assert!(summary.contains("look optional") && summary.contains("`libtransport.so` (libmpi.so.99)"), "{summary}");
    assert!(summary.contains("if a package opens them first: `libshape.so.1`"), "{summary}");
    site.expect_clear("./whyfail check env/lib/*/site-packages/addon/_named.abi3.so env/lib/*/site-packages/addon");
    site.expect(
        "./whyfail check env/lib/*/site-packages/mesh/_parallel.abi3.so",
        "loader.library-not-found",
        &["libmpi.so.99"],
    );
}

#[test]
fn a_missing_library_counts_where_the_module_is_needed() {
    needs!("python3");
    let broken = r#"extension $site/mesh/_core.abi3.so "$calls" build/libshape.so.1; touch $site/mesh/__init__.py"#;
    let sound = "extension $site/mesh/_extra.abi3.so ''; info=$site/mesh-1.0.dist-info; mkdir $info
                 printf 'mesh/_core.abi3.so,,\\nmesh/_extra.abi3.so,,\\n' >$info/RECORD";
    for reason in [
        String::new(),
        format!("{sound}; echo 'from ._core import *' >$site/mesh/__init__.py"),
        format!("{sound}; echo 'mesh.libs/libshape.so.1,,' >>$info/RECORD"),
    ] {
        let site = environment(&format!("{broken}\n{reason}"));
        expect_import_error(&site, "mesh._core", "libshape.so.1: cannot open");
        site.expect(
            "./whyfail check env",
            "loader.library-not-found",
            &["`libshape.so.1`, which `_core.abi3.so` needs"],
        );
    }
}

#[test]
fn a_real_fault_does_not_bring_the_optional_ones_with_it() {
    needs!("python3");
    let site = environment(
        r#"library build/libmpi.so.99 ''
           library $site/storage/libfile.so ''; library $site/storage/libfile_mpi.so '' build/libmpi.so.99
           extension $site/mesh/_core.abi3.so "$calls" build/libshape.so.1 $site/storage/libfile.so
           extension $site/mesh/_parallel.abi3.so "$calls" build/lib{shape.so.1,mpi.so.99}"#,
    );
    let finding = site.expect("./whyfail check env", "loader.library-not-found", &["libshape.so.1"]);
    assert!(!finding.to_string().contains("libmpi"));
}

#[test]
fn extensions_for_another_python() {
    needs!("python3");
    let site = environment(
        "extension $site/mesh/_core.abi3.so 'void PyString_FromString(void); void f(void) { PyString_FromString(); }'",
    );
    expect_import_error(&site, "mesh._core", "undefined symbol: PyString_FromString");
    site.expect("./whyfail check env", "loader.python-abi-mismatch", &["only up to Python 2.7"]);

    let site = environment("extension $site/mesh/_core.cpython-35m-x86_64-linux-gnu.so ''");
    expect_import_error(&site, "mesh._core", "No module named");
    site.expect("./whyfail check env", "loader.python-abi-mismatch", &["built for Python 3.5"]);
}

#[test]
fn an_extension_for_another_pytorch() {
    needs!("python3");
    let site = environment(
        r#"library $site/torch/lib/libc10.so 'void _ZN3c104cuda9SetDeviceEa(void) {}'
           echo 'import ctypes; ctypes.CDLL(__path__[0] + "/lib/libc10.so")' >$site/torch/__init__.py
           mkdir $site/torch-2.3.0.dist-info; echo 'torch/lib/libc10.so,,' >$site/torch-2.3.0.dist-info/RECORD
           extension $site/kernels.abi3.so 'void _ZN3c104cuda9SetDeviceEi(void); void f(void) { _ZN3c104cuda9SetDeviceEi(); }' $site/torch/lib/libc10.so
           cp $site/kernels.abi3.so build"#,
    );
    expect_import_error(&site, "torch, kernels", "undefined symbol: _ZN3c104cuda9SetDeviceEi");
    site.expect("./whyfail check env", "loader.torch-extension-abi", &["c10::cuda::SetDevice", "2.3.0"]);
    assert!(site.expect_clear("./whyfail check build/kernels.abi3.so").contains("not checked: `libc10.so`"));
}

#[test]
fn static_tls_beyond_the_reserve() {
    needs!("python3");
    let pool = |bytes| {
        format!(
            "extension $site/pool.abi3.so '__thread char pool[{bytes}]; char *f(void) {{ return pool; }}' -ftls-model=initial-exec"
        )
    };
    let site = environment(&pool(4096));
    expect_import_error(&site, "pool", "cannot allocate memory in static TLS block");
    site.expect("./whyfail check env", "loader.static-tls-exhausted", &["pool.abi3.so"]);
    environment(&format!("{}; env/bin/python -c 'import pool'", pool(64))).expect_clear("./whyfail check env");
}

#[test]
fn static_tls_of_several_libraries_adds_up() {
    needs!("python3");
    let site = environment(
        r#"pool() { echo "static __thread char pool[$1]; char *f$2(void) { return pool; }"; }
           model=-ftls-model=initial-exec
           for name in one two; do library $site/libs/lib$name.so "$(pool 1000 $name)" $model; done
           extension $site/pool.abi3.so '' $site/libs/lib{one,two}.so -Wl,-rpath,'$ORIGIN/libs'
           for name in left right; do extension $site/pair/$name.abi3.so "$(pool 900 $name)" $model; done
           echo 'from . import left' >$site/pair/__init__.py; env/bin/python -c 'import pair'"#,
    );
    expect_import_error(&site, "pool", "libone.so: cannot allocate memory in static TLS block");
    site.expect("./whyfail check env", "loader.static-tls-exhausted", &["libone.so"]);
    site.prepare("cd env/lib/*/site-packages; rm pool.abi3.so");
    site.expect_clear("./whyfail check env");
    site.prepare("cd env/lib/*/site-packages; echo 'from . import right' >>pair/__init__.py");
    expect_import_error(&site, "pair", "right.abi3.so: cannot allocate memory in static TLS block");
    site.expect("./whyfail check env", "loader.static-tls-exhausted", &["right.abi3.so"]);
}

#[test]
fn a_venv_that_was_carried_away_from_its_interpreter() {
    needs!("python3");
    let site = environment("for link in env/bin/python*; do ln -sf /opt/gone/bin/python3 $link; done");
    site.expect("./whyfail check env", "loader.library-not-found", &["/opt/gone/bin/python3"]);
}

const WHEEL: &str = "mesh-1.0-cp38-abi3-manylinux_2_17_x86_64.whl";

fn wheel(script: &str) -> Site {
    Site::new(&format!("{TOOLS}mkdir -p tree/mesh-1.0.dist-info\n{script}\nwheel {WHEEL} tree"))
}

#[test]
fn a_wheel_is_checked_as_it_would_be_installed() {
    needs!("python3");
    let site = wheel(
        r#"mkdir tree/mesh.libs; cp build/libshape.so.1 tree/mesh.libs
           library build/libc10.so ''; echo 'Requires-Dist: torch>=2' >tree/mesh-1.0.dist-info/METADATA
           extension tree/mesh-1.0.data/platlib/mesh/_core.abi3.so "$calls" build/lib{shape.so.1,c10.so} -Wl,-rpath,'$ORIGIN/../mesh.libs'"#,
    );
    assert!(site.expect_clear("./whyfail check *.whl").contains("not checked: `libc10.so`"));
    assert!(
        site.capture("./whyfail check --tree *.whl").contains(&format!("{WHEEL}/mesh.libs/libshape.so.1 (RUNPATH)"))
    );

    let site = wheel(r#"extension tree/mesh/_core.abi3.so "$calls" build/libshape.so.1"#);
    site.expect("./whyfail check *.whl", "loader.library-not-found", &["libshape.so.1"]);
    let site = wheel("extension tree/mesh/_core.abi3.so ''; retarget tree/mesh/_core.abi3.so");
    site.expect("./whyfail check *.whl", "loader.wrong-architecture", &["aarch64"]);
    let site = wheel("library build/libc.musl-x86_64.so.1 ''; extension tree/mesh/_core.abi3.so '' build/libc.musl*");
    site.expect("./whyfail check *.whl --against centos7", "loader.musl-glibc-mismatch", &["built for musl"]);
    let site = wheel("extension tree/mesh/_core.abi3.so ''; truncate -s 3000 tree/mesh/_core.abi3.so");
    site.expect("./whyfail check *.whl", "loader.corrupt-library", &["cut short"]);
}

#[test]
fn a_wheel_against_named_systems() {
    needs!("python3");
    let site =
        wheel("extension tree/mesh/_core.abi3.so 'void *dlopen(char *, int); void *f(void) { return dlopen(0, 1); }'");
    for (system, glibc) in [("centos7", "2.17"), ("kylin-v10", "2.28"), ("manylinux_2_28", "2.28")] {
        let title = format!("needs glibc 2.34, but this system has {glibc}");
        site.expect(&format!("./whyfail check *.whl --against {system}"), "loader.glibc-too-old", &[&title]);
    }
    site.expect_clear("./whyfail check *.whl --against rocky9");
    site.prepare("mkdir house; cp *.whl house; touch house/source-1.0.tar.gz");
    site.expect("./whyfail check house --against centos7", "loader.glibc-too-old", &[WHEEL]);
    site.expect_error("./whyfail check *.whl --against centos77", "neither a file nor a known system");

    let site = wheel("extension tree/mesh/_core.abi3.so ''");
    site.expect_clear("./whyfail check *.whl --against centos7");
    site.expect("./whyfail check *.whl --against centos6", "loader.glibc-too-old", &["needs glibc 2.17"]);
}

#[test]
fn a_damaged_wheel_gets_a_clear_error() {
    needs!("python3");
    let site = wheel("extension tree/mesh/_core.abi3.so ''");
    site.prepare(&format!(
        "head -c 900 {WHEEL} >cut.whl; echo '<html>' >page.whl; cp {WHEEL} mesh-1.0-cp38-abi3-win_amd64.whl
         cp {WHEEL} flipped.whl; printf damage | dd of=flipped.whl bs=1 seek=900 conv=notrunc status=none"
    ));
    site.expect_error("./whyfail check cut.whl", "cannot check cut.whl: it is not a whole zip archive");
    site.expect_error("./whyfail check page.whl", "not a whole zip archive");
    site.expect_error("./whyfail check flipped.whl", "its member mesh/_core.abi3.so cannot be unpacked");
    site.expect_error("./whyfail check *win_amd64.whl", "a wheel for win_amd64");
}
