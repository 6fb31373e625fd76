//! `whyfail diff`.

use std::path::Path;

use anyhow::{Context, Result};
use whyfail_core::bundle::Bundle;
use whyfail_core::diff::Comparison;

use crate::args::{Common, Format};
use crate::named_text::{self, NamedText};
use crate::status::Status;
use crate::{catalogue, output};

pub fn run(paths: [&Path; 2], common: &Common) -> Result<Status> {
    output::prepare(common, paths.map(named_text::path_of))?;
    let (a, b) = (read(paths[0])?, read(paths[1])?);
    let comparison = Comparison::new(&catalogue::load(common)?, (&a.0, &a.1), (&b.0, &b.1), common.lang());
    let text = || comparison.to_terminal(output::width(common));
    let rendered = match common.format {
        Format::Text => text(),
        Format::Github => output::for_github(&text()),
        Format::Markdown => comparison.to_markdown(),
        Format::Json => output::json(&comparison)?,
    };
    output::write(&rendered, common)?;
    Ok(Status::of(true, !comparison.differences.is_empty()))
}

fn read(path: &Path) -> Result<(String, Bundle)> {
    let NamedText { name, text } = named_text::read(path)?;
    let bundle = Bundle::parse(&text).with_context(|| format!("cannot compare {name}"))?;
    Ok((name, bundle))
}
