//! What is known of processors: their extensions, models and instructions.

pub mod arm;
pub mod code;
pub mod extension;
pub mod flags;
pub mod model;
#[cfg(test)]
mod real_cpus;
pub mod x86_bytes;
pub mod x86_text;

use extension::Extension;

use crate::word::is_among;

/// What an instruction says about the signal that it raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionClass {
    /// Only CPUs with this extension run it.
    Needs(&'static Extension),
    /// It exists to stop the program.
    Trap,
    /// The only memory that it touches is the top of the stack.
    Pushes,
    /// Every CPU runs it, or it is not known here.
    Ordinary,
}

impl InstructionClass {
    fn needing(flag: &str) -> Self {
        Extension::named(flag).map_or(Self::Ordinary, Self::Needs)
    }
}

/// The class of a disassembled instruction of any architecture. `mnemonic` and `operands` are in lower case.
pub fn class_of_text(mnemonic: &str, operands: &str) -> InstructionClass {
    // LoongArch's two vector extensions each have registers of their own.
    if operands.contains("$xr") {
        InstructionClass::needing("lasx")
    } else if operands.contains("$vr") {
        InstructionClass::needing("lsx")
    } else if arm::is_arm(mnemonic, operands) {
        arm::class(mnemonic, operands)
    } else {
        x86_text::class(mnemonic, operands)
    }
}

/// The flag of the first row whose names include `mnemonic`.
fn flag_for(mnemonic: &str, rows: &[(&'static str, &str)]) -> Option<&'static str> {
    let row = rows.iter().find(|(_, names)| is_among(mnemonic, names))?;
    Some(row.0)
}
