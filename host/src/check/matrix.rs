//! The verdicts on several paths for several targets, and the one report that they share.

use std::path::PathBuf;

use whyfail_core::Report;
use whyfail_elf::RESOLUTION;

use crate::evidence;

/// Paths by targets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matrix {
    /// The targets' names, in the order given.
    pub targets: Vec<String>,
    /// One for each path.
    pub rows: Vec<Row>,
}

/// The verdicts on one path.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The path, as it was given.
    pub path: PathBuf,
    /// One for each target.
    pub cells: Vec<Cell>,
}

/// The verdict on one path for one target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cell {
    /// What it comes to.
    pub verdict: Verdict,
    /// The ids of the findings.
    pub findings: Vec<String>,
}

/// What a check of one path for one target comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing was found.
    Passes,
    /// Nothing was found, but something could not be checked.
    Incomplete,
    /// Something stops it.
    Fails,
    /// The path could not be checked at all.
    Error,
}

impl Cell {
    pub(super) fn new(verdict: Verdict) -> Self {
        Self { verdict, findings: Vec::new() }
    }

    pub(super) fn of(report: &Report, has_faults: bool, is_incomplete: bool) -> Self {
        let findings: Vec<String> = report.findings.iter().map(|finding| finding.id.clone()).collect();
        let otherwise = if is_incomplete { Verdict::Incomplete } else { Verdict::Passes };
        Self { verdict: if has_faults || !findings.is_empty() { Verdict::Fails } else { otherwise }, findings }
    }
}

/// Adds one cell's report to the whole. A finding that several systems share is told once.
pub(super) fn join(whole: &mut Option<Report>, mut part: Report, host: Option<&str>) {
    if let Some(host) = host {
        part.findings.iter_mut().for_each(|finding| finding.hosts = vec![host.to_owned()]);
    }
    let Some(whole) = whole else {
        *whole = Some(part);
        return;
    };
    let resolution = whole.resolution.get_or_insert_default();
    let offset = resolution.lines().count() as u64;
    resolution.extend(part.resolution);
    let lines = part.findings.iter_mut().chain(&mut part.notices).flat_map(evidence::lines_mut);
    lines.filter(|line| line.source == RESOLUTION).for_each(|line| line.line += offset);
    for finding in part.findings {
        let mut known = whole.findings.iter_mut();
        match known
            .find(|it| (&it.id, &it.title, &it.explanation) == (&finding.id, &finding.title, &finding.explanation))
        {
            Some(same) => {
                let hosts: Vec<String> = finding.hosts.into_iter().filter(|host| !same.hosts.contains(host)).collect();
                same.hosts.extend(hosts);
            }
            None => whole.findings.push(finding),
        }
    }
    whole.notices.extend(part.notices);
    whole.limits.extend(part.limits);
}
