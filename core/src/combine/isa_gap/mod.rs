//! What the code needs, against what the CPU's model and flags offer.

mod cpu;

use cpu::Cpu;

use super::crash_clue::signal_of;
use super::nearby::Nearby;
use super::signal::REPORT_LINES;
use crate::cpu::extension::Extension;
use crate::cpu::flags::Flags;
use crate::cpu::model::Model;
use crate::facts::answer::CpuFlagAnswer;
use crate::facts::cpu::{CpuFlags, CpuModel, CpuRequirement, Emulator, Hypervisor, Instruction, IsaGap};
use crate::facts::crash::{CrashClue, Signal};
use crate::facts::{Fact, Facts, Place};
use crate::library::{base, is_library};

/// Words of a message that announces a slower path rather than the end.
const FALLBACK_WORDS: &[&str] =
    &["info", "warn", "note", "debug", "fall", "disabl", "skip", "using", "slow", "ignor", "instead", "if "];

/// Of the commands such as `grep avx2 /proc/cpuinfo`, this many of the last count.
const ANSWERS_TRIED: usize = 64;

/// All that the inputs say of CPUs and of the signals that they raised.
struct CpuFacts<'a> {
    models: Nearby<'a, CpuModel>,
    flags: Nearby<'a, CpuFlags>,
    answers: Nearby<'a, CpuFlagAnswer>,
    hypervisors: Nearby<'a, Hypervisor>,
    emulators: Nearby<'a, Emulator>,
    signals: Nearby<'a, Signal>,
    instructions: Nearby<'a, Instruction>,
    clues: Nearby<'a, CrashClue>,
}

pub(super) fn gaps(facts: &Facts) -> Vec<Fact> {
    let known = CpuFacts {
        models: Nearby::new(facts),
        flags: Nearby::new(facts),
        answers: Nearby::new(facts),
        hypervisors: Nearby::new(facts),
        emulators: Nearby::new(facts),
        signals: Nearby::new(facts),
        instructions: Nearby::new(facts),
        clues: Nearby::new(facts),
    };
    let at = |gap: Option<IsaGap>, fact: &Fact| {
        Some(Fact { support: fact.support.clone(), ..Fact::new(gap?, fact.place.clone()) })
    };
    let stops =
        known.instructions.all.iter().filter_map(|(stop, fact)| at(known.of_instruction(stop, &fact.place), fact));
    let messages = facts.of().filter_map(|(message, fact)| at(known.of_message(message, &fact.place), fact));
    let found: Vec<Fact> = stops.chain(messages).collect();
    if !found.is_empty() {
        return found;
    }
    known.signals.all.iter().filter_map(|(signal, fact)| at(known.of_signal(signal, &fact.place), fact)).collect()
}

impl CpuFacts<'_> {
    fn cpu(&self, place: &Place) -> Cpu<'_> {
        let name = self.models.on_host(place).map(|(model, _)| model.name.as_str());
        let model = name.and_then(Model::named);
        let emulator = self.emulators.within(REPORT_LINES, place).next().map(|(emulator, _)| emulator.name.as_str());
        let answers = || self.answers.all.iter().rev().take(ANSWERS_TRIED);
        let own_answers = answers().filter(|(_, fact)| fact.place.origin.may_share_host(&place.origin));
        Cpu {
            own_answers: own_answers.map(|(answer, _)| answer).collect(),
            all_answers: answers().map(|(answer, _)| answer).collect(),
            name,
            model,
            flags: self.flags.on_host(place).map(|(flags, _)| Flags(&flags.flags)),
            hypervisor: self.hypervisors.on_host(place).map(|(hypervisor, _)| hypervisor.name.as_str()),
            emulator: (model == Some(Model::Translated)).then_some("Rosetta").or(emulator),
        }
    }

    fn sigill(&self, place: &Place) -> Option<&Signal> {
        signal_of(&self.signals, u64::MAX, place).filter(|signal| signal.name == "SIGILL")
    }

    fn of_instruction(&self, instruction: &Instruction, place: &Place) -> Option<IsaGap> {
        let extension = Extension::named(instruction.needs.as_deref()?)?;
        let (cpu, signal) = (self.cpu(place), self.sigill(place));
        // With no signal at all, this may be a person stepping through healthy code.
        let is_refused = signal.is_some()
            || cpu.emulator.is_some()
            || signal_of(&self.signals, u64::MAX, place).is_none() && cpu.offers(extension) == Some(false);
        let is_offered = cpu.offers(extension) == Some(true) && cpu.emulator.is_none();
        let gap = cpu.gap("instruction", &[extension], signal);
        (is_refused && !is_offered).then(|| IsaGap { instruction: Some(instruction.mnemonic.clone()), ..gap })
    }

    fn of_message(&self, message: CpuRequirement, place: &Place) -> Option<IsaGap> {
        let needs = Extension::listed(message.needs.as_deref().unwrap_or_default());
        let signal = self.sigill(place);
        let line = place.message().to_ascii_lowercase();
        let may_go_on = place.origin.is_kernel()
            || FALLBACK_WORDS.iter().any(|word| line.contains(word)) && !line.contains("error");
        if message.is_fatal != Some(true) && (needs.is_empty() || may_go_on && signal.is_none()) {
            return None;
        }
        let cpu = self.cpu(place);
        let gap = cpu.gap("message", &if needs.is_empty() { cpu.suspects() } else { needs }, signal);
        Some(match message.by {
            Some(by) if is_library(&by) => IsaGap { library: Some(by), ..gap },
            by => IsaGap { process: by.or(gap.process), ..gap },
        })
    }

    fn of_signal(&self, signal: &Signal, place: &Place) -> Option<IsaGap> {
        let is_own = |fact: &Fact| {
            let pid = signal_of(&self.signals, REPORT_LINES, &fact.place).and_then(|other| other.pid);
            pid.zip(signal.pid).is_none_or(|(other, own)| other == own)
        };
        let is_settled = || {
            self.instructions.within(REPORT_LINES, place).any(|(_, fact)| is_own(fact))
                || self.clues.within(REPORT_LINES, place).any(|(clue, fact)| clue.clue == "trap" && is_own(fact))
        };
        if signal.name != "SIGILL" || is_settled() {
            return None;
        }
        let cpu = self.cpu(place);
        let file = signal.library.as_deref().map(base);
        let names = [signal.callee.as_deref(), signal.function.as_deref(), file];
        let hinted = names.into_iter().flatten().find_map(Extension::hinted_by);
        if let Some(extension) =
            hinted.filter(|extension| cpu.offers(extension).or(cpu.silicon_has(extension)) != Some(true))
        {
            return Some(cpu.gap("name", &[extension], Some(signal)));
        }
        let suspects = cpu.suspects();
        (!suspects.is_empty()).then(|| cpu.gap("signal", &suspects, Some(signal)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    const TRAP: &str = "traps: app[7] trap invalid opcode ip:4010 sp:7ffc error:0\n";
    const AVX2: &str = "=> 0x4010:\tvpaddd %ymm1,%ymm0,%ymm0\n";
    const GUEST: &str = "flags : fpu vme ssse3 sse4_2 avx hypervisor lahf_lm smep arat\n";

    /// Whether the gap is masked, and whether that is proved.
    fn verdict(parts: &[&str]) -> Option<(bool, bool)> {
        read::<IsaGap>(&parts.concat()).first().map(|gap| (gap.masked, gap.proved))
    }

    #[test]
    fn the_model_tells_a_mask_from_an_old_cpu() {
        let (new, old) = ("Intel(R) Xeon(R) CPU E5-2680 v4\n", "Intel(R) Xeon(R) CPU E5-2680 v2\n");
        assert_eq!(verdict(&[TRAP, AVX2, new, GUEST]), Some((true, true)));
        assert_eq!(verdict(&[TRAP, AVX2, old, GUEST]), Some((false, true)));
        assert_eq!(verdict(&[TRAP, new, GUEST]), Some((true, false)));
        assert_eq!(verdict(&[TRAP, AVX2, GUEST]), Some((false, false)));
    }

    #[test]
    fn it_takes_both_a_refusal_and_a_gap() {
        assert_eq!(verdict(&[GUEST]), None);
        assert_eq!(verdict(&[TRAP]), None);
        assert_eq!(verdict(&[AVX2]), None);
        assert_eq!(verdict(&[TRAP, "=> 0x4010:\tud2\n", GUEST]), None);
        assert_eq!(verdict(&[TRAP, "flags : fpu vme ssse3 sse4_1\n"]), None);
    }
}
