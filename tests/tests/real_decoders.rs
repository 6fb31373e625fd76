//! Which extension an instruction needs: the decoders of text and of bytes, held to each other and to GNU binutils.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::{BTreeMap, BTreeSet};

use iced_x86::{Decoder, DecoderOptions};
use whyfail_core::{Analysis, Catalogue};
use whyfail_tests::{Scratch, needs};

/// The flag of the extension that whyfail reads from each line: empty if it needs none, and `None` if it is not read.
fn flags(lines: &[String]) -> Vec<Option<String>> {
    let catalogue = Catalogue::default();
    let mut flags = vec![None; lines.len()];
    // Repeated facts fold, so each analysis takes lines that stand far apart.
    let stride = lines.len() / 100 + 1;
    for first in 0..stride {
        let mut analysis = Analysis::new(&catalogue);
        lines.iter().skip(first).step_by(stride).for_each(|line| analysis.feed(format!("{line}\n").as_bytes()));
        for fact in analysis.finish().list_facts().iter().filter(|fact| fact.contains(": Instruction ")) {
            let number: usize = fact.split(':').nth(1).unwrap().parse().unwrap();
            let flag = fact.split_once("needs=\"").map_or("", |(_, rest)| rest.split('"').next().unwrap());
            flags[first + (number - 1) * stride] = Some(flag.to_owned());
        }
    }
    flags
}

fn as_in_gdb<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    texts.into_iter().map(|text| format!("=> 0x401000:\t{text}")).collect()
}

/// The text of each instruction by its offset, but for those that objdump does not know.
fn disassembled(objdump: &str, code: &[u8]) -> BTreeMap<usize, String> {
    let scratch = Scratch::default();
    scratch.write("code", code);
    let row = |line: &str| {
        let (offset, text) = line.split_once(":\t")?;
        let is_known = !["bad", ".inst", ".byte"].iter().any(|sign| text.contains(sign));
        Some((usize::from_str_radix(offset.trim(), 16).ok()?, text.to_owned())).filter(|_| is_known)
    };
    scratch.capture(&format!("{objdump} -D -z -b binary --no-show-raw-insn code")).lines().filter_map(row).collect()
}

/// One instance of each x86 encoding with a register and one with memory, each filled up with `nop` to 16 bytes.
fn x86_instructions() -> Vec<[u8; 16]> {
    let mut openings: Vec<Vec<u8>> = Vec::new();
    for (prefix, legacy) in [&[][..], &[0x66], &[0xf3], &[0xf2]].into_iter().enumerate() {
        for wide in [0, 1] {
            let rex = &[0x48][..wide];
            openings.extend([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]].map(|map| [legacy, rex, map].concat()));
            let third = (wide << 7 | 0x78 | prefix) as u8;
            for length in [0, 4] {
                openings.extend([1, 2, 3].map(|map| vec![0xc4, 0xe0 | map, third | length]));
                openings.extend([8, 9, 10].map(|map| vec![0x8f, 0xe0 | map, third | length]));
            }
            for length_and_mask in [0x08, 0x28, 0x48, 0x09] {
                openings.extend([1, 2, 3, 5, 6].map(|map| vec![0x62, 0xf0 | map, third | 4, length_and_mask]));
            }
        }
    }
    let (mut seen, mut all) = (BTreeSet::new(), Vec::new());
    for (opening, opcode) in openings.iter().flat_map(|opening| (0..=255).map(move |opcode| (opening, opcode))) {
        // Some opcodes go on in the field of the first register.
        for operands in (0..8).flat_map(|register| [0xc0, 0xc1, 0x04].map(|second| [second | register << 3, 0x10])) {
            let start = [opening, &[opcode][..], &operands, &[0x10; 10]].concat();
            let instruction = Decoder::new(64, &start, DecoderOptions::NONE).decode();
            let form = (instruction.code(), operands[0] >= 0xc0, instruction.has_op_mask());
            if !instruction.is_invalid() && seen.insert(form) {
                let mut bytes = [0x90; 16];
                bytes[..instruction.len()].copy_from_slice(&start[..instruction.len()]);
                all.push(bytes);
            }
        }
    }
    all
}

#[test]
fn x86_text_in_both_syntaxes_needs_what_its_bytes_need() {
    let instructions = x86_instructions();
    let dump =
        |bytes: &[u8; 16]| bytes.iter().fold("instruction bytes:".to_owned(), |line, byte| format!("{line} {byte:#x}"));
    let by_bytes = flags(&instructions.iter().map(dump).collect::<Vec<_>>());
    let mut wrong = Vec::new();
    for syntax in ["att", "intel"] {
        // Two encodings may have one text, and then either answer is right.
        let mut answers: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
        for (offset, text) in disassembled(&format!("objdump -m i386:x86-64 -M {syntax}"), &instructions.concat()) {
            // Older CPUs run these two as other instructions, so a stop at them tells nothing.
            if offset % 16 == 0 && !text.starts_with("lzcnt") && !text.starts_with("tzcnt") {
                answers.entry(text).or_default().insert(by_bytes[offset / 16].as_deref().unwrap());
            }
        }
        assert!(answers.len() > 8000, "{}", answers.len());
        for ((text, right), flag) in answers.iter().zip(flags(&as_in_gdb(answers.keys()))) {
            if !right.contains(flag.as_deref().unwrap_or_default()) {
                wrong.push(format!("{text}: {flag:?}, not {right:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// What Armv8.2 has beyond the extensions before it, which whyfail does not name.
const UNNAMED: &str = "unnamed";

/// Flags and the assembler's names for them, each after those that it builds on.
const ARM_EXTENSIONS: &[(&str, &str)] = &[
    ("", "armv8-a"),
    ("crc32", "armv8-a+crc"),
    ("pmull", "armv8-a+aes+sha2"),
    ("atomics", "armv8-a+lse"),
    ("asimdrdm", "armv8-a+rdma"),
    (UNNAMED, "armv8.2-a"),
    ("lrcpc", "armv8.2-a+rcpc"),
    ("asimddp", "armv8.2-a+dotprod"),
    ("sha3", "armv8.2-a+sha3"),
    ("sm4", "armv8.2-a+sm4"),
    ("asimdhp", "armv8.2-a+fp16"),
    ("fcma", "armv8.2-a+compnum+fp16"),
    ("asimdfhm", "armv8.2-a+fp16fml"),
    ("i8mm", "armv8.2-a+i8mm"),
    ("bf16", "armv8.2-a+bf16"),
    ("sve", "armv8.2-a+sve"),
    ("svei8mm", "armv8.2-a+sve+i8mm"),
    ("svebf16", "armv8.2-a+sve+bf16"),
    ("sve2", "armv8.2-a+sve2+sve2-aes+sve2-sm4+sve2-bitperm"),
    ("sme", "armv8.2-a+sme"),
];

/// `ldapr`, `aese` and `smstart`, which have too few words for a sample to meet them.
const RARE_WORDS: [u32; 3] = [0xf8bf_c020, 0x4e28_4820, 0xd503_477f];

/// For each text, the first extension with which the assembler takes it.
fn assembled_with(texts: &[&String]) -> Vec<Option<&'static str>> {
    let scratch = Scratch::default();
    scratch.write("code.s", texts.iter().fold(String::new(), |source, text| source + text + "\n"));
    let mut flags = vec![None; texts.len()];
    for (flag, option) in ARM_EXTENSIONS {
        let errors = scratch.capture(&format!("aarch64-linux-gnu-as -march={option} code.s"));
        let errors =
            errors.lines().filter_map(|line| line.strip_prefix("code.s:")?.split_once(": Error")?.0.parse().ok());
        let refused: BTreeSet<usize> = errors.collect();
        assert!(!refused.is_empty(), "the assembler did not run with {option}");
        for (_, first) in flags.iter_mut().enumerate().filter(|(index, _)| !refused.contains(&(index + 1))) {
            first.get_or_insert(*flag);
        }
    }
    flags
}

#[test]
fn arm_text_and_words_need_what_the_assembler_asks_for() {
    needs!("aarch64-linux-gnu-as");
    // Multiples of an odd number near 2^32 divided by the golden ratio spread evenly over all words.
    let words: Vec<u32> = (0..300_000_u32).map(|index| index.wrapping_mul(0x9e37_79b1)).chain(RARE_WORDS).collect();
    let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let mut forms = BTreeMap::new();
    for (offset, text) in disassembled("aarch64-linux-gnu-objdump -m aarch64", &code) {
        let (mnemonic, operands) = text.split_once('\t').unwrap_or((&text, ""));
        let banks = operands.split("//").next().unwrap().split("0x").next().unwrap().replace(char::is_numeric, "");
        forms.entry((mnemonic.to_owned(), banks)).or_insert((words[offset / 4], text));
    }
    let texts: Vec<&String> = forms.values().map(|(_, text)| text).collect();
    let dumps: Vec<String> = forms.values().map(|(word, _)| format!("unhandled instruction {word:#x}")).collect();
    let (by_text, by_word) = (flags(&as_in_gdb(texts.iter().copied())), flags(&dumps));
    let (mut wrong, mut judged) = (Vec::new(), BTreeSet::new());
    for (index, right) in assembled_with(&texts).into_iter().enumerate() {
        let Some(right) = right else { continue };
        judged.insert(right);
        if right == UNNAMED {
            continue;
        }
        // The kernel has flags for these two, which the assembler counts among other extensions.
        let right = ["sha512", "sm3"].into_iter().find(|flag| texts[index].starts_with(flag)).unwrap_or(right);
        // The decoder of words knows only the commonest instructions, and takes some of SVE's successors for SVE.
        let fits = |flag: &str| flag == right || flag == "sve" && right.starts_with("sve");
        if by_text[index].as_deref() != Some(right) || !by_word[index].as_deref().is_none_or(fits) {
            wrong.push(format!("{}: {:?} and {:?}, not {right:?}", texts[index], by_text[index], by_word[index]));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(judged.len(), ARM_EXTENSIONS.len());
}
