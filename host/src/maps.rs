//! What a process has mapped.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::ops::Range;

use whyfail_elf::describe_library;

pub struct Mapping {
    pub addresses: Range<u64>,
    pub is_code: bool,
    pub is_shared: bool,
    pub offset: u64,
    /// A file, a name such as `[stack]`, or nothing.
    pub name: String,
}

#[derive(Default)]
pub struct Maps(Vec<Mapping>);

impl Maps {
    pub fn of(pid: i32) -> io::Result<Self> {
        let text = fs::read(format!("/proc/{pid}/maps"))?;
        Ok(Self(String::from_utf8_lossy(&text).lines().filter_map(Mapping::parse).collect()))
    }

    pub fn at(&self, address: u64) -> Option<&Mapping> {
        let above = self.0.partition_point(|mapping| mapping.addresses.end <= address);
        self.0.get(above).filter(|mapping| mapping.addresses.contains(&address))
    }

    /// The code of the file whose variables may lie at this address.
    pub fn code_before(&self, address: u64) -> Option<&Mapping> {
        self.0.iter().rfind(|mapping| mapping.is_code && mapping.addresses.start <= address)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mapping> {
        self.0.iter()
    }

    /// The files that hold code.
    pub fn code_files(&self) -> BTreeSet<&str> {
        self.0.iter().filter(|mapping| mapping.is_code).filter_map(Mapping::file).collect()
    }

    pub fn files(&self) -> BTreeSet<&str> {
        self.0.iter().filter_map(Mapping::file).collect()
    }

    pub fn has_cuda(&self) -> bool {
        self.code_files().iter().any(|file| file.contains("/libcud"))
    }

    /// One line for each loaded library.
    pub fn describe(&self) -> String {
        self.code_files().into_iter().filter_map(describe_library).collect()
    }
}

impl Mapping {
    /// `7f10-7f20 r-xp 00026000 fe:00 1234    /lib/libc.so.6`
    fn parse(line: &str) -> Option<Self> {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let (mode, offset) = (fields.next()?, hex(fields.next()?)?);
        let (is_code, is_shared) = (mode.contains('x'), mode.contains('s'));
        let name = fields.nth(2).unwrap_or_default().trim_start().to_owned();
        Some(Self { addresses: hex(start)?..hex(end)?, is_code, is_shared, offset, name })
    }

    pub fn file(&self) -> Option<&str> {
        self.name.starts_with('/').then_some(&self.name)
    }
}
