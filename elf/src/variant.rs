//! Files that are one of several builds of the same code, among which a loader or a launcher chooses by the CPU.

use std::path::Path;

use crate::format::Elf;

/// Words by which the builds' names and folders differ. One that ends in `*` is a prefix.
const BUILD_WORDS: &str = "avx* sse* ssse3 fma* noavx* x86 x64 64 v1 v2 v3 v4 256 512 nehalem sandybridge ivybridge haswell \
    skylake* cascadelake cooperlake cannonlake icelake alderlake sapphirerapids spr piledriver zen* mc mc3 \
    aesni shani clmul portable def default generic baseline compat cpu";

/// Whether the file is such a build. `others` are the native files that were installed with it.
pub fn is_variant<'a>(path: &Path, elf: &Elf, mut others: impl Iterator<Item = (&'a Path, &'a Elf)>) -> bool {
    let own_name = neutral_name(path);
    // C++ files export whichever templates they use, so only C names show an interface.
    let interface: Vec<&str> =
        elf.symbols.exported_names().filter(|name| !name.starts_with(b"_")).flat_map(str::from_utf8).collect();
    let stands_in = |other: &Elf| {
        !elf.is_program && !interface.is_empty() && interface.iter().all(|name| other.symbols.address(name).is_some())
    };
    // A copy under a second name is no way out.
    let needs_less = |other: &Elf| other.needed_level() < elf.needed_level() || needed(other) < needed(elf);
    path.iter().any(|step| step == "glibc-hwcaps")
        || others.any(|(other_path, other)| {
            other.arch == elf.arch && needs_less(other) && (neutral_name(other_path) == own_name || stands_in(other))
        })
}

fn needed(elf: &Elf) -> usize {
    elf.extensions.iter().filter(|found| found.is_needed()).count()
}

/// The words of a path, without those that tell builds apart.
fn neutral_name(path: &Path) -> Vec<String> {
    let path = path.to_string_lossy().to_ascii_lowercase();
    let is_build_word = |word: &str| {
        let mut known = BUILD_WORDS.split_whitespace();
        known.any(|known| known.strip_suffix('*').map_or(word == known, |prefix| word.starts_with(prefix)))
    };
    let words = path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !is_build_word(word));
    words.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_share_a_name() {
        let same = |one: &str, other: &str| neutral_name(one.as_ref()) == neutral_name(other.as_ref());
        for (one, other) in [
            ("faiss/_swigfaiss_avx512_spr.abi3.so", "faiss/_swigfaiss.abi3.so"),
            ("lib/libmkl_avx2.so.2", "lib/libmkl_def.so.2"),
            ("libggml-cpu-alderlake.so", "libggml-cpu-x64.so"),
            ("bin.AVX2_256/gmx", "bin.SSE2/gmx"),
            ("bwa-mem2.avx2", "bwa-mem2"),
        ] {
            assert!(same(one, other), "{one}");
        }
        assert!(!same("libmesh_core.so", "libmesh_util.so"));
    }
}
