//! The shortcuts of the scan: the anchors, and the lines that are counted rather than read. Neither may change a report.

use anyhow::Result;
use whyfail_core::{Analysis, Options};

use crate::common::CATALOGUE;
use crate::{Target, parsers};

pub const TARGET: Target = Target { name: "scan", run, seeds, code: &["core/src/parse", "core/src/text"] };

/// A text this short is also read as a storm of itself, with other digits each time.
const STORM_BYTES: usize = 200;
const STORM_REPEATS: usize = 24;

fn run(input: &[u8]) {
    let repeats = if input.len() < STORM_BYTES && input.len().is_multiple_of(4) { STORM_REPEATS } else { 1 };
    let text: Vec<u8> = (0..repeats).flat_map(|round| with_a_digit_changed(input, round)).collect();
    let [scanned, exhaustive] = [Analysis::new(&CATALOGUE), Analysis::without_scan(&CATALOGUE)].map(|mut analysis| {
        analysis.feed(&text);
        analysis.finish().report(&Options::default())
    });
    assert_eq!(scanned.findings, exhaustive.findings, "the scan changed the findings");
    assert_eq!(scanned.notices, exhaustive.notices, "the scan changed the notices");
    assert_eq!(scanned.ending, exhaustive.ending, "the scan changed the ending");
}

/// Round 0 changes nothing.
fn with_a_digit_changed(input: &[u8], round: usize) -> Vec<u8> {
    let mut text = [input, b"\n"].concat();
    let digits: Vec<usize> = (0..input.len()).filter(|&at| input[at].is_ascii_digit()).collect();
    if round > 0 && !digits.is_empty() {
        text[digits[round * 7 % digits.len()]] = b'0' + (round % 10) as u8;
    }
    text
}

/// A few short ones, since every template is tried on every line.
fn seeds() -> Result<Vec<Vec<u8>>> {
    Ok(parsers::seeds()?.into_iter().filter(|seed| seed.len() < 400).step_by(6).collect())
}
