//! The report as terminal text, laid out like a rustc diagnostic.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::words::Heading;
use super::{Evidence, Finding, Report, State, Step, wrap};
use crate::Lang;

const BOLD: Style = Style::new().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const PAST: Style = AnsiColor::Yellow.on_default().bold();
const NOTE: Style = AnsiColor::Cyan.on_default().bold();
const FRAME: Style = AnsiColor::BrightBlue.on_default().bold();
const COMMAND: Style = AnsiColor::Green.on_default();

const MIN_WIDTH: usize = 40;

/// Columns of a long line that are kept before its marked part.
const LEAD_IN: usize = 24;

impl Report {
    /// The report for a terminal that is `width` columns wide. It always has ANSI colours, and no other control code.
    pub fn to_terminal(&self, width: usize) -> String {
        let lang = self.lang;
        let mut page = Page::new(lang, width);
        self.findings.iter().for_each(|finding| page.finding(finding, self.first_failure(finding)));
        if self.findings.is_empty() {
            page.nothing_found(self);
        } else if let Some(ending) = self.ending_to_show() {
            page.headline(lang.pick("ending", "结束"), NOTE, ending.kind.headline(lang));
            page.evidence(&ending.evidence, NOTE);
            page.out.push('\n');
        }
        self.notices.iter().for_each(|notice| page.notice(notice));
        let (limits, rest) = super::limit::to_show(&self.limits, lang);
        for limit in limits {
            page.headline(Heading::Limit.word(lang), PAST, &format!("{}:{}: {}", limit.source, limit.line, limit.text));
        }
        rest.iter().for_each(|rest| page.headline(Heading::Limit.word(lang), PAST, rest));
        format!("{}\n", page.out.trim_end())
    }
}

pub(super) struct Page {
    pub out: String,
    lang: Lang,
    width: usize,
    /// Columns for line numbers.
    gutter: usize,
}

impl Page {
    pub fn new(lang: Lang, width: usize) -> Self {
        Self { out: String::new(), lang, width: width.max(MIN_WIDTH), gutter: 1 }
    }

    pub fn nothing_found(&mut self, report: &Report) {
        let (headline, detail) = report.nothing_found();
        self.out += &format!("{BOLD}{headline}{BOLD:#}\n");
        if let Some(ending) = report.ending_to_show() {
            self.evidence(&ending.evidence, BOLD);
            self.note(self.lang.pick("verdict", "结论"), &detail, None);
        } else {
            wrap(&detail, self.width - 2).iter().for_each(|line| self.out += &format!("  {line}\n"));
        }
        self.steps(&report.next);
        self.out.push('\n');
    }

    pub fn finding(&mut self, finding: &Finding, first_failure: Option<String>) {
        let lang = self.lang;
        let (level, style) = match finding.state {
            State::Current => (lang.pick("error", "错误"), ERROR),
            State::Past => (lang.pick("past", "过去"), PAST),
        };
        self.headline(&format!("{level}[{}]", finding.id), style, &finding.title);
        self.evidence(&finding.evidence, style);
        let tags = finding.tags(lang).join(lang.pick("; ", "；"));
        self.note(lang.pick("verdict", "结论"), &tags, None);
        if let Some(location) = finding.location(lang) {
            self.note(Heading::Where.word(lang), &location, None);
        }
        if let Some(first) = first_failure {
            self.note(Heading::First.word(lang), &first, None);
        }
        self.note(Heading::Cause.word(lang), &finding.explanation, None);
        for symptom in &finding.explains {
            self.note(Heading::Explains.word(lang), &symptom.summary(lang), None);
        }
        self.advice(finding);
    }

    pub fn notice(&mut self, notice: &Finding) {
        self.headline(&format!("{}[{}]", self.lang.pick("note", "提示"), notice.id), NOTE, &notice.title);
        self.evidence(&notice.evidence[..notice.evidence.len().min(1)], NOTE);
        self.note(self.lang.pick("why", "说明"), &notice.explanation, None);
        self.advice(notice);
    }

    fn advice(&mut self, finding: &Finding) {
        for fix in &finding.fixes {
            self.note(Heading::Fix.word(self.lang), &fix.summary(self.lang), fix.to_copy());
        }
        self.steps(&finding.next);
        self.out.push('\n');
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            self.note(Heading::Next.word(self.lang), &step.text, step.command.as_deref());
        }
    }

    /// Never wrapped, so that it survives being pasted into a chat.
    fn headline(&mut self, level: &str, style: Style, text: &str) {
        self.out += &format!("{style}{level}{style:#}{BOLD}: {text}{BOLD:#}\n");
    }

    fn evidence(&mut self, evidence: &[Evidence], culprit: Style) {
        self.gutter = evidence.iter().map(|line| line.line.to_string().len()).max().unwrap_or(1);
        let mut lines: Vec<&Evidence> = evidence.iter().collect();
        lines.sort_by_key(|line| (evidence.iter().position(|first| first.source == line.source), line.line));
        let mut arrow = "-->";
        for of_source in lines.chunk_by(|a, b| a.source == b.source) {
            let pointed = of_source.iter().find(|line| line.primary).unwrap_or(&of_source[0]);
            self.out +=
                &format!("{:1$}{FRAME}{arrow}{FRAME:#} {2}:{3}\n", "", self.gutter, pointed.source, pointed.line);
            self.framed("", "");
            for (index, line) in of_source.iter().enumerate() {
                if index > 0 && line.line > of_source[index - 1].line + 1 {
                    self.out += &format!("{FRAME}...{FRAME:#}\n");
                }
                self.quote(line, if line.primary { ('^', culprit) } else { ('-', FRAME) });
            }
            self.framed("", "");
            arrow = ":::";
        }
    }

    fn quote(&mut self, evidence: &Evidence, (mark, style): (char, Style)) {
        let room = self.width - self.gutter - " | ".len();
        let [before, marked, after] = evidence.split().map(|part| part.replace('\t', " "));
        let marked = without_folders(marked, room.saturating_sub(before.width().min(LEAD_IN)));
        let before = keep_end(&before, room.saturating_sub(marked.width() + after.width()).max(LEAD_IN));
        let marked = keep_both_ends(&marked, room.saturating_sub(before.width()));
        let after = keep_start(&after, room.saturating_sub(before.width() + marked.width()));
        self.framed(&evidence.line.to_string(), &format!("{before}{marked}{after}"));

        let (indent, marks) = (" ".repeat(before.width()), mark.to_string().repeat(marked.width().max(1)));
        let fits = indent.len() + marks.len() + 1 + evidence.label.width() <= room;
        let beside = if fits && !evidence.label.is_empty() { format!(" {}", evidence.label) } else { String::new() };
        self.framed("", &format!("{indent}{style}{marks}{beside}{style:#}"));
        let indent = &indent[..indent.len().min(room.saturating_sub(evidence.label.width()))];
        for line in wrap(if fits { "" } else { &evidence.label }, room) {
            self.framed("", &format!("{indent}{style}{line}{style:#}"));
        }
    }

    fn framed(&mut self, number: &str, text: &str) {
        let space = if text.is_empty() { "" } else { " " };
        self.out += &format!("{FRAME}{number:>0$} |{FRAME:#}{space}{text}\n", self.gutter);
    }

    fn note(&mut self, heading: &str, text: &str, command: Option<&str>) {
        let hang = self.gutter + " = ".len() + heading.width() + ": ".len();
        let lines = wrap(text, self.width.saturating_sub(hang)).join(&format!("\n{:hang$}", ""));
        self.out += &format!("{:1$} {FRAME}={FRAME:#} {BOLD}{heading}{BOLD:#}: {lines}\n", "", self.gutter);
        // Commands are never wrapped, so that they can be copied.
        for line in command.into_iter().flat_map(str::lines) {
            self.out += &format!("{:hang$}  {COMMAND}{line}{COMMAND:#}\n", "");
        }
    }
}

/// As many of the characters as fit in `columns`.
fn fitting(chars: impl Iterator<Item = char>, columns: usize) -> Vec<char> {
    let mut used = 0;
    chars
        .take_while(|c| {
            used += c.width().unwrap_or(0);
            used <= columns
        })
        .collect()
}

fn keep_start(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        text.to_owned()
    } else {
        fitting(text.chars(), columns.saturating_sub(1)).into_iter().chain(['…']).collect()
    }
}

fn keep_end(text: &str, columns: usize) -> String {
    keep_start(&text.chars().rev().collect::<String>(), columns).chars().rev().collect()
}

/// Shortens paths from their start, the longest first, until the text fits. The last folders go last, since they tell
/// one copy of a library from another.
fn without_folders(text: String, columns: usize) -> String {
    let mut words: Vec<String> = text.split(' ').map(str::to_owned).collect();
    for kept in [3, 2, 0] {
        let folders = |word: &str| {
            let span = word.find(['…', '/'])?..word.rmatch_indices('/').nth(kept)?.0;
            Some(span).filter(|span| span.len() > '…'.len_utf8())
        };
        while words.join(" ").width() > columns {
            let paths = words.iter_mut().filter_map(|word| Some((folders(word)?, word)));
            let Some((span, word)) = paths.max_by_key(|(span, _)| span.len()) else { break };
            word.replace_range(span, "…");
        }
    }
    words.join(" ")
}

/// Cuts out the middle, because a message starts with its paths and ends with what went wrong.
fn keep_both_ends(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    fitting(text.chars(), columns / 3).into_iter().collect::<String>() + &keep_end(text, columns - columns / 3)
}
