//! The GPU generations for which a file's CUDA fat binaries hold code.
//!
//! NVIDIA does not document the layout. The fields read here are those that agree with `cuobjdump` on real libraries.

use std::collections::BTreeSet;

use object::Endianness;
use object::read::elf::{FileHeader, SectionHeader};

use super::image::Image;

const SECTION: &[u8] = b".nv_fatbin\0";
const MAGIC: u64 = 0xba55_ed50;
const CONTAINER_HEADER: u64 = 16;
const ENTRY_HEADER: u64 = 48;
const PTX: u64 = 1;
const MACHINE_CODE: u64 = 2;
/// Set for targets such as `sm_90a`, which run on that one capability.
const ONE_CAPABILITY: u64 = 1 << 20;
/// Set for targets such as `compute_100f`, which run on later capabilities of that family only.
const ONE_FAMILY: u64 = 1 << 21;
/// Far more than real libraries hold, in headers and in distinct targets.
const MAX_READS: usize = 1 << 20;
const HIGHEST_TARGET: u64 = 999;

/// Targets as `nvcc` names them: `sm_80` and `sm_90a` for machine code, `compute_90` and `compute_100f` for PTX.
#[derive(Clone, Default)]
pub struct GpuCode(pub BTreeSet<(u32, String)>);

impl GpuCode {
    /// Nothing unless every byte was understood, since a partial list would wrongly rule GPUs out.
    pub(super) fn read<H: FileHeader<Endian = Endianness>>(image: &mut Image, header: &H) -> Option<Self> {
        let (mut at, size) = image.section(header, SECTION)?.file_range(image.endian)?;
        let (section_end, mut container_end) = (at.checked_add(size)?, at);
        let mut targets = BTreeSet::new();
        for _ in 0..MAX_READS {
            if at.saturating_add(CONTAINER_HEADER) > section_end {
                return Some(Self(targets));
            }
            if at < container_end {
                let entry = image.bytes(at, ENTRY_HEADER).ok()?;
                let (kind, number) = (field(&entry, 0, 2), field(&entry, 28, 4));
                let suffix = match field(&entry, 40, 8) {
                    flags if flags & ONE_CAPABILITY != 0 => "a",
                    flags if flags & ONE_FAMILY != 0 => "f",
                    _ => "",
                };
                if matches!(kind, PTX | MACHINE_CODE) && number <= HIGHEST_TARGET {
                    let prefix = if kind == PTX { "compute" } else { "sm" };
                    targets.insert((number as u32, format!("{prefix}_{number}{suffix}")));
                } else {
                    return None;
                }
                at = at.checked_add(field(&entry, 4, 4).max(ENTRY_HEADER))?.checked_add(field(&entry, 8, 8))?;
                continue;
            }
            let container = image.bytes(at, CONTAINER_HEADER).ok()?;
            match field(&container, 0, 4) {
                MAGIC => {
                    at += field(&container, 6, 2).max(CONTAINER_HEADER);
                    container_end = at.checked_add(field(&container, 8, 8))?;
                }
                // Padding between containers.
                0 => at += 4,
                _ => return None,
            }
        }
        None
    }
}

/// A little-endian number of `len` bytes.
fn field(header: &[u8], at: usize, len: usize) -> u64 {
    header[at..at + len].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
