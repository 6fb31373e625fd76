//! `compute-capabilities.tsv`: the CUDA releases that compile for each target, from what their own `ptxas` accepts.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::{curated, files, numbers, rows, save};

const HEAD: &str = "\
# The CUDA releases that can compile for each compute capability. No last release: still supported.
# The last two columns give the first release for its targets that end in `a` and `f`, such as `sm_90a` and `sm_100f`.
# Sources: `ptxas --help` of CUDA 11.8 and later, and xtask/src/tables/capabilities.txt.
capability\tsm\tfamily\tfirst_cuda\tlast_cuda\tfirst_cuda_a\tfirst_cuda_f";

pub fn write(folder: &str) -> Result<()> {
    let mut helps = Vec::new();
    for (name, text) in files(Path::new(folder), |name| name.starts_with("ptxas-") && name.ends_with(".txt"))? {
        let targets: Vec<String> =
            text.split('\'').filter_map(|word| word.strip_prefix("sm_")).map(String::from).collect();
        ensure!(!targets.is_empty(), "{name} is not the output of `ptxas --help`");
        helps.push((name["ptxas-".len()..name.len() - ".txt".len()].to_owned(), targets));
    }
    helps.sort_by_key(|(release, _)| numbers(release));
    let Some((newest, _)) = helps.last() else { bail!("{folder} holds no file such as ptxas-12.8.txt") };
    let known = curated("capabilities.txt")?;
    for target in helps.iter().flat_map(|(_, targets)| targets) {
        let sm = target.trim_end_matches(['a', 'f']);
        ensure!(rows(&known).any(|words| words[0] == sm), "capabilities.txt must give the family of sm_{sm}");
    }
    let releases = |target: String| {
        helps.iter().filter(move |(_, targets)| targets.contains(&target)).map(|(release, _)| release.as_str())
    };
    let row = |words: Vec<&str>| {
        let (sm, family) = (words[0], words[1]);
        let first_with = |suffix: &str| releases(format!("{sm}{suffix}")).next().unwrap_or_default();
        let first = words.get(2).map_or(first_with(""), |first| first.trim_matches('-'));
        let last = words.get(3).copied().or(releases(sm.into()).next_back().filter(|last| last != newest));
        let (major, minor) = sm.split_at(sm.len() - 1);
        let capability = format!("{major}.{minor}");
        [capability.as_str(), sm, family, first, last.unwrap_or_default(), first_with("a"), first_with("f")].join("\t")
    };
    save("rules/tables/compute-capabilities.tsv", "capabilities", HEAD, &rows(&known).map(row).collect::<Vec<_>>())
}
