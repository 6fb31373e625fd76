//! Tells a real difference from one that any two machines have.

use crate::rule::expr::is_like;

/// Distributions keep the same libraries in different folders.
const SYSTEM_FOLDERS: &[&str] = &["/lib", "/lib64", "/lib/*-linux-gnu*"];

/// The kernel derives these from the memory that is left after its boot.
const ROUGH_NUMBERS: &[&str] = &["memory", "threads", "locked memory", "/dev/shm"];

pub(super) fn is_same(name: &str, a: &str, b: &str) -> bool {
    let number = |text: &str| {
        let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        Some((digits.parse::<f64>().ok()?, unit.to_owned()))
    };
    if let Some(((a, a_unit), (b, b_unit))) = number(a).zip(number(b)).filter(|_| ROUGH_NUMBERS.contains(&name)) {
        return a_unit == b_unit && (a - b).abs() <= a.max(b) / 10.0;
    }
    let (a, b): (Vec<&str>, Vec<&str>) = (entries(a).collect(), entries(b).collect());
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_entry(a, b))
}

/// The parts of a search path or a list.
fn entries(value: &str) -> impl Iterator<Item = &str> {
    value.split([':', ','])
}

pub(super) fn is_same_entry(a: &str, b: &str) -> bool {
    let (a, b) = (parts(a), parts(b));
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| *a == b || has_pseudonym(a) || has_pseudonym(b))
}

/// A path's parts, without what only tells whose machine it is.
fn parts(entry: &str) -> Vec<&str> {
    if entry.starts_with("GPU-") || entry.starts_with("MIG-") {
        return vec!["a GPU's UUID"];
    }
    let (folder, name) = entry.rsplit_once('/').unwrap_or_default();
    if name.contains(".so") && is_system_folder(folder) {
        return vec!["a system folder", name];
    }
    let mut parts = Vec::new();
    for part in entry.trim_end_matches('/').split('/') {
        match (&parts[..], part) {
            (["", "home"], _) | ([""], "root") => parts = vec!["~"],
            ([_, _, ..], "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

pub(super) fn is_system_folder(folder: &str) -> bool {
    let folder = folder.strip_prefix("/usr").unwrap_or(folder);
    folder.matches('/').count() <= 2 && SYSTEM_FOLDERS.iter().any(|pattern| is_like(folder, pattern))
}

/// Each machine has its own salt, so a pseudonym may stand for any name.
fn has_pseudonym(part: &str) -> bool {
    let is_hash = |rest: &str| rest.get(..6).is_some_and(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()));
    ["user-", "host-", "name-", "site-"].iter().any(|start| part.split(start).skip(1).any(is_hash))
}
