//! The instruction at which a program stopped: a debugger's disassembly, or bytes in a crash report.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{char, space0, space1};
use nom::combinator::{map_res, opt};
use nom::multi::many_m_n;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::LineParser;
use super::hex::{hex, pointer};
use super::registers::null_operand;
use crate::cpu::{InstructionClass, arm, class_of_text, x86_bytes};
use crate::facts::Fact;
use crate::facts::cpu::Instruction;
use crate::segment::Cursor;
use crate::word::is_among;

pub(super) const DISASSEMBLY: LineParser =
    LineParser { tool: "", anchors: &["=> 0x", "-> 0x", "► 0x", "→ 0x", "i $pc", "i $rip"], parse: disassembly };

pub(super) const BYTES: LineParser = LineParser {
    tool: "",
    anchors: &[
        "Code:",
        "instruction bytes:",
        "Instructions: (pc=",
        "unhandled instruction 0x",
        "Invalid instruction at 0x",
    ],
    parse: machine_code,
};

/// The longest x86 instruction.
const MAX_BYTES: usize = 15;

fn instruction((mnemonic, class): (String, InstructionClass)) -> Instruction {
    let needs = if let InstructionClass::Needs(extension) = class { Some(extension.flag.into()) } else { None };
    Instruction {
        mnemonic,
        needs,
        is_trap: class == InstructionClass::Trap,
        is_push: class == InstructionClass::Pushes,
    }
}

fn disassembly(line: Cursor) -> Vec<Fact> {
    let marker = alt((tag("=>"), tag("->"), tag("►"), tag("→")));
    let found = match preceded((marker, space0), after_address).parse(line.message()) {
        Ok((text, ())) => Some((line, text)),
        // Old versions of gdb, and pastes, lack the arrow.
        Err(_) if line.message().contains("i $") => {
            line.following().next().and_then(|next| Some((next, after_address(next.message()).ok()?.0)))
        }
        Err(_) => None,
    };
    let Some((line, text)) = found else { return Vec::new() };
    let Some((found, (_, operands))) = from_text(text).zip(split(text)) else { return Vec::new() };
    [line.fact_at(text, found)].into_iter().chain(null_operand(line, &operands)).collect()
}

/// The instruction in a row of a disassembly, given what follows the address.
pub(super) fn from_text(text: &str) -> Option<Instruction> {
    let (mnemonic, operands) = split(text)?;
    let encoding = ["{vex}", "{evex}"].into_iter().find(|mark| text.contains(mark)).unwrap_or_default();
    let class = class_of_text(&mnemonic, &format!("{operands} {encoding}"));
    Some(instruction((mnemonic, class)))
}

/// Skips `0x4010 <sum(int)+4>:`, whose name may hold any character.
fn after_address(input: &str) -> IResult<&str, ()> {
    let name = alt((take_until(">:\t"), take_until(">: "), take_until(">  "))).and(char('>'));
    (pointer, space0, opt(preceded(char('<'), name)), opt(char(':')), space0).map(|_| ()).parse(input)
}

/// The mnemonic and the operands, in lower case, without raw bytes, prefixes or a comment.
fn split(text: &str) -> Option<(String, String)> {
    let text = text.split([';', '<']).next()?.split(" # ").next()?.to_ascii_lowercase();
    let is_raw = |word: &str| matches!(word.len(), 2 | 8) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_prefix = |word: &str| is_among(word, "lock rep repz repnz data16 notrack bnd rex* {vex} {evex}");
    let mut words = text.split_whitespace().skip_while(|word| is_raw(word) || is_prefix(word));
    let mnemonic = words.next().filter(|word| word.starts_with(|c: char| c.is_ascii_lowercase()))?;
    Some((mnemonic.to_owned(), words.collect::<Vec<_>>().join(" ")))
}

fn machine_code(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    let after = |mark| message.split_once(mark).map(|(_, rest)| rest);
    let decoded = if let Some(dump) = message.strip_prefix("Code:") {
        kernel_code(line, dump)
    } else if let Some(dump) = after("instruction bytes:") {
        let is_arm = || line.following().take(2000).any(|later| later.message().starts_with("r29 "));
        bytes(dump).ok().and_then(|(_, bytes)| {
            decode(&bytes, message.contains("aarch64 i") || !message.contains("vex ") && is_arm())
        })
    } else if let Some((_, dump)) = after("Invalid instruction at ").and_then(|report| report.split_once(':')) {
        // Julia lists bytes on x86, and one word on Arm.
        match bytes(&dump.replace(',', " ")) {
            Ok((_, bytes)) => x86_bytes::decode(&bytes),
            Err(_) => hex(dump.trim()).ok().and_then(|(_, word)| arm::decode(word.try_into().ok()?)),
        }
    } else if let Some(word) = after("unhandled instruction ") {
        hex(word).ok().and_then(|(_, word)| arm::decode(word.try_into().ok()?))
    } else {
        return after("(pc=").and_then(|pc| jvm_code(line, hex(pc).ok()?.1)).into_iter().collect();
    };
    decoded.map(|decoded| line.fact(instruction(decoded))).into_iter().collect()
}

fn bytes(input: &str) -> IResult<&str, Vec<u8>> {
    many_m_n(1, 2 * MAX_BYTES, preceded(space0, map_res(hex, u8::try_from))).parse(input)
}

fn decode(bytes: &[u8], is_arm: bool) -> Option<(String, InstructionClass)> {
    if is_arm { arm::decode(u32::from_le_bytes(*bytes.first_chunk()?)) } else { x86_bytes::decode(bytes) }
}

/// x86 marks the first byte as `<8b>`, and arm64 the word as `(b9400000)`.
fn kernel_code(line: Cursor, dump: &str) -> Option<(String, InstructionClass)> {
    // The kernel prints the same line for its own faults and warnings.
    let marks = ["segfault at", "undefined instruction: pc=", "unexpected fatal signal", "RIP: 0033"];
    line.preceding().take(2).find(|earlier| marks.iter().any(|mark| earlier.message().contains(mark)))?;
    if let Some((_, word)) = dump.split_once('(') {
        return arm::decode(hex(word).ok()?.1.try_into().ok()?);
    }
    x86_bytes::decode(&marked_bytes(dump)?)
}

/// The bytes of a kernel's `Code:` line on x86, from the marked one on.
pub(crate) fn marked_bytes(dump: &str) -> Option<Vec<u8>> {
    let marked = &dump[dump.find('<')?..];
    let (_, (first, rest)) = (delimited(char('<'), bytes, char('>')), opt(bytes)).parse(marked).ok()?;
    Some([first, rest.unwrap_or_default()].concat())
}

/// The instruction that `bytes` start with.
pub(crate) fn decode_instruction(bytes: &[u8], is_arm: bool) -> Option<Instruction> {
    decode(bytes, is_arm).map(instruction)
}

/// The JVM dumps 16 bytes a row, and one row starts at the program counter. On Arm, newer versions dump words.
fn jvm_code(header: Cursor, pc: u64) -> Option<Fact> {
    let is_arm = header.preceding().any(|earlier| earlier.message().contains("-aarch64"));
    header.following().take(20).find_map(|row| {
        let (dump, start) = terminated(pointer, (char(':'), space1)).parse(row.message()).ok()?;
        let decoded = match bytes(dump) {
            _ if start != pc => None,
            Ok((_, bytes)) => decode(&bytes, is_arm),
            Err(_) => arm::decode(hex(dump).ok()?.1.try_into().ok()?),
        };
        Some(row.fact_at(dump, instruction(decoded?)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    #[test]
    fn every_form_gives_the_same_instruction() {
        for text in [
            "=> 0x4010 <std::vector<int>::fill()+4>:\tvpmulld %ymm0,%ymm0,%ymm0",
            "=> 0x4010:\tc4 e2 7d 40 c0\tvpmulld ymm0,ymm0,ymm0",
            "->  0x4010 <+4>: vpmulld %ymm0, %ymm0, %ymm0 ; comment",
            " ► 0x4010 <sum+4>    vpmulld ymm0, ymm0, ymm0",
            "(gdb) x/i $pc\n0x4010 <sum+4>:\tvpmulld %ymm0,%ymm0,%ymm0",
            "instruction bytes: 0xc4 0xe2 0x7d 0x40 0xc0 0x90",
            "Invalid instruction at 0x4010: 0xc4, 0xe2, 0x7d, 0x40, 0xc0, 0x90",
            "app[7]: segfault at 0\nCode: 90 90 <c4> e2 7d 40 c0 90",
            "Instructions: (pc=0x4010)\n0x4000:   90 90 90 90\n0x4010:   c4 e2 7d 40 c0 90",
        ] {
            let expected =
                Instruction { mnemonic: "vpmulld".into(), needs: Some("avx2".into()), is_trap: false, is_push: false };
            assert_eq!(read::<Instruction>(text), [expected], "{text}");
        }
    }

    #[test]
    fn reads_arm64_words() {
        let text = "app[7]: undefined instruction: pc=00400758\nCode: d503201f d503201f (b8e00041)";
        assert_eq!(read::<Instruction>(text)[0].needs.as_deref(), Some("atomics"));
    }

    #[test]
    fn the_kernels_own_code_is_not_a_programs() {
        assert_eq!(read::<Instruction>("RIP: 0010:drm_put+0x5c/0x70\nCode: 5d c3 <0f> 0b eb f4"), []);
    }
}
