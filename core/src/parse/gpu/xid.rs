//! The kernel's Xid and SXid lines.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till};
use nom::character::complete::{char, space0, u32};
use nom::combinator::{opt, rest};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use crate::facts::Fact;
use crate::facts::gpu::{SXid, Xid};
use crate::parse::LineParser;
use crate::pci::pci_address;
use crate::segment::Cursor;

pub(in crate::parse) const PARSER: LineParser = LineParser { tool: "", anchors: &["Xid (PCI", "Xid (0"], parse };

fn parse(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    let opens_an_event = |&at: &usize| message[at..].starts_with("Xid (") || message[at..].starts_with("Xid(");
    let starts: Vec<usize> = message.match_indices("Xid").map(|(at, _)| at).filter(opens_an_event).collect();
    // A log that was flattened onto one line holds many events, each of which ends where the next starts.
    let ends = starts.iter().copied().skip(1).chain([message.len()]);
    let event_at = |(start, end): (usize, usize)| {
        let (after, (pci, code)) = head(&message[start..end]).ok()?;
        let is_switch = message[..start].ends_with('S');
        let underlined = &message[start - usize::from(is_switch)..end - after.len()];
        Some(if is_switch {
            line.fact_at(underlined, switch_event(code, pci, after))
        } else {
            line.fact_at(underlined, gpu_event(code, pci, after))
        })
    };
    starts.iter().copied().zip(ends).filter_map(event_at).collect()
}

/// `Xid (PCI:0000:3b:00 GPU-I:05): 94`. Old drivers omit `PCI:`, and people blank out the address.
fn head(input: &str) -> IResult<&str, (Option<String>, u32)> {
    let device = delimited((char('('), opt(tag("PCI:"))), opt(pci_address), (take_till(|c| c == ')'), char(')')));
    (preceded((tag("Xid"), space0), device), preceded((char(':'), space0), u32)).parse(input)
}

fn field<'a>(name: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = nom::error::Error<&'a str>> {
    preceded((char(','), space0, tag(name)), take_till(|c| c == ','))
}

fn gpu_event(code: u32, pci: Option<String>, tail: &str) -> Xid {
    let (tail, (pid, process)) = (opt(field("pid=")), opt(field("name="))).parse(tail).unwrap_or((tail, (None, None)));
    Xid {
        code,
        pci,
        pid: pid.and_then(|pid| pid.parse().ok()),
        process: process.filter(|name| !name.is_empty() && !name.contains("unknown>")).map(String::from),
        detail: detail(tail),
        ..Xid::default()
    }
}

fn switch_event(code: u32, pci: Option<String>, tail: &str) -> SXid {
    let Ok((_, (severity, port, text))) = verdict(tail) else {
        // The lines that follow a verdict hold only register dumps.
        let text = detail(tail).filter(|text| !text.starts_with("Data") && !text.starts_with("Severity"));
        return SXid { code, pci, severity: None, port: None, detail: text };
    };
    SXid { code, pci, severity: Some(severity.into()), port, detail: detail(text) }
}

/// `, Fatal, Link 12 LTSSM Fault Up`
fn verdict(input: &str) -> IResult<&str, (&str, Option<u32>, &str)> {
    let severity = preceded((char(','), space0), alt((tag("Fatal"), tag("Non-fatal"))));
    (terminated(severity, (opt(char(',')), space0)), opt(preceded(tag("Link "), u32)), rest).parse(input)
}

fn detail(tail: &str) -> Option<String> {
    let text = tail.split(['"', '`']).next()?.trim_matches([',', ' ', '.']);
    (!text.is_empty()).then(|| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    #[test]
    fn reads_every_generation_of_the_format() {
        let xids = read::<Xid>(
            "NVRM: Xid (0000:03:00): 8, Channel 00000001\n\
             NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.\n\
             NVRM: Xid (PCI:0009:01:00 GPU-I:05): 94, pid=71, name=python3, Contained: SM\n",
        );
        assert_eq!((xids[0].code, xids[0].pci.as_deref()), (8, Some("0000:03:00")));
        assert_eq!((xids[1].pid, &xids[1].process), (None, &None));
        assert_eq!(xids[1].detail.as_deref(), Some("GPU has fallen off the bus"));
        assert_eq!((xids[2].pid, xids[2].process.as_deref()), (Some(71), Some("python3")));
    }

    #[test]
    fn a_flattened_log_gives_each_event() {
        let xids = read::<Xid>("NVRM: Xid (PCI:0000:3b:00): 62, 0 NVRM: Xid (PCI:xxxx): 45, Ch 1");
        assert_eq!(xids.iter().map(|xid| xid.code).collect::<Vec<_>>(), [62, 45]);
    }

    #[test]
    fn an_event_ends_at_the_next_however_that_is_spaced() {
        let xids =
            read::<Xid>("Xid (PCI:0000:3b:00): 62, first Xid(PCI:0000:3b:00): 45, second Xid (0000:3b:00): 8, third");
        let mut details: Vec<_> = xids.iter().filter_map(|xid| xid.detail.as_deref()).collect();
        details.sort_unstable();
        assert_eq!(details, ["first", "second", "third"]);
    }

    #[test]
    fn a_switch_event_is_no_xid() {
        let log = "nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 20034, Fatal, Link 12 LTSSM Fault Up\n";
        let event = &read::<SXid>(log)[0];
        assert_eq!((event.code, event.severity.as_deref(), event.port), (20034, Some("Fatal"), Some(12)));
        assert_eq!(read::<Xid>(log), []);
    }
}
