//! A file's executable segments, and where its functions start.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::Endianness;
use object::elf::{PF_X, PT_GNU_EH_FRAME, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use super::Parsed;
use crate::format::image::{Image, Segment};

pub struct Text<'i, 'a> {
    image: &'i mut Image<'a>,
    pub code: Vec<Segment>,
    /// The other segments that are loaded.
    pub data: Vec<Segment>,
    /// Sorted. They come from the unwind tables, which stripping keeps, and which list no data.
    pub starts: Vec<u64>,
}

impl<'i, 'a> Text<'i, 'a> {
    pub(super) fn read<H: FileHeader<Endian = Endianness>>(image: &'i mut Image<'a>, file: &Parsed<H>) -> Self {
        let endian = image.endian;
        let of_type = |wanted| file.segments.iter().filter(move |header| header.p_type(endian) == wanted);
        let loaded = |is_code: bool| {
            let headers = of_type(PT_LOAD).filter(|header| (header.p_flags(endian) & PF_X == PF_X) == is_code);
            headers.map(|header| Segment::of(header, endian)).collect()
        };
        let starts = match of_type(PT_GNU_EH_FRAME).next() {
            Some(index) => indexed_starts(image, Segment::of(index, endian)),
            None => listed_starts(image, file.header),
        };
        let mut starts = starts.unwrap_or_default();
        starts.sort_unstable();
        starts.dedup();
        Self { image, code: loaded(true), data: loaded(false), starts }
    }

    /// Fewer than `len` bytes at the end of a segment, and none outside the segments.
    pub fn bytes(&mut self, address: u64, len: u64) -> Vec<u8> {
        let found = self.code.iter().chain(&self.data).find_map(|segment| {
            let within = address.checked_sub(segment.address).filter(|&within| within < segment.size)?;
            Some((segment.offset + within, len.min(segment.size - within)))
        });
        found.and_then(|(offset, len)| self.image.bytes(offset, len).ok()).unwrap_or_default()
    }

    /// From the start of the function that holds `address` to that of the next one.
    pub fn function_around(&self, address: u64) -> Option<Range<u64>> {
        let next = self.starts.partition_point(|&start| start <= address);
        let is_code = |it: &&Segment| address.checked_sub(it.address).is_some_and(|within| within < it.size);
        let segment = self.code.iter().find(is_code)?;
        let end = segment.address.saturating_add(segment.size);
        Some(self.starts[next.checked_sub(1)?]..self.starts.get(next).map_or(end, |&next| next.min(end)))
    }
}

fn indexed_starts(image: &mut Image, index: Segment) -> Option<Vec<u64>> {
    let bytes = image.bytes(index.offset, index.size).ok()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index.address);
    let parsed = EhFrameHdr::new(&bytes, LittleEndian).parse(&bases, 8).ok()?;
    let table = parsed.table()?;
    let mut entries = table.iter(&bases);
    Some(std::iter::from_fn(|| entries.next().ok()??.0.direct().ok()).collect())
}

/// A static program has the tables, but no index of them.
fn listed_starts<H: FileHeader<Endian = Endianness>>(image: &mut Image, header: &H) -> Option<Vec<u64>> {
    let (section, endian) = (image.section(header, b".eh_frame\0")?, image.endian);
    let (offset, size) = section.file_range(endian)?;
    let bytes = image.bytes(offset, size).ok()?;
    let tables = EhFrame::new(&bytes, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(section.sh_addr(endian).into());
    let mut entries = tables.entries(&bases);
    let functions = std::iter::from_fn(|| entries.next().ok()?).filter_map(|entry| match entry {
        CieOrFde::Fde(function) => Some(function.parse(EhFrame::cie_from_offset).ok()?.initial_address()),
        CieOrFde::Cie(_) => None,
    });
    Some(functions.collect())
}
