//! What a CPU's model name promises. Tests hold these tables to what real CPUs report.

use super::extension::Extension;
use super::extension::Generation::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// Silicon of a generation from the first to the second.
    Real(Generation, Generation),
    /// One of QEMU's stand-ins, which say nothing about the host.
    Virtual,
    /// Apple's Rosetta.
    Translated,
}

/// QEMU's default models, and its named ones from before AVX2.
const VIRTUAL: &[&str] = &[
    "qemu virtual cpu",
    "qemu tcg cpu",
    "kvm processor",
    "class core",
    "class opteron",
    "nehalem",
    "westmere",
    "xeon e312xx",
    "(ivy bridge",
];

/// The first row with a part of the name wins. Where the two generations differ, only the flags tell.
const FAMILIES: &[(&[&str], Generation, Generation)] = &[
    // Arm
    (&["armv6-compatible"], Armv6, Armv6),
    (&["cortex-a510", "cortex-a520", "cortex-a71", "cortex-a720", "cortex-a725"], Armv86, ArmSve2),
    (&["cortex-a35", "cortex-a53", "cortex-a57", "cortex-a72", "cortex-a73"], Armv80, Armv80),
    (&["raspberry pi 3", "raspberry pi 4"], Armv80, Armv80),
    (&["cortex-a55", "cortex-a75", "cortex-a76", "cortex-a77", "cortex-a78"], Armv82, Armv82),
    (&["neoverse-n1", "raspberry pi 5", "taishan v110"], Armv82, Armv82),
    (&["neoverse-v1"], ArmSve, ArmSve),
    (&["neoverse-n2", "neoverse-v2"], ArmSve2, ArmSve2),
    // `lscpu` gives this one name to cores with SVE and without.
    (&["kunpeng-920", "kunpeng 920"], Armv82, ArmSve2),
    (&["ft-1500", "ft-2000", "ft2000", "phytium d2000", "phytium s2500"], Armv80, Armv80),
    (&["ftc660", "ftc661", "ftc662", "ftc663"], Armv80, Armv80),
    (&["ftc310", "ftc664", "phytium e2000"], Armv80, Armv82),
    (&["ftc862", "phytium d3000"], Armv82, Armv82),
    (&["loongson-2k", "loongson-3"], LoongArch64, LoongArch64),
    // Intel
    (&["core2", "core 2 ", "dual-core cpu", "pentium dual"], Ssse3, Ssse3),
    (&["pentium 4", "pentium d ", "celeron d "], Sse3, Sse3),
    (&["pentium gold 7", "pentium gold 8", "pentium gold g7", "celeron g69", "celeron 6", "celeron 7"], Avx2, Avx512),
    (&["pentium cpu d15"], Avx2, Avx2),
    (&["celeron j", "celeron n", "celeron cpu j", "celeron cpu n", "pentium silver", "pentium gold"], Sse42, Sse42),
    (&["atom cpu c", "atom x5", "atom x6", "atom x7-z", "atom processor e39"], Sse42, Sse42),
    (&["celeron", "pentium", "atom cpu"], Sse3, Sse42),
    (&["xeon bronze", "xeon silver", "xeon gold", "xeon platinum", "xeon cpu max"], Avx512, Avx512),
    (&["xeon w-2", "xeon w-3", "xeon w3-", "xeon w5-", "xeon w7-", "xeon w9-"], Avx512, Avx512),
    (&["xeon d-17", "xeon d-18", "xeon d-2"], Avx512, Avx512),
    (&["xeon processor (skylake", "(cascadelake", "(cooperlake", "(icelake", "rapids)"], Avx512, Avx512),
    (&["(haswell", "(broadwell", "core processor (skylake", "(sierraforest", "xeon cpu d-15", "xeon d-16"], Avx2, Avx2),
    (&["12th gen", "13th gen", "14th gen", "core ultra", "core 3 ", "core 5 ", "core 7 ", "core 9 "], Avx2, Avx2),
    (&["intel n9", "intel n1", "intel n2", "core i3-n", "core m3-", "core m5-", "core m7-"], Avx2, Avx2),
    (&["xeon e-2", "xeon w-1", "i3-8121u"], Avx2, Avx512),
    // AMD
    (&["phenom", "athlon ii", "athlon 64", "turion"], Sse3, Sse3),
    (&["epyc 3", "epyc 7", "epyc-rome", "epyc-milan"], Avx2, Avx2),
    (&["epyc 4", "epyc 8", "epyc 9", "epyc-genoa", "epyc-turin", "ryzen ai"], Avx512, Avx512),
    (&["amd epyc"], Avx2, Avx512),
    (&["amd fx-8800p", "amd fx-9800p", "amd fx-9830p", "amd a12-", "amd pro a"], Avx2, Avx2),
    (&["amd fx-", "opteron processor 62", "opteron processor 63"], Avx, Avx),
    (&["amd opteron x"], Avx, Avx2),
    (&["amd opteron"], Sse3, Avx),
    (&["amd a4-", "amd a6-", "amd a8-", "amd a9-", "amd a10"], Sse3, Avx2),
    // Hygon's fourth generation comes with AVX-512 and without, and an older Zhaoxin may have what a newer one lacks.
    (&["hygon c86", "hygon dhyana"], Avx2, Avx512),
    (&["kx-7000", "kh-40000"], Avx2, Avx2),
    (&["zhaoxin kai", "zhaoxin zx"], Sse42, Avx2),
];

impl Model {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase().replace("(r)", "").replace("(tm)", "").replace(['®', '™'], "");
        let name = name.replace(',', " ");
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let mentions = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        if name.contains("virtualapple") {
            return Some(Self::Translated);
        }
        if mentions(VIRTUAL) {
            return Some(Self::Virtual);
        }
        let family = FAMILIES.iter().find(|(parts, ..)| mentions(parts));
        let (least, most) = match family {
            Some(&(_, least, most)) => (least, most),
            None if name.contains("xeon") => xeon(&name).map(|only| (only, only))?,
            None if name.contains("amd ryzen") => ryzen(&name),
            None => core(&name)?,
        };
        Some(Self::Real(least, most))
    }

    /// Whether the silicon has `extension`, if the name settles that.
    pub fn has(self, extension: &Extension) -> Option<bool> {
        match self {
            Self::Real(least, _) if least.architecture() != extension.architecture() => None,
            Self::Real(_, most) if most < extension.first => Some(false),
            Self::Real(least, _) if least >= extension.standard? => Some(true),
            _ => None,
        }
    }
}

fn leading_digits(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_digit()).next().unwrap_or("")
}

/// `E5-2620 v4` by its version; `6767P`, `X5690` and `E5430` by their series.
fn xeon(name: &str) -> Option<Generation> {
    if let Some((_, number)) = name.split_once("xeon ").filter(|(_, number)| number.starts_with('6')) {
        let digits = leading_digits(number);
        return match (digits.parse().ok()?, number[digits.len()..].chars().next()) {
            // The entry series, and those with efficient cores.
            (6300..=6399, Some('p')) | (6700..=6999, Some('e')) => Some(Avx2),
            (6500..=6999, Some('p')) | (600..=699, _) => Some(Avx512),
            _ => None,
        };
    }
    if let Some(series) = ["e3-", "e5-", "e7-"].into_iter().find(|series| name.contains(series)) {
        let mentions = |versions: &[&str]| versions.iter().any(|version| name.contains(version));
        return Some(match series {
            _ if mentions(&["v3", "v4", "v5", "v6"]) => Avx2,
            "e7-" if !mentions(&["v2"]) => Sse42,
            _ => Avx,
        });
    }
    name.split(' ').find_map(|word| {
        let number = leading_digits(word.strip_prefix(['x', 'e', 'l', 'w'])?);
        match number.parse().ok()? {
            3400..=3699 | 5500..=5699 | 6500..=6599 | 7500..=7599 => Some(Sse42),
            3000..=3399 | 5100..=5499 | 7200..=7499 => Some(Ssse3),
            _ => None,
        }
    })
}

/// `Ryzen 9 5950X` by its number. The 7000 series, and those with three digits, mix Zen 4 with older cores.
fn ryzen(name: &str) -> (Generation, Generation) {
    match name.split(' ').find_map(|word| leading_digits(word).parse().ok().filter(|number| *number >= 1000)) {
        Some(1000..=6999) => (Avx2, Avx2),
        Some(8000..=9999) => (Avx512, Avx512),
        _ => (Avx2, Avx512),
    }
}

/// `i5-2500K` by its number; the first generation is written `i7 CPU 920`.
fn core(name: &str) -> Option<(Generation, Generation)> {
    let brands = ["core i3", "core i5", "core i7", "core i9"];
    let (_, rest) = brands.into_iter().find_map(|brand| name.split_once(brand))?;
    if rest.starts_with(" cpu") {
        return Some((Sse42, Sse42));
    }
    let number = rest.strip_prefix(['-', ' '])?;
    let digits = leading_digits(number);
    let suffix = &number[digits.len()..];
    match digits.parse().ok()? {
        500..=999 => Some((Sse42, Sse42)),
        1000..=1999 => Some((Avx2, Avx512)),
        2000..=3999 => Some((Avx, Avx)),
        // Ivy Bridge, unlike the mobile CPUs with the same numbers.
        4820 | 4930 | 4960 if suffix.starts_with(['k', 'x']) => Some((Avx, Avx)),
        // The X series of the 10th generation and earlier may have AVX-512, as may all of the 11th.
        4000..=10999 if !suffix.starts_with('x') => Some((Avx2, Avx2)),
        4000.. => Some((Avx2, Avx512)),
        _ => None,
    }
}

/// The `CPU implementer` of Arm Ltd.
pub const ARM_LTD: u64 = 0x41;

/// The name of an Arm core, from /proc/cpuinfo's `CPU implementer` and `CPU part`. Source: util-linux, `lscpu-arm.c`.
pub fn arm_core(implementer: u64, part: u64) -> Option<&'static str> {
    const HISILICON: u64 = 0x48;
    const PHYTIUM: u64 = 0x70;
    Some(match (implementer, part) {
        (ARM_LTD, 0xd03) => "Cortex-A53",
        (ARM_LTD, 0xd04) => "Cortex-A35",
        (ARM_LTD, 0xd05) => "Cortex-A55",
        (ARM_LTD, 0xd07) => "Cortex-A57",
        (ARM_LTD, 0xd08) => "Cortex-A72",
        (ARM_LTD, 0xd09) => "Cortex-A73",
        (ARM_LTD, 0xd0b) => "Cortex-A76",
        (ARM_LTD, 0xd0c) => "Neoverse-N1",
        (ARM_LTD, 0xd40) => "Neoverse-V1",
        (ARM_LTD, 0xd41 | 0xd42) => "Cortex-A78",
        (ARM_LTD, 0xd49) => "Neoverse-N2",
        (ARM_LTD, 0xd4f) => "Neoverse-V2",
        (HISILICON, 0xd01) => "Kunpeng-920 (TaiShan v110)",
        (HISILICON, 0xd02 | 0xd03) => "Kunpeng-920",
        (PHYTIUM, 0x303) => "Phytium FTC310",
        (PHYTIUM, 0x660) => "Phytium FTC660",
        (PHYTIUM, 0x661) => "Phytium FTC661",
        (PHYTIUM, 0x662) => "Phytium FTC662",
        (PHYTIUM, 0x663) => "Phytium FTC663",
        (PHYTIUM, 0x664) => "Phytium FTC664",
        (PHYTIUM, 0x862) => "Phytium FTC862",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(model: &str, extension: &str) -> Option<bool> {
        Model::named(model)?.has(Extension::named(extension).unwrap())
    }

    #[test]
    fn names_settle_what_the_silicon_has() {
        for (model, extension, expected) in [
            ("Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz", "avx2", Some(true)),
            ("Intel(R) Xeon(R) CPU E5-2670 v2 @ 2.50GHz", "avx2", Some(false)),
            ("Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "avx", Some(true)),
            ("Intel(R) Xeon(R) CPU E7- 4870  @ 2.40GHz", "avx", Some(false)),
            ("Intel(R) Xeon(R) CPU           X5675  @ 3.07GHz", "avx", Some(false)),
            ("Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz", "avx512f", Some(true)),
            ("Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz", "amx", None),
            ("Intel(R) Core(TM) i7-3770 CPU @ 3.40GHz", "avx2", Some(false)),
            ("Intel(R) Core(TM) i7-4960HQ CPU @ 2.60GHz", "avx2", Some(true)),
            ("Intel(R) Core(TM) i7-4930K CPU @ 3.40GHz", "avx2", Some(false)),
            ("Intel(R) Core(TM) i7 CPU         920  @ 2.67GHz", "avx", Some(false)),
            ("11th Gen Intel(R) Core(TM) i7-1165G7 @ 2.80GHz", "avx512f", None),
            ("Intel(R) Celeron(R) J4125 CPU @ 2.00GHz", "avx", Some(false)),
            ("AMD Phenom(tm) II X4 965 Processor", "x86-64-v2", Some(false)),
            ("AMD EPYC 7543 32-Core Processor", "avx512f", Some(false)),
            ("INTEL(R) XEON(R) GOLD 6530", "avx512f", Some(true)),
            ("Intel(R) Xeon(R) 6767P", "avx512f", Some(true)),
            ("Intel(R) Xeon(R) 6780E", "avx512f", Some(false)),
            ("Intel(R) Xeon(R) w9-3475X", "avx512f", Some(true)),
            ("AMD FX(tm)-8350 Eight-Core Processor", "avx2", Some(false)),
            ("AMD Ryzen 9 5950X 16-Core Processor", "avx512f", Some(false)),
            ("Hygon C86-4G (OPN:7490)", "avx512f", None),
            ("ZHAOXIN KaiXian KX-U6780A", "avx2", None),
            ("Phytium,D2000/8", "lse", Some(false)),
            ("Kunpeng-920", "sve", None),
            ("Neoverse-N1", "i8mm", Some(false)),
            ("Neoverse-V1", "sve2", Some(false)),
            ("Cortex-A720", "lse", Some(true)),
            ("Cortex-A72", "lse", Some(false)),
            ("Cortex-A72", "avx2", None),
            ("Intel(R) Xeon(R) CPU @ 2.20GHz", "avx2", None),
        ] {
            assert_eq!(has(model, extension), expected, "{extension} on {model}");
        }
    }

    #[test]
    fn stand_ins_promise_nothing() {
        assert_eq!(Model::named("Common KVM processor"), Some(Model::Virtual));
        assert_eq!(Model::named("Intel Core i7 9xx (Nehalem Class Core i7)"), Some(Model::Virtual));
        assert_eq!(Model::named("VirtualApple @ 2.50GHz"), Some(Model::Translated));
    }
}
