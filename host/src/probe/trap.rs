//! The kernel names the file and the place of an illegal instruction, but not the instruction. This reads it there.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use walkdir::WalkDir;
use whyfail_core::bundle::quoted;
use whyfail_core::code::{Address, Position};
use whyfail_elf::Module;
use whyfail_elf::stack::describe_instruction;

use super::machine::{Machine, ago};
use super::python::package_folders;
use crate::disk::Disk;
use crate::programs::folders_in;

/// For finding a library inside Python's packages.
const SEARCH_TIME: Duration = Duration::from_secs(1);

pub(super) struct InstructionFinder<'m> {
    machine: &'m Machine,
    /// A file is first sought among and beside these.
    known: Vec<PathBuf>,
    found: HashMap<String, Vec<PathBuf>>,
    deadline: Instant,
}

impl<'m> InstructionFinder<'m> {
    pub fn new(machine: &'m Machine, known: Vec<PathBuf>) -> Self {
        Self { machine, known, found: HashMap::new(), deadline: Instant::now() + SEARCH_TIME }
    }

    /// A line to put under a message that the kernel logged `age` ago, if that reports a trap whose file is found.
    pub fn describe(&mut self, message: &str, age: Duration) -> Option<String> {
        let trap = Address::in_kernel_line(message).filter(|_| message.contains("trap invalid opcode"))?;
        let search = || self.machine.files_named(&trap.file, &self.known, self.deadline);
        let files = self.found.entry(trap.file.clone()).or_insert_with(search);
        let readings: Vec<_> = files.iter().filter_map(|file| Some((instruction(file, &trap, age)?, file))).collect();
        // Copies that differ leave it open which one ran.
        let (bytes, file) = readings.first().filter(|first| readings.iter().all(|it| it.0 == first.0))?;
        Some(format!(
            "    whyfail read from {} the {}\n",
            quoted(file),
            describe_instruction(std::env::consts::ARCH, bytes)
        ))
    }
}

impl Machine {
    fn files_named(&self, name: &str, known: &[PathBuf], deadline: Instant) -> Vec<PathBuf> {
        let inside = |folders: Vec<PathBuf>| {
            let files = folders.iter().filter_map(|folder| folder.join(name).canonicalize().ok());
            files.collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>()
        };
        let real = known.iter().filter_map(|path| path.canonicalize().ok());
        let folders: Vec<PathBuf> =
            real.filter_map(|path| if path.is_dir() { Some(path) } else { Some(path.parent()?.into()) }).collect();
        let beside = inside(folders.iter().flat_map(|it| [it.clone(), it.join("lib"), it.join("../lib")]).collect());
        if !beside.is_empty() {
            return beside;
        }
        let mut files = inside([self.library_folders(), folders_in("PATH")].concat());
        if name.contains(".so") {
            let packages = package_folders(None).into_iter().flat_map(|folder| WalkDir::new(folder).max_depth(4));
            let entries = packages.take_while(|_| Instant::now() < deadline).flatten();
            files.extend(entries.filter(|entry| entry.file_name() == name).map(|entry| entry.into_path()));
        }
        files
    }
}

/// None if the file cannot be the one that was mapped `age` ago.
fn instruction(path: &Path, trap: &Address, age: Duration) -> Option<Vec<u8>> {
    // An installer can set the modification time back, but not the change time. Two seconds allow for rounding.
    let changed = jiff::Timestamp::from_second(path.metadata().ok()?.ctime()).ok()?;
    if changed.duration_since(ago(age)).as_secs() >= 2 {
        return None;
    }
    let Position::InMapping { offset, size, .. } = trap.position else { return None };
    let module = Module::open(&Disk, path)?;
    Some(module.instruction_at(module.mapped_address(offset, size)?)).filter(|bytes| !bytes.is_empty())
}
