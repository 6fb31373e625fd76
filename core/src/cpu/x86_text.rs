//! The extension that a disassembled x86 instruction needs, in AT&T or Intel syntax.
//!
//! The byte decoder's tables say what each encoding of a mnemonic needs; the operands say which encoding is meant.

use std::collections::HashMap;
use std::sync::LazyLock;

use iced_x86::{Code, EncodingKind};

use super::InstructionClass;
use super::extension::Extension;
use super::x86_bytes::needed_by;
use crate::word::is_among;

/// The encodings of each mnemonic, from the narrowest and oldest on.
static ENCODINGS: LazyLock<HashMap<String, Vec<Code>>> = LazyLock::new(|| {
    let mut encodings: HashMap<String, Vec<Code>> = HashMap::new();
    for code in Code::values().filter(|code| code.encoding() != EncodingKind::MVEX) {
        encodings.entry(format!("{:?}", code.mnemonic()).to_ascii_lowercase()).or_default().push(code);
    }
    encodings
});

/// Disassemblers spell an operand of these into the mnemonic, as in `vcmpltps`. Each stands with one of its kind.
const SPELT_OUT: &[(&str, &str)] = &[
    ("vcmp*h", "vcmpph"),
    ("vcmp*", "vcmpps"),
    ("vpcmp*", "vpcmpd"),
    ("vpcom*", "vpcomd"),
    ("vpclmul*", "vpclmulqdq"),
    ("pclmul*", "pclmulqdq"),
    ("fisttp*", "fisttp"),
];

/// These had an EVEX encoding first, so disassemblers mark the other with `{vex}`.
const EVEX_FIRST: &str = "vpdpbusd* vpdpwssd* vpmadd52* vcvtneps2bf16*";

/// Older CPUs run these as `bsr` and `bsf`, and raise no signal.
const NEVER_REFUSED: &str = "lzcnt* tzcnt*";

/// `mnemonic` and `operands` are in lower case. A mark of the encoding, `{vex}` or `{evex}`, counts as an operand.
pub fn class(mnemonic: &str, operands: &str) -> InstructionClass {
    if is_among(mnemonic, "ud0* ud1* ud2* int3") {
        return InstructionClass::Trap;
    }
    let reads_memory = operands.contains(['(', '[']);
    if is_among(mnemonic, "push pushq pushl call callq calll") && !reads_memory && !operands.contains('*') {
        return InstructionClass::Pushes;
    }
    let needed = needed(mnemonic, operands, reads_memory).filter(|_| !is_among(mnemonic, NEVER_REFUSED));
    needed.map_or(InstructionClass::Ordinary, InstructionClass::Needs)
}

fn encodings(mnemonic: &str) -> Option<&'static Vec<Code>> {
    let without_size = || ENCODINGS.get(mnemonic.strip_suffix(['b', 'w', 'l', 'q', 's', 'x', 'y', 'z'])?);
    let spelt_out = || {
        let (_, plain) = SPELT_OUT.iter().find(|(pattern, _)| {
            pattern.split_once('*').is_some_and(|(start, end)| mnemonic.starts_with(start) && mnemonic.ends_with(end))
        })?;
        ENCODINGS.get(*plain)
    };
    ENCODINGS.get(mnemonic).or_else(without_size).or_else(spelt_out)
}

fn needed(mnemonic: &str, operands: &str, reads_memory: bool) -> Option<&'static Extension> {
    let last = operands.rsplit(',').next().unwrap_or_default().trim_start();
    let has_immediate = operands.contains('$') || last.starts_with(|c: char| c.is_ascii_digit());
    let is_evex = operands.split(|c: char| !c.is_ascii_alphanumeric()).any(needs_evex)
        || is_among(mnemonic, EVEX_FIRST) && !operands.contains("{vex}")
        // VEX has these mnemonics too, but with other operands.
        || mnemonic.starts_with("vpbroadcast") && !reads_memory && operands.matches("mm").count() == 1
        || is_among(mnemonic, "vpermq vpermpd") && !has_immediate
        || is_among(mnemonic, "vcvtpd2* vcvttpd2*") && last.starts_with("%ymm");
    let all = encodings(mnemonic)?;
    let fits = |code: &&Code| (code.encoding() == EncodingKind::EVEX) == is_evex;
    let is_later_form = match mnemonic {
        "vbroadcastss" | "vbroadcastsd" => !reads_memory,
        "pextrw" => reads_memory,
        "bextr" => has_immediate,
        _ => operands.contains("ymm"),
    };
    let code = if is_later_form { all.iter().rfind(fits) } else { all.iter().find(fits) };
    needed_by(*code.or(all.first())?)
}

/// Registers and decorations that only AVX-512 can encode.
fn needs_evex(word: &str) -> bool {
    let number = |prefix| word.strip_prefix(prefix).and_then(|rest| rest.parse::<u8>().ok());
    is_among(word, "zmm* 1to* sae bcst evex") || number("k").is_some() || number("xmm").or(number("ymm")) >= Some(16)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(instruction: &str) -> InstructionClass {
        let (mnemonic, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
        class(mnemonic, operands)
    }

    #[test]
    fn operands_decide_between_the_vector_extensions() {
        for (instruction, flag) in [
            ("vpmulld %xmm1,%xmm2,%xmm3", "avx"),
            ("vpmulld %ymm1,%ymm2,%ymm3", "avx2"),
            ("vpmulld %ymm17,%ymm2,%ymm3", "avx512f"),
            ("vmulps ymm1,ymm2,ymmword ptr [rax]", "avx"),
            ("vmulps zmm1,zmm2,zmm3", "avx512f"),
            ("vpcmpeqb %ymm1,%ymm2,%k1", "avx512f"),
            ("vpbroadcastd %xmm1,%ymm1", "avx2"),
            ("vpbroadcastd 0x8(%rax),%ymm1", "avx2"),
            ("vpbroadcastd %esi,%xmm1", "avx512f"),
            ("vpbroadcastd xmm1,esi", "avx512f"),
            ("vbroadcastss (%rdi),%ymm0", "avx"),
            ("vbroadcastss %xmm0,%ymm0", "avx2"),
            ("vfmadd231ps %ymm1,%ymm2,%ymm0", "fma"),
            ("vfmaddps %ymm1,%ymm2,%ymm0,%ymm0", "fma4"),
            ("vpdpbusd %zmm1,%zmm2,%zmm0", "avx512_vnni"),
            ("vpdpbusd {vex} %ymm1,%ymm2,%ymm0", "avx_vnni"),
            ("vminph %ymm1,%ymm2,%ymm0", "avx512_fp16"),
            ("vcmpltps %ymm1,%ymm2,%ymm0", "avx"),
            ("vzeroupper", "avx"),
            ("shlxq %rsi, %rax, %rbx", "bmi2"),
            ("pinsrq $0x1,%rax,%xmm0", "sse4_1"),
        ] {
            assert_eq!(of(instruction), InstructionClass::needing(flag), "{instruction}");
            assert_ne!(of(instruction), InstructionClass::Ordinary, "{instruction}");
        }
    }

    #[test]
    fn other_instructions_need_nothing() {
        assert_eq!(of("ud2"), InstructionClass::Trap);
        assert_eq!(of("push %rbp"), InstructionClass::Pushes);
        assert_eq!(of("call *0x10(%rax)"), InstructionClass::Ordinary);
        assert_eq!(of("andnps %xmm1,%xmm0"), InstructionClass::Ordinary);
        assert_eq!(of("tzcnt %eax,%eax"), InstructionClass::Ordinary);
        assert_eq!(of("vmcall"), InstructionClass::Ordinary);
    }
}
