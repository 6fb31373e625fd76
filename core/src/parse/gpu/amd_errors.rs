//! The counts of uncorrectable errors in `amd-smi metric` and `rocm-smi --showrasinfo`.

use super::query::entry;
use crate::facts::Fact;
use crate::facts::gpu::AmdErrors;
use crate::parse::LineParser;
use crate::segment::Cursor;

pub(in crate::parse) const AMD_SMI: LineParser =
    LineParser { tool: "amd-smi", anchors: &["UNCORRECTABLE_COUNT:"], parse: metric };

pub(in crate::parse) const ROCM_SMI: LineParser =
    LineParser { tool: "rocm-smi", anchors: &["Correctable Error Uncorrectable Error"], parse: table };

/// The total, or the count of one block, whose name stands two lines above.
fn metric(line: Cursor) -> Vec<Fact> {
    let (block, count) = match entry(line) {
        Some(("TOTAL_UNCORRECTABLE_COUNT", count)) => (None, count),
        Some(("UNCORRECTABLE_COUNT", count)) => match line.preceding().nth(1).and_then(entry) {
            Some((block, "")) => (Some(block), count),
            _ => return Vec::new(),
        },
        _ => return Vec::new(),
    };
    Vec::from_iter(errors(line, block, count))
}

/// Each row has a block, its state, and the counts of correctable and uncorrectable errors where it is counted.
fn table(heading: Cursor) -> Vec<Fact> {
    let is_row = |row: &Cursor| row.message().starts_with(|c: char| c.is_ascii_uppercase()) && index(*row).is_none();
    let read = |row: Cursor| match row.message().split_whitespace().collect::<Vec<_>>()[..] {
        [block, "ENABLED", _, count] => errors(row, Some(block), count),
        _ => None,
    };
    heading.following().take_while(is_row).filter_map(read).collect()
}

fn errors(line: Cursor, block: Option<&str>, count: &str) -> Option<Fact> {
    let uncorrectable = count.parse().ok().filter(|&count| count > 0)?;
    let (index, block) = (line.preceding().find_map(index), block.map(str::to_lowercase));
    Some(line.fact(AmdErrors { index, pci: None, block, uncorrectable }))
}

/// `GPU: 3` in `amd-smi`, and `GPU[3]: RAS INFO` in `rocm-smi`, whose start passes for a logger's prefix.
fn index(line: Cursor) -> Option<u32> {
    let of_rocm_smi = || Some(line.line().text.split_once("GPU[")?.1.split_once(']')?.0);
    line.message().strip_prefix("GPU:").or_else(of_rocm_smi)?.trim().parse().ok()
}
