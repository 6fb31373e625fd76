//! A fatal signal in words. `rules/facts/live.toml` reads them, and bundles keep them: add wordings, but change none.

use std::ffi::c_int;
use std::fs;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
use nix::sys::signal::Signal;
use whyfail_core::bundle::quoted;

use super::arch;
use super::backtrace;
use super::sys::{Delivery, Pid, Registers};
use crate::instruction::{INSTRUCTION_BYTES, describe_instruction};
use crate::maps::{Mapping, Maps};
use crate::stack::{CONVENTION, Memory};

pub const FAULT_SIGNALS: [c_int; 7] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS];

/// A signal, and the thread's state when it came.
pub struct CaughtSignal {
    pub delivery: Delivery,
    pub registers: Option<Registers>,
}

/// What /proc says of a thread.
pub struct ThreadStatus {
    pub process: Pid,
    pub name: String,
    caught: u64,
    ignored: u64,
    blocked: u64,
}

impl ThreadStatus {
    pub fn of(thread: Pid) -> Option<Self> {
        let text = String::from_utf8_lossy(&fs::read(format!("/proc/{thread}/status")).ok()?).into_owned();
        let field = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
        let mask = |key| u64::from_str_radix(field(key)?, 16).ok();
        let (process, name) = (field("Tgid:")?.parse().ok()?, field("Name:")?.to_owned());
        Some(Self { process, name, caught: mask("SigCgt:")?, ignored: mask("SigIgn:")?, blocked: mask("SigBlk:")? })
    }

    pub fn survives(&self, signal: c_int) -> bool {
        (self.caught | self.ignored) >> (signal - 1) & 1 == 1
    }

    /// Whether the signal has no effect, by the program's choice or by default.
    pub fn ignores(&self, signal: c_int) -> bool {
        let is_harmless = [libc::SIGCHLD, libc::SIGURG, libc::SIGWINCH].contains(&signal);
        self.ignored >> (signal - 1) & 1 == 1 || is_harmless && !self.survives(signal)
    }

    /// A signal is blocked while its handler runs.
    pub fn is_handling(&self, signal: c_int) -> bool {
        self.blocked >> (signal - 1) & 1 == 1
    }
}

pub fn signal_name(signal: c_int) -> String {
    Signal::try_from(signal).map_or(format!("signal {signal}"), |known| known.as_str().into())
}

pub fn describe_death(name: &str, pid: Pid, signal: c_int) -> String {
    format!("process {pid} ({}) was ended by {}", quoted(name), signal_name(signal))
}

impl CaughtSignal {
    /// Whether the CPU raised the signal. Otherwise a program sent it.
    pub fn is_from_cpu(&self) -> bool {
        self.delivery.code > 0
    }

    /// Reads the rest from the thread, which must be stopped.
    pub fn describe(&self, thread: Pid, status: &ThreadStatus, name: &str, maps: Option<&Maps>) -> String {
        let Delivery { signal, code, address, .. } = self.delivery;
        let mut text = describe_death(name, status.process, signal);
        // A signal that was sent interrupts the thread at a random place, unless the program aborted itself.
        let is_place_meaningful = self.is_from_cpu() || signal == SIGABRT;
        let Some(registers) = self.registers.filter(|_| is_place_meaningful) else { return text + "\n" };
        let (pc, sp) = (arch::program_counter(&registers), arch::numbered(&registers)[CONVENTION.stack_pointer]);
        let has_address = matches!(signal, SIGSEGV | SIGBUS) && code != libc::SI_KERNEL;
        if has_address {
            let access = if address == pc { "jump" } else { "access" };
            text += &format!(" on the {access} to {address:#x}, with the stack pointer at {sp:#x}");
        }
        text += "\n";
        if thread != status.process {
            text += &format!("  in its thread {thread} ({})\n", quoted(&status.name));
        }
        let Some((memory, maps)) = Memory::of(thread).zip(maps) else { return text };
        if let Some(file) = maps.at(address).and_then(Mapping::file).filter(|_| has_address) {
            text += &format!("  that address is mapped from {}\n", quoted(file));
        }
        let overshoot = if (signal, code) == (SIGTRAP, libc::SI_KERNEL) { arch::BREAKPOINT_OVERSHOOT } else { 0 };
        let bytes = memory.bytes(pc.wrapping_sub(overshoot), INSTRUCTION_BYTES);
        if self.is_from_cpu() && signal != SIGSYS && !bytes.is_empty() {
            text += &format!("  {}\n", describe_instruction(&bytes));
        }
        text + &backtrace::describe(&memory, maps, &registers)
    }
}
