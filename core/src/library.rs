//! What a shared library's path says about it.

use crate::Version;

/// The last part of a path.
pub fn base(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The directory of a path, if it names one.
pub(crate) fn dir(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(dir, _)| if dir.is_empty() { "/" } else { dir })
}

/// A library's name before and after its `.so`.
fn split_name(path: &str) -> Option<(&str, &str)> {
    let name = base(path);
    let around = |(at, _)| (&name[..at], &name[at + ".so".len()..]);
    name.match_indices(".so")
        .map(around)
        .find(|(stem, tail)| !stem.is_empty() && (tail.is_empty() || tail.starts_with('.')))
}

pub(crate) fn is_library(path: &str) -> bool {
    split_name(path).is_some()
}

/// A library's name without its folder, its `.so` and its version: `libcublas` for `/x/libcublas.so.11`.
pub fn stem(path: &str) -> &str {
    split_name(path).map_or(base(path), |(stem, _)| stem)
}

/// The version at the end of a library's name: 11.2 for `libcudart.so.11.2`.
pub fn soversion(path: &str) -> Option<Version> {
    Version::find(split_name(path)?.1)
}

/// Whether a file of this name is a library, such as `libz.so` or `libz.so.1.3`.
///
/// The files that are kept beside one, such as `libz.so.1.debug`, are not.
pub fn is_library_file(name: &str) -> bool {
    let Some((_, tail)) = name.rsplit_once(".so") else { return false };
    let is_numbered = tail.starts_with('.') && tail[1..].starts_with(|c: char| c.is_ascii_digit());
    let is_sidecar = [".py", ".debug", ".hmac", ".sig", ".conf", ".txt"].iter().any(|end| tail.ends_with(end));
    tail.is_empty() || is_numbered && !is_sidecar
}

/// Finds a mix among libraries that must all come from one release, such as the parts of cuDNN.
///
/// Returns the part that differs from the most others, and the first part that it differs from.
pub fn find_stray<T>(parts: &[T], differ: impl Fn(&T, &T) -> bool) -> Option<(&T, &T)> {
    let stray = parts.iter().max_by_key(|part| parts.iter().filter(|other| differ(part, other)).count())?;
    Some((stray, parts.iter().find(|other| differ(stray, other))?))
}

/// The Python package that holds a path.
pub(crate) fn package(path: &str) -> Option<&str> {
    let (_, inside) = path.rsplit_once("site-packages/").or_else(|| path.rsplit_once("dist-packages/"))?;
    inside.split(['/', '.', '-']).next().filter(|name| !name.is_empty())
}

/// What put a file at this path: `pip`, `conda`, `toolkit`, `system` or `other`. A bare name does not say.
pub(crate) fn install(path: &str) -> Option<&'static str> {
    let dir = dir(path)?;
    let within = |marks: &[&str]| marks.iter().any(|mark| dir.contains(mark));
    Some(if package(path).is_some() {
        "pip"
    } else if within(&["conda", "mamba", "miniforge", "/envs/"]) {
        "conda"
    } else if within(&["/cuda/", "/cuda-", "/hpc_sdk/"]) {
        "toolkit"
    } else if dir.starts_with("/lib") || dir.starts_with("/usr/lib") {
        "system"
    } else {
        "other"
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_a_name_at_its_so() {
        assert_eq!(stem("/x/lib.socket.so.1.2"), "lib.socket");
        assert_eq!(soversion("/x/libfoo-2.so.1.2").unwrap().to_string(), "1.2");
        assert!(!is_library("/run/docker.sock"));
    }

    #[test]
    fn files_beside_a_library_are_not_libraries() {
        assert!(["libz.so", "libz.so.1.3", "m.abi3.so"].into_iter().all(is_library_file));
        assert!(!["libz.so.1.debug", "libz.so.6-gdb.py", "ld.so.conf", "docker.sock"].into_iter().any(is_library_file));
    }

    #[test]
    fn tells_installs_apart() {
        assert_eq!(install("/opt/conda/lib/python3.11/site-packages/torch/lib/libc10.so"), Some("pip"));
        assert_eq!(install("/opt/conda/lib/libz.so.1"), Some("conda"));
        assert_eq!(install("/usr/local/cuda-12.4/lib64/libcudart.so.12"), Some("toolkit"));
        assert_eq!(install("/lib64/libc.so.6"), Some("system"));
        assert_eq!(install("libc.so.6"), None);
    }
}
