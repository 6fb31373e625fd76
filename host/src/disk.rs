//! This machine's files and settings, as the resolver needs them.

use std::env;
use std::fs::{self, File, FileType};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{StatVfsMountFlags, getxattr, statvfs};
use rustix::process::{getgid, getuid};
use tempfile::SpooledTempFile;
use whyfail_elf::{DirEntry, Environment, FileKind, FileSystem, Metadata, ReadSeek, Scratch};

/// A larger member of an archive goes to a nameless temporary file while it is read.
const IN_MEMORY_BYTES: usize = 64 << 20;

const SET_USER_ID: u32 = 0o4000;
/// The bit counts only if the group may execute the file.
const SET_GROUP_ID: u32 = 0o2010;

/// The real file system, as this process sees it.
pub struct Disk;

impl FileSystem for Disk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(File::open(path)?))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let file = path.metadata()?;
        let is_executable = file.mode() & 0o111 != 0;
        Ok(Metadata { kind: kind(file.file_type()), identity: (file.dev(), file.ino()), is_executable })
    }

    fn read_dir(&self, path: &Path) -> io::Result<Box<dyn Iterator<Item = DirEntry>>> {
        let describe = |entry: fs::DirEntry| DirEntry {
            path: entry.path(),
            kind: entry.file_type().map_or(FileKind::Other, kind),
        };
        Ok(Box::new(path.read_dir()?.flatten().map(describe)))
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        path.read_link()
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn absolute(&self, path: &Path) -> io::Result<PathBuf> {
        std::path::absolute(path)
    }

    fn is_mounted_noexec(&self, path: &Path) -> bool {
        statvfs(path).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
    }

    fn changes_user(&self, program: &Path) -> bool {
        let changes_id = program.metadata().is_ok_and(|file| {
            file.mode() & SET_USER_ID != 0 && file.uid() != getuid().as_raw()
                || file.mode() & SET_GROUP_ID == SET_GROUP_ID && file.gid() != getgid().as_raw()
        });
        let may_change_id =
            || !fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("NoNewPrivs:\t1"));
        (changes_id && may_change_id() || !getuid().is_root() && grants_capabilities(program))
            && !statvfs(program).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOSUID))
    }

    fn shared(&self) -> Option<&(dyn FileSystem + Sync)> {
        Some(self)
    }

    fn scratch(&self) -> Box<dyn Scratch> {
        Box::new(SpooledTempFile::new(IN_MEMORY_BYTES))
    }
}

/// Whether the file's capabilities are effective, or any is permitted. Inheritable ones alone grant nothing.
fn grants_capabilities(program: &Path) -> bool {
    let mut stored = [0u8; 24];
    let is_set = getxattr(program, "security.capability", &mut stored[..]).is_ok();
    is_set && (stored[0] & 1 != 0 || stored[4..8] != [0; 4] || stored[12..16] != [0; 4])
}

fn kind(file_type: FileType) -> FileKind {
    if file_type.is_file() {
        FileKind::File
    } else if file_type.is_dir() {
        FileKind::Folder
    } else {
        FileKind::Other
    }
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
