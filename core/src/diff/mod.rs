//! What differs between the machine that works and the one that does not, the likeliest cause first.

mod kind;
mod profile;
mod render;
mod same;

use std::collections::BTreeSet;

pub use kind::DifferenceKind;
use profile::{PRESENT, Profile, Readings, SYSTEMS};
use serde::Serialize;

use crate::bundle::Bundle;
use crate::text::is_printable;
use crate::{Catalogue, Lang};

/// The comparison of two bundles, which is also its JSON form.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The version of the JSON form. It stays 1 while fields and kinds are only added.
    pub schema: u32,
    /// The name of the bundle of the machine that works.
    pub a: String,
    /// The name of the other.
    pub b: String,
    /// By kind, and within a kind what B lacks or has changed before what only B has.
    pub differences: Vec<Difference>,
    /// The kinds that only one of the bundles shows.
    pub not_compared: Vec<DifferenceKind>,
    /// The language of the text and Markdown forms.
    #[serde(skip)]
    pub lang: Lang,
}

/// One thing in which two machines differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// What sort of thing it is.
    pub kind: DifferenceKind,
    /// Such as `numpy` or `LD_LIBRARY_PATH`. It is the same in every language.
    pub name: String,
    /// Its value on A, or `None` if A does not have it.
    pub a: Option<String>,
    /// Its value on B, likewise.
    pub b: Option<String>,
}

impl Comparison {
    /// Compares the bundle of the machine that works with that of the one that does not. Each comes with its name.
    pub fn new(catalogue: &Catalogue, a: (&str, &Bundle), b: (&str, &Bundle), lang: Lang) -> Self {
        let (works, fails) = (Profile::of(catalogue, a.1), Profile::of(catalogue, b.1));
        let (mut differences, mut not_compared) = (Vec::new(), Vec::new());
        for &kind in works.kinds.keys().chain(fails.kinds.keys()).collect::<BTreeSet<_>>() {
            match works.kinds.get(&kind).zip(fails.kinds.get(&kind)) {
                Some((a, b)) => differences.extend(compare(kind, a, b)),
                None => not_compared.push(kind),
            }
        }
        // A library that a program loads need not be listed again among all that the loader offers.
        let loaded = differences.iter().filter(|it| it.kind == DifferenceKind::Resolution);
        let loaded: BTreeSet<String> = loaded.map(|it| it.name.clone()).collect();
        differences.retain(|it| it.kind != DifferenceKind::Library || !loaded.contains(&it.name));
        for moved in differences.iter_mut().filter(|it| it.kind == DifferenceKind::Library) {
            if let (Some(a), Some(b)) = (&mut moved.a, &mut moved.b) {
                moved.kind = DifferenceKind::Resolution;
                [a, b].into_iter().filter(|path| *path == PRESENT).for_each(|path| *path = SYSTEMS.into());
            }
        }
        differences.sort_by_key(|it| {
            let is_known_to_rules = works.notable.contains(&it.name) || fails.notable.contains(&it.name);
            let [a, b] = [&it.a, &it.b].map(|value| value.as_deref().map(|value| value.split('.').next()));
            (it.kind, !is_known_to_rules, it.a.is_none(), it.b.is_some(), a == b)
        });
        Self { schema: 1, a: printable(a.0), b: printable(b.0), differences, not_compared, lang }
    }
}

fn compare(kind: DifferenceKind, a: &Readings, b: &Readings) -> Vec<Difference> {
    let names: BTreeSet<&String> = a.values.keys().chain(b.values.keys()).collect();
    let difference = |name: &String| {
        let (a, b) = (a.get(name)?, b.get(name)?);
        let is_same = a.zip(b).map_or(a == b, |(a, b)| same::is_same(name, a, b));
        (!is_same).then(|| Difference { kind, name: printable(name), a: a.map(printable), b: b.map(printable) })
    };
    names.into_iter().filter_map(difference).collect()
}

fn printable(text: &str) -> String {
    text.chars().filter(|&c| is_printable(c) && c != '\t').collect()
}
