//! A living process's memory and files, for walking its stacks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use whyfail_elf::Module;
use whyfail_elf::stack::{AddressSpace, CallingConvention};

use crate::maps::Maps;

pub const CONVENTION: CallingConvention =
    if cfg!(target_arch = "aarch64") { CallingConvention::AARCH64 } else { CallingConvention::X86_64 };

/// The default has nothing that can be read.
#[derive(Default)]
pub struct Memory(Option<File>);

impl Memory {
    pub fn of(pid: i32) -> Option<Self> {
        File::open(format!("/proc/{pid}/mem")).ok().map(Some).map(Self)
    }

    /// Returns fewer than `len` bytes at the end of a mapping.
    pub fn bytes(&self, address: u64, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        let read = self.0.as_ref().and_then(|file| file.read_at(&mut bytes, address).ok()).unwrap_or(0);
        bytes.truncate(read);
        bytes
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.bytes(address, 8).try_into().ok()?))
    }
}

/// Opens a file that the process has mapped.
type Opener<'a> = Box<dyn Fn(&str) -> Option<Module> + 'a>;

pub struct LiveSpace<'a> {
    memory: &'a Memory,
    maps: &'a Maps,
    open: Opener<'a>,
    modules: RefCell<HashMap<&'a str, Option<Rc<Module>>>>,
}

impl<'a> LiveSpace<'a> {
    pub fn new(memory: &'a Memory, maps: &'a Maps, open: impl Fn(&str) -> Option<Module> + 'a) -> Self {
        Self { memory, maps, open: Box::new(open), modules: RefCell::default() }
    }

    pub fn module(&self, file: &'a str) -> Option<Rc<Module>> {
        self.modules.borrow_mut().entry(file).or_insert_with(|| (self.open)(file).map(Rc::new)).clone()
    }
}

impl AddressSpace for LiveSpace<'_> {
    fn convention(&self) -> CallingConvention {
        CONVENTION
    }

    fn bytes(&self, address: u64, len: usize) -> Vec<u8> {
        self.memory.bytes(address, len)
    }

    fn is_code(&self, address: u64) -> bool {
        self.maps.at(address).is_some_and(|mapping| mapping.is_code)
    }

    fn file_at(&self, address: u64) -> Option<(&str, u64)> {
        let mapping = self.maps.at(address)?;
        Some((mapping.file()?.trim_end_matches(" (deleted)"), address - mapping.addresses.start + mapping.offset))
    }

    fn module_at(&self, address: u64) -> Option<(Rc<Module>, u64)> {
        let module = self.module(self.maps.at(address)?.file()?)?;
        let own = module.address_of(self.file_at(address)?.1)?;
        Some((module, own))
    }
}
