//! `whyfail check`.

mod matrix;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use whyfail_core::{Catalogue, Report};
use whyfail_elf::System;
use whyfail_host::check::{Against, Checked, Target, check, check_each};
use whyfail_host::{Disk, setting_of_files};

use crate::args::{CheckArgs, Common, Format};
use crate::named_text::{self, NamedText};
use crate::observer::StderrObserver;
use crate::status::Status;
use crate::{catalogue, output};

/// `./tags` names a file.
const TAGS: &str = "tags";

pub fn run(args: &CheckArgs, common: &Common) -> Result<Status> {
    let diagnoser = match args.against[..] {
        [] => catalogue::diagnoser_in(setting_of_files(&args.paths), common)?,
        _ => catalogue::diagnoser(common)?,
    };
    let descriptions = args.against.iter().map(|against| named_text::path_of(against));
    output::prepare(common, args.paths.iter().map(PathBuf::as_path).chain(descriptions))?;
    let (paths, observer) = (&args.paths, &StderrObserver::default());
    let machine = |against: &Path| other_machine(&diagnoser.catalogue, against);
    let target = |against: &PathBuf| {
        Ok(if against.as_os_str() == TAGS { Target::Tags } else { Target::Machine(machine(against)?.into()) })
    };
    let Checked { report, has_faults, errors, unchecked, matrix, .. } = match &args.against[..] {
        [] => check(paths, Against::ThisMachine, &diagnoser, observer),
        [one] if one.as_os_str() != TAGS => check(paths, machine(one)?, &diagnoser, observer),
        all => check_each(paths, all.iter().map(target).collect::<Result<_>>()?, &diagnoser, observer),
    };
    errors.iter().for_each(|error| output::complain(&format!("{error:#}")));
    let Some(mut report) = report else { return Ok(Status::Trouble) };
    if !args.tree {
        report.resolution = None;
    }
    let rendered = match &matrix {
        Some(matrix) => matrix::beside(matrix, &report, render(&report, common)?, common.format)?,
        None => render(&report, common)?,
    };
    output::write(&rendered, common)?;
    let unchecked = if args.strict { &unchecked[..] } else { &[] };
    unchecked.iter().for_each(|sentence| output::complain(&format!("--strict: {sentence}")));
    // A fault that no rule took up must not pass for a clean result.
    let is_unexplained = has_faults && report.findings.is_empty() && common.ignore.is_empty();
    Ok(Status::of(errors.is_empty() && unchecked.is_empty() && !is_unexplained, !report.findings.is_empty()))
}

fn other_machine(catalogue: &Catalogue, against: &Path) -> Result<Against> {
    let name = against.to_string_lossy();
    if !named_text::is_stdin(against) && !name.contains('/') && !against.is_file() {
        // A folder may well be named after the system that it is meant for.
        let named = System::named(catalogue, &name);
        if named.is_ok() || !against.is_dir() {
            return Ok(Against::Other(named?, Vec::new()));
        }
    }
    let machine = if !named_text::is_stdin(against) && against.is_dir() {
        System::from_sysroot(&Disk, against).map(|system| Against::Other(system, Vec::new()))
    } else {
        let NamedText { name, text } = named_text::read(against)?;
        Against::text(catalogue, &name, text)
    };
    machine.with_context(|| format!("cannot check against {name}"))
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
