//! The stored formats: bundles, what `check --against` and `diff` read in them, and summaries.

use std::sync::LazyLock;

use anyhow::Result;
use whyfail_core::bundle::{Bundle, Outcome, Section};
use whyfail_core::diff::Comparison;
use whyfail_core::input::decode;
use whyfail_core::{Analysis, Lang, is_summary};
use whyfail_elf::System;
use whyfail_elf::python::PythonTarget;

use crate::Target;
use crate::common::{self, CATALOGUE};

const CODE: &[&str] = &[
    "core/src/bundle.rs",
    "core/src/parse/bundle.rs",
    "core/src/diff",
    "elf/src/inventory.rs",
    "tests/fixtures/summary-1.whyfail",
];

pub const TARGET: Target = Target { name: "bundle", run, seeds, code: CODE };

pub const LIBRARIES: &str = "whyfail-libraries 1
architecture x86_64
level 2
libc glibc 2.17
folder LD_LIBRARY_PATH /opt/lib
  offers libb.so B_1
folder system /lib64
  offers ld-linux-x86-64.so.2 GLIBC_2.3
  offers libc.so.6 GLIBC_2.17 GLIBC_PRIVATE
end of libraries
";

/// The sections that `diff` reads by itself: each one's name, source and text.
const SECTIONS: &[(&str, &str, &str)] = &[
    ("inventory", "the loader's folders", LIBRARIES),
    ("python", "the packages", "in /usr/lib/python3.11/site-packages\nnumpy==1.26.4\ntorch==2.4.0+cu121\n"),
    ("environment", "/etc/ld.so.preload, and LD_LIBRARY_PATH", "LD_LIBRARY_PATH=/a:/b\nalways preloaded: /c.so\n"),
    ("limits", "the limits", "the stack is limited to 8 MiB\nlocked memory is unlimited\n"),
    ("cgroup", "/sys/fs/cgroup", "the group /a may use 512 MiB\n"),
    ("mounts", "/proc/mounts", "tmpfs /tmp tmpfs rw,noexec 0 0\n"),
    ("mounts", "df -h", "shm 64M 0 64M 0% /dev/shm\n"),
    ("driver", "/proc/modules", "nvidia 1 0 - Live 0x0\n"),
    ("ldd", "ldd app", "\tlibb.so => /opt/lib/libb.so (0x7f00)\n\tliba.so => not found\n"),
];

static OTHER: LazyLock<Bundle> = LazyLock::new(|| bundle(SECTIONS, Outcome::Complete));

fn bundle(sections: &[(&str, &str, &str)], outcome: Outcome) -> Bundle {
    let mut bundle = Bundle::new("gpu7");
    bundle.header.push(("collected".into(), "2026-03-02T10:11:12Z".into()));
    bundle.sections =
        sections.iter().map(|&(name, source, text)| Section::new(name, source, outcome, text.into())).collect();
    bundle
}

fn run(input: &[u8]) {
    let mut analysis = Analysis::new(&CATALOGUE);
    if is_summary(input) {
        // Twice, as a fleet's summaries are merged: counts add up and sources shift.
        if ["a", "b"].iter().any(|name| analysis.merge(name, input).is_err()) {
            return;
        }
    } else {
        if let Ok(bundle) = Bundle::parse(&decode(input)) {
            let texts = |bundle: &Bundle| bundle.sections.iter().map(|it| it.text.as_str()).collect::<String>();
            let _ = System::from_inventory(&texts(&bundle), bundle.host.clone());
            let _ = Bundle::parse(&bundle.to_string());
            PythonTarget::of_bundle(&bundle.sections);
            let comparison = Comparison::new(&CATALOGUE, ("a", &OTHER), ("b", &bundle), Lang::En);
            common::assert_is_plain(&comparison.to_markdown());
            comparison.to_terminal(60);
            if input.len().is_multiple_of(4) {
                assert_eq!(Comparison::new(&CATALOGUE, ("a", &bundle), ("b", &bundle), Lang::Zh).differences, []);
            }
        }
        analysis.feed(input);
        let summary = analysis.copy().summarise(Some("gpu7"));
        assert_eq!(Analysis::new(&CATALOGUE).merge("a", summary.as_bytes()), Ok(()), "{summary}");
    }
    common::assert_is_plain(&common::report(&analysis.finish(), input.len()).to_markdown());
}

fn seeds() -> Result<Vec<Vec<u8>>> {
    let mut seeds = Vec::new();
    for name in ["bundle-1-collect.txt", "bundle-1-run.txt", "summary-1.whyfail"] {
        seeds.push(std::fs::read(common::in_repository("tests/fixtures").join(name))?);
    }
    seeds.extend(SECTIONS.chunks(2).map(|sections| bundle(sections, Outcome::Complete).to_string().into_bytes()));
    for (number, sample) in common::samples()?.iter().filter(|sample| !sample.is_near_miss).step_by(3).enumerate() {
        let mut analysis = Analysis::new(&CATALOGUE);
        analysis.feed(sample.text.as_bytes());
        seeds.push(analysis.summarise(None).into_bytes());
        if number.is_multiple_of(8) {
            seeds.push(bundle(&[("output", "a command", &sample.text)], Outcome::Cut).to_string().into_bytes());
        }
    }
    Ok(seeds)
}
