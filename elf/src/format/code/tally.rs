//! Decodes functions, and counts how they were built.

use std::collections::HashSet;

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, EncodingKind, FlowControl, Instruction, Mnemonic};
use whyfail_core::code::OptionalInstruction;

use super::text::Text;
use super::{Reachability, UsedExtension};

/// Of one function, no more than this is decoded.
const FUNCTION_BYTES: u64 = 16 << 10;
/// Libraries that were linked in, such as libstdc++, bring some functions in the old encoding. A collection of kernels
/// for a caller to choose from has far more.
const VEX_FOR_EACH_LEGACY: usize = 4;

/// The extensions that a run of instructions uses.
#[derive(Default)]
pub struct ExtensionFinder {
    seen: HashSet<CpuidFeature>,
    pub uses: Vec<UsedExtension>,
}

impl ExtensionFinder {
    /// `bytes` start with the instruction.
    pub fn note(&mut self, instruction: &Instruction, bytes: &[u8], reachability: Reachability) {
        let Some(&feature) = instruction.cpuid_features().last() else { return };
        let is_baseline = matches!(feature, CpuidFeature::X64 | CpuidFeature::INTEL386 | CpuidFeature::INTEL8086);
        // Compilers write `tzcnt` for any CPU, since those without BMI1 take it for `bsf`.
        if !is_baseline && instruction.mnemonic() != Mnemonic::Tzcnt && self.seen.insert(feature) {
            let address = instruction.ip();
            self.uses.extend(OptionalInstruction::decode(bytes).map(|instruction| UsedExtension {
                instruction,
                address,
                reachability,
            }));
        }
    }
}

pub struct Tally {
    pub uses: Vec<UsedExtension>,
    /// How many functions have vector instructions in the VEX or EVEX encoding, and how many have only older ones.
    vex: usize,
    legacy: usize,
}

impl Tally {
    /// Decodes about `budget` bytes, in functions that are spread evenly over the file.
    pub fn of(text: &mut Text, budget: u64) -> Self {
        let size: u64 = text.starts.last().zip(text.starts.first()).map_or(0, |(last, first)| last - first);
        let stride = usize::try_from(size / budget + 1).unwrap_or(usize::MAX);
        let (mut finder, mut vex, mut legacy) = (ExtensionFinder::default(), 0, 0);
        for index in (0..text.starts.len()).step_by(stride) {
            let Some(function) = text.function_around(text.starts[index]) else { continue };
            let bytes = text.bytes(function.start, FUNCTION_BYTES.min(function.end - function.start));
            let (mut has_vex, mut has_legacy) = (false, false);
            walk(&bytes, function.start, |instruction, bytes| {
                finder.note(instruction, bytes, Reachability::Guardable);
                if instruction.op0_register().is_vector_register() || instruction.op1_register().is_vector_register() {
                    let is_legacy = instruction.encoding() == EncodingKind::Legacy;
                    has_legacy |= is_legacy;
                    has_vex |= !is_legacy;
                }
            });
            vex += usize::from(has_vex);
            legacy += usize::from(has_legacy && !has_vex);
        }
        Self { uses: finder.uses, vex, legacy }
    }

    pub fn has_vex(&self) -> bool {
        self.vex > 0
    }

    /// Whether the functions look as if one compiler option had allowed this x86-64 level for all of them.
    pub fn is_built_for(&self, level: u8) -> bool {
        self.vex >= VEX_FOR_EACH_LEGACY * self.legacy || level == 2 && self.vex == 0
    }

    /// Whether the whole file was compiled for this extension. One outside the levels, such as AES-NI, never counts:
    /// only hand-written code uses it, and that comes with a check of the CPU, perhaps in another file.
    pub fn needs(&self, found: &UsedExtension) -> bool {
        found.instruction.level.is_some_and(|level| self.is_built_for(level))
    }
}

/// Visits what a function's own jumps can reach, so that tables among the code are never taken for instructions.
fn walk(bytes: &[u8], start: u64, mut visit: impl FnMut(&Instruction, &[u8])) {
    let mut decoder = Decoder::with_ip(64, bytes, start, DecoderOptions::NONE);
    let (mut is_seen, mut pending) = (vec![false; bytes.len()], vec![start]);
    while let Some(address) = pending.pop() {
        let Some(at) = address.checked_sub(start).and_then(|at| usize::try_from(at).ok()) else { continue };
        if is_seen.get_mut(at).is_none_or(|is_seen| std::mem::replace(is_seen, true)) {
            continue;
        }
        decoder.set_ip(address);
        let instruction = decoder.set_position(at).map(|()| decoder.decode()).unwrap_or_default();
        if instruction.is_invalid() {
            continue;
        }
        visit(&instruction, &bytes[at..]);
        match instruction.flow_control() {
            FlowControl::UnconditionalBranch => pending.push(instruction.near_branch_target()),
            FlowControl::ConditionalBranch => pending.extend([instruction.near_branch_target(), instruction.next_ip()]),
            FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => pending.push(instruction.next_ip()),
            _ => {}
        }
    }
}
