//! A tar archive with its links and modes, and the compressions around one.

use std::io::{self, BufRead, BufReader, Read};

use whyfail_core::input::{Content, Packing, decode};

use crate::budget::{Budget, Limits};
use crate::{xz, zstd};

pub(crate) const BUFFER_BYTES: usize = 64 * 1024;
const BLOCK_BYTES: u64 = 512;

/// A member of a tar archive.
#[non_exhaustive]
pub enum Node<'a> {
    /// A regular file.
    #[non_exhaustive]
    File {
        /// Whether any of its execute permissions is set.
        is_executable: bool,
        /// Its bytes, which need not be read to their end.
        content: &'a mut dyn Read,
    },
    /// A symbolic link, with its target.
    Link(&'a str),
    /// Another name for the earlier member with this path.
    HardLink(&'a str),
}

type Visit<'v> = dyn FnMut(&str, Node) -> io::Result<()> + 'v;

/// Hands `visit` the path of each file and link in a tar archive, which may be compressed.
///
/// Unlike [`unpack`](crate::unpack), it leaves packed members as they are, and stops at the first damage or limit.
pub fn tarball(input: impl Read, limits: Limits, visit: &mut Visit) -> io::Result<()> {
    let budget = Budget::new(limits);
    peel(&mut budget.packed(input), &budget, 0, &mut |path, node| {
        budget.count_member().and_then(|()| visit(path, node))
    })
}

fn peel(input: &mut dyn Read, budget: &Budget, layers: u32, visit: &mut Visit) -> io::Result<()> {
    budget.enter(layers)?;
    let mut head = Vec::new();
    input.take(Content::HEAD_BYTES as u64).read_to_end(&mut head)?;
    let mut whole = BufReader::with_capacity(BUFFER_BYTES, head.as_slice().chain(input));
    let decoder = match Content::of(&head) {
        Content::Packed(Packing::Tar) => return nodes(&mut whole, budget, visit),
        Content::Packed(format) => decoder(format, &mut whole),
        _ => None,
    };
    let decoder = decoder.ok_or_else(|| io::Error::new(io::ErrorKind::Unsupported, "holds no tar archive"))?;
    peel(&mut budget.unpacked(decoder), budget, layers + 1, visit)
}

/// None unless the format is a compression.
pub(crate) fn decoder<'a>(format: Packing, input: &'a mut dyn BufRead) -> Option<Box<dyn Read + 'a>> {
    Some(match format {
        Packing::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Packing::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        Packing::Lz4 => Box::new(lz4_flex::frame::FrameDecoder::new(input)),
        Packing::Xz => Box::new(xz::XzReader::new(input)),
        Packing::Zstd => Box::new(zstd::ZstdReader::new(input)),
        _ => return None,
    })
}

pub(crate) fn nodes(input: &mut dyn BufRead, budget: &Budget, visit: &mut Visit) -> io::Result<()> {
    let mut archive = tar::Archive::new(input.take(u64::MAX));
    // The mark at the end may be followed by another archive, and by the checksum of the compression.
    archive.set_ignore_zeros(true);
    let mut end_of_members = 0;
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (path, kind) = (decode(&entry.path_bytes()), entry.header().entry_type());
        let stored = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { entry.size() };
        end_of_members = entry.raw_file_position().saturating_add(stored);
        let is_executable = entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0);
        let target = entry.link_name_bytes().map(|target| decode(&target)).unwrap_or_default();
        if kind.is_file() || kind.is_contiguous() {
            visit(&path, Node::File { is_executable, content: &mut entry })?;
        } else if kind.is_gnu_sparse() {
            visit(&path, Node::File { is_executable, content: &mut budget.unpacked(entry) })?;
        } else if kind.is_symlink() {
            visit(&path, Node::Link(&target))?;
        } else if kind.is_hard_link() {
            visit(&path, Node::HardLink(&target))?;
        }
    }
    let length = u64::MAX - archive.into_inner().limit();
    let has_end = length.saturating_sub(end_of_members) >= BLOCK_BYTES;
    if has_end { Ok(()) } else { Err(io::Error::other("the mark at the archive's end is missing")) }
}
