//! Streams the files inside gzip, xz, zstd, lz4, bzip2, zip and tar, nested in any way. Nothing is written to disk.
//!
//! ```
//! let mut text = String::new();
//! let problems = whyfail_unpack::unpack("job.log", &b"plain"[..], Default::default(), &mut |file| {
//!     file.content.read_to_string(&mut text).map(drop)
//! });
//! assert!(problems.is_empty() && text == "plain");
//! ```

#![warn(missing_docs)]

mod budget;
mod tarball;
mod xz;
mod zip;
mod zstd;

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use budget::Budget;
pub use budget::Limits;
use tarball::BUFFER_BYTES;
pub use tarball::{Node, tarball};
use whyfail_core::input::{Abilities, Content, Handling, Packing, Provenance, decide};

/// A compressed file that is not read is still checked this far, since damage can make a log look like something else.
const UNREAD_BYTES_CHECKED: u64 = 64 << 20;

const FORMATS: &[Packing] =
    &[Packing::Gzip, Packing::Xz, Packing::Zstd, Packing::Bzip2, Packing::Zip, Packing::Tar, Packing::Lz4];

/// A file that is neither compressed nor an archive.
#[non_exhaustive]
pub struct File<'a> {
    /// The input's name, followed by `/` and the path within each archive.
    pub name: &'a str,
    /// As opposed to the input itself, compressed or not.
    pub is_in_archive: bool,
    /// The first 512 bytes of `content`.
    pub head: &'a [u8],
    /// The whole file.
    pub content: &'a mut dyn Read,
}

/// Something that could not be read. What came before it was.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The file, named as a [`File`] is.
    pub name: String,
    /// What is wrong with it; it continues a sentence that starts with the name.
    pub text: String,
    /// The same, for a front end that has words of its own.
    pub kind: ProblemKind,
}

/// Why something could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemKind {
    /// It is damaged or cut off.
    Damaged,
    /// It passes one of the [`Limits`].
    PastLimit,
    /// Reading failed, or its format is not supported.
    Unreadable,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.text)
    }
}

/// Reads one file. An error becomes a [`Problem`], and the other files are still read.
pub type Visit<'v> = dyn FnMut(File) -> io::Result<()> + 'v;

/// Hands `visit` each file in `input`, or the input itself. A file need not be read to its end.
pub fn unpack(name: &str, input: impl Read, limits: Limits, visit: &mut Visit) -> Vec<Problem> {
    let budget = Budget::new(limits);
    let mut walk = Walk { budget: &budget, visit, problems: Vec::new() };
    walk.open(name, &mut budget.packed(input), Within::default());
    walk.problems.extend(budget.passed().map(|text| Problem {
        name: name.to_owned(),
        text,
        kind: ProblemKind::PastLimit,
    }));
    walk.problems
}

#[derive(Clone, Copy, Default)]
struct Within {
    layers: u32,
    archive: bool,
}

struct Walk<'w, 'v> {
    budget: &'w Budget,
    visit: &'w mut Visit<'v>,
    problems: Vec<Problem>,
}

impl Walk<'_, '_> {
    fn open(&mut self, name: &str, input: &mut dyn Read, within: Within) {
        let mut head = Vec::new();
        let failure = input.take(Content::HEAD_BYTES as u64).read_to_end(&mut head).err();
        let mut abilities = Abilities::default();
        abilities.unpacks = FORMATS;
        let handling = decide(&head, Provenance::Named, abilities);
        // A reader that has failed is not asked again.
        let mut whole = head.as_slice().chain(input.take(if failure.is_some() { 0 } else { u64::MAX }));
        let outcome = match handling {
            _ if failure.is_some() && head.is_empty() => Ok(()),
            // A 7z file may hold the very log that is wanted, so it is reported wherever it lies.
            Handling::Refuse(refusal) if refusal.content == Content::Packed(Packing::SevenZip) => {
                Err(unsupported(&refusal.to_string()))
            }
            Handling::Refuse(refusal) if refusal.content == Content::CoreDump && !within.archive => {
                self.budget.allow_core_file();
                (self.visit)(File { name, is_in_archive: false, head: &head, content: &mut whole })
            }
            Handling::Unpack(format) => self.budget.enter(within.layers).and_then(|()| {
                let within = Within { layers: within.layers + 1, ..within };
                self.open_as(format, name, &mut BufReader::with_capacity(BUFFER_BYTES, whole), within)
            }),
            _ => (self.visit)(File { name, is_in_archive: within.archive, head: &head, content: &mut whole }),
        };
        let is_plain_input = within.layers == 0 && !matches!(handling, Handling::Unpack(_));
        if let Some(error) = failure.or(outcome.err()).filter(|_| self.budget.passed().is_none()) {
            let is_unreadable =
                error.raw_os_error().is_some() || is_plain_input || error.kind() == io::ErrorKind::Unsupported;
            let (kind, text) = if is_unreadable {
                (ProblemKind::Unreadable, format!("cannot be read: {error}"))
            } else {
                (ProblemKind::Damaged, format!("is damaged or cut off ({error}); the part before that was read"))
            };
            // An archive that ends inside a member fails twice.
            let is_known = |known: &Problem| {
                known.name.starts_with(name) && error.kind() == io::ErrorKind::UnexpectedEof && known.text == text
            };
            if !self.problems.last().is_some_and(is_known) {
                self.problems.push(Problem { name: name.to_owned(), text, kind });
            }
        }
    }

    fn open_as(&mut self, format: Packing, name: &str, input: &mut dyn BufRead, within: Within) -> io::Result<()> {
        let budget = self.budget;
        let mut member = |path: &str, content: &mut dyn Read| {
            budget.count_member()?;
            let path = path.trim_start_matches("./").trim_start_matches('/');
            self.open(&format!("{name}/{path}"), content, Within { archive: true, ..within });
            budget.check()
        };
        let decoder = match format {
            Packing::Tar => {
                return tarball::nodes(input, budget, &mut |path, node| match node {
                    Node::File { content, .. } => member(path, content),
                    _ => Ok(()),
                });
            }
            Packing::Zip => return zip::members(input, budget, &mut member),
            _ => tarball::decoder(format, input).expect("`decide` chooses among FORMATS"),
        };
        let (mut content, known) = (budget.unpacked(decoder), self.problems.len());
        self.open(name, &mut content, within);
        if self.problems.len() == known {
            io::copy(&mut content.take(UNREAD_BYTES_CHECKED), &mut io::sink())?;
        }
        Ok(())
    }
}

type Member<'m> = dyn FnMut(&str, &mut dyn Read) -> io::Result<()> + 'm;

fn unsupported(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, reason)
}

fn window_too_large(program: &str, max_mib: u64) -> io::Error {
    unsupported(&format!("it needs a window of over {max_mib} MiB; unpack it with {program} and pipe the text in"))
}
