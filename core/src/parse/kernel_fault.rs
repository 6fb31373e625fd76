//! The kernel's reports of a fault in a user process.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_until};
use nom::character::complete::{char, one_of, space0, u32};
use nom::combinator::{map_opt, opt, value};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::LineParser;
use super::hex::hex;
use crate::facts::Fact;
use crate::facts::address::CodeAddress;
use crate::facts::cpu::{Instruction, StopAddress};
use crate::facts::crash::SignalReport;
use crate::segment::Cursor;

pub(super) const PARSER: LineParser = LineParser { tool: "dmesg", anchors: OPENINGS, parse };

const OPENINGS: &[&str] = &[
    "segfault at ",
    "trap invalid opcode ",
    "trap int3 ",
    "trap stack segment ",
    "general protection ",
    "unhandled level ",
    "unhandled exception: ",
    "unhandled alignment fault ",
    "undefined instruction: pc=",
];

/// The signal for each of arm64's descriptions of an exception. The first that fits counts.
/// Source: `arch/arm64/mm/fault.c` and `arch/arm64/kernel/traps.c`.
const ARM_EXCEPTIONS: &[(&str, &str)] = &[
    ("undefined instruction", "SIGILL"),
    ("Bad EL0 synchronous exception", "SIGILL"),
    ("alignment", "SIGBUS"),
    ("synchronous external abort", "SIGBUS"),
    ("parity or ECC error", "SIGBUS"),
    ("unsupported exclusive", "SIGBUS"),
    ("illegal memory access", "SIGSEGV"),
    ("ABT (lower EL)", "SIGSEGV"),
];

/// Bits of x86's page-fault error code.
const WRITE: u64 = 0x2;
const FETCH: u64 = 0x10;

/// The kernel keeps this much of a thread's name.
const NAME_BYTES: usize = 15;

fn parse(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    let Some(at) = OPENINGS.iter().find_map(|opening| message.find(opening)) else { return Vec::new() };
    let (head, report) = message.split_at(at);
    let Ok((rest, mut fault)) = alt((segfault, trap, arm_fault)).parse(report) else { return Vec::new() };
    // Where `name[pid]:` looks like a syslog tag, it is gone already.
    let tag = line.origin.logger.as_deref().zip(line.origin.pid);
    (fault.process, fault.pid) = thread(head).or(tag).map(|(name, pid)| (name.to_owned(), pid)).unzip();
    fault.library = mapping(rest).ok().map(|(_, file)| file.to_owned());
    let int3 = Instruction { mnemonic: "int3".into(), needs: None, is_trap: true, is_push: false };
    let instruction = report.starts_with("trap int3").then(|| line.fact_at(report, int3));
    let stop = refused_at(report).ok().map(|(_, address)| {
        let stop = StopAddress { address, file: fault.library.clone(), file_offset: file_offset(rest), function: None };
        line.fact_at(report, stop)
    });
    let address = mapped_address(report).map(|address| line.fact_at(report, address));
    instruction.into_iter().chain(stop).chain(address).chain([line.fact_at(report, fault)]).collect()
}

/// Where in its file a report on x86 says that the thread stopped.
pub(crate) fn mapped_address(report: &str) -> Option<CodeAddress> {
    let at = [" ip ", " ip:", " rip ", " rip:"].iter().filter_map(|name| report.rfind(name)).max()?;
    let (rest, (ip, file)) = (register("ip"), mapping).parse(&report[at..]).ok()?;
    let range = (opt(terminated(hex, char(','))), hex, preceded(char('+'), hex));
    let (_, (file_offset, start, size)) = delimited(char('['), range, char(']')).parse(rest).ok()?;
    // The address after `int3` is reported, and not its own.
    let overshoot = u64::from(report.contains("trap int3"));
    Some(CodeAddress {
        file: file.to_owned(),
        offset: ip.checked_sub(start)?.checked_sub(overshoot).filter(|&offset| offset < size)?,
        mapping_size: Some(size),
        file_offset: file_offset.and_then(|offset| offset.checked_sub(overshoot)),
        is_stop: true,
        ..CodeAddress::default()
    })
}

/// The address of an instruction that the CPU refused.
fn refused_at(input: &str) -> IResult<&str, u64> {
    alt((preceded(tag("trap invalid opcode"), register("ip")), preceded(tag("undefined instruction: pc="), hex)))
        .parse(input)
}

/// The first number in `libz.so.1[a1,7f00+1000]`, which kernels print from 6.10 on.
fn file_offset(input: &str) -> Option<u64> {
    let (rest, offset) = hex(input.split_once('[')?.1).ok()?;
    rest.starts_with(',').then_some(offset)
}

/// The name and id in `traps: Web Content[812] `.
fn thread(head: &str) -> Option<(&str, u32)> {
    let (before, id) = head.trim_end_matches([' ', ':']).strip_suffix(']')?.rsplit_once('[')?;
    let name = before.rsplit(": ").next()?.rsplit("] ").next()?;
    Some((name[name.ceil_char_boundary(name.len().saturating_sub(NAME_BYTES))..].trim(), id.parse().ok()?))
}

fn signal(name: &str) -> SignalReport {
    SignalReport { signal: Some(name.into()), ..SignalReport::default() }
}

/// ` ip 7f3a`, ` ip:7f3a`, or an old kernel's ` rip 7f3a`.
fn register<'a>(name: &'static str) -> impl Parser<&'a str, Output = u64, Error = nom::error::Error<&'a str>> {
    preceded((space0, opt(one_of("re")), tag(name), opt(char(':')), space0), hex)
}

fn segfault(input: &str) -> IResult<&str, SignalReport> {
    let error = preceded((space0, tag("error"), space0), hex);
    let (rest, (address, _, sp, error)) =
        (preceded(tag("segfault at "), hex), opt(register("ip")), opt(register("sp")), opt(error)).parse(input)?;
    let access = error.map(|bits| match bits {
        _ if bits & FETCH != 0 => "jump".into(),
        _ if bits & WRITE != 0 => "write".into(),
        _ => "read".into(),
    });
    Ok((rest, SignalReport { address: Some(address), access, sp, ..signal("SIGSEGV") }))
}

fn trap(input: &str) -> IResult<&str, SignalReport> {
    let name = alt((
        value("SIGILL", tag("trap invalid opcode")),
        value("SIGTRAP", tag("trap int3")),
        value("SIGBUS", tag("trap stack segment")),
        value("SIGSEGV", (tag("general protection"), opt(tag(" fault")))),
    ));
    (name, register("ip")).map(|(name, _)| signal(name)).parse(input)
}

/// Newer arm64 kernels print neither the signal nor the address.
fn arm_fault(input: &str) -> IResult<&str, SignalReport> {
    let kind = alt((tag("unhandled level"), tag("unhandled alignment")));
    let old = (kind, take_until("("), delimited(char('('), u32, tag(") at ")), hex)
        .map(|(_, _, number, address)| SignalReport { address: Some(address), ..signal(&number.to_string()) });
    let (_, description) = input.split_once("unhandled exception: ").unwrap_or_default();
    let named = ARM_EXCEPTIONS.iter().find(|(words, _)| description.contains(words)).map(|(_, name)| signal(name));
    let exception = map_opt(tag("unhandled exception: "), move |_| named.clone());
    let undefined = tag("undefined instruction: pc=").map(|_| signal("SIGILL"));
    alt((old, exception, undefined)).parse(input)
}

/// The file in ` in libz.so.1[7f00+1000]`.
fn mapping(input: &str) -> IResult<&str, &str> {
    preceded((take_until(" in "), tag(" in ")), take_till1(|c| c == '[' || c == ' ')).parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    #[test]
    fn reads_old_and_new_segfault_lines() {
        for line in [
            "[ 1.000000] Web Content[81]: segfault at 18 ip 00007f10 sp 00007ffc error 6 in libx.so[a1,7f00+1000] likely on CPU 3",
            "Web Content[81]: segfault at 0000000000000018 rip 00007f10 rsp 00007ffc error 6 in libx.so[7f00+1000]",
        ] {
            let expected = SignalReport {
                process: Some("Web Content".into()),
                pid: Some(81),
                library: Some("libx.so".into()),
                address: Some(0x18),
                access: Some("write".into()),
                sp: Some(0x7ffc),
                ..signal("SIGSEGV")
            };
            assert_eq!(read::<SignalReport>(line), [expected]);
        }
    }

    #[test]
    fn names_the_signal_of_each_trap() {
        for (line, name) in [
            ("traps: app[7] trap invalid opcode ip:4010 sp:7ffc error:0 in app[400000+1000]", "SIGILL"),
            ("app[7] general protection ip:4010 sp:7ffc error:0", "SIGSEGV"),
            ("app[7]: unhandled level 2 translation fault (11) at 0x00000028, esr 0x92000006", "11"),
            (
                "app[7]: unhandled exception: DABT (lower EL), ESR 0x92000021, alignment fault in app[400000+1000]",
                "SIGBUS",
            ),
            ("app[7]: unhandled exception: undefined instruction in libx.so[ffff8a200000+1000]", "SIGILL"),
            ("app[7]: unhandled exception: DABT (lower EL), ESR 0x92000010, synchronous external abort", "SIGBUS"),
            ("app[7]: unhandled exception: SP Alignment, ESR 0x9a000000, SP/PC alignment exception", "SIGBUS"),
            ("app[7]: unhandled exception: IABT (lower EL), ESR 0x82000006, level 2 translation fault", "SIGSEGV"),
            ("app[7]: undefined instruction: pc=0000007f8a1c2d40", "SIGILL"),
        ] {
            let report = read::<SignalReport>(line).remove(0);
            assert_eq!((report.signal.as_deref(), report.process.as_deref()), (Some(name), Some("app")), "{line}");
        }
    }

    #[test]
    fn the_kernels_own_faults_are_no_signals() {
        assert_eq!(read::<SignalReport>("general protection fault: 0000 [#1] SMP NOPTI"), []);
    }
}
