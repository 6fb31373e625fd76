//! Whole logs: who printed a line, when it was true, and what came of it.

mod history;
mod sessions;
#[path = "../support/mod.rs"]
mod support;
mod survival;

use support::{CATALOGUE, analysis, report_of};
use whyfail_core::report::{EndingKind, Finding, LimitKind, State};
use whyfail_core::{Analysis, Options, Report};

const NO_LIBRARY: &str = "./solver: error while loading shared libraries: libmesh.so.2: cannot open shared object file: No such file or directory\n";
const OLD_GLIBC: &str = "./solver: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by ./solver)\n";
const SEGFAULT: &str = "Segmentation fault (core dumped)\n";
const LOST_GPU: &str = "NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.";
const GPU_OOM: &str = "Traceback (most recent call last):\n  File \"fit.py\", line 9, in <module>\n    step()\n\
                       torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n";
const KEY_ERROR: &str =
    "Traceback (most recent call last):\n  File \"fit.py\", line 12, in <module>\n    row[name]\nKeyError: 'labels'\n";
const OLD_DRIVER: &str = "/opt/venv/lib/python3.11/site-packages/torch/cuda/__init__.py:128: UserWarning: CUDA initialization: \
                          The NVIDIA driver on your system is too old (found version 11040).\n";
const WORKING_GPU: &str = "==============NVSMI LOG==============\n\nTimestamp : Mon Mar  2 12:00:00 2026\n\
                           Driver Version : 550.90.07\nCUDA Version : 12.4\n\nAttached GPUs : 1\n";
const NO_GPU: &str = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n";

fn report(text: &str) -> Report {
    report_of(&[("log", text)])
}

/// Each finding as `id<symptom`, with `past ` before one that is.
fn outline(report: &Report) -> Vec<String> {
    let chain = |finding: &Finding| {
        let head = format!("{}{}", if finding.state == State::Past { "past " } else { "" }, finding.id);
        finding.explains.iter().fold(head, |chain, symptom| format!("{chain}<{}", symptom.id))
    };
    report.findings.iter().map(chain).collect()
}

fn findings(text: &str) -> Vec<String> {
    outline(&report(text))
}

#[track_caller]
fn assert_only_a_notice(text: &str, id: &str) {
    let report = report(text);
    assert_eq!(outline(&report), [""; 0]);
    assert!(report.notices.iter().any(|notice| notice.id == id), "{:#?}", report.notices);
}

fn routine(lines: usize) -> String {
    (0..lines).map(|step| format!("step {step}: loss 0.25, 41234 tokens/s\n")).collect()
}

/// One boot a day, each with these lines of the kernel or a job.
fn boots(count: usize, lines: impl Fn(usize) -> String) -> String {
    let boot = |number: usize| {
        let stamp = format!("{}-{:02}-{:02}T10:00", 2026 + number / 336, number / 28 % 12 + 1, number % 28 + 1);
        let own: String = lines(number + 1).lines().map(|line| format!("{stamp}:30+00:00 gpu7 {line}\n")).collect();
        format!("{stamp}:00+00:00 gpu7 kernel: Linux version 6.8.0-45-generic\n{own}")
    };
    (0..count).map(boot).collect()
}

fn bug_report(sections: &[(&str, &str)]) -> String {
    let rule = "_".repeat(44);
    let body: String = sections.iter().map(|(name, text)| format!("{rule}\n\n{name}\n\n{text}\n")).collect();
    format!(
        "{rule}\n\nStart of NVIDIA bug report log file.  Please include this file, along\n\nuname: Linux gpu7 6.8.0\n\n\
         {body}{rule}\n\nEnd of NVIDIA bug report log file.\n"
    )
}

#[test]
fn one_units_line_does_not_silence_anothers_fault() {
    let log = "Mar  2 10:00:00 gpu7 viewer[700]: MUSA error: unknown error\n\
               Mar  2 10:05:00 gpu7 train[812]: RuntimeError: CUDA error: an illegal memory access was encountered\n";
    assert_eq!(findings(log), ["cuda.kernel-fault"]);
    assert_eq!(findings(&log.replace("viewer[700]", "train[812]")), [""; 0]);
}

#[test]
fn an_assertion_on_the_device_explains_the_allocation_that_fails_after_it() {
    let assertion = "../aten/src/ATen/native/cuda/Indexing.cu:1290: indexSelectLargeIndex: block: [1,0,0], thread: [0,0,0] \
                     Assertion `srcIndex < srcSelectDimSize` failed.\n";
    let failed = "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`\n";
    let log = format!("{}{}{failed}", assertion.repeat(40), routine(30));
    assert_eq!(findings(&log), ["cuda.kernel-fault<cuda.library-error"]);
    assert_eq!(report(failed).findings[0].id, "memory.gpu-oom");
}

#[test]
fn a_summary_keeps_the_story() {
    let session = format!("$ ./solver\n{NO_LIBRARY}$ sudo ldconfig\n$ ./solver\n$ python fit.py\n{KEY_ERROR}");
    let mut merged = Analysis::new(&CATALOGUE);
    merged.merge("node", analysis(&[("log", &session)]).summarise(None).as_bytes()).unwrap();
    assert_eq!(merged.finish().report(&Options::default()), report_of(&[("node/log", &session)]));
    assert_eq!(findings(&session), ["past loader.library-not-found"]);
}

#[test]
fn too_many_boundaries_are_reported_and_the_last_run_is_still_told() {
    let report = report(&format!("{}$ python fit.py\n{GPU_OOM}", "$ true\n".repeat(25_000)));
    assert_eq!(report.limits.iter().map(|limit| limit.kind).collect::<Vec<_>>(), [LimitKind::BoundaryCount]);
    assert_eq!((outline(&report), report.ending.is_some()), (vec!["memory.gpu-oom".to_owned()], true));
}

#[test]
fn a_server_that_logs_many_exceptions_passes_no_limit() {
    let exception = |number: usize| KEY_ERROR.replace("labels", &format!("row{number}"));
    let report = report(&(0..21_000).map(exception).collect::<String>());
    assert_eq!((report.limits.len(), &*report.ending.unwrap().text), (0, "KeyError: 'row20999'"));
}

#[test]
fn a_crash_is_the_ending_however_long_the_debuggers_dump() {
    let session = format!("Program received signal SIGSEGV, Segmentation fault.\n(gdb) info locals\n{}", routine(900));
    assert_eq!(report(&session).ending.unwrap().kind, EndingKind::Signal);
}
