//! Finds parts of different cuDNN installs in library listings.

use std::collections::BTreeMap;

use crate::Version;
use crate::facts::cuda::MixedCudnn;
use crate::facts::loader::LibraryFile;
use crate::facts::{Fact, Facts};
use crate::library;

/// Tools that show which copy the loader takes. The others show only that a copy exists.
const RESOLVING_TOOLS: &[&str] = &["ldd", "LD_DEBUG", "ldconfig", "maps"];

/// Far more than several complete installs have; it bounds the pairwise comparison.
const MAX_PARTS: usize = 256;

struct CudnnPart<'a> {
    name: String,
    folder: Option<String>,
    install: Option<&'static str>,
    release: Option<Version>,
    fact: &'a Fact,
}

/// Parts that would be loaded together, since they are resolved by the loader or linked in one folder.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum LoadGroup {
    Resolved,
    Folder(Option<String>),
}

pub(super) fn mixed_installs(facts: &Facts) -> Vec<Fact> {
    let mut groups: BTreeMap<_, Vec<CudnnPart>> = BTreeMap::new();
    for (file, fact) in facts.of::<LibraryFile>().filter(|(file, _)| file.name.starts_with("libcudnn")) {
        let Some(soversion) = library::soversion(&file.name) else { continue };
        let part = CudnnPart::new(&file, fact);
        let load_group = if RESOLVING_TOOLS.iter().any(|tool| file.origin.starts_with(tool)) {
            LoadGroup::Resolved
        } else if soversion.parts().count() == 1 && part.release.is_some() {
            // The loader opens the link that has the major version alone. Other releases may lie beside it unused.
            LoadGroup::Folder(part.folder.clone())
        } else {
            continue;
        };
        let group = groups.entry((&fact.place.origin.host, soversion.major(), load_group)).or_default();
        // Each rank may list the same files.
        let is_repeat = |known: &CudnnPart| known.fact.fields == fact.fields;
        if group.len() < MAX_PARTS && !group.iter().any(is_repeat) {
            group.push(part);
        }
    }
    groups.values().filter_map(|parts| mix(parts)).collect()
}

fn mix(parts: &[CudnnPart]) -> Option<Fact> {
    // One part in two installs means two listings, and nothing says which lines belong together.
    let is_listed_twice = |part: &CudnnPart| {
        parts.iter().any(|other| library::stem(&other.name) == library::stem(&part.name) && other.differs_from(part))
    };
    if parts.iter().any(is_listed_twice) {
        return None;
    }
    let (stray, other) = library::find_stray(parts, CudnnPart::differs_from)?;
    let mixed = MixedCudnn {
        stray_name: stray.name.clone(),
        stray_folder: stray.folder.clone(),
        stray_install: stray.install.map(str::to_owned),
        stray_release: stray.release.clone(),
        name: other.name.clone(),
        folder: other.folder.clone(),
        install: other.install.map(str::to_owned),
        release: other.release.clone(),
    };
    let mut fact = Fact::new(mixed, stray.fact.place.clone());
    fact.support.push(other.fact.place.clone());
    Some(fact)
}

impl<'a> CudnnPart<'a> {
    fn new(file: &LibraryFile, fact: &'a Fact) -> Self {
        let path = without_detours(&file.path);
        let mut releases = file.target.iter().chain([&path]).filter_map(|path| library::soversion(path));
        Self {
            name: file.name.clone(),
            folder: library::dir(&path).map(str::to_owned),
            install: library::install(&path),
            release: releases.find(|release| release.parts().count() > 1),
            fact,
        }
    }

    fn differs_from(&self, other: &Self) -> bool {
        match (&self.release, &other.release, self.install.zip(other.install)) {
            (Some(own), Some(others), _) => !own.agrees_with(others),
            // Wheels hold no links, whereas `/lib` and `/usr/lib`, or `cuda` and `cuda-12.4`, are often one folder.
            (_, _, Some(("pip", "pip"))) => {
                self.folder.as_deref().map(lib_alias) != other.folder.as_deref().map(lib_alias)
            }
            (_, _, installs) => installs.is_some_and(|(own, others)| own != others),
        }
    }
}

/// A virtual environment's `lib64` is a link to its `lib`.
fn lib_alias(folder: &str) -> String {
    folder.replace("/lib64/", "/lib/")
}

/// The path without the `..` steps that `$ORIGIN` leaves in it.
fn without_detours(path: &str) -> String {
    let mut steps: Vec<&str> = Vec::new();
    for step in path.split('/').filter(|&step| step != ".") {
        if step == ".." && steps.last().is_some_and(|&last| last != ".." && !last.is_empty()) {
            steps.pop();
        } else {
            steps.push(step);
        }
    }
    steps.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    const WHEEL: &str = "/venv/lib/python3.11/site-packages/nvidia/cudnn/lib";

    fn resolved(parts: &[(&str, &str)]) -> Vec<MixedCudnn> {
        let line = |(name, folder): &(&str, &str)| format!("\t{name} => {folder}/{name} (0x00007f1000000000)\n");
        read(&parts.iter().map(line).collect::<String>())
    }

    #[test]
    fn the_part_from_the_rarer_install_is_the_stray() {
        let mixed =
            resolved(&[("libcudnn_ops.so.9", "/usr/lib64"), ("libcudnn.so.9", WHEEL), ("libcudnn_graph.so.9", WHEEL)]);
        assert_eq!(mixed[0].stray_name, "libcudnn_ops.so.9");
        assert_eq!((mixed[0].stray_install.as_deref(), mixed[0].install.as_deref()), (Some("system"), Some("pip")));
    }

    #[test]
    fn two_spellings_of_one_folder_are_no_mix() {
        let detour = "/venv/lib64/python3.11/site-packages/torch/lib/../../nvidia/cudnn/lib";
        assert_eq!(resolved(&[("libcudnn.so.9", WHEEL), ("libcudnn_graph.so.9", detour)]), []);
        assert_eq!(resolved(&[("libcudnn.so.9", "/lib64"), ("libcudnn_graph.so.9", "/usr/lib64")]), []);
    }

    #[test]
    fn separate_listings_and_major_versions_are_no_mix() {
        let twice = [("libcudnn.so.9", WHEEL), ("libcudnn_ops.so.9", WHEEL), ("libcudnn.so.9", "/usr/lib64")];
        assert_eq!(resolved(&twice), []);
        assert_eq!(resolved(&[("libcudnn_ops.so.9", WHEEL), ("libcudnn_ops_infer.so.8", "/usr/lib64")]), []);
    }
}
