//! Programs that tracing would break.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use memchr::memmem;
use whyfail_elf::Module;

use super::arch;
use super::sys::{Pid, Tracee};
use crate::disk::Disk;
use crate::environ::variable_of;
use crate::stack::{CONVENTION, Memory};

/// A thread has one tracer at most. A name may go on with `-` or `.`, as in `gdb-multiarch`.
const TRACERS: &[&str] = &[
    "gdb",
    "gdbserver",
    "cuda-gdb",
    "lldb",
    "strace",
    "ltrace",
    "rr",
    "dlv",
    "py-spy",
    "compute-sanitizer",
    "nsys",
    "ncu",
    "proot",
    "criu",
    "whyfail",
];

const SET_ID_BITS: u32 = 0o6000;
const PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exemption {
    Debugger,
    /// The leak checker traces the program's threads when it exits.
    Sanitizer,
    /// The kernel withholds the privileges from a traced program.
    Privileged,
}

impl Exemption {
    pub fn of_file(path: &Path, name: &str) -> Option<Self> {
        let is_named =
            |tracer: &&str| name.strip_prefix(tracer).is_some_and(|it| it.is_empty() || it.starts_with(['-', '.']));
        let has_capabilities = || rustix::fs::getxattr(path, "security.capability", &mut [0u8; 64][..]).is_ok();
        if TRACERS.iter().any(is_named) {
            Some(Self::Debugger)
        } else if path.metadata().is_ok_and(|file| file.mode() & SET_ID_BITS != 0) || has_capabilities() {
            Some(Self::Privileged)
        } else {
            Self::of_code(&Module::open(&Disk, path)?)
        }
    }

    fn of_code(program: &Module) -> Option<Self> {
        // Sanitizers start from this section, linked statically or not, and hardly anything else has it.
        if program.section(".preinit_array").is_some_and(|(_, calls)| !calls.is_empty()) {
            return Some(Self::Sanitizer);
        }
        // A dynamic program imports the function, and a static one holds it only if it calls it.
        let (_, names) = program.section(if program.section(".interp").is_some() { ".dynstr" } else { ".strtab" })?;
        if memmem::find(names, b"\0ptrace\0").is_some() { Some(Self::Debugger) } else { None }
    }

    pub fn of_preload(pid: Pid) -> Option<Self> {
        let preload = variable_of(pid, "LD_PRELOAD")?;
        let preload = preload.to_string_lossy();
        ["asan", "lsan"].iter().any(|runtime| preload.contains(runtime)).then_some(Self::Sanitizer)
    }

    pub fn reason(self, name: &str) -> String {
        match self {
            Self::Debugger => format!("{name} is a tracer itself"),
            Self::Sanitizer => format!("{name} runs under a sanitizer"),
            Self::Privileged => format!("{name} has privileges of its own"),
        }
    }
}

/// Makes a program that was just loaded call `execve` on itself as its first instruction. The tracer has detached by
/// then, so the kernel grants the program its privileges.
pub fn load_again(tracee: Tracee) -> Option<()> {
    let (pid, mut registers) = (tracee.0, tracee.registers()?);
    let (memory, stack) = (Memory::of(pid)?, arch::numbered(&registers)[CONVENTION.stack_pointer]);
    // The stack holds the number of arguments, the arguments, the variables and the auxiliary vector.
    let arguments = stack + 8;
    let variables = arguments + 8 * (memory.word(stack)? + 1);
    let words = |start: u64, step| (start..).step_by(step).map_while(|at| Some((at, memory.word(at)?)));
    let (last, _) = words(variables, 8).find(|&(_, word)| word == 0)?;
    let (key, _) = words(last + 8, 16).find(|&(_, key)| key == libc::AT_EXECFN)?;
    let path = memory.word(key + 8)?;

    // For a script, the path is not the program that the arguments are meant for.
    let name = memory.bytes(path, PATH_BYTES);
    let named = Path::new(&format!("/proc/{pid}/cwd")).join(OsStr::from_bytes(name.split(|&byte| byte == 0).next()?));
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if identity(&named)? != identity(Path::new(&format!("/proc/{pid}/exe")))? {
        return None;
    }

    tracee.poke(arch::program_counter(&registers), arch::EXECVE_CODE).ok()?;
    arch::set_execve_arguments(&mut registers, [path, arguments, variables]);
    tracee.set_registers(registers).ok()
}
