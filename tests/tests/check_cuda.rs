//! NVIDIA's libraries, as small stand-ins with their names, symbols and layout. No GPU takes part.

use whyfail_tests::check::Site;

/// `cudnn FOLDER MINOR PATCH` builds a dispatcher and two parts of cuDNN 8. The parts of 8.9 share one more function.
const CUDNN: &str = r#"
    cudnn() {
        local release="{$3, $2, 8}" shared="helper_$2" origin=-Wl,-rpath,'$ORIGIN'
        versioned $1/libcudnn_ops_infer.so.8 libcudnn_ops_infer.so.8 \
            "const char cudnn_ops_infer_version[] = $release; void helper_5(void) {} $([ $2 = 5 ] || echo "void $shared(void) {}")"
        library $1/libcudnn_cnn_infer.so.8 "const char cudnn_cnn_infer_version[] = $release; void $shared(void); void f(void) { $shared(); }" \
            $1/libcudnn_ops_infer.so.8 $origin
        library $1/libcudnn.so.8 'void *dlopen(char *, int); char *dlerror(void);
            int start(void) { return dlopen("libcudnn_cnn_infer.so.8", 2) ? 0 : puts(dlerror()); }' $origin
        program $1/app 'int start(void); int main(void) { return start(); }' $1/libcudnn.so.8 $origin
    }
    cudnn old 5 0; cudnn new 9 6
    mkdir stray_old stray_new; cp old/libcudnn_ops_infer.so.8 stray_old; cp new/libcudnn_ops_infer.so.8 stray_new
"#;

#[test]
fn a_mix_among_the_parts_that_cudnn_opens_at_run_time_names_both_releases() {
    let site = Site::new(CUDNN);
    assert!(site.capture("LD_LIBRARY_PATH=stray_old new/app").contains("undefined symbol: helper_9"));
    assert!(!site.capture("LD_LIBRARY_PATH=stray_old ldd -r new/app").contains("stray_old"));
    for target in ["new/app", "new/libcudnn_cnn_infer.so.8", "new"] {
        let command = format!("LD_LIBRARY_PATH=stray_old ./whyfail check {target}");
        let finding = site.expect(&command, "cudnn.version-skew", &["8.5.0", "8.9.6", "/stray_old`"]);
        assert_eq!(finding["certainty"], "confirmed");
    }
}

#[test]
fn a_mix_that_loads_without_an_error_is_still_a_mix() {
    let site = Site::new(&format!("{CUDNN} LD_LIBRARY_PATH=stray_new old/app"));
    site.expect("LD_LIBRARY_PATH=stray_new ./whyfail check old/app", "cudnn.version-skew", &["8.5.0", "8.9.6"]);
    site.prepare("cp stray_new/* old");
    site.expect("./whyfail check old/app", "cudnn.version-skew", &["8.5.0", "8.9.6", "copied over another"]);
}

#[test]
fn whole_installs_side_by_side_and_copies_of_one_release_are_no_mix() {
    let site = Site::new(CUDNN);
    site.expect_clear("./whyfail check old/app new/app .");
    site.expect_clear("LD_LIBRARY_PATH=old ./whyfail check new/app");
    site.expect_clear("LD_LIBRARY_PATH=stray_new ./whyfail check new/app");
}

#[test]
fn toolkit_libraries_of_two_releases() {
    let site = Site::new(
        r#"origin=-Wl,-rpath,'$ORIGIN'
           versioned new/libnvJitLink.so.12 libnvJitLink.so.12 'void __nvJitLinkAddData_12_4(void) {}'
           versioned old/libnvJitLink.so.12 libnvJitLink.so.12 'void __nvJitLinkAddData_12_1(void) {}'
           library new/libcusparse.so.12 'void __nvJitLinkAddData_12_4(void); void f(void) { __nvJitLinkAddData_12_4(); }' new/libnvJitLink.so.12 $origin
           release() { library $1/$2.so.12 '' "${@:4}"; mv $1/$2.so.12 $1/$2.so.$3; ln -s $2.so.$3 $1/$2.so.12; }
           release old libcublasLt 12.1.3.1; release new libcublasLt 12.4.5.8
           release new libcublas 12.4.5.8 new/libcublasLt.so.12 $origin"#,
    );
    site.expect_clear("./whyfail check new");
    site.expect(
        "LD_LIBRARY_PATH=old ./whyfail check new/libcusparse.so.12",
        "cuda.library-version-skew",
        &["AddData_12_4"],
    );
    site.expect(
        "LD_LIBRARY_PATH=old ./whyfail check new/libcublas.so.12",
        "cuda.library-version-skew",
        &["12.1.3.1", "12.4.5.8"],
    );
}

#[test]
fn the_drivers_stub() {
    let site = Site::new(
        "library cuda/stubs/libcuda.so.1 ''; program app 'int main(void) { return 0; }' cuda/stubs/libcuda.so.1",
    );
    site.expect("LD_LIBRARY_PATH=cuda/stubs ./whyfail check app", "cuda.stub-library", &[]);
    let finding = site.expect("./whyfail check app", "cuda.library-not-found", &["NVIDIA driver"]);
    assert!(!finding.to_string().contains("cuda/stubs"));
}

/// A program for CUDA 12 with machine code for `sm_80` and `sm_90a` and PTX for `compute_100f`, on a machine whose `nvidia-smi` says this.
fn machine(driver: &str, gpu: &str) -> Site {
    let site = Site::new(
        r#"library libcudart.so.12 ''
           program app 'struct entry { short kind, version; int header; long size; int other[3], target; long name, flags, more[2]; };
               struct { int magic; short version, header; long size; struct entry entries[3]; } code __attribute__((section(".nv_fatbin"))) =
                   {0xba55ed50, 1, 16, 192, {{2, 257, 64, .target = 80}, {2, 257, 64, .target = 90, .flags = 1 << 20},
                                             {1, 257, 64, .target = 100, .flags = 1 << 21}}};
               int main(void) { return 0; }' libcudart.so.12 -Wl,-rpath,'$ORIGIN'"#,
    );
    let query = format!(
        "Driver Version                            : {driver}\n\nAttached GPUs                             : 1\n\
         GPU 00000000:3B:00.0\n    Product Name                          : {gpu}\n    GPU Recovery Action                   : Reboot\n"
    );
    site.0.write("tools/nvidia-smi", format!("#!/bin/sh\n[ \"$1\" = -q ] && cat <<END\n{query}END\n"));
    site.prepare("chmod +x tools/nvidia-smi");
    site
}

#[test]
fn the_driver_and_the_gpu_are_judged_here_and_from_a_bundle() {
    for (driver, gpu, expected) in [
        ("550.54.15", "NVIDIA A100-SXM4-80GB", None),
        ("550.54.15", "NVIDIA GeForce RTX 4090", None),
        ("550.54.15", "NVIDIA H100 80GB HBM3", None),
        ("550.54.15", "Tesla V100-SXM2-32GB", Some(("cuda.arch-unsupported", ["V100", "sm_80 sm_90a"]))),
        ("570.86.10", "NVIDIA B200", None),
        ("570.86.10", "NVIDIA GeForce RTX 5090", Some(("cuda.arch-unsupported", ["RTX 5090", "compute_100f"]))),
        ("470.82.01", "NVIDIA A100-SXM4-80GB", Some(("cuda.driver-too-old", ["470.82.01", "CUDA 12"]))),
    ] {
        let site = machine(driver, gpu);
        site.prepare("PATH=$PWD/tools:$PATH ./whyfail collect -o bundle.txt");
        for command in ["PATH=$PWD/tools:$PATH ./whyfail check app", "./whyfail check app --against bundle.txt"] {
            match expected {
                Some((id, words)) => drop(site.expect(command, id, &words)),
                None => assert!(!site.expect_clear(command).contains("No NVIDIA driver")),
            }
        }
    }
}

#[test]
fn every_gpu_is_judged() {
    let second = |gpu: &str| {
        format!("NVIDIA A100-SXM4-80GB\nGPU 00000000:86:00.0\n    Product Name                          : {gpu}")
    };
    let command = "PATH=$PWD/tools:$PATH ./whyfail check app";
    machine("550.54.15", &second("Tesla V100-SXM2-32GB")).expect(
        command,
        "cuda.arch-unsupported",
        &["for the Tesla V100"],
    );
    machine("550.54.15", &second("NVIDIA H100 80GB HBM3")).expect_clear(command);
}
