//! Redacts a report. That must come before rendering, since Markdown's escapes would hide an address.
//!
//! The report's hosts, values and quoted lines tell what is a name, an address or a secret. Those are then replaced
//! wherever they stand as values, and the rules' own words and quoting stay as they are.

use std::ops::Range;

use super::command::{self, Piece};
use super::fields::{self, Field, Visit};
use super::known::Replaced;
use super::{Redactor, Replacement};
use crate::detect::{self, Detail, Doubt, Found, Line, Scanner, offset_in, span_in};
use crate::report::{Ending, Finding, Report};
use crate::shell::{is_inert, single_quoted};

/// A word is a rule's own if the rule has it with this many of the bytes before or after it.
const CONTEXT_BYTES: usize = 5;

impl Report {
    /// A copy with the personal details of every text replaced. Ids and version numbers stay as they are.
    ///
    /// The input may reveal that a word in the report is a name, so first give it to [`Redactor::learn`].
    pub fn redacted(&self, redactor: &mut Redactor) -> Self {
        let findings: Vec<&Finding> = self.findings.iter().chain(&self.notices).collect();
        findings.iter().for_each(|finding| redactor.learn_finding(finding));
        redactor.copy(self, fields::of_report, &findings)
    }
}

impl Finding {
    /// What [`Report::redacted`] makes of one finding.
    pub fn redacted(&self, redactor: &mut Redactor) -> Self {
        redactor.copy(self, fields::of_finding, &[self])
    }
}

impl Ending {
    /// What [`Report::redacted`] makes of an ending.
    pub fn redacted(&self, redactor: &mut Redactor) -> Self {
        redactor.copy(self, fields::of_ending, &[])
    }
}

impl Redactor<'_> {
    /// Notes the hosts of a finding and its symptoms, and the names that their values and evidence reveal.
    pub fn learn_finding(&mut self, finding: &Finding) {
        fields::of_finding(&mut finding.clone(), &mut |field, text| self.learn_field(field, text));
    }

    /// An input's name, without the words that may be a person's or a project's: those that no rule uses.
    pub fn redact_file_name(&mut self, name: &str) -> String {
        let line = Line::new(name);
        let (plain, found) = (line.plain(), self.find_afresh(&line));
        let mut found = self.settle(&line, found);
        let is_private = |word: &&str| !self.table.keeps(Detail::Term, word) && !self.vocabulary.has(word);
        // A pseudonym is made of such words too.
        let parts = plain.split(['/', '.', '_']).filter(|part| !self.table.keeps(Detail::Term, part));
        for word in parts.flat_map(|part| part.split(|c: char| !c.is_alphabetic())).filter(is_private) {
            let span = span_in(plain, word);
            if !found.iter().any(|found| found.span.start < span.end && span.start < found.span.end) {
                found.push(Found { span, detail: Detail::Term, doubt: Doubt::None });
            }
        }
        self.replaced(&line, found)
    }

    /// Those of the [replacements](Self::replacements) that show in this Markdown, which may leave parts of a report out.
    pub fn replacements_in(&self, markdown: &str) -> Vec<Replacement> {
        let unescaped = markdown.replace(['\\', '\u{2060}'], "");
        let mut replacements = self.replacements();
        replacements.retain(|replacement| unescaped.contains(&replacement.pseudonym));
        replacements
    }

    fn learn_field(&mut self, field: Field, text: &str) {
        self.learning = Scanner::default();
        match field {
            Field::Host => self.know_host(text),
            Field::Line | Field::Source => self.learn(text),
            // The patterns know what a `host`, a `peer` or a `user` is.
            Field::Value(name) => self.learn(&format!("{name}={text}")),
            Field::Prose | Field::Command => {}
        }
    }

    fn copy<T: Clone>(&mut self, original: &T, visit: fn(&mut T, &mut Visit), findings: &[&Finding]) -> T {
        visit(&mut original.clone(), &mut |field, text| self.learn_field(field, text));
        let (mut copy, own) = (original.clone(), OwnWords::of(self, findings));
        visit(&mut copy, &mut |field, text| {
            *text = match field {
                Field::Host => {
                    let line = Line::new(text);
                    self.replaced(&line, detect::hosts_in(&self.table, &line))
                }
                Field::Source => self.redact_file_name(text),
                Field::Line | Field::Value(_) => self.redact_values(text, |_, span| vec![span]),
                Field::Prose => self.redact_values(text, |text, span| own.unless_own(text, span)),
                Field::Command => self.redact_command(text, &own),
            }
        });
        copy
    }

    /// A value that was quoted is redacted as it was before that, and quoted last. Outside quotes only characters
    /// that mean nothing to a shell are replaced. So the command does what it did, whatever the log held.
    fn redact_command(&mut self, text: &str, own: &OwnWords) -> String {
        let inert_parts = |text: &str, span: Range<usize>| {
            // A variable may follow a value without a space.
            let values = own.unless_own(text, span).into_iter().filter_map(|span| text[span].split('$').next());
            let parts = values.flat_map(|value| value.split(|c| !is_inert(c))).filter(|part| !part.is_empty());
            parts.map(|part| span_in(text, part)).collect()
        };
        let redacted = |piece| match piece {
            Piece::Open(text) => self.redact_values(text, inert_parts),
            Piece::Quoted(value) => single_quoted(&self.redact_values(&value, |text, span| own.unless_own(text, span))),
        };
        command::pieces(text).into_iter().map(redacted).collect()
    }

    /// `narrow` is given a line as it is written and a detail's place in it, and tells which parts of that to replace.
    fn redact_values(&mut self, text: &str, narrow: impl Fn(&str, Range<usize>) -> Vec<Range<usize>>) -> String {
        let mut out = String::new();
        for line in text.split_inclusive('\n').map(Line::new) {
            let mut found = self.find_afresh(&line);
            found.extend(self.hosts_that_are_words(line.plain()));
            let mut done = 0;
            for Found { span, detail, .. } in self.settle(&line, found) {
                let written = line.written(&span);
                for part in narrow(&line.text, written.clone()) {
                    out.push_str(&line.text[done..part.start]);
                    let original = if part == written { &line.plain()[span.clone()] } else { &line.text[part.clone()] };
                    self.pseudonyms.write(detail, original, &mut out);
                    done = part.end;
                }
            }
            out.push_str(&line.text[done..]);
        }
        out
    }

    /// A log must keep a host `titan` where it is a word of a message, or its diagnosis would change. A report need not.
    fn hosts_that_are_words(&self, text: &str) -> Vec<Found> {
        let is_host = |word: &&str| {
            let is_in_a_path = text[..offset_in(text, word)].strip_suffix('/').is_some_and(|rest| !rest.ends_with('/'));
            self.known.get(word) == Some((Detail::Host, Replaced::InPlace))
                && self.known.is_spelt(word)
                && !is_in_a_path
        };
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_')).filter(is_host);
        words.map(|word| Found { span: span_in(text, word), detail: Detail::Host, doubt: Doubt::None }).collect()
    }

    /// The texts of a report do not continue each other.
    fn find_afresh(&mut self, line: &Line) -> Vec<Found> {
        let found = Scanner::default().find(&self.table, &mut self.shapes, line);
        self.with_known(line, found)
    }

    fn replaced(&mut self, line: &Line, found: Vec<Found>) -> String {
        let mut out = String::new();
        self.replace(line, &self.settle(line, found), &mut out);
        out
    }
}

/// What the findings' rules say themselves, as against the values that were filled in.
struct OwnWords {
    /// The rules in their packed form, which holds each stretch of text between two placeholders.
    rules: Vec<u8>,
}

impl OwnWords {
    fn of(redactor: &Redactor, findings: &[&Finding]) -> Self {
        let symptoms = findings.iter().flat_map(|finding| &finding.explains);
        let ids: Vec<&String> = findings.iter().map(|finding| &finding.id).chain(symptoms.map(|it| &it.id)).collect();
        let rules: Vec<_> = redactor.catalogue.rules.iter().filter(|rule| ids.contains(&&rule.id)).collect();
        Self { rules: postcard::to_stdvec(&rules).unwrap_or_default() }
    }

    /// The span, unless a rule has that text beside what stands before or after it here.
    fn unless_own(&self, text: &str, span: Range<usize>) -> Vec<Range<usize>> {
        let before = span.start.saturating_sub(CONTEXT_BYTES)..span.end;
        let after = span.start..text.len().min(span.end + CONTEXT_BYTES);
        let is_in_a_rule = |wider: Range<usize>| {
            wider.len() > span.len() + 1 && memchr::memmem::find(&self.rules, &text.as_bytes()[wider]).is_some()
        };
        if is_in_a_rule(before) || is_in_a_rule(after) { Vec::new() } else { vec![span] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    #[test]
    fn a_name_is_replaced_in_every_text_and_the_span_follows() {
        let finding: Finding = serde_json::from_value(serde_json::json!({
            "id": "site.carla", "certainty": "likely", "state": "current", "blame": "unknown", "minor": false,
            "values": {"user": "carla", "owners": ["carla"]},
            "title": "carla's job died", "explanation": "", "explains": [], "hosts": [], "ranks": [], "count": 1,
            "evidence": [{"source": "carla.log", "line": 1, "text": "/home/carla/app: Killed", "label": "carla", "span": [17, 23], "primary": true}],
            "fixes": [{"text": "ask carla", "command": "id carla", "cost": "carla waits"}],
            "next": [{"text": "tell carla", "command": "write carla"}],
        }))
        .unwrap();
        let redacted = finding.redacted(&mut Redactor::new(&Catalogue::default(), b"salt"));
        assert_eq!(redacted.id, "site.carla");
        assert_eq!(serde_json::to_string(&redacted).unwrap().matches("carla").count(), 1);
        assert_eq!(redacted.evidence[0].split()[1], "Killed");
    }
}
