//! Reads what the loader reads of an ELF file: program headers and the tables that they lead to.
//!
//! [`parse`] takes any bytes, never panics, and uses memory in proportion to the file, up to a limit.

mod code;
mod damage;
mod dynamic;
mod fatbin;
mod file;
mod image;
mod symbols;
#[cfg(test)]
mod tests;

pub use code::{LEAD_BYTES, Reachability, UsedExtension, starts_instruction};
pub use damage::Damage;
pub use dynamic::{Dynamic, Need};
pub use file::{Depth, ELF_MAGIC, EMPTY, Elf, MACH_O, PE, SCRIPT, parse};
pub use symbols::Import;
