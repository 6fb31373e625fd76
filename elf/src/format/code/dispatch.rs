//! The signs that a file, or its caller, chooses code by what the CPU has.

use iced_x86::{Decoder, DecoderOptions};
use memchr::memmem;

use super::text::Text;
use crate::format::dynamic::Dynamic;
use crate::format::symbols::Symbols;

/// Parts of the names through which a file asks another one about the CPU, in lower case and without underscores.
const CPU_QUERIES: &str = "cpuid cpuinfo cpumodel cpuindicator cpufeature cpuflag cpucap cpuhas cpusupport getauxval hwcap \
    ia32cap rtldglobalro hwfeature supportedtargets";
/// Parts of the names of kernels that a caller chooses among, and of queries such as `SDL_HasAVX2`.
const KERNELS: &str = "avx sse3 sse4 haswell skylake";

const CPUID: &[u8] = b"\x0f\xa2";
const CPU_FILE: &[u8] = b"/proc/cpuinfo";

const PIECE_BYTES: u64 = 1 << 20;
/// Decoding that starts at a wrong byte falls into step within a few instructions.
pub const LEAD_BYTES: u64 = 256;

/// The cheapest signs are looked for first.
pub fn asks_cpu(text: &mut Text, dynamic: &Dynamic, symbols: &Symbols) -> bool {
    let has_part = |name: &[u8], parts: &str| {
        let name: Vec<u8> = name.iter().filter(|&&byte| byte != b'_').map(u8::to_ascii_lowercase).collect();
        parts.split_whitespace().any(|part| memmem::find(&name, part.as_bytes()).is_some())
    };
    // A mangled name also holds the types that `-march` chose for a template, such as `xsimd::avx2`.
    let is_kernel = |name: &[u8]| !name.starts_with(b"_Z") && has_part(name, KERNELS);
    symbols.has_ifunc
        || symbols.imports(dynamic).any(|import| has_part(import.name, CPU_QUERIES) || is_kernel(import.name))
        || symbols.exported_names().any(is_kernel)
        || holds_cpu_query(text)
}

fn holds_cpu_query(text: &mut Text) -> bool {
    let code = text.code.iter().map(|&segment| (segment, true));
    let segments: Vec<_> = code.chain(text.data.iter().map(|&segment| (segment, false))).collect();
    segments.into_iter().any(|(segment, is_code)| {
        (0..segment.size).step_by(PIECE_BYTES as usize).any(|at| {
            // The pieces overlap, so that nothing is missed where they meet.
            let lead = at.min(LEAD_BYTES);
            let bytes = text.bytes(segment.address.wrapping_add(at - lead), lead + PIECE_BYTES + LEAD_BYTES);
            let is_cpuid = |found: usize| {
                starts_instruction(&bytes[found.saturating_sub(LEAD_BYTES as usize)..], found.min(LEAD_BYTES as usize))
            };
            is_code && memmem::find_iter(&bytes, CPUID).filter(|&found| found >= lead as usize).any(is_cpuid)
                || memmem::find(&bytes, CPU_FILE).is_some()
        })
    })
}

/// Whether an instruction starts at `at`, if the x86-64 code in `bytes` is decoded from its first byte.
pub fn starts_instruction(bytes: &[u8], at: usize) -> bool {
    let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
    while decoder.position() < at && decoder.can_decode() {
        let _ = decoder.decode();
    }
    decoder.position() == at
}
