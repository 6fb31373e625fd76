//! Writes results and complaints.

use std::fs::Metadata;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use terminal_size::{Height, Width, terminal_size_of};
use whyfail_core::Report;
use whyfail_core::input::mask_controls;
use whyfail_core::report::github;

use crate::args::{Common, Format};
use crate::file;

/// For files and pipes; longer lines are hard to read on any terminal.
const USUAL_WIDTH: usize = 110;

pub fn width(common: &Common) -> usize {
    fitting(common.output.is_none().then(|| terminal_size_of(io::stdout())).flatten())
}

fn fitting(terminal: Option<(Width, Height)>) -> usize {
    terminal.map_or(USUAL_WIDTH, |(Width(columns), _)| usize::from(columns).min(USUAL_WIDTH + 30))
}

pub fn render(report: &Report, common: &Common) -> Result<String> {
    Ok(match common.format {
        Format::Text => report.to_terminal(width(common)),
        Format::Markdown => report.to_markdown(),
        Format::Github => report.to_github(),
        Format::Json => json(report)?,
    })
}

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// A terminal's text for a job's log, where it has no annotations and the runner must obey none of it.
pub fn for_github(text: &str) -> String {
    github::as_text(&anstream::adapter::strip_str(text).to_string())
}

pub fn report_to_stderr(report: &Report, common: &Common) -> Result<()> {
    let text = match common.format {
        Format::Text => report.to_terminal(fitting(terminal_size_of(io::stderr()))),
        // An annotation must start its line, and a command that crashed may not have ended its own.
        Format::Github => format!("\n{}", report.to_github()),
        _ => render(report, common)?,
    };
    // There is nowhere left to report a failure to write this.
    let _ = anstream::stderr().write_all(text.as_bytes());
    Ok(())
}

/// Fails before long work if the output could not be written, or would replace one of the inputs.
pub fn prepare<'p>(common: &Common, inputs: impl IntoIterator<Item = &'p Path>) -> Result<()> {
    let Some(output) = &common.output else { return Ok(()) };
    file::require_writable(output)?;
    let identity = |path: &Path| path.metadata().ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino()));
    let is_input =
        identity(output).is_some_and(|output| inputs.into_iter().any(|input| identity(input) == Some(output)));
    ensure!(!is_input, "{} is an input, and would be overwritten; write to another place", output.display());
    Ok(())
}

/// Colours reach only a terminal that wants them.
pub fn write(text: &str, common: &Common) -> Result<()> {
    if let Some(path) = &common.output {
        let plain = anstream::adapter::strip_str(text).to_string();
        return file::write_whole(path, &plain, file::SHARED);
    }
    print(text).map(drop)
}

/// False if the reader has closed the pipe, which is no error.
pub fn print(text: &str) -> Result<bool> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

pub fn complain(message: &str) {
    for line in message.lines() {
        // There is nowhere left to report a failure to write this.
        let _ = writeln!(io::stderr(), "whyfail: {}", github::inert(&mask_controls(line)));
    }
}
