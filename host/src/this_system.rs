//! This machine as the resolver sees it: its CPU, and the variables that steer the loader.

use std::env;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use whyfail_elf::{Environment, System};

use crate::disk::Disk;

pub fn this_system() -> System {
    System::from_files(&Disk, loader_environment())
}

/// This machine's CPU, and the variables of this process that steer the loader.
pub fn loader_environment() -> Environment {
    let variable = |name| env::var_os(name).unwrap_or_default().into_vec();
    let mut environment = Environment::default();
    environment.arch = architecture().into();
    environment.cpu_level = cpu_level();
    environment.cpu_flags = cpu_flags();
    environment.is_intel = is_intel();
    environment.library_path = variable("LD_LIBRARY_PATH");
    environment.preload = variable("LD_PRELOAD");
    environment.tunables = env::var("GLIBC_TUNABLES").unwrap_or_default();
    environment.conda_prefix = env::var_os("CONDA_PREFIX").map(PathBuf::from);
    environment
}

/// The vendor is on the second line, and the whole file is slow to read on a machine with many cores.
fn is_intel() -> bool {
    let mut start = String::new();
    let read = File::open("/proc/cpuinfo").and_then(|file| file.take(64).read_to_string(&mut start));
    read.is_ok() && start.contains("GenuineIntel")
}

fn architecture() -> &'static str {
    match env::consts::ARCH {
        "x86" => "i386",
        "powerpc64" => "ppc64le",
        arch => arch,
    }
}

#[cfg(target_arch = "x86_64")]
fn cpu_level() -> Option<u8> {
    macro_rules! offers {
        ($($feature:tt)*) => { $(std::is_x86_feature_detected!($feature))&&* };
    }
    let levels = [
        offers!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2"),
        offers!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe"),
        offers!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
    ];
    Some(1 + levels.iter().take_while(|&&is_offered| is_offered).count() as u8)
}

#[cfg(not(target_arch = "x86_64"))]
fn cpu_level() -> Option<u8> {
    None
}

/// The CPU is asked itself, as a program would ask it: an emulator shows its host's /proc/cpuinfo.
#[cfg(target_arch = "x86_64")]
fn cpu_flags() -> Vec<String> {
    macro_rules! offered {
        ($($flag:ident $feature:tt)*) => { [$(std::is_x86_feature_detected!($feature).then_some(stringify!($flag))),*] };
    }
    let flags = offered!(
        sse2 "sse2" pni "sse3" ssse3 "ssse3" sse4_1 "sse4.1" sse4_2 "sse4.2" popcnt "popcnt" cx16 "cmpxchg16b" avx "avx"
        avx2 "avx2" bmi1 "bmi1" bmi2 "bmi2" f16c "f16c" fma "fma" abm "lzcnt" movbe "movbe" avx512f "avx512f"
    );
    flags.into_iter().flatten().map(str::to_owned).collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn cpu_flags() -> Vec<String> {
    Vec::new()
}
