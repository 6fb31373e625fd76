//! Peels the prefixes that one line shows beyond doubt, most of which say who wrote it or when. `header` learns the rest.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_while, take_while_m_n, take_while1};
use nom::character::complete::{alpha1, alphanumeric0, char, digit1, hex_digit1, i64, one_of, space0, space1, u32};
use nom::combinator::{consumed, eof, not, opt, peek, value, verify};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::{Origin, Stamp, time};

/// More than any real stack; bounds the work on a line of nothing but prefixes.
const MAX_PREFIXES: usize = 24;

const LEVELS: &[&str] = &["emerg", "alert", "crit", "err", "error", "warn", "warning", "notice", "info", "debug"];

/// `name: ` is also how programs and drivers sign messages, so alone it is a host only if it starts like one.
const HOST_STEMS: &[&str] =
    &["node", "host", "compute", "worker", "server", "dgx", "hgx", "gpu", "cn", "gn", "nid", "ip-"];

pub(super) struct Peeled<'a> {
    pub message: &'a str,
    pub origin: Origin,
}

/// What one prefix says.
#[derive(Clone, Default)]
pub(super) struct Prefix<'a> {
    pub host: Option<&'a str>,
    pub rank: Option<u32>,
    pub logger: Option<&'a str>,
    pub pid: Option<u32>,
    stamp: Option<Stamp>,
    uptime: Option<i64>,
}

type Parsed<'a> = IResult<&'a str, Prefix<'a>>;

/// Each prefix of a line, with what follows it.
pub(super) fn prefixes(mut rest: &str) -> impl Iterator<Item = (&str, Prefix<'_>)> {
    let next = move || {
        let parsed = prefix(rest.trim_start())?;
        rest = parsed.0;
        Some(parsed)
    };
    std::iter::from_fn(next).take(MAX_PREFIXES)
}

/// The first word tells which prefixes are worth trying. Most messages start with a plain one, which rules out all.
fn prefix(input: &str) -> Option<(&str, Prefix<'_>)> {
    let is_of_name = |byte: &u8| is_name_char(char::from(*byte)) || b"/@()".contains(byte);
    let (name, rest) = input.as_bytes().split_at(input.bytes().take_while(is_of_name).count());
    let mut any = alt((unmistakable, decoration, writer, task_label, host_label));
    let parsed = match (name, rest) {
        ([_, ..], [b':', b' ' | b'\t', ..]) if name.iter().all(u8::is_ascii_digit) => {
            alt((task_label, host_label)).parse(input)
        }
        ([b'0'..=b'9' | b'(', ..] | b"stdout" | b"stderr", _) | ([], [b'<' | b'>' | b'`' | b'~', ..]) => {
            any.parse(input)
        }
        ([], [b'[', ..]) => alt((dated, uptime, rank, nccl_or_mpi)).parse(input),
        ([_, ..], [b':', ..]) => alt((kernel_level, nccl_or_mpi, decoration, writer, host_label)).parse(input),
        (_, [b'[' | 0x80.., ..]) => any.parse(input),
        ([_, ..], [b' ' | b'\t', ..]) if matches!(rest.trim_ascii_start(), [b'0'..=b'9' | b'|' | b':', ..]) => {
            any.parse(input)
        }
        _ => return None,
    };
    parsed.ok()
}

/// A message, and whether its prefixes have a date.
#[derive(Clone, Copy)]
pub(crate) struct Skipped<'a> {
    pub message: &'a str,
    pub is_dated: bool,
}

/// Finds the message as [`peel`] does, and copies nothing.
pub(crate) fn skip(line: &str) -> Skipped<'_> {
    let whole = Skipped { message: line.trim_start(), is_dated: false };
    prefixes(line).fold(whole, |so_far, (rest, prefix)| Skipped {
        message: rest.trim_start(),
        is_dated: so_far.is_dated || prefix.stamp.is_some(),
    })
}

/// The hosts in a line's prefixes, as they stand there.
pub(crate) fn hosts(line: &str) -> impl Iterator<Item = &str> {
    prefixes(line).filter_map(|(_, prefix)| prefix.host)
}

pub(super) fn peel<'a>(line: &'a str, inherited: &Origin) -> Peeled<'a> {
    let mut origin = inherited.clone();
    let mut rest = line;
    for (after, prefix) in prefixes(line) {
        origin.host = prefix.host.and_then(host_name).or(origin.host);
        origin.rank = prefix.rank.or(origin.rank);
        origin.logger = prefix.logger.map(str::to_owned).or(origin.logger);
        origin.pid = prefix.pid.or(origin.pid);
        origin.stamps.extend(prefix.stamp);
        origin.uptime = prefix.uptime.or(origin.uptime);
        rest = after;
    }
    let message = rest.trim_start();
    // These stay in the message: glog's level and file name tell rules a lot.
    origin.stamps.extend(preceded(opt(char('[')), time::glog).parse(message).ok().map(|(_, stamp)| stamp));
    origin.rank = rank_of(line, rest, origin.rank);
    Peeled { message, origin }
}

/// The name by which lines of one machine are joined. Placeholders name no machine.
pub(crate) fn host_name(name: &str) -> Option<String> {
    short_host(name).map(str::to_owned)
}

pub(super) fn short_host(name: &str) -> Option<&str> {
    let is_address = name.starts_with(|c: char| c.is_ascii_digit());
    let short = if is_address { name } else { name.split('.').next()? };
    Some(short).filter(|short| !matches!(*short, "" | "localhost") && short.chars().all(is_name_char))
}

pub(crate) fn starts_like_a_host(name: &str) -> bool {
    let is_one_gpu = name.len() == "gpu0".len() && name.starts_with("gpu");
    let is_pseudonym =
        name.strip_prefix("host-").is_some_and(|id| id.len() >= 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
    is_pseudonym
        || HOST_STEMS.iter().any(|stem| name.starts_with(stem))
            && name.ends_with(|c: char| c.is_ascii_digit())
            && !is_one_gpu
}

/// A message counts ranks within its own process group, so PyTorch's prefix is more reliable.
pub(super) fn rank_of(line: &str, message: &str, by_prefixes: Option<u32>) -> Option<u32> {
    let is_told = message.contains("Rank ") && !line[..line.len() - message.len()].contains("[rank");
    if is_told { rank_in_message(message).or(by_prefixes) } else { by_prefixes }
}

/// PyTorch's `[Rank 3]` and `[PG ID 0 PG GUID 0(default_pg) Rank 3]`.
fn rank_in_message(message: &str) -> Option<u32> {
    let (_, after) = message.split_once("[Rank ").or_else(|| message.split_once("(default_pg) Rank "))?;
    terminated(u32::<_, ()>, char(']')).parse(after).ok().map(|(_, rank)| rank)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn name(input: &str) -> IResult<&str, &str> {
    take_while1(is_name_char).parse(input)
}

/// Prefixes that no message starts with.
fn unmistakable(input: &str) -> Parsed<'_> {
    let after_word = input.trim_start_matches(is_name_char).trim_start_matches([' ', '\t']);
    let is_prose = input.starts_with(|c: char| c.is_ascii_alphabetic())
        && after_word.starts_with(|c: char| c.is_ascii() && !c.is_ascii_digit() && c != ':');
    if is_prose {
        nom::combinator::fail().parse(input)
    } else {
        alt((dated, uptime, kmsg, kernel_level, rank, nccl_or_mpi)).parse(input)
    }
}

fn dated(input: &str) -> Parsed<'_> {
    let stamp = alt((time::iso.map(Some), time::ctime, time::syslog));
    let bracketed =
        delimited(char('['), stamp, (char(']'), opt(char(':')))).map(|stamp| Prefix { stamp, ..Prefix::default() });
    // A program's own time has no zone, and may be set off from its message.
    let own = verify(consumed(time::iso), |(text, _): &(&str, Stamp)| !text.contains('T'));
    let own = terminated(own, alt((tag(" - "), tag(" | "))))
        .map(|(_, stamp)| Prefix { stamp: Some(stamp), ..Prefix::default() });
    let iso = (time::iso, opt(char(':')), opt(host_and_writer))
        .map(|(stamp, _, writer)| Prefix { stamp: Some(stamp), ..writer.unwrap_or_default() });
    let syslog =
        (time::syslog, opt(host_and_any_tag)).map(|(stamp, writer)| Prefix { stamp, ..writer.unwrap_or_default() });
    let since_epoch = terminated(verify(u32, |seconds| *seconds >= 1_000_000_000), micros);
    let journal =
        (alt((time::with_weekday.map(Some), since_epoch.map(|at| Stamp::from_epoch(at.into())))), host_and_any_tag)
            .map(|(stamp, writer)| Prefix { stamp, ..writer });
    match input.as_bytes() {
        [b'[', ..] => alt((dated_by_dmesg, bracketed)).parse(input),
        [b'0'..=b'9', ..] if input.as_bytes().get(10) == Some(&b'T') && input.as_bytes().get(19) != Some(&b',') => {
            alt((iso, syslog, journal)).parse(input)
        }
        [b'0'..=b'9', ..] => alt((dated_by_dmesg, own, iso, syslog, journal)).parse(input),
        _ => alt((syslog, journal)).parse(input),
    }
}

/// `dmesg -T` and `--time-format iso`. Web servers start as the first does, but go on with a level or a client.
fn dated_by_dmesg(input: &str) -> Parsed<'_> {
    let whole_seconds = verify(consumed(time::ctime), |(text, _): &(&str, _)| !text.contains('.'));
    let level = verify(alpha1, |level: &str| LEVELS.contains(&level));
    let of_a_server = alt((value((), (tag(" ["), level)), value((), (char(' '), digit1, char('.'))), value((), eof)));
    let ctime = delimited(char('['), whole_seconds, (opt((space1, delta)), char(']'), not(of_a_server)));
    let is_dmesgs = |(text, _): &(&str, Stamp)| {
        text.len() == "2026-03-02T10:11:12,000000+00:00".len() && text.as_bytes()[19] == b','
    };
    let iso = verify(consumed(time::iso), is_dmesgs).map(|(_, stamp)| Some(stamp));
    alt((ctime.map(|(_, stamp)| stamp), iso)).map(|stamp| Prefix { stamp, ..kernel() }).parse(input)
}

fn micros(input: &str) -> IResult<&str, ()> {
    value((), (char('.'), take_while_m_n(6, 6, |c: char| c.is_ascii_digit()))).parse(input)
}

/// The time since the line before, as `dmesg -d` and the journal's `short-delta` print it.
fn delta(input: &str) -> IResult<&str, ()> {
    value((), (char('<'), space0, digit1, micros, opt(one_of(" *")), char('>'))).parse(input)
}

fn host_and_any_tag(input: &str) -> Parsed<'_> {
    let any_tag = (space1, name, space1, name, char(':')).map(|(_, host, _, logger, _)| Prefix {
        host: Some(host),
        logger: Some(logger),
        ..Prefix::default()
    });
    alt((host_and_writer, any_tag)).parse(input)
}

fn host_and_writer(input: &str) -> Parsed<'_> {
    let host = verify(name, |host: &str| !LEVELS.iter().any(|level| level.eq_ignore_ascii_case(host)));
    (space1, host, space1, writer).map(|(_, host, _, writer)| Prefix { host: Some(host), ..writer }).parse(input)
}

/// `kernel:` or `sshd[812]:`
fn writer(input: &str) -> Parsed<'_> {
    let program = take_while1(|c| is_name_char(c) || matches!(c, '/' | '@' | '(' | ')'));
    // The kernel starts its own reports of a crash in the same way.
    let crash_report = (space0, alt((tag("segfault at"), tag("unhandled "), tag("bus error"), tag("User access"))));
    let tagged = terminated((program, delimited(char('['), u32, tag("]:"))), not(crash_report));
    let tagged = tagged.map(|(tag, pid): (&str, u32)| {
        // `journalctl -o with-unit` names the unit instead.
        let logger = if tag == "init.scope" { "systemd" } else { tag.strip_suffix(".service").unwrap_or(tag) };
        Prefix { logger: Some(logger), pid: Some(pid), ..Prefix::default() }
    });
    alt((value(kernel(), tag("kernel:")), tagged)).parse(input)
}

fn kernel<'a>() -> Prefix<'a> {
    Prefix { logger: Some("kernel"), ..Prefix::default() }
}

/// `[ 12.345678]`, also with the journal's host and tag, and `dmesg -H`'s `[ +0.000012]` and `[Mar 2 10:11]`.
fn uptime(input: &str) -> Parsed<'_> {
    let absolute = (char('['), space0, u32, (micros, space0, opt(delta), char(']')), opt(host_and_writer))
        .map(|(_, _, seconds, _, writer)| Prefix { uptime: Some(seconds.into()), ..writer.unwrap_or_else(kernel) });
    let since_last = alt((value((), (space0, char('+'), digit1, micros)), delta));
    let relative = value(kernel(), (char('['), since_last, char(']')));
    let minute =
        value(kernel(), (char('['), space0, time::month, space0, digit1, space1, digit1, char(':'), digit1, char(']')));
    let caller = value(kernel(), (char('['), space0, one_of("TC"), digit1, char(']')));
    alt((absolute, relative, minute, caller)).parse(input)
}

/// `/dev/kmsg`: `4,1021,5620273119,-;`
fn kmsg(input: &str) -> Parsed<'_> {
    (
        digit1,
        char(','),
        digit1,
        char(','),
        i64,
        char(','),
        one_of("-c+"),
        take_while(|c| c != ';' && c != ' '),
        char(';'),
    )
        .map(|(_, _, _, _, micros, ..)| Prefix { uptime: Some(micros / 1_000_000), ..kernel() })
        .parse(input)
}

/// `dmesg -x`'s `kern  :err   :` and `dmesg -r`'s `<4>`.
fn kernel_level(input: &str) -> Parsed<'_> {
    let level = verify(alpha1, |level: &str| LEVELS.contains(&level));
    let decoded = (alt((tag("kern"), tag("user"), tag("daemon"))), space0, char(':'), space0, level, space0, char(':'));
    let decoded = decoded.map(|(facility, ..)| if facility == "kern" { kernel() } else { Prefix::default() });
    alt((decoded, value(Prefix::default(), (char('<'), digit1, char('>'))))).parse(input)
}

/// `[rank3]:`, torchrun's local `[default3]:`, and `mpirun --tag-output`'s `[1,3]<stderr>:`.
fn rank(input: &str) -> Parsed<'_> {
    let global = delimited(tag("[rank"), u32, tag("]:"));
    let mpi = delimited((char('['), digit1, char(',')), u32, (tag("]<std"), alpha1, tag(">:")));
    let local = value(Prefix::default(), (tag("[default"), digit1, tag("]:")));
    alt((alt((global, mpi)).map(|rank| Prefix { rank: Some(rank), ..Prefix::default() }), local)).parse(input)
}

/// NCCL's `host:pid:tid [device]` and Open MPI's `[host:pid]`.
fn nccl_or_mpi(input: &str) -> Parsed<'_> {
    let nccl = terminated((name, char(':'), u32), (char(':'), digit1, tag(" ["), digit1, char(']')));
    let mpi_host = verify(name, |host: &str| host.starts_with(|c: char| c.is_ascii_lowercase()) && !host.contains('.'));
    let mpi_pid = verify(peek(digit1), |pid: &str| pid.len() >= 5);
    let mpi = delimited(char('['), (mpi_host, terminated(char(':'), mpi_pid), u32), tag("] "));
    alt((nccl, mpi)).map(|(host, _, pid)| Prefix { host: Some(host), pid: Some(pid), ..Prefix::default() }).parse(input)
}

/// Prefixes that say nothing of the writer: Markdown's, CRI's, Compose's, vLLM's, Ray's, `grep -n`'s and our own.
fn decoration(input: &str) -> Parsed<'_> {
    let fence = (alt((tag("```"), tag("~~~"))), take_while(|c| c == '`' || c == '~'), opt((alphanumeric0, eof)));
    let cri = (alt((tag("stdout "), tag("stderr "))), one_of("FP"), alt((space1, eof)));
    let service =
        verify(name, |service: &str| service.contains(['-', '_']) && service.starts_with(char::is_alphabetic));
    let compose = (service, space1, char('|'), alt((tag(" "), eof)));
    let worker = verify(take_till1(|c| c == ')'), |inside: &str| inside.contains("pid=") && inside.len() < 120);
    let worker = (char('('), worker, char(')'));
    // vLLM repeats this before each line of a traceback. Its other levels stay, as they tell rules that all is well.
    let source_line = (opt(char('[')), take_while1(|c| is_name_char(c) || c == '/'), char(':'), digit1, char(']'));
    let time = take_while_m_n(14, 14, |c: char| c.is_ascii_digit() || "-: ".contains(c));
    let traceback = (tag("ERROR "), time, space1, source_line);
    let line_number = (digit1, char(':'), peek(unmistakable));
    let any = alt((
        value((), fence),
        value((), one_of(">`")),
        value((), tag("whyfail: ")),
        value((), cri),
        value((), compose),
        value((), worker),
        value((), traceback),
        value((), line_number),
    ));
    value(Prefix::default(), any).parse(input)
}

/// `srun --label`'s `12: ` or `P1 12: `, and `LD_DEBUG`'s `812:` before a tab.
fn task_label(input: &str) -> Parsed<'_> {
    let component = opt((char('P'), digit1, space1));
    let (rest, number) = delimited(component, u32, char(':')).parse(input)?;
    let loader = value(Prefix { pid: Some(number), ..Prefix::default() }, peek(alt((tag("\t"), eof))));
    // Symbol tables, disassembly and backtraces number their rows in the same way.
    let address = alt((tag("0x"), verify(hex_digit1, |digits: &str| digits.len() >= 8)));
    let rank = Some(number).filter(|_| !rest.starts_with("  ") && number < 100_000);
    let task = value(Prefix { rank, ..Prefix::default() }, peek((space1, not(address))));
    alt((loader, task)).parse(rest)
}

/// pdsh's and clush's `host: `, and the file name that grep puts before a line.
fn host_label(input: &str) -> Parsed<'_> {
    let label = terminated(take_while1(|c| is_name_char(c) || c == '/'), char(':'));
    let before_a_prefix = opt(peek((opt((digit1, char(':'))), space0, unmistakable))).map(|prefix| prefix.is_some());
    let (rest, (label, before_a_prefix)) = (label, before_a_prefix).parse(input)?;
    let is_file = label.contains('/') || label.contains(".log") || !rest.starts_with(' ');
    let is_numbered = label.ends_with(|c: char| c.is_ascii_digit());
    if before_a_prefix && is_file {
        Ok((rest, Prefix::default()))
    } else if !is_file && (starts_like_a_host(label) || before_a_prefix && (is_numbered || label.contains('-'))) {
        Ok((rest, Prefix { host: Some(label), ..Prefix::default() }))
    } else {
        nom::combinator::fail().parse(input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peeled(line: &str) -> Peeled<'_> {
        peel(line, &Origin::default())
    }

    #[test]
    fn peels_every_kernel_log_format() {
        for line in [
            "[ 5620.273119] hello",
            "<4>[ 5620.273119][ T812] hello",
            "[Mon Mar  2 10:11:12 2026] hello",
            "[一 3月  2 10:11:12 2026] hello",
            "[  +0.000012] hello",
            "[3月 2 10:11] hello",
            "[ 5620.273119 <    0.000012>] hello",
            "[<    0.000012>] hello",
            "Mon 2026-03-02 10:11:12 CST gpu7 kernel: hello",
            "1772446272.000012 gpu7 kernel: hello",
            "4,1021,5620273119,-;hello",
            "kern  :err   : 2026-03-02T10:11:12,859532+00:00 hello",
            "Mar  2 10:11:12 gpu7 kernel: [ 5620.273119] hello",
            "2026-03-02T10:11:12+0100 gpu7 kernel: hello",
            "[ 5620.273119] gpu7 kernel: hello",
            "/var/log/kern.log:812:Mar  2 10:11:12 gpu7 kernel: hello",
        ] {
            assert_eq!(peeled(line).message, "hello", "{line}");
        }
    }

    #[test]
    fn stacked_prefixes_give_host_and_rank() {
        let line = peeled("> 2026-03-02T10:11:12.1234567Z a100-17: [rank3]:    hello");
        assert_eq!(line.message, "hello");
        assert_eq!((line.origin.host.as_deref(), line.origin.rank), (Some("a100-17"), Some(3)));
        assert_eq!(peeled("12: trainer:811:902 [4] NCCL WARN x").origin.host.as_deref(), Some("trainer"));
        assert_eq!(peeled("[rank19]:[E302 10:11:12.1 x.cpp:1] [Rank 3] x").origin.rank, Some(19));
        assert_eq!(peeled("(EngineCore_0 pid=81) ERROR 05-12 10:11:12 [core.py:588] hello").message, "hello");
        assert_eq!(peeled("12: hello").origin.rank, Some(12));
    }

    #[test]
    fn leaves_messages_that_look_like_prefixes() {
        for line in
            ["python3: error", "nvme0n1: I/O error", "app[12]: segfault at 0", "12: 0x7f00 - main", "gpu0: busy"]
        {
            assert_eq!(peeled(line).message, line);
        }
        assert_eq!(peeled("2026-03-02 10:11:12 ERROR app[1]: x").origin.host, None);
        assert_eq!(peeled("       812:\tfind library=libz.so.1").origin.rank, None);
    }
}
