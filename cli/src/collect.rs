//! `whyfail collect`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use whyfail_core::bundle::{ProbeStatus, Section};
use whyfail_host::USUAL_TIME_LIMIT;
use whyfail_host::collect::Collector;

use crate::args::{CollectArgs, Common, Format};
use crate::observer::StderrObserver;
use crate::status::Status;
use crate::{catalogue, file, output, redact};

pub fn run(args: &CollectArgs, common: &Common) -> Result<Status> {
    if args.script {
        output::write(whyfail_core::bundle::SCRIPT, common)?;
        return Ok(Status::Clear);
    }
    let collector = Collector::new(&args.machine.machine(), &args.target, args.pid)?;
    if args.dry_run {
        let list: String = collector.sources().map(|(name, source)| format!("{name:14} {source}\n")).collect();
        output::print(&list)?;
        return Ok(Status::Clear);
    }
    let path = common.output.clone().or_else(|| io::stdout().is_terminal().then(new_file_name));
    path.as_deref().map_or(Ok(()), file::require_writable)?;
    output::prepare(common, args.target.iter().map(PathBuf::as_path))?;
    let (diagnoser, observer) = (catalogue::diagnoser(common)?, StderrObserver::default());
    let bundle = collector.collect(args.timeout.unwrap_or(USUAL_TIME_LIMIT), &observer);
    let unread = unread_sections(&bundle.sections);
    let plain = bundle.to_string();
    let (text, account) = if args.no_redact {
        (plain.clone(), String::new())
    } else {
        redact::bundle(&diagnoser.catalogue, &plain, &observer)?
    };

    // The report comes before the file, so that a full disk does not cost the diagnosis.
    let name = path.as_ref().map_or("bundle".into(), |path| path.to_string_lossy());
    output::report_to_stderr(&diagnoser.diagnose([(&*name, &*plain)]), common)?;
    match &path {
        Some(path) => file::write_whole(path, &text, if args.no_redact { file::PRIVATE } else { file::SHARED })?,
        None => output::print(&text).map(drop)?,
    }
    // Standard error holds nothing but the report when a program is to read it.
    if common.format == Format::Text {
        let host = text.lines().nth(1).and_then(|line| line.strip_prefix("host: ")).unwrap_or_default();
        let name = if path.is_some() { &*name } else { "the bundle" };
        output::complain(&account);
        output::complain(&format!("{unread}wrote {name}, where this machine is `{host}`; read it before you share it"));
    }
    Ok(Status::Clear)
}

/// The name holds no host's name, as it leaves the site with the file.
fn new_file_name() -> PathBuf {
    let stamp = Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string();
    let name =
        |copy: u32| if copy == 1 { format!("whyfail-{stamp}.txt") } else { format!("whyfail-{stamp}-{copy}.txt") };
    (1..).map(|copy| PathBuf::from(name(copy))).find(|path| !path.exists()).unwrap_or_default()
}

/// A line for each section that is there but could not be read.
fn unread_sections(sections: &[Section]) -> String {
    let line = |section: &Section| match section.outcome {
        ProbeStatus::Denied => Some(format!("not allowed to read {}; root may\n", section.source)),
        ProbeStatus::Stuck => Some(format!("gave up waiting for {}\n", section.source)),
        _ => None,
    };
    sections.iter().filter_map(line).collect()
}
