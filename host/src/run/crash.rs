//! A fatal signal of a traced thread.

use std::ffi::c_int;
use std::fs;
use std::path::Path;

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
use nix::sys::signal::Signal;
use whyfail_elf::Module;
use whyfail_elf::stack::{self, FatalSignal};

use super::arch;
use super::sys::{Delivery, Pid, Registers};
use crate::disk::Disk;
use crate::maps::Maps;
use crate::probe::read::field;
use crate::stack::{LiveSpace, Memory};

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
        let mask = |key| u64::from_str_radix(field(&text, key)?, 16).ok();
        let (process, name) = (field(&text, "Tgid")?.parse().ok()?, field(&text, "Name")?.to_owned());
        Some(Self { process, name, caught: mask("SigCgt")?, ignored: mask("SigIgn")?, blocked: mask("SigBlk")? })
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
    stack::describe_death(name, pid, &signal_name(signal))
}

impl CaughtSignal {
    /// Whether the CPU raised the signal. Otherwise a program sent it.
    pub fn is_from_cpu(&self) -> bool {
        self.delivery.code > 0
    }

    /// Reads the rest from the thread, which must be stopped.
    pub fn describe(&self, thread: Pid, status: &ThreadStatus, name: &str, maps: Option<&Maps>) -> String {
        let Delivery { signal, code, address, .. } = self.delivery;
        let death = describe_death(name, status.process, signal);
        // A signal that was sent interrupts the thread at a random place, unless the program aborted itself.
        let is_place_meaningful = self.is_from_cpu() || signal == SIGABRT;
        let registers = self.registers.filter(|_| is_place_meaningful);
        let Some(registers) = registers else { return death + "\n" };
        let fault = FatalSignal {
            signal,
            code: Some(code),
            address: Some(address),
            thread: (thread != status.process).then(|| (thread, status.name.clone())),
            program_counter: arch::program_counter(&registers),
            registers: arch::numbered(&registers),
        };
        let (memory, no_maps) = (Memory::of(thread).unwrap_or_default(), Maps::default());
        let space = LiveSpace::new(&memory, maps.unwrap_or(&no_maps), |file| Module::open(&Disk, Path::new(file)));
        death + &fault.describe(&space)
    }
}
