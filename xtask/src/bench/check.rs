//! `whyfail check` on real packages from PyPI, which are too large for CI: its verdicts, then its speed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use whyfail_needs::Need;

use super::{WHYFAIL, folder};
use crate::setup::require;
use crate::shell::{command, run as execute};

/// A name, what pip installs there, and the imports that show that it works.
const ENVIRONMENTS: &[(&str, &str, &str)] = &[
    ("science", "numpy scipy onnxruntime", "numpy, scipy.linalg, onnxruntime"),
    ("paddle", "paddlepaddle", "paddle"),
    ("torch", "torch torchvision torchaudio numpy", "torch, torchvision, torchaudio"),
];

pub fn run() -> Result<()> {
    require(&[Need::apt("hyperfine", "hyperfine"), Need::apt("libtree", "libtree")])?;
    let folder = folder("check")?;
    let whyfail = folder.join(WHYFAIL);
    for (name, packages, modules) in ENVIRONMENTS {
        let environment = environment(&folder, name, packages)?;
        execute(Command::new(environment.join("bin/python")).arg("-c").arg(format!("import {modules}")))?;
        execute(Command::new(&whyfail).arg("check").arg(environment))?;
    }
    cudnn_mix(&whyfail, &folder)?;

    let libraries = command("find torch/ -type f ( -name *.so -o -name *.so.[0-9]* )").current_dir(&folder).output()?;
    fs::write(folder.join("libraries"), libraries.stdout)?;
    let mut hyperfine = command("hyperfine --shell none --ignore-failure --warmup 2 --runs 10");
    hyperfine.args([
        format!("{WHYFAIL} check torch").as_str(),
        "xargs -a libraries ldd -r",
        "xargs -a libraries libtree -vv",
    ]);
    execute(hyperfine.current_dir(folder))
}

pub(super) fn environment(folder: &Path, name: &str, packages: &str) -> Result<PathBuf> {
    let prefix = folder.join(name);
    let done = prefix.join(".complete");
    if !done.exists() {
        execute(command("python3 -m venv").arg(&prefix))?;
        execute(Command::new(prefix.join("bin/pip")).args(["install", "--quiet"]).args(packages.split(' ')))?;
        fs::write(done, "")?;
    }
    Ok(prefix)
}

/// One part of cuDNN 8.5 in front of an install of 8.9.
fn cudnn_mix(whyfail: &Path, folder: &Path) -> Result<()> {
    let old = environment(folder, "cudnn-8.5", "nvidia-cudnn-cu11==8.5.0.96 nvidia-cublas-cu11")?;
    let new = environment(folder, "cudnn-8.9", "nvidia-cudnn-cu11==8.9.6.50")?;
    execute(Command::new(whyfail).arg("check").args([&old, &new]))?;
    let stray = folder.join("stray");
    fs::create_dir_all(&stray)?;
    let link = "find -H . ( -name libcudnn_ops_infer.so.8 -o -name libcublas*.so.11 ) -exec cp --link --force -t";
    execute(command(link).arg(&stray).args(["{}", "+"]).current_dir(old))?;
    let output =
        Command::new(whyfail).args(["check", "--lang", "en"]).arg(new).env("LD_LIBRARY_PATH", stray).output()?;
    let report = String::from_utf8(output.stdout)?;
    let title = report.lines().next().unwrap_or_default();
    println!("{title}");
    ensure!(["cudnn.version-skew", "8.5.0", "8.9.6"].iter().all(|word| title.contains(word)), "the mix was not named");
    Ok(())
}
