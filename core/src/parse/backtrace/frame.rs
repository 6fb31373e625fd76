//! One line of a backtrace, in the formats of debuggers, sanitizers and crash handlers.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1};
use nom::character::complete::{char, digit1, one_of, space0, space1, u32};
use nom::combinator::{opt, rest};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use crate::memory::LOWEST_MAPPING;
use crate::parse::hex::{hex, pointer};
use crate::symbol::demangle;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Frame<'a> {
    pub index: Option<u32>,
    pub address: Option<u64>,
    /// As printed: maybe mangled, maybe with parameters. Empty if unknown.
    pub symbol: &'a str,
    pub arguments: &'a str,
    pub library: Option<&'a str>,
    pub source: Option<&'a str>,
}

impl Frame<'_> {
    /// Whether its address is one at which code can lie.
    pub fn is_in_code(&self) -> bool {
        self.address >= Some(LOWEST_MAPPING)
    }

    /// The function's readable name, without parameters or template arguments.
    pub fn function(&self) -> Option<String> {
        let symbol = self.symbol.split('@').next()?.trim();
        let name = demangle(symbol, false).unwrap_or_else(|_| symbol.to_owned());
        let name = name.replace("(anonymous namespace)::", "");
        let mut depth = 0usize;
        let outside = name.chars().filter(|&c| {
            let was_outside = depth == 0;
            depth = if c == '<' { depth + 1 } else { depth.saturating_sub(usize::from(c == '>')) };
            was_outside && depth == 0
        });
        let plain: String = outside.take_while(|&c| c != '(').collect();
        let plain = if name.starts_with('<') { name.trim() } else { plain.trim() };
        (!matches!(plain, "" | "??" | "???" | "n/a" | "<unknown>")).then(|| plain.to_owned())
    }
}

type Parsed<'a> = IResult<&'a str, Frame<'a>>;

/// Parses a line as a frame of one format.
pub(super) type Format = for<'a> fn(&'a str) -> Parsed<'a>;

fn fail(input: &str) -> Parsed<'_> {
    nom::combinator::fail().parse(input)
}

/// `#3 …` of gdb, eu-stack, the sanitizers, coredumpctl and Android, and lldb's `frame #3: …`.
pub(super) fn numbered(input: &str) -> Parsed<'_> {
    let lldb = (delimited((opt(tag("* ")), tag("frame #")), u32, tag(": ")), lldb);
    let others = (delimited(char('#'), u32, space1), alt((android, elfutils, debugger)));
    alt((lldb, others)).map(|(index, frame)| Frame { index: Some(index), ..frame }).parse(input)
}

/// ``0x4010 app`get(p=0x0) + 12 at n.c:4``
fn lldb(input: &str) -> Parsed<'_> {
    let (text, address) = terminated(pointer, space0).parse(input)?;
    let (library, call) = text.split_once('`').unzip();
    let (call, source) = split_source(call.unwrap_or_default(), " at ");
    let (symbol, arguments) =
        call.split(" + ").next().map_or((call, ""), |call| call.split_once('(').unwrap_or((call, "")));
    Ok(("", Frame { address: Some(address), symbol, arguments, library, source, index: None }))
}

/// `pc 0000a1c4  /system/lib64/libc.so (abort+164)`
fn android(input: &str) -> Parsed<'_> {
    let (text, (address, library)) = (delimited(tag("pc "), hex, space1), take_till1(|c| c == ' ')).parse(input)?;
    let symbol = text.strip_prefix(" (").and_then(|call| call.rsplit_once('+')).map_or("", |(symbol, _)| symbol);
    Ok(("", Frame { address: Some(address), symbol, library: Some(library), ..Frame::default() }))
}

/// `0x7f10 poll - /lib/libc.so.6`, as eu-stack prints it when it is asked for modules.
fn elfutils(input: &str) -> Parsed<'_> {
    let (text, address) = pointer(input)?;
    let Some((symbol, place)) = text.split_once(" - ") else { return fail(input) };
    let library = place.split(' ').next().filter(|file| file.starts_with('/') || file.contains(".so"));
    if library.is_none() || symbol.starts_with(" in ") {
        return fail(input);
    }
    Ok(("", Frame { address: Some(address), symbol: symbol.trim(), library, ..Frame::default() }))
}

fn split_source<'a>(text: &'a str, mark: &str) -> (&'a str, Option<&'a str>) {
    match text.rsplit_once(mark) {
        Some((call, source)) if !source.contains(' ') && source.contains(':') => (call, Some(source)),
        _ => (text, None),
    }
}

/// A frame without its number, which is also how gdb says where the program stopped.
pub(super) fn debugger(input: &str) -> Parsed<'_> {
    let (text, address) = opt(terminated(pointer, (space0, opt(tag("in "))))).parse(input)?;
    let frame = Frame { address, ..Frame::default() };
    // The sanitizers' `(libc.so.6+0x8677a)` and coredumpctl's `(libc.so.6 + 0x8677a)`.
    let (located, source) = split_source(text, " at ");
    let module = located.split(" (BuildId").next().and_then(|text| text.strip_suffix(')')?.rsplit_once('('));
    let module = module.and_then(|(symbol, module)| {
        let library = module.rsplit_once('+').filter(|_| module.contains("0x")).map_or(module, |(name, _)| name).trim();
        let is_file = library.contains(".so") || module.contains("+0x") || module.contains("+ 0x");
        (is_file && !module.contains('=')).then_some((symbol, library))
    });
    if let Some((symbol, library)) = module.filter(|_| address.is_some()) {
        return Ok(("", Frame { symbol, library: Some(library).filter(|name| *name != "n/a"), source, ..frame }));
    }
    let from = text.rsplit_once(" from ").filter(|(call, _)| call.ends_with(')'));
    let (call, library) = from.map_or((text, None), |(call, library)| (call, library.split(' ').next()));
    let (call, source) = split_source(call, " at ");
    let frame = Frame { library, source, ..frame };
    match call.split_once(" (").filter(|_| !call.starts_with("(anon")) {
        Some((symbol, arguments))
            if address.is_some() || source.is_some() || arguments.contains('=') || arguments == ")" =>
        {
            Ok(("", Frame { symbol, arguments, ..frame }))
        }
        _ if call.starts_with("<signal handler") => Ok(("", Frame { symbol: call, ..frame })),
        _ if address.is_some() => {
            let (symbol, source) = split_source(call, " ");
            Ok(("", Frame { symbol, source: source.or(frame.source), ..frame }))
        }
        _ => fail(input),
    }
}

/// backtrace_symbols(3)'s `/lib/libc.so.6(cfree+0x4c)[0x7f10]`, after any number.
pub(super) fn symbols(input: &str) -> Parsed<'_> {
    let Some((call, address)) = input.rsplit_once("[0x") else { return fail(input) };
    let (after, address) = terminated(hex, char(']')).parse(address)?;
    let call = call.trim_end();
    let (file, symbol) = call
        .strip_suffix(')')
        .and_then(|call| {
            call.split_once(".so").map_or(call.rsplit_once('('), |(head, tail)| {
                tail.find('(').map(|open| (&call[..head.len() + ".so".len() + open], &tail[open + 1..]))
            })
        })
        .unwrap_or((call, ""));
    let symbol = symbol.rsplit_once('+').map_or(symbol, |(name, _)| name);
    let library = file.rsplit([' ', ']', ':']).next().filter(|file| !file.is_empty());
    let is_label = after.starts_with(':') || !call.ends_with(')') && call.contains(' ') && !call.contains('/');
    if library.is_none() || is_label {
        return fail(input);
    }
    Ok(("", Frame { address: Some(address), symbol, library, ..Frame::default() }))
}

/// glog's and Abseil's `@ 0x7f10 64 Sink::flush()`.
pub(super) fn glog(input: &str) -> Parsed<'_> {
    let marked = input.split_once("@ ").filter(|(before, _)| !before.ends_with("PC: ")).map_or("", |(_, frame)| frame);
    let size = opt(terminated(alt((digit1, tag("(unknown)"))), space1));
    let (_, (address, _, symbol)) = (delimited(space0, pointer, space0), size, rest).parse(marked)?;
    // Where it knows no name, it prints `(unknown)`.
    if symbol.is_empty() {
        return fail(input);
    }
    Ok(("", Frame { address: Some(address), symbol, ..Frame::default() }))
}

/// `==812==    by 0x4010: main (n.c:6)`
pub(super) fn valgrind(input: &str) -> Parsed<'_> {
    let lead = (tag("=="), digit1, tag("=="), space0, alt((tag("at "), tag("by "))));
    let (text, address) = delimited(lead, pointer, tag(": ")).parse(input)?;
    let (symbol, place) = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")).unwrap_or((text, ""));
    let (library, source) = (place.strip_prefix("in "), Some(place).filter(|place| place.contains(':')));
    Ok(("", Frame { address: Some(address), symbol, library, source, ..Frame::default() }))
}

/// The JVM's `C  [libz.so+0x1a4f0]  inflate+0x90`.
pub(super) fn jvm(input: &str) -> Parsed<'_> {
    let lead = (opt(tag("# ")), one_of("CV"), space1, char('['));
    let (text, module) = delimited(lead, take_till1(|c| c == ']'), (char(']'), space0)).parse(input)?;
    let without_offset = |text| str::rsplit_once(text, "+0x").map_or(text, |(name, _)| name);
    Ok(("", Frame { symbol: without_offset(text), library: Some(without_offset(module)), ..Frame::default() }))
}

/// faulthandler's `File "/x/y.py", line 52 in render`.
pub(super) fn python(input: &str) -> Parsed<'_> {
    let (text, _) = tag("File \"").parse(input)?;
    let Some((place, symbol)) = text.rsplit_once(" in ") else { return fail(input) };
    Ok(("", Frame { symbol, source: Some(place), ..Frame::default() }))
}

/// Paddle's `3   Predictor::Run()`, UCX's `3 0x4010 solve()  main.c:9` and macOS's `3  libz.dylib  0x4010 inflate + 9`.
pub(super) fn listed(input: &str) -> Parsed<'_> {
    let (text, _) = (digit1, space1).parse(input)?;
    let module = terminated(take_till1(|c| c == ' ' || c == '\t'), (space1, pointer, space1));
    if let Ok((call, library)) = preceded(space0, module).parse(text) {
        return Ok((
            "",
            Frame { symbol: call.split(" + ").next().unwrap_or(call), library: Some(library), ..Frame::default() },
        ));
    }
    let (call, _) = opt((pointer, space1)).parse(text)?;
    Ok(("", Frame { symbol: call, ..Frame::default() }))
}

/// TensorFlow's, which is a name alone.
pub(super) fn bare(input: &str) -> Parsed<'_> {
    if input.starts_with("***") { fail(input) } else { Ok(("", Frame { symbol: input, ..Frame::default() })) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_the_function_and_its_library() {
        let with_library: [(Format, &str); 11] = [
            (numbered, "#3  0x00007f10 Sink::flush(int) - libx.so"),
            (numbered, "#3  0x00007f10 in Sink::flush(int) () from libx.so"),
            (numbered, "#3  0x00007f10 Sink::flush(int) (libx.so + 0x1a)"),
            (numbered, "#3 0x7f10 in Sink::flush(int) (libx.so+0x1a) (BuildId: 0a1b)"),
            (numbered, "#03 pc 00007f10  libx.so (Sink::flush(int)+26)"),
            (numbered, "* frame #3: 0x00007f10 libx.so`Sink::flush(int) + 26"),
            (symbols, "[ 3] libx.so(_ZN4Sink5flushEi+0x1a)[0x7f10]"),
            (symbols, "libx.so(Sink::flush(int)+0x1a) [0x7f10]"),
            (valgrind, "==81==    by 0x7F10: Sink::flush(int) (in libx.so)"),
            (jvm, "# C  [libx.so+0x7f10]  Sink::flush(int)+0x1a"),
            (listed, "3   libx.so   \t0x00007f10 Sink::flush(int) + 26"),
        ];
        for (format, line) in with_library {
            let frame = format(line).unwrap().1;
            assert_eq!((frame.function().as_deref(), frame.library), (Some("Sink::flush"), Some("libx.so")), "{line}");
        }
        let without: [(Format, &str); 4] = [
            (numbered, "#3  Sink<std::pair<int, int> >::flush (this=0x1, n=2) at sink.cc:9"),
            (numbered, "#3 0x7f10 in Sink::flush(int) /src/sink.cc:9:3"),
            (glog, "W0728 13:14:46.8 4070 init.cc:243]     @     0x7f10     64  Sink::flush()"),
            (listed, "3 0x0000000000007f10 Sink::flush()  sink.cc:9"),
        ];
        for (format, line) in without {
            assert_eq!(format(line).unwrap().1.function().as_deref(), Some("Sink::flush"), "{line}");
        }
    }

    #[test]
    fn other_numbered_lines_are_no_frames() {
        for line in ["#12 [builder 3/7] RUN make", "#1 SMP PREEMPT_DYNAMIC (Debian)", "#0 /srv/index.php(12): main()"] {
            assert!(numbered(line).is_err(), "{line}");
        }
    }
}
