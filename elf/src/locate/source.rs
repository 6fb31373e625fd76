//! Source lines, from a file's DWARF sections.

use std::cell::OnceCell;
use std::rc::Rc;

use addr2line::Context;
use gimli::{Dwarf, EndianRcSlice, LittleEndian, SectionId};

use crate::module::Module;

/// Parts of the paths of code that is inlined everywhere, and so says little: intrinsics and the standard libraries.
const TOOLCHAIN_FOLDERS: &[&str] = &["/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/rustc/"];

/// The sections are read when they are first needed.
#[derive(Default)]
pub struct Sources(OnceCell<Option<Context<EndianRcSlice<LittleEndian>>>>);

impl Sources {
    /// The function and the `file:line` at an address. Of inlined functions, it is the innermost that is the author's.
    pub fn find(&self, module: &Module, address: u64) -> Option<(Option<String>, String)> {
        let context = self.0.get_or_init(|| read(module)).as_ref()?;
        let mut frames = context.find_frames(address).skip_all_loads().ok()?;
        let mut found = None;
        while let Ok(Some(frame)) = frames.next() {
            let Some((file, line)) = frame.location.and_then(|place| place.file.zip(place.line)) else { continue };
            let function = frame.function.and_then(|name| Some(name.raw_name().ok()?.into_owned()));
            found = Some((function, format!("{file}:{line}")));
            if !TOOLCHAIN_FOLDERS.iter().any(|folder| file.contains(folder)) {
                break;
            }
        }
        found
    }
}

fn read(module: &Module) -> Option<Context<EndianRcSlice<LittleEndian>>> {
    let section = |id: SectionId| {
        // They describe variables and types, and are often half of the whole.
        let is_wanted = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists | SectionId::DebugTypes);
        let bytes = is_wanted.then(|| module.unpacked_section(id.name())).flatten().unwrap_or_default();
        Ok::<_, ()>(EndianRcSlice::new(Rc::from(bytes), LittleEndian))
    };
    Context::from_dwarf(Dwarf::load(section).ok()?).ok()
}
