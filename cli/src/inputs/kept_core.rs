//! A core file that is kept open until the other inputs are read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

const CHUNK_BYTES: usize = 64 * 1024;

pub struct Core {
    pub name: String,
    pub file: File,
}

impl Core {
    /// Adds the input to `cores`, even if only its start can be read. `path` is where it lies, if it can be opened again.
    pub fn keep(cores: &mut Vec<Self>, path: Option<&Path>, input: whyfail_unpack::File) -> io::Result<()> {
        let is_plain = |mut file: &File| {
            let mut head = vec![0; input.head.len()];
            file.read_exact(&mut head).is_ok() && head == input.head
        };
        let (file, copied) = match path.and_then(|path| File::open(path).ok()).filter(|file| is_plain(file)) {
            Some(file) => (file, Ok(())),
            None => {
                let mut file = tempfile::tempfile()?;
                let copied = copy_sparsely(input.content, &mut file);
                (file, copied)
            }
        };
        cores.push(Self { name: input.name.into(), file });
        copied
    }
}

/// A compressed or piped core has to be unpacked to be read out of order. Most of it is often zeros, which take no room.
fn copy_sparsely(content: &mut dyn Read, file: &mut File) -> io::Result<()> {
    let (mut chunk, zeros) = (Vec::with_capacity(CHUNK_BYTES), [0; CHUNK_BYTES]);
    loop {
        chunk.clear();
        let read = content.take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
        if chunk == zeros {
            file.seek(SeekFrom::Current(CHUNK_BYTES as i64))?;
        } else {
            file.write_all(&chunk)?;
        }
        if chunk.len() < CHUNK_BYTES {
            let end = file.stream_position()?;
            return file.set_len(end).and(read.map(drop));
        }
    }
}
