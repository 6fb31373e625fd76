//! `whyfail check --against tags` beside auditwheel and abi3audit, on wheels from PyPI: their verdicts and their speed.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::check::environment;
use super::timing::{GNU_TIME, once};
use super::{WHYFAIL, folder};
use crate::setup::require;
use crate::shell::{run as execute, succeeds};

/// A family of platform tags, an architecture, and the packages whose wheels are taken for them.
const DOWNLOADS: &[(&str, &str, &str)] = &[
    (
        "manylinux",
        "x86_64",
        "aiohttp argon2-cffi-bindings bcrypt cffi charset-normalizer contourpy cryptography debugpy greenlet grpcio h5py \
         kiwisolver lxml markupsafe msgpack numba numpy orjson pillow protobuf psutil psycopg2-binary pycryptodome \
         pydantic-core pynacl pyyaml pyzmq regex requests rpds-py ruff safetensors setuptools shapely tokenizers torch \
         torchvision tornado triton uvloop zstandard",
    ),
    ("manylinux", "aarch64", "bcrypt cffi kiwisolver markupsafe pillow psutil ujson"),
    ("manylinux", "armv7l", "watchfiles"),
    ("manylinux", "ppc64le", "rpds-py"),
    ("manylinux", "riscv64", "multidict"),
    ("manylinux", "s390x", "pydantic-core"),
    ("musllinux", "x86_64", "cryptography kiwisolver markupsafe numpy orjson pillow pyzmq"),
    ("musllinux", "aarch64", "bcrypt greenlet pyyaml"),
];

pub fn run() -> Result<()> {
    require(&[GNU_TIME])?;
    let folder = folder("wheels")?;
    let whyfail = folder.join(WHYFAIL);
    let (tools, house) = (environment(&folder, "tools", "auditwheel abi3audit")?.join("bin"), folder.join("house"));
    if !house.exists() {
        download(&tools.join("pip"), &folder.join("partial"))?;
        fs::rename(folder.join("partial"), &house)?;
    }
    let mut wheels: Vec<_> = fs::read_dir(&house)?.flatten().map(|entry| entry.path()).collect();
    wheels.sort();
    let (mut ratios, mut totals, mut agreed) = (Vec::new(), [0.0; 2], 0);
    println!("whyfail s   MiB  auditwheel s  times  wheel");
    for wheel in &wheels {
        let name = wheel.file_name().unwrap_or_default().to_string_lossy();
        let (report, seconds, mib) = measure(&whyfail, "check --against tags --format json", wheel)?;
        let (shown, theirs, _) = measure(&tools.join("auditwheel"), "show --json --allow-pure-python-wheel", wheel)?;
        println!("{seconds:9.3} {mib:5} {theirs:13.3} {:6.1}  {name}", theirs / seconds);
        let keeps_abi = !name.contains("-abi3-") || succeeds(Command::new(tools.join("abi3audit")).arg(wheel));
        let finding = &report["findings"][0]["title"];
        if finding.is_null() == (keeps_abi && keeps_platform(&name, &shown)) {
            agreed += 1;
        } else {
            let outside: Vec<_> = shown["external_libs"].as_object().into_iter().flat_map(|it| it.keys()).collect();
            let ours = if finding.is_null() { &report["summary"] } else { finding };
            println!(
                "  whyfail: {ours}\n  auditwheel: {} {outside:?}; abi3audit passes: {keeps_abi}",
                shown["overall_tag"]
            );
        }
        ensure!(mib <= 300, "{name} took more than 300 MiB");
        ratios.push(theirs / seconds);
        totals = [totals[0] + seconds, totals[1] + theirs];
    }
    ratios.sort_by(f64::total_cmp);
    let (least, median) = (ratios.first().context("there are no wheels")?, ratios[ratios.len() / 2]);
    println!("{agreed} of {} verdicts agree", wheels.len());
    println!(
        "times as fast: {:.1} in all, {median:.1} for the median wheel, {least:.1} at least",
        totals[1] / totals[0]
    );
    Ok(())
}

fn download(pip: &Path, folder: &Path) -> Result<()> {
    for (family, arch, packages) in DOWNLOADS {
        // pip takes only the very tags that it is given.
        let releases = if *family == "musllinux" { (1, 1..=2) } else { (2, 5..=39) };
        let platforms = releases.1.rev().map(|minor| format!("--platform={family}_{}_{minor}_{arch}", releases.0));
        let older = (*family == "manylinux").then(|| format!("--platform=manylinux2014_{arch}"));
        let mut pip = Command::new(pip);
        pip.args("download --quiet --no-deps --only-binary :all: --python-version 3.12 --dest".split(' ')).arg(folder);
        execute(pip.args(platforms).args(older).args(packages.split_whitespace()))?;
    }
    Ok(())
}

/// The JSON that a command prints, its seconds, and its peak memory in MiB.
fn measure(program: &Path, arguments: &str, wheel: &Path) -> Result<(Value, f64, u64)> {
    let timing = once(Command::new(program).args(arguments.split(' ')).arg(wheel))?;
    let json = serde_json::from_str(&timing.printed)
        .with_context(|| format!("{} failed on {}", program.display(), wheel.display()))?;
    Ok((json, timing.seconds, timing.mebibytes))
}

/// Whether the tag that auditwheel gives a wheel is as old as each of its own.
fn keeps_platform(name: &str, shown: &Value) -> bool {
    let release = |tag: &str| match tag.split('_').collect::<Vec<_>>()[..] {
        ["manylinux1", ..] => Some(5),
        ["manylinux2010", ..] => Some(12),
        ["manylinux2014", ..] => Some(17),
        ["manylinux", _, minor, ..] => minor.parse().ok(),
        // auditwheel cannot tell musl's releases apart.
        ["musllinux", ..] => Some(0),
        _ => None,
    };
    let mut own = name.rsplit('-').next().unwrap_or_default().trim_end_matches(".whl").split('.');
    let given = shown["overall_tag"].as_str().and_then(release);
    shown["pure"] == true || given.is_some() && own.all(|tag| release(tag) >= given)
}
