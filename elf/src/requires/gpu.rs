//! The CUDA runtime that the files link, and the GPUs that they have code for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use whyfail_core::{Catalogue, Version};

use super::sheet::{CudaNeeds, CudaRuntime, GpuTargets};
use crate::check::{is_from_nvidia, runtime_release};
use crate::format::Elf;

pub fn needs(catalogue: &Catalogue, files: &[(PathBuf, Elf)]) -> Option<CudaNeeds> {
    let (mut runtimes, mut code) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (path, elf) in files {
        for release in elf.dynamic.needed.iter().filter_map(|name| runtime_release(name)) {
            runtimes.entry(release).or_default().push(path.display().to_string());
        }
        if !elf.gpu_code.0.is_empty() && !is_from_nvidia(path) {
            code.entry(&elf.gpu_code.0).or_default().push(path.display().to_string());
        }
    }
    let runtimes = runtimes.into_iter().map(|(release, linked_by): (Version, _)| CudaRuntime {
        driver: oldest_driver(catalogue, &release),
        release: release.to_string(),
        linked_by,
    });
    let code = code
        .into_iter()
        .map(|(targets, files)| GpuTargets { targets: targets.iter().map(|(_, name)| name.clone()).collect(), files });
    Some(CudaNeeds { runtimes: runtimes.collect(), code: code.collect() })
        .filter(|needs| !needs.runtimes.is_empty() || !needs.code.is_empty())
}

/// Of a major release, this is the driver that serves all of it.
fn oldest_driver(catalogue: &Catalogue, release: &Version) -> Option<String> {
    let rows = catalogue.table("cuda-releases");
    let cell = |row: &BTreeMap<&str, &str>, column: &str| Version::parse(row.get(column)?);
    let alike = rows.iter().filter(|row| cell(row, "cuda").is_some_and(|cuda| cuda.agrees_with(release)));
    Some(alike.filter_map(|row| cell(row, "min_driver")).max()?.to_string())
}
