//! The browser's blobs as files. Only a worker may wait for one.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use js_sys::{Array, Uint8Array};
use web_sys::{Blob, FileReaderSync};
use whyfail_elf::ReadSeek;

/// Each read is a round trip to the browser, so a whole file is read in large pieces.
const STREAM_BYTES: usize = 4 << 20;

/// A parser seeks often, and each seek empties the buffer.
const PARSER_BYTES: usize = 256 << 10;

pub struct BlobFile {
    blob: Blob,
    size: u64,
    at: u64,
}

impl BlobFile {
    pub fn new(blob: &Blob) -> Self {
        Self { blob: blob.clone(), size: blob.size() as u64, at: 0 }
    }

    pub fn buffered(self, most_bytes: usize) -> BufReader<Self> {
        BufReader::with_capacity(self.size.clamp(1, most_bytes as u64) as usize, self)
    }

    pub fn seekable(self) -> Box<dyn ReadSeek> {
        Box::new(self.buffered(PARSER_BYTES))
    }

    pub fn streamed(self) -> BufReader<Self> {
        self.buffered(STREAM_BYTES)
    }
}

impl Read for BlobFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let end = self.size.min(self.at.saturating_add(buffer.len() as u64));
        if self.at >= end {
            return Ok(0);
        }
        let part = self.blob.slice_with_f64_and_f64(self.at as f64, end as f64);
        let bytes = part.and_then(|part| FileReaderSync::new()?.read_as_array_buffer(&part));
        let bytes = bytes.map_err(|_| io::Error::other("the file has changed or is closed to you"))?;
        let bytes = Uint8Array::new(&bytes);
        let len = bytes.length() as usize;
        bytes.copy_to(&mut buffer[..len]);
        self.at += len as u64;
        Ok(len)
    }
}

impl Seek for BlobFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

/// Gathers bytes in the browser's own storage, where the module's limit on memory does not apply.
#[derive(Default)]
pub struct BlobWriter {
    parts: Array,
    pending: Vec<u8>,
    pub len: u64,
}

impl BlobWriter {
    pub fn push(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        self.len += bytes.len() as u64;
        if self.pending.len() >= STREAM_BYTES {
            self.store();
        }
    }

    pub fn finish(mut self) -> Blob {
        self.store();
        Blob::new_with_blob_sequence(&self.parts).expect("blobs make a blob")
    }

    fn store(&mut self) {
        let bytes = Array::of1(&Uint8Array::from(&self.pending[..]));
        self.parts.push(&Blob::new_with_u8_array_sequence(&bytes).expect("bytes make a blob"));
        self.pending.clear();
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
