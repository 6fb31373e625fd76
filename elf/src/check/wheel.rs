//! A wheel's files, as one installed package.

use std::path::Path;

use anyhow::Result;
use whyfail_core::library::is_library_file;

use super::install::{Install, package_name};
use crate::format::Damage;
use crate::fs::DirEntry;
use crate::loader::files::{Files, Refusal};
use crate::paths::name_of;
use crate::python::WheelName;

pub fn install<'a>(files: &'a Files<'a>, wheel: &Path, requires: &[String]) -> Result<Install<'a>> {
    let (name, mut install) = (name_of(wheel), Install::new(files));
    let package = package_name(name.split('-').next().unwrap_or_default());
    let is_native = |DirEntry { path, .. }: &DirEntry| {
        is_library_file(&name_of(path)) || !matches!(files.open(path), Err(Refusal::Damaged(Damage::Other(_))))
    };
    for path in files.fs.walk(wheel, &is_native, &mut Vec::new())? {
        install.recorded.insert(name_of(&path));
        install.add(&package, path);
    }
    (install.is_python, install.requires) = (true, requires.to_vec());
    let is_pure = WheelName::parse(&name).is_some_and(|name| name.platforms.contains(&"any"));
    install.packages.entry(package).or_default().is_pure = is_pure;
    Ok(install)
}
