//! What a reader of whole files needs to know of extensions.

use super::extension::Extension;
use super::{InstructionClass, x86_bytes};

/// An x86-64 instruction that not every CPU runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OptionalInstruction {
    /// In lower case, such as `vfmadd231ps`.
    pub mnemonic: String,
    /// The name of its extension, such as `AVX2`.
    pub extension: &'static str,
    /// The extension as /proc/cpuinfo spells it.
    pub flag: &'static str,
    /// The lowest x86-64 level that includes the extension, from 2 to 4. Every kind of AVX-512 counts as 4. None for
    /// an extension outside the levels, such as AES-NI.
    pub level: Option<u8>,
}

impl OptionalInstruction {
    /// Nothing if the instruction that `bytes` start with is invalid, or needs no extension that is known here.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (mnemonic, InstructionClass::Needs(extension)) = x86_bytes::decode(bytes)? else { return None };
        let is_part_of = |level: &u8| {
            let mut parts = Extension::named(&format!("x86-64-v{level}")).into_iter().flat_map(Extension::parts);
            // SSE3 is too old to be listed among the parts.
            parts.any(|part| part == extension.flag) || extension.flag == "pni"
        };
        let level = if extension.flag.starts_with("avx512") { Some(4) } else { (2..4).find(is_part_of) };
        Some(Self { mnemonic, extension: extension.name, flag: extension.flag, level })
    }
}
