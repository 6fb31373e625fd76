//! What a list of CPU flags proves.
//!
//! Pastes cut the list short. The kernel prints flags in a fixed order, so one is absent only if a later one is there.

use super::extension::{Architecture, Extension};

/// The order of `cpufeatures.h`, for the flags that matter here and enough others to mark the way.
const X86_ORDER: &str = "rdtscp pni pclmulqdq ssse3 fma cx16 sse4_1 sse4_2 movbe popcnt aes xsave avx f16c rdrand hypervisor \
    lahf_lm abm sse4a 3dnowprefetch xop fma4 tbm cpuid_fault pti ssbd ibrs ibpb vmmcall tpr_shadow fsgsbase bmi1 avx2 smep bmi2 erms invpcid rtm \
    avx512f rdseed adx smap avx512ifma clflushopt sha_ni xsaveopt xsavec avx_vnni avx512_bf16 dtherm arat npt avx512vbmi umip pku \
    waitpkg avx512_vbmi2 gfni vaes vpclmulqdq avx512_vnni avx512_bitalg avx512_vpopcntdq rdpid overflow_recov fsrm md_clear \
    avx512_fp16 amx_tile spec_ctrl flush_l1d arch_capabilities";

/// The order of arm64's `hwcap_str`.
const ARM_ORDER: &str = "pmull crc32 atomics fphp asimdhp cpuid asimdrdm jscvt fcma lrcpc dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm dit \
    uscat ssbs sb paca dcpodp sve2 flagm2 frint svei8mm svebf16 i8mm bf16 dgh rng bti ecv afp sme wfxt";

/// The order of `arch/loongarch/kernel/proc.c`.
const LOONGARCH_ORDER: &str = "lsx lasx crc32 complex crypto lvz lbt_x86";

#[derive(Clone, Copy)]
pub struct Flags<'a>(pub &'a [String]);

impl Flags<'_> {
    pub fn lists(self, flag: &str) -> bool {
        self.0.iter().any(|listed| listed == flag)
    }

    pub fn architecture(self) -> Architecture {
        if self.lists("asimd") {
            Architecture::Arm
        } else if self.lists("cpucfg") {
            Architecture::LoongArch
        } else {
            Architecture::X86
        }
    }

    /// Whether the CPU has `flag`; unknown if the list stops before the place where it would stand.
    pub fn has_flag(self, flag: &str) -> Option<bool> {
        if self.lists(flag) {
            return Some(true);
        }
        let order = match self.architecture() {
            Architecture::X86 => X86_ORDER,
            Architecture::Arm => ARM_ORDER,
            Architecture::LoongArch => LOONGARCH_ORDER,
        };
        let reaches = |flag| {
            let mut rest = order.split_whitespace().skip_while(|known| *known != flag);
            rest.any(|later| self.lists(later))
        };
        // Every x86-64 CPU lists `lahf_lm`, so a list that stops before it was cut, and is not trusted at all.
        (reaches(flag) && (self.architecture() != Architecture::X86 || reaches("lahf_lm"))).then_some(false)
    }

    pub fn has(self, extension: &Extension) -> Option<bool> {
        if extension.architecture() != self.architecture() {
            return None;
        }
        let answers: Vec<_> = extension.parts().map(|part| self.has_flag(part)).collect();
        if answers.iter().all(|answer| *answer == Some(true)) {
            return Some(true);
        }
        let lacks_foundation = extension.foundation().is_some_and(|flag| self.has_flag(flag) == Some(false));
        (lacks_foundation || answers.contains(&Some(false))).then_some(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(list: &str, name: &str) -> Option<bool> {
        let list: Vec<String> = list.split(' ').map(String::from).collect();
        Flags(&list).has(Extension::named(name).unwrap())
    }

    #[test]
    fn a_later_flag_proves_absence() {
        assert_eq!(has("fpu avx f16c lahf_lm fsgsbase smep erms", "avx2"), Some(false));
        assert_eq!(has("fp asimd evtstrm crc32 cpuid", "lse"), Some(false));
        assert_eq!(has("fp asimd atomics sve dcpodp svei8mm i8mm", "sve2"), Some(false));
        assert_eq!(has("cpucfg lam ual fpu lsx crc32 complex", "lasx"), Some(false));
    }

    #[test]
    fn a_cut_list_proves_nothing() {
        assert_eq!(has("fpu pni ssse3 cx16 sse4_1 sse4_2", "fma"), None);
        assert_eq!(has("fpu fma avx f16c lahf_lm abm fsgsbase bmi1", "avx2"), None);
    }

    #[test]
    fn what_builds_on_a_missing_extension_is_missing() {
        assert_eq!(has("fpu pni cx16 hypervisor lahf_lm", "avx2"), Some(false));
        assert_eq!(has("fp asimd crc32 cpuid", "sve"), Some(false));
    }

    #[test]
    fn a_flag_of_the_same_name_on_another_architecture_proves_nothing() {
        assert_eq!(has("fpu avx lahf_lm smep sme sev", "sme"), None);
        assert_eq!(has("cpucfg lam ual fpu crc32", "crc32"), None);
    }

    #[test]
    fn a_level_needs_all_its_parts() {
        assert_eq!(has("fpu ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm", "x86-64-v2"), Some(true));
        assert_eq!(has("fpu ssse3 cx16 sse4_1 lahf_lm", "x86-64-v2"), Some(false));
    }
}
