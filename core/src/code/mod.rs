//! Machine code: the extensions that it needs, and the addresses in it that logs give.
//!
//! This crate reads no ELF file. [`Analysis::locate`](crate::Analysis::locate) asks its caller about each address, and
//! the crate `whyfail-elf` has the answers.

mod address;
mod locate;

pub use address::{Address, Answer, Difference, Location, Position};

pub use crate::cpu::code::OptionalInstruction;
