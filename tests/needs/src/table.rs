//! Everything that `cargo xtask test` uses. The tests break real programs, and read what the real tools say of them.

use std::path::PathBuf;

use crate::need::{Environment, Need, Source};

/// The need for one of Rust's targets. conda-forge's toolchain is the oldest Rust that we support, so a build with it
/// also checks that promise.
#[macro_export]
macro_rules! rust_target {
    ($target:literal) => {
        $crate::Need::new(
            $target,
            $crate::Source::RustTarget($crate::Environment {
                folder: concat!("rust-", $target),
                packages: concat!(
                    "rust=",
                    env!("CARGO_PKG_RUST_VERSION"),
                    " rust-std-",
                    $target,
                    "=",
                    env!("CARGO_PKG_RUST_VERSION")
                ),
            }),
        )
    };
}

const SYSROOT: Environment = Environment { folder: "sysroot", packages: "sysroot_linux-64=2.17" };
const FORGE: Environment = Environment { folder: "forge", packages: "gitea=1.25 actionlint=1.7" };
const DENY: Environment = Environment { folder: "deny", packages: "cargo-deny=0.19" };

/// kubernetes-validate carries Kubernetes' schemas, so it needs no cluster. Debian and conda-forge have nothing that does.
const PYTHON: Environment =
    Environment { folder: "python", packages: "kubernetes-validate==1.37.0 wheel==0.45.1 ruff==0.17.8 mypy==2.5.0" };

/// The oldest Python that the package supports.
const OLD_PYTHON: Environment = Environment { folder: "old-python", packages: "python=3.8 ipython=8.12" };

const PY_SPY: Environment = Environment { folder: "py-spy", packages: "py-spy==0.4.4" };

/// A prerequisite comes before the entries that name it.
pub const TABLE: &[Need] = &[
    Need::new("root", Source::Machine("root, to start Slurm's jobs as another user")).probed_by("test $(id -u) = 0"),
    Need::new("namespaces", Source::Machine("user namespaces, which this system does not allow"))
        .probed_by("unshare --map-root-user --mount --net --uts --pid --fork --mount-proc true"),
    Need::new("ptrace", Source::Machine("the permission to trace any of the user's processes"))
        .probed_by("sleep 0.2 & cat /proc/$!/syscall"),
    Need::new("fuse", Source::Machine("root and /dev/fuse, to mount a file system that never answers"))
        .probed_by("test -w /dev/fuse && unshare --mount true"),
    Need::new("translations", Source::Machine("the files in /usr/share/locale, which this system's dpkg leaves out"))
        .probed_by("test -f /usr/share/locale/zh_CN/LC_MESSAGES/binutils.mo"),
    Need::new("rustfmt", Source::RustComponent).probed_by("cargo fmt --version"),
    Need::new("clippy", Source::RustComponent).probed_by("cargo clippy --version"),
    rust_target!("wasm32-unknown-unknown"),
    Need::apt("aarch64-linux-gnu-as", "binutils-aarch64-linux-gnu"),
    Need::apt("busybox", "busybox"),
    Need::apt("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"),
    Need::apt("aarch64-libc", "libc6-dev-arm64-cross").probed_by("test -f /usr/aarch64-linux-gnu/lib/libc.a"),
    Need::apt("bzip2", "bzip2"),
    Need::apt("curl", "curl"),
    Need::apt("dash", "dash"),
    Need::apt("file", "file"),
    Need::apt("fish", "fish"),
    Need::apt("g++", "g++"),
    Need::apt("gdb", "gdb"),
    Need::apt("gdb-multiarch", "gdb-multiarch"),
    Need::apt("git", "git"),
    Need::apt("groff", "groff-base"),
    Need::apt("ip", "iproute2"),
    Need::apt("jsonschema", "python3-jsonschema").probed_by("/usr/bin/python3 -c 'import jsonschema'"),
    Need::apt("libc-l10n", "libc-l10n")
        .probed_by("test -f /usr/share/locale/zh_CN/LC_MESSAGES/libc.mo")
        .after("translations"),
    Need::apt("locales", "locales").probed_by("test -f /usr/share/i18n/locales/zh_CN"),
    Need::apt("lz4", "lz4"),
    Need::apt("musl-gcc", "musl-tools"),
    Need::apt("openssl", "openssl"),
    Need::apt("python3", "python3"),
    Need::apt("qemu-aarch64", "qemu-user"),
    Need::apt("qemu-x86_64", "qemu-user"),
    Need::apt("setcap", "libcap2-bin").probed_by("test -x /sbin/setcap"),
    Need::apt("shellcheck", "shellcheck"),
    Need::apt("strace", "strace"),
    Need::apt("util-linux-locales", "util-linux-locales")
        .probed_by("test -f /usr/share/locale/zh_CN/LC_MESSAGES/util-linux.mo")
        .after("translations"),
    Need::apt("venv", "python3-venv").probed_by("python3 -c 'import ensurepip'"),
    Need::apt("xz", "xz-utils"),
    Need::apt("zip", "zip"),
    Need::apt("zsh", "zsh"),
    Need::apt("zstd", "zstd"),
    Need::apt("journalctl", "systemd"),
    Need::apt("systemd-analyze", "systemd"),
    Need::apt("systemd-journal-remote", "systemd-journal-remote")
        .probed_by("test -x /lib/systemd/systemd-journal-remote"),
    Need::new("prometheus-node-exporter", Source::AptDaemon("prometheus-node-exporter")).after("namespaces"),
    Need::new("munged", Source::AptDaemon("munge")).after("root"),
    Need::new("slurmctld", Source::AptDaemon("slurmctld")).after("root"),
    Need::new("slurmd", Source::AptDaemon("slurmd")).after("root"),
    Need::apt("sbatch", "slurm-client").after("root"),
    // Ubuntu has Chromium only as a snap, which cannot read the files that the page's tests put in /tmp.
    Need::apt("chromium", "chromium").probed_by("command -v chromium | grep -v ^/snap/"),
    Need::apt("npm", "npm"),
    Need::new("node", Source::Machine("Node.js 18 or later"))
        .probed_by("node -e 'process.exit(parseInt(process.versions.node) >= 18 ? 0 : 1)'"),
    Need::new("node_modules", Source::Npm)
        .probed_by("test web/node_modules/.package-lock.json -nt web/package-lock.json")
        .after("npm"),
    Need::new("apt-get", Source::Machine("apt, as on Debian and Ubuntu")),
    Need::new("micromamba", Source::Machine("micromamba")),
    Need::new("glibc-2.17", Source::Conda(SYSROOT)),
    Need::new("gitea", Source::Conda(FORGE)),
    Need::new("actionlint", Source::Conda(FORGE)),
    Need::new("cargo-deny", Source::Conda(DENY)),
    Need::new("kubernetes-validate", Source::Pip(PYTHON)).after("venv"),
    Need::new("python3.8", Source::Conda(OLD_PYTHON)),
    Need::new("ruff", Source::Pip(PYTHON)).after("venv"),
    Need::new("mypy", Source::Pip(PYTHON)).after("venv"),
    Need::new("py-spy", Source::Pip(PY_SPY)).after("venv"),
    Need::new("wheel", Source::Pip(PYTHON)).after("venv"),
];

#[track_caller]
pub fn named(name: &str) -> Need {
    let Some(need) = TABLE.iter().find(|need| need.name == name) else {
        panic!("add `{name}` to {}, so that `cargo xtask test` installs it", file!());
    };
    *need
}

/// The root of a real glibc 2.17, which is too old for anything built here. It is there if `glibc-2.17` is met.
pub fn old_sysroot() -> PathBuf {
    SYSROOT.prefix().join("x86_64-conda-linux-gnu/sysroot")
}
