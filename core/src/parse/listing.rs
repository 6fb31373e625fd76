//! A disassembly that marks no instruction, from gdb's `disassemble` and `x/i` or from `objdump -d`.

use super::LineParser;
use super::hex::{hex, pointer};
use super::instruction::from_text;
use super::shell::subject;
use crate::facts::Fact;
use crate::facts::bundle::ListingCut;
use crate::facts::cpu::ListedInstruction;
use crate::segment::Cursor;
use crate::symbol::demangle;

/// The rows have no fixed text, so a listing is read from the line that opens it.
pub(super) const PARSER: LineParser = LineParser { tool: "a disassembly", anchors: OPENINGS, parse };

const OPENINGS: &[&str] = &[
    "Dump of assembler code",
    "(gdb) disas",
    "(gdb) x/",
    "objdump -",
    "elf64-x86-64",
    "elf64-littleaarch64",
    "elf32-i386",
    ".text:",
];

/// `objdump -S` puts source code between the rows.
const LINES_BETWEEN_ROWS: usize = 40;

/// The heading under which objdump lists a function.
struct Function {
    name: String,
    start: u64,
    /// Only `objdump -F` prints it.
    file_offset: Option<u64>,
}

fn is_opening(line: &Cursor) -> bool {
    OPENINGS.iter().any(|opening| line.message().contains(opening))
}

fn parse(opening: Cursor) -> Vec<Fact> {
    if !is_opening(&opening) {
        return Vec::new();
    }
    let (mut facts, mut function, mut file, mut gap) = (Vec::new(), None, None, 0);
    let mut last_row = opening;
    for line in opening.following().take_while(|line| !is_opening(line)) {
        if let Some(heading) = heading(line.message()) {
            (function, gap) = (Some(heading), 0);
            continue;
        }
        // An address without letters looks like a task's label, and is then no part of the message.
        let label = line.text[..line.start].trim_end().rfind(' ').map_or(0, |space| space + 1);
        let Some((address, text)) = row(line.message()).or_else(|| row(&line.line().text[label..])) else {
            gap += 1;
            if gap > LINES_BETWEEN_ROWS {
                break;
            }
            continue;
        };
        (gap, last_row) = (0, line);
        // Compilers fill the room between functions with `int3`.
        let Some(found) = from_text(text).filter(|it| it.needs.is_some() || it.is_trap && it.mnemonic != "int3") else {
            continue;
        };
        let depth = function.as_ref().and_then(|function| address.checked_sub(function.start));
        let listed = ListedInstruction {
            address,
            file: file.get_or_insert_with(|| listed_file(opening)).clone(),
            file_offset: function.as_ref().and_then(|function| function.file_offset?.checked_add(depth?)),
            function: function.as_ref().map(|function| function.name.clone()),
            mnemonic: found.mnemonic,
            needs: found.needs,
            is_trap: found.is_trap,
        };
        facts.push(line.fact_at(text, listed));
    }
    if opening.barely_reaches(last_row) {
        facts.push(last_row.fact(ListingCut { is_present: true }));
    }
    facts
}

/// The file in objdump's `app: file format elf64-x86-64`, in any language, or else in its command line.
fn listed_file(opening: Cursor) -> Option<String> {
    let mut openings = std::iter::once(opening).chain(opening.preceding().filter(is_opening));
    let named = openings.find(|line| !line.message().contains(".text:"))?;
    let file = match named.message().split_once(':').or(named.message().split_once("  ")) {
        Some((file, format)) if format.contains("elf64-") || format.contains("elf32-") => Some(file),
        _ if named.message().contains("objdump -") => subject(named.following().next()?, &["objdump"]),
        _ => None,
    };
    file.map(str::to_owned)
}

/// `0000000000001139 <sum>:`, or `0000000000001139 <sum> (File Offset: 0x1139):` in any language.
fn heading(message: &str) -> Option<Function> {
    let (rest, start) = hex(message).ok()?;
    let (name, note) = rest.strip_prefix(" <")?.strip_suffix(':')?.rsplit_once('>')?;
    let file_offset = note.find("0x").and_then(|at| Some(pointer(&note[at..]).ok()?.1));
    let name = name.split(['@', '+']).next()?;
    let name = demangle(name, false).unwrap_or_else(|_| name.to_owned());
    Some(Function { name: name.split('(').next()?.to_owned(), start, file_offset })
}

/// The address and the rest of `0x4010 <sum+4>: ud2` or `4010: 0f 0b ud2`.
fn row(message: &str) -> Option<(u64, &str)> {
    let (rest, address) = hex(message).ok()?;
    let text = if rest.starts_with(" <") { rest.split_once(">:")?.1 } else { rest.strip_prefix(':')? };
    text.starts_with([' ', '\t']).then_some((address, text.trim_start()))
}
