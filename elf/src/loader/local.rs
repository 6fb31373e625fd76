//! The loaders and their settings on a machine whose files can be read.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use memchr::memmem;
use whyfail_core::Version;

use super::cache;
use super::files::Files;
use crate::fs::FileSystem;
use crate::paths::{name_of, path_from_bytes};

/// Programs that every system has. Their interpreter is the system's own loader.
const REFERENCE_PROGRAMS: &[&str] = &["/usr/bin/env", "/bin/sh", "/bin/ls"];
const USUAL_LOADERS: &[&str] = &[
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux-aarch64.so.1",
    "/lib/ld-linux.so.2",
    "/lib/ld-linux-armhf.so.3",
    "/lib64/ld64.so.2",
    "/lib/ld64.so.1",
    "/lib/ld-linux-riscv64-lp64d.so.1",
    "/lib64/ld-linux-loongarch-lp64d.so.1",
    "/lib/ld-musl-x86_64.so.1",
    "/lib/ld-musl-aarch64.so.1",
];
const USUAL_FOLDERS: &[&str] = &["/lib64", "/usr/lib64", "/lib", "/usr/lib"];
/// More than any loader, C library or cache.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// What steers the loader besides files: the CPU, and the variables that the program would have.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Environment {
    /// The architecture as `uname -m` prints it, but `i386` and `arm` for all their 32-bit kinds.
    pub arch: String,
    /// The highest x86-64 level that the CPU offers, from 1 to 4.
    pub cpu_level: Option<u8>,
    /// Its flags as /proc/cpuinfo spells them, at least those that make up the levels. Without any, code is not judged.
    pub cpu_flags: Vec<String>,
    /// Whether the CPU is made by Intel, for which glibc searches more subfolders.
    pub is_intel: bool,
    /// The value of `LD_LIBRARY_PATH`.
    pub library_path: Vec<u8>,
    /// The value of `LD_PRELOAD`.
    pub preload: Vec<u8>,
    /// The value of `GLIBC_TUNABLES`.
    pub tunables: String,
    /// The value of `CONDA_PREFIX`. Copies of a missing library are also sought there.
    pub conda_prefix: Option<PathBuf>,
}

pub struct LocalSystem {
    pub environment: Environment,
    pub cache: BTreeMap<String, Vec<cache::Entry>>,
    pub preload_variable: Vec<String>,
    pub preload_file: Vec<String>,
    loaders: RefCell<HashMap<PathBuf, Rc<Loader>>>,
}

/// One `ld.so`, and what is compiled into it.
#[derive(Default)]
pub struct Loader {
    pub path: PathBuf,
    pub is_musl: bool,
    pub glibc: Option<Version>,
    /// It aborts where a symbol with a version is found in a library that has no version tables.
    pub asserts_versions: bool,
    pub folders: Vec<PathBuf>,
    /// What is tried inside each searched folder before the folder itself, best first.
    pub subfolders: Vec<String>,
    /// The values of `$LIB` and `$PLATFORM`.
    pub lib: String,
    pub platform: String,
}

impl LocalSystem {
    pub fn read(fs: &dyn FileSystem, environment: Environment) -> Self {
        let words = |bytes: &[u8]| -> Vec<String> {
            let text = String::from_utf8_lossy(bytes);
            let code = text.lines().flat_map(|line| line.split('#').next());
            code.flat_map(|line| line.split([' ', '\t', ':'])).filter(|word| !word.is_empty()).map(Into::into).collect()
        };
        Self {
            cache: cache::parse(&read(fs, "/etc/ld.so.cache")).unwrap_or_default(),
            preload_variable: words(&environment.preload),
            preload_file: words(&read(fs, "/etc/ld.so.preload")),
            environment,
            loaders: RefCell::default(),
        }
    }

    /// The loader that would open a library of this architecture, if the machine has one.
    pub fn usual_loader(&self, files: &Files, arch: &str) -> Option<Rc<Loader>> {
        let suits = |path: &PathBuf| files.open(path).is_ok_and(|loader| loader.elf.arch == arch);
        Some(self.loader(files.fs, &loaders(files).find(suits)?, arch))
    }

    pub fn loader(&self, fs: &dyn FileSystem, path: &Path, arch: &str) -> Rc<Loader> {
        let read =
            || Rc::new(if name_of(path).starts_with("ld-musl") { musl(fs, path) } else { self.glibc(fs, path, arch) });
        self.loaders.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    fn glibc(&self, fs: &dyn FileSystem, path: &Path, arch: &str) -> Loader {
        let bytes = read(fs, path);
        let folders = built_in_folders(&bytes).unwrap_or_else(|| USUAL_FOLDERS.iter().map(PathBuf::from).collect());
        // Loaders state their release only from 2.33 on; the C library beside them always has.
        let beside = || stated_release(&read(fs, fs.canonicalize(path).ok()?.with_file_name("libc.so.6")));
        let glibc = stated_release(&bytes).or_else(beside);
        let minor = glibc.as_ref().and_then(|release| release.parts().nth(1));
        let first = folders[0].to_string_lossy();
        let lib = first.rfind("/lib").map_or("lib", |at| &first[at + 1..]).to_owned();
        let level = self.environment.cpu_level.filter(|_| arch == "x86_64").unwrap_or(0);
        // Only Intel's CPUs get a platform name and the old AVX-512 capability.
        let intel_level = if self.environment.is_intel { level } else { 0 };
        let platform = if intel_level >= 3 { "haswell" } else { arch.strip_prefix("i386").map_or(arch, |_| "i686") };

        let mut subfolders = Vec::new();
        if minor.is_none_or(|minor| minor >= 33) {
            subfolders.extend((2..=level).rev().map(|level| format!("glibc-hwcaps/x86-64-v{level}")));
        }
        if minor.is_some_and(|minor| minor < 37) {
            let capabilities = [(intel_level >= 4).then_some("avx512_1"), (arch == "x86_64").then_some(arch)];
            let steps: Vec<&str> = ["tls", platform].into_iter().chain(capabilities.into_iter().flatten()).collect();
            subfolders.extend(combinations(&steps).into_iter().filter(|folder| !folder.is_empty()));
        }
        let asserts_versions = memmem::find(&bytes, b"version->filename == NULL").is_some();
        Loader {
            path: path.to_owned(),
            is_musl: false,
            glibc,
            asserts_versions,
            folders,
            subfolders,
            lib,
            platform: platform.into(),
        }
    }
}

/// Where the system's own loader may be, likeliest first.
fn loaders(files: &Files) -> impl Iterator<Item = PathBuf> {
    let in_use = REFERENCE_PROGRAMS.iter().filter_map(|path| files.open(Path::new(path)).ok()?.elf.interpreter.clone());
    in_use.map(PathBuf::from).chain(USUAL_LOADERS.iter().map(PathBuf::from))
}

/// The architecture of the system's own loader.
pub fn usual_architecture(files: &Files) -> Option<&'static str> {
    loaders(files).find_map(|path| Some(files.open(&path).ok()?.elf.arch))
}

fn musl(fs: &dyn FileSystem, path: &Path) -> Loader {
    let prefix = path.parent().and_then(Path::parent).unwrap_or(Path::new("/"));
    let list = fs.read_text(&prefix.join("etc").join(name_of(path).replace(".so.1", ".path")));
    let list = list.unwrap_or_else(|_| "/lib:/usr/local/lib:/usr/lib".into());
    let folders = list.split([':', '\n']).filter(|folder| !folder.is_empty()).map(PathBuf::from).collect();
    Loader { path: path.to_owned(), is_musl: true, folders, ..Loader::default() }
}

fn read(fs: &dyn FileSystem, path: impl AsRef<Path>) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What cannot be read counts as empty, as it does for the loader.
    let _ = fs.open(path.as_ref()).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    bytes
}

/// glibc keeps its default folders as one run of strings, each with a slash at both ends.
fn built_in_folders(loader: &[u8]) -> Option<Vec<PathBuf>> {
    let is_folder = |text: &&[u8]| {
        text.starts_with(b"/") && text.ends_with(b"/") && memmem::find(text, b"/lib").is_some() && text.is_ascii()
    };
    let first_end = memmem::find_iter(loader, b"/\0").find(|&end| is_folder(&last_string(&loader[..=end])))?;
    let run = &loader[first_end + 1 - last_string(&loader[..=first_end]).len()..];
    let folders = run.split(|&byte| byte == 0).take_while(is_folder);
    Some(folders.map(|folder| path_from_bytes(&folder[..folder.len() - 1])).collect())
}

fn last_string(bytes: &[u8]) -> &[u8] {
    bytes.rsplit(|byte| !byte.is_ascii_graphic()).next().unwrap_or_default()
}

fn stated_release(file: &[u8]) -> Option<Version> {
    const MARK: &[u8] = b" release version 2.";
    let rest = &file[memmem::find(file, MARK)? + MARK.len()..];
    Version::parse(&format!("2.{}", String::from_utf8_lossy(rest.split(|byte| !byte.is_ascii_digit()).next()?)))
}

/// Every path that takes some of the steps in order, as the loader ranks them.
fn combinations(steps: &[&str]) -> Vec<String> {
    let Some((first, rest)) = steps.split_first() else { return vec![String::new()] };
    let rest = combinations(rest);
    let with_first = rest.iter().map(|tail| format!("{first}/{tail}").trim_end_matches('/').to_owned());
    with_first.chain(rest.iter().cloned()).collect()
}
