//! Decoding, cleaning, prefixes, records, journal entries and redaction.

use std::sync::LazyLock;

use anyhow::Result;
use whyfail_core::input::{Transcoder, decode, plain_line};
use whyfail_core::{Catalogue, Redactor};

use crate::Target;
use crate::common::{self, CATALOGUE};

const CODE: &[&str] = &["core/src/text", "core/src/redact", "core/src/detect"];

pub const TARGET: Target = Target { name: "text", run, seeds, code: CODE };

/// The redactor searches its catalogue for each name, which with the real one would be most of a run.
static NO_RULES: LazyLock<Catalogue> = LazyLock::new(Catalogue::default);

const MESSAGE: &str = "Segmentation fault (core dumped)";

const TOKEN: &str = "Zq8vLx2Rk7TnB4wYp9Hd";

fn run(input: &[u8]) {
    let (mut whole, mut in_pieces, mut transcoder) = (Vec::new(), Vec::new(), Transcoder::default());
    Transcoder::default().push(input, true, &mut whole);
    input.chunks(input.len() % 7 + 1).for_each(|piece| transcoder.push(piece, false, &mut in_pieces));
    transcoder.push(&[], true, &mut in_pieces);
    assert_eq!(whole, in_pieces, "the cuts changed the decoding");

    let lines: Vec<String> = whole.split_inclusive(|&byte| byte == b'\n').map(plain_line).collect();
    lines.iter().for_each(|line| common::assert_is_plain(line));
    let report = common::report(&common::diagnose(&CATALOGUE, input), input.len());
    for evidence in common::evidence(&report) {
        let line = &lines[evidence.line as usize - 1];
        // A structured record is quoted by its decoded fields.
        let may_be_record = line.contains(['"', '=', ',']);
        assert!(
            may_be_record || line.contains(evidence.text.trim_matches('…')),
            "{line:?} is quoted as {:?}",
            evidence.text
        );
    }

    redact(&decode(input));
}

fn redact(text: &str) {
    let text = format!("{text}\nexport HF_TOKEN={TOKEN}\n");
    let mut redactor = Redactor::new(&NO_RULES, b"salt");
    let redacted = redactor.redact(&text);
    assert_eq!(redacted.matches('\n').count(), text.matches('\n').count(), "redacting moved the lines");
    assert!(!redacted.lines().next_back().is_some_and(|line| line.contains(TOKEN)), "what came before hid a secret");
    redactor.replacements();
    if text.len().is_multiple_of(4) {
        let mut afresh = Redactor::new(&NO_RULES, b"salt");
        afresh.learn(&text);
        assert_eq!(afresh.redact_noted(&text, &[]), redacted, "the notes changed the result");
    }
}

/// The unit tests hold every kind of prefix and markup. A message after each gives evidence to check.
fn seeds() -> Result<Vec<Vec<u8>>> {
    let literals =
        crate::literals(&[CODE, &["tests/tests/redaction"]].concat())?.into_iter().filter(|literal| literal.len() > 12);
    let mut seeds: Vec<Vec<u8>> = literals.map(|literal| format!("{literal} {MESSAGE}\n").into_bytes()).collect();
    seeds.push(format!("\u{feff}段错误\n{MESSAGE}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    seeds.push(MESSAGE.encode_utf16().flat_map(u16::to_be_bytes).collect());
    seeds.push(b"\xb6\xce\xb4\xed\xce\xf3 (core dumped)\n".to_vec());
    seeds.push(format!(r#"{{"log":"{MESSAGE}\n","time":"2026-03-02T10:11:12.5Z"}}"#).into_bytes());
    let times = r#""__REALTIME_TIMESTAMP":"1772446272000000","__MONOTONIC_TIMESTAMP":"5000000""#;
    seeds.push(format!(r#"{{{times},"_HOSTNAME":"gpu7","_PID":"7","_COMM":"sh","MESSAGE":"{MESSAGE}"}}"#).into_bytes());
    let fields = format!("_BOOT_ID=0a1b\n_HOSTNAME=gpu7\n_PID=7\nSYSLOG_IDENTIFIER=sh\nMESSAGE={MESSAGE}\n");
    let export = format!("__CURSOR=s=1\n__REALTIME_TIMESTAMP=1772446272000000\n{fields}\n");
    let verbose = fields
        .lines()
        .fold("Mon 2026-03-02 10:11:12.000000 UTC [s=1;i=2]".to_owned(), |rows, row| rows + "\n    " + row);
    let binary = export.replace("MESSAGE=", "MESSAGE\n\x20\0\0\0\0\0\0\0");
    let pretty =
        format!("{{\n\t\"_BOOT_ID\" : \"0a1b\",\n\t{times},\n\t\"MESSAGE\" : [ 75, 105, 108, 108, 101, 100 ]\n}}\n");
    seeds.extend([export, verbose, binary, pretty].map(String::into_bytes));
    for row in
        ["#12 4.321 {}", "│ {} │", "ts=2026-03-02T10:11:12Z level=error msg=\"{}\"", "2026-03-02 10:11:12,gpu7,\"{}\""]
    {
        seeds.push(["epoch 1", MESSAGE, "done"].map(|text| row.replace("{}", text) + "\n").concat().into_bytes());
    }
    Ok(seeds)
}
