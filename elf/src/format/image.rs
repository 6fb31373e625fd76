//! Bounded reads of a file, by offset or by the address at which it would be mapped.

use std::io::SeekFrom;

use object::Endianness;
use object::pod::{Pod, slice_from_all_bytes};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use super::damage::{Damage, Result};
use crate::fs::ReadSeek;

/// Far above real tables: the largest in PyTorch is a few megabytes.
const TABLE_BYTES: u64 = 512 << 20;
/// All of one file's library names, search paths and version tags together.
const STRING_BYTES: u64 = 4 << 20;
const STRING_STEP: u64 = 256;
/// Real files have a handful, and every address is sought among them.
const MAX_SEGMENTS: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub offset: u64,
    pub size: u64,
    pub address: u64,
}

impl Segment {
    pub fn of<P: ProgramHeader>(header: &P, endian: P::Endian) -> Self {
        let (offset, size) = header.file_range(endian);
        Self { offset, size, address: header.p_vaddr(endian).into() }
    }
}

pub(super) struct Image<'a> {
    source: &'a mut dyn ReadSeek,
    pub size: u64,
    pub endian: Endianness,
    segments: Vec<Segment>,
    string_budget: u64,
}

impl<'a> Image<'a> {
    pub fn new(source: &'a mut dyn ReadSeek) -> Result<Self> {
        let size = source.seek(SeekFrom::End(0))?;
        Ok(Self { source, size, endian: Endianness::Little, segments: Vec::new(), string_budget: STRING_BYTES })
    }

    pub fn map(&mut self, segments: Vec<Segment>) -> Result<()> {
        if segments.is_empty() || segments.len() > MAX_SEGMENTS {
            return Err(Damage::Malformed("it has no segment to load, or hundreds"));
        }
        let ends = segments.iter().filter(|part| part.size > 0).map(|part| part.offset.saturating_add(part.size));
        self.require(ends.max().unwrap_or(0))?;
        self.segments = segments;
        Ok(())
    }

    pub fn offset_of(&self, address: u64) -> Result<u64> {
        let within =
            |part: &Segment| Some(part.offset + address.checked_sub(part.address).filter(|&at| at < part.size)?);
        self.segments.iter().find_map(within).ok_or(Damage::Malformed("a table lies outside its segments"))
    }

    pub fn bytes(&mut self, offset: u64, len: u64) -> Result<Vec<u8>> {
        self.require(offset.saturating_add(len))?;
        if len > TABLE_BYTES {
            return Err(Damage::Malformed("a table is larger than 512 MiB"));
        }
        let mut bytes = vec![0; len as usize];
        self.source.seek(SeekFrom::Start(offset))?;
        self.source.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn table<T: Pod>(&mut self, offset: u64, count: u64) -> Result<Vec<T>> {
        let bytes = self.bytes(offset, count.saturating_mul(size_of::<T>() as u64))?;
        Ok(slice_from_all_bytes(&bytes).map_err(|()| Damage::Malformed("a table is misaligned"))?.to_vec())
    }

    pub fn record<T: Pod>(&mut self, offset: u64) -> Result<T> {
        Ok(self.table(offset, 1)?[0])
    }

    /// The bytes up to the next NUL.
    pub fn string(&mut self, mut offset: u64) -> Result<Vec<u8>> {
        let mut string = Vec::new();
        while offset < self.size && self.string_budget > 0 {
            self.string_budget -= STRING_STEP;
            let step = self.bytes(offset, STRING_STEP.min(self.size - offset))?;
            let end = step.iter().position(|&byte| byte == 0);
            string.extend(&step[..end.unwrap_or(step.len())]);
            if end.is_some() {
                return Ok(string);
            }
            offset += STRING_STEP;
        }
        Err(Damage::Malformed("its names never end"))
    }

    /// The header of the section whose name, with its NUL, is `name`.
    pub fn section<H: FileHeader<Endian = Endianness>>(&mut self, header: &H, name: &[u8]) -> Option<H::SectionHeader> {
        let endian = self.endian;
        let sections: Vec<H::SectionHeader> =
            self.table(header.e_shoff(endian).into(), header.e_shnum(endian).into()).ok()?;
        let (offset, size) = sections.get(usize::from(header.e_shstrndx(endian).0))?.file_range(endian)?;
        let names = self.bytes(offset, size).ok()?;
        let is_named = |at: u32| names.get(at as usize..).is_some_and(|rest| rest.starts_with(name));
        sections.into_iter().find(|section| is_named(section.sh_name(endian)))
    }

    fn require(&self, needed: u64) -> Result<()> {
        if needed > self.size { Err(Damage::Cut { size: self.size, needed }) } else { Ok(()) }
    }
}
