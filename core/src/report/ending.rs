//! How the last run ended, whether or not its cause is known.

use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Report};
use crate::Lang;

/// How the last run in the input ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ending {
    /// In what way.
    pub kind: EndingKind,
    /// The run's own words, such as `KeyError: 'labels'`.
    pub text: String,
    /// The lines that show it; never empty.
    pub evidence: Vec<Evidence>,
}

/// A test that was running when its process crashed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CrashedTest {
    /// As its runner prints it.
    pub name: String,
    /// Its source file, if the input shows it.
    pub file: Option<String>,
    /// The line of that file that was running.
    pub line: Option<u64>,
}

/// A way in which a run can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EndingKind {
    /// An exception or a panic that nothing caught.
    Exception,
    /// An error message or a failing exit status, such as a compiler's first error or a failed test.
    Error,
    /// A fatal signal.
    Signal,
    /// A person or a scheduler stopped it.
    Cancelled,
    /// It succeeded.
    Finished,
}

impl EndingKind {
    pub(super) fn is_failure(self) -> bool {
        matches!(self, Self::Exception | Self::Error | Self::Signal)
    }

    /// The line that a report puts above the ending's evidence, in lower case.
    pub fn headline(self, lang: Lang) -> &'static str {
        match self {
            Self::Exception => lang.pick("the run ended with an exception", "程序因异常而退出"),
            Self::Error => lang.pick("the run ended with an error", "运行因错误而终止"),
            Self::Signal => lang.pick("the run was ended by a signal", "程序被信号终止"),
            Self::Cancelled => lang.pick("the run was cancelled", "运行被取消"),
            Self::Finished => lang.pick("the run ended normally", "运行正常结束"),
        }
    }

    /// What the ending means in a report without findings.
    pub(super) fn meaning(self, has_notices: bool, lang: Lang) -> String {
        let meaning = match self {
            Self::Exception | Self::Error | Self::Signal => lang.pick(
                "No known cause was found for it, so start from this message.",
                "未找到它的已知原因，请从这条消息入手排查。",
            ),
            Self::Cancelled => lang.pick(
                "It was stopped from outside, and no known fault was found before that.",
                "它是被外部停止的，在此之前未发现已知故障。",
            ),
            Self::Finished => lang.pick("No known fault was found in its output.", "输出中未发现已知故障。"),
        };
        let notes = match self {
            _ if !has_notices => "",
            Self::Finished => {
                lang.pick(" The lines noted below did not stop it.", "下方提示中的那些行没有影响它完成。")
            }
            _ => lang.pick(" The lines noted below are not what ended it.", "下方提示中的那些行不是它终止的原因。"),
        };
        format!("{meaning}{notes}")
    }
}

impl Report {
    /// The ending that a view should show: none if a finding already quotes it, or if the report is not about a run.
    pub fn ending_to_show(&self) -> Option<&Ending> {
        let ending = self.ending.as_ref().filter(|_| self.all_clear.is_none())?;
        (!self.findings.iter().any(|finding| ending.is_quoted_by(finding))).then_some(ending)
    }
}

impl Ending {
    fn is_quoted_by(&self, finding: &Finding) -> bool {
        let mut quoted = finding.evidence.iter().chain(finding.explains.iter().flat_map(|symptom| &symptom.evidence));
        // Each rank of a job prints the same words.
        quoted.any(|line| {
            line.text.contains(&self.text)
                || self.evidence.iter().any(|own| (&own.source, own.line) == (&line.source, line.line))
        })
    }
}
