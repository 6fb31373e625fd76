//! `whyfail hang`, and the same for `run --hang-after`.

use anyhow::Result;
use whyfail_core::Report;
use whyfail_core::cure::Setting;
use whyfail_host::hang::{Waits, watch};
use whyfail_host::run::name_sections;

use crate::args::{Common, Format, HangArgs};
use crate::status::Status;
use crate::{catalogue, output};

pub fn run(args: &HangArgs, common: &Common) -> Result<Status> {
    output::prepare(common, [])?;
    let waits = watch(&args.pids)?;
    let report = diagnose(&waits, whyfail_host::setting(&[], None), common)?;
    output::write(&output::render(&report, common)?, common)?;
    tell_gaps(&waits, &report);
    output::complain(&waits.missing.join("\n"));
    Ok(Status::of(waits.missing.is_empty(), !report.findings.is_empty()))
}

pub fn diagnose(waits: &Waits, setting: Setting, common: &Common) -> Result<Report> {
    let text = waits.bundle().to_string();
    let mut report = waits.report(&text, &catalogue::diagnoser_in(setting, common)?);
    if common.format == Format::Text {
        name_sections(&mut report, &text);
    }
    Ok(report)
}

/// A report without findings says this itself.
pub fn tell_gaps(waits: &Waits, report: &Report) {
    if !report.findings.is_empty() {
        output::complain(&waits.gaps(report.lang).join("\n"));
    }
}
