//! The CPU extensions that a file's x86-64 code uses, and whether run-time dispatch can guard them.
//!
//! With AVX on, a compiler writes every vector instruction in the VEX encoding. So a file that was built for one CPU has
//! almost no function in the old encoding, while a file that chooses among kernels has many. A sample of the functions
//! tells the two apart, and only a file of the first kind is read in full.

mod dispatch;
mod start;
mod tally;
mod text;

use object::Endianness;
use object::read::elf::FileHeader;
use whyfail_core::code::OptionalInstruction;

use super::dynamic::{Dynamic, Tags};
use super::image::Image;
use super::symbols::Symbols;
pub use dispatch::{LEAD_BYTES, starts_instruction};
use tally::Tally;
use text::Text;

/// Of a file that was built for one CPU, this much code is decoded.
const FULL_BYTES: u64 = 32 << 20;

/// An extension that a file uses, with one of its instructions.
#[derive(Clone, Debug, PartialEq)]
pub struct UsedExtension {
    pub instruction: OptionalInstruction,
    pub address: u64,
    pub reachability: Reachability,
}

/// How sure it is that an extension's instructions run. The surest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reachability {
    /// An initialiser or `main` gets to one before it decides anything.
    AtStart,
    /// The whole file was built for it, and never asks the CPU what it has.
    Throughout,
    /// Run-time dispatch may guard them.
    Guardable,
}

/// The parts of a file that were read before its code.
pub(super) struct Parsed<'a, H: FileHeader> {
    pub header: &'a H,
    pub segments: &'a [H::ProgramHeader],
    pub tags: Option<&'a Tags>,
    pub dynamic: &'a Dynamic,
    pub symbols: &'a Symbols,
}

/// One use of each extension beyond the x86-64 level `offered`, the newest extension first. The loader never decodes a
/// file, so what cannot be read is passed over.
pub(super) fn uses<H: FileHeader<Endian = Endianness>>(
    image: &mut Image,
    file: &Parsed<H>,
    offered: u8,
) -> Vec<UsedExtension> {
    // Most machines are of level 3, and `check` should cost them little.
    let sample_bytes = match offered {
        ..=1 => 4 << 20,
        2 => 256 << 10,
        _ => 32 << 10,
    };
    let roots = start::roots(image, file);
    let mut text = Text::read(image, file);
    let mut uses = start::uses(&mut text, roots, sample_bytes);

    let mut tally = Tally::of(&mut text, sample_bytes);
    let is_beyond = |found: &UsedExtension| found.instruction.level.map_or(offered <= 1, |level| level > offered);
    let may_exceed = tally.is_built_for(3) && tally.has_vex()
        || tally.uses.iter().any(|found| is_beyond(found) && tally.needs(found));
    if may_exceed && !dispatch::asks_cpu(&mut text, file.dynamic, file.symbols) {
        tally = Tally::of(&mut text, FULL_BYTES);
        let needed = tally.uses.iter().filter(|found| tally.needs(found));
        uses.extend(needed.map(|found| UsedExtension { reachability: Reachability::Throughout, ..found.clone() }));
    }
    uses.extend(tally.uses);
    uses.retain(is_beyond);
    uses.sort_by_key(|found| (std::cmp::Reverse(found.rank()), found.instruction.flag, found.reachability));
    uses.dedup_by_key(|found| found.instruction.flag);
    uses
}

impl UsedExtension {
    pub fn is_needed(&self) -> bool {
        self.reachability != Reachability::Guardable
    }

    /// Within a level, people know the vector extension best.
    pub fn rank(&self) -> (Option<u8>, bool) {
        (self.instruction.level, ["avx512f", "avx2", "sse4_2"].contains(&self.instruction.flag))
    }
}
