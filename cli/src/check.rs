//! `whyfail check`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use whyfail_core::bundle::Bundle;
use whyfail_core::{Catalogue, Report};
use whyfail_elf::System;
use whyfail_host::check::{Against, Checked, check};
use whyfail_host::setting_of_files;

use crate::args::{CheckArgs, Common, Format};
use crate::inputs::whole_text;
use crate::observer::StderrObserver;
use crate::status::Status;
use crate::{catalogue, output};

pub fn run(args: &CheckArgs, common: &Common) -> Result<Status> {
    let diagnoser = match args.against {
        Some(_) => catalogue::diagnoser(common)?,
        None => catalogue::diagnoser_in(setting_of_files(&args.paths), common)?,
    };
    output::prepare(common, args.paths.iter().chain(&args.against).map(PathBuf::as_path))?;
    let against = match &args.against {
        Some(against) => other_machine(&diagnoser.catalogue, against)?,
        None => Against::ThisMachine,
    };
    let Checked { report, has_faults, errors, .. } =
        check(&args.paths, against, &diagnoser, &StderrObserver::default());
    errors.iter().for_each(|error| output::complain(&format!("{error:#}")));
    let Some(mut report) = report else { return Ok(Status::Trouble) };
    if !args.tree {
        report.resolution = None;
    }
    output::write(&render(&report, common)?, common)?;
    // A fault that no rule took up must not pass for a clean result.
    let is_unexplained = has_faults && report.findings.is_empty() && common.ignore.is_empty();
    Ok(Status::of(errors.is_empty() && !is_unexplained, !report.findings.is_empty()))
}

fn other_machine(catalogue: &Catalogue, against: &Path) -> Result<Against> {
    let name = against.to_string_lossy();
    // A folder may well be named after the system that it is meant for.
    if !name.contains('/') && !against.is_file() {
        return Ok(Against::Other(System::named(catalogue, &name)?, Vec::new()));
    }
    let read = || Against::bundle(Bundle::parse(&whole_text(&name, File::open(against)?)?)?);
    read().with_context(|| format!("cannot check against {name}"))
}

fn render(report: &Report, common: &Common) -> Result<String> {
    Ok(match (common.format, &report.resolution) {
        (Format::Json | Format::Github, _) | (_, None) => output::render(report, common)?,
        (Format::Text, Some(tree)) => format!("{tree}\n{}", output::render(report, common)?),
        // An indented block has no fence that a file's name could close.
        (Format::Markdown, Some(tree)) => {
            tree.lines().flat_map(|line| ["    ", line, "\n"]).collect::<String>() + "\n" + &report.to_markdown()
        }
    })
}
