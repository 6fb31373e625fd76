//! The report as Markdown for a forum or an issue. Text from the input stays text.

pub use super::escape::code;
use super::escape::{fenced, prose};
use super::words::Heading;
use super::{Ending, Evidence, Finding, Report, Step};
use crate::Lang;

/// How [`Finding::to_markdown`] lays a finding out. Start from the default, which is the layout of a whole report.
///
/// Its texts are Markdown, and are not escaped: pass what comes from an input through [`code`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Layout {
    /// The tags after the id, in place of certainty, blame, count and location.
    pub tags: Option<Vec<String>>,
    /// Paragraphs between the tags and the explanation.
    before_explanation: Vec<String>,
    /// Paragraphs after the explanation.
    pub after_explanation: Vec<String>,
    /// Paragraphs after the next steps.
    pub after_steps: Vec<String>,
    /// Whether the evidence comes last, folded away, rather than after the explanation.
    pub folds_evidence: bool,
    /// Each text but a command or a quoted line is cut after this many characters.
    pub max_text_chars: Option<usize>,
    /// Each quoted line is cut after this many characters.
    pub max_line_chars: Option<usize>,
}

impl Report {
    /// The report for a forum or an issue. Text from the input stays text.
    pub fn to_markdown(&self) -> String {
        let (lang, plain) = (self.lang, Layout::default());
        let writer = Writer { lang, layout: &plain };
        let mut blocks = Vec::new();
        for finding in &self.findings {
            let mut layout = Layout::default();
            if let Some(first) = self.first_failure(finding) {
                layout.before_explanation.push(format!(
                    "{}{}{}",
                    heading(Heading::First, lang),
                    colon(lang),
                    prose(&first)
                ));
            }
            blocks.push(finding.to_markdown(lang, &layout));
        }
        if self.findings.is_empty() {
            let (headline, detail) = self.nothing_found();
            blocks.push(format!("### {}", prose(headline)));
            blocks.extend(self.ending_to_show().map(|ending| writer.evidence(&ending.evidence)));
            blocks.push(prose(&detail));
            blocks.extend(writer.steps(&self.next));
        } else if let Some(ending) = self.ending_to_show() {
            blocks.push(ending.to_markdown(lang, &plain));
        }
        for notice in &self.notices {
            let heading = lang.pick("Note", "提示");
            blocks.push(format!("#### {heading}{}{} ({})", colon(lang), prose(&notice.title), code(&notice.id)));
            blocks.push(writer.body(notice));
        }
        let (limits, rest) = super::limit::to_show(&self.limits, lang);
        for limit in limits {
            let place = code(&format!("{}:{}", limit.source, limit.line));
            blocks.push(format!("{} {place}{}{}", heading(Heading::Limit, lang), colon(lang), prose(&limit.text)));
        }
        blocks.extend(rest.map(|rest| format!("{} {}", heading(Heading::Limit, lang), prose(&rest))));
        blocks.join("\n\n") + "\n"
    }
}

impl Finding {
    /// The finding as a section of Markdown, without a line end after it. Text from the input stays text.
    pub fn to_markdown(&self, lang: Lang, layout: &Layout) -> String {
        let writer = Writer { lang, layout };
        let mut tags = vec![code(&self.id)];
        if let Some(own) = &layout.tags {
            tags.extend_from_slice(own);
        } else {
            tags.extend(self.tags(lang));
            tags.extend(self.location(lang).map(|location| prose(&location)));
        }
        format!("### {}\n\n{}\n\n{}", writer.prose(&self.title), tags.join(" · "), writer.body(self))
    }
}

impl Ending {
    /// The ending as a section of Markdown to put below findings. Of the layout, only the limits on length apply.
    pub fn to_markdown(&self, lang: Lang, layout: &Layout) -> String {
        format!("#### {}\n\n{}", self.kind.headline(lang), Writer { lang, layout }.evidence(&self.evidence))
    }
}

struct Writer<'l> {
    lang: Lang,
    layout: &'l Layout,
}

impl Writer<'_> {
    fn body(&self, finding: &Finding) -> String {
        let Self { lang, layout } = *self;
        let evidence = self.evidence(&finding.evidence);
        let mut blocks = layout.before_explanation.clone();
        blocks.push(self.prose(&finding.explanation));
        blocks.extend_from_slice(&layout.after_explanation);
        if !layout.folds_evidence {
            blocks.push(evidence.clone());
        }
        let symptoms = finding.explains.iter().map(|symptom| (symptom.summary(lang), None));
        blocks.extend(self.list(Heading::Explains, symptoms));
        let fixes = finding.fixes.iter().map(|fix| (fix.summary(lang), fix.to_copy()));
        blocks.extend(self.list(Heading::Fix, fixes));
        blocks.extend(self.steps(&finding.next));
        blocks.extend_from_slice(&layout.after_steps);
        if layout.folds_evidence {
            let summary = lang.pick("Evidence", "证据");
            blocks.push(format!("<details>\n<summary>{summary}</summary>\n\n{evidence}\n\n</details>"));
        }
        blocks.join("\n\n")
    }

    fn evidence(&self, evidence: &[Evidence]) -> String {
        let Layout { max_text_chars, max_line_chars, .. } = *self.layout;
        let mut lines = Vec::new();
        for Evidence { source, line, text, label, .. } in evidence {
            lines.push(format!("{}:{line}: {}", clip(source, max_text_chars), clip(text.trim(), max_line_chars)));
            if !label.is_empty() {
                lines.push(format!("    ^ {}", clip(label, max_text_chars)));
            }
        }
        fenced("text", &lines.join("\n"), "")
    }

    fn steps(&self, steps: &[Step]) -> Option<String> {
        self.list(Heading::Next, steps.iter().map(|step| (step.text.clone(), step.command.as_deref())))
    }

    /// A list under a heading, with each item's command below it.
    fn list<'a>(&self, title: Heading, items: impl Iterator<Item = (String, Option<&'a str>)>) -> Option<String> {
        let mut lines = Vec::new();
        for (text, command) in items {
            lines.push(format!("- {}", self.prose(&text)));
            lines.extend(command.map(|command| fenced("sh", command, "  ")));
        }
        if lines.is_empty() { None } else { Some(format!("{}\n\n{}", heading(title, self.lang), lines.join("\n"))) }
    }

    fn prose(&self, text: &str) -> String {
        prose(&clip(text, self.layout.max_text_chars))
    }
}

fn clip(text: &str, max_chars: Option<usize>) -> String {
    match max_chars.and_then(|max| text.char_indices().nth(max)) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn heading(heading: Heading, lang: Lang) -> String {
    let mut chars = heading.word(lang).chars();
    format!("**{}{}**", chars.next().map(|first| first.to_ascii_uppercase()).unwrap_or_default(), chars.as_str())
}

fn colon(lang: Lang) -> &'static str {
    lang.pick(": ", "：")
}
