//! What a platform tag promises, and what its policy allows a wheel to take from the system.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use whyfail_core::Version;

use super::native::Libc;
use crate::loader::system::numbered;
use crate::python::wheel_name::{manylinux, release_and_arch};

/// The kinds of symbol version that the policies limit.
const LIMITED: &[&str] = &["GLIBC_", "GLIBCXX_", "CXXABI_", "GCC_", "LIBATOMIC_", "ZLIB_"];

/// A family of tags, a release, and two more cells.
type Row = (&'static str, Version, &'static str, &'static str);

static VERSIONS: LazyLock<Vec<Row>> = LazyLock::new(|| rows(include_str!("versions.tsv")));
static LIBRARIES: LazyLock<Vec<Row>> = LazyLock::new(|| rows(include_str!("libraries.tsv")));
static STABLE_ABI: LazyLock<BTreeMap<&[u8], &str>> = LazyLock::new(|| {
    let pairs = lines(include_str!("stable-abi.tsv")).filter_map(|line| line.split_once('\t'));
    pairs.map(|(symbol, python)| (symbol.as_bytes(), python)).collect()
});

fn lines(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|line| !line.starts_with('#')).skip(1)
}

fn rows(table: &'static str) -> Vec<Row> {
    let row = |line: &'static str| {
        let mut cells = line.split('\t');
        Some((cells.next()?, Version::parse(cells.next()?)?, cells.next()?, cells.next().unwrap_or_default()))
    };
    lines(table).filter_map(row).collect()
}

/// The Python whose stable ABI first had a symbol.
pub fn stable_since(symbol: &[u8]) -> Option<Version> {
    Version::parse(STABLE_ABI.get(symbol)?)
}

/// A Linux platform tag.
pub struct Platform<'a> {
    pub tag: &'a str,
    /// As the tag spells it.
    pub arch: &'a str,
    /// None for a plain `linux_ARCH`, which promises nothing more.
    pub policy: Option<Policy>,
}

impl<'a> Platform<'a> {
    pub fn parse(tag: &'a str) -> Option<Self> {
        if let Some(arch) = tag.strip_prefix("linux_") {
            return Some(Self { tag, arch, policy: None });
        }
        let (libc, (release, arch)) = match tag.strip_prefix("musllinux_") {
            Some(rest) => (Libc::Musl, release_and_arch(rest)?),
            None => (Libc::Glibc, manylinux(tag)?),
        };
        Some(Self { tag, arch, policy: Some(Policy::new(libc, release, arch)) })
    }

    pub fn libc(&self) -> Option<Libc> {
        self.policy.as_ref().map(|policy| policy.libc)
    }

    /// The later policies for its C library and architecture, oldest first, with their tags.
    pub fn later(&self) -> impl Iterator<Item = (String, Policy)> {
        let later = self.policy.iter().flat_map(|own| listed(own.libc, self.arch).map(move |row| (own, &row.1)));
        later.filter(|(own, release)| own.release < **release).map(|(own, release)| {
            let tag = format!("{}_{}_{}", own.libc.family(), release.to_string().replace('.', "_"), self.arch);
            (tag, Policy::new(own.libc, release.clone(), self.arch))
        })
    }
}

fn listed(libc: Libc, arch: &str) -> impl Iterator<Item = &'static Row> {
    VERSIONS.iter().filter(move |(family, _, own, _)| *family == libc.family() && *own == arch)
}

pub struct Policy {
    pub libc: Libc,
    pub release: Version,
    /// The release whose rows hold. For a tag between two policies it is the later one, so that only a sure breach counts.
    listed: Option<Version>,
    versions: Vec<String>,
}

impl Policy {
    fn new(libc: Libc, release: Version, arch: &str) -> Self {
        let row = listed(libc, arch).find(|row| row.1 >= release);
        let mut versions: Vec<String> = row.iter().flat_map(|row| row.3.split_whitespace()).map(Into::into).collect();
        if row.is_none_or(|row| row.1 != release) {
            versions.retain(|tag| numbered(tag).is_none_or(|(family, _)| family != "GLIBC"));
            versions.push(format!("GLIBC_{release}"));
        }
        Self { libc, release, listed: row.map(|row| row.1.clone()), versions }
    }

    /// Whether the tables reach this tag. Otherwise only its glibc and the libraries' names are judged.
    pub fn is_listed(&self) -> bool {
        self.listed.is_some()
    }

    fn rows(&self, library: &str) -> impl Iterator<Item = &'static Row> {
        LIBRARIES.iter().filter(move |row| row.0 == self.libc.family() && row.2 == library)
    }

    pub fn allows_library(&self, name: &str) -> bool {
        let release = self.listed.as_ref().unwrap_or(&self.release);
        Libc::of_library(name) == Some(self.libc) || self.rows(name).any(|row| row.3.is_empty() && row.1 <= *release)
    }

    pub fn refused_symbols(&self, library: &str) -> Vec<&'static [u8]> {
        let release = self.listed.as_ref().unwrap_or(&self.release);
        self.rows(library).filter(|row| !row.3.is_empty() && row.1 >= *release).map(|row| row.3.as_bytes()).collect()
    }

    /// The newest version that it allows of the same family as `tag`.
    pub fn ceiling(&self, tag: &str) -> Option<&String> {
        let (family, _) = numbered(tag)?;
        self.versions.iter().find(|own| numbered(own).is_some_and(|own| own.0 == family))
    }

    pub fn allows_version(&self, tag: &str) -> bool {
        let version = |tag: &str| numbered(tag).map(|(_, version)| version);
        match self.ceiling(tag) {
            // musl knows no symbol versions.
            _ if self.libc == Libc::Musl || !LIMITED.iter().any(|start| tag.starts_with(start)) => true,
            Some(ceiling) => version(tag) <= version(ceiling),
            None => !self.is_listed() || self.versions.iter().any(|own| own == tag),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(tag: &str) -> Policy {
        Platform::parse(tag).unwrap().policy.unwrap()
    }

    #[test]
    fn the_named_manylinux_systems_agree_with_their_policies() {
        let catalogue = whyfail_rules::catalogue();
        let mut rows = catalogue.table("glibc-by-distro");
        rows.retain(|row| row["system"].starts_with("manylinux"));
        assert_eq!(rows.len(), listed(Libc::Glibc, "x86_64").count());
        for row in rows {
            let policy = policy(&format!("{}_x86_64", row["system"]));
            assert_eq!(policy.release.to_string(), row["glibc"]);
            for tag in [format!("GLIBCXX_{}", row["glibcxx"]), format!("CXXABI_{}", row["cxxabi"])] {
                assert_eq!(policy.ceiling(&tag), Some(&tag), "{}", row["system"]);
            }
        }
    }

    #[test]
    fn a_tag_without_a_policy_of_its_own_is_held_to_its_glibc() {
        let between = policy("manylinux_2_30_x86_64");
        assert!(between.allows_version("GLIBC_2.30") && !between.allows_version("GLIBC_2.31"));
        assert!(between.allows_version("GLIBCXX_3.4.28") && !between.allows_version("GLIBCXX_3.4.29"));
        let future = policy("manylinux_2_99_x86_64");
        assert!(future.allows_version("GLIBCXX_3.4.99") && !future.allows_version("GLIBC_2.100"));
        assert!(future.allows_library("libz.so.1") && !future.is_listed());
    }

    #[test]
    fn later_policies_allow_more() {
        let (old, new) = (policy("manylinux2014_x86_64"), policy("manylinux_2_36_x86_64"));
        assert!(!old.allows_library("libmvec.so.1") && new.allows_library("libmvec.so.1"));
        assert!(!old.allows_version("GLIBC_ABI_DT_RELR") && new.allows_version("GLIBC_ABI_DT_RELR"));
        assert!(!new.allows_version("GLIBC_PRIVATE") && !old.allows_version("LIBATOMIC_1.0"));
        let refuses = |policy: &Policy| policy.refused_symbols("libz.so.1").contains(&&b"uncompress2"[..]);
        assert!(refuses(&old) && !refuses(&new));
    }
}
