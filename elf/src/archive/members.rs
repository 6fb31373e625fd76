//! Streams the members of an archive, within limits. Nothing is left on disk.

use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use whyfail_core::cure::normalised_name;
use whyfail_unpack::{Limits, Node, tarball};
use zip::ZipArchive;

use super::container::{AR_MAGIC, Container};
use crate::format::ELF_MAGIC;
use crate::fs::{FileSystem, ReadSeek, read_metadata};
use crate::paths::{from_root, name_of};
use crate::python::{Requirement, WheelName, is_wheel_metadata};

/// For a wheel's native files together, or all of another archive. PyTorch's largest wheels hold about half.
pub const UNPACKED_GIB: u64 = 16;
pub const BUFFER_BYTES: usize = 32 << 10;
/// Enough to tell what a file is.
const HEAD_BYTES: u64 = 32;
/// As in Linux.
const MAX_PATH_BYTES: usize = 4096;
/// Most of a large wheel's members have these ends, and opening each would take longer than all else.
const NEVER_NATIVE: &[&str] = &[".py", ".pyi", ".pyc", ".h", ".hpp", ".cuh", ".c", ".cpp", ".json", ".txt", "/"];
const AR_HEADER_BYTES: usize = 60;

pub enum Member<'a> {
    /// A file that starts as ELF does.
    Elf {
        is_executable: bool,
        content: &'a mut dyn ReadSeek,
    },
    /// Any other file, with its first bytes and the rest of them.
    Other {
        is_executable: bool,
        head: Vec<u8>,
        rest: &'a mut dyn Read,
    },
    Link(PathBuf),
    HardLink(PathBuf),
}

/// It gets each member's path as it would be installed, starting with `/`.
pub type Visit<'v> = dyn FnMut(PathBuf, Member) -> Result<()> + 'v;

/// Visits the members, and returns the names of the packages that the archive depends on. A wheel's members that are
/// `known` already are passed over.
pub fn members(
    fs: &dyn FileSystem,
    archive: &Path,
    container: Container,
    known: &[PathBuf],
    visit: &mut Visit,
) -> Result<Vec<String>> {
    let input = BufReader::with_capacity(BUFFER_BYTES, fs.open(archive)?);
    let mut reader = Reader { fs, visit, budget: UNPACKED_GIB << 30 };
    match container {
        Container::Wheel => reader.wheel(&name_of(archive), input, known),
        Container::Deb => reader.deb(input),
        _ => reader.tar(input).map(|()| Vec::new()),
    }
}

struct Reader<'r, 'v> {
    fs: &'r dyn FileSystem,
    visit: &'r mut Visit<'v>,
    budget: u64,
}

impl Reader<'_, '_> {
    fn wheel(&mut self, name: &str, input: impl Read + Seek, known: &[PathBuf]) -> Result<Vec<String>> {
        let platforms = WheelName::parse(name).map(|name| name.platforms).unwrap_or_default();
        if let Some(platform) = platforms.iter().find(|tag| tag.starts_with("win") || tag.starts_with("macosx")) {
            bail!("it is a wheel for {platform}, which no Linux system installs");
        }
        let mut archive = ZipArchive::new(input)
            .map_err(|error| anyhow!("it is not a whole zip archive, as a wheel must be ({error}); fetch it again"))?;
        let may_be_native = |name: &[u8]| !NEVER_NATIVE.iter().any(|end| name.ends_with(end.as_bytes()));
        let wanted: Vec<bool> = archive.file_names_raw().map(may_be_native).collect();
        let mut requires = Vec::new();
        for index in (0..wanted.len()).filter(|&index| wanted[index]) {
            let mut member = archive.by_index(index).context("it is damaged; fetch it again")?;
            let Some(inner) = member.enclosed_name().filter(|_| member.is_file()) else { continue };
            let read = if is_wheel_metadata(&inner) {
                read_metadata(&mut member).map_err(Into::into).map(|metadata| {
                    let lines = metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist:"));
                    requires.extend(lines.map(|line| normalised_name(Requirement::name_in(line.trim_start()))));
                })
            } else if known.contains(&installed_path(&inner)) {
                continue;
            } else {
                self.file(installed_path(&inner), true, &mut member)
            };
            read.with_context(|| format!("its member {} cannot be unpacked", inner.display()))?;
        }
        Ok(requires)
    }

    /// A Debian package is an `ar` archive of two tarballs.
    fn deb(&mut self, mut input: BufReader<Box<dyn ReadSeek>>) -> Result<Vec<String>> {
        let mut magic = [0; AR_MAGIC.len()];
        ensure!(
            input.read_exact(&mut magic).is_ok() && magic == AR_MAGIC,
            "it is not a Debian package; fetch it again"
        );
        let (mut at, mut requires) = (magic.len() as u64, Vec::new());
        // dpkg allows a few members of other kinds before the data.
        for _ in 0..16 {
            let mut header = [0; AR_HEADER_BYTES];
            let is_read = input.seek(SeekFrom::Start(at)).and_then(|_| input.read_exact(&mut header)).is_ok();
            let size = String::from_utf8_lossy(&header[48..58]).trim().parse::<u64>();
            let Some(size) = size.ok().filter(|_| is_read) else { break };
            let part = input.by_ref().take(size);
            if header.starts_with(b"data.tar") {
                return self.tar(part).map(|()| requires);
            } else if header.starts_with(b"control.tar") {
                let read = tarball(part, limits(), &mut |path, node| match node {
                    Node::File { content, .. } if path.trim_start_matches("./") == "control" => {
                        read_metadata(content).map(|control| requires = dependencies(&control))
                    }
                    _ => Ok(()),
                });
                read.map_err(unreadable)?;
            }
            at += AR_HEADER_BYTES as u64 + size.next_multiple_of(2);
        }
        bail!("it is cut off or damaged, and holds no data.tar; fetch it again")
    }

    fn tar(&mut self, input: impl Read) -> Result<()> {
        let mut failure = None;
        let read = tarball(input, limits(), &mut |path, node| {
            let visited = match node {
                _ if path.len() > MAX_PATH_BYTES => Err(anyhow!("a member's path is over {MAX_PATH_BYTES} bytes long")),
                Node::File { is_executable, content, .. } => self
                    .file(from_root(path), is_executable, content)
                    .with_context(|| format!("its member {path} cannot be unpacked")),
                Node::Link(target) if target.len() <= MAX_PATH_BYTES => {
                    (self.visit)(from_root(path), Member::Link(target.into()))
                }
                Node::HardLink(target) => (self.visit)(from_root(path), Member::HardLink(from_root(target))),
                _ => Ok(()),
            };
            visited.map_err(|error| {
                failure = Some(error);
                ErrorKind::Other.into()
            })
        });
        read.map_err(|error| failure.unwrap_or_else(|| unreadable(error)))
    }

    fn file(&mut self, path: PathBuf, is_executable: bool, rest: &mut dyn Read) -> Result<()> {
        let mut head = Vec::new();
        rest.take(HEAD_BYTES).read_to_end(&mut head)?;
        if !head.starts_with(ELF_MAGIC) {
            return (self.visit)(path, Member::Other { is_executable, head, rest });
        }
        let mut content = self.fs.scratch();
        let whole = head.as_slice().chain(rest).take(self.budget + 1);
        let size = io::copy(&mut BufReader::with_capacity(1 << 18, whole), &mut content)?;
        let left = self.budget.checked_sub(size);
        self.budget = left.with_context(|| format!("the native files unpack to more than {UNPACKED_GIB} GiB"))?;
        content.rewind()?;
        (self.visit)(path, Member::Elf { is_executable, content: &mut *content })
    }
}

fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.bytes = UNPACKED_GIB << 30;
    limits
}

fn unreadable(error: io::Error) -> anyhow::Error {
    anyhow!("it cannot be unpacked ({error})")
}

/// What lies under a wheel's `NAME.data/platlib` or `purelib` is installed beside the rest.
pub fn installed_path(inner: &Path) -> PathBuf {
    let steps: Vec<_> = inner.iter().collect();
    match &steps[..] {
        [data, kind, rest @ ..]
            if data.to_string_lossy().ends_with(".data") && kind.to_string_lossy().ends_with("lib") =>
        {
            from_root(rest.iter().collect::<PathBuf>())
        }
        _ => from_root(inner),
    }
}

/// The packages that a control file depends on, with all their alternatives.
fn dependencies(control: &str) -> Vec<String> {
    let unfolded = control.replace("\n ", " ").replace("\n\t", " ");
    let fields =
        unfolded.lines().filter_map(|line| line.strip_prefix("Depends:").or(line.strip_prefix("Pre-Depends:")));
    let names =
        fields.flat_map(|field| field.split([',', '|'])).filter_map(|it| it.trim().split([' ', '(', ':']).next());
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}
