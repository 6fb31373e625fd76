//! The place in its file that a frame gives.

use super::frame::Frame;
use crate::facts::address::CodeAddress;
use crate::memory::PAGE_BYTES;
use crate::parse::hex::pointer;

/// glibc's signal trampoline starts at a multiple of this.
const TRAMPOLINE_ALIGNMENT: u64 = 16;

/// `line` is the frame's own. A debugger's `0x7f10 in ?? () from libx.so` gives none, since the file's base is unknown.
pub(super) fn of(frame: &Frame, line: &str) -> Option<CodeAddress> {
    let file = frame.library?;
    // The name may also stand in the function's.
    let (at, _) = line.match_indices(file).find(|(_, name)| name.as_ptr() == file.as_ptr())?;
    let (before, after) = (&line[..at], &line[at + file.len()..]);
    let number = |text: &str| Some(pointer(text.trim_start()).ok()?.1);
    let (symbol, offset) = match after.strip_prefix('(').and_then(|call| call.split_once(')')) {
        // `libx.so(+0x1a)` and `libx.so(flush+0x1a)`
        Some((call, _)) if !call.is_empty() => {
            let (symbol, offset) = call.rsplit_once('+')?;
            (Some(symbol).filter(|symbol| !symbol.is_empty()), number(offset)?)
        }
        // Android's `pc 0000a1c4 libx.so`, and `app[0x401136]` of a program that is always loaded at one address.
        _ if before.contains(" pc ") || after.trim_start_matches(['(', ')', ' ']).starts_with("[0x") => {
            (None, frame.address?)
        }
        _ => (None, number(after.trim_start().strip_prefix('+')?)?),
    };
    // A name that was demangled is not in the file.
    if symbol.is_some_and(|symbol| symbol.contains([':', '(', ' '])) {
        return None;
    }
    let build_id = after.split_once("(BuildId: ").and_then(|(_, id)| id.split_once(')')).map(|(id, _)| id.to_owned());
    Some(CodeAddress {
        file: file.to_owned(),
        offset,
        symbol: symbol.map(str::to_owned),
        page_offset: frame.address.map(|address| address % PAGE_BYTES),
        build_id,
        ..CodeAddress::default()
    })
}

/// Whether this frame of the C library may be the one to which a signal handler returns. It has no exported name, so
/// backtrace_symbols(3) shows it only by its offset.
pub(super) fn may_be_trampoline(frame: &Frame) -> bool {
    let is_aligned = frame.address.is_some_and(|address| address.is_multiple_of(TRAMPOLINE_ALIGNMENT));
    frame.index.is_none() && frame.symbol.is_empty() && is_aligned
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::backtrace::frame::{Format, jvm, numbered, symbols};

    #[test]
    fn every_format_gives_its_offset() {
        let lines: [(Format, &str, Option<&str>); 7] = [
            (numbered, "#3  0x00007f10 n/a (libx.so + 0x1f10)", None),
            (numbered, "#3 0x7f10  (libx.so+0x1f10) (BuildId: 0a1b)", None),
            (numbered, "#03 pc 00001f10  libx.so (flush+26)", None),
            (symbols, "libx.so(+0x1f10) [0x7f10]", None),
            (symbols, "[ 3] libx.so(flush+0x1f10)[0x7f10]", Some("flush")),
            (symbols, "libx.so[0x1f10]", None),
            (jvm, "# C  [libx.so+0x1f10]  flush+0x1a", None),
        ];
        for (format, line, symbol) in lines {
            let address = of(&format(line).unwrap().1, line).unwrap();
            assert_eq!(
                (&*address.file, address.symbol.as_deref(), address.offset),
                ("libx.so", symbol, 0x1f10),
                "{line}"
            );
        }
        let line = "#3  0x00007f10 in ?? () from libx.so";
        assert_eq!(of(&numbered(line).unwrap().1, line), None);
    }
}
