//! What `file`, `readelf -h`, `-l` and `-d`, and `objdump -p` say about a file as a whole.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_until};
use nom::character::complete::{char, space1};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::LineParser;
use super::shell::subject;
use crate::facts::Fact;
use crate::facts::loader::{ElfFile, Needed, NotElf};
use crate::library::{base, is_library};
use crate::segment::Cursor;

pub(super) const FILE: LineParser = LineParser {
    tool: "file",
    anchors: &[
        ": ELF 64-bit",
        ": ELF 32-bit",
        ": Mach-O",
        ": PE32",
        "ASCII text",
        "Unicode text",
        "HTML document",
        ": empty",
        ": data",
    ],
    parse: parse_file,
};

pub(super) const READELF: LineParser = LineParser {
    tool: "readelf",
    anchors: &["(NEEDED)", "NEEDED lib", "Requesting program interpreter", ".so.1]", ".so.2]", ".so.3]"],
    parse: parse_readelf,
};

pub(super) const MACHINE: LineParser = LineParser { tool: "readelf", anchors: MACHINE_LABELS, parse: parse_machine };

/// In the languages of binutils 2.40.
#[rustfmt::skip]
const MACHINE_LABELS: &[&str] = &[
    "Machine:", "系统架构:", "系統架構:", "マシン:", "Kone:", "Macchina:", "Makine:", "Màquina:", "Máquina:", "Mașină:", "Maskin:",
    "Maskine:", "Máy:", "Mesin:", "Počítač:", "Машина:",
];

/// How the two tools name processors. `ARM aarch64` must be tried before `ARM`.
const ARCHITECTURES: &[(&str, &str)] = &[
    ("x86-64", "x86_64"),
    ("aarch64", "aarch64"),
    ("80386", "i386"),
    ("i386", "i386"),
    ("arm", "arm"),
    ("powerpc", "ppc64le"),
    ("s/390", "s390x"),
    ("risc-v", "riscv64"),
    ("loongarch", "loongarch64"),
];

const OTHER_CONTENTS: &[&str] =
    &["Mach-O", "PE32", "ASCII text", "Unicode text", "UTF-8 Unicode text", "HTML document"];

fn architecture(description: &str) -> Option<String> {
    let description = description.to_ascii_lowercase();
    ARCHITECTURES.iter().find(|(name, _)| description.contains(name)).map(|&(_, arch)| arch.into())
}

fn parse_file(line: Cursor) -> Vec<Fact> {
    let Ok((description, path)) = described(line.message()) else { return Vec::new() };
    let not_elf = |content: &str| vec![line.fact(NotElf { path: path.into(), content: content.into() })];
    let mut traits = description.split(", ");
    let content = traits.next().unwrap_or_default();
    if description.contains("missing section headers") {
        not_elf("missing section headers")
    } else if content.starts_with("ELF ") {
        let processor = traits.next().unwrap_or_default();
        let interpreter = traits.find_map(|text| text.strip_prefix("interpreter ")).map(Into::into);
        vec![line.fact_at(processor, ElfFile { path: Some(path.into()), arch: architecture(processor), interpreter })]
    } else if OTHER_CONTENTS.iter().any(|other| content.starts_with(other))
        || content.ends_with(" script")
        || matches!(description, "empty" | "data") && is_library(path)
    {
        not_elf(content)
    } else {
        Vec::new()
    }
}

/// `path: `
fn described(input: &str) -> IResult<&str, &str> {
    let may_hold_spaces = input.starts_with('/') || input.starts_with("./");
    terminated(take_till1(|c| c == ':' || c == ' ' && !may_hold_spaces), (char(':'), space1)).parse(input)
}

fn parse_readelf(line: Cursor) -> Vec<Fact> {
    let message = line.message();
    let path = || subject(line, &["readelf", "objdump"]).map(Into::into);
    if let Ok((_, name)) = needed(message) {
        if !is_library(name) {
            return Vec::new();
        }
        return vec![line.fact_at(name, Needed { name: name.into(), by: path() })];
    }
    let interpreter = interpreter(message).map(|loader| Some(loader.into()));
    Vec::from_iter(interpreter.map(|interpreter| line.fact(ElfFile { path: path(), arch: None, interpreter })))
}

/// The path in `[Requesting program interpreter: /lib/ld-linux.so.2]`. In other languages, a loader's name tells it.
fn interpreter(message: &str) -> Option<&str> {
    let (label, path) = message.strip_prefix('[')?.trim_end_matches(']').split_once(':')?;
    let path = path.trim();
    let is_loader = path.starts_with('/') && ["ld-", "ld.", "ld64."].iter().any(|name| base(path).starts_with(name));
    (is_loader || label == "Requesting program interpreter").then_some(path)
}

fn parse_machine(line: Cursor) -> Vec<Fact> {
    let path = || subject(line, &["readelf"]).map(Into::into);
    // Reports about a computer have `Machine:` lines too.
    let is_header = || {
        let mut around = line.preceding().take(8).map(Cursor::message);
        around.any(|above| above.contains("ELF") || above.contains("readelf") || above.starts_with("OS/ABI:"))
    };
    let arch = MACHINE_LABELS.iter().find_map(|label| line.message().strip_prefix(label));
    let arch = arch.filter(|_| is_header()).and_then(architecture);
    Vec::from_iter(arch.map(|arch| line.fact(ElfFile { path: path(), arch: Some(arch), interpreter: None })))
}

/// `0x01 (NEEDED)  Shared library: [libz.so.1]` in any language, or `NEEDED  libz.so.1`.
fn needed(input: &str) -> IResult<&str, &str> {
    let readelf = preceded((take_until("(NEEDED)"), take_until("["), char('[')), take_until("]"));
    let objdump = preceded((tag("NEEDED"), space1), take_till1(char::is_whitespace));
    alt((readelf, objdump)).parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::read;

    #[test]
    fn file_names_the_processor_and_the_loader() {
        let files = read::<ElfFile>(
            "app: ELF 64-bit LSB pie executable, ARM aarch64, version 1 (SYSV), interpreter /lib/ld-musl-aarch64.so.1, stripped",
        );
        assert_eq!(files[0].arch.as_deref(), Some("aarch64"));
        assert_eq!(files[0].interpreter.as_deref(), Some("/lib/ld-musl-aarch64.so.1"));
    }

    #[test]
    fn file_tells_what_else_a_library_holds() {
        let found =
            read::<NotElf>("libz.so.1:   ASCII text, with no line terminators\nlibm.so.6: empty\nqueue: empty\n");
        assert_eq!(found.iter().map(|file| file.content.as_str()).collect::<Vec<_>>(), ["ASCII text", "empty"]);
    }

    #[test]
    fn reads_a_header_but_not_a_machine_report() {
        let header = "$ readelf -h app\n  Class:  ELF64\n  Machine:  Advanced Micro Devices X86-64\n";
        assert_eq!(read::<ElfFile>(header)[0].arch.as_deref(), Some("x86_64"));
        assert_eq!(read::<ElfFile>("Machine: aarch64\n"), []);
    }

    #[test]
    fn both_tools_list_needed_libraries() {
        let rows = " 0x0000000000000001 (NEEDED)   共享库：[libz.so.1]\n  NEEDED               libc.so.6\n";
        assert_eq!(
            read::<Needed>(rows).iter().map(|needed| needed.name.as_str()).collect::<Vec<_>>(),
            ["libz.so.1", "libc.so.6"]
        );
    }
}
