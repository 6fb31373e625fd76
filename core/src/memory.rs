//! What an address says by itself.

/// Below this, an address is a null pointer plus a field's offset.
pub const NULL_PAGE: u64 = 0x1000;

/// Files are mapped at multiples of this, so an address keeps its remainder wherever its file is loaded.
pub const PAGE_BYTES: u64 = 0x1000;

/// Linux maps nothing below this (`vm.mmap_min_addr`), so the pointer was likely null.
pub const LOWEST_MAPPING: u64 = 0x1_0000;

/// Where the main thread's 8 MiB end on x86-64 when a debugger turns address randomisation off.
const DEFAULT_STACK_END: u64 = 0x7fff_ff7f_f000;

/// The largest frame for which a fault is still taken to be beside the stack pointer.
const FRAME_BYTES: u64 = 0x1_0000;

/// Without randomisation, nothing is mapped between here and the stack.
const STACK_GAP_START: u64 = 0x7fff_f800_0000;

pub fn is_past_default_stack(address: u64) -> bool {
    (STACK_GAP_START..DEFAULT_STACK_END + 0x100).contains(&address)
}

/// Stacks grow down, so they first fault in the last bytes of a page, high in the address space.
pub fn looks_like_stack_end(address: u64) -> bool {
    is_past_default_stack(address) || (0x7ffc..=0x7fff).contains(&(address >> 32)) && address & 0xfff >= 0xfc0
}

/// A copy that runs off the top of the stack also faults near the stack pointer, but at the start of a page.
pub fn is_beside_stack_pointer(address: u64, sp: u64) -> bool {
    let runs_off_the_top = address > sp && address & 0xfff < 0x40;
    sp >= LOWEST_MAPPING && address.abs_diff(sp) <= FRAME_BYTES && !runs_off_the_top
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_ends_of_the_stack_differ() {
        assert!(is_beside_stack_pointer(0x7ffd_1a3c_4ff8, 0x7ffd_1a3c_5000));
        assert!(is_beside_stack_pointer(0x7ffd_1a3c_4f8c, 0x7ffd_1a3c_4f80));
        assert!(!is_beside_stack_pointer(0x7ffd_1a3c_7000, 0x7ffd_1a3c_5120));
        assert!(!is_beside_stack_pointer(0x8, 0x0));
    }
}
