//! `whyfail diff`.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use whyfail_core::bundle::Bundle;
use whyfail_core::diff::Comparison;

use crate::args::{Common, Format};
use crate::inputs::{STDIN_NAME, whole_text};
use crate::status::Status;
use crate::{catalogue, output};

pub fn run(paths: [&Path; 2], common: &Common) -> Result<Status> {
    output::prepare(common, paths)?;
    let (a, b) = (read(paths[0])?, read(paths[1])?);
    let comparison = Comparison::new(&catalogue::load(common)?, (&a.0, &a.1), (&b.0, &b.1), common.lang());
    let text = || comparison.to_terminal(output::width(common));
    let rendered = match common.format {
        Format::Text => text(),
        Format::Github => output::for_github(&text()),
        Format::Markdown => comparison.to_markdown(),
        Format::Json => serde_json::to_string_pretty(&comparison)? + "\n",
    };
    output::write(&rendered, common)?;
    Ok(Status::of(true, !comparison.differences.is_empty()))
}

fn read(path: &Path) -> Result<(String, Bundle)> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { STDIN_NAME.into() } else { path.to_string_lossy() };
    let text = match is_stdin {
        true => whole_text(&name, io::stdin())?,
        false => whole_text(&name, File::open(path).with_context(|| format!("cannot read {name}"))?)?,
    };
    let bundle = Bundle::parse(&text).with_context(|| format!("cannot compare {name}"))?;
    Ok((name.into_owned(), bundle))
}
