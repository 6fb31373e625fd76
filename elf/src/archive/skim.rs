//! Parses a wheel's largest libraries as they are inflated, without storing them.
//!
//! The loader's tables lie at the start of a file, or at its end once `patchelf` has moved them. Writing the code between
//! them to a temporary file would take as long as inflating it.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use zip::ZipArchive;

use super::members::{BUFFER_BYTES, UNPACKED_GIB, installed_path};
use crate::format::{self, Depth, Elf};
use crate::fs::{FileSystem, ReadSeek};

/// The fuzzer's files have a few kilobytes, and would never be skimmed.
const MIB: u64 = if cfg!(fuzzing) { 32 } else { 1 << 20 };
const PAGE_BYTES: u64 = MIB / 4;
const HEAD_BYTES: u64 = 40 * MIB;
const TAIL_BYTES: u64 = 24 * MIB;
/// Smaller members are read whole.
const SKIMMED_BYTES: u64 = HEAD_BYTES + TAIL_BYTES;

type Zip = ZipArchive<BufReader<Box<dyn ReadSeek>>>;

/// The large members that could be parsed this way, by their installed paths. Any other is left to the usual reading,
/// which also reports damage.
pub fn large_members(fs: &dyn FileSystem, wheel: &Path) -> BTreeMap<PathBuf, Elf> {
    let open = |fs: &dyn FileSystem| ZipArchive::new(BufReader::with_capacity(BUFFER_BYTES, fs.open(wheel).ok()?)).ok();
    let Some(mut archive) = open(fs) else { return BTreeMap::new() };
    let sizes = (0..archive.len()).filter_map(|index| Some((archive.by_index_data(index).ok()?.size(), index)));
    let large: Vec<(u64, usize)> = sizes.filter(|&(size, _)| size > SKIMMED_BYTES).collect();
    if large.iter().fold(0, |sum: u64, &(size, _)| sum.saturating_add(size)) > UNPACKED_GIB << 30 {
        return BTreeMap::new();
    }
    let next = AtomicUsize::new(0);
    let work = |archive: &mut Zip| {
        let indexes = std::iter::from_fn(|| large.get(next.fetch_add(1, Ordering::Relaxed)));
        indexes.filter_map(|&(_, index)| skim(archive, index)).collect::<Vec<_>>()
    };
    let Some(shared) = fs.shared().filter(|_| large.len() > 1) else { return work(&mut archive).into_iter().collect() };
    // Each further thread would add its pages to the memory.
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, || Some(work(&mut open(shared)?)));
        let own = work(&mut archive);
        own.into_iter().chain(helper.ok().and_then(|helper| helper.join().ok()?).into_iter().flatten()).collect()
    })
}

fn skim(archive: &mut Zip, index: usize) -> Option<(PathBuf, Elf)> {
    let member = archive.by_index(index).ok()?;
    let (path, size) = (installed_path(&member.enclosed_name()?), member.size());
    let mut skimmed = Skimmed::new(member, size);
    let elf = format::parse(&mut skimmed, Depth::Symbols).ok().filter(|_| !skimmed.has_failed)?;
    // The reader compares the checksum when it reaches the end.
    let left = size - skimmed.inflated;
    let rest = io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, skimmed.stream.take(left + 1)), &mut io::sink());
    (rest.ok()? == left).then_some((path, elf))
}

/// A stream in which one can seek forward, and back to its two ends and to what was read before.
struct Skimmed<R> {
    stream: R,
    size: u64,
    position: u64,
    inflated: u64,
    /// By their offsets.
    pages: BTreeMap<u64, Vec<u8>>,
    has_failed: bool,
}

impl<R: Read> Skimmed<R> {
    fn new(stream: R, size: u64) -> Self {
        Self { stream, size, position: 0, inflated: 0, pages: BTreeMap::new(), has_failed: false }
    }

    fn page(&mut self, wanted: u64) -> io::Result<&[u8]> {
        let mut page = Vec::new();
        while self.inflated <= wanted {
            let start = self.inflated;
            page.resize(PAGE_BYTES.min(self.size - start) as usize, 0);
            self.stream.read_exact(&mut page)?;
            self.inflated += page.len() as u64;
            if start == wanted || start < HEAD_BYTES || self.size - start <= TAIL_BYTES {
                self.pages.insert(start, std::mem::take(&mut page));
            }
        }
        Ok(self.pages.get(&wanted).ok_or(io::ErrorKind::Unsupported)?)
    }
}

impl<R: Read> Read for Skimmed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        let within = self.position % PAGE_BYTES;
        let read = self.page(self.position - within).and_then(|page| (&page[within as usize..]).read(buffer));
        // The parser forgives some failures, and its result would then be incomplete.
        self.has_failed |= read.is_err();
        read.inspect(|&len| self.position += len as u64)
    }
}

impl<R> Seek for Skimmed<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(step) => self.size.saturating_add_signed(step),
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
        };
        Ok(self.position)
    }
}
