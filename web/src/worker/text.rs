//! Reads any lines of a log, which stays with the browser.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::rc::Rc;

use web_sys::Blob;
use whyfail_core::input::decode;

use super::blob::{BlobFile, BlobWriter};
use super::line_index::LineIndex;

const EXCERPT_BUFFER_BYTES: usize = 128 << 10;
const SEARCH_BYTES: u64 = 4 << 20;

/// The viewer is given this much of one line.
const SHOWN_LINE_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct Text {
    pub blob: Blob,
    /// Where in the blob it starts.
    pub start: u64,
    pub index: Rc<LineIndex>,
}

impl Text {
    pub fn new(text: &str) -> Self {
        let (mut blob, mut index) = (BlobWriter::default(), LineIndex::default());
        blob.push(text.as_bytes());
        index.push(text.as_bytes());
        Self { blob: blob.finish(), start: 0, index: Rc::new(index) }
    }

    /// The text from `offset` on.
    pub fn open(&self, offset: u64) -> io::Result<impl BufRead + use<>> {
        let mut file = BlobFile::new(&self.blob);
        file.seek(SeekFrom::Start(self.start + offset))?;
        Ok(file.buffered(EXCERPT_BUFFER_BYTES).take(self.index.bytes() - offset))
    }

    /// Up to `count` lines from line `first`, as they were given.
    pub fn excerpt(&self, first: u64, count: usize) -> io::Result<Vec<String>> {
        let (mut lines, mut line, mut text) = (Vec::new(), Vec::new(), self.at_line(first)?);
        for number in (first..=self.index.lines()).take(count) {
            line.clear();
            let len = (&mut text).take(SHOWN_LINE_BYTES).read_until(b'\n', &mut line)?;
            let is_cut = len as u64 == SHOWN_LINE_BYTES && !line.ends_with(b"\n");
            lines.push(visible(decode(&line).trim_end_matches(['\n', '\r'])) + if is_cut { " …" } else { "" });
            if is_cut && number < self.index.lines() {
                text = self.at_line(number + 1)?;
            }
        }
        Ok(lines)
    }

    /// The first line from `first` on that holds `wanted`, in any case.
    pub fn find(&self, wanted: &str, first: u64) -> io::Result<Option<u64>> {
        let (wanted, mut text) = (wanted.to_ascii_lowercase(), self.at_line(first)?);
        let (mut window, mut line) = (Vec::new(), first);
        let newlines = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count() as u64;
        while (&mut text).take(SEARCH_BYTES).read_to_end(&mut window)? > 0 {
            window.make_ascii_lowercase();
            if let Some(at) = memchr::memmem::find(&window, wanted.as_bytes()) {
                return Ok(Some(line + newlines(&window[..at])));
            }
            // The end is kept, as the text may lie across two pieces.
            let passed = window.len().saturating_sub(wanted.len());
            line += newlines(&window[..passed]);
            window.drain(..passed);
        }
        Ok(None)
    }

    fn at_line(&self, line: u64) -> io::Result<impl BufRead + use<>> {
        let (offset, number) = self.index.before(line);
        let mut text = self.open(offset)?;
        (number..line).try_for_each(|_| text.skip_until(b'\n').map(drop))?;
        Ok(text)
    }
}

/// Without colour codes, and with a sign for each other control character.
fn visible(line: &str) -> String {
    let (mut shown, mut rest) = (String::new(), line);
    while let Some(c) = rest.chars().next() {
        let is_parameter = |c: char| c.is_ascii_digit() || c == ';';
        let code =
            rest.strip_prefix("\x1b[").and_then(|it| it.trim_start_matches(is_parameter).strip_prefix(['m', 'K']));
        rest = code.unwrap_or_else(|| {
            shown.push(match c {
                '\t' => c,
                '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(c),
                // These would reorder the text around them.
                '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
                _ => c,
            });
            &rest[c.len_utf8()..]
        });
    }
    shown
}
