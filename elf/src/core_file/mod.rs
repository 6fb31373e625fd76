//! Core files. What one shows is written down in the words of `whyfail run`, so that the same rules read it.
//!
//! A core file holds all of a process's secrets. Of its memory, the text has only instruction bytes, addresses, the
//! names of files, and glibc's abort message.

mod images;
mod memory;
mod notes;
mod space;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use whyfail_core::bundle::quoted;
use whyfail_core::input::plain_line;
use whyfail_core::library::{base, stem};

use self::images::VDSO;
use self::memory::Memory;
use self::notes::{Notes, Thread};
use self::space::{CoreSpace, MissingFile};
use crate::fs::{FileSystem, ReadSeek};
use crate::stack::{FatalSignal, describe_death, describe_stack};

/// The signals that dump a core.
const SIGNALS: &[(i32, &str)] = &[
    (3, "SIGQUIT"),
    (4, "SIGILL"),
    (5, "SIGTRAP"),
    (6, "SIGABRT"),
    (7, "SIGBUS"),
    (8, "SIGFPE"),
    (11, "SIGSEGV"),
    (24, "SIGXCPU"),
    (25, "SIGXFSZ"),
    (31, "SIGSYS"),
];

/// glibc's messages are a line, and a failed assertion's has its condition.
const ABORT_MESSAGE_BYTES: u64 = 2048;

/// Where to find the programs and libraries that a core file names, besides at their own paths. Each file is used only
/// if it is the build that the process ran.
#[derive(Clone, Copy)]
pub struct SearchPaths<'a> {
    /// The files.
    pub fs: &'a dyn FileSystem,
    /// The program, under any name.
    pub program: Option<&'a Path>,
    /// Programs, libraries and debug files.
    pub binaries: &'a [PathBuf],
    /// A folder that may hold them under their own names, such as the core file's.
    pub folder: &'a Path,
}

/// A core file of x86-64 or 64-bit Arm. Only its notes, stacks and headers are read, whatever its size.
pub struct CoreFile {
    memory: Memory,
    notes: Notes,
}

impl CoreFile {
    /// Fails unless the file has the registers of at least one thread.
    pub fn open(file: Box<dyn ReadSeek>) -> Result<Self> {
        let memory = Memory::open(file)?;
        let notes = Notes::parse(&memory.notes(), memory.is_arm);
        let state = if memory.size < memory.whole_size { "is cut off before" } else { "lacks" };
        ensure!(!notes.threads.is_empty(), "the core file {state} the registers of its threads");
        Ok(Self { memory, notes })
    }

    /// The text to hand to an [`Analysis`](whyfail_core::Analysis): the signal, every thread's stack, the libraries,
    /// and what could not be read.
    pub fn describe(&self, search: &SearchPaths) -> String {
        let (notes, space) = (&self.notes, CoreSpace::new(&self.memory, &self.notes, search));
        let first = &notes.threads[0];
        let signal = SIGNALS.iter().find(|(number, _)| *number == first.signal).map(|(_, name)| *name);
        let sender = notes.signal.filter(|info| info.code <= 0).map(|info| info.detail as i32);
        let sender = sender.filter(|&sender| sender != notes.process);
        let mut text = format!("core file of process {} ({})\n", notes.process, quoted(&notes.program));
        let mut others: Vec<&Thread> = notes.threads.iter().collect();
        match (signal.map(|name| describe_death(&notes.program, notes.process, name)), sender) {
            (None, _) => text += "it was dumped while the process lived\n",
            (Some(death), Some(sender)) => text += &format!("{death}\n  process {sender} sent that signal\n"),
            (Some(death), None) => {
                text.extend(self.abort_message(&space).filter(|_| signal == Some("SIGABRT")));
                text += &(death + &self.fault(others.remove(0)).describe(&space));
            }
        }
        // As gdb prints them: the main thread has number 1, and comes last.
        others.sort_by_key(|thread| (thread.id != notes.process, thread.id));
        let numbered = (notes.threads.len() + 1 - others.len()..=notes.threads.len()).rev().zip(others.iter().rev());
        for (number, Thread { id, program_counter, registers, .. }) in numbered {
            let stack = describe_stack(&space, *program_counter, registers.clone());
            let _ = write!(text, "\nThread {number} (LWP {id} \"{}\"):\n{stack}", quoted(&notes.program));
        }
        text += "\n";
        let paths = space.images.iter().map(|image| &*image.path).filter(|&path| path != VDSO);
        text.extend(paths.filter_map(describe_library));
        text + &self.gaps(&space)
    }

    fn fault(&self, thread: &Thread) -> FatalSignal {
        FatalSignal {
            signal: thread.signal,
            code: self.notes.signal.map(|info| info.code),
            address: self.notes.signal.map(|info| info.detail),
            thread: (thread.id != self.notes.process).then(|| (thread.id, self.notes.program.clone())),
            program_counter: thread.program_counter,
            registers: thread.registers.clone(),
        }
    }

    /// `__abort_msg` points to the size of the message's memory, which the message follows.
    fn abort_message(&self, space: &CoreSpace) -> Option<String> {
        let is_libc = |path: &str| stem(path) == "libc" || base(path).starts_with("libc-2.");
        let is_static = !space.images.iter().any(|image| is_libc(&image.path));
        let pointer = space.variable("__abort_msg", |image| is_libc(&image.path) || is_static && image.is_program)?;
        let message = self.memory.text(self.memory.word(pointer)?.checked_add(4)?, ABORT_MESSAGE_BYTES)?;
        Some(message.lines().map(|line| plain_line(line.as_bytes()) + "\n").collect())
    }

    fn gaps(&self, space: &CoreSpace) -> String {
        let Memory { size, whole_size, .. } = self.memory;
        let cut = (size < whole_size).then(|| format!("the core file is cut off after {size} of {whole_size} bytes\n"));
        let files = space.missing_files().filter(|(image, _)| image.path != VDSO).map(|(image, missing)| {
            let why = match missing {
                MissingFile::Gone => "is not here".into(),
                MissingFile::OtherBuild(path) => format!("is another build than {}", quoted(path)),
                MissingFile::Unchecked => "cannot be checked against any file".into(),
            };
            let kind = if image.is_program { "program" } else { "library" };
            format!("the core file's {kind} {} {why}\n", quoted(&image.path))
        });
        cut.into_iter().chain(files).collect()
    }
}

/// The line that says that a process has loaded a file, if that is a library. `rules/facts/live.toml` reads it.
pub fn describe_library(path: &str) -> Option<String> {
    let name = Some(base(path)).filter(|name| name.contains(".so"))?;
    Some(format!("the process has loaded {} from {}\n", quoted(name), quoted(path)))
}
