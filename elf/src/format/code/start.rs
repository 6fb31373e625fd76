//! The code that runs whenever a file is loaded or started, up to its first decision.

use std::collections::{HashSet, VecDeque};

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};
use object::elf::{self, Rela64, Sym64};
use object::read::elf::FileHeader;
use object::{Endianness, U64};

use super::tally::ExtensionFinder;
use super::text::Text;
use super::{Parsed, Reachability, UsedExtension};
use crate::format::dynamic::Tags;
use crate::format::image::Image;

/// Code is read in pieces of this size.
const PIECE_BYTES: u64 = 256;
const LONGEST_INSTRUCTION: usize = 15;
const WORD_BYTES: u64 = 8;
/// Far more initialisers than real files have.
const MAX_INITIALISERS: u64 = 1 << 16;

/// How the names start of the functions that a host calls as soon as it has opened a module.
const MODULE_ENTRIES: &[&str] = &["PyInit_", "napi_register_module_v", "JNI_OnLoad"];

pub struct Roots {
    /// A program's first instruction.
    entry: Option<u64>,
    functions: Vec<u64>,
}

pub(super) fn roots<H: FileHeader<Endian = Endianness>>(image: &mut Image, file: &Parsed<H>) -> Roots {
    let names =
        file.symbols.exported_names().filter(|name| MODULE_ENTRIES.iter().any(|it| name.starts_with(it.as_bytes())));
    let mut functions: Vec<u64> = names.filter_map(|name| file.symbols.address(str::from_utf8(name).ok()?)).collect();
    functions.extend(file.tags.and_then(|tags| initialisers(image, tags)).unwrap_or_default());
    let is_program = file.header.e_type(image.endian) == elf::ET_EXEC || file.dynamic.is_pie;
    Roots { entry: is_program.then(|| file.header.e_entry(image.endian).into()), functions }
}

fn initialisers(image: &mut Image, tags: &Tags) -> Option<Vec<u64>> {
    let (endian, array) = (image.endian, tags.value(elf::DT_INIT_ARRAY)?);
    let count = (tags.value(elf::DT_INIT_ARRAYSZ)? / WORD_BYTES).min(MAX_INITIALISERS);
    let slots: Vec<U64<Endianness>> = image.table(image.offset_of(array).ok()?, count).ok()?;
    let mut functions: Vec<u64> = slots.iter().map(|slot| slot.get(endian)).collect();
    // Some linkers leave the slots empty, for the relocations to fill.
    if functions.contains(&0) {
        let (table, symbols) = (tags.offset(image, elf::DT_RELA).ok()??, tags.offset(image, elf::DT_SYMTAB).ok()??);
        let count = tags.value(elf::DT_RELASZ)? / size_of::<Rela64<Endianness>>() as u64;
        for relocation in image.table::<Rela64<Endianness>>(table, count).ok()? {
            let index = relocation.r_offset.get(endian).checked_sub(array).map(|within| within / WORD_BYTES);
            let Some(slot) = index.and_then(|index| functions.get_mut(usize::try_from(index).ok()?)) else { continue };
            let at = symbols + u64::from(relocation.r_sym(endian, false)) * size_of::<Sym64<Endianness>>() as u64;
            let symbol: Sym64<Endianness> = image.record(at).ok()?;
            *slot = symbol.st_value.get(endian).wrapping_add_signed(relocation.r_addend.get(endian));
        }
    }
    Some(functions)
}

/// Follows each root, and the functions that it calls, for about `budget` bytes in all.
pub fn uses(text: &mut Text, roots: Roots, budget: u64) -> Vec<UsedExtension> {
    let is_function = |address: &u64| text.starts.binary_search(address).is_ok();
    let functions = roots.functions.into_iter().filter(is_function).map(|address| (address, false));
    let mut pending: VecDeque<(u64, bool)> =
        roots.entry.map(|entry| (entry, true)).into_iter().chain(functions).collect();
    let (mut finder, mut seen) = (ExtensionFinder::default(), HashSet::new());
    for _ in 0..budget / PIECE_BYTES {
        let Some((start, is_entry)) = pending.pop_front() else { break };
        let (bytes, function) = (text.bytes(start, PIECE_BYTES), text.function_around(start));
        let mut decoder = Decoder::with_ip(64, &bytes, start, DecoderOptions::NONE);
        // What follows a call that does not return is another function, or data.
        while function.as_ref().is_none_or(|function| decoder.ip() < function.end) {
            let rest = &bytes[decoder.position()..];
            if rest.len() < LONGEST_INSTRUCTION && bytes.len() as u64 == PIECE_BYTES {
                pending.push_front((decoder.ip(), is_entry));
                break;
            }
            let instruction = decoder.decode();
            if instruction.is_invalid() || instruction.mnemonic() == Mnemonic::Hlt || !seen.insert(instruction.ip()) {
                break;
            }
            finder.note(&instruction, rest, Reachability::AtStart);
            let main = first_argument(&instruction).filter(|main| is_entry && text.starts.binary_search(main).is_ok());
            pending.extend(main.map(|main| (main, false)));
            let (flow, target) = (instruction.flow_control(), instruction.near_branch_target());
            if matches!(flow, FlowControl::Call | FlowControl::UnconditionalBranch) && target != 0 {
                pending.push_back((target, is_entry));
            }
            let goes_on = match flow {
                FlowControl::Next => true,
                FlowControl::Call | FlowControl::IndirectCall => function.is_some(),
                // A loop ends sooner or later.
                FlowControl::ConditionalBranch => (start..instruction.ip()).contains(&target),
                _ => false,
            };
            if !goes_on {
                break;
            }
        }
    }
    // Such as `xgetbv`, with which a program asks the CPU.
    finder.uses.retain(|found| found.instruction.level.is_some());
    finder.uses
}

/// A program's entry hands `main` to the C library as the first argument.
fn first_argument(instruction: &Instruction) -> Option<u64> {
    match (instruction.mnemonic(), instruction.op0_register()) {
        (Mnemonic::Lea, Register::RDI) if instruction.is_ip_rel_memory_operand() => {
            Some(instruction.ip_rel_memory_address())
        }
        (Mnemonic::Mov, Register::RDI | Register::EDI) => instruction.try_immediate(1).ok(),
        _ => None,
    }
}
