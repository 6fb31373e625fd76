//! What a loader grants to libraries at start-up, and refuses to those that are opened later.

use std::rc::Rc;

use whyfail_core::Version;

use super::fault::Fault;
use super::files::Binary;
use super::process::{Object, Process};

/// What glibc keeps of static TLS for libraries that are opened late. musl keeps none.
const RESERVE_BYTES: u64 = 1664;
/// glibc rounds the whole area up to at least this, which can add to the reserve.
const AREA_ALIGNMENT: u64 = 64;

/// The faults of the objects from `first` on, which one `dlopen` adds to the process.
pub fn faults(process: &Process, first: usize) -> Vec<Fault> {
    let (early, late) = process.objects.split_at(first);
    let wants_stack = |object: &&Object| object.elf().is_some_and(|elf| elf.wants_executable_stack);
    let refuses_stack = !process.search.loader.is_musl
        && process.search.system.glibc_is_at_least(&Version::from([2, 41])) == Some(true)
        && !early.iter().any(|object| wants_stack(&object))
        && !is_tuned(process, "execstack=2");
    let refused = late.iter().filter(wants_stack).filter(|_| refuses_stack);
    let refused = refused.map(|object| Fault::ExecutableStack { path: object.path.clone() });
    refused.chain(StaticTls::default().place(process, first)).collect()
}

/// Whether any object from `first` on needs static TLS.
pub fn needs_static_tls(process: &Process, first: usize) -> bool {
    process.objects[first..].iter().filter_map(Object::elf).any(|elf| elf.symbols.uses_static_tls)
}

/// What late libraries have taken of one process's reserve.
#[derive(Default)]
pub struct StaticTls {
    bytes: u64,
    placed: Vec<Rc<Binary>>,
}

impl StaticTls {
    /// Makes room for the objects from `first` on, and returns a fault for each that does not fit.
    pub fn place(&mut self, process: &Process, first: usize) -> Vec<Fault> {
        if is_tuned(process, "optional_static_tls") || is_tuned(process, "rtld.nns") {
            return Vec::new();
        }
        let (early, late) = process.objects.split_at(first);
        let alignment =
            early.iter().filter_map(Object::elf).map(|elf| elf.tls_alignment).fold(AREA_ALIGNMENT, u64::max);
        let reserve = if process.search.loader.is_musl { 0 } else { RESERVE_BYTES.saturating_add(alignment - 1) };
        let mut faults = Vec::new();
        // A library is relocated before those that need it.
        for object in late.iter().rev() {
            let Some(binary) = object.binary() else { continue };
            let elf = &binary.elf;
            if !elf.symbols.uses_static_tls || self.placed.iter().any(|placed| Rc::ptr_eq(placed, binary)) {
                continue;
            }
            self.placed.push(binary.clone());
            let end = self.bytes.saturating_add(elf.tls_bytes).checked_next_multiple_of(elf.tls_alignment.max(1));
            match end.filter(|&end| end <= reserve && elf.tls_alignment <= alignment) {
                Some(end) => self.bytes = end,
                None => faults.push(Fault::StaticTls { path: object.path.clone(), bytes: elf.tls_bytes }),
            }
        }
        faults
    }
}

fn is_tuned(process: &Process, setting: &str) -> bool {
    let local = process.search.system.local().filter(|_| !process.search.loader.is_musl);
    local.is_some_and(|local| local.environment.tunables.contains(setting))
}
