//! `whyfail run`.

use anyhow::{Context, Result, ensure};
use whyfail_core::bundle::Bundle;
use whyfail_core::cure::Setting;
use whyfail_core::report::{EndingKind, LimitKind, Report};
use whyfail_host::Diagnoser;
use whyfail_host::hang::Waits;
use whyfail_host::run::{HangWatch, Run, Tracing, execute_watched, name_sections, relay_for_daemons, short_crash};

use crate::args::{Common, Format, RunArgs};
use crate::observer::StderrObserver;
use crate::{catalogue, file, hang, output, redact};

const GAPS_SHOWN: usize = 3;
/// What a report calls the evidence of a run that is not saved as a bundle.
pub const UNSAVED: &str = "run";

/// A failed run's report, and what it was made from.
pub struct Diagnosed {
    pub report: Report,
    pub diagnoser: Diagnoser,
    pub bundle: Bundle,
}

/// Returns the command's exit status.
pub fn run(args: &RunArgs, common: &Common) -> Result<u8> {
    if args.relay {
        relay_for_daemons();
        return Ok(0);
    }
    check_options(common)?;
    args.bundle.iter().try_for_each(|path| file::require_writable(path))?;
    let [bundle, report] = [&args.bundle, &common.output].map(|path| std::path::absolute(path.as_ref()?).ok());
    ensure!(bundle.is_none() || bundle != report, "--bundle and -o name the same file");

    let tracing = if args.no_trace { Tracing::Off } else { Tracing::On };
    let tell = |waits: &Waits, is_first: bool| {
        tell_of_silence(waits, is_first, args, common).unwrap_or_else(|error| {
            output::complain(&format!("{error:#}"));
            true
        })
    };
    let watch = args.hang_after.map(|after| HangWatch::new(after, &tell));
    let run = execute_watched(&args.command, tracing, watch, &StderrObserver::default())
        .context("cannot start the command")?;
    let (code, interrupt) = (run.exit_code(), run.interrupt());
    let fell_back = || run.may_have_fallen_back() && catalogue::diagnoser(common).is_ok_and(|it| run.fell_back(&it));
    if (run.has_failed() || fell_back())
        && let Err(error) = diagnose_and_keep(run, args, common)
    {
        output::complain(&format!("{error:#}"));
    }
    if let Some(interrupt) = interrupt {
        interrupt.pass_on();
    }
    Ok(code as u8)
}

/// Reports on a command that has gone silent, and returns whether it hangs. That it is busy is said only once.
fn tell_of_silence(waits: &Waits, is_first: bool, args: &RunArgs, common: &Common) -> Result<bool> {
    let report = hang::diagnose(waits, whyfail_host::setting(&args.command, None), common)?;
    let hangs = !report.findings.is_empty();
    if !hangs && !is_first {
        return Ok(false);
    }
    match common.output {
        Some(_) => output::write(&output::render(&report, common)?, common)?,
        None => output::report_to_stderr(&report, common)?,
    }
    if is_for_a_person(common) {
        hang::tell_gaps(waits, &report);
        let place = common.output.as_ref().map(|path| format!("; see {}", path.display())).unwrap_or_default();
        output::complain(&format!("the command has gone silent, and is left running{place}"));
    }
    Ok(hangs)
}

/// A mistake in the options must not wait for the end of a long job.
pub fn check_options(common: &Common) -> Result<()> {
    // A healthy run should not pay for the catalogue.
    if !common.rules.is_empty() || !common.ignore.is_empty() || common.catalogue.is_some() {
        catalogue::diagnoser(common)?;
    }
    common.output.iter().try_for_each(|path| file::require_writable(path))
}

fn diagnose_and_keep(run: Run, args: &RunArgs, common: &Common) -> Result<()> {
    let setting = whyfail_host::setting(&args.command, run.python());
    let source = args.bundle.as_ref().map_or(UNSAVED.into(), |path| path.to_string_lossy());
    let diagnosed = diagnose(run, setting, &source, common)?;
    let Some((Diagnosed { diagnoser, bundle, .. }, path)) = diagnosed.zip(args.bundle.as_ref()) else { return Ok(()) };
    let (plain, observer) = (bundle.to_string(), StderrObserver::default());
    if args.no_redact {
        file::write_whole(path, &plain, file::PRIVATE)?;
    } else {
        let (redacted, _account) = redact::bundle(&diagnoser.catalogue, &plain, &observer)?;
        file::write_whole(path, &redacted, file::SHARED)?;
    }
    if is_for_a_person(common) {
        output::complain(&format!("wrote {}; read it before you share it", path.display()));
    }
    Ok(())
}

/// Whether standard error is free for remarks, as no program reads a report from it.
fn is_for_a_person(common: &Common) -> bool {
    common.format == Format::Text || common.output.is_some()
}

/// Gathers the evidence of a failed run, and prints its report, in which the evidence is called `source`.
pub fn diagnose(run: Run, setting: Setting, source: &str, common: &Common) -> Result<Option<Diagnosed>> {
    let mut remarks = Vec::from_iter(run.start_error());
    let is_unknown_program = run.is_unknown_program();
    if let Some(crash) = run.first_crash().filter(|_| common.format == Format::Text && common.output.is_none()) {
        remarks.push(short_crash(crash));
    }

    let (name, code) = (run.name(), run.exit_code());
    let gaps: Vec<String> = run.tracing_gaps().take(GAPS_SHOWN).map(str::to_owned).collect();
    let caveat = run.tracing_caveat();
    let diagnoser = catalogue::diagnoser_in(setting, common)?;
    let bundle = run.into_bundle(&diagnoser, &StderrObserver::default());
    // Only now: where the output went to a file, these would have been read back as the command's own.
    remarks.iter().for_each(|remark| output::complain(remark));
    let plain = bundle.to_string();
    let mut report = diagnoser.diagnose([(source, &*plain)]);
    // A mistyped name needs no report, unlike that of a tool which can be installed.
    if is_unknown_program && report.findings.iter().flat_map(|it| &it.fixes).all(|fix| fix.changes.is_empty()) {
        return Ok(None);
    }
    if source == UNSAVED && common.format == Format::Text {
        name_sections(&mut report, &plain);
    }

    match &common.output {
        Some(_) => {
            // The run may not be repeatable, so neither the report nor the bundle is given up.
            if let Err(error) = output::write(&output::render(&report, common)?, common) {
                output::complain(&format!("{error:#}; here is the report instead"));
                output::report_to_stderr(&report, common)?;
            }
        }
        None if common.format == Format::Text && report.findings.is_empty() => {
            let exception = report.ending.as_ref().filter(|ending| ending.kind == EndingKind::Exception);
            let how = exception.map(|ending| format!(", ending with {}", ending.text)).unwrap_or_default();
            output::complain(&format!("{name} failed with status {code}{how}; no known cause was found"));
            if report.limits.iter().any(|limit| limit.kind == LimitKind::SectionCut) {
                output::complain("its output or a log was too long, so only a part of it was read");
            }
        }
        None => output::report_to_stderr(&report, common)?,
    }
    if is_for_a_person(common) {
        gaps.iter().for_each(|gap| output::complain(&format!("not traced, so less is known: {gap}")));
        if let Some(caveat) = caveat {
            output::complain(caveat);
        }
    }
    Ok(Some(Diagnosed { report, diagnoser, bundle }))
}
