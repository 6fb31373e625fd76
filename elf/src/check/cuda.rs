//! NVIDIA's libraries: the parts that cuDNN opens at run time, and products whose parts must share a release.

use std::path::{Path, PathBuf};

use whyfail_core::Version;
use whyfail_core::library::{find_stray, soversion, stem};

use crate::fs::FileSystem;
use crate::loader::fault::{Fault, ProductPart};
use crate::loader::process::{Content, Object, Process};
use crate::paths::name_of;
use crate::python::dist_info;

/// Each product, and how the names of its parts start.
const PRODUCTS: &[(&str, &str)] = &[("cuDNN", "libcudnn"), ("cuBLAS", "libcublas")];

/// A row of `cudnn-parts.tsv`.
struct CudnnPart {
    name: &'static str,
    major: u64,
    since: Option<Version>,
}

fn cudnn_parts() -> impl Iterator<Item = CudnnPart> {
    let rows = include_str!("cudnn-parts.tsv").lines().filter(|line| !line.starts_with('#')).skip(1);
    rows.filter_map(|row| {
        let mut cells = row.split('\t');
        let (name, major) = (cells.next()?, cells.next()?.parse().ok()?);
        Some(CudnnPart { name, major, since: cells.next().and_then(Version::parse) })
    })
}

/// Adds the parts that each `libcudnn` from `first` on would open. No list of needed libraries shows them.
pub fn open_cudnn_parts(process: &mut Process, first: usize) {
    for index in first..process.objects.len() {
        let soname = process.objects[index].elf().and_then(|elf| elf.dynamic.soname.as_deref());
        let Some(major) = soname.and_then(|name| name.strip_prefix("libcudnn.so.")?.parse::<u64>().ok()) else {
            continue;
        };
        // cuDNN 9 asks for a part by its own release first, then by its series, and last by the major version.
        let release = release(process, &process.objects[index]).filter(|_| major == 9);
        let versions = [release.clone(), release.as_ref().map(Version::series), Some(Version::from([major]))];
        for CudnnPart { name, .. } in cudnn_parts().filter(|part| part.major == major && part.since <= release) {
            let mut names = versions.iter().flatten().map(|version| format!("libcudnn_{name}.so.{version}"));
            names.find_map(|name| process.try_load(&name, Some(index)));
            // A part that cannot load for want of the driver fails only when a GPU is used.
            let (faults, objects) = (process.faults.len(), process.objects.len());
            process.settle();
            let lacks_driver = |fault: &Fault| matches!(fault, Fault::Missing { name, .. } if name == "libcuda.so.1");
            if let Some(at) = process.faults[faults..].iter().position(lacks_driver) {
                process.faults.remove(faults + at);
                if let Some(driver) = process.objects[objects..].iter_mut().find(|it| it.answers_to("libcuda.so.1")) {
                    driver.content = Content::Assumed;
                }
            }
        }
    }
}

pub fn mixes(process: &Process) -> Vec<Fault> {
    let mix = |&(product, prefix): &(&'static str, &str)| {
        let is_part = |object: &&Object| {
            let name = name_of(&object.path);
            let rest = stem(&name).strip_prefix(prefix);
            object.elf().is_some() && rest.is_some_and(|rest| matches!(rest, "" | "Lt") || rest.starts_with('_'))
        };
        let part = |object: &Object| ProductPart { path: object.path.clone(), release: release(process, object) };
        let parts: Vec<ProductPart> = process.objects.iter().filter(is_part).map(part).collect();
        let (stray, other) = find_stray(&parts, |one, other| differ(process.search.files.fs, product, one, other))?;
        Some(Fault::Mixed { product, stray: stray.clone(), other: other.clone() })
    };
    PRODUCTS.iter().filter_map(mix).collect()
}

fn differ(fs: &dyn FileSystem, product: &str, one: &ProductPart, other: &ProductPart) -> bool {
    // Two major versions have different names, and live side by side.
    major_of(&one.path) == major_of(&other.path)
        && match (&one.release, &other.release) {
            (Some(one), Some(other)) => !one.agrees_with(other),
            _ => product == "cuDNN" && real_folder(fs, &one.path) != real_folder(fs, &other.path),
        }
}

fn major_of(path: &Path) -> Option<u64> {
    soversion(&name_of(path)).map(|version| version.major())
}

/// The release is taken from the file's data or its real name. Failing those, it is that of the wheel that installed
/// the file, or of the parts beside it if they all agree.
fn release(process: &Process, object: &Object) -> Option<Version> {
    let (files, path) = (process.search.files, &object.path);
    let named = || soversion(&name_of(&files.fs.canonicalize(path).ok()?)).filter(|it| it.parts().count() >= 3);
    let beside = || {
        let (folder, major) = (real_folder(files.fs, path), major_of(path)?);
        let parts = cudnn_parts().filter(|part| part.since.is_none());
        let paths = parts.map(|part| folder.join(format!("libcudnn_{}.so.{major}", part.name)));
        let mut stated = paths.filter_map(|path| files.open(&path).ok()?.elf.cudnn_release.clone());
        stated.next().filter(|first| stated.all(|other| other == *first))
    };
    let own = object.elf()?.cudnn_release.clone().or_else(named);
    own.or_else(|| if name_of(path).starts_with("libcudnn") { beside() } else { wheel_release(files.fs, path) })
}

/// The release of the `nvidia-cublas` wheel in whose `nvidia/*/lib` folder the file lies.
fn wheel_release(fs: &dyn FileSystem, path: &Path) -> Option<Version> {
    let site = path.ancestors().nth(3).filter(|folder| folder.ends_with("nvidia"))?.parent()?;
    fs.list(site).find_map(|entry| {
        let name = name_of(&entry);
        let (_, release) = dist_info(&name).filter(|(package, _)| package.starts_with("nvidia_cublas"))?;
        Version::find(release).filter(|release| Some(release.major()) == major_of(path))
    })
}

fn real_folder(fs: &dyn FileSystem, path: &Path) -> PathBuf {
    fs.real_path(path).parent().map(Path::to_owned).unwrap_or_default()
}

/// The CUDA release of the runtime that a process loads, unless a forward-compatibility driver serves it.
pub fn runtime(process: &Process) -> Option<(PathBuf, Version)> {
    let mut objects = process.objects.iter();
    let (object, release) =
        objects.find_map(|it| Some((it, it.names.iter().find_map(|name| runtime_release(name))?)))?;
    let mut with_driver = process.clone();
    let driver = with_driver.try_load("libcuda.so.1", object.parent).map(|index| &with_driver.objects[index].path);
    if driver.is_some_and(|path| path.components().any(|step| step.as_os_str() == "compat")) {
        return None;
    }
    Some((process.objects[object.parent?].path.clone(), release))
}

/// The CUDA release that a library's name stands for, if it is the runtime's.
pub fn runtime_release(name: &str) -> Option<Version> {
    let release = soversion(name).filter(|_| stem(name).split('-').next() == Some("libcudart"))?;
    // From CUDA 11 on, one name serves a whole major release.
    Some(if release.major() <= 10 { release.series() } else { Version::from([release.major()]) })
}

/// NVIDIA's own libraries hold kernels for chosen GPUs beside general ones, so their lists of targets prove nothing.
pub fn is_from_nvidia(path: &Path) -> bool {
    const PREFIXES: &[&str] =
        &["libcub", "libcud", "libcuf", "libcup", "libcurand", "libcus", "libcut", "libnv", "libnccl", "libnpp"];
    let name = name_of(path);
    PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || path.iter().any(|step| step == "nvidia")
}
