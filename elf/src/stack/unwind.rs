//! Steps from a stack frame to its caller with the `.eh_frame` tables, which nearly all code has, stripped or not.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, EvaluationResult, FrameDescriptionEntry, LittleEndian,
    Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Value,
};

use crate::module::Module;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Real expressions have a few operations, and a damaged one may loop.
const MAX_OPERATIONS: u32 = 100;

/// How a processor makes calls. Registers are numbered as DWARF numbers them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallingConvention {
    /// The number of the stack pointer.
    pub stack_pointer: usize,
    /// The number of the frame pointer.
    pub frame_pointer: usize,
    /// The number of the register that unwinding puts the return address in.
    pub(super) return_address: usize,
    /// Whether a call leaves the return address on the stack, rather than in a register.
    pub call_pushes: bool,
}

impl CallingConvention {
    /// The convention of x86-64.
    pub const X86_64: Self = Self { stack_pointer: 7, frame_pointer: 6, return_address: 16, call_pushes: true };
    /// The convention of 64-bit Arm.
    pub const AARCH64: Self = Self { stack_pointer: 31, frame_pointer: 29, return_address: 30, call_pushes: false };
}

impl Module {
    pub(super) fn has_unwind_entry(&self, address: u64) -> bool {
        self.unwind_entry(address).is_some()
    }

    /// The registers of the caller of the code at `address`, and whether that code returns from a signal's handler.
    ///
    /// `address` is one of the file's own addresses. `values` are the registers of the present frame in DWARF's order,
    /// and `read_word` reads the process's memory.
    pub(super) fn caller(
        &self,
        address: u64,
        values: &[u64],
        convention: CallingConvention,
        read_word: &dyn Fn(u64) -> Option<u64>,
    ) -> Option<(Vec<u64>, bool)> {
        let (tables, bases, entry) = self.unwind_entry(address)?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&tables, &bases, &mut context, address).ok()?;
        let value = |register: Register| values.get(usize::from(register.0)).copied();
        let evaluate = |expression: &UnwindExpression<usize>, frame: Option<u64>| {
            let mut evaluation = expression.get(&tables).ok()?.evaluation(entry.cie().encoding());
            evaluation.set_max_iterations(MAX_OPERATIONS);
            if let Some(frame) = frame {
                evaluation.set_initial_value(frame);
            }
            let mut state = evaluation.evaluate();
            loop {
                state = match state.ok()? {
                    EvaluationResult::Complete => return evaluation.value_result()?.to_u64(u64::MAX).ok(),
                    EvaluationResult::RequiresMemory { address, .. } => {
                        evaluation.resume_with_memory(Value::Generic(read_word(address)?))
                    }
                    EvaluationResult::RequiresRegister { register, .. } => {
                        evaluation.resume_with_register(Value::Generic(value(register)?))
                    }
                    _ => return None,
                };
            }
        };
        let frame = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => value(*register)?.checked_add_signed(*offset)?,
            CfaRule::Expression(expression) => evaluate(expression, None)?,
        };
        let mut caller = values.to_vec();
        *caller.get_mut(convention.stack_pointer)? = frame;
        // The outermost frame has no rule for the return address, and zero ends the walk. On Arm, a function that makes
        // no call has none either, but then it keeps its caller's frame pointer, which the outermost has cleared.
        if convention.call_pushes || *values.get(convention.frame_pointer)? == 0 {
            *caller.get_mut(convention.return_address)? = 0;
        }
        for (register, rule) in row.registers() {
            let Some(saved) = caller.get_mut(usize::from(register.0)) else { continue };
            *saved = match rule {
                RegisterRule::Offset(offset) => read_word(frame.checked_add_signed(*offset)?)?,
                RegisterRule::ValOffset(offset) => frame.checked_add_signed(*offset)?,
                RegisterRule::Register(other) => value(*other)?,
                RegisterRule::Expression(expression) => read_word(evaluate(expression, Some(frame))?)?,
                RegisterRule::ValExpression(expression) => evaluate(expression, Some(frame))?,
                _ => continue,
            };
        }
        Some((caller, entry.is_signal_trampoline()))
    }

    fn unwind_entry(
        &self,
        address: u64,
    ) -> Option<(EhFrame<Bytes<'_>>, BaseAddresses, FrameDescriptionEntry<Bytes<'_>>)> {
        let (start, bytes) = self.section(".eh_frame")?;
        let (mut tables, bases) = (EhFrame::new(bytes, LittleEndian), BaseAddresses::default().set_eh_frame(start));
        // The page is a 32-bit program, and Arm has an instruction of its own for signed return addresses.
        tables.set_address_size(8);
        tables.set_vendor(gimli::Vendor::AArch64);
        let entry = match self.section(".eh_frame_hdr") {
            Some((start, index)) => {
                let bases = bases.clone().set_eh_frame_hdr(start);
                let index = EhFrameHdr::new(index, LittleEndian).parse(&bases, 8).ok()?;
                index.table()?.fde_for_address(&tables, &bases, address, EhFrame::cie_from_offset)
            }
            None => tables.fde_for_address(&bases, address, EhFrame::cie_from_offset),
        };
        Some((tables, bases, entry.ok()?))
    }
}
