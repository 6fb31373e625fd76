//! The extension that x86-64 machine code needs.

use iced_x86::{Code, CpuidFeature, Decoder, DecoderOptions, Mnemonic, OpKind};

use super::InstructionClass;
use super::extension::Extension;

/// The mnemonic and class of the instruction that `bytes` start with.
pub fn decode(bytes: &[u8]) -> Option<(String, InstructionClass)> {
    let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    let class = match instruction.mnemonic() {
        Mnemonic::INVALID => return None,
        Mnemonic::Ud0 | Mnemonic::Ud1 | Mnemonic::Ud2 | Mnemonic::Int3 => InstructionClass::Trap,
        Mnemonic::Push if instruction.op0_kind() != OpKind::Memory => InstructionClass::Pushes,
        Mnemonic::Call if instruction.is_call_near() => InstructionClass::Pushes,
        _ => needed_by(instruction.code()).map_or(InstructionClass::Ordinary, InstructionClass::Needs),
    };
    Some((format!("{:?}", instruction.mnemonic()).to_ascii_lowercase(), class))
}

/// The most specific feature comes last, as in `AVX512VL, AVX512_VNNI`.
pub(super) fn needed_by(code: Code) -> Option<&'static Extension> {
    code.cpuid_features().iter().rev().find_map(|feature| extension(*feature))
}

fn extension(feature: CpuidFeature) -> Option<&'static Extension> {
    match format!("{feature:?}").as_str() {
        "SHA" => Extension::named("sha_ni"),
        name if name.starts_with("AMX") => Extension::named("amx_tile"),
        name => Extension::named(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_name_their_extension() {
        for (bytes, mnemonic, class) in [
            (&[0xc4, 0xe2, 0x7d, 0x40, 0xc0][..], "vpmulld", InstructionClass::needing("avx2")),
            (&[0xc5, 0xf9, 0xef, 0xc0, 0x90], "vpxor", InstructionClass::needing("avx")),
            (&[0x62, 0xf2, 0xfd, 0x08, 0x7c, 0xc0], "vpbroadcastq", InstructionClass::needing("avx512f")),
            (&[0xf3, 0x48, 0x0f, 0xb8, 0x02], "popcnt", InstructionClass::needing("popcnt")),
            (&[0x0f, 0x0b], "ud2", InstructionClass::Trap),
            (&[0x41, 0x57], "push", InstructionClass::Pushes),
            (&[0x8b, 0x40, 0x10], "mov", InstructionClass::Ordinary),
        ] {
            assert_eq!(decode(bytes), Some((mnemonic.into(), class)));
        }
    }

    #[test]
    fn cut_bytes_are_no_instruction() {
        assert_eq!(decode(&[0xc4, 0xe2]), None);
        assert_eq!(decode(&[]), None);
    }
}
