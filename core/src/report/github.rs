//! The report as annotations for GitHub Actions. Text from the input stays text.
//!
//! The runner obeys a line that starts with `::`, and in any other line a `##[` wherever it stands.

use super::terminal::Page;
use super::{Finding, Report, State};

/// The runner drops what follows this many characters of a message.
const MAX_MESSAGE_CHARS: usize = 4096;

const WIDTH: usize = 110;

impl Report {
    /// One annotation for each finding, notice and limit, and one for a failure whose cause is unknown.
    pub fn to_github(&self) -> String {
        let lang = self.lang;
        let mut out = self.resolution.as_deref().map(as_text).unwrap_or_default();
        let written = |write: &dyn Fn(&mut Page)| {
            let mut page = Page::new(lang, WIDTH);
            write(&mut page);
            without_colours(page.out.trim_end())
        };
        let title = |finding: &Finding| format!("{} [{}]", finding.title, finding.id);
        for finding in &self.findings {
            let level = if finding.state == State::Past || finding.minor { "warning" } else { "error" };
            let text = written(&|page| page.finding(finding, self.first_failure(finding)));
            out += &annotation(level, &title(finding), &text);
        }
        if self.findings.is_empty() {
            let text = written(&|page| page.nothing_found(self));
            out += &match self.ending_to_show().filter(|ending| ending.kind.is_failure()) {
                Some(ending) => annotation("error", &ending.text, &text),
                None => as_text(&text),
            };
        }
        for notice in &self.notices {
            out += &annotation("notice", &title(notice), &written(&|page| page.notice(notice)));
        }
        let (limits, rest) = super::limit::to_show(&self.limits, lang);
        let limits = limits.iter().map(|limit| format!("{}:{}: {}", limit.source, limit.line, limit.text));
        out.extend(limits.chain(rest).map(|text| annotation("warning", "whyfail", &text)));
        out
    }
}

/// Any text as lines of a job's log, none of which the runner takes for a command.
pub fn as_text(text: &str) -> String {
    text.split_terminator(['\n', '\r']).map(|line| format!("| {}", inert(line)).trim_end().to_owned() + "\n").collect()
}

/// A text that the runner does not obey in the middle of a line.
pub fn inert(text: &str) -> String {
    text.replace("##[", "## [")
}

fn annotation(level: &str, title: &str, message: &str) -> String {
    let message: String = inert(message).chars().take(MAX_MESSAGE_CHARS).collect();
    format!("::{level} title={}::{}\n", property(title), escaped(&message))
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    escaped(&inert(text)).replace(':', "%3A").replace(',', "%2C")
}

/// The terminal's form has no other control code than `ESC [ ... m`.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let first = pieces.next();
    first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once('m')?.1))).collect()
}
