//! A thread's stack and its fatal signal, of a living process and of a core file alike.

mod signal;
mod unwind;

use std::rc::Rc;

pub(crate) use signal::describe_stack;
pub use signal::{FatalSignal, describe_death, describe_instruction};
pub use unwind::CallingConvention;

use crate::module::Module;

/// User space ends here. Arm keeps a signature in the bits above.
const ADDRESS_MASK: u64 = (1 << 48) - 1;

/// `mov x8, #139; svc #0`, with which a handler returns on Arm. The kernel gives it no unwind table.
const ARM_SIGNAL_RETURN: u64 = 0xd400_0001_d280_1168;

/// How far above the stack pointer of that code the interrupted registers lie.
const ARM_SAVED_REGISTERS: u64 = 312;

/// A process's memory and files.
pub trait AddressSpace {
    /// How its processor makes calls.
    fn convention(&self) -> CallingConvention;

    /// Its memory at an address, which may end before `len` bytes.
    fn bytes(&self, address: u64, len: usize) -> Vec<u8>;

    /// Whether the address lies in executable memory.
    fn is_code(&self, address: u64) -> bool;

    /// The path of the file that is mapped at an address, and the offset in it.
    fn file_at(&self, address: u64) -> Option<(&str, u64)>;

    /// That file, if it can be read and trusted, and the address in the file's own terms.
    fn module_at(&self, address: u64) -> Option<(Rc<Module>, u64)>;

    /// The mangled name of the function at an address.
    fn function_at(&self, address: u64) -> Option<String> {
        self.module_at(address).and_then(|(module, own)| module.function_at(own))
    }

    /// The `file:line` at an address.
    fn source_at(&self, _address: u64) -> Option<String> {
        None
    }

    /// The 64-bit number at an address.
    fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(address, 8).try_into().ok()?))
    }

    /// The file that holds the code at `address`, and the address in that file's own terms, or else its offset.
    fn place(&self, address: u64) -> Option<(&str, u64)> {
        let (file, offset) = self.file_at(address)?;
        Some((file, self.module_at(address).map_or(offset, |(_, own)| own)))
    }
}

/// One call on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The address at which it would continue.
    address: u64,
    /// The stack pointer there.
    stack_pointer: u64,
    /// Whether it was stopped at `address`, as opposed to making a call that returns there.
    is_stopped: bool,
    /// Whether it is the code to which a signal's handler returns.
    is_signal_return: bool,
}

impl Frame {
    /// An address inside the instruction that it is at. A return address may lie just past its function.
    pub fn site(self) -> u64 {
        self.address.wrapping_sub(u64::from(!self.is_stopped))
    }
}

/// At most `max` frames, innermost first, and the registers of the last. `values` are in DWARF's order.
pub fn walk(space: &dyn AddressSpace, address: u64, mut values: Vec<u64>, max: usize) -> (Vec<Frame>, Vec<u64>) {
    let convention = space.convention();
    let stack_pointer = |values: &[u64]| values[convention.stack_pointer];
    let mut frames =
        vec![Frame { address, stack_pointer: stack_pointer(&values), is_stopped: true, is_signal_return: false }];
    while frames.len() < max {
        let last = frames.len() - 1;
        let Some(Step { address, registers, is_signal_return }) = step(space, frames[last], &values) else { break };
        frames[last].is_signal_return = is_signal_return;
        let (address, stack_pointer) = (address & ADDRESS_MASK, stack_pointer(&registers));
        let is_same = (address, stack_pointer) == (frames[last].address, frames[last].stack_pointer);
        if address == 0 && !is_signal_return || is_same {
            break;
        }
        frames.push(Frame { address, stack_pointer, is_stopped: is_signal_return, is_signal_return: false });
        values = registers;
    }
    (frames, values)
}

/// The way from a frame to its caller.
struct Step {
    address: u64,
    registers: Vec<u64>,
    is_signal_return: bool,
}

fn step(space: &dyn AddressSpace, frame: Frame, values: &[u64]) -> Option<Step> {
    let convention = space.convention();
    let returning = |registers: Vec<u64>, is_signal_return| Step {
        address: registers[convention.return_address],
        registers,
        is_signal_return,
    };
    if !convention.call_pushes && space.word(frame.address) == Some(ARM_SIGNAL_RETURN) {
        let saved = (0..=values.len() as u64).map(|at| frame.stack_pointer.checked_add(ARM_SAVED_REGISTERS + 8 * at));
        let mut registers: Vec<u64> = saved.map(|at| space.word(at?)).collect::<Option<_>>()?;
        return Some(Step { address: registers.pop()?, registers, is_signal_return: true });
    }
    if frame.is_stopped && !space.is_code(frame.address) {
        return at_entry(space, values).map(|registers| returning(registers, false));
    }
    match space.module_at(frame.site()) {
        Some((module, own)) if module.has_unwind_entry(own) => {
            let (registers, is_signal_return) = module.caller(own, values, convention, &|at| space.word(at))?;
            Some(returning(registers, is_signal_return))
        }
        _ => {
            // On Arm, the link register holds some return address whether or not the function has made calls since.
            let is_leaf = |caller: &Vec<u64>| {
                frame.is_stopped && convention.call_pushes && space.is_code(caller[convention.return_address])
            };
            let caller = at_entry(space, values).filter(is_leaf).or_else(|| by_frame_pointer(space, values));
            caller.map(|registers| returning(registers, false))
        }
    }
}

/// The caller's registers, when the callee has not run one instruction.
fn at_entry(space: &dyn AddressSpace, values: &[u64]) -> Option<Vec<u64>> {
    let (convention, mut caller) = (space.convention(), values.to_vec());
    if convention.call_pushes {
        caller[convention.return_address] = space.word(values[convention.stack_pointer])?;
        caller[convention.stack_pointer] = values[convention.stack_pointer].checked_add(8)?;
    }
    Some(caller)
}

/// For code that was compiled at run time, or whose file is gone. Code without a frame pointer keeps anything in that
/// register, so the result must look like a frame.
fn by_frame_pointer(space: &dyn AddressSpace, values: &[u64]) -> Option<Vec<u64>> {
    let (convention, mut caller) = (space.convention(), values.to_vec());
    let record = values[convention.frame_pointer];
    let returns_to = space.word(record.checked_add(8)?)? & ADDRESS_MASK;
    caller[convention.frame_pointer] = space.word(record)?;
    (caller[convention.return_address], caller[convention.stack_pointer]) = (returns_to, record.checked_add(16)?);
    (record >= values[convention.stack_pointer] && space.is_code(returns_to)).then_some(caller)
}
