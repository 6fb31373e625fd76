//! Writes what wheel tags allow, from a folder that `pip install --no-deps --target FOLDER auditwheel abi3info` filled.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{numbers, save};

pub fn write(folder: &str) -> Result<()> {
    let folder = Path::new(folder);
    let read = |name: &str| fs::read_to_string(folder.join(name)).with_context(|| format!("cannot read {name}"));
    let (mut versions, mut libraries) = (Vec::new(), Vec::new());
    for family in ["manylinux", "musllinux"] {
        let mut policies: Vec<Value> =
            serde_json::from_str(&read(&format!("auditwheel/policy/{family}-policy.json"))?)?;
        policies.retain(|policy| policy["name"] != "linux");
        policies.sort_by_key(|policy| numbers(&release(policy)));
        versions.extend(policies.iter().flat_map(|policy| version_rows(family, policy)));
        libraries.extend(library_rows(family, &policies)?);
    }
    let auditwheel = format!("the policy files of auditwheel {}", installed(folder, "auditwheel")?);
    let abi3info = format!("abi3info {}, which follows CPython's Misc/stable_abi.toml", installed(folder, "abi3info")?);
    let tables = [
        ("versions", &auditwheel, VERSIONS, versions),
        ("libraries", &auditwheel, LIBRARIES, libraries),
        ("stable-abi", &abi3info, STABLE_ABI, stable_abi(&read("abi3info/_internal.py")?)?),
    ];
    tables.into_iter().try_for_each(|(name, source, head, rows)| {
        save(&format!("elf/src/tags/{name}.tsv"), "wheels", &format!("# Source: {source}.\n{head}"), &rows)
    })
}

const VERSIONS: &str = "# The symbol versions that a policy allows. Of a numbered family, only the newest is listed.
family\trelease\tarch\tversions";
const LIBRARIES: &str =
    "# A library is allowed from a release on. A symbol of it is refused up to and including a release.
family\trelease\tlibrary\tsymbol";
const STABLE_ABI: &str = "# The functions and data of the stable ABI, with the Python that added each.\nsymbol\tpython";

fn installed(folder: &Path, package: &str) -> Result<String> {
    let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let release =
        |name: String| Some(name.strip_prefix(package)?.strip_prefix('-')?.strip_suffix(".dist-info")?.to_owned());
    names.filter_map(release).next().with_context(|| format!("{package} is not installed in {}", folder.display()))
}

/// 2.17 for `manylinux_2_17`.
fn release(policy: &Value) -> String {
    policy["name"].as_str().unwrap_or_default().split('_').skip(1).collect::<Vec<_>>().join(".")
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn version_rows(family: &str, policy: &Value) -> Vec<String> {
    let row = |(arch, prefixes): (&String, &Value)| {
        let mut newest: BTreeMap<String, (Vec<u32>, String)> = BTreeMap::new();
        for tag in entries(prefixes).flat_map(|(prefix, ends)| strings(ends).map(move |end| format!("{prefix}_{end}")))
        {
            let (start, version) = tag.rsplit_once('_').unwrap_or_default();
            let version = numbers(version);
            let known = newest.entry(if version.is_empty() { &tag } else { start }.to_owned()).or_default();
            *known = known.clone().max((version, tag));
        }
        let tags: Vec<String> = newest.into_values().map(|(_, tag)| tag).collect();
        format!("{family}\t{}\t{arch}\t{}", release(policy), tags.join(" "))
    };
    entries(&policy["symbol_versions"]).map(row).collect()
}

fn library_rows(family: &str, policies: &[Value]) -> Result<Vec<String>> {
    let (mut releases, mut was_refused) = (BTreeMap::new(), None);
    for policy in policies {
        for library in strings(&policy["lib_whitelist"]) {
            releases.entry((library, "")).or_insert_with(|| release(policy));
        }
        let refused = entries(&policy["blacklist"])
            .flat_map(|(library, symbols)| strings(symbols).map(move |it| (library.as_str(), it)));
        let refused: BTreeSet<_> = refused.collect();
        ensure!(
            was_refused.is_none_or(|before| refused.is_subset(&before)),
            "{} refuses a symbol anew",
            policy["name"]
        );
        releases.extend(refused.iter().map(|&key| (key, release(policy))));
        was_refused = Some(refused);
    }
    Ok(releases
        .iter()
        .map(|((library, symbol), release)| format!("{family}\t{release}\t{library}\t{symbol}"))
        .collect())
}

/// Each function and variable is written as `symbol=Symbol(name="NAME", ...), added=PyVersion(major=3, minor=N)`.
fn stable_abi(source: &str) -> Result<Vec<String>> {
    let row = |entry: &str| {
        let minor = entry.split_once("minor=")?.1.split(|c: char| !c.is_ascii_digit()).next()?;
        Some(format!("{}\t3.{minor}", entry.split('"').nth(1)?))
    };
    let rows: Option<BTreeSet<String>> = source.split("symbol=Symbol(").skip(1).map(row).collect();
    Ok(rows.filter(|rows| !rows.is_empty()).context("abi3info has changed its format")?.into_iter().collect())
}
