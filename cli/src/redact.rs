//! `whyfail redact`, and the redaction of bundles.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tempfile::SpooledTempFile;
use whyfail_core::{Catalogue, Detail, Redactor};
use whyfail_host::with_redactor;

use crate::args::Common;
use crate::inputs::{STDIN_NAME, STDIN_PATH, text_in_pieces};
use crate::named_text::is_stdin;
use crate::observer::StderrObserver;
use crate::status::Status;
use crate::{catalogue, file, output};

/// How much of a pipe is read before any is written, and how much of that stays in memory.
const LOOKAHEAD_MIB: usize = 256;
const IN_MEMORY_BYTES: usize = 8 << 20;

/// Takes a piece of the redacted text. False if no more is wanted.
type Sink<'s> = dyn FnMut(&str) -> Result<bool> + 's;

pub fn run(file: Option<&Path>, common: &Common) -> Result<Status> {
    let named = file.filter(|file| !is_stdin(file));
    output::prepare(common, [named.unwrap_or(STDIN_PATH.as_ref())])?;
    let name = named.map_or(STDIN_NAME.into(), Path::to_string_lossy);
    let input = match named {
        Some(file) => File::open(file),
        None if io::stdin().is_terminal() && file.is_none() => bail!("name a file to redact, or pipe the text in"),
        None => io::stdin().as_fd().try_clone_to_owned().map(File::from),
    };
    let input = input.with_context(|| format!("cannot read {name}"))?;
    let account = with_redactor(&catalogue::load(common)?, &StderrObserver::default(), |redactor| {
        let redact = if input.metadata()?.is_file() { from_file } else { from_pipe };
        match &common.output {
            Some(path) => file::write_with(path, file::SHARED, |out| {
                let failed = || format!("cannot write {}", path.display());
                let mut out = anstream::StripStream::new(out);
                redact(&name, &input, redactor, &mut |text| {
                    out.write_all(text.as_bytes()).map(|()| true).with_context(failed)
                })
            })?,
            None => redact(&name, &input, redactor, &mut output::print)?,
        }
        Ok(account(redactor))
    })?;
    output::complain(&format!(
        "{account}\npatterns miss some names in prose, and a short secret with no label; \
         read the text before you share it"
    ));
    Ok(Status::Clear)
}

/// The redacted bundle, and what was replaced in it.
pub fn bundle(catalogue: &Catalogue, text: &str, observer: &StderrObserver) -> Result<(String, String)> {
    with_redactor(catalogue, observer, |redactor| Ok((redactor.redact(text), account(redactor))))
}

/// A name may be revealed by the last line, so the file is read twice.
fn from_file(name: &str, mut input: &File, redactor: &mut Redactor, sink: &mut Sink) -> Result<()> {
    let (start, mut notes) = (input.stream_position()?, SpooledTempFile::new(IN_MEMORY_BYTES));
    let mut has_room = true;
    text_in_pieces(name, input, |text| {
        let noted = redactor.learn_noting(text);
        // The notes only save time, so the work goes on if there is no room for them.
        has_room = has_room && write_record(&mut notes, &noted).is_ok();
        Ok(true)
    })?;
    // What a log gains in the meantime is left out.
    let len = input.stream_position()? - start;
    input.seek(io::SeekFrom::Start(start))?;
    notes.rewind()?;
    text_in_pieces(name, input.take(len), |text| {
        let noted = if has_room { read_record(&mut notes)? } else { None };
        sink(&redactor.redact_noted(text, &noted.unwrap_or_default()))
    })
}

/// A pipe can be read only once, so its start is kept in a file that has no name.
fn from_pipe(name: &str, input: &File, redactor: &mut Redactor, sink: &mut Sink) -> Result<()> {
    let (mut kept, mut len) = (Some(SpooledTempFile::new(IN_MEMORY_BYTES)), 0);
    text_in_pieces(name, input, |text| {
        let Some(file) = &mut kept else { return sink(&redactor.redact(text)) };
        write_record(file, text.as_bytes())
            .and_then(|()| write_record(file, &redactor.learn_noting(text)))
            .context("cannot keep the text in a temporary file; set TMPDIR, or name a file")?;
        len += text.len();
        let Some(full) = kept.take_if(|_| len > LOOKAHEAD_MIB << 20) else { return Ok(true) };
        output::complain(&format!(
            "{name} is over {LOOKAHEAD_MIB} MiB, so a name that only a later line reveals stays in the lines before it; \
             redact a file to avoid that"
        ));
        replay(full, redactor, sink)
    })?;
    kept.map_or(Ok(()), |kept| replay(kept, redactor, sink).map(drop))
}

fn replay(mut kept: SpooledTempFile, redactor: &mut Redactor, sink: &mut Sink) -> Result<bool> {
    kept.rewind()?;
    while let (Some(text), Some(notes)) = (read_record(&mut kept)?, read_record(&mut kept)?) {
        if !sink(&redactor.redact_noted(str::from_utf8(&text)?, &notes))? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn write_record(file: &mut SpooledTempFile, bytes: &[u8]) -> io::Result<()> {
    file.write_all(&bytes.len().to_ne_bytes())?;
    file.write_all(bytes)
}

/// None after the last.
fn read_record(file: &mut SpooledTempFile) -> io::Result<Option<Vec<u8>>> {
    let mut len = 0_usize.to_ne_bytes();
    match file.read_exact(&mut len) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        read => read?,
    }
    let mut bytes = vec![0; usize::from_ne_bytes(len)];
    file.read_exact(&mut bytes).map(|()| Some(bytes))
}

/// Such as `replaced secrets (2), hosts (40)`.
fn account(redactor: &Redactor) -> String {
    let kind = |detail: &Detail| match detail {
        Detail::Secret => "secrets",
        Detail::Email => "e-mail addresses",
        Detail::Uuid => "UUIDs",
        Detail::Mac => "MAC addresses",
        Detail::Address => "IP addresses",
        Detail::Serial => "serial numbers",
        Detail::Host => "hosts",
        Detail::Domain => "domains",
        Detail::User => "users",
        _ => "other words",
    };
    let counts: Vec<String> =
        redactor.totals().iter().map(|(detail, count)| format!("{} ({count})", kind(detail))).collect();
    if counts.is_empty() { "found nothing to replace".to_owned() } else { format!("replaced {}", counts.join(", ")) }
}
