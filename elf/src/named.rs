//! Systems that are known by name or from a pasted text, with the catalogue's tables: only their C and C++ runtimes.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use whyfail_core::{Analysis, Catalogue, Platform, Version};

use crate::loader::system::{Libraries, RemoteLibrary, System, elf_arch};

pub const GLIBC_PARTS: &[&str] = &[
    "libc.so.6",
    "libm.so.6",
    "libmvec.so.1",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
    "libanl.so.1",
    "libresolv.so.2",
    "ld-linux-x86-64.so.2",
    "ld-linux-aarch64.so.1",
    "ld-linux.so.2",
    "ld64.so.2",
];

/// Words that people leave out of a system's name; the second set is tried only when the first finds nothing.
const OPTIONAL_WORDS: [&[&str]; 2] = [&["linux", "server", "leap", " os"], &["linux", "desktop"]];

type Row<'a> = BTreeMap<&'a str, &'a str>;

impl System {
    /// Every system that is known by [name](Self::named).
    pub fn all_named(catalogue: &Catalogue) -> Vec<System> {
        catalogue.table("glibc-by-distro").iter().map(|row| from_row(catalogue, row)).collect()
    }

    /// A system such as `centos7` or `manylinux_2_28`, from the catalogue's tables. Only its C and C++ runtimes are known.
    pub fn named(catalogue: &Catalogue, name: &str) -> Result<System> {
        let rows = catalogue.table("glibc-by-distro");
        let listed = row_named(&rows, name);
        // Any such tag names its glibc, listed or not.
        let tagged = name
            .strip_prefix("manylinux_")
            .map(|tag| tag.replace('_', "."))
            .filter(|tag| Version::parse(tag).is_some());
        match (listed, &tagged) {
            (Some(row), _) => Ok(from_row(catalogue, row)),
            (None, Some(glibc)) => Ok(from_row(catalogue, &Row::from([("system", name), ("glibc", glibc)]))),
            (None, None) => {
                let known: Vec<String> = rows.iter().filter_map(|row| Some(spelling(row.get("system")?))).collect();
                bail!("`{name}` is neither a file nor a known system; these are known:\n{}", known.join(" "))
            }
        }
    }

    /// The machine that printed `text`, such as the output of `ldd --version`, `cat /etc/os-release` and `lscpu`.
    /// Reports call it `name`. It fails if the text shows neither a C library nor a processor.
    pub(crate) fn from_text(catalogue: &Catalogue, text: &str, name: String) -> Result<System> {
        let mut analysis = Analysis::new(catalogue);
        analysis.begin(&name);
        analysis.feed(text.as_bytes());
        let Platform { os, glibc, glibcxx, cxxabi, is_musl, arch, cpu_level, cpu_flags, .. } =
            analysis.finish().platform();
        let rows = catalogue.table("glibc-by-distro");
        let mut row = os.and_then(|os| row_named(&rows, &os)).cloned().unwrap_or_default();
        // What the machine says of itself counts for more than what its release first came with.
        let stated = [("glibc", glibc), ("glibcxx", glibcxx), ("cxxabi", cxxabi)];
        let stated = stated.map(|(column, version)| Some((column, version?.to_string())));
        row.extend(stated.iter().flatten().map(|(column, version)| (*column, version.as_str())));
        ensure!(
            !row.is_empty() || is_musl || arch.is_some() || cpu_level.is_some(),
            "this is not a bundle, and shows no system; save what `ldd --version; cat /etc/os-release; lscpu` prints there"
        );
        let (arch, is_musl) = (arch.map(|arch| elf_arch(&arch).to_owned()), is_musl && !row.contains_key("glibc"));
        Ok(System { name, arch, is_musl, level: cpu_level, cpu_flags, ..from_row(catalogue, &row) })
    }
}

fn row_named<'r, 'a>(rows: &'r [Row<'a>], name: &str) -> Option<&'r Row<'a>> {
    OPTIONAL_WORDS.iter().find_map(|optional| {
        rows.iter().find(|row| row.get("system").is_some_and(|own| key(own, optional) == key(name, optional)))
    })
}

fn key(name: &str, optional: &[&str]) -> String {
    let spaced = name.to_lowercase().replace(['-', '_', ':'], " ");
    let short = optional.iter().fold(spaced, |name, word| name.replace(word, ""));
    short.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// The name as one word for a command line.
fn spelling(name: &str) -> String {
    name.to_lowercase().replace(['(', ')', ','], "").replace(' ', "-")
}

fn from_row(catalogue: &Catalogue, row: &Row) -> System {
    let tag = |family: &str, column| row.get(column).map(|version| format!("{family}_{version}"));
    // libgcc's tags carry the number of the GCC that added them, and libstdc++ shows which GCC that is.
    let compilers = catalogue.table("glibcxx-by-gcc");
    let compiler = compilers.iter().rfind(|compiler| compiler.get("glibcxx") == row.get("glibcxx"));
    let gcc = compiler.and_then(|compiler| compiler.get("gcc")).map(|release| format!("GCC_{release}"));
    let runtimes =
        [("libstdc++.so.6", [tag("GLIBCXX", "glibcxx"), tag("CXXABI", "cxxabi")]), ("libgcc_s.so.1", [gcc, None])];
    let glibc = GLIBC_PARTS.iter().map(|&part| (part, [tag("GLIBC", "glibc"), None]));
    let offer = |(name, tags): (&str, [Option<String>; 2])| {
        let tags: Vec<String> = tags.into_iter().flatten().collect();
        (!tags.is_empty())
            .then(|| (name.to_owned(), Rc::new(RemoteLibrary { path: name.into(), tags, ..RemoteLibrary::default() })))
    };
    System {
        glibc: row.get("glibc").and_then(|release| Version::parse(release)),
        libraries: Libraries::Listed { offers: glibc.chain(runtimes).filter_map(offer).collect(), is_complete: false },
        ..System::unknown(row.get("system").copied().unwrap_or_default().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_as_people_write_them() {
        let catalogue = whyfail_rules::catalogue();
        for (name, glibc) in [
            ("centos7", "2.17"),
            ("kylin-v10", "2.28"),
            ("uos-v20", "2.28"),
            ("rocky9", "2.34"),
            ("ubuntu:20.04", "2.31"),
            ("manylinux_2_28", "2.28"),
            ("manylinux_2_27", "2.27"),
        ] {
            assert_eq!(System::named(&catalogue, name).unwrap().glibc, Version::parse(glibc), "{name}");
        }
    }

    #[test]
    fn every_listed_spelling_names_its_own_row() {
        let catalogue = whyfail_rules::catalogue();
        for row in catalogue.table("glibc-by-distro") {
            assert_eq!(System::named(&catalogue, &spelling(row["system"])).unwrap().name, row["system"]);
        }
    }
}
