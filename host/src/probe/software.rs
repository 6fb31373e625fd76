//! CUDA and cuDNN installs, and Python's packages. No interpreter is run: it may be what is broken.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use whyfail_core::bundle::quoted;
use whyfail_elf::python::dist_info;

use super::gather::{Probe, command};
use super::machine::Machine;
use super::read::{entries, name_of};

const SYSTEM_FOLDERS: &[&str] = &["/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib"];
const GPU_LIBRARIES: &[&str] =
    &["libcuda.", "libcudart.", "libcublas", "libcudnn", "libnccl.", "libnvidia-ml.", "libnvJitLink.", "libnvrtc."];

impl Machine {
    pub(crate) fn cuda(&self) -> Vec<Probe> {
        let machine = self.clone();
        let source =
            "CUDA's libraries in the system's folders, /usr/local/cuda*, LD_LIBRARY_PATH and Python's environment";
        vec![command("cuda", "nvcc --version"), Probe::computed("cuda", source, move || Ok(machine.gpu_libraries()))]
    }

    fn gpu_libraries(&self) -> String {
        let toolkits = entries(self.path("/usr/local")).into_iter().filter(|path| name_of(path).starts_with("cuda"));
        let toolkits = toolkits.flat_map(|toolkit| ["lib64", "compat"].map(|folder| toolkit.join(folder)));
        let wheels = package_folders(None).into_iter().flat_map(|folder| entries(folder.join("nvidia")));
        let wheels = wheels.map(|wheel| wheel.join("lib")).chain(python_prefix(None).map(|prefix| prefix.join("lib")));
        let folders = self.library_folders().into_iter().chain(toolkits).chain(wheels);
        let folders: BTreeSet<PathBuf> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
        let line = |path: PathBuf| {
            // The loader opens the name with the major version alone.
            let name = name_of(&path);
            name.split_once(".so.").filter(|(_, version)| !version.contains('.'))?;
            GPU_LIBRARIES.iter().find(|start| name.starts_with(*start))?;
            let file = path.canonicalize().ok()?;
            let link = (name_of(&file) != name).then(|| format!(" as a link to {}", quoted(name_of(&file))));
            Some(format!("{name} is installed at {}{}\n", quoted(&path), link.unwrap_or_default()))
        };
        folders.iter().flat_map(entries).filter_map(line).collect()
    }

    pub(super) fn library_folders(&self) -> Vec<PathBuf> {
        folders_in("LD_LIBRARY_PATH").into_iter().chain(SYSTEM_FOLDERS.iter().map(|folder| self.path(folder))).collect()
    }
}

pub fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

/// The file that a shell would run for this word.
pub fn find_program(word: &OsStr) -> Option<PathBuf> {
    if word.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(word)).filter(|path| path.is_file());
    }
    let mut candidates = folders_in("PATH").into_iter().map(|folder| folder.join(word));
    candidates.find(|path| path.is_file() && access(path, Access::EXEC_OK).is_ok())
}

/// The environment of `interpreter`, or else of the first Python on the path.
fn python_prefix(interpreter: Option<PathBuf>) -> Option<PathBuf> {
    let interpreter =
        interpreter.or_else(|| ["python3", "python"].iter().find_map(|name| find_program(name.as_ref())))?;
    Some(std::path::absolute(interpreter).ok()?.parent()?.parent()?.to_owned())
}

pub fn package_folders(interpreter: Option<PathBuf>) -> Vec<PathBuf> {
    let Some(prefix) = python_prefix(interpreter) else { return Vec::new() };
    let is_system = prefix == Path::new("/usr") || prefix == Path::new("/");
    let user = env::var_os("HOME").map(|home| Path::new(&home).join(".local"));
    // In the order of Python's search.
    let prefixes =
        if is_system { user.into_iter().chain(["/usr/local".into(), prefix]).collect() } else { vec![prefix] };
    let libraries = prefixes.iter().flat_map(|prefix| ["lib", "lib64"].map(|lib| entries(prefix.join(lib)))).flatten();
    let pythons = libraries.filter(|folder| name_of(folder).starts_with("python3"));
    let folders = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    let mut seen = BTreeSet::new();
    folders.filter_map(|folder| folder.canonicalize().ok()).filter(|folder| seen.insert(folder.clone())).collect()
}

pub fn python_packages(interpreter: Option<PathBuf>) -> Probe {
    Probe::computed("python", "the names of the .dist-info folders in Python's environment", || {
        let (mut text, mut seen) = (String::new(), BTreeSet::new());
        for folder in package_folders(interpreter) {
            text += &format!("in {}:\n", quoted(&folder));
            for entry in entries(&folder) {
                let package = dist_info(name_of(&entry));
                if let Some((name, version)) = package.filter(|(name, _)| seen.insert(name.to_lowercase())) {
                    text += &format!("{}=={version}\n", name.replace('_', "-"));
                }
            }
        }
        if text.is_empty() { Err(ErrorKind::NotFound.into()) } else { Ok(text) }
    })
}
