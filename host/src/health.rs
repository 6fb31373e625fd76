//! Says whether this node is fit for work now.

use std::time::Duration;

use anyhow::{Result, ensure};
use whyfail_core::bundle::{ProbeStatus, Section};
use whyfail_core::report::{AllClear, Blame, Finding, State};
use whyfail_core::{Catalogue, Lang, NodeImpact, Report};

use crate::bundle::bundle;
use crate::diagnoser::Diagnoser;
use crate::evidence;
use crate::observer::Observer;
use crate::probe::gather::gather_whole;
use crate::probe::gpu::state_tool;
use crate::probe::machine::Machine;

/// How much a finding says against the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Someone should look at it, but the node can go on working.
    Warning,
    /// The node should take no more work.
    Critical,
}

/// The result of [`examine`].
#[non_exhaustive]
pub struct Health {
    /// Only the node's own current findings, the most severe first.
    pub report: Report,
    /// The severity of each of the report's findings, in their order.
    pub severities: Vec<Severity>,
    /// What was read.
    sections: Vec<Section>,
    /// What should have been read and was not, or not in full; a phrase for each.
    pub unread: Vec<String>,
    /// The tool or file that would tell a GPU's state and is not there, such as `nvidia-smi` or `npu-smi`.
    pub missing_tool: Option<&'static str>,
}

impl Health {
    /// Whether nothing was found, but a fault may lie in what was not read.
    pub fn is_unknown(&self) -> bool {
        self.severities.is_empty() && !self.unread.is_empty()
    }

    /// The number of findings of this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.severities.iter().filter(|&&other| other == severity).count()
    }

    /// Whether a section of this name, such as `kernel` or `gpu`, could be read.
    pub fn can_read(&self, name: &str) -> bool {
        self.sections.iter().any(|it| it.name == name && matches!(it.outcome, ProbeStatus::Complete | ProbeStatus::Cut))
    }
}

/// Reads the node's logs, driver and GPUs, and gives up on a probe after `limit`.
///
/// It fails if neither the kernel's log nor any GPU's state is available, since nothing would then show a fault.
pub fn examine(machine: &Machine, limit: Duration, diagnoser: &Diagnoser, observer: &dyn Observer) -> Result<Health> {
    let groups = [machine.logs_of_this_boot(None), machine.driver(), machine.gpu(), machine.fabric()];
    let mut sections = gather_whole(groups.into_iter().flatten().collect(), limit, observer);
    let is_informative = |section: &Section| match section.name.as_str() {
        "kernel" => matches!(section.outcome, ProbeStatus::Complete | ProbeStatus::Cut),
        "gpu" => !matches!(section.outcome, ProbeStatus::Absent | ProbeStatus::Denied),
        _ => false,
    };
    ensure!(sections.iter().any(is_informative), "cannot read the kernel's log or the state of any GPU; run as root");

    let mut report = diagnose(&mut sections, diagnoser);
    let has_gpu = machine.has_gpu();
    let weigh = |finding: Finding| {
        // A fault of one maker's driver says little against a node that computes on another's devices.
        let has_device = match finding.id.split('.').next() {
            Some("rocm") => machine.has_instinct(),
            Some("ascend") => machine.has_npu(),
            _ => has_gpu,
        };
        Some((severity(&finding, &diagnoser.catalogue, has_device)?, finding))
    };
    let mut findings: Vec<(Severity, Finding)> = report.findings.drain(..).filter_map(weigh).collect();
    findings.sort_by_key(|(severity, _)| std::cmp::Reverse(*severity));
    let severities: Vec<Severity>;
    (severities, report.findings) = findings.into_iter().unzip();
    // These could mention the findings that were just left out.
    (report.notices, report.next, report.timeline, report.ending) = Default::default();
    let unread: Vec<String> = sections.iter().filter_map(|section| unread(section, has_gpu, report.lang)).collect();
    let mut absent = sections.iter().filter(|section| section.outcome == ProbeStatus::Absent);
    let missing_tool = absent.find_map(|section| state_tool(&section.source, has_gpu));
    if severities.is_empty() {
        report.all_clear = Some(all_clear(&unread, missing_tool, report.lang));
    }
    Ok(Health { report, severities, sections, unread, missing_tool })
}

/// What a report without findings says.
fn all_clear(unread: &[String], missing_tool: Option<&str>, lang: Lang) -> AllClear {
    if !unread.is_empty() {
        let detail = lang.pick(
            format!("No current fault was found in what was read, but {}.", unread.join("; ")),
            format!("已读取的内容中未发现当前故障，但{}。", unread.join("；")),
        );
        return AllClear::new(lang.pick("the node could not be checked in full", "未能完整检查本节点"), detail);
    }
    let (headline, detail) = lang.pick(
        ("no current fault found", "Past events, minor ones and the faults of jobs are left out."),
        ("未发现当前故障", "已过去的事件、次要事件和作业自身的故障不计在内。"),
    );
    let unasked = missing_tool.map(|tool| {
        lang.pick(
            format!(" There is no `{tool}`, so only the logs were read."),
            format!("没有 `{tool}`，因此只读取了日志。"),
        )
    });
    AllClear::new(headline, detail.to_owned() + &unasked.unwrap_or_default())
}

/// None if the section was read, or if a healthy node may well lack it.
fn unread(section: &Section, has_gpu: bool, lang: Lang) -> Option<String> {
    let what = match &*section.name {
        "kernel" => lang.pick("the kernel's log", "内核日志"),
        "journal" => lang.pick("the journal", " journal "),
        "fabric-log" => lang.pick("Fabric Manager's log", " Fabric Manager 的日志"),
        _ => &*section.source,
    };
    let is_needed = section.name == "kernel" || state_tool(&section.source, has_gpu).is_some();
    let (en, zh) = match section.outcome {
        ProbeStatus::Cut => ("was read only in part (try --since)", "只读取了一部分（可用 --since 缩小范围）"),
        ProbeStatus::Stuck => ("did not answer in time", "没有及时响应"),
        ProbeStatus::Denied => ("is unreadable (run as root)", "无权读取（请以 root 运行）"),
        ProbeStatus::Failed if is_needed => ("could not be read", "读取失败"),
        // Under the GPU operator, `nvidia-smi` is only in a container.
        ProbeStatus::Absent if section.name == "kernel" => ("is unreadable", "无法读取"),
        _ => return None,
    };
    Some(lang.pick(format!("{what} {en}"), format!("{what}{zh}")))
}

/// As one bundle, so that what works now outranks the logs. Evidence still names each probe, and counts its lines.
fn diagnose(sections: &mut Vec<Section>, diagnoser: &Diagnoser) -> Report {
    let mut whole = bundle(Vec::new());
    // The bundle's last line follows a blank one, as each heading does.
    let mut heading = whole.to_string().lines().count() as u64;
    let mut headings = Vec::new();
    for section in sections.iter() {
        headings.push((heading, section.source.clone()));
        heading += section.to_string().lines().count() as u64 + 1;
    }
    whole.sections = std::mem::take(sections);
    let mut report = diagnoser.diagnose([("health", &*whole.to_string())]);
    *sections = whole.sections;
    let place = |source: &mut String, line: &mut u64| {
        if let Some((heading, probe)) = headings.iter().rfind(|(heading, _)| *heading <= *line) {
            (*source, *line) = (probe.clone(), *line - heading + 1);
        }
    };
    for line in report.findings.iter_mut().flat_map(evidence::lines_mut) {
        place(&mut line.source, &mut line.line);
    }
    report.limits.iter_mut().for_each(|limit| place(&mut limit.source, &mut limit.line));
    report
}

/// None if the finding says nothing against the node.
fn severity(finding: &Finding, catalogue: &Catalogue, has_gpu: bool) -> Option<Severity> {
    match finding.node {
        _ if finding.state == State::Past => return None,
        Some(NodeImpact::Critical) => return Some(Severity::Critical),
        Some(NodeImpact::Ignore) => return None,
        Some(_) => return Some(Severity::Warning),
        None if finding.blame == Blame::Application || finding.minor => return None,
        None => {}
    }
    let rule = catalogue.entry(&finding.id, Lang::En)?;
    let is_critical = match rule.node {
        Some(NodeImpact::Ignore) => return None,
        _ if finding.blame == Blame::Hardware => true,
        _ if rule.node_needs_gpu && !has_gpu => false,
        Some(impact) => impact == NodeImpact::Critical,
        None => finding.blame != Blame::Unknown,
    };
    Some(if is_critical { Severity::Critical } else { Severity::Warning })
}
