//! What the code needs, against what the CPU's model and flags offer.

use super::crash_clue::signal_of;
use super::nearby::Nearby;
use super::signal::REPORT_LINES;
use crate::cpu::extension::{Architecture, Extension, Generation};
use crate::cpu::flags::Flags;
use crate::cpu::model::Model;
use crate::facts::answer::CpuFlagAnswer;
use crate::facts::cpu::{CpuFlags, CpuModel, CpuRequirement, Emulator, Hypervisor, Instruction, IsaGap};
use crate::facts::crash::{CrashClue, Signal};
use crate::facts::{Fact, Facts, Place};
use crate::library::is_library;

/// What prebuilt code most often takes for granted.
const USUAL_SUSPECTS: &[&str] = &["sse4_2", "avx", "avx2", "fma", "neon", "atomics", "lsx", "lasx"];

/// Flags of CPUs from Haswell on. A guest that lists one but lacks AVX2 or FMA has had them taken away.
const LATER_FLAGS: &[&str] = &["invpcid", "adx", "avx2", "bmi2"];

const PLATFORMS: &[(&str, &str)] = &[
    ("virtualbox", "VirtualBox"),
    ("oracle", "VirtualBox"),
    ("vmware", "VMware"),
    ("microsoft", "Hyper-V"),
    ("xen", "Xen"),
    ("kvm", "KVM"),
    ("qemu", "KVM"),
];

/// Words of a message that announces a slower path rather than the end.
const FALLBACK_WORDS: &[&str] =
    &["info", "warn", "note", "debug", "fall", "disabl", "skip", "using", "slow", "ignor", "instead", "if "];

/// Of the searches for a flag, this many of the last count.
const ANSWERS_TRIED: usize = 64;

type Needs = Vec<&'static Extension>;

/// The machine as the program saw it.
struct Cpu<'a> {
    name: Option<&'a str>,
    model: Option<Model>,
    flags: Option<Flags<'a>>,
    /// Searches for single flags, on this machine and on any.
    own_answers: Vec<&'a CpuFlagAnswer>,
    all_answers: Vec<&'a CpuFlagAnswer>,
    hypervisor: Option<&'a str>,
    emulator: Option<&'a str>,
}

impl Cpu<'_> {
    fn lists(&self, flag: &str) -> bool {
        self.flags.is_some_and(|flags| flags.lists(flag))
    }

    fn offers(&self, extension: &Extension) -> Option<bool> {
        self.flags.and_then(|flags| flags.has(extension)).or_else(|| self.answer(extension))
    }

    /// What searches of the flags say. Where they disagree, one was made on the host of this virtual machine.
    fn answer(&self, extension: &Extension) -> Option<bool> {
        let says =
            |flag: &str, is_listed| self.own_answers.iter().any(|it| it.flag == flag && it.is_listed == is_listed);
        if extension.parts().chain(extension.foundation()).any(|flag| says(flag, false)) {
            return Some(false);
        }
        extension.parts().all(|flag| says(flag, true)).then_some(true)
    }

    fn silicon_has(&self, extension: &Extension) -> Option<bool> {
        let is_listed_on_host = self.is_guest() == Some(true)
            && self.offers(extension) == Some(false)
            && self.all_answers.iter().any(|answer| answer.flag == extension.flag && answer.is_listed);
        // The flags outrank the name: a few parts have what their series lacks.
        let by_name = self.model.and_then(|model| model.has(extension));
        by_name.filter(|has| *has || self.offers(extension) != Some(true)).or(is_listed_on_host.then_some(true))
    }

    fn is_guest(&self) -> Option<bool> {
        let is_named = self.hypervisor.is_some() || self.model == Some(Model::Virtual);
        self.flags.and_then(|flags| flags.has_flag("hypervisor")).filter(|_| !is_named).or(is_named.then_some(true))
    }

    fn hides(&self, extension: &Extension) -> bool {
        if self.emulator.is_some() {
            return true;
        }
        match self.silicon_has(extension) {
            _ if extension.architecture() != Architecture::X86 => false,
            Some(has) => has && self.is_guest() != Some(false),
            None if self.model == Some(Model::Virtual) => true,
            // Some parts of this series lack it, so the host may too.
            None if matches!(self.model, Some(Model::Real(..))) => false,
            None => {
                let is_commonplace = extension.standard.is_some_and(|from| from <= Generation::Avx2);
                let could_be_sandy_bridge = self.lists("avx") && !LATER_FLAGS.iter().any(|flag| self.lists(flag));
                self.is_guest() == Some(true) && is_commonplace && !could_be_sandy_bridge
            }
        }
    }

    /// What a bare SIGILL is likely about: the usual extensions that this CPU is known to lack.
    fn suspects(&self) -> Needs {
        let is_stand_in = matches!(self.model, Some(Model::Virtual | Model::Translated))
            || self.emulator.is_some_and(|name| name.starts_with("Docker"));
        let is_lacking = |extension: &&Extension| {
            let has = self.offers(extension).or(self.silicon_has(extension));
            has == Some(false) || has.is_none() && is_stand_in && extension.flag.starts_with("avx")
        };
        let mut suspects: Needs =
            USUAL_SUSPECTS.iter().filter_map(|flag| Extension::named(flag)).filter(is_lacking).collect();
        if suspects.iter().any(|extension| self.hides(extension)) {
            suspects.retain(|extension| self.hides(extension));
        }
        if suspects.iter().any(|extension| extension.flag == "avx2" || extension.flag == "neon") {
            suspects.retain(|extension| extension.flag != "fma" && extension.flag != "atomics");
        }
        let is_hidden =
            |extension: &&Extension| self.offers(extension) == Some(false) && self.silicon_has(extension) == Some(true);
        suspects.extend(Extension::named("avx512f").filter(|extension| suspects.is_empty() && is_hidden(extension)));
        suspects
    }

    fn platform(&self) -> Option<&str> {
        let name = self.hypervisor.unwrap_or_default().to_ascii_lowercase();
        let named = PLATFORMS.iter().find(|(part, _)| name.contains(part)).map(|&(_, platform)| platform);
        let by_model = (self.model == Some(Model::Virtual)).then_some("KVM");
        self.emulator.or(named).or(by_model).or(self.lists("tsc_reliable").then_some("VMware or Hyper-V"))
    }

    fn gap(&self, basis: &str, needs: &[&'static Extension], signal: Option<&Signal>) -> IsaGap {
        let main = needs.iter().find(|extension| self.offers(extension) != Some(true)).or(needs.first()).copied();
        let unlisted = main.is_some_and(|main| self.offers(main) == Some(false));
        let silicon_has = main.and_then(|main| self.silicon_has(main));
        let masked =
            main.map_or(self.emulator.is_some() || self.model == Some(Model::Virtual), |main| self.hides(main));
        let is_answered = self.is_guest().is_none() && main.is_some_and(|main| self.answer(main) == Some(false));
        let is_x86 = self.flags.is_none_or(|flags| flags.architecture() == Architecture::X86);
        let is_bare = self.is_guest() == Some(false) || !is_x86 || is_answered;
        let lacks = silicon_has == Some(false) || unlisted && is_bare && silicon_has.is_none();
        let is_seen_hidden = unlisted && silicon_has == Some(true) && self.is_guest() == Some(true);
        IsaGap {
            basis: basis.into(),
            extension: main.map(|_| needs.iter().map(|extension| extension.name.into()).collect()),
            flag: main
                .and_then(|main| main.parts().find(|flag| !self.lists(flag)).or(main.parts().next()))
                .map(String::from),
            masked,
            proved: matches!(basis, "instruction" | "message") && if masked { is_seen_hidden } else { lacks },
            lacks,
            silicon_has: silicon_has == Some(true),
            unlisted,
            generic: self.model == Some(Model::Virtual),
            emulated: self.emulator.is_some(),
            platform: self.platform().map(String::from),
            model: self.name.map(String::from),
            instruction: None,
            process: signal.and_then(|signal| signal.process.clone()),
            library: signal.and_then(|signal| signal.library.clone()),
            function: signal.and_then(|signal| signal.function.clone()),
        }
    }
}

struct Evidence<'a> {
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
    let evidence = Evidence {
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
        evidence.instructions.0.iter().filter_map(|(stop, fact)| at(evidence.of_instruction(stop, &fact.place), fact));
    let messages = facts.of().filter_map(|(message, fact)| at(evidence.of_message(message, &fact.place), fact));
    let found: Vec<Fact> = stops.chain(messages).collect();
    if !found.is_empty() {
        return found;
    }
    evidence.signals.0.iter().filter_map(|(signal, fact)| at(evidence.of_signal(signal, &fact.place), fact)).collect()
}

impl Evidence<'_> {
    fn cpu(&self, place: &Place) -> Cpu<'_> {
        let name = self.models.on_host(place).map(|(model, _)| model.name.as_str());
        let model = name.and_then(Model::named);
        let emulator = self.emulators.within(REPORT_LINES, place).next().map(|(emulator, _)| emulator.name.as_str());
        let answers = || self.answers.0.iter().rev().take(ANSWERS_TRIED);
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
        let is_settled = self.instructions.within(REPORT_LINES, place).next().is_some()
            || self.clues.within(REPORT_LINES, place).any(|(clue, _)| clue.clue == "trap");
        if signal.name != "SIGILL" || is_settled {
            return None;
        }
        let cpu = self.cpu(place);
        let file = signal.library.as_deref().map(crate::library::base);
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
