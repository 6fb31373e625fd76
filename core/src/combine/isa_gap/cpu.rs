//! Judges whether one machine's CPU lacks an extension, or a virtual machine hides it.

use crate::cpu::extension::{Architecture, Extension, Generation};
use crate::cpu::flags::Flags;
use crate::cpu::model::Model;
use crate::facts::answer::CpuFlagAnswer;
use crate::facts::cpu::IsaGap;
use crate::facts::crash::Signal;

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

pub(super) type Needs = Vec<&'static Extension>;

/// The machine as the program saw it.
pub(super) struct Cpu<'a> {
    pub name: Option<&'a str>,
    pub model: Option<Model>,
    pub flags: Option<Flags<'a>>,
    /// What commands such as `grep avx2 /proc/cpuinfo` printed, on this machine and on any.
    pub own_answers: Vec<&'a CpuFlagAnswer>,
    pub all_answers: Vec<&'a CpuFlagAnswer>,
    pub hypervisor: Option<&'a str>,
    pub emulator: Option<&'a str>,
}

impl Cpu<'_> {
    fn lists(&self, flag: &str) -> bool {
        self.flags.is_some_and(|flags| flags.lists(flag))
    }

    pub fn offers(&self, extension: &Extension) -> Option<bool> {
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

    /// Whether the physical CPU has it, whatever a virtual machine shows.
    pub fn silicon_has(&self, extension: &Extension) -> Option<bool> {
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

    /// Whether a virtual machine or an emulator is why the program lacks it.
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
    pub fn suspects(&self) -> Needs {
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

    pub fn gap(&self, basis: &str, needs: &[&'static Extension], signal: Option<&Signal>) -> IsaGap {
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
