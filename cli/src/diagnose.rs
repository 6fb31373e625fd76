//! Diagnoses the inputs.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use whyfail_core::Report;
use whyfail_core::input::Provenance;
use whyfail_core::report::LimitKind;
use whyfail_host::{Diagnoser, find_program};

use crate::args::{Args, Common, Format, Inputs};
use crate::inputs::Read;
use crate::status::Status;
use crate::{catalogue, inputs, output};

pub fn report(inputs: &Inputs, common: &Common) -> Result<Status> {
    if inputs.paths.is_empty() && io::stdin().is_terminal() {
        output::write(&Args::with_help().render_help().ansi().to_string(), common)?;
        return Ok(Status::Trouble);
    }
    let Diagnoser { catalogue, options, .. } = catalogue::diagnoser(common)?;
    let Read { analysis, is_complete, is_empty, .. } = inputs::read(&catalogue, inputs, common)?;
    let is_command = |word: &PathBuf| !word.exists() && find_program(word.as_os_str()).is_some();
    if inputs.paths.first().is_some_and(is_command) {
        output::complain("to run a command and diagnose it, type `whyfail run -- COMMAND`");
    }
    if is_empty && is_complete {
        output::complain("found no log to read");
    }
    // Without any input, "nothing was found" would mislead a person. JSON is still written, since a program that reads
    // it also sees the exit status.
    if is_empty && common.format != Format::Json {
        return Ok(Status::Trouble);
    }
    let diagnosis = analysis.finish();
    let report = diagnosis.report(&options);
    // The process ends here, and freeing a cluster's facts one by one takes a while.
    std::mem::forget(diagnosis);
    output::write(&output::render(&report, common)?, common)?;
    if report.findings.is_empty()
        && let Some(hint) = inputs.paths.iter().find_map(|path| hint_if_no_log(path))
    {
        output::complain(&hint);
    }
    let is_undamaged = complain_of_damage(&report);
    Ok(Status::of(is_complete && is_undamaged && !is_empty, !report.findings.is_empty()))
}

/// A named file is read whatever its name, so "no known cause" could be taken for a verdict on a wheel or a script.
fn hint_if_no_log(path: &Path) -> Option<String> {
    let name = path.to_string_lossy();
    let advice = match path.extension().and_then(|ending| ending.to_str()) {
        Some("whl" | "deb") => "a package, not a log; to see whether it will load, type `whyfail check FILE`",
        Some("py" | "js" | "sh" | "pl" | "rb") => {
            "a script, not a log; to run it and diagnose it, type `whyfail run -- COMMAND`"
        }
        _ if Provenance::Found(&name).is_skipped_by_name() => {
            "source code or data, not a log; to diagnose the command that fails, type `whyfail run -- COMMAND`"
        }
        _ => return None,
    };
    path.is_file().then(|| format!("{name} is {advice}"))
}

/// Reports the inputs that were damaged, and returns true if none was.
pub fn complain_of_damage(report: &Report) -> bool {
    let damage: Vec<_> = report.limits.iter().filter(|limit| limit.kind.is_damage()).collect();
    // What could not be read was complained of while reading.
    damage
        .iter()
        .filter(|limit| limit.kind != LimitKind::Unread)
        .for_each(|limit| output::complain(&format!("{}: {}", limit.source, limit.text)));
    damage.is_empty()
}

pub fn stacks(inputs: &Inputs, common: &Common) -> Result<Status> {
    let catalogue = catalogue::load(common)?;
    let Read { stacks, is_complete, .. } = inputs::read(&catalogue, inputs, common)?;
    ensure!(!stacks.is_empty() || !is_complete, "--stacks needs a core file");
    output::write(&stacks, common)?;
    Ok(Status::of(is_complete, false))
}

pub fn summarise(inputs: &Inputs, host: Option<&str>, common: &Common) -> Result<Status> {
    let is_name = |host: &str| host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(host.is_none_or(is_name), "a host's name has only letters, digits and `-_.`");
    let catalogue = catalogue::load(common)?;
    let Read { analysis, is_complete, .. } = inputs::read(&catalogue, inputs, common)?;
    output::write(&analysis.summarise(host), common)?;
    Ok(Status::of(is_complete, false))
}

pub fn list_facts(inputs: &Inputs, common: &Common) -> Result<Status> {
    let catalogue = catalogue::load(common)?;
    let Read { analysis, is_complete, .. } = inputs::read(&catalogue, inputs, common)?;
    output::write(&analysis.finish().list_facts().iter().map(|fact| format!("{fact}\n")).collect::<String>(), common)?;
    Ok(Status::of(is_complete, false))
}
