//! nom parsers for structured tool output. Single messages are line templates in the catalogue instead.
//!
//! A parser is called on every line that holds one of its anchors. It may read the neighbouring lines through the
//! cursor, keeps no state, and returns whatever it could read.

mod answer;
mod backtrace;
mod boot;
mod bundle;
mod cpuinfo;
mod crashed_test;
mod elf_header;
mod ending;
mod gpu;
mod hex;
mod host_block;
mod instruction;
mod kernel_fault;
mod ld_debug;
mod ldd;
mod library_list;
mod listing;
mod nccl_ras;
mod os_release;
mod own_report;
mod packages;
mod prompt;
mod registers;
mod shell;
mod symbol_table;
mod version_list;
mod waits;

pub(crate) use instruction::{decode_instruction, marked_bytes};
pub(crate) use kernel_fault::mapped_address;
pub(crate) use prompt::may_be_prompt;

use crate::facts::Fact;
use crate::segment::Cursor;

pub(crate) struct LineParser {
    /// The command whose output this reads, as a report names what it recognised; may be empty.
    pub tool: &'static str,
    /// Text that such a line holds. Case, white space and quotation marks do not count.
    /// Each anchor under 5 bytes costs a pass over the input.
    pub anchors: &'static [&'static str],
    pub parse: fn(Cursor) -> Vec<Fact>,
}

/// The number of the parser of prompts, which has no anchors.
pub(crate) const PROMPT_PARSER: u32 = 0;

/// The number of the parser of package lists, to whose anchors a catalogue can add.
pub(crate) const PACKAGE_PARSER: u32 = 1;

/// The number of the parser of lists of libraries, whose anchors stand in every line of a loader's trace.
const LIBRARY_PARSER: u32 = 2;

/// A test of a line with its prefixes, which is false only if the parser would find nothing.
pub(crate) fn quick_test(parser: u32) -> Option<fn(&str) -> bool> {
    (parser == LIBRARY_PARSER).then_some(library_list::may_list_files)
}

pub(crate) const PARSERS: &[LineParser] = &[
    prompt::PARSER,
    packages::PARSER,
    library_list::FILES,
    boot::PARSER,
    host_block::PARSER,
    bundle::PARSER,
    answer::PARSER,
    own_report::TERMINAL,
    own_report::MARKDOWN,
    // Crashes and CPUs
    backtrace::HEADED,
    backtrace::NUMBERED,
    backtrace::STOP,
    backtrace::UNNUMBERED,
    cpuinfo::FLAGS,
    cpuinfo::MODEL,
    crashed_test::GOOGLE_TEST,
    crashed_test::PYTHON,
    instruction::BYTES,
    instruction::DISASSEMBLY,
    kernel_fault::PARSER,
    listing::PARSER,
    prompt::IMPORT,
    registers::PARSER,
    // Endings
    ending::compiler::PARSER,
    ending::node::PARSER,
    ending::standalone::PARSER,
    ending::traceback::PARSER,
    // GPUs
    gpu::amd_errors::AMD_SMI,
    gpu::amd_errors::ROCM_SMI,
    gpu::csv::PARSER,
    gpu::dcgmi::PARSER,
    gpu::driver::PARSER,
    gpu::exporter::PARSER,
    gpu::list::PARSER,
    gpu::mode::PARSER,
    gpu::nvlink::ERRORS,
    gpu::nvlink::LETTERS,
    gpu::nvlink::STATUS,
    gpu::query::PARSER,
    gpu::table::PARSER,
    gpu::topology::PARSER,
    gpu::xid::PARSER,
    // Hangs
    backtrace::dump::LONE_STACK,
    backtrace::dump::MUTEX,
    backtrace::dump::THREAD,
    nccl_ras::JSON,
    nccl_ras::TEXT,
    waits::PARSER,
    // Libraries
    elf_header::FILE,
    elf_header::MACHINE,
    elf_header::READELF,
    ld_debug::PARSER,
    ldd::PARSER,
    library_list::LDCONFIG,
    os_release::PARSER,
    shell::PARSER,
    symbol_table::PARSER,
    version_list::PARSER,
];

/// The facts of one kind that parsers and combiners draw from `text`.
#[cfg(test)]
pub(crate) fn read<K: crate::facts::Kind>(text: &str) -> Vec<K> {
    let catalogue = crate::Catalogue::default();
    let mut analysis = crate::Analysis::new(&catalogue);
    analysis.feed(text.as_bytes());
    analysis.finish().facts.of().map(|(value, _)| value).collect()
}
