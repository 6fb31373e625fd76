//! What differs between processors.

pub use current::*;

#[cfg(target_arch = "x86_64")]
mod current {
    use crate::run::sys::Registers;

    /// `mov $SYS_execve, %eax; syscall; hlt`
    pub const EXECVE_CODE: [u8; 8] = [0xb8, 0x3b, 0, 0, 0, 0x0f, 0x05, 0xf4];

    pub fn program_counter(registers: &Registers) -> u64 {
        registers.rip
    }

    pub fn system_call(registers: &Registers) -> u64 {
        registers.orig_rax
    }

    /// If a signal has just failed a wait that has no time limit, the registers with which the kernel starts it again.
    pub fn restarted_wait(r: Registers) -> Option<Registers> {
        const RESTART_UNLESS_HANDLED: i64 = -514;
        let is_endless = match r.orig_rax as i64 {
            libc::SYS_epoll_wait | libc::SYS_epoll_pwait => (r.r10 as i32) < 0,
            libc::SYS_epoll_pwait2 | libc::SYS_semtimedop => r.r10 == 0,
            libc::SYS_rt_sigtimedwait => r.rdx == 0,
            call => call == libc::SYS_semop,
        };
        let is_interrupted = r.rax as i64 == -i64::from(libc::EINTR);
        (is_endless && is_interrupted).then_some(Registers { rax: RESTART_UNLESS_HANDLED as u64, ..r })
    }

    /// In DWARF's order.
    pub fn numbered(r: &Registers) -> Vec<u64> {
        vec![
            r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
            r.r15, r.rip,
        ]
    }

    pub fn set_execve_arguments(registers: &mut Registers, arguments: [u64; 3]) {
        [registers.rdi, registers.rsi, registers.rdx] = arguments;
    }
}

#[cfg(target_arch = "aarch64")]
mod current {
    use crate::run::sys::Registers;

    /// `mov x0, x3; svc #0`. The call that just ended still overwrites `x0` with its result.
    pub const EXECVE_CODE: [u8; 8] = [0xe0, 0x03, 0x03, 0xaa, 0x01, 0, 0, 0xd4];

    pub fn program_counter(registers: &Registers) -> u64 {
        registers.pc
    }

    pub fn system_call(registers: &Registers) -> u64 {
        registers.regs[8]
    }

    /// The call's result has overwritten its first argument, so it cannot be made again.
    pub fn restarted_wait(_: Registers) -> Option<Registers> {
        None
    }

    pub fn numbered(registers: &Registers) -> Vec<u64> {
        registers.regs.into_iter().chain([registers.sp]).collect()
    }

    pub fn set_execve_arguments(registers: &mut Registers, arguments: [u64; 3]) {
        [registers.regs[3], registers.regs[1], registers.regs[2]] = arguments;
        registers.regs[8] = libc::SYS_execve as u64;
    }
}
