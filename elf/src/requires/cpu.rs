//! The CPU extensions of all the files together.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::sheet::{CpuNeeds, ExtensionBasis, ExtensionUse};
use crate::format::{Elf, Reachability, UsedExtension};
use crate::variant::is_variant;

pub fn needs(files: &[(PathBuf, Elf)]) -> Option<CpuNeeds> {
    let all = || files.iter().map(|(path, elf)| (path.as_path(), elf)).filter(|(_, elf)| elf.arch == "x86_64");
    all().next()?;
    let (mut level, mut needed, mut uses) = (1, Vec::new(), Vec::new());
    for (path, elf) in all() {
        let is_chosen = elf.needed_level() > 1 && is_variant(path, elf, all());
        if !is_chosen {
            level = level.max(elf.needed_level());
            needed.extend(elf.extensions.iter().filter(|found| found.is_needed()));
        }
        uses.extend(of_file(path, elf, is_chosen));
    }
    needed.sort_by_key(|found| (Reverse(found.rank()), found.instruction.flag));
    needed.dedup_by_key(|found| found.instruction.flag);
    Some(CpuNeeds { level, extensions: needed.iter().map(|found| found.instruction.extension.into()).collect(), uses })
}

fn of_file(path: &Path, elf: &Elf, is_chosen: bool) -> Vec<ExtensionUse> {
    use ExtensionBasis::{AtStart, Guardable, Marked, Throughout, Variant};
    let file = path.display().to_string();
    let basis_of = |found: &UsedExtension| match found.reachability {
        Reachability::Guardable => Guardable,
        _ if is_chosen => Variant,
        Reachability::AtStart => AtStart,
        Reachability::Throughout => Throughout,
    };
    let marked = (elf.level > 1).then(|| ExtensionUse {
        file: file.clone(),
        extensions: vec![format!("x86-64-v{}", elf.level)],
        basis: if is_chosen { Variant } else { Marked },
        instruction: None,
        address: None,
    });
    let decoded = [AtStart, Throughout, Variant, Guardable].into_iter().filter_map(|basis| {
        let alike: Vec<&UsedExtension> = elf.extensions.iter().filter(|found| basis_of(found) == basis).collect();
        Some(ExtensionUse {
            file: file.clone(),
            extensions: alike.iter().map(|found| found.instruction.extension.into()).collect(),
            basis,
            instruction: Some(alike.first()?.instruction.mnemonic.clone()),
            address: Some(alike.first()?.address),
        })
    });
    marked.into_iter().chain(decoded).collect()
}
