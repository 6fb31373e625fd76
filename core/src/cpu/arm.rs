//! The extension that an Arm instruction needs.

use super::{InstructionClass, flag_for};
use crate::word::is_among;

/// Instructions of SME that name none of its registers.
const SME: &str = "smstart smstop rdsvl addsvl addspl psel revd sclamp uclamp";

/// What an instruction on SVE's registers needs beyond SVE.
const BEYOND_SVE: &[(&str, &str)] = &[
    ("svei8mm", "smmla ummla usmmla usdot sudot"),
    ("svebf16", "bfdot bfmmla bfmlal* bfcvt*"),
    (
        "sve2",
        "adcl* sbcl* addhn* raddhn* subhn* rsubhn* addp faddp fmaxp fminp fmaxnmp fminnmp smaxp sminp umaxp uminp \
         bcax bsl* nbsl eor3 eorbt eortb xar bdep bext bgrp cadd sqcadd cdot cmla fcvtlt fcvtnt fcvtx* flogb fmlal* fmlsl* \
         histcnt histseg match nmatch pmul* saba* uaba* sabdl* uabdl* sadalp uadalp saddl* saddw* uaddl* uaddw* \
         ssubl* ssubw* usubl* usubw* shadd uhadd shsub* uhsub* srhadd urhadd shrn* rshrn* sli sri ssra usra srsra ursra \
         smlal* smlsl* smull* umlal* umlsl* umull* sqabs sqneg sqdm* sqrd* sqrsh* sqsh* uqrsh* uqsh* sqxt* uqxt* sqsubr uqsubr \
         srsh* ursh* sshll* ushll* suqadd usqadd tbx urecpe ursqrte whilege whilegt whilehi whilehs whilerw whilewr \
         aes* sm4* rax1",
    ),
];

const BY_MNEMONIC: &[(&str, &str)] = &[
    ("sve", "cntb cnth cntw cntd rdvl addvl addpl inc* dec* sqinc* sqdec* uqinc* uqdec* ctermeq ctermne"),
    (
        "atomics",
        "cas* swp* ldadd* ldclr* ldeor* ldset* ldsmax* ldsmin* ldumax* ldumin* \
 stadd* stclr* steor* stset* stsmax* stsmin* stumax* stumin*",
    ),
    ("lrcpc", "ldapr* ldapur* stlur*"),
    ("asimddp", "sdot udot"),
    ("i8mm", "smmla ummla usmmla usdot sudot"),
    ("bf16", "bfdot bfmmla bfmlal* bfcvt*"),
    ("asimdfhm", "fmlal* fmlsl*"),
    ("fcma", "fcadd fcmla"),
    ("asimdrdm", "sqrdmlah sqrdmlsh"),
    ("sha3", "eor3 rax1 xar bcax"),
    ("sha512", "sha512*"),
    ("sm3", "sm3*"),
    ("sm4", "sm4*"),
    ("pmull", "aese aesd aesmc aesimc sha1* sha256*"),
    ("crc32", "crc32*"),
    ("paca", "retaa retab braa* brab* blraa* blrab* pacia pacib autia autib xpaci pacga ldraa ldrab"),
];

/// Whether the text is Arm's: a few mnemonics, such as `crc32b`, are x86's too.
pub fn is_arm(mnemonic: &str, operands: &str) -> bool {
    let mut words = operands.split(|c: char| !c.is_ascii_alphanumeric());
    let is_register = |word| "xwvzphsdq".chars().any(|bank| is_in(bank, word)) || is_among(word, "xzr wzr za*");
    is_among(mnemonic, "brk udf bkpt smstart smstop retaa retab addvl addpl addsvl addspl") || words.any(is_register)
}

fn is_in(bank: char, word: &str) -> bool {
    word.strip_prefix(bank).is_some_and(|number| number.parse::<u8>().is_ok())
}

/// `mnemonic` and `operands` are in lower case.
pub fn class(mnemonic: &str, operands: &str) -> InstructionClass {
    if is_among(mnemonic, "brk udf bkpt") {
        return InstructionClass::Trap;
    }
    let words: Vec<&str> = operands.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    if is_among(mnemonic, SME) || words.iter().any(|word| is_among(word, "za* zt0")) {
        return InstructionClass::needing("sme");
    }
    if words.iter().any(|word| is_in('z', word) || is_in('p', word)) {
        let later = flag_for(mnemonic, BEYOND_SVE).or(is_form_of_sve2(mnemonic, operands).then_some("sve2"));
        return InstructionClass::needing(later.unwrap_or("sve"));
    }
    // Only 32-bit Arm starts its mnemonics with `v`.
    if mnemonic.starts_with('v') {
        let is_neon =
            words.iter().any(|word| is_in('q', word) || is_in('d', word) && word.len() == 3 && *word >= "d16");
        return if is_neon { InstructionClass::needing("neon") } else { InstructionClass::Ordinary };
    }
    // The base architecture converts half-precision numbers, but cannot compute with them.
    let has_halves = words.iter().any(|word| is_among(word, "4h 8h") || is_in('h', word));
    let computes_halves =
        has_halves && is_among(mnemonic, "f* scvtf ucvtf") && !is_among(mnemonic, "fcvt fcvtl* fcvtn fcvtn2");
    // The base architecture has `pmull` for bytes.
    let by_operands = if words.contains(&"1q") { Some("pmull") } else { computes_halves.then_some("asimdhp") };
    let flag = flag_for(mnemonic, BY_MNEMONIC).or(by_operands);
    flag.map_or(InstructionClass::Ordinary, InstructionClass::needing)
}

/// SVE2 gave further operands to some instructions of SVE.
fn is_form_of_sve2(mnemonic: &str, operands: &str) -> bool {
    let is_predicated = operands.contains("/m");
    match mnemonic {
        "mul" | "smulh" | "umulh" | "mla" | "mls" => !is_predicated && !operands.contains('#'),
        "sqadd" | "uqadd" | "sqsub" | "uqsub" => is_predicated,
        "ext" | "splice" => operands.contains('{'),
        "tbl" => operands.matches('z').count() > 3,
        _ => is_among(mnemonic, "ldnt1* stnt1*") && operands.contains("[z"),
    }
}

/// Mask, value, the family's mnemonic and its flag, from the Arm architecture manual. The first that fits counts.
const ENCODINGS: &[(u32, u32, &str, &str)] = &[
    (0x3fff_fc00, 0x38bf_c000, "ldapr", "lrcpc"),
    (0x3f20_fc00, 0x3820_8000, "swp", "atomics"),
    (0x3f20_fc00, 0x3820_0000, "ldadd", "atomics"),
    (0x3f20_fc00, 0x3820_1000, "ldclr", "atomics"),
    (0x3f20_fc00, 0x3820_2000, "ldeor", "atomics"),
    (0x3f20_fc00, 0x3820_3000, "ldset", "atomics"),
    (0x3fa0_7c00, 0x08a0_7c00, "cas", "atomics"),
    (0xbfa0_7c00, 0x0820_7c00, "casp", "atomics"),
    (0xbfe0_fc00, 0x0e80_9400, "sdot", "asimddp"),
    (0xbfe0_fc00, 0x2e80_9400, "udot", "asimddp"),
    (0xbfc0_f400, 0x0f80_e000, "sdot", "asimddp"),
    (0xbfc0_f400, 0x2f80_e000, "udot", "asimddp"),
    (0xffe0_fc00, 0x4e80_a400, "smmla", "i8mm"),
    (0xffe0_fc00, 0x6e80_a400, "ummla", "i8mm"),
    (0xffe0_fc00, 0x4e80_ac00, "usmmla", "i8mm"),
    (0xffe0_fc00, 0x6e40_ec00, "bfmmla", "bf16"),
    (0xbfe0_fc00, 0x2e40_fc00, "bfdot", "bf16"),
    (0xbfe0_fc00, 0x0e40_0c00, "fmla", "asimdhp"),
    (0xbfe0_fc00, 0x0e40_1400, "fadd", "asimdhp"),
    (0xbfe0_fc00, 0x2e40_1c00, "fmul", "asimdhp"),
    (0xffe0_8000, 0xce00_0000, "eor3", "sha3"),
    (0xffff_cc00, 0x4e28_4800, "aes", "pmull"),
    (0x7fe0_e000, 0x1ac0_4000, "crc32", "crc32"),
    (0xffff_f9ff, 0xd503_417f, "smstart", "sme"),
    (0xffff_f800, 0x04bf_5800, "rdsvl", "sme"),
    (0xffa0_f800, 0x0420_5800, "addsvl", "sme"),
    (0xff20_f800, 0x4400_c000, "clamp", "sme"),
    (0xff20_c000, 0x2520_4000, "psel", "sme"),
    (0xffff_e000, 0x052e_8000, "revd", "sme"),
    (0x9e00_0000, 0x8000_0000, "sme", "sme"),
    (0xff20_fc00, 0x4500_9800, "mmla", "svei8mm"),
    (0xffe0_fc00, 0x4480_7800, "usdot", "svei8mm"),
    (0xffe0_f800, 0x44a0_1800, "usdot", "svei8mm"),
    (0xff80_f800, 0x4480_0000, "dot", "sve"),
    (0xfe00_0000, 0x4400_0000, "sve2", "sve2"),
    // This holds some of SVE2 too, which is never there without SVE.
    (0x1e00_0000, 0x0400_0000, "sve", "sve"),
];

/// The mnemonic and class of an instruction word, if it is a trap or of a commonly missing extension.
pub fn decode(word: u32) -> Option<(String, InstructionClass)> {
    if word & 0xffe0_001f == 0xd420_0000 {
        return Some(("brk".into(), InstructionClass::Trap));
    }
    let (_, _, mnemonic, flag) = ENCODINGS.iter().find(|(mask, value, ..)| word & mask == *value)?;
    Some(((*mnemonic).into(), InstructionClass::needing(flag)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_names_its_extension() {
        for (mnemonic, operands, flag) in [
            ("ldaddal", "w1, w0, [x0]", "atomics"),
            ("sdot", "v0.4s, v1.16b, v2.16b", "asimddp"),
            ("sdot", "z0.s, z1.b, z2.b", "sve"),
            ("histcnt", "z0.s, p0/z, z1.s, z2.s", "sve2"),
            ("fmopa", "za0.s, p0/m, p1/m, z0.s, z1.s", "sme"),
            ("fmla", "v0.8h, v1.8h, v2.8h", "asimdhp"),
            ("crc32b", "w0, w0, w1", "crc32"),
        ] {
            assert!(is_arm(mnemonic, operands));
            assert_eq!(class(mnemonic, operands), InstructionClass::needing(flag), "{mnemonic}");
        }
        assert_eq!(class("fcvtl", "v0.4s, v0.4h"), InstructionClass::Ordinary);
        assert_eq!(class("brk", "#0x3e8"), InstructionClass::Trap);
        assert!(!is_arm("crc32b", "%sil,%eax"));
    }

    #[test]
    fn words_name_their_extension() {
        assert_eq!(decode(0xb8e0_0041), Some(("ldadd".into(), InstructionClass::needing("atomics"))));
        assert_eq!(decode(0x88e0_fc41), Some(("cas".into(), InstructionClass::needing("atomics"))));
        assert_eq!(decode(0xf8bf_c020), Some(("ldapr".into(), InstructionClass::needing("lrcpc"))));
        assert_eq!(decode(0xd420_7d00), Some(("brk".into(), InstructionClass::Trap)));
        assert_eq!(decode(0xd503_201f), None);
    }

    #[test]
    fn every_flag_in_the_table_is_an_extension() {
        for (flag, _) in BY_MNEMONIC.iter().chain(BEYOND_SVE) {
            assert_ne!(InstructionClass::needing(flag), InstructionClass::Ordinary, "{flag}");
        }
    }
}
