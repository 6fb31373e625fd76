//! What the resolver makes of this machine's files.

use std::io;
use std::path::Path;

use whyfail_elf::{OnDamage, Resolver};

use super::gather::Probe;
use crate::disk::Disk;
use crate::this_system::{loader_environment, this_system};

/// How the loader would treat `path`.
pub fn resolution(path: &Path) -> Probe {
    let target = path.to_owned();
    Probe::computed("target", &path.to_string_lossy(), move || {
        let resolver = Resolver::new(&Disk, this_system());
        let resolution = resolver.resolve(&target, OnDamage::Describe);
        resolution.map(|resolution| resolution.text).map_err(|error| io::Error::other(format!("{error:#}")))
    })
}

/// The list that `whyfail check --against` reads.
pub fn inventory() -> Probe {
    let read = || Ok(whyfail_elf::inventory(&Disk, loader_environment()));
    Probe::computed("inventory", "the libraries that the loader offers", read)
}
