//! What real CPUs report: the lists that the tests of `core/src/cpu/model.rs` read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::{files, save};

const X86_HEAD: &str = "\
# The names of real x86-64 CPUs, and which of the first row's flags each has.
# Source: the CPUID dumps of InstLatx64/InstLatx64, less those that were taken in a virtual machine.";

const ARM_HEAD: &str = "\
# The implementer and part of real Arm cores, and which of the first row's flags some machine lists for each.
# Source: the copies of /proc/cpuinfo in hrw/arm-socs-table.";

const MAKERS: [&str; 4] = ["AuthenticAMD", "CentaurHauls", "GenuineIntel", "HygonGenuine"];

/// A leaf of CPUID, its register from EAX to EDX, and a bit.
type Bit = (u32, usize, u32);

const HYPERVISOR: Bit = (1, 2, 31);
const LONG_MODE: Bit = (0x8000_0001, 3, 29);
const X86_FLAGS: &[(&str, Bit)] = &[
    ("ssse3", (1, 2, 9)),
    ("sse4_1", (1, 2, 19)),
    ("sse4_2", (1, 2, 20)),
    ("popcnt", (1, 2, 23)),
    ("avx", (1, 2, 28)),
    ("f16c", (1, 2, 29)),
    ("fma", (1, 2, 12)),
    ("movbe", (1, 2, 22)),
    ("abm", (0x8000_0001, 2, 5)),
    ("bmi1", (7, 1, 3)),
    ("bmi2", (7, 1, 8)),
    ("avx2", (7, 1, 5)),
    ("adx", (7, 1, 19)),
    ("avx512f", (7, 1, 16)),
];

const ARM_FLAGS: &str = "crc32 atomics asimdrdm asimdhp lrcpc asimddp asimdfhm sha3 sha512 i8mm bf16 sve sve2 sme";

pub fn write(folder: &str) -> Result<()> {
    let mut cpus = BTreeSet::new();
    for maker in MAKERS {
        let is_dump = |name: &str| name.contains("CPUID") && name.ends_with(".txt");
        let dumps = files(&Path::new(folder).join("InstLatx64").join(maker), is_dump)?;
        cpus.extend(dumps.iter().filter_map(|(_, dump)| x86_cpu(dump)));
    }
    let flags: Vec<&str> = X86_FLAGS.iter().map(|(flag, _)| *flag).collect();
    let head = format!("{X86_HEAD}\nname\t{}", flags.join(" "));
    save("core/src/cpu/real-x86-cpus.tsv", "cpus", &head, &Vec::from_iter(cpus))?;

    let machines = files(&Path::new(folder).join("arm-socs-table/cpuinfo-data"), |_| true)?;
    save("core/src/cpu/real-arm-cores.tsv", "cpus", &format!("{ARM_HEAD}\ncore\t{ARM_FLAGS}"), &arm_cores(&machines))
}

/// The leaf and its registers in `CPUID 00000001: 00910F00-00100800-7ED8320B-178BFBFF [a remark]`.
fn leaf(line: &str) -> Option<(u32, [u32; 4])> {
    let words = line.strip_prefix("CPUID ")?.split([' ', '\t', ':', '-']).filter(|word| !word.is_empty());
    let numbers: Vec<u32> = words.map_while(|word| u32::from_str_radix(word, 16).ok()).collect();
    let (number, registers) = numbers.split_first()?;
    Some((*number, *registers.first_chunk()?))
}

fn x86_cpu(dump: &str) -> Option<String> {
    // Read from the end, the first subleaf of the first core is the one that stays.
    let leaves: BTreeMap<_, _> = dump.lines().rev().filter_map(leaf).collect();
    let has =
        |(leaf, register, bit): Bit| leaves.get(&leaf).is_some_and(|registers| registers[register] >> bit & 1 == 1);
    let registers = (0x8000_0002..=0x8000_0004).filter_map(|leaf| leaves.get(&leaf)).flatten();
    let bytes = registers.flat_map(|register| register.to_le_bytes()).take_while(|byte| *byte != 0);
    let name = bytes.map(char::from).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ");
    let flags: Vec<&str> = X86_FLAGS.iter().filter(|(_, bit)| has(*bit)).map(|(flag, _)| *flag).collect();
    (has(LONG_MODE) && !has(HYPERVISOR) && !name.is_empty()).then(|| format!("{name}\t{}", flags.join(" ")))
}

fn arm_cores(machines: &[(String, String)]) -> Vec<String> {
    let mut cores: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for (_, cpuinfo) in machines {
        let (mut features, mut implementer) = ("", "");
        for (key, value) in cpuinfo.lines().filter_map(|line| line.split_once(':')) {
            match key.trim() {
                "Features" => features = value,
                "CPU implementer" => implementer = value.trim(),
                "CPU part" => {
                    cores.entry(format!("{implementer} {}", value.trim())).or_default().extend(features.split(' '));
                }
                _ => {}
            }
        }
    }
    let row = |(core, listed): (String, BTreeSet<&str>)| {
        let flags: Vec<&str> = ARM_FLAGS.split(' ').filter(|flag| listed.contains(flag)).collect();
        format!("{core}\t{}", flags.join(" "))
    };
    cores.into_iter().map(row).collect()
}
