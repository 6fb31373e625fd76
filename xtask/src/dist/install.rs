//! Installs whyfail in each way that a user can, outside the checkout, and diagnoses an example with it.
//!
//! The builds are unoptimised, to keep CI short. `cargo xtask dist` tries the wheel that it writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use whyfail_needs::named;

use super::example::diagnoses_example;
use super::files::write;
use super::manuals::{MANUALS, write_manuals};
use super::{licences, wheel};
use crate::shell::{cargo, command, output, run, target_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PROGRAMS: [&str; 2] = ["whyfail", "whyfail-bot"];

/// Packs `program` into a wheel, and installs that.
pub fn from_new_wheel(program: &Path) -> Result<()> {
    let scratch = TempDir::new()?;
    let folder = scratch.path();
    write_manuals(program, folder)?;
    licences::write(folder)?;
    from_wheel(&wheel::pack(program, std::env::consts::ARCH, folder, folder)?)
}

pub fn from_wheel(wheel: &Path) -> Result<()> {
    let scratch = TempDir::new()?;
    let prefix = scratch.path();
    run(command("python3 -m venv").arg(prefix))?;
    run(Command::new(prefix.join("bin/pip")).args(["install", "--quiet", "--no-index"]).arg(wheel))?;
    ensure!(MANUALS.iter().all(|(_, path)| prefix.join(path).is_file()), "the wheel lacks a manual");
    diagnoses_example(Command::new(prefix.join("bin/whyfail")).current_dir(prefix))?;
    diagnoses_example(Command::new(prefix.join("bin/python")).args(["-m", "whyfail"]).current_dir(prefix))?;
    test_python_package(wheel, &prefix.join("oldest"))
}

/// The venv sees the IPython that lies beside the oldest Python.
fn test_python_package(wheel: &Path, prefix: &Path) -> Result<()> {
    run(named("python3.8").command().args(["-m", "venv", "--system-site-packages"]).arg(prefix))?;
    run(Command::new(prefix.join("bin/pip")).args(["install", "--quiet", "--no-index"]).arg(wheel))?;
    run(Command::new(prefix.join("bin/python")).args(["-B", "-m", "unittest", "discover", "-s", "python/tests"]))
}

/// The repository is made of the working tree, so that uncommitted work is tested too.
pub fn from_git() -> Result<()> {
    let scratch = TempDir::new()?;
    let folder = scratch.path();
    let repository = folder.join("whyfail");
    run(command("git init --quiet").arg(&repository))?;
    for step in ["add --all", "-c user.name=test -c user.email=test@example.org commit --quiet --no-gpg-sign -m test"] {
        let mut git = command(&format!("git --work-tree . {step}"));
        run(git.env("GIT_DIR", repository.join(".git")).env_remove("GIT_INDEX_FILE"))?;
    }
    install(folder, &["--git", &format!("file://{}", repository.display()), "whyfail"])
}

pub fn from_packages() -> Result<()> {
    let scratch = TempDir::new()?;
    let folder = scratch.path();
    let mut package = cargo("package --quiet --locked --allow-dirty --no-verify");
    let names = published_crates()?;
    run(package.args(names.iter().flat_map(|name| ["--package", name])).arg("--target-dir").arg(folder))?;
    for name in &names {
        run(command(&format!("tar --extract --touch --file package/{name}-{VERSION}.crate")).current_dir(folder))?;
    }
    let libraries = names.iter().filter(|name| !PROGRAMS.contains(&name.as_str()));
    let patches: String = libraries.map(|name| format!("{name}.path = '{name}-{VERSION}'\n")).collect();
    write(&folder.join(".cargo/config.toml"), format!("[patch.crates-io]\n{patches}"))?;
    // This points the packaged lock file at the patches, and keeps every other version.
    let source = format!("whyfail-{VERSION}");
    output(cargo("tree --quiet").current_dir(folder.join(&source)), 0)?;
    install(folder, &["--path", &source])
}

/// The workspace's crates that do not say `publish = false`.
fn published_crates() -> Result<Vec<String>> {
    let metadata: serde_json::Value =
        serde_json::from_str(&output(&mut cargo("metadata --no-deps --format-version 1"), 0)?)?;
    let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
    let published = packages.iter().filter(|package| package["publish"].is_null());
    Ok(published.filter_map(|package| package["name"].as_str()).map(String::from).collect())
}

fn install(folder: &Path, source: &[&str]) -> Result<()> {
    let mut install = cargo("install --quiet --locked --debug --root . --config profile.dev.debug=false");
    // The repository's own profile optimises some crates, and the two installs could then not share their builds.
    let manifest: toml::Value = toml::from_str(&fs::read_to_string("Cargo.toml")?)?;
    for name in manifest["profile"]["dev"]["package"].as_table().into_iter().flat_map(toml::Table::keys) {
        install.arg(format!("--config=profile.dev.package.{name}.opt-level=0"));
    }
    // Each install has its source in a new folder, so incremental data would be written and never used.
    install.env("CARGO_INCREMENTAL", "0");
    run(install.args(source).arg("--target-dir").arg(target_dir()?.join("install")).current_dir(folder))?;
    diagnoses_example(Command::new(folder.join("bin/whyfail")).current_dir(folder))
}
