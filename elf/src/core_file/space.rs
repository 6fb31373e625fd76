//! A dumped process's memory, completed by the files that are shown to be the builds which it ran.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use whyfail_core::library::base;

use super::SearchPaths;
use super::images::{Fingerprint, HEAD_BYTES, Head, Image, VDSO, images};
use super::memory::Memory;
use super::notes::Notes;
use crate::locate::Sources;
use crate::module::Module;
use crate::paths::name_of;
use crate::stack::{AddressSpace, CallingConvention};

const VDSO_BYTES: u64 = 1 << 20;

/// Where distributions install debug files, by build id.
const DEBUG_FOLDER: &str = "/usr/lib/debug/.build-id";

/// Why an image has no file.
pub(super) enum MissingFile {
    Gone,
    /// The file that was tried in its place.
    OtherBuild(PathBuf),
    /// The core file has nothing to check a file by.
    Unchecked,
}

struct FoundFile {
    module: Rc<Module>,
    /// The lowest of its own addresses.
    base: u64,
    /// A separate file with its symbols, and whether the user gave it.
    debug: Option<(Module, bool)>,
    sources: Sources,
}

pub(super) struct CoreSpace<'a> {
    memory: &'a Memory,
    notes: &'a Notes,
    search: &'a SearchPaths<'a>,
    pub images: Vec<Image>,
    /// For each image, once it was needed.
    files: Vec<OnceCell<Result<FoundFile, MissingFile>>>,
    /// Many threads have the same frames, and finding a name takes a pass over all symbols.
    names: RefCell<HashMap<u64, Option<String>>>,
}

impl<'a> CoreSpace<'a> {
    pub fn new(memory: &'a Memory, notes: &'a Notes, search: &'a SearchPaths<'a>) -> Self {
        let images =
            images(memory, notes, |program| search.file_for(program).map_or(Vec::new(), |path| search.head(&path)));
        let files = images.iter().map(|_| OnceCell::new()).collect();
        Self { memory, notes, search, images, files, names: RefCell::default() }
    }

    /// The images whose files were needed and not found.
    pub fn missing_files(&self) -> impl Iterator<Item = (&Image, &MissingFile)> {
        self.images.iter().zip(&self.files).filter_map(|(image, file)| Some((image, file.get()?.as_ref().err()?)))
    }

    /// The address of a variable, if one of the images that `is_owner` picks has it.
    pub fn variable(&self, name: &str, is_owner: impl Fn(&Image) -> bool) -> Option<u64> {
        self.images.iter().filter(|image| is_owner(image)).find_map(|image| {
            let (found, _) = self.found_at(image.addresses.start)?;
            Some(image.addresses.start.wrapping_add(found.module.symbol_address(name)?.wrapping_sub(found.base)))
        })
    }

    fn index_at(&self, address: u64) -> Option<usize> {
        let at = self.images.partition_point(|image| image.addresses.start <= address).checked_sub(1)?;
        self.images[at].addresses.contains(&address).then_some(at)
    }

    fn found_at(&self, address: u64) -> Option<(&FoundFile, u64)> {
        let at = self.index_at(address)?;
        let found = self.files[at].get_or_init(|| self.find(&self.images[at])).as_ref().ok()?;
        Some((found, (address - self.images[at].addresses.start).wrapping_add(found.base)))
    }

    fn find(&self, image: &Image) -> Result<FoundFile, MissingFile> {
        let (module, head) = if image.path == VDSO {
            let bytes = self.memory.bytes(image.addresses.start, VDSO_BYTES);
            (Some(Module::of(Box::new(Cursor::new(bytes.clone())))), bytes)
        } else {
            let path = self.search.file_for(image)?;
            (Module::open(self.search.fs, &path), self.search.head(&path))
        };
        let (module, head) = module.zip(Head::parse(&head)).ok_or(MissingFile::Gone)?;
        let debug = match &image.fingerprint {
            Some(Fingerprint::BuildId(id)) => self.search.debug_file(id),
            _ => None,
        };
        Ok(FoundFile { module: Rc::new(module), base: head.base(), debug, sources: Sources::default() })
    }
}

impl SearchPaths<'_> {
    fn head(&self, path: &Path) -> Vec<u8> {
        let mut head = Vec::new();
        // Opening a pipe or a device could block, and a core file may name any path.
        let file = Some(path).filter(|path| self.fs.is_file(path)).and_then(|path| self.fs.open(path).ok());
        file.and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head).ok()).map_or(Vec::new(), |_| head)
    }

    /// The first of the given files, the file at the image's own path and the one beside the core that is its build.
    fn file_for(&self, image: &Image) -> Result<PathBuf, MissingFile> {
        let name = base(&image.path);
        let has_id = matches!(image.fingerprint, Some(Fingerprint::BuildId(_)));
        let program = self.program.filter(|_| image.is_program).map(Path::to_owned);
        let named = self.binaries.iter().filter(|path| name_of(path) == name).cloned();
        // So weak a check is enough only for a file that the user has chosen.
        let is_weak = matches!(image.fingerprint, Some(Fingerprint::CodeEnd(_)));
        let places = [PathBuf::from(&image.path), self.folder.join(name)].into_iter().filter(|_| !is_weak);
        let likely: Vec<PathBuf> = program.into_iter().chain(named).chain(places).collect();
        let renamed = self.binaries.iter().filter(|_| has_id || image.is_program);
        let has_code = |path: &Path| Module::open(self.fs, path).is_some_and(|module| !module.is_debug_file());
        let fingerprint = image.fingerprint.as_ref().ok_or(MissingFile::Unchecked)?;
        let fits = |path: &&PathBuf| {
            Head::parse(&self.head(path)).is_some_and(|head| head.fits(fingerprint)) && has_code(path)
        };
        match likely.iter().chain(renamed).find(fits) {
            Some(path) => Ok(path.clone()),
            None => Err(likely
                .into_iter()
                .find(|path| has_code(path))
                .map_or(if is_weak { MissingFile::Unchecked } else { MissingFile::Gone }, MissingFile::OtherBuild)),
        }
    }

    fn debug_file(&self, id: &str) -> Option<(Module, bool)> {
        let installed =
            id.split_at_checked(2).map(|(folder, name)| PathBuf::from(format!("{DEBUG_FOLDER}/{folder}/{name}.debug")));
        let paths = self.binaries.iter().map(|path| (path, true)).chain(installed.iter().map(|path| (path, false)));
        let mut modules = paths.filter_map(|(path, is_given)| Some((Module::open(self.fs, path)?, is_given)));
        modules.find(|(module, _)| module.is_debug_file() && module.build_id().as_deref() == Some(id))
    }
}

impl AddressSpace for CoreSpace<'_> {
    fn convention(&self) -> CallingConvention {
        if self.memory.is_arm { CallingConvention::AARCH64 } else { CallingConvention::X86_64 }
    }

    fn bytes(&self, address: u64, len: usize) -> Vec<u8> {
        let dumped = self.memory.bytes(address, len as u64);
        let of_file = || self.found_at(address).map(|(found, own)| found.module.code_at(own, len as u64));
        if dumped.is_empty() && self.is_code(address) { of_file().unwrap_or_default() } else { dumped }
    }

    fn is_code(&self, address: u64) -> bool {
        // gdb's core files have no segment for what they leave out.
        let by_headers =
            || self.index_at(address).is_some_and(|at| self.images[at].code.iter().any(|it| it.contains(&address)));
        self.memory.segment_at(address).map_or_else(by_headers, |segment| segment.is_code)
    }

    fn file_at(&self, address: u64) -> Option<(&str, u64)> {
        let image =
            self.index_at(address).map(|at| &self.images[at]).map(|it| (&*it.path, address - it.addresses.start));
        let data = || self.notes.files.iter().find(|file| file.addresses.contains(&address));
        image.or_else(|| data().map(|file| (&*file.path, (address - file.addresses.start).wrapping_add(file.offset))))
    }

    fn module_at(&self, address: u64) -> Option<(Rc<Module>, u64)> {
        self.found_at(address).map(|(found, own)| (found.module.clone(), own))
    }

    fn function_at(&self, address: u64) -> Option<String> {
        let find = || {
            let (found, own) = self.found_at(address)?;
            found.module.function_at(own).or_else(|| found.debug.as_ref()?.0.function_at(own))
        };
        self.names.borrow_mut().entry(address).or_insert_with(find).clone()
    }

    fn source_at(&self, address: u64) -> Option<String> {
        let (found, own) = self.found_at(address)?;
        // The system's debug files are large, and their lines say little about the program's fault.
        let given = found.debug.as_ref().filter(|(_, is_given)| *is_given).map(|(module, _)| module);
        found.sources.find(given.unwrap_or(&found.module), own).map(|(_, source)| source)
    }
}
