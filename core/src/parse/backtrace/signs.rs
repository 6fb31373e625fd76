//! What the frames of a faulting thread say about the crash.

use super::address;
use super::frame::Frame;
use crate::facts::Fact;
use crate::facts::address::CodeAddress;
use crate::facts::cpu::StopAddress;
use crate::facts::crash::{CrashSite, StackFrame, StackSign};
use crate::library::base;
use crate::memory::{NULL_PAGE, looks_like_stack_end};
use crate::parse::hex::pointer;
use crate::segment::Cursor;
use crate::symbol::is_function_among;
use crate::word::is_among;

/// Frames above one of these belong to a crash handler.
const SIGNAL_DELIVERY: &str = "<signal* restore_rt sigaction sigtramp killpg funlockfile kernel_rt_sigreturn";
const ABORTING: &str = "raise gsignal abort pthread_kill* libc_message* libc_fatal assert_fail* malloc_assert* fortify_fail* \
    stack_chk_fail* chk_fail";
const ALLOCATOR: &str = "malloc calloc realloc free cfree memalign posix_memalign int_malloc int_free* int_realloc int_memalign \
    malloc_consolidate unlink_chunk* sysmalloc munmap_chunk tcache_get* tcache_thread_shutdown malloc_printerr* malloc_report \
    je_* arena_run_* arena_dalloc* arena_bin_* tcache_bin_* tc_free tc_malloc tc_delete* tcmalloc::* mi_free";
const EXITING: &str = "run_exit_handlers cxa_finalize* dl_fini dl_call_fini do_global_dtors* exit on_exit \
    atexit_callfuncs Py_Finalize Py_FinalizeEx Py_Exit PyImport_Cleanup finalize_modules* php_module_shutdown perl_destruct ruby_cleanup";
const TERMINATING: &str = "gnu_cxx::__verbose_terminate_handler std::terminate cxxabiv1::__terminate cxa_call_terminate \
    cxa_throw cxa_rethrow std::__throw_* std::rethrow_exception clang_call_terminate gxx_personality_v0 Unwind_*";
const WAITING: &str = "futex* lll_lock_wait* poll ppoll select epoll_* pthread_cond_* pthread_join* pthread_clockjoin* \
    nanosleep clock_nanosleep* wait4 waitpid read recv* accept* syscall* sem_wait* sched_yield ioctl";
const ENTRY: &str = "main start start_main* start_call_main start_thread clone clone3";
const PROBING: &str = "OPENSSL_cpuid_setup armv7_tick armv7_neon_probe armv8_*";
const RUNTIME_LIBRARIES: &str = "libc.so* libc-2* libpthread* ld-linux* ld-2* ld-musl* libstdc++* libgcc_s* libasan* vgpreload* \
    libsystem_* libc++*";

/// SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const FATAL_SIGNALS: &[&str] = &["4", "6", "7", "8", "11"];

/// Parts of the names of functions that end in a trap instruction.
const TRAPPING: &[&str] = &[
    "assertionFailure",
    "fatalErrorMessage",
    "preconditionFailure",
    "Swift runtime failure",
    "swift_unexpectedError",
    "intrinsics::abort",
    "abort_internal",
    "rust_panic",
    "core::panicking",
    "base::OS::Abort",
    "V8_Fatal",
    "ImmediateCrash",
    "__builtin_trap",
    "__clang_trap_msg",
];

/// No ordinary program is this many calls deep.
const DEEP: u32 = 2000;
/// A cycle of frames is a recursion once it spans this many, and at least three rounds.
const MIN_RECURSION_FRAMES: usize = 6;
const MAX_CYCLE_FRAMES: usize = 40;

/// Rules see this many of a stack's frames.
const FRAMES_FOR_RULES: u32 = 64;
/// A binary among the inputs names this many.
const FRAMES_TO_LOCATE: usize = 16;
/// A handler is never deeper than this, and the code that it interrupts has at least two callers.
const HANDLER_FRAMES: usize = 8;
const INTERRUPTED_FRAMES: usize = 3;

pub(super) struct Call<'a> {
    pub line: Cursor<'a>,
    pub frame: Frame<'a>,
    function: Option<String>,
}

impl<'a> Call<'a> {
    pub fn new(line: Cursor<'a>, frame: Frame<'a>) -> Self {
        Self { line, frame, function: frame.function() }
    }

    fn is(&self, names: &str) -> bool {
        is_function_among(self.function.as_deref().unwrap_or_default(), names)
    }

    fn is_runtime(&self) -> bool {
        let has_source = |part| self.frame.source.is_some_and(|source| source.contains(part));
        self.frame.library.is_some_and(|library| is_among(base(library), RUNTIME_LIBRARIES))
            || [ABORTING, ALLOCATOR, TERMINATING, "operator"].iter().any(|names| self.is(names))
            || ["sysdeps/", "libio/", "stdio-common/", "libsanitizer/", "vg_replace", "<frozen "]
                .into_iter()
                .any(has_source)
    }

    /// `file:line`
    fn source(&self) -> Option<String> {
        self.frame.source.map(|source| source.replace("\", line ", ":"))
    }

    fn is_unknown(&self) -> bool {
        self.function.is_none() && self.frame.library.is_none()
    }

    fn sign(&self, sign: StackSign) -> Fact {
        let underlined = if self.function.is_some() { self.frame.symbol } else { self.line.message() };
        self.line.fact_at(underlined, StackSign { frame: sign.frame.or(self.function.clone()), ..sign })
    }
}

/// Whether a handler waits for a lock, and nothing says that its signal was a crash. That is a hang.
fn is_blocked_handler(calls: &[Call], delivery: usize) -> bool {
    let handler = delivery.checked_sub(1).map(|at| calls[at].frame.arguments);
    let signal = handler.and_then(|arguments| arguments.split([',', ')']).next()?.rsplit('=').next());
    calls[..delivery].iter().take(3).any(|call| call.is("lll_lock_wait*"))
        && !signal.is_some_and(|number| FATAL_SIGNALS.contains(&number))
        && !calls.iter().any(|call| call.is(ABORTING))
}

/// The calls of one thread, innermost first.
pub(super) struct Stack<'a> {
    calls: Vec<Call<'a>>,
    /// It holds a signal's delivery or an abort.
    pub shows_crash: bool,
    /// A handler's frames stood above the first call.
    is_interrupted: bool,
}

impl<'a> Stack<'a> {
    pub fn new(mut calls: Vec<Call<'a>>) -> Self {
        let delivery = calls.iter().take(24).rposition(|call| call.is(SIGNAL_DELIVERY));
        if delivery.is_some_and(|at| is_blocked_handler(&calls, at)) {
            return Self { calls, shows_crash: false, is_interrupted: false };
        }
        let unnamed = calls.iter().take(HANDLER_FRAMES).position(Call::is_runtime);
        let unnamed =
            unnamed.filter(|&at| address::may_be_trampoline(&calls[at].frame) && at + INTERRUPTED_FRAMES < calls.len());
        let handler = delivery.or(unnamed);
        calls.drain(..handler.map_or(0, |at| at + 1));
        let shows_crash = delivery.is_some() || calls.iter().take(8).any(|call| call.is(ABORTING));
        Self { calls, shows_crash, is_interrupted: handler.is_some() }
    }

    pub fn is_waiting(&self) -> bool {
        !self.shows_crash && self.calls.first().is_some_and(|call| call.is(WAITING))
    }

    fn own_code(&self) -> usize {
        self.calls.iter().position(|call| !call.is_runtime() && !call.is_unknown()).unwrap_or(self.calls.len())
    }

    pub fn site(&self) -> Option<Fact> {
        let top = self.calls.iter().find(|call| !call.is_unknown() && !call.is(ABORTING));
        let own = self.calls.get(self.own_code());
        let call = own.or(top.filter(|_| !self.shows_crash))?;
        let callee = top.filter(|top| own.is_some() && top.is_runtime()).and_then(|top| top.function.clone());
        let site = CrashSite {
            function: call.function.clone(),
            library: call.frame.library.map(str::to_owned),
            source: call.source(),
            callee: callee.filter(|_| call.frame.address.is_some()),
        };
        Some(call.line.fact(site))
    }

    pub fn frames(&self) -> impl Iterator<Item = Fact> {
        (0..FRAMES_FOR_RULES).zip(&self.calls).filter(|(_, call)| !call.is_unknown()).map(|(depth, call)| {
            let (function, library) = (call.function.clone(), call.frame.library.map(str::to_owned));
            call.line.fact(StackFrame { depth, function, library, source: call.source() })
        })
    }

    pub fn addresses(&self) -> impl Iterator<Item = Fact> {
        self.calls.iter().take(FRAMES_TO_LOCATE).enumerate().filter_map(|(depth, Call { line, frame, .. })| {
            // A program that prints its own stack starts with the call that took it. The JVM prints no addresses.
            let is_stop = depth == 0 && (self.is_interrupted || frame.index == Some(0) || frame.address.is_none());
            Some(line.fact(CodeAddress { is_stop, ..address::of(frame, line.message())? }))
        })
    }

    /// Where the thread stopped. The addresses of the other frames are those to which calls return.
    pub fn stop(&self) -> Option<Fact> {
        let top = self.calls.first().filter(|top| top.frame.index.unwrap_or(0) == 0 && top.frame.is_in_code())?;
        let (file, function) = (top.frame.library.map(str::to_owned), top.function.clone());
        Some(top.line.fact(StopAddress { address: top.frame.address?, file, file_offset: None, function }))
    }

    pub fn signs(&self) -> Vec<Fact> {
        let found = [self.allocator(), self.exit(), self.terminate(), self.trap(), self.probe(), self.recursion()];
        found.into_iter().chain([self.deep(), self.null(), self.stack_end()]).flatten().collect()
    }

    fn allocator(&self) -> Option<Fact> {
        let runtime = &self.calls[..self.own_code()];
        if let Some(check) = runtime.iter().find(|call| call.is("malloc_printerr* malloc_assert* malloc_report")) {
            return Some(check.sign(StackSign { proves: true, stands_alone: true, ..StackSign::new("allocator") }));
        }
        // `operator new` throws from the same place when memory runs out.
        let call = runtime.iter().take_while(|call| !call.is(TERMINATING)).find(|call| call.is(ALLOCATOR))?;
        let stands_alone = self.shows_crash || call.is("int_* malloc_consolidate unlink_chunk* je_* tcmalloc::*");
        Some(call.sign(StackSign { stands_alone, ..StackSign::new("allocator") }))
    }

    fn exit(&self) -> Option<Fact> {
        let at = self.calls.iter().position(|call| call.is(EXITING))?;
        // `dlclose` runs the same destructors while the program goes on.
        let unloads = self.calls[at..].iter().find(|call| call.is("dlclose* dl_close* exit dl_fini Py_Finalize*"));
        if unloads.is_some_and(|call| call.is("dlclose* dl_close*")) {
            return None;
        }
        let finalised = self.calls.get(at + 1).filter(|next| self.calls[at].is("cxa_finalize") && !next.is_runtime());
        let owner = finalised.and_then(|next| next.frame.library).map(str::to_owned);
        Some(self.calls[at].sign(StackSign { owner, proves: true, stands_alone: at > 0, ..StackSign::new("exit") }))
    }

    fn terminate(&self) -> Option<Fact> {
        let call = self.calls.iter().take(16).find(|call| call.is(TERMINATING)).filter(|_| self.shows_crash)?;
        Some(call.sign(StackSign { stands_alone: true, ..StackSign::new("terminate") }))
    }

    fn trap(&self) -> Option<Fact> {
        let traps = |call: &&Call| {
            let name = call.function.as_deref().unwrap_or_default();
            TRAPPING.iter().any(|part| name.contains(part) || call.frame.symbol.contains(part))
        };
        Some(self.calls.iter().take(3).find(traps)?.sign(StackSign::new("trap")))
    }

    fn probe(&self) -> Option<Fact> {
        let call = self.calls.iter().take(2).find(|call| call.is(PROBING)).filter(|_| !self.shows_crash)?;
        Some(call.sign(StackSign::new("probe")))
    }

    /// A cycle that goes on to the end of what was pasted. One that ends at `main` was not what filled the stack.
    fn recursion(&self) -> Option<Fact> {
        let shown = self.calls.iter().position(|call| call.is(ENTRY) || call.frame.index >= Some(DEEP));
        if shown.is_some_and(|at| self.calls.last().is_some_and(|last| last.frame.index < Some(DEEP)) && at > 0) {
            return None;
        }
        let calls = &self.calls[..shown.unwrap_or(self.calls.len())];
        let same = |a: &Call, b: &Call| {
            (a.frame.address, a.frame.symbol, a.frame.source) == (b.frame.address, b.frame.symbol, b.frame.source)
                && (!a.is_unknown() || a.frame.address >= Some(NULL_PAGE))
        };
        let start = (1..=MAX_CYCLE_FRAMES.min(calls.len() / 3)).find_map(|period| {
            let pairs = calls.iter().rev().zip(calls.iter().rev().skip(period));
            let span = pairs.take_while(|(a, b)| same(a, b)).count() + period;
            // An interpreter's frames repeat for every call of the script, however shallow.
            let is_interpreter =
                calls[calls.len() - span..].iter().any(|call| call.is("Py* vm_exec* execute_ex Rf_eval"));
            (span >= if is_interpreter { 150 } else { MIN_RECURSION_FRAMES.max(3 * period) })
                .then(|| calls.len() - span)
        })?;
        let call = calls[start..].iter().find(|call| call.function.is_some()).unwrap_or(&calls[start]);
        Some(call.sign(StackSign::new("recursion")))
    }

    fn deep(&self) -> Option<Fact> {
        // Without symbols gdb wanders through memory for thousands of frames.
        let call = self.calls.iter().rev().find(|call| call.frame.index >= Some(DEEP) && !call.is_unknown())?;
        Some(call.sign(StackSign::new("deep")))
    }

    fn null(&self) -> Option<Fact> {
        let top = self.calls.first().filter(|top| self.shows_crash || top.frame.index.unwrap_or(0) == 0)?;
        if top.frame.address == Some(0) {
            return Some(top.sign(StackSign { proves: true, ..StackSign::new("null-call") }));
        }
        // The debugger prints the source line under the frame.
        let code = top.line.following().next().map_or("", Cursor::message);
        let code = if code.starts_with(|c: char| c.is_ascii_digit()) { code } else { "" };
        let has_code = !code.is_empty() && !code.contains("No such file");
        let null_argument = |(position, argument): (usize, &'a str)| {
            let name = argument.split('=').next()?.trim();
            let (_, value) = pointer(argument.rsplit('=').next()?).ok()?;
            let is_used = name == "this" || code.contains(&format!("{name}->")) || code.contains(&format!("*{name}"));
            // In C, the first argument is what `this` is in C++.
            let is_subject = position == 0 && !has_code;
            (value < NULL_PAGE && (is_used || is_subject)).then_some(name)
        };
        let name = top.frame.arguments.split(',').enumerate().find_map(null_argument)?;
        Some(top.sign(StackSign { frame: Some(name.into()), stands_alone: name == "this", ..StackSign::new("null") }))
    }

    /// The debugger cannot read the top frame's own variables.
    fn stack_end(&self) -> Option<Fact> {
        let top = self.calls.first()?;
        let mut near = std::iter::once(top.line).chain(top.line.following().take(1));
        near.find_map(|line| {
            let (_, address) = pointer(line.message().split_once("Cannot access memory at address ")?.1).ok()?;
            looks_like_stack_end(address)
                .then(|| line.fact(StackSign { address: Some(address), ..StackSign::new("stack-end") }))
        })
    }
}
