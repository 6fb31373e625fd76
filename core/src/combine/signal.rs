//! Every wording of a fatal signal as one kind of fact, completed from the lines around it.

use super::nearby::Nearby;
use crate::command::is_launcher;
use crate::facts::crash::{CrashDetail, CrashSite, Signal, SignalReport, StackSign, TypedCommand};
use crate::facts::{Fact, Facts};
use crate::library::base;

/// How far apart the lines of one crash report may be.
pub(super) const REPORT_LINES: u64 = 150;
const DETAIL_LINES: u64 = 30;

/// Linux's number, the name, and the first word of strsignal(3)'s and other texts.
const SIGNALS: &[(i64, &str, &[&str])] = &[
    (4, "SIGILL", &["illegal", "exc_bad_instruction"]),
    (5, "SIGTRAP", &["trace", "exc_breakpoint"]),
    (6, "SIGABRT", &["aborted", "abort"]),
    (7, "SIGBUS", &["bus"]),
    (9, "SIGKILL", &["killed"]),
    (11, "SIGSEGV", &["segmentation", "segfault", "exc_bad_access"]),
];

/// The `si_code` of a general protection fault, which has no address.
const SI_KERNEL: i64 = 0x80;

fn name(report: &SignalReport) -> Option<&'static str> {
    let word = report.signal.as_deref().and_then(|text| text.split([' ', '/']).next()).map(str::to_ascii_lowercase);
    let word = word.as_deref().unwrap_or_default();
    // Shells give 128 plus the signal's number, and Python minus it.
    let from_status = status(report).map(|status| if status < 0 { status.saturating_neg() } else { status - 128 });
    let number = word.parse().ok().or(from_status.filter(|_| word.is_empty()));
    let is = |&&(known, name, words): &&(i64, &str, &[&str])| {
        number == Some(known) || words.contains(&word) || name[3..].eq_ignore_ascii_case(word.trim_start_matches("sig"))
    };
    SIGNALS.iter().find(is).map(|&(_, name, _)| name)
}

fn status(report: &SignalReport) -> Option<i64> {
    report.status.as_deref()?.parse().ok()
}

/// The process that the report names, or else the first word of its command that is no assignment. A variable is no
/// name, and an exit status may only be passed on.
fn program(report: &SignalReport) -> Option<&str> {
    if let Some(process) = &report.process {
        return Some(process.as_str()).filter(|process| report.status.is_none() || !is_launcher(process));
    }
    let word = report
        .command
        .as_deref()
        .filter(|command| !is_launcher(command))?
        .split(' ')
        .find(|word| !word.contains('='))?;
    (!word.contains(['$', '(', '|']) && word != "valgrind").then_some(word.trim_matches(['\'', '"']))
}

/// Crash handlers print the address field whatever it holds. For a signal sent with kill(2), that is the sender's id.
fn fault_address(report: &SignalReport) -> Option<u64> {
    let has_address = report.code.is_none_or(|code| code > 0 && code != SI_KERNEL);
    report.address.filter(|&address| has_address && report.pid != Some(address as u32))
}

pub(super) fn signals(facts: &Facts) -> Vec<Fact> {
    let reports = Nearby::<SignalReport>::new(facts);
    let details = Nearby::<CrashDetail>::new(facts);
    let sites = Nearby::<CrashSite>::new(facts);
    let signs = Nearby::<StackSign>::new(facts);
    let commands = Nearby::<TypedCommand>::new(facts);
    let complete = |(report, fact): &(SignalReport, &Fact)| {
        let (signal, place) = (name(report)?, &fact.place);
        // Under a debugger, OpenSSL's test of the CPU looks like a crash.
        let is_probe = signs.within(8, place).any(|(sign, _)| sign.sign == "probe");
        if is_probe && signal == "SIGILL" && place.message().contains("received signal") {
            return None;
        }
        let is_same_crash = |other: &&SignalReport| {
            name(other) == Some(signal) && (report.pid.is_none() || other.pid.is_none() || report.pid == other.pid)
        };
        let others = reports.within(DETAIL_LINES, place).map(|(other, _)| other).filter(is_same_crash);
        let accounts: Vec<&SignalReport> = std::iter::once(report).chain(others).collect();
        let is_fault = signal != "SIGKILL";
        // A report that names the file has a site only where a binary has told what is at its address.
        let is_own = |site: &Fact| report.library.is_none() || site.place.is_same_line(place);
        let site = sites.within(REPORT_LINES, place).next().filter(|(_, site)| is_fault && is_own(site));
        let support = site.map(|(_, site)| site.support.clone()).unwrap_or_default();
        let site = site.map(|(site, _)| site);
        let detail = |lines| details.within(lines, place).map(|(detail, _)| detail).filter(|_| is_fault);
        let process = accounts.iter().find_map(|account| program(account));
        let process = process.or_else(|| detail(REPORT_LINES).find_map(|detail| detail.process.as_deref()));
        let process = process.or_else(|| commands.within(0, place).next().map(|(typed, _)| typed.program.as_str()));
        let signal = Signal {
            name: signal.into(),
            process: process.map(|name| if name.starts_with(['/', '.', '~']) { base(name) } else { name }.into()),
            pid: accounts.iter().find_map(|account| account.pid),
            library: site
                .and_then(|site| site.library.clone())
                .or_else(|| accounts.iter().find_map(|account| account.library.clone())),
            address: fault_address(report).or_else(|| detail(DETAIL_LINES).find_map(|detail| detail.address)),
            access: report.access.clone(),
            function: site.and_then(|site| site.function.clone()),
            callee: site.and_then(|site| site.callee.clone()),
            source: site.and_then(|site| site.source.clone()),
            status: accounts.iter().find_map(|account| status(account)),
            sp: report.sp,
        };
        Some(Fact { count: fact.count, support, ..Fact::new(signal, place.clone()) })
    };
    let mut found: Vec<Fact> = reports.all.iter().filter_map(complete).collect();
    // Several templates may describe one line.
    found.dedup_by(|later, kept| {
        later.place.is_same_line(&kept.place) && later.fields.iter().all(|field| kept.fields.contains(field))
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(signal: Option<&str>, status: Option<&str>) -> Option<&'static str> {
        name(&SignalReport {
            signal: signal.map(String::from),
            status: status.map(String::from),
            ..SignalReport::default()
        })
    }

    #[test]
    fn names_numbers_texts_and_statuses_meet() {
        for spelling in ["SIGSEGV", "SEGV", "11", "Segmentation fault", "EXC_BAD_ACCESS"] {
            assert_eq!(named(Some(spelling), None), Some("SIGSEGV"), "{spelling}");
        }
        assert_eq!(named(None, Some("139")), Some("SIGSEGV"));
        assert_eq!(named(None, Some("-9")), Some("SIGKILL"));
        assert_eq!((named(None, Some("11")), named(Some("SIGTERM"), None), named(None, None)), (None, None, None));
    }

    #[test]
    fn a_senders_id_is_no_address() {
        let report = SignalReport { address: Some(0x3e8_0000_04d2), pid: Some(1234), ..SignalReport::default() };
        assert_eq!(fault_address(&report), None);
        assert_eq!(fault_address(&SignalReport { pid: Some(7), ..report }), Some(0x3e8_0000_04d2));
    }
}
