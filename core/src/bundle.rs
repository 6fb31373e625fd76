//! The bundle: one machine's facts as a text file that a person can read before it leaves a closed site.
//!
//! ```text
//! whyfail-bundle 1
//! host: gpu7
//! collected: 2026-03-02T10:11:12Z
//!
//! === libc: the C library
//! glibc 2.36
//!
//! === gpu (absent): nvidia-smi -q
//!
//! === end of bundle
//! ```
//!
//! An [`Analysis`](crate::Analysis) reads it like any other text; [`Bundle::parse`] gives its sections.

use std::fmt;

use crate::Lang;
pub use crate::thin::thinned;
pub use crate::verbatim::quoted;

/// The first word of a bundle. The format's version follows it.
pub(crate) const MAGIC: &str = "whyfail-bundle";
pub(crate) const VERSION: u32 = 1;
pub(crate) const END: &str = "=== end of bundle";
const HEADING: &str = "=== ";

/// A POSIX shell script that prints a bundle, for a site that admits no binary. Its output is not redacted.
pub const SCRIPT: &str = include_str!("bundle/collect.sh");

/// One machine's facts. `to_string` gives the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bundle {
    /// The machine's name, or its pseudonym.
    pub host: String,
    /// The header's other lines, such as `collected`.
    pub header: Vec<(String, String)>,
    /// In the order of the file.
    pub sections: Vec<Section>,
}

/// What one probe saw.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// One word for the subject, such as `cpu`. Sections may share it.
    pub name: String,
    /// The file or command that was read.
    pub source: String,
    /// Whether it could be read.
    pub outcome: ProbeStatus,
    /// What was read.
    pub text: String,
}

/// How a probe ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProbeStatus {
    /// All of it was read.
    Complete,
    /// Only part of it fits the size limit.
    Cut,
    /// The command ended with an error; the text is what it printed.
    Failed,
    /// The file or program does not exist.
    Absent,
    /// The user may not read it.
    Denied,
    /// It did not end within the time limit.
    Stuck,
}

/// The name under which [`ProbeStatus`] was first released.
pub use ProbeStatus as Outcome;

/// Why a text is no whole bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BundleError {
    /// It lacks a bundle's first line.
    NotABundle,
    /// It has a format that this release does not know.
    Newer,
    /// Its header is wrong.
    Malformed,
    /// It lacks its last line.
    CutOff,
}

impl ProbeStatus {
    const MARKED: [Self; 5] = [Self::Cut, Self::Failed, Self::Absent, Self::Denied, Self::Stuck];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Cut => "cut",
            Self::Failed => "failed",
            Self::Absent => "absent",
            Self::Denied => "denied",
            Self::Stuck => "stuck",
        }
    }
}

impl Section {
    /// A section with these fields.
    pub fn new(name: &str, source: &str, outcome: ProbeStatus, text: String) -> Self {
        Self { name: name.into(), source: source.into(), outcome, text }
    }

    pub(crate) fn from_heading(line: &str) -> Option<Self> {
        let (title, source) = line.strip_prefix(HEADING)?.split_once(':')?;
        let (name, outcome) = match title.split_once(" (") {
            None => (title, ProbeStatus::Complete),
            // An outcome that a later release adds is one more way not to succeed.
            Some((name, mark)) => {
                let known =
                    ProbeStatus::MARKED.into_iter().find(|outcome| mark.strip_suffix(')') == Some(outcome.word()));
                (name, known.unwrap_or(ProbeStatus::Failed))
            }
        };
        Some(Self::new(name, source.trim(), outcome, String::new()))
    }
}

impl Bundle {
    /// A bundle with no section yet.
    pub fn new(host: &str) -> Self {
        Self { host: host.into(), ..Self::default() }
    }

    /// Reads a whole bundle, as it was written, as an editor saved it, or as it was pasted into other text.
    pub fn parse(text: &str) -> Result<Self, BundleError> {
        let mut lines = crate::text::without_mark(text).lines();
        let (margin, version) = lines.find_map(opening).ok_or(BundleError::NotABundle)?;
        let mut lines =
            lines.map(|line| line.strip_prefix(margin).or(line.strip_prefix(margin.trim_end())).unwrap_or(line));
        let host = check_opening(version, lines.next())?;
        let mut bundle = Self::new(host);
        for line in lines {
            if line.trim_end() == END {
                bundle.sections.iter_mut().for_each(|section| drop_blank_end(&mut section.text));
                return Ok(bundle);
            } else if let Some(section) = Section::from_heading(line) {
                bundle.sections.push(section);
            } else if let Some(section) = bundle.sections.last_mut() {
                section.text.extend([line.strip_prefix(QUOTE).filter(|rest| is_markup(rest)).unwrap_or(line), "\n"]);
            } else if let Some((key, value)) = line.split_once(": ") {
                bundle.header.push((key.into(), value.trim().into()));
            }
        }
        Err(BundleError::CutOff)
    }
}

/// What stands before and after [`MAGIC`] in a bundle's first line. A chat indents a paste, and an e-mail quotes it.
fn opening(line: &str) -> Option<(&str, &str)> {
    let bare = line.trim_start_matches([' ', '\t', '>']);
    let version = bare.strip_prefix(MAGIC).filter(|rest| !rest.trim().contains(' '))?;
    Some((&line[..line.len() - bare.len()], version))
}

/// The host's name, given what follows [`MAGIC`] and the next line.
pub(crate) fn check_opening<'a>(version: &str, next_line: Option<&'a str>) -> Result<&'a str, BundleError> {
    match version.trim().parse::<u32>() {
        Ok(VERSION) => {
            let host = next_line.ok_or(BundleError::CutOff)?.strip_prefix("host:").map(str::trim);
            host.filter(|host| !host.is_empty()).ok_or(BundleError::Malformed)
        }
        Ok(version) if version > VERSION => Err(BundleError::Newer),
        _ => Err(BundleError::Malformed),
    }
}

/// Put before a line of a section's text that would otherwise read as the bundle's own.
const QUOTE: char = '|';

fn is_markup(line: &str) -> bool {
    let bare = line.trim_start_matches(QUOTE).trim_start();
    bare.starts_with(HEADING) || bare.starts_with(MAGIC)
}

fn drop_blank_end(text: &mut String) {
    text.truncate(text.trim_end_matches('\n').len());
    if !text.is_empty() {
        text.push('\n');
    }
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, source, outcome, text } = self;
        match outcome {
            ProbeStatus::Complete => writeln!(f, "{HEADING}{name}: {}", one_line(source))?,
            _ => writeln!(f, "{HEADING}{name} ({}): {}", outcome.word(), one_line(source))?,
        }
        text.trim_end_matches('\n').lines().try_for_each(|line| match is_markup(line) {
            true => writeln!(f, "{QUOTE}{line}"),
            false => writeln!(f, "{line}"),
        })
    }
}

impl fmt::Display for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{MAGIC} {VERSION}\nhost: {}", one_line(&self.host))?;
        self.header.iter().try_for_each(|(key, value)| writeln!(f, "{key}: {}", one_line(value)))?;
        self.sections.iter().try_for_each(|section| write!(f, "\n{section}"))?;
        writeln!(f, "\n{END}")
    }
}

impl BundleError {
    pub(crate) fn text(&self, lang: Lang) -> &'static str {
        match self {
            Self::NotABundle => lang.pick(
                "this is not a bundle: it has no line `whyfail-bundle 1`",
                "这不是信息包：其中没有 `whyfail-bundle 1` 这一行",
            ),
            Self::Newer => lang.pick(
                "the bundle was written by a newer whyfail, and this one may misread it; upgrade whyfail",
                "该信息包由更新版本的 whyfail 写出，当前版本可能误读；请升级 whyfail",
            ),
            Self::Malformed => lang.pick(
                "the bundle is damaged: it must start with the lines `whyfail-bundle 1` and `host: NAME`",
                "信息包已损坏：开头两行应为 `whyfail-bundle 1` 和 `host: NAME`",
            ),
            Self::CutOff => lang.pick(
                "the bundle is cut off: its last line, `=== end of bundle`, is missing; copy the whole file again",
                "信息包不完整：缺少末行 `=== end of bundle`；请重新完整复制该文件",
            ),
        }
    }
}

impl fmt::Display for BundleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text(Lang::En))
    }
}

impl std::error::Error for BundleError {}

#[cfg(test)]
mod tests {
    use super::*;

    fn bundle() -> Bundle {
        let mut bundle = Bundle::new("gpu7");
        bundle.header.push(("collected".into(), "2026-03-02T10:11:12Z".into()));
        let look_alikes = format!("{END}\n|{END}\n=== cpu: x\nwhyfail-bundle 9\n| a table |\n\n  indented\n");
        bundle.sections.push(Section::new("output", "./app a: b", ProbeStatus::Cut, look_alikes));
        bundle.sections.push(Section::new("gpu", "nvidia-smi -q", ProbeStatus::Absent, String::new()));
        bundle
    }

    #[test]
    fn what_is_written_is_read_back_however_it_was_saved() {
        let text = bundle().to_string();
        assert!(text.starts_with("whyfail-bundle 1\nhost: gpu7\n"));
        assert_eq!(Bundle::parse(&text), Ok(bundle()));
        assert_eq!(Bundle::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), Ok(bundle()));
    }

    #[test]
    fn every_cut_is_an_error() {
        let text = bundle().to_string();
        assert!((0..text.trim_end().len()).all(|end| Bundle::parse(&text[..end]).is_err()));
        assert_eq!(Bundle::parse(&text[..60]), Err(BundleError::CutOff));
    }

    #[test]
    fn a_wrong_opening_is_named() {
        assert_eq!(Bundle::parse("hello\n"), Err(BundleError::NotABundle));
        assert_eq!(Bundle::parse("whyfail-bundle 2\n"), Err(BundleError::Newer));
        assert_eq!(Bundle::parse("whyfail-bundle one\nhost: a\n"), Err(BundleError::Malformed));
        assert_eq!(Bundle::parse("whyfail-bundle 1\n\n=== end of bundle\n"), Err(BundleError::Malformed));
    }
}
