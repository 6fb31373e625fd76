//! Walks a thread's stack in a live process, and names its frames.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use whyfail_elf::{CallingConvention, Module};

use crate::maps::Maps;

pub const CONVENTION: CallingConvention =
    if cfg!(target_arch = "aarch64") { CallingConvention::AARCH64 } else { CallingConvention::X86_64 };

/// User space ends here. Arm keeps a signature in the bits above.
const ADDRESS_MASK: u64 = (1 << 48) - 1;

pub struct Memory(File);

impl Memory {
    pub fn of(pid: i32) -> Option<Self> {
        File::open(format!("/proc/{pid}/mem")).ok().map(Self)
    }

    /// Returns fewer than `len` bytes at the end of a mapping.
    pub fn bytes(&self, address: u64, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        let read = self.0.read_at(&mut bytes, address).unwrap_or(0);
        bytes.truncate(read);
        bytes
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.bytes(address, 8).try_into().ok()?))
    }
}

/// An address inside the call that a frame is making. A return address may lie just past its function.
pub fn call_site(depth: usize, address: u64) -> u64 {
    address - u64::from(depth > 0)
}

/// Opens a file that the process has mapped.
type Opener<'a> = Box<dyn Fn(&str) -> Option<Module> + 'a>;

pub struct Walker<'a> {
    memory: &'a Memory,
    maps: &'a Maps,
    open: Opener<'a>,
    modules: HashMap<&'a str, Option<Module>>,
}

impl<'a> Walker<'a> {
    pub fn new(memory: &'a Memory, maps: &'a Maps, open: impl Fn(&str) -> Option<Module> + 'a) -> Self {
        Self { memory, maps, open: Box::new(open), modules: HashMap::new() }
    }

    /// The address of each frame, innermost first, and the registers of the last. `values` are in DWARF's order.
    pub fn walk(&mut self, program_counter: u64, mut values: Vec<u64>, most: usize) -> (Vec<u64>, Vec<u64>) {
        let mut frames = vec![program_counter];
        while frames.len() < most {
            let index = frames.len() - 1;
            let is_wild_jump = index == 0 && !self.maps.at(frames[0]).is_some_and(|mapping| mapping.is_code);
            let caller = if is_wild_jump {
                self.at_entry(&values)
            } else {
                self.caller(call_site(index, frames[index]), &values)
            };
            let Some(caller) = caller else { break };
            let place = (caller[CONVENTION.return_address] & ADDRESS_MASK, caller[CONVENTION.stack_pointer]);
            if place.0 == 0 || place == (frames[index], values[CONVENTION.stack_pointer]) {
                break;
            }
            frames.push(place.0);
            values = caller;
        }
        (frames, values)
    }

    /// The file that holds the code at `address`, and the address in that file's own terms, or else its offset.
    pub fn place(&mut self, address: u64) -> Option<(&'a str, u64)> {
        let mapping = self.maps.at(address)?;
        let offset = self.locate(address).map_or(address - mapping.addresses.start + mapping.offset, |(_, own)| own);
        Some((mapping.file()?.trim_end_matches(" (deleted)"), offset))
    }

    /// The mangled name of the function at `address`.
    pub fn function(&mut self, address: u64) -> Option<String> {
        self.locate(address).and_then(|(module, own)| module.function_at(own))
    }

    pub fn module(&mut self, file: &'a str) -> Option<&Module> {
        self.modules.entry(file).or_insert_with(|| (self.open)(file)).as_ref()
    }

    fn locate(&mut self, address: u64) -> Option<(&Module, u64)> {
        let mapping = self.maps.at(address)?;
        let module = self.module(mapping.file()?)?;
        Some((module, module.address_of(address - mapping.addresses.start + mapping.offset)?))
    }

    /// The caller's registers, when the callee has not run one instruction.
    fn at_entry(&self, values: &[u64]) -> Option<Vec<u64>> {
        let mut caller = values.to_vec();
        if CONVENTION.call_pushes {
            caller[CONVENTION.return_address] = self.memory.word(values[CONVENTION.stack_pointer])?;
            caller[CONVENTION.stack_pointer] += 8;
        }
        Some(caller)
    }

    fn caller(&mut self, address: u64, values: &[u64]) -> Option<Vec<u64>> {
        let memory = self.memory;
        let (module, address) = self.locate(address)?;
        module.caller_registers(address, values, CONVENTION, |at| memory.word(at))
    }
}
