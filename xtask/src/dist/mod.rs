//! A release: everything under `dist/`. Each program is tried before the checksums are written.

mod binary;
mod crates;
mod example;
mod files;
pub mod install;
mod licences;
mod manuals;
mod wheel;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use whyfail_needs::named;

use self::files::write;
use self::manuals::write_manuals;
use crate::setup::require;
use crate::shell::{command, output};
use crate::{deny, web};

pub fn build_static() -> Result<()> {
    binary::build_static(std::env::consts::ARCH, Path::new("dist/whyfail"))?;
    licences::write(Path::new("dist"))
}

pub fn build() -> Result<()> {
    ensure!(cfg!(all(target_os = "linux", target_arch = "x86_64")), "a release is built on x86-64 Linux");
    let tools = ["cargo-deny", "glibc-2.17", "qemu-x86_64", "venv", "wheel", "python3.8", web::TARGET.name].map(named);
    let for_arm = ["aarch64-linux-gnu-gcc", "aarch64-libc"].map(named);
    require(&[&tools[..], &for_arm, &[binary::AARCH64]].concat())?;
    deny::check()?;
    let dist = Path::new("dist");
    if dist.exists() {
        fs::remove_dir_all(dist)?;
    }
    licences::write(dist)?;
    let native = dist.join("whyfail");
    for (architecture, folder) in [("x86_64", dist), ("aarch64", &dist.join("aarch64"))] {
        let program = folder.join("whyfail");
        binary::build_static(architecture, &program)?;
        binary::try_static(architecture, &program)?;
        if program == native {
            write_manuals(&native, dist)?;
        }
        let wheel = wheel::pack(&program, architecture, dist, folder)?;
        if program == native {
            install::from_wheel(&wheel)?;
        }
    }
    binary::build_bot(&dist.join("whyfail-bot"), &native)?;
    web::build()?;
    write_checksums(dist)
}

fn write_checksums(folder: &Path) -> Result<()> {
    let listing = output(command("find . -type f").current_dir(folder), 0)?;
    let mut paths: Vec<&str> = listing.lines().map(|path| path.trim_start_matches("./")).collect();
    paths.sort_unstable();
    let mut sums = String::new();
    for path in paths {
        writeln!(sums, "{:x}  {path}", Sha256::digest(fs::read(folder.join(path))?))?;
    }
    eprint!("{sums}");
    write(&folder.join("SHA256SUMS"), sums)
}
