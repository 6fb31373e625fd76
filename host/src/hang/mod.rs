//! Says what running processes wait for, without stopping them.
//!
//! All of it is read from `/proc`, and nothing is traced or signalled. So no system call is interrupted, and nothing
//! is left to undo if whyfail is killed.

mod call;
mod examine;
mod futex;
mod memory;
mod mounts;
mod peers;
mod proc;
mod python;
mod seen;
mod socket;
mod watch;

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use whyfail_core::bundle::{Bundle, ProbeStatus, Section, quoted};
use whyfail_core::report::AllClear;
use whyfail_core::{Lang, Report};

use self::proc::{Id, Snapshot};
use self::seen::{Access, Process};
use self::watch::{Pause, Processes};
use crate::bundle::bundle;
use crate::diagnoser::Diagnoser;

pub(crate) const SECTION: &str = "waits";
pub(crate) const SOURCE: &str = "what the processes wait for";

/// A remark names this many processes.
const MAX_NAMED: usize = 4;

/// What some processes were seen to wait for.
pub struct Waits {
    named: Vec<Id>,
    /// A message for each id that named no process.
    pub missing: Vec<String>,
    processes: Processes,
    silence: Option<Duration>,
}

/// Watches these processes, their descendants and those that they wait for, for one to three seconds.
///
/// It fails if none of them exists: in a list from `pgrep`, some may have ended since. A thread's id stands for its process.
pub fn watch(ids: &[i32]) -> Result<Waits> {
    let (mut named, mut missing) = (Vec::new(), Vec::new());
    for &id in ids {
        match Snapshot::at(id) {
            Ok(snapshot) => named.push(snapshot.process),
            Err(_) => missing.push(format!("there is no process {id}")),
        }
    }
    ensure!(!named.is_empty(), missing.join("\n"));
    named.sort_unstable();
    named.dedup();
    let sleep = |time| {
        thread::sleep(time);
        true
    };
    Ok(Waits { processes: watch::watch(&named, &sleep), named, missing, silence: None })
}

/// The same for a command that has printed nothing for this long.
pub(crate) fn watch_silent(command: Id, silence: Duration, pause: Pause) -> Waits {
    let processes = watch::watch(&[command], pause);
    Waits { processes, named: vec![command], missing: Vec::new(), silence: Some(silence) }
}

impl Waits {
    pub(crate) fn section(&self) -> Section {
        let describe = |process: &Process| process.describe(self.named.contains(&process.main.id), self.silence);
        Section::new(SECTION, SOURCE, ProbeStatus::Complete, self.processes.values().map(describe).collect())
    }

    /// All that was seen. The bundle is not redacted.
    pub fn bundle(&self) -> Bundle {
        bundle(vec![self.section()])
    }

    /// Diagnoses `text`, which is that of the [bundle](Self::bundle).
    pub fn report(&self, text: &str, diagnoser: &Diagnoser) -> Report {
        let mut report = diagnoser.diagnose([(SECTION, text)]);
        let (lang, gaps) = (report.lang, self.gaps(report.lang));
        if report.findings.is_empty() {
            let (processes, threads) =
                (self.processes.len(), self.processes.values().flat_map(|it| &it.threads).count());
            let headline = if gaps.is_empty() {
                lang.pick("no hang found", "未发现卡死")
            } else {
                lang.pick("no hang found in what could be read", "在能读取的内容中未发现卡死")
            };
            let (thread_noun, verb) = if threads == 1 { ("thread", "was") } else { ("threads", "were") };
            let process_noun = if processes == 1 { "process" } else { "processes" };
            let watched = lang.pick(
                format!(
                    "{threads} {thread_noun} of {processes} {process_noun} {verb} watched, and none was seen to be stuck."
                ),
                format!("观察了 {processes} 个进程的 {threads} 个线程，没有看到卡死的线程。"),
            );
            let detail = [vec![watched], gaps].concat().join(lang.pick(" ", ""));
            report.all_clear = Some(AllClear::new(headline, &detail));
            report.summary = Some(detail);
            report.next.clear();
        }
        report
    }

    /// What could not be seen, as sentences.
    pub fn gaps(&self, lang: Lang) -> Vec<String> {
        let names_where = |is_meant: &dyn Fn(&Process) -> bool| {
            let meant = self.processes.values().filter(|process| is_meant(process));
            let names = meant.map(|it| format!("{} ({})", it.main.id, quoted(&it.main.name)));
            let names = lang.first_few(names, MAX_NAMED);
            (!names.is_empty()).then(|| names.join(lang.list_separator()))
        };
        let denied = names_where(&|process| process.access == Access::Denied).map(|names| {
            lang.pick(
                format!("There is no permission to trace process {names}, so locks in memory and stacks were not seen. Root has it, as does a container with SYS_PTRACE."),
                format!("没有权限跟踪进程 {names}，因此看不到内存中的锁和调用栈。root 用户和带 SYS_PTRACE 的容器有此权限。"),
            )
        });
        let late = names_where(&|process| process.access == Access::Late).map(|names| {
            lang.pick(
                format!("Process {names} could not be read in time, so less is known of its threads."),
                format!("未能及时读完进程 {names}，因此对其线程的了解有限。"),
            )
        });
        let ended =
            names_where(&|process| process.threads.is_empty() && self.named.contains(&process.main.id)).map(|names| {
                lang.pick(
                    format!("Process {names} has ended, and its parent has not yet collected its status."),
                    format!("进程 {names} 已经结束，其父进程尚未回收它。"),
                )
            });
        [denied, late, ended].into_iter().flatten().collect()
    }
}
