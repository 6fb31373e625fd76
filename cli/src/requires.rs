//! `whyfail requires`.

use std::path::PathBuf;

use anyhow::Result;
use whyfail_elf::Requirements;
use whyfail_host::Disk;
use whyfail_host::check::wheels_or_itself;

use crate::args::{Common, Format};
use crate::status::Status;
use crate::{catalogue, output};

pub fn run(paths: &[PathBuf], common: &Common) -> Result<Status> {
    output::prepare(common, paths.iter().map(PathBuf::as_path))?;
    let paths: Vec<PathBuf> = paths.iter().flat_map(|path| wheels_or_itself(path)).collect();
    let sheet = Requirements::read(&Disk, &catalogue::load(common)?, &paths);
    sheet.errors.iter().for_each(|error| output::complain(error));
    if sheet.paths.is_empty() {
        return Ok(Status::Trouble);
    }
    let text = || sheet.to_text(common.lang(), output::width(common));
    let rendered = match common.format {
        Format::Json => output::json(&sheet)?,
        Format::Markdown => sheet.to_markdown(common.lang()),
        Format::Github => output::for_github(&text()),
        Format::Text => text(),
    };
    output::write(&rendered, common)?;
    Ok(Status::of(sheet.errors.is_empty(), false))
}
