//! What takes the permission to trace a process: its threads' system calls, its memory and its stacks. Nothing is
//! stopped for this.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use whyfail_core::library::base;
use whyfail_elf::Module;
use whyfail_elf::stack::{self, AddressSpace};

use super::mounts::Mounts;
use super::proc::Snapshot;
use super::seen::{Frame, MAX_FRAMES};
use crate::disk::Disk;
use crate::maps::Maps;
use crate::stack::{CONVENTION, LiveSpace, Memory};

const REGISTERS: usize = 32;

const TOP_FRAMES: usize = 4;
/// How much of a stack is searched for a frame pointer, and how many likely ones are tried.
const SEARCHED_BYTES: usize = 16 << 10;
const TRIES: usize = 8;

const PATH_BYTES: usize = 4096;

/// The system call in which a thread is blocked.
pub struct Call {
    /// -1 outside any, as in a page fault.
    pub number: i64,
    pub arguments: [u64; 6],
    pub stack_pointer: u64,
    pub program_counter: u64,
}

impl Call {
    /// None while the thread runs.
    pub fn of(thread: &Snapshot) -> io::Result<Option<Self>> {
        fs::read_to_string(thread.file("syscall")).map(|text| Self::parse(&text))
    }

    fn parse(text: &str) -> Option<Self> {
        let (number, rest) = text.trim().split_once(' ')?;
        let values = rest.split(' ').map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        let values: Vec<u64> = values.collect::<Option<_>>()?;
        let (arguments, &[stack_pointer, program_counter]) = values.split_last_chunk()?;
        let arguments = arguments.try_into().unwrap_or_default();
        // A 32-bit program numbers its calls differently.
        let is_native = stack_pointer > u64::from(u32::MAX);
        is_native.then_some(Self { number: number.parse().ok()?, arguments, stack_pointer, program_counter })
    }
}

pub fn is_c_library(file: &str) -> bool {
    ["libc.so", "libc-", "libpthread", "ld-musl"].iter().any(|start| base(file).starts_with(start))
}

/// A process's memory, without the parts that could block a read.
pub struct ProcessMemory<'a> {
    raw: Memory,
    pub maps: Maps,
    pub is_static: bool,
    mounts: &'a Mounts,
    /// What to put before the process's paths.
    root: String,
}

impl<'a> ProcessMemory<'a> {
    pub fn of(thread: &Snapshot, mounts: &'a Mounts) -> Option<Self> {
        let is_apart = fs::read_link(thread.file("ns/mnt")).ok() != fs::read_link("/proc/self/ns/mnt").ok();
        let root = if is_apart { thread.file("root") } else { String::new() };
        let (raw, maps) = (Memory::of(thread.id)?, Maps::of(thread.id).ok()?);
        let is_static = !maps.code_files().into_iter().any(is_c_library);
        Some(Self { raw, maps, is_static, mounts, root })
    }

    fn bytes(&self, address: u64, len: usize) -> Vec<u8> {
        let is_on_fuse = self.maps.at(address).and_then(|it| it.file()).is_some_and(|it| self.mounts.is_on_fuse(it));
        if is_on_fuse { Vec::new() } else { self.raw.bytes(address, len) }
    }

    /// The `int` at this many bytes from an address.
    pub fn int(&self, address: u64, offset: i64) -> Option<u32> {
        Some(u32::from_ne_bytes(self.bytes(address.checked_add_signed(offset)?, 4).try_into().ok()?))
    }

    /// The path that a system call was given.
    pub fn path(&self, address: u64) -> Option<String> {
        let bytes = self.bytes(address, PATH_BYTES);
        Some(String::from_utf8_lossy(&bytes[..memchr::memchr(0, &bytes)?]).into_owned())
    }

    pub fn uses_fuse(&self) -> bool {
        self.maps.code_files().into_iter().any(|file| self.mounts.is_on_fuse(file))
    }

    pub fn stacks(&self) -> Stacks<'_> {
        let open = |file: &str| {
            let path = format!("{}{file}", self.root);
            if self.mounts.is_on_fuse(file) { None } else { Module::open(&Disk, Path::new(&path)) }
        };
        Stacks { memory: self, space: LiveSpace::new(&self.raw, &self.maps, open), names: HashMap::new() }
    }
}

/// Walks the stacks of a process's blocked threads.
pub struct Stacks<'a> {
    memory: &'a ProcessMemory<'a>,
    space: LiveSpace<'a>,
    names: HashMap<u64, Option<String>>,
}

impl Stacks<'_> {
    /// The first few frames, which say how the thread came to wait. Only the C library's get their names, since a
    /// large library has very many.
    pub fn top(&mut self, call: &Call) -> Vec<Frame> {
        let is_static = self.memory.is_static;
        let is_named = |file: &str| is_static || is_c_library(file);
        let addresses = self.addresses(call, TOP_FRAMES, is_named);
        self.frames(&addresses, is_named)
    }

    /// Functions get their names only until the deadline.
    pub fn whole(&mut self, call: &Call, deadline: Instant) -> Vec<Frame> {
        let addresses = self.addresses(call, MAX_FRAMES, |_| true);
        self.frames(&addresses, |_| Instant::now() < deadline)
    }

    fn frames(&mut self, addresses: &[u64], is_named: impl Fn(&str) -> bool) -> Vec<Frame> {
        let mut frames = Vec::<Frame>::new();
        for (index, &address) in addresses.iter().enumerate() {
            let Some((file, offset)) = self.space.place(address) else { break };
            let file = file.to_owned();
            let is_named = is_named(&file) || index == 1 && frames[0].function.as_deref() == Some("syscall");
            let function = if is_named { self.function(address) } else { None };
            frames.push(Frame { function, file, position: format!("+{offset:#x}") });
        }
        frames
    }

    /// The name of the global variable that holds this address.
    pub fn variable(&mut self, address: u64) -> Option<String> {
        let code = self.memory.maps.code_before(address)?;
        let start = code.addresses.start.checked_sub(code.offset)?;
        let module = self.space.module(code.file()?)?;
        let segment = *module.code_segments().first()?;
        module.variable_at(address.checked_sub(start)?.wrapping_add(segment.address).wrapping_sub(segment.offset))
    }

    fn function(&mut self, address: u64) -> Option<String> {
        self.names.entry(address).or_insert_with(|| self.space.function_at(address)).clone()
    }

    /// An address inside each frame's instruction, and the registers of the last frame.
    fn walk(&self, call: &Call, values: &[u64], max: usize) -> (Vec<u64>, Vec<u64>) {
        let (frames, reached) = stack::walk(&self.space, call.program_counter, values.to_vec(), max);
        (frames.iter().map(|frame| frame.site()).collect(), reached)
    }

    /// `/proc` gives only the stack pointer and the program counter. That is enough for the unwind tables until a
    /// function needs its frame pointer, which is then looked for on the stack if the function's file is of interest.
    fn addresses(&mut self, call: &Call, max: usize, is_of_interest: impl Fn(&str) -> bool) -> Vec<u64> {
        if !CONVENTION.call_pushes {
            return vec![call.program_counter];
        }
        let mut values = vec![0; REGISTERS];
        values[CONVENTION.stack_pointer] = call.stack_pointer;
        let (frames, reached) = self.walk(call, &values, max);
        let (last, start) = (frames[frames.len() - 1], reached[CONVENTION.stack_pointer]);
        let file = self.memory.maps.at(last).and_then(|mapping| mapping.file());
        if reached[CONVENTION.frame_pointer] != 0 || frames.len() == max || !file.is_some_and(is_of_interest) {
            return frames;
        }
        let stack = self.memory.bytes(start, SEARCHED_BYTES);
        let words = stack.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
        // A frame pointer points just below its function's return address.
        let slots = (start..).step_by(8).zip(words.skip(1));
        let pointers: Vec<_> = slots.filter(|&(_, word)| self.may_return_to(last, word)).take(TRIES).collect();
        let mut walks = pointers.into_iter().map(|(pointer, _)| {
            values[CONVENTION.frame_pointer] = pointer;
            self.walk(call, &values, max + 1).0
        });
        walks.find(|longer| longer.len() > frames.len() + 1).unwrap_or(frames)
    }

    /// Whether `address` follows a call that may have led to the code at `inner`. Earlier calls leave their return
    /// addresses on the stack too.
    fn may_return_to(&mut self, inner: u64, address: u64) -> bool {
        let memory = self.memory;
        let Some(code) = memory.maps.at(address).filter(|mapping| mapping.is_code) else { return false };
        let before = memory.bytes(address.saturating_sub(7), 7);
        match before[..] {
            // A call into another file goes by way of its PLT.
            [_, _, 0xe8, ..] if !code.addresses.contains(&inner) => true,
            [_, _, 0xe8, a, b, c, d] => {
                let target = address.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
                self.function(target) == self.function(inner)
            }
            // The calls through a register or a pointer.
            _ => before.windows(2).any(|pair| pair[0] == 0xff && pair[1] & 0x38 == 0x10),
        }
    }
}
