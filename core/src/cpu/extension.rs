//! Instruction-set extensions, and the CPU generations that have them.

use Generation::*;

use crate::word::is_among;

/// CPUs, grouped by the newest vector extension or architecture version that they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Sse3,
    Ssse3,
    Sse42,
    Avx,
    Avx2,
    Avx512,
    Armv6,
    Armv80,
    Armv82,
    Armv86,
    ArmSve,
    ArmSve2,
    LoongArch64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86,
    Arm,
    LoongArch,
}

impl Generation {
    pub fn architecture(self) -> Architecture {
        match self {
            LoongArch64 => Architecture::LoongArch,
            _ if self >= Armv6 => Architecture::Arm,
            _ => Architecture::X86,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Extension {
    /// As /proc/cpuinfo spells it.
    pub flag: &'static str,
    pub name: &'static str,
    /// No CPU of an earlier generation has it.
    pub first: Generation,
    /// Every CPU from this generation on has it.
    pub standard: Option<Generation>,
}

const fn standard(flag: &'static str, name: &'static str, first: Generation, from: Generation) -> Extension {
    Extension { flag, name, first, standard: Some(from) }
}

const fn optional(flag: &'static str, name: &'static str, first: Generation) -> Extension {
    Extension { flag, name, first, standard: None }
}

static EXTENSIONS: &[Extension] = &[
    standard("x86-64-v2", "x86-64-v2", Sse42, Sse42),
    standard("x86-64-v3", "x86-64-v3", Avx2, Avx2),
    standard("x86-64-v4", "x86-64-v4", Avx512, Avx512),
    standard("pni", "SSE3", Sse3, Sse3),
    standard("cx16", "CMPXCHG16B", Sse3, Ssse3),
    standard("ssse3", "SSSE3", Ssse3, Ssse3),
    standard("sse4_1", "SSE4.1", Ssse3, Sse42),
    standard("sse4_2", "SSE4.2", Sse42, Sse42),
    standard("popcnt", "POPCNT", Sse3, Sse42),
    standard("aes", "AES-NI", Sse42, Avx2),
    standard("pclmulqdq", "PCLMULQDQ", Sse42, Avx),
    standard("xsave", "XSAVE", Ssse3, Avx),
    standard("avx", "AVX", Avx, Avx),
    standard("f16c", "F16C", Avx, Avx2),
    standard("fma", "FMA", Avx, Avx2),
    standard("movbe", "MOVBE", Ssse3, Avx2),
    standard("rdrand", "RDRAND", Sse42, Avx2),
    standard("abm", "LZCNT", Sse3, Avx2),
    standard("bmi1", "BMI1", Avx, Avx2),
    standard("bmi2", "BMI2", Avx2, Avx2),
    standard("avx2", "AVX2", Avx2, Avx2),
    standard("adx", "ADX", Avx2, Avx512),
    standard("rdseed", "RDSEED", Sse42, Avx512),
    standard("avx512f", "AVX-512", Avx512, Avx512),
    optional("avx512vbmi", "AVX-512 VBMI", Avx512),
    optional("avx512_vbmi2", "AVX-512 VBMI2", Avx512),
    optional("avx512ifma", "AVX-512 IFMA", Avx512),
    optional("avx512_vnni", "AVX-512 VNNI", Avx512),
    optional("avx512_bitalg", "AVX-512 BITALG", Avx512),
    optional("avx512_vpopcntdq", "AVX-512 VPOPCNTDQ", Avx512),
    optional("avx512_bf16", "AVX-512 BF16", Avx512),
    optional("avx512_fp16", "AVX-512 FP16", Avx512),
    optional("amx_tile", "AMX", Avx512),
    optional("avx_vnni", "AVX-VNNI", Avx2),
    optional("vaes", "VAES", Avx2),
    optional("vpclmulqdq", "VPCLMULQDQ", Avx2),
    optional("gfni", "GFNI", Sse42),
    optional("sha_ni", "SHA-NI", Sse42),
    optional("rtm", "TSX", Avx2),
    optional("waitpkg", "WAITPKG", Sse42),
    optional("rdtscp", "RDTSCP", Sse3),
    optional("sse4a", "SSE4a", Sse3),
    optional("xop", "XOP", Avx),
    optional("fma4", "FMA4", Avx),
    optional("tbm", "TBM", Avx),
    standard("neon", "Armv7 NEON", Armv80, Armv80),
    optional("pmull", "Armv8 Crypto", Armv80),
    optional("sm3", "SM3", Armv80),
    optional("sm4", "SM4", Armv80),
    standard("crc32", "CRC32", Armv80, Armv82),
    standard("atomics", "LSE", Armv82, Armv82),
    standard("asimdrdm", "RDM", Armv82, Armv82),
    standard("asimdhp", "FP16", Armv82, Armv82),
    optional("fcma", "FCMA", Armv82),
    optional("lrcpc", "RCpc", Armv82),
    optional("asimddp", "DotProd", Armv82),
    optional("asimdfhm", "FHM", Armv82),
    optional("sha3", "SHA3", Armv82),
    optional("sha512", "SHA512", Armv82),
    optional("paca", "PAuth", Armv82),
    optional("i8mm", "I8MM", Armv86),
    optional("bf16", "BF16", Armv86),
    optional("sme", "SME", Armv86),
    optional("sve", "SVE", ArmSve),
    optional("svei8mm", "SVE I8MM", ArmSve),
    optional("svebf16", "SVE BF16", ArmSve),
    optional("sve2", "SVE2", ArmSve2),
    optional("lsx", "LSX", LoongArch64),
    optional("lasx", "LASX", LoongArch64),
];

/// Other spellings, without punctuation.
const ALIASES: &[(&str, &str)] = &[
    ("x86v2", "x86-64-v2"),
    ("x86v3", "x86-64-v3"),
    ("x86v4", "x86-64-v4"),
    ("v2", "x86-64-v2"),
    ("v3", "x86-64-v3"),
    ("v4", "x86-64-v4"),
    ("sse4", "sse4_1"),
    ("pclmul", "pclmulqdq"),
    ("clmul", "pclmulqdq"),
    ("rdrnd", "rdrand"),
    ("fma3", "fma"),
    ("bmi", "bmi1"),
    ("avx1", "avx"),
    ("avx512bw", "avx512f"),
    ("avx512cd", "avx512f"),
    ("avx512dq", "avx512f"),
    ("avx512vl", "avx512f"),
    ("avx512skx", "avx512f"),
    ("armv81", "atomics"),
    ("armv82", "atomics"),
    ("armv82a", "atomics"),
];

fn bare(name: &str) -> impl Iterator<Item = u8> {
    let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
    letters.map(|byte| byte.to_ascii_lowercase())
}

impl Extension {
    /// The extension that a flag, a manual or an error message calls `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        let alias = ALIASES.iter().find(|(alias, _)| bare(name).eq(alias.bytes()));
        let name = alias.map_or(name, |(_, flag)| flag);
        let is = |spelling| bare(name).eq(bare(spelling));
        EXTENSIONS.iter().find(|known| is(known.flag) || is(known.name))
    }

    /// The flag that every CPU with this extension has too.
    pub fn foundation(&self) -> Option<&'static str> {
        match self.first {
            Avx2 | Avx512 => Some("avx"),
            ArmSve | ArmSve2 if self.flag != "sve" => Some("sve"),
            Armv82 | Armv86 | ArmSve => Some("atomics"),
            _ => None,
        }
    }

    /// The extensions that a list such as `[SSE4_2, AVX2]` names, up to the first other word.
    pub fn listed(list: &str) -> Vec<&'static Self> {
        const FILLERS: &str = "and or cx8 cmov fxsr mmx sse sse2 lahf osxsave cmpxchg16b fp asimd";
        let list = list.to_ascii_lowercase().replace("sse 4", "sse4").replace("avx 5", "avx5");
        let mut found = Vec::new();
        let words = list.split(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c));
        for word in words.filter(|word| bare(word).next().is_some()) {
            match Self::named(word) {
                Some(extension) if !found.contains(&extension) => found.push(extension),
                None if !is_among(word, FILLERS) => break,
                _ => {}
            }
        }
        found
    }

    /// The extension that a function such as `dot_avx2` or a library such as `libggml-cpu-haswell.so` is named after.
    pub fn hinted_by(name: &str) -> Option<&'static Self> {
        const HINTS: &[(&str, &str)] = &[
            ("avx512f", "avx512* skylakex cooperlake sapphirerapids icelake mm512"),
            ("avx2", "avx2 haswell"),
            ("avx", "avx sandybridge mm256"),
            ("sse4_2", "sse42"),
            ("sse4_1", "sse41 sse4"),
            ("ssse3", "ssse3"),
            ("fma4", "fma4 bulldozer piledriver"),
            ("sve2", "sve2"),
            ("sve", "sve armv8sve"),
            ("asimddp", "dotprod neondot"),
            ("i8mm", "i8mm neoni8mm"),
            ("lasx", "lasx"),
            ("lsx", "lsx"),
        ];
        let name = name.to_ascii_lowercase();
        let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
        Self::named(words.find_map(|word| super::flag_for(word, HINTS))?)
    }

    /// The flags that make it up, the best known first.
    pub fn parts(&self) -> impl Iterator<Item = &'static str> + use<> {
        let parts = match self.flag {
            "x86-64-v2" => "sse4_2 sse4_1 ssse3 popcnt cx16",
            "x86-64-v3" => "avx2 avx fma f16c bmi1 bmi2 movbe abm",
            "x86-64-v4" => "avx512f",
            flag => flag,
        };
        parts.split(' ')
    }

    pub fn architecture(&self) -> Architecture {
        self.first.architecture()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(list: &str) -> Vec<&'static str> {
        Extension::listed(list).iter().map(|found| found.name).collect()
    }

    #[test]
    fn spellings_meet() {
        assert_eq!(names("avx2, fma, bmi1, lzcnt"), ["AVX2", "FMA", "BMI1", "LZCNT"]);
        assert_eq!(names("[CX8, CMOV, SSE4_2, AVX512F]."), ["SSE4.2", "AVX-512"]);
        assert_eq!(names("(X86_V2)."), ["x86-64-v2"]);
        assert_eq!(names("SSE 4.2 support"), ["SSE4.2"]);
    }

    #[test]
    fn a_list_ends_at_the_first_other_word() {
        assert_eq!(names("AVX. Try the AVX2 build"), ["AVX"]);
        assert!(names("KVM extensions").is_empty());
    }

    #[test]
    fn names_hint_only_with_whole_words() {
        let hint = |name| Extension::hinted_by(name).map(|found| found.name);
        assert_eq!(hint("sgemm_kernel_SKYLAKEX"), Some("AVX-512"));
        assert_eq!(hint("at::native::AVX2::add"), Some("AVX2"));
        assert_eq!(hint("dgesvex"), None);
    }
}
