//! Facts about crashed processes and the machines they ran on.

use super::kinds;

kinds! {
    /// The test that was running when its process crashed, and where in its source.
    CrashedTest { test: String, file: Option<String>, file_line: Option<u64> }

    /// A process received a fatal signal. It has what the nearby lines add, such as the place of the crash.
    Signal {
        /// Such as `SIGSEGV`.
        name: String,
        process: Option<String>,
        pid: Option<u32>,
        /// The file that held the faulting code, or that called the C library where the fault lay in that.
        library: Option<String>,
        /// The address that could not be accessed.
        address: Option<u64>,
        /// `read`, `write` or `jump`.
        access: Option<String>,
        function: Option<String>,
        /// The C library's function that faulted when `function` called it.
        callee: Option<String>,
        /// `file:line`
        source: Option<String>,
        /// The exit status that stands for the signal.
        status: Option<i64>,
        sp: Option<u64>,
    }

    /// One line's account of a signal, in its own spelling. Rules read [`Signal`] instead.
    #[derive(Default)]
    SignalReport {
        /// A name, a number or strsignal(3)'s English text.
        signal: Option<String>,
        status: Option<String>,
        process: Option<String>,
        /// The command line, as a shell repeats it.
        command: Option<String>,
        pid: Option<u32>,
        library: Option<String>,
        address: Option<u64>,
        access: Option<String>,
        /// `si_code`
        code: Option<i64>,
        sp: Option<u64>,
    }

    /// More about a signal that another line reports.
    CrashDetail { process: Option<String>, address: Option<u64> }

    /// What was typed at the prompt above a shell's report of a signal.
    TypedCommand { program: String }

    /// The first frame of the faulting thread that is not the C or C++ runtime's.
    CrashSite { function: Option<String>, library: Option<String>, source: Option<String>, callee: Option<String> }

    /// One of the innermost frames of the faulting thread. A crash handler's own are left out, and the first has depth 0.
    StackFrame { depth: u32, function: Option<String>, library: Option<String>, source: Option<String> }

    /// A telling frame or register of the faulting thread.
    #[derive(Default)]
    StackSign {
        /// `allocator`, `exit`, `terminate`, `trap`, `probe`, `recursion`, `deep`, `null`, `null-call` or `stack-end`.
        sign: String,
        /// The function that gives the sign, or for `null` the pointer.
        frame: Option<String>,
        /// For `exit`: the library that was being finalised.
        owner: Option<String>,
        address: Option<u64>,
        /// The sign leaves no doubt, given a crash.
        proves: bool,
        /// The backtrace is of a crash even if no line names a signal.
        stands_alone: bool,
    }

    /// A message after which programs run a trap instruction.
    TrapMessage { check: String }

    /// Something that points to the cause of a crash, with what is known of that crash.
    #[derive(Default)]
    CrashClue {
        /// A [`StackSign`]'s sign, or `push`.
        clue: String,
        proves: bool,
        frame: Option<String>,
        owner: Option<String>,
        instruction: Option<String>,
        process: Option<String>,
        library: Option<String>,
        function: Option<String>,
        source: Option<String>,
        address: Option<u64>,
        access: Option<String>,
    }

    Machine {
        /// As `uname -m` prints it.
        arch: String,
    }
}

impl StackSign {
    pub fn new(sign: &str) -> Self {
        Self { sign: sign.into(), ..Self::default() }
    }
}

/// The kernel prints the code at a crash within this many lines of its report.
pub(crate) const CODE_LINES: u64 = 3;

/// How an interactive shell starts its report of a fatal signal, which names no program.
pub(crate) const SHELL_REPORTS: &[&str] = &[
    "Segmentation fault",
    "Illegal instruction",
    "Bus error",
    "Killed",
    "Aborted",
    "段错误",
    "非法指令",
    "总线错误",
    "已杀死",
    "已放弃",
];

pub(crate) fn is_shells_report(message: &str) -> bool {
    let rest = SHELL_REPORTS.iter().find_map(|report| message.strip_prefix(report));
    rest.is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with('('))
}
