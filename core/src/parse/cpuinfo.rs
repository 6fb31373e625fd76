//! A CPU's model and flags, from /proc/cpuinfo, lscpu or a line copied out of them.
//!
//! Both are found by their values, so the language of the labels does not matter.

use super::LineParser;
use super::hex::pointer;
use crate::cpu::model::{ARM_LTD, Model, arm_core};
use crate::facts::Fact;
use crate::facts::cpu::{CpuFlags, CpuModel};
use crate::segment::Cursor;

pub(super) const FLAGS: LineParser = LineParser { tool: "lscpu", anchors: FIRST_FLAGS, parse: flags };
pub(super) const MODEL: LineParser = LineParser { tool: "", anchors: BRANDS, parse: model };

const FIRST_FLAGS: &[&str] =
    &["fpu vme", "fpu de ", "fpu tsc", "fpu pse", "fpu fpu_exception", "fp asimd", "cpucfg lam"];

#[rustfmt::skip]
const BRANDS: &[&str] = &[
    "Intel(R)", "Intel(r)", "Intel®", "Intel Core", "Intel Xeon", "Xeon E", "Core i3", "Core i5", "Core i7", "Celeron", "Pentium",
    "AMD Ryzen", "AMD EPYC", "AMD FX", "AMD A4-", "AMD A6-", "AMD A8-", "AMD A9-", "AMD A10", "AMD A12-", "AMD PRO A",
    "Opteron", "Phenom", "Athlon", "Turion", "Hygon C86", "Hygon Dhyana", "ZHAOXIN Kai", "ZHAOXIN ZX",
    "QEMU Virtual CPU", "QEMU TCG CPU", "KVM processor", "Westmere E", "VirtualApple",
    "Cortex-A", "Neoverse-", "Kunpeng", "Phytium", "FT-2000", "FT2000", "FTC66", "FTC86", "FTC310", "Loongson-",
    "Raspberry Pi", "ARMv6-compatible", "CPU part",
];

/// A narrow terminal wraps a server's flags into about this many lines.
const MAX_WRAPS: usize = 60;
const MAX_NAME_BYTES: usize = 64;

/// `CPU implementer` stands this far above `CPU part`.
const IMPLEMENTER_LINES: usize = 3;

fn is_flag(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-".contains(&byte))
}

fn flags(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    let Some(start) = FIRST_FLAGS.iter().find_map(|first| message.find(first)) else { return Vec::new() };
    let list = &message[start..];
    let mut flags: Vec<String> = Vec::new();
    let later = line.following().take(MAX_WRAPS).map(Cursor::message);
    for (index, row) in std::iter::once(list).chain(later).enumerate() {
        let words: Vec<&str> = row.trim_end_matches(['`', '"', '\'']).split_whitespace().collect();
        let listed = words.iter().take_while(|word| is_flag(word)).count();
        // A row of another kind, such as `bugs : spectre_v1`, has a colon.
        if index > 0 && row.contains(':') {
            break;
        }
        // The wrap may have cut a flag in two.
        let rejoined = flags.last().zip(words.first()).map(|(head, tail)| format!("{head}{tail}"));
        flags.extend(rejoined.into_iter().chain(words[..listed].iter().map(|&word| word.to_owned())));
        // What follows an ellipsis would prove the flags that it replaces absent.
        if listed < words.len() {
            break;
        }
    }
    vec![line.fact_at(list, CpuFlags { flags })]
}

/// The number in `CPU part : 0xd08`.
fn number(label: &str, message: &str) -> Option<u64> {
    pointer(message.strip_prefix(label)?.trim_start_matches([' ', '\t', ':'])).ok().map(|(_, number)| number)
}

fn model(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    // Some CPUs name themselves in capitals. In lower case, a name is rather a compiler's option.
    let start =
        BRANDS.iter().filter_map(|brand| message.find(brand).or_else(|| message.find(&brand.to_uppercase()))).min();
    // `lspci` names bridges after the CPUs that they go with.
    let Some(start) = start.filter(|_| !message.contains("Corporation")) else { return Vec::new() };
    if let Some(part) = number("CPU part", &message[start..]) {
        let mut above = line.preceding().take(IMPLEMENTER_LINES);
        let implementer = above.find_map(|other| number("CPU implementer", other.message())).unwrap_or(ARM_LTD);
        return Vec::from_iter(arm_core(implementer, part).map(|name| line.fact(CpuModel { name: name.into() })));
    }
    // Keep `Common` or `12th Gen` between the label and the brand.
    let start = message[..start].rfind(':').map(|colon| colon + 1).filter(|value| start - value < 40).unwrap_or(start);
    let value = message[start..].trim_start();
    // Phytium's names hold a comma.
    let end = value.match_indices([',', '|', '"', '@']).find(|(at, _)| !value[..*at].ends_with("Phytium"));
    let value = value[..end.map_or(value.len(), |(at, _)| at)].split(" (family").next().unwrap_or(value);
    let value = value[..value.floor_char_boundary(MAX_NAME_BYTES)].trim_end();
    let name = value.split_whitespace().collect::<Vec<_>>().join(" ");
    Model::named(&name).map(|_| line.fact_at(value, CpuModel { name })).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    fn lists(text: &str, flag: &str) -> bool {
        read::<CpuFlags>(text)[0].flags.iter().any(|listed| listed == flag)
    }

    #[test]
    fn flags_go_on_across_wraps() {
        assert!(lists("Flags: fpu vme sse\n       avx avx2\nVirtualization: VT-x", "avx2"));
        assert!(lists("Flags: fpu vme sse av\n       x2 smep", "avx2"));
        assert!(!lists("flags : fpu vme sse\nbugs : spectre_v1", "bugs"));
        assert!(!lists("flags : fpu vme sse ... lahf_lm smep", "smep"));
    }

    #[test]
    fn a_model_is_found_under_any_label() {
        for (line, name) in [
            ("Nom de modèle :   Intel(R) Xeon(R) CPU    X5675  @ 3.07GHz", "Intel(R) Xeon(R) CPU X5675"),
            ("model name\t: Common KVM processor", "Common KVM processor"),
            (
                "smpboot: CPU0: AMD EPYC 7543 32-Core Processor (family: 0x19, model: 0x1)",
                "AMD EPYC 7543 32-Core Processor",
            ),
            ("CPU part\t: 0xd08", "Cortex-A72"),
            ("CPU implementer\t: 0x48\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03", "Kunpeng-920"),
            ("型号名称：      INTEL(R) XEON(R) GOLD 6530", "INTEL(R) XEON(R) GOLD 6530"),
            ("型号名称：      ZHAOXIN KaiXian KX-U6780A@2.7GHz", "ZHAOXIN KaiXian KX-U6780A"),
            ("model name\t: Phytium,D2000/8", "Phytium,D2000/8"),
            ("Model Name\t\t: Loongson-3A5000-HV", "Loongson-3A5000-HV"),
        ] {
            assert_eq!(read::<CpuModel>(line), [CpuModel { name: name.into() }]);
        }
    }

    #[test]
    fn a_makers_name_is_no_model() {
        for line in [
            "e1000e: Intel(R) PRO/1000 Network Driver",
            "[    0.000000] KERNEL supported cpus:\n[    0.000000]   Hygon HygonGenuine\n[    0.000000]   zhaoxin   Shanghai",
            "Vendor ID: Phytium",
            "gcc -march=pentium4 -mcpu=cortex-a53 -c sum.c",
        ] {
            assert_eq!(read::<CpuModel>(line), [], "{line}");
        }
    }
}
