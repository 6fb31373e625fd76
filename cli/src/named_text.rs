//! A text that an argument names: a file, or `-` for standard input.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use crate::inputs::{STDIN_NAME, STDIN_PATH, whole_text};

pub struct NamedText {
    /// What a report calls it.
    pub name: String,
    pub text: String,
}

pub fn is_stdin(argument: &Path) -> bool {
    argument == Path::new("-")
}

/// The file behind the argument, which the output must not replace.
pub fn path_of(argument: &Path) -> &Path {
    if is_stdin(argument) { Path::new(STDIN_PATH) } else { argument }
}

pub fn read(argument: &Path) -> Result<NamedText> {
    if is_stdin(argument) {
        return Ok(NamedText { name: STDIN_NAME.into(), text: whole_text(STDIN_NAME, io::stdin())? });
    }
    let name = argument.to_string_lossy().into_owned();
    let file = File::open(argument).with_context(|| format!("cannot read {name}"))?;
    Ok(NamedText { text: whole_text(&name, file)?, name })
}
