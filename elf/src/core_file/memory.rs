//! The segments of a core file, which are read only where an address points.

use std::cell::RefCell;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use object::elf::{EM_AARCH64, EM_X86_64, ET_CORE, FileHeader64, PF_X, PT_LOAD, PT_NOTE};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian as LE, ReadCache};

use crate::fs::ReadSeek;

/// Enough for the registers of 20,000 threads.
const MAX_NOTE_BYTES: u64 = 256 << 20;

pub(super) struct DumpedSegment {
    pub addresses: Range<u64>,
    pub is_code: bool,
    /// The part of it that was dumped, as offsets in the file.
    stored: Range<u64>,
}

pub(super) struct Memory {
    file: RefCell<Box<dyn ReadSeek>>,
    /// In the order of their addresses.
    segments: Vec<DumpedSegment>,
    notes: Vec<Range<u64>>,
    pub is_arm: bool,
    /// The file's size, and the size that its headers announce.
    pub size: u64,
    pub whole_size: u64,
}

impl Memory {
    pub fn open(mut file: Box<dyn ReadSeek>) -> Result<Self> {
        let size = file.seek(SeekFrom::End(0))?;
        let cache = ReadCache::new(file);
        let header = FileHeader64::<LE>::parse(&cache).ok().filter(|header| header.is_little_endian());
        let header = header.filter(|header| [EM_X86_64, EM_AARCH64].contains(&header.e_machine(LE)));
        let Some(header) = header else { bail!("only the core files of x86-64 and 64-bit Arm are read; use gdb") };
        ensure!(header.e_type(LE) == ET_CORE, "it is no core file");
        let headers = header.program_headers(LE, &cache).ok().context("the core file is cut off in its headers")?;
        let (mut segments, mut notes) = (Vec::new(), Vec::new());
        for it in headers {
            let stored = it.p_offset(LE)..it.p_offset(LE).saturating_add(it.p_filesz(LE));
            let addresses = it.p_vaddr(LE)..it.p_vaddr(LE).saturating_add(it.p_memsz(LE));
            match it.p_type(LE) {
                PT_LOAD => segments.push(DumpedSegment { addresses, is_code: it.p_flags(LE) & PF_X == PF_X, stored }),
                PT_NOTE => notes.push(stored),
                _ => {}
            }
        }
        segments.sort_by_key(|segment| segment.addresses.start);
        let parts = segments.iter().map(|segment| &segment.stored).chain(&notes).filter(|part| !part.is_empty());
        let whole_size = parts.map(|part| part.end).max().unwrap_or(0);
        let is_arm = header.e_machine(LE) == EM_AARCH64;
        Ok(Self { file: RefCell::new(cache.into_inner()), segments, notes, is_arm, size, whole_size })
    }

    /// The notes, as far as the file has them.
    pub fn notes(&self) -> Vec<u8> {
        self.notes
            .first()
            .map(|part| self.read(part.start, MAX_NOTE_BYTES.min(part.end - part.start)))
            .unwrap_or_default()
    }

    pub fn segment_at(&self, address: u64) -> Option<&DumpedSegment> {
        let above = self.segments.partition_point(|segment| segment.addresses.start <= address);
        self.segments[..above].last().filter(|segment| segment.addresses.contains(&address))
    }

    /// Fewer than `len` bytes where the dumped part of a segment ends.
    pub fn bytes(&self, address: u64, len: u64) -> Vec<u8> {
        let Some(DumpedSegment { addresses, stored, .. }) = self.segment_at(address) else { return Vec::new() };
        let start = stored.start.saturating_add(address - addresses.start);
        self.read(start, len.min(stored.end.saturating_sub(start)))
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(address, 8).try_into().ok()?))
    }

    /// The text at an address, if it ends within `max` bytes.
    pub fn text(&self, address: u64, max: u64) -> Option<String> {
        let bytes = self.bytes(address, max);
        Some(String::from_utf8_lossy(&bytes[..memchr::memchr(0, &bytes)?]).into_owned())
    }

    fn read(&self, offset: u64, len: u64) -> Vec<u8> {
        let (mut file, mut bytes) = (self.file.borrow_mut(), Vec::new());
        let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.by_ref().take(len).read_to_end(&mut bytes));
        if read.is_ok() { bytes } else { Vec::new() }
    }
}
