//! The answers that monitoring systems expect. Their exit statuses differ: 2 means critical to Nagios,
//! and unknown to node-problem-detector.

use anyhow::Result;
use jiff::Timestamp;
use whyfail_host::health::{Health, Severity};

use crate::args::Monitor;
use crate::output;

/// node-problem-detector cuts a longer message, even inside a character.
const NPD_BYTES: usize = 80;

/// The exit status for a check that could not be made.
pub fn unknown_status(monitor: Monitor) -> u8 {
    if monitor == Monitor::Nagios { 3 } else { 2 }
}

/// Ends the program over a wrong command line. To Nagios, clap's usual status would mean that the node is broken.
pub fn refuse_arguments(error: clap::Error) -> ! {
    let is_nagios = std::env::args_os().any(|word| word == "nagios" || word == "--format=nagios");
    if !is_nagios || !error.use_stderr() {
        error.exit();
    }
    let first_line = error.to_string().lines().next().unwrap_or_default().to_owned();
    let (text, status) = answer(Monitor::Nagios, &Err(anyhow::Error::msg(first_line)));
    let _ = output::print(&text);
    std::process::exit(status.into())
}

/// The text and the exit status.
pub fn answer(monitor: Monitor, health: &Result<Health>) -> (String, u8) {
    let worst = health.as_ref().ok().filter(|health| !health.is_unknown()).map(|health| health.severities.first());
    let summary = || {
        let text = health.as_ref().map_or_else(|error| format!("{error:#}"), summarise);
        // Nagios reads performance data after a bar.
        text.replace(char::is_control, " ").replace('|', "/")
    };
    match monitor {
        Monitor::Nagios => {
            let (word, status) = match worst {
                Some(None) => ("OK", 0),
                Some(Some(Severity::Critical)) => ("CRITICAL", 2),
                Some(Some(_)) => ("WARNING", 1),
                None => ("UNKNOWN", unknown_status(monitor)),
            };
            let counts = health.as_ref().map(|health| {
                let [critical, warning] = [Severity::Critical, Severity::Warning].map(|it| health.count(it));
                format!(" | critical={critical};;0;0 warning={warning};0;;0")
            });
            (format!("WHYFAIL {word}: {}{}\n", summary(), counts.unwrap_or_default()), status)
        }
        Monitor::Npd => {
            let summary = summary();
            let status = worst.map_or(unknown_status(monitor), |worst| u8::from(worst == Some(&Severity::Critical)));
            (format!("{}\n", &summary[..summary.floor_char_boundary(NPD_BYTES)]), status)
        }
        Monitor::Prometheus => {
            if worst.is_none() {
                output::complain(&summary());
            }
            (metrics(health.as_ref().ok()), if worst.is_some() { 0 } else { unknown_status(monitor) })
        }
    }
}

fn summarise(health: &Health) -> String {
    match &health.report.findings[..] {
        [] if health.is_unknown() => health.unread.join("; "),
        [] => match health.missing_tool {
            Some(tool) => format!("no current fault found in the logs, but there is no {tool}"),
            None => "no current fault found".into(),
        },
        [only] => format!("{}: {}", only.id, only.title),
        [first, others @ ..] => format!("{}: {} (and {} more)", first.id, first.title, others.len()),
    }
}

/// A check that failed still writes a file, so that the last good one does not stand for ever.
fn metrics(health: Option<&Health>) -> String {
    let (mut counts, mut findings, mut probes) = (Vec::new(), Vec::new(), Vec::new());
    if let Some(health) = health {
        let word = |severity| if severity == Severity::Critical { "critical" } else { "warning" };
        for severity in [Severity::Critical, Severity::Warning] {
            counts.push(format!("{{severity=\"{}\"}} {}", word(severity), health.count(severity)));
        }
        for (finding, &severity) in health.report.findings.iter().zip(&health.severities) {
            // A site rule's id is the name of a folder.
            let id = finding.id.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            let blame = format!("{:?}", finding.blame).to_lowercase();
            findings.push(format!("{{id=\"{id}\",severity=\"{}\",blame=\"{blame}\"}} 1", word(severity)));
        }
        probes
            .extend(["kernel", "gpu"].map(|name| format!("{{probe=\"{name}\"}} {}", u8::from(health.can_read(name)))));
    }
    let families = [
        (
            "check_success",
            "Whether the check could be made.",
            vec![format!(" {}", u8::from(health.is_some_and(|health| !health.is_unknown())))],
        ),
        ("check_timestamp_seconds", "When the check ran.", vec![format!(" {}", Timestamp::now().as_second())]),
        ("probe_success", "Whether the kernel's log, or the GPUs' state, could be read.", probes),
        ("findings", "The number of current faults of this node.", counts),
        ("finding", "A current fault of this node.", findings),
    ];
    let family = |(name, help, samples): (&str, &str, Vec<String>)| {
        let samples: String = samples.iter().map(|sample| format!("whyfail_{name}{sample}\n")).collect();
        format!("# HELP whyfail_{name} {help}\n# TYPE whyfail_{name} gauge\n{samples}")
    };
    families.map(family).concat()
}
