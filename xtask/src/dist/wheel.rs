//! A wheel with the static program, which pip puts on the `PATH`, and the Python package that calls it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;
use whyfail_needs::named;

use super::files::{copy, write};
use super::licences;
use super::manuals::MANUALS;
use crate::shell::run;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// `extras` holds the manuals and licences.
pub fn pack(program: &Path, architecture: &str, extras: &Path, into: &Path) -> Result<PathBuf> {
    let tree = TempDir::new()?;
    let [data, info] = ["data", "dist-info"].map(|part| tree.path().join(format!("whyfail-{VERSION}.{part}")));
    copy(program, &data.join("scripts/whyfail"))?;
    for entry in fs::read_dir("python/whyfail")? {
        let path = entry?.path();
        if path.is_file() {
            copy(&path, &tree.path().join(path.strip_prefix("python")?))?;
        }
    }
    MANUALS.iter().try_for_each(|(_, path)| copy(&extras.join(path), &data.join("data").join(path)))?;
    licences::FILES.iter().try_for_each(|name| copy(&extras.join(name), &info.join("licenses").join(name)))?;

    // A static program runs anywhere. The older names are for the pip of the old systems that need it most.
    let oldest = (architecture == "x86_64").then_some("manylinux1");
    let platforms = oldest.into_iter().chain(["manylinux2014", "manylinux_2_17", "musllinux_1_1"]);
    let platforms: Vec<String> = platforms.map(|platform| format!("{platform}_{architecture}")).collect();
    let tags: String = platforms.iter().map(|platform| format!("Tag: py3-none-{platform}\n")).collect();
    write(&info.join("WHEEL"), format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\n{tags}"))?;
    // There is no `Requires-Python`, since the program is of use beside an older Python too.
    let metadata = format!(
        "Metadata-Version: 2.1\nName: whyfail\nVersion: {VERSION}\nLicense: MIT\n\
         Summary: Names the root cause of a native or GPU failure from the logs you already have\n\
         Description-Content-Type: text/markdown\n\n{}",
        fs::read_to_string("README.md")?
    );
    write(&info.join("METADATA"), metadata)?;
    run(named("wheel").command().arg("pack").arg(tree.path()).arg("--dest-dir").arg(into))?;
    Ok(into.join(format!("whyfail-{VERSION}-py3-none-{}.whl", platforms.join("."))))
}
