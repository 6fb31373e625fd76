//! The report as annotations for GitHub Actions. Text from the input stays text.
//!
//! The runner obeys a line that starts with `::`, and in any other line a `##[` wherever it stands.

use super::terminal::Page;
use super::{CrashedTest, Finding, Report, State};
use crate::Lang;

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
        // With several, the input seldom shows which finding is whose.
        let (mut only_test, other_tests) = match &self.crashed_tests[..] {
            [test] => (Some(test), &[][..]),
            tests => (None, tests),
        };
        for (index, finding) in self.findings.iter().enumerate() {
            let level = if finding.state == State::Past || finding.minor && index > 0 { "warning" } else { "error" };
            let text = written(&|page| page.finding(finding, self.first_failure(finding)));
            let test = only_test.take();
            out += &annotation(level, &with_test(title(finding), test, lang), test, &text);
        }
        if self.findings.is_empty() {
            let text = written(&|page| page.nothing_found(self));
            out += &match self.ending_to_show().filter(|ending| ending.kind.is_failure()) {
                Some(ending) => annotation("error", &with_test(ending.text.clone(), only_test, lang), only_test, &text),
                None => as_text(&text),
            };
        }
        for test in other_tests {
            let text = crashed(test, lang);
            out += &annotation("error", &text, Some(test), &text);
        }
        for notice in &self.notices {
            out += &annotation("notice", &title(notice), None, &written(&|page| page.notice(notice)));
        }
        let (limits, rest) = super::limit::to_show(&self.limits, lang);
        let limits = limits.iter().map(|limit| format!("{}:{}: {}", limit.source, limit.line, limit.text));
        out.extend(limits.chain(rest).map(|text| annotation("warning", "whyfail", None, &text)));
        out
    }
}

/// Any text as lines of a job's log, none of which the runner takes for a command.
pub fn as_text(text: &str) -> String {
    text.split_terminator(['\n', '\r']).map(|line| format!("| {}", inert(line)).trim_end().to_owned() + "\n").collect()
}

/// A text that the runner does not obey in the middle of a line.
pub fn inert(text: &str) -> String {
    let (mut out, mut hashes) = (String::new(), 0);
    for c in text.chars() {
        if c == '[' && hashes >= 2 {
            out.push(' ');
        }
        // The runner compares by its locale's rules, which pass over invisible characters.
        if c == ' ' || c.is_ascii_graphic() {
            hashes = if c == '#' { hashes + 1 } else { 0 };
        }
        out.push(c);
    }
    out
}

fn crashed(test: &CrashedTest, lang: Lang) -> String {
    lang.pick(format!("the test `{}` crashed", test.name), format!("测试 `{}` 崩溃", test.name))
}

fn with_test(title: String, test: Option<&CrashedTest>, lang: Lang) -> String {
    match test.filter(|test| !title.contains(&format!("`{}`", test.name))) {
        Some(test) => format!("{}{}{title}", crashed(test, lang), lang.pick(": ", "：")),
        None => title,
    }
}

/// GitHub shows it beside the source of `test`, if that lies in the repository.
fn annotation(level: &str, title: &str, test: Option<&CrashedTest>, message: &str) -> String {
    let place = test.and_then(|test| Some(format!("file={},line={},", property(test.file.as_ref()?), test.line?)));
    let message: String = inert(message).chars().take(MAX_MESSAGE_CHARS).collect();
    format!("::{level} {}title={}::{}\n", place.unwrap_or_default(), property(title), escaped(&message))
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
