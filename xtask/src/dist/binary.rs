//! Builds the programs so that they start on old and bare systems, and sees that they do.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use whyfail_needs::{Need, old_sysroot, rust_target};

use super::example::diagnoses_example;
use super::files::copy;
use crate::cross::{cross_cargo, cross_dir};
use crate::shell::{command, is_root, output, run};

const MAX_BYTES: u64 = 16_000_000;

const X86_64: Need = rust_target!("x86_64-unknown-linux-gnu");
pub const AARCH64: Need = rust_target!("aarch64-unknown-linux-gnu");

pub fn build_static(architecture: &str, program: &Path) -> Result<()> {
    let target = if architecture == "aarch64" { AARCH64 } else { X86_64 };
    // Nothing unwinds in a program that aborts on a panic and has no symbols for a backtrace.
    let mut cargo =
        cross_cargo(target, &["-Cforce-unwind-tables=no"], "rustc --locked --profile static --package whyfail")?;
    cargo.args(["--", "-Ctarget-feature=+crt-static"]);
    if architecture == "aarch64" {
        // pep440_rs is also built as a shared library, so the dependencies need a linker for Arm too.
        cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
        cargo.arg(format!("-Clinker={}", std::path::absolute("xtask/src/dist/static-pie.sh")?.display()));
    }
    run(&mut cargo)?;
    copy(&cross_dir(target)?.join("static/whyfail"), program)?;
    let bytes = fs::metadata(program)?.len();
    eprintln!("wrote {}: {bytes} bytes", program.display());
    ensure!(bytes <= MAX_BYTES, "that is over the limit of {MAX_BYTES}");
    ensure_static_pie(program)
}

/// A position-independent executable is loaded at a random address, which makes a memory fault harder to exploit.
fn ensure_static_pie(program: &Path) -> Result<()> {
    let headers = output(command("readelf --wide --program-headers --dynamic").arg(program).env("LC_ALL", "C"), 0)?;
    ensure!(headers.contains("Elf file type is DYN"), "{} is not position-independent", program.display());
    ensure!(!headers.contains("INTERP") && !headers.contains("(NEEDED)"), "{} is not static", program.display());
    Ok(())
}

/// On the architecture's oldest CPU, and with no other file in reach.
pub fn try_static(architecture: &str, program: &Path) -> Result<()> {
    let (qemu, cpu) = (format!("qemu-{architecture}"), if architecture == "x86_64" { "qemu64" } else { "cortex-a53" });
    let emulated = || {
        let mut qemu = Command::new(&qemu);
        qemu.args(["-cpu", cpu]).arg(program);
        qemu
    };
    diagnoses_example(&mut emulated())?;
    run(emulated().args(["rules", "test"]))?;
    if architecture == std::env::consts::ARCH {
        let root = TempDir::new()?;
        copy(program, &root.path().join("whyfail"))?;
        let mut chroot = command(if is_root() { "unshare --root" } else { "unshare --map-root-user --root" });
        diagnoses_example(chroot.arg(root.path()).arg("/whyfail"))?;
    }
    Ok(())
}

/// The bot looks up names, which static glibc cannot do, so it is linked against the old glibc 2.17 instead.
pub fn build_bot(program: &Path, whyfail: &Path) -> Result<()> {
    let (target, sysroot) = (X86_64, old_sysroot());
    let mut cargo = cross_cargo(target, &[], "rustc --locked --profile dist --package whyfail-bot --bin whyfail-bot")?;
    cargo.env("CFLAGS", format!("--sysroot={}", sysroot.display())).arg("--");
    // This system's libgcc_s needs a newer glibc, but the bot will run with the old system's own.
    for option in ["--sysroot=@", "-B@/usr/lib64", "-L@/usr/lib64", "-L@/lib64", "-Wl,--allow-shlib-undefined"] {
        cargo.arg(format!("-Clink-arg={}", option.replace('@', &sysroot.to_string_lossy())));
    }
    run(&mut cargo)?;
    copy(&cross_dir(target)?.join("dist/whyfail-bot"), program)?;

    run(Command::new(whyfail).arg("check").arg(program).args(["--against", "centos7"]))?;
    let reply = output(Command::new(program).arg("preview").stdin(File::open("examples/glibc.log")?), 0)?;
    ensure!(reply.contains("loader.glibc-too-old"), "the bot replied: {reply}");
    Ok(())
}
