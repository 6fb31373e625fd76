//! Writes down a stopped thread's stack.

use std::path::Path;

use whyfail_core::bundle::quoted;
use whyfail_elf::Module;

use super::arch;
use super::sys::Registers;
use crate::disk::Disk;
use crate::maps::Maps;
use crate::stack::{Memory, Walker, call_site};

/// A stack that ends within this many frames is shown with its end, so that a mere recursion is not taken for an
/// endless one.
const MAX_FRAMES: usize = 1500;
const FIRST_SHOWN: usize = 48;
const LAST_SHOWN: usize = 8;

/// One line for each frame, innermost first.
pub fn describe(memory: &Memory, maps: &Maps, registers: &Registers) -> String {
    let mut walker = Walker::new(memory, maps, |file| Module::open(&Disk, Path::new(file)));
    let (frames, _) = walker.walk(arch::program_counter(registers), arch::numbered(registers), MAX_FRAMES);
    let is_shown =
        |index: usize| index < FIRST_SHOWN || frames.len() < MAX_FRAMES && index + LAST_SHOWN >= frames.len();
    let shown = frames.iter().enumerate().filter(|&(index, _)| is_shown(index));
    shown.map(|(index, &at)| format!("  #{index} {at:#x} {}\n", name(&mut walker, call_site(index, at)))).collect()
}

fn name(walker: &mut Walker, address: u64) -> String {
    let Some((file, offset)) = walker.place(address) else { return "in ?? ()".into() };
    let function = walker.function(address).map(|name| format!("in {name} ")).unwrap_or_default();
    format!("{function}({}+{offset:#x})", quoted(file))
}
