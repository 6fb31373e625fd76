//! Holds what a model's name promises to what real CPUs report. `cargo xtask tables cpus` writes the two lists.

use super::extension::Extension;
use super::model::{Model, arm_core};
use crate::facts::cpu::CpuModel;
use crate::parse::read;

const X86: &str = include_str!("real-x86-cpus.tsv");
const ARM: &str = include_str!("real-arm-cores.tsv");

/// Names that promise less than some part has. The flags outrank them.
const UNDERSTATED: &[(&str, &str)] = &[
    // Intel turned it off in early production.
    ("12th Gen", "avx512"),
];

/// Each row's name and flags. The first row lists every flag that was looked for.
fn rows(list: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let cells = list.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'));
    cells.map(|(name, flags)| (name, flags.split_whitespace().collect()))
}

fn model_read(name: &str) -> Option<Model> {
    Model::named(&read::<CpuModel>(&format!("model name\t: {name}\n")).first()?.name)
}

fn has(model: Model, flag: &str) -> Option<bool> {
    model.has(Extension::named(flag).unwrap())
}

#[test]
fn no_x86_name_says_other_than_its_cpu_and_most_are_read() {
    let mut rows = rows(X86);
    let (_, measured) = rows.next().unwrap();
    let (mut wrong, mut unread, mut count) = (Vec::new(), Vec::new(), 0);
    for (name, flags) in rows {
        count += 1;
        let Some(model) = model_read(name) else {
            unread.push(name);
            continue;
        };
        for flag in &measured {
            let is_known =
                UNDERSTATED.iter().any(|(series, start)| name.starts_with(series) && flag.starts_with(start));
            if has(model, flag).is_some_and(|has| has != flags.contains(flag)) && !is_known {
                wrong.push(format!("{name}: {flag}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    // The rest are engineering samples, consoles, embedded parts and names without a number.
    assert!(unread.len() * 5 < count, "of {count}: {unread:#?}");
}

/// An older kernel does not list newer flags, so only what is listed counts.
#[test]
fn no_arm_core_is_denied_what_it_lists() {
    let mut known = 0;
    for (core, flags) in rows(ARM).skip(1) {
        let (implementer, part) = core.split_once(' ').unwrap();
        let number = |text: &str| u64::from_str_radix(&text[2..], 16).unwrap();
        let Some(name) = arm_core(number(implementer), number(part)) else { continue };
        known += 1;
        let model = Model::named(name).unwrap();
        flags.iter().for_each(|flag| assert_ne!(has(model, flag), Some(false), "{name} has {flag}"));
        assert!(flags.contains(&"atomics") || has(model, "atomics") != Some(true), "{name} has no LSE");
    }
    assert!(known >= 15, "{known}");
}
