//! `whyfail fix`.

mod words;

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use whyfail_core::Lang;
use whyfail_core::cure::{Action, Change};
use whyfail_core::report::{Fix, State};
use whyfail_host::fix::{Applied, StepStatus, apply, vet};
use whyfail_host::run::{Tracing, execute};

use crate::args::{Common, FixArgs};
use crate::observer::StderrObserver;
use crate::output::complain;
use crate::run::{self, Diagnosed};

/// How many fixes are applied at most.
const MAX_ROUNDS: usize = 4;

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// The steps that were taken, in order.
type Taken = Vec<(Change, Applied)>;

/// Returns the status with which the command last exited.
pub fn run(args: &FixArgs, common: &Common) -> Result<u8> {
    run::check_options(common)?;
    let mut taken = Taken::new();
    let exit_code = rounds(args, common, &mut taken);
    // Also after an error: the user must learn what was changed.
    complain(&words::summary(&taken, common.lang()));
    exit_code
}

fn rounds(args: &FixArgs, common: &Common, taken: &mut Taken) -> Result<u8> {
    let (lang, observer) = (common.lang(), StderrObserver::default());
    let tracing = if args.no_trace { Tracing::Off } else { Tracing::On };
    let mut round = 0;
    loop {
        let ended = execute(&args.command, tracing, &observer).context("cannot start the command")?;
        let code = ended.exit_code() as u8;
        if let Some(interrupt) = ended.interrupt() {
            // Dying of the signal would lose the list of what was changed.
            if taken.is_empty() {
                interrupt.pass_on();
            }
            return Ok(code);
        }
        if !ended.has_failed() {
            if code == 0 && !taken.is_empty() {
                complain(lang.pick("the command works now", "命令现在可以正常运行了"));
            }
            return Ok(code);
        }
        let mut setting = whyfail_host::setting(&args.command, ended.python());
        setting.is_unattended = true;
        let diagnosed = match run::diagnose(ended, setting, run::UNSAVED, common) {
            Ok(Some(diagnosed)) => diagnosed,
            Ok(None) => return Ok(code),
            Err(error) => {
                complain(&format!("{error:#}"));
                return Ok(code);
            }
        };
        if round == MAX_ROUNDS {
            complain(&words::out_of_rounds(MAX_ROUNDS, lang));
            return Ok(code);
        }
        round += 1;
        let Some(fix) = choose(&diagnosed, taken, lang) else { return Ok(code) };
        complain(&words::plan(fix, lang));
        if !is_allowed(args, lang)? {
            return Ok(code);
        }
        for (index, change) in fix.changes.iter().enumerate() {
            let applied = apply(change, &diagnosed.diagnoser.options.setting, &observer)
                .with_context(|| format!("cannot apply `{}`", change.command))?;
            let status = applied.status.clone();
            taken.push((change.clone(), applied));
            // One repository that does not answer fails the refresh, although the others serve.
            if status == StepStatus::Done || change.action == Action::Refresh && status != StepStatus::Interrupted {
                continue;
            }
            complain(&words::stopped(&status, &fix.changes[index..], lang));
            return Ok(if status == StepStatus::Interrupted { INTERRUPTED } else { code });
        }
        complain(lang.pick("running the command again", "重新运行命令"));
    }
}

/// The first fix that was written from needs, if it may be applied. Otherwise says why not.
fn choose<'d>(diagnosed: &'d Diagnosed, taken: &Taken, lang: Lang) -> Option<&'d Fix> {
    let Diagnosed { report, diagnoser, bundle } = diagnosed;
    let current = report.findings.iter().enumerate().filter(|(_, finding)| finding.state == State::Current);
    let findings = current.filter(|(index, finding)| *index == 0 || !finding.minor);
    let mut fixes = findings.flat_map(|(_, finding)| &finding.fixes).filter(|fix| !fix.changes.is_empty());
    let Some(fix) = fixes.next() else {
        if !report.findings.is_empty() {
            complain(lang.pick("none of these fixes is one that whyfail applies by itself", "以上修复都需要手动执行"));
        }
        return None;
    };
    if fix.changes.iter().all(|change| taken.iter().any(|(earlier, _)| earlier == change)) {
        complain(lang.pick("that fix was applied already, and did not cure it", "这项修复已经执行过，但没有解决问题"));
        return None;
    }
    let vetted = vet(&fix.changes, &diagnoser.options.setting, bundle);
    vetted.inspect_err(|refusal| complain(&words::refused(refusal, lang))).ok()?;
    Some(fix)
}

fn is_allowed(args: &FixArgs, lang: Lang) -> Result<bool> {
    if args.dry_run {
        complain(lang.pick("--dry-run was given, so nothing is changed", "指定了 --dry-run，因此不做任何更改"));
        return Ok(false);
    }
    if args.yes {
        return Ok(true);
    }
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        complain(lang.pick(
            "there is no terminal to ask on, so nothing is changed; add --yes to apply it",
            "没有可用于询问的终端，因此不做任何更改；加上 --yes 即可执行",
        ));
        return Ok(false);
    }
    write!(io::stderr(), "whyfail: {} [y/N] ", lang.pick("apply it?", "是否执行？"))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes" | "是"))
}
