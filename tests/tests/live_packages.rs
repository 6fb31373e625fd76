//! Python and Node.js packages that really fail, cured by the first fix of `whyfail run` as it is typed.
//!
//! The packages are small stand-ins, and the real pip installs them from a folder.

#![cfg(target_os = "linux")]

use serde_json::Value;
use whyfail_tests::check::{Site, ids};
use whyfail_tests::needs;

/// `package NAME VERSION CODE [HEADER]...` packs a wheel with the module NAME and whatever is in `extra`.
/// `unpack NAME VERSION` installs one without its dependencies, as pip would.
const TOOLS: &str = r#"
    export PIP_NO_INDEX=1 PIP_FIND_LINKS=$PWD/wheels PIP_CONFIG_FILE=/dev/null PIP_DISABLE_PIP_VERSION_CHECK=1
    series=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])'); site=env/lib/python$series/site-packages
    package() {
        local name=$1 version=$2 code=$3 tag=${TAG:-py3-none-any} tree=trees/$1-$2${TAG:+-$TAG}; shift 3
        local info=$name-$version.dist-info
        mkdir -p extra trees wheels; mv extra "$tree"; mkdir -p "$tree/$name" "$tree/$info"
        echo "$code" >"$tree/$name/__init__.py"
        printf '%s\n' 'Metadata-Version: 2.1' "Name: $name" "Version: $version" "$@" >"$tree/$info/METADATA"
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: %s\n' "$tag" >"$tree/$info/WHEEL"
        (cd "$tree"; touch "$info/RECORD"; find * -type f -printf '%p,,\n' >"$info/RECORD"
         python3 -m zipfile -c "../../wheels/$name-$version-$tag.whl" *)
    }
    unpack() { cp -r "trees/$1-$2${TAG:+-$TAG}"/* "${INTO:-$site}"; }
    compiled() { library "extra/$1/lib$1.so" ''; }
    extension() { # FILE NAME
        library "$1" "void *PyModule_Create2(void *, int); long definition[16] = {1, 0, 0, 0, 0, (long)\"$2\", 0, -1};
                      void *PyInit_$2(void) { return PyModule_Create2(definition, 3); }"
    }
"#;

/// Setting pip up takes seconds, so the environment borrows the wheel that Python ships.
const WITH_PIP: &str = r#"
    python3 -m venv --without-pip env
    shipped=$(python3 -c 'import ensurepip; print(ensurepip.__path__[0])')/_bundled
    python3 -m zipfile -e "$(ls "$shipped"/pip-*.whl /usr/share/python-wheels/pip-*.whl 2>/dev/null | head -1)" $site
"#;

const JOB: &str = "env/bin/python -c 'import mesh; print(42042)'";

fn environment(script: &str) -> Site {
    Site::new(&format!("{TOOLS}{WITH_PIP}{script}"))
}

#[track_caller]
fn report(site: &Site, job: &str) -> Value {
    let printed =
        site.capture(&format!("{TOOLS}rm -f report.json\n./whyfail run --format json -o report.json -- {job}"));
    serde_json::from_str(&site.capture("cat report.json")).expect(&printed)
}

#[track_caller]
fn first_fix(site: &Site, job: &str, id: &str) -> String {
    let report = report(site, job);
    assert_eq!(ids(&report), [id], "{report:#}");
    report["findings"][0]["fixes"][0]["command"].as_str().unwrap_or_else(|| panic!("{report:#}")).to_owned()
}

/// Returns the fix.
#[track_caller]
fn cure(site: &Site, job: &str, id: &str) -> String {
    let fix = first_fix(site, job, id);
    let printed = site.capture(&format!("{TOOLS}{fix}\n{job}"));
    assert!(printed.lines().any(|line| line == "42042"), "{fix}\n{printed}");
    fix
}

const SHAPES: &str =
    "package shape 1.0 ''; package shape 1.5 'area = 1'; package shape 1.8 'area = 1'; package shape 2.0 'area = 1'
                      package mesh 1.0 'from shape import area' 'Requires-Dist: shape>=1.5'; unpack mesh 1.0\n";

#[test]
fn a_dependency_changes_within_what_the_others_accept() {
    needs!("python3", "venv");
    let site = environment(&format!(
        "{SHAPES}package viewer 1.0 '' 'Requires-Dist: shape<1.8'; unpack viewer 1.0; unpack shape 1.0"
    ));
    assert!(cure(&site, JOB, "loader.requirement-unmet").ends_with(" install 'shape>=1.5,<1.8'"));
}

#[test]
fn the_package_changes_where_another_holds_the_dependency() {
    needs!("python3", "venv");
    let site = environment(&format!(
        "{SHAPES}package viewer 1.0 '' 'Requires-Dist: shape==1.0'; unpack viewer 1.0; unpack shape 1.0
         package mesh 0.9 'import shape' 'Requires-Dist: shape>=1'"
    ));
    cure(&site, JOB, "loader.requirement-unmet");
    assert_eq!(site.capture("env/bin/python -m pip check"), "No broken requirements found.\n");
}

#[test]
fn a_declared_dependency_that_is_absent_is_installed() {
    needs!("python3", "venv");
    cure(&environment(SHAPES), JOB, "loader.requirement-unmet");
}

#[test]
fn an_unmet_requirement_beside_another_failure_is_no_finding() {
    needs!("python3", "venv");
    let site = environment(
        "package shape 1.0 'def area(sides): return sides[0] * sides[1]'; unpack shape 1.0
         package mesh 1.0 'import os, shape
if os.environ.get(\"STRICT\"): os.environ[\"MESH_HOME\"]
def size(sides): return shape.area(sides)' 'Requires-Dist: shape>=1.5' 'Requires-Dist: absent'; unpack mesh 1.0",
    );
    for job in [
        "env/bin/python -c 'import mesh; mesh.size([1])'",
        "env/bin/python -c 'import mesh; mesh.shape.volume'",
        "env/bin/python -c 'import mesh, nowhere'",
        "env STRICT=1 env/bin/python -c 'import mesh'",
    ] {
        let report = report(&site, job);
        assert!(ids(&report).is_empty(), "{job}\n{report:#}");
    }
}

/// `mesh` 1.0 fails as Cython's modules do under NumPy 2.
const NUMPYS: &str = r#"
    for release in 1.26.4 2.1.3; do compiled numpy; package numpy $release "major = ${release%%.*}"; done
    compiled mesh; package mesh 1.0 'import numpy
if numpy.major == 2: raise ValueError("numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88 from PyObject")' \
        'Requires-Dist: numpy>=1.20'
    compiled mesh; package mesh 1.1 'import numpy'
    unpack numpy 2.1.3; unpack mesh 1.0
"#;

#[test]
fn a_build_for_numpy_1_is_upgraded_where_another_package_needs_numpy_2() {
    needs!("python3", "venv");
    let site = environment(NUMPYS);
    let id = "loader.numpy-abi-mismatch";
    // NumPy 1 has no wheels for later Pythons.
    if site.capture("python3 -c 'import sys; print(sys.version_info < (3, 13))'") == "True\n" {
        assert!(first_fix(&site, JOB, id).ends_with(" install 'numpy<2'"));
    }
    site.prepare(&format!("{TOOLS}package viewer 1.0 '' 'Requires-Dist: numpy>=2'; unpack viewer 1.0"));
    assert!(cure(&site, JOB, id).ends_with(" 'mesh>1.0'"));
}

#[test]
fn an_extension_of_pytorch_follows_the_installed_pytorch() {
    needs!("python3", "venv");
    let site = environment(
        r#"library extra/torch/libc10.so 'int _ZN3c103oldEv;'; package torch 2.4.1 'import ctypes; ctypes.CDLL(__path__[0] + "/libc10.so", ctypes.RTLD_GLOBAL)'
           load='import ctypes, torch; ctypes.CDLL(__path__[0] + "/libops.so")'
           for build in '1.0 old 2.4.1' '2.0 new 2.5.1'; do
               set -- $build
               library extra/mesh/libops.so "extern int _ZN3c103$2Ev; int *used = &_ZN3c103$2Ev;"
               package mesh $1 "$load" "Requires-Dist: torch==$3"
           done
           unpack torch 2.4.1; unpack mesh 2.0"#,
    );
    cure(&site, JOB, "loader.torch-extension-abi");
}

const TWO_BUILDS: &str = r#"
    for name in mesh shape; do
        for minor in ${series#3.} 99; do
            extension extra/$name/_core.cpython-3$minor-$(uname -m)-linux-gnu.so _core
            TAG=cp3$minor-cp3$minor-linux_$(uname -m) package $name 1.0 "from ._core import *; import shape"
        done
    done
    foreign() { for name in mesh shape; do TAG=cp399-cp399-linux_$(uname -m) unpack $name 1.0; done; }
"#;

#[test]
fn all_builds_for_another_python_are_replaced_at_once() {
    needs!("python3", "venv");
    let fix = cure(&environment(&format!("{TWO_BUILDS}foreign")), JOB, "loader.python-abi-mismatch");
    assert!(fix.ends_with(" mesh==1.0 shape==1.0"), "{fix}");
}

#[test]
fn another_pythons_folder_leaves_the_path() {
    needs!("python3", "venv");
    let site = environment(&format!("{TWO_BUILDS}mkdir theirs; INTO=theirs foreign"));
    let setting = "export PYTHONPATH=$PWD/theirs:/opt/kept";
    let printed = site.capture(&format!(
        "{TOOLS}{setting}; ./whyfail run --format json -o report.json -- {JOB} 2>/dev/null
         eval \"$(python3 -Ic 'import json; print(json.load(open(\"report.json\"))[\"findings\"][0][\"fixes\"][0][\"command\"])')\"
         {JOB}; echo $PYTHONPATH; ls theirs/mesh"
    ));
    assert!(printed.contains("42042\n/opt/kept\n") && printed.contains("cpython-399"), "{printed}");
}

#[test]
fn a_fall_back_to_the_cpu_is_told_after_a_success_and_cured_at_once() {
    needs!("python3", "venv");
    let site = environment(
        r#"for part in cublas/libcublasLt.so.12 cuda_runtime/libcudart.so.12 cufft/libcufft.so.11 curand/libcurand.so.10 \
                       cuda_nvrtc/libnvrtc.so.12 cudnn/libcudnn.so.9; do
               library extra/nvidia/${part%/*}/lib/${part#*/} ''; package nvidia_${part%/*}_cu12 9.0 ''
           done
           library extra/onnxruntime_gpu/libonnxruntime_providers_cuda.so '' trees/nvidia_*/nvidia/*/lib/*
           extension extra/onnxruntime_gpu/_state.abi3.so _state
           TAG=py3-none-linux_$(uname -m); package onnxruntime_gpu 1.22.0 'import ctypes, sys
try: ctypes.CDLL(__path__[0] + "/libonnxruntime_providers_cuda.so"); print(42042)
except OSError as error: print("Failed to load library libonnxruntime_providers_cuda.so with error:", error, "\nFailed to create CUDAExecutionProvider.", file=sys.stderr)'
           unpack onnxruntime_gpu 1.22.0"#,
    );
    let job = "env/bin/python -c 'import onnxruntime_gpu'";
    site.expect("./whyfail check env", "cuda.library-not-found", &["nvidia-cudnn-cu12"]);
    let printed = site.capture(&format!("./whyfail run -- {job}; echo status $?"));
    assert!(printed.contains("with the CPU") && printed.ends_with("status 0\n"), "{printed}");
    cure(&site, job, "cuda.library-not-found");
    assert_eq!(site.capture("./whyfail run -- echo 'CUDA error: none, on 1 GPU'"), "CUDA error: none, on 1 GPU\n");
}

#[test]
fn the_step_that_lists_cudnns_parts_shows_one_that_fails_to_load() {
    needs!("python3");
    let site = Site::new(
        "versioned old/libcudnn_ops.so.9 libcudnn_ops.so.9 'int puts(); int f(void) { return puts(0); }'
         versioned built/libcudnn_ops.so.9 libcudnn_ops.so.9 'int streams;'
         library new/libcudnn_cnn.so.9 'extern int streams; int *used = &streams;' built/*.9",
    );
    let job = r#"python3 -c 'import ctypes; ctypes.CDLL("new/libcudnn_cnn.so.9")'"#;
    let text = site.capture(&format!("LD_LIBRARY_PATH=$PWD/old {job}"));
    let finding = whyfail_tests::expect_cause(&text, "cudnn.version-skew");
    let step = finding["next"][0]["command"].as_str().unwrap().replace("COMMAND", job);
    let listed = site.capture(&format!("export LD_LIBRARY_PATH=$PWD/old; {step}"));
    assert!(listed.contains("/old/libcudnn_ops.so.9\n") && listed.contains("new/libcudnn_cnn.so.9\n"), "{listed}");
}

#[test]
fn an_addon_that_crashes_a_node_outside_its_engines_is_named() {
    needs!("node");
    let site = Site::new(
        r#"echo '{"dependencies": {"resize": "^13"}}' >package.json
           library node_modules/resize/index.node 'void *napi_register_module_v1(void) { return *(void **)160; }'
           echo '{"name": "resize", "version": "13.2.0", "engines": {"node": ">=999"}}' >node_modules/resize/package.json"#,
    );
    let job = "node -e 'require(\"resize\")'";
    assert!(first_fix(&site, job, "loader.requirement-unmet").ends_with("npm install 'resize@<13.2.0'"));
    site.prepare("echo 'JSON.parse(\"{\")' >node_modules/resize/index.js");
    assert!(ids(&report(&site, job)).is_empty());
    site.prepare("rm node_modules/resize/index.js; sed -i s/999/10/ node_modules/resize/package.json");
    assert!(!ids(&report(&site, job)).contains(&"loader.requirement-unmet"));
}

#[test]
fn a_lost_library_is_found_although_the_loaders_message_is_hidden() {
    needs!("python3", "venv");
    // NumPy replaces the error, and pandas drops the one that led to it.
    let site = environment(
        r#"library extra/numpy.libs/libfortran-1a2b3c4d.so.5 'int f;'
           library extra/numpy/core/_multiarray_umath.so 'int PyInit__multiarray_umath;' \
               extra/numpy.libs/* '-Wl,-rpath,$ORIGIN/../../numpy.libs'
           package numpy 1.26.4 'try: from .core import _multiarray_umath
except ImportError: raise ImportError("Error importing numpy: you should not try to import numpy from its source directory") from None'
           unpack numpy 1.26.4; rm $site/numpy.libs/*"#,
    );
    let fix = first_fix(&site, "env/bin/python -c 'import numpy'", "loader.library-not-found");
    assert!(fix.contains("--force-reinstall") && fix.ends_with("numpy==1.26.4"), "{fix}");
}

#[test]
fn wheels_are_held_against_the_python_of_a_bundle() {
    needs!("python3", "venv");
    let site = environment(
        "PATH=$PWD/env/bin:$PATH ./whyfail collect -o site.txt
         TAG=cp399-cp399-linux_$(uname -m) package mesh 1.0 '' 'Requires-Dist: pip'",
    );
    let check = "./whyfail check wheels --against site.txt";
    site.expect(check, "loader.python-abi-mismatch", &["is for Python 3.99", "--python-version"]);
    site.prepare(&format!("{TOOLS}TAG=cp38-abi3-linux_$(uname -m) package mesh 1.0 '' 'Requires-Dist: pip'"));
    site.expect_clear(check);

    site.prepare(&format!(
        "{TOOLS}package viewer 1.0 '' 'Requires-Dist: shape>=2' 'Requires-Dist: win; os_name == \"nt\"'"
    ));
    site.expect(check, "loader.requirement-unmet", &["pip download 'shape>=2'"]);
    // A folder with only what was built is installed with an index.
    site.expect_clear("rm wheels/mesh*; ./whyfail check wheels");
    site.prepare(&format!("{TOOLS}package shape 2.0 ''"));
    site.expect_clear(check);
}
