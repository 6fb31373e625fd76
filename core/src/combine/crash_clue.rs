//! Ties addresses, instructions and frames to the signal that they explain.

use super::nearby::Nearby;
use super::signal::REPORT_LINES;
use crate::facts::cpu::Instruction;
use crate::facts::crash::{CrashClue, CrashSite, Signal, StackSign, TrapMessage};
use crate::facts::{Fact, Facts, Place, View};
use crate::memory::{LOWEST_MAPPING, NULL_PAGE, is_beside_stack_pointer, looks_like_stack_end};

/// A backtrace of all threads can put the faulting one this far below the signal.
const DUMP_LINES: u64 = 5000;

/// How far above the trap its message may stand.
const MESSAGE_LINES: u64 = 60;

pub(super) fn clues(facts: &Facts) -> Vec<Fact> {
    let signals = Nearby::<Signal>::new(facts);
    let sites = Nearby::<CrashSite>::new(facts);
    let addresses = signals.all.iter().filter_map(|(signal, fact)| {
        Some(Fact {
            count: fact.count,
            support: fact.support.clone(),
            ..Fact::new(from_address(signal)?, fact.place.clone())
        })
    });
    let signs = facts.of().filter_map(|(sign, fact)| {
        let site = sites.within(REPORT_LINES, &fact.place).next().map(|(site, _)| site);
        let signal = signal_of(&signals, DUMP_LINES, &fact.place);
        // A view of the machine has a backtrace only beside the report of a crash.
        if signal.is_none() && fact.place.view() == View::Present {
            return None;
        }
        Some(Fact::new(from_sign(sign, signal, site)?, fact.place.clone()))
    });
    let instructions = facts.of().filter_map(|(instruction, fact)| {
        let clue = from_instruction(instruction, signal_of(&signals, DUMP_LINES, &fact.place))?;
        Some(Fact { support: fact.support.clone(), ..Fact::new(clue, fact.place.clone()) })
    });
    let messages = facts.of::<TrapMessage>().filter_map(|(_, fact)| {
        let mut later = signals
            .within(MESSAGE_LINES, &fact.place)
            .filter(|(_, signal)| signal.place.position() > fact.place.position());
        let (signal, _) = later.next().filter(|(signal, _)| is_trap_signal(signal))?;
        Some(Fact::new(clue("trap", false, Some(signal)), fact.place.clone()))
    });
    addresses.chain(signs).chain(instructions).chain(messages).collect()
}

/// The signal that a debugger's output at `place` is about: the last one above it, else the first below.
pub(super) fn signal_of<'a>(signals: &'a Nearby<Signal>, lines: u64, place: &Place) -> Option<&'a Signal> {
    let faults = || signals.within(lines, place).filter(|(signal, _)| signal.name != "SIGKILL");
    let above = faults().find(|(_, fact)| fact.place.quote.line <= place.quote.line);
    above.or_else(|| faults().next()).map(|(signal, _)| signal)
}

fn is_trap_signal(signal: &Signal) -> bool {
    matches!(signal.name.as_str(), "SIGILL" | "SIGTRAP")
}

fn clue(clue: &str, proves: bool, signal: Option<&Signal>) -> CrashClue {
    let of = |field: fn(&Signal) -> &Option<String>| signal.and_then(|signal| field(signal).clone());
    CrashClue {
        clue: clue.into(),
        proves,
        process: of(|signal| &signal.process),
        library: of(|signal| &signal.library),
        function: of(|signal| &signal.function),
        source: of(|signal| &signal.source),
        access: of(|signal| &signal.access),
        address: signal.and_then(|signal| signal.address),
        ..CrashClue::default()
    }
}

fn from_address(signal: &Signal) -> Option<CrashClue> {
    let address = signal.address.filter(|_| signal.name == "SIGSEGV")?;
    let is_jump = signal.access.as_deref() == Some("jump");
    let (kind, proves) = match signal.sp {
        _ if address == 0 && is_jump => ("null-call", true),
        // Handlers also print 0 for a wild pointer that has no valid form; the kernel's own line does not.
        _ if address < LOWEST_MAPPING => ("null", address < NULL_PAGE && (address > 0 || signal.access.is_some())),
        Some(sp) if !is_jump && is_beside_stack_pointer(address, sp) => {
            ("stack-end", address.abs_diff(sp) <= NULL_PAGE)
        }
        None if looks_like_stack_end(address) => ("stack-end", false),
        _ => return None,
    };
    Some(clue(kind, proves, Some(signal)))
}

fn from_sign(sign: StackSign, signal: Option<&Signal>, site: Option<&CrashSite>) -> Option<CrashClue> {
    let fitting: &[&str] = match sign.sign.as_str() {
        "probe" => &[],
        "trap" => &["SIGILL", "SIGTRAP"],
        "terminate" => &["SIGABRT"],
        "allocator" | "exit" => &["SIGSEGV", "SIGABRT", "SIGBUS"],
        _ => &["SIGSEGV"],
    };
    let fits = signal.is_some_and(|signal| fitting.contains(&signal.name.as_str()));
    let is_deep = matches!(sign.sign.as_str(), "recursion" | "deep");
    // A known fault address overrules a guess from the frames.
    let is_contradicted = signal.and_then(|signal| signal.address).is_some_and(|address| {
        if address < LOWEST_MAPPING { is_deep && address > 0 } else { sign.sign.starts_with("null") }
    });
    let stands_alone = signal.is_none() && (sign.stands_alone || sign.sign == "deep" || sign.sign == "null-call");
    if !(fits || stands_alone) || is_contradicted {
        return None;
    }
    let mut clue = clue(&sign.sign, sign.proves && (fits || sign.sign == "allocator"), signal);
    if let Some(site) = site {
        (clue.function, clue.library, clue.source) = (site.function.clone(), site.library.clone(), site.source.clone());
    }
    Some(CrashClue { frame: sign.frame, owner: sign.owner, address: clue.address.or(sign.address), ..clue })
}

fn from_instruction(instruction: Instruction, signal: Option<&Signal>) -> Option<CrashClue> {
    // After a wild jump, the bytes at the address are data that only happen to read as a push.
    let is_segfault = |signal: &Signal| {
        signal.name == "SIGSEGV"
            && signal.access.as_deref() != Some("jump")
            && signal.address.is_none_or(|address| address >= LOWEST_MAPPING)
    };
    let clue = if instruction.is_trap && signal.is_none_or(is_trap_signal) {
        // A debugger's breakpoints are `int3` too.
        clue("trap", signal.is_some() && instruction.mnemonic != "int3", signal)
    } else if instruction.is_push && signal.is_some_and(is_segfault) {
        clue("push", false, signal)
    } else {
        return None;
    };
    Some(CrashClue { instruction: Some(instruction.mnemonic), ..clue })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    fn clues_of(text: &str) -> Vec<(String, bool)> {
        read::<CrashClue>(text).into_iter().map(|clue| (clue.clue, clue.proves)).collect()
    }

    #[test]
    fn the_fault_address_tells_null_from_a_full_stack() {
        let fault = |at: &str| clues_of(&format!("app[7]: segfault at {at} ip 4010 sp 7ffd1a3c5000 error 6"));
        assert_eq!(fault("18"), [("null".into(), true)]);
        assert_eq!(fault("8040"), [("null".into(), false)]);
        assert_eq!(fault("7ffd1a3c4ff8"), [("stack-end".into(), true)]);
        assert_eq!(fault("55d0c2a01000"), []);
    }

    #[test]
    fn an_instruction_counts_only_for_its_kind_of_signal() {
        let trap = "traps: app[7] trap invalid opcode ip:4010 sp:7ffc error:0\n";
        assert_eq!(clues_of(&format!("{trap}=> 0x4010:\tud2")), [("trap".into(), true)]);
        assert_eq!(clues_of(&format!("{trap}=> 0x4010:\tpush %rbp")), []);
    }
}
