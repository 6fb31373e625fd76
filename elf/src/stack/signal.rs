//! A fatal signal in words. `rules/facts/live.toml` reads them, and bundles keep them: add wordings, but change none.

use whyfail_core::bundle::quoted;
use whyfail_core::input::mask_controls;

use super::{AddressSpace, Frame, walk};

const SIGILL: i32 = 4;
const SIGTRAP: i32 = 5;
const SIGBUS: i32 = 7;
const SIGFPE: i32 = 8;
const SIGSEGV: i32 = 11;

/// The `si_code` of a fault that has no address, and of x86's breakpoint.
const SI_KERNEL: i32 = 0x80;

/// A stack that ends within this many frames is shown with its end, so that a mere recursion is not taken for an
/// endless one.
const MAX_FRAMES: usize = 1500;
const FIRST_SHOWN: usize = 48;
const LAST_SHOWN: usize = 8;

/// How far above a signal's return the kernel keeps the faulting address, on x86-64 and on Arm.
const X86_SAVED_ADDRESS: u64 = 216;
const ARM_SAVED_ADDRESS: u64 = 304;

const X86_SYSTEM_CALL: &[u8] = &[0x0f, 0x05];
const ARM_SYSTEM_CALL: &[u8] = &[0x01, 0, 0, 0xd4];

/// A signal, and the thread's state when it came.
#[derive(Clone, Debug, Default)]
pub struct FatalSignal {
    /// Its number on Linux.
    pub signal: i32,
    /// `si_code`, if it is known.
    pub code: Option<i32>,
    /// `si_addr`, if it is known.
    pub address: Option<u64>,
    /// The thread's id and name, unless it is the process's first.
    pub thread: Option<(i32, String)>,
    /// Where it stopped.
    pub program_counter: u64,
    /// In DWARF's order.
    pub registers: Vec<u64>,
}

/// The words with which a report of a fatal signal starts, without a line end.
pub fn describe_death(program: &str, process: i32, signal: &str) -> String {
    format!("process {process} ({}) was ended by {signal}", quoted(program))
}

/// The words that the parser of instructions reads. `architecture` is as `uname -m` prints it.
pub fn describe_instruction(architecture: &str, bytes: &[u8]) -> String {
    let bytes: String = bytes.iter().map(|byte| format!(" {byte:02x}")).collect();
    format!("{architecture} instruction bytes:{bytes}")
}

impl FatalSignal {
    /// What follows [`describe_death`]: the address, the instruction and the stack.
    pub fn describe(&self, space: &dyn AddressSpace) -> String {
        let (frames, _) = walk(space, self.program_counter, self.registers.clone(), MAX_FRAMES);
        let is_arm = !space.convention().call_pushes;
        // Without its code, a signal that the thread sent itself is known by coming as the system call returns.
        let call = if is_arm { ARM_SYSTEM_CALL } else { X86_SYSTEM_CALL };
        let follows_call = || space.bytes(self.program_counter.wrapping_sub(call.len() as u64), call.len()) == call;
        let is_sent = self.code.map_or_else(follows_call, |code| code <= 0);
        // A crash handler raises the signal again, and the fault itself lies below its frames.
        let delivery = frames.windows(2).find(|pair| is_sent && pair[0].is_signal_return);
        let saved = if is_arm { ARM_SAVED_ADDRESS } else { X86_SAVED_ADDRESS };
        let (stop, address) = match delivery {
            Some(pair) => (Some(pair[1]), space.word(pair[0].stack_pointer.wrapping_add(saved))),
            None => (Some(frames[0]).filter(|_| !is_sent), self.address.filter(|_| self.code != Some(SI_KERNEL))),
        };
        let stop = stop.filter(|_| matches!(self.signal, SIGILL | SIGTRAP | SIGBUS | SIGFPE | SIGSEGV));
        let address = address.filter(|_| stop.is_some() && matches!(self.signal, SIGSEGV | SIGBUS));

        let mut text = String::new();
        if let Some((address, stop)) = address.zip(stop) {
            let access = if address == stop.address { "jump" } else { "access" };
            text += &format!(" on the {access} to {address:#x}, with the stack pointer at {:#x}", stop.stack_pointer);
        }
        text += "\n";
        if let Some((id, name)) = &self.thread {
            text += &format!("  in its thread {id} ({})\n", quoted(name));
        }
        if let Some((file, _)) = address.and_then(|address| space.file_at(address)) {
            text += &format!("  that address is mapped from {}\n", quoted(file));
        }
        let overshoot = u64::from(!is_arm && (self.signal, self.code) == (SIGTRAP, Some(SI_KERNEL)));
        // What a wild jump lands in is data, which stays private.
        let at = stop.map(|stop| stop.address.wrapping_sub(overshoot)).filter(|&at| space.is_code(at));
        let bytes = at.map(|at| space.bytes(at, if is_arm { 4 } else { 15 })).unwrap_or_default();
        if !bytes.is_empty() {
            text += &format!("  {}\n", describe_instruction(if is_arm { "aarch64" } else { "x86_64" }, &bytes));
        }
        text + &describe_frames(space, frames)
    }
}

/// One line for each frame of a thread, innermost first. `registers` are in DWARF's order.
pub fn describe_stack(space: &dyn AddressSpace, program_counter: u64, registers: Vec<u64>) -> String {
    describe_frames(space, walk(space, program_counter, registers, MAX_FRAMES).0)
}

fn describe_frames(space: &dyn AddressSpace, mut frames: Vec<Frame>) -> String {
    // A return address that an overflow has replaced is the program's data.
    frames.truncate(frames.iter().take_while(|frame| frame.is_stopped || space.is_code(frame.address)).count());
    let is_shown =
        |index: usize| index < FIRST_SHOWN || frames.len() < MAX_FRAMES && index + LAST_SHOWN >= frames.len();
    let shown = frames.iter().enumerate().filter(|&(index, _)| is_shown(index));
    shown.map(|(index, &frame)| format!("  #{index} {}\n", describe_frame(space, frame))).collect()
}

fn describe_frame(space: &dyn AddressSpace, frame: Frame) -> String {
    let (address, site) = (frame.address, frame.site());
    if frame.is_signal_return {
        return "<signal handler called>".into();
    }
    let Some((file, offset)) = space.place(site) else { return format!("{address:#x} in ?? ()") };
    // A symbol may hold any byte, and a `\n` in a pasted text is read as a line end too.
    let function = space.function_at(site).map(|name| format!("in {} ", mask_controls(&name).replace('\\', "?")));
    let function = function.unwrap_or_default();
    let source = space.source_at(site).and_then(|source| {
        let (path, line) = source.rsplit_once(':')?;
        Some(format!(" at {}:{line}", quoted(path)))
    });
    format!("{address:#x} {function}({}+{offset:#x}){}", quoted(file), source.unwrap_or_default())
}
