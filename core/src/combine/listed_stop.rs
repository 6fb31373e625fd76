//! Finds the instruction at which a program stopped in a disassembly that does not mark it.

use std::collections::{HashMap, HashSet};

use super::crash_clue::signal_of;
use super::nearby::Nearby;
use super::signal::REPORT_LINES;
use crate::facts::cpu::{Instruction, ListedInstruction, StopAddress};
use crate::facts::crash::Signal;
use crate::facts::{Fact, Facts};
use crate::library::base;
use crate::memory::{LOWEST_MAPPING, PAGE_BYTES};

pub(super) fn instructions(facts: &Facts) -> Vec<Fact> {
    let mut rows: HashMap<u64, Vec<_>> = HashMap::new();
    facts.of::<ListedInstruction>().for_each(|row| rows.entry(row.0.address % PAGE_BYTES).or_default().push(row));
    if rows.is_empty() {
        return Vec::new();
    }
    let (signals, marked) = (Nearby::<Signal>::new(facts), Nearby::<Instruction>::new(facts));
    let is_open = |(_, fact): &(StopAddress, &Fact)| {
        signal_of(&signals, REPORT_LINES, &fact.place).is_some_and(|signal| signal.name == "SIGILL")
            && marked.within(REPORT_LINES, &fact.place).next().is_none()
    };
    let (mut found, mut known) = (Vec::new(), HashSet::new());
    for (stop, fact) in facts.of::<StopAddress>().filter(is_open) {
        let mut fitting = rows
            .get(&(stop.address % PAGE_BYTES))
            .into_iter()
            .flatten()
            .filter(|(row, listed)| is_at(row, &stop) && listed.place.origin.may_share_host(&fact.place.origin));
        let Some((row, listed)) = fitting.next() else { continue };
        // The kernel's line and frame 0 often tell of one stop.
        if fitting.all(|(other, _)| other.mnemonic == row.mnemonic) && known.insert(listed.place.position()) {
            let (mnemonic, needs) = (row.mnemonic.clone(), row.needs.clone());
            let instruction = Instruction { mnemonic, needs, is_trap: row.is_trap, is_push: false };
            found.push(Fact { support: vec![listed.place.clone()], ..Fact::new(instruction, fact.place.clone()) });
        }
    }
    found
}

/// The kernel's `[START+SIZE]` is of no use here: it is the start of one mapping, whose place in the file is not given.
fn is_at(row: &ListedInstruction, stop: &StopAddress) -> bool {
    // The kernel names the file behind a link: `libz.so.1.3` for `libz.so.1`.
    let is_same_file = row.file.as_deref().map(base).zip(stop.file.as_deref().map(base)).map(|(listed, mapped)| {
        mapped.strip_prefix(listed).is_some_and(|version| version.is_empty() || version.starts_with('.'))
    });
    let by_address = row.address == stop.address && stop.address >= LOWEST_MAPPING;
    let by_offset = is_same_file == Some(true) && row.file_offset.is_some() && row.file_offset == stop.file_offset;
    let by_function = row.function.is_some()
        && row.function == stop.function
        && row.address % PAGE_BYTES == stop.address % PAGE_BYTES;
    is_same_file != Some(false) && (by_address || by_offset || by_function)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    const OBJDUMP: &str = "app:     file format elf64-x86-64\n\nDisassembly of section .text:\n\n\
        0000000000001139 <sum> (File Offset: 0x139):\n\
        \x20   1139:\tc5 fd fe c1          \tvpaddd %ymm1,%ymm0,%ymm0\n\
        \x20   113d:\t0f 0b                \tud2\n";

    fn mnemonics(text: &str) -> Vec<String> {
        read::<Instruction>(text).into_iter().map(|instruction| instruction.mnemonic).collect()
    }

    fn trap(ip: &str, mapping: &str) -> String {
        format!("traps: app[7] trap invalid opcode ip:{ip} sp:7ffc error:0 in {mapping}\n")
    }

    #[test]
    fn the_same_address_is_the_same_instruction() {
        let listing = "(gdb) disassemble sum\n0x401139 <+0>:\tvpaddd %ymm1,%ymm0,%ymm0\n0x40113d <+4>:\tud2\n";
        assert_eq!(mnemonics(&(trap("40113d", "app[401000+1000]") + listing)), ["ud2"]);
        assert!(mnemonics(&(trap("401140", "app[401000+1000]") + listing)).is_empty());
    }

    #[test]
    fn a_moved_file_takes_an_offset_or_a_function() {
        assert_eq!(mnemonics(&(trap("55550139", "app[139,55550000+1000]") + OBJDUMP)), ["vpaddd"]);
        assert!(mnemonics(&(trap("55550139", "libx.so[139,55550000+1000]") + OBJDUMP)).is_empty());
        assert!(mnemonics(&(trap("55550139", "app[55550000+1000]") + OBJDUMP)).is_empty());
        // Without a catalogue, only the kernel's line names the signal.
        let signal = trap("55550139", "app[55550000+1000]");
        let stop = |name: &str| format!("{signal}Program received signal SIGILL\n0x5555513d in {name} ()\n{OBJDUMP}");
        assert_eq!(mnemonics(&stop("sum")), ["ud2"]);
        assert!(mnemonics(&stop("main")).is_empty());
    }
}
