//! The installs of CUDA, cuDNN and NCCL.

use std::collections::BTreeSet;
use std::path::PathBuf;

use whyfail_core::bundle::quoted;

use super::gather::{Probe, command};
use super::machine::Machine;
use super::python::{package_folders, python_prefix};
use super::read::{entries, name_of};
use crate::programs::folders_in;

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
