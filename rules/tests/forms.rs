//! The way in which a text was saved, pasted or wrapped changes no finding, however much routine output surrounds it.

mod support;

use serde_json::json;
use support::{SAMPLES, report, routine};
use whyfail_core::Sample;
use whyfail_core::report::{Finding, LimitKind};

/// Inside routine output, each form is tried on one in this many samples.
const SHARE: usize = 12;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> Vec<u8> {
    text.lines().map(|line| change(line) + "\n").collect::<String>().into_bytes()
}

type Form = fn(&str) -> Vec<u8>;

/// These show on each line by itself what they are.
const PLAIN_FORMS: &[(&str, Form)] = &[
    ("CRLF", |text| each_line(text, |line| format!("{line}\r"))),
    ("BOM", |text| format!("\u{feff}{text}").into_bytes()),
    ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("GB18030", |text| encoding_rs::GB18030.encode(text).0.into_owned()),
    ("colour", |text| each_line(text, |line| format!("\x1b[33m{line}\x1b[m"))),
    ("quotation", |text| each_line(text, |line| format!("> {line}"))),
    ("code block", |text| format!("```text\n{}\n```\n", text.replace('\n', "  \n")).into_bytes()),
    ("non-breaking spaces", |text| text.replace(' ', "\u{a0}").into_bytes()),
    ("HTML", |text| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").into_bytes()
    }),
    ("rank", |text| each_line(text, |line| format!("[rank5]: {line}"))),
    ("CI", |text| each_line(text, |line| format!("2031-07-09T01:02:03.0000001Z {line}"))),
    ("Docker", |text| each_line(text, |line| json!({ "log": format!("{line}\n"), "stream": "stdout" }).to_string())),
    ("noise and NULs", |text| format!("{}\0\0\0\0{text}\n", "epoch 3: loss 0.25, 0 errors\n".repeat(40)).into_bytes()),
];

/// These are learned from the lines around.
const LEARNED_FORMS: &[(&str, Form)] = &[
    ("BuildKit", |text| prefixed(text, "#12 4.321 ")),
    ("pytest", |text| prefixed(text, "E   ")),
    ("npm", |text| prefixed(text, "npm error ")),
    ("grep", |text| prefixed(text, "job.log:12:")),
    ("logger", |text| prefixed(text, "2031-07-09 01:02:03,004 - mesh.solver - ERROR - ")),
    ("kubectl", |text| prefixed(text, "[pod/mesh-0/main] 2031-07-09T01:02:03.000000004Z ")),
    ("gh", |text| prefixed(text, "unit tests\tRun make\t2031-07-09T01:02:03.0000001Z ")),
    ("Jenkins", |text| prefixed(text, "01:02:03  ")),
    ("Foreman", |text| prefixed(text, "web.1    | ")),
    ("git", |text| prefixed(text, "remote: ")),
    ("JSON", |text| each_line(text, |line| json!({ "level": "error", "message": line }).to_string())),
    ("logfmt", |text| each_line(text, |line| format!("level=error msg={}", json!(line)))),
    ("CSV", |text| each_line(text, |line| format!("2031-07-09T01:02:03Z,\"{}\",mesh", line.replace('"', "\"\"")))),
    ("80 columns", |text| each_line(text, |line| pieces(line, 80).join("\n"))),
    ("box", |text| each_line(text, |line| format!("│ {line:400} │"))),
    ("tmux", |text| each_line(text, |line| format!("{line:120}│ 812 root 20 0 top"))),
    ("notebook", |text| {
        let output = json!({ "output_type": "stream", "text": text.split_inclusive('\n').collect::<Vec<_>>() });
        serde_json::to_vec_pretty(&json!({ "cells": [{ "outputs": [output], "source": ["Bus error (core dumped)"] }] }))
            .unwrap()
    }),
];

fn prefixed(text: &str, prefix: &str) -> Vec<u8> {
    each_line(text, |line| format!("{prefix}{line}"))
}

fn pieces(line: &str, width: usize) -> Vec<String> {
    line.chars().collect::<Vec<_>>().chunks(width).map(String::from_iter).collect()
}

fn ids(bytes: &[u8]) -> Vec<String> {
    report(bytes).findings.into_iter().map(|finding| finding.id).collect()
}

fn complaint(name: &str, sample: &Sample, messy: &[u8], clean: &[String]) -> Option<String> {
    let messy = ids(messy);
    (messy != clean).then(|| format!("{messy:?} as {name}, but {clean:?} otherwise:\n{}", sample.text))
}

/// A different share of the samples for each form.
fn share(form: usize) -> impl Iterator<Item = &'static Sample> {
    SAMPLES.iter().skip(form % SHARE).step_by(SHARE)
}

fn inside_routine_output(forms: &[(&str, Form)]) -> Vec<String> {
    let mut complaints = Vec::new();
    for (at, (name, form)) in forms.iter().enumerate() {
        for sample in share(at) {
            let text = format!("{}{}", routine(300), sample.text);
            complaints.extend(complaint(name, sample, &form(&text), &ids(text.as_bytes())));
        }
    }
    complaints
}

#[test]
fn the_way_a_text_was_saved_or_pasted_changes_no_finding() {
    let mut complaints = inside_routine_output(PLAIN_FORMS);
    for sample in SAMPLES.iter() {
        let clean = ids(sample.text.as_bytes());
        complaints
            .extend(PLAIN_FORMS.iter().filter_map(|(name, form)| complaint(name, sample, &form(&sample.text), &clean)));
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

/// A weak warning that the run outlives becomes a notice, and nothing else changes.
#[test]
fn routine_output_below_a_fault_loses_no_finding() {
    let mut complaints = Vec::new();
    for sample in SAMPLES.iter().step_by(2) {
        let (clean, longer) =
            (report(sample.text.as_bytes()), report(format!("{}\n{}", sample.text, routine(40)).as_bytes()));
        let is_among = |id: &str, found: &[Finding]| found.iter().any(|other| other.id == id);
        let is_kept = |found: &Finding| {
            is_among(&found.id, &longer.findings) || found.minor && is_among(&found.id, &longer.notices)
        };
        if !clean.findings.iter().all(is_kept)
            || !longer.findings.iter().all(|found| is_among(&found.id, &clean.findings))
        {
            complaints.push(&*sample.text);
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

/// A form may itself say something: a logger's `ERROR` before a warning is no warning.
#[test]
fn a_learned_form_changes_at_most_one_answer_in_a_hundred() {
    let (complaints, tried) = (inside_routine_output(LEARNED_FORMS), LEARNED_FORMS.len() * SAMPLES.len() / SHARE);
    assert!(complaints.len() * 100 <= tried, "{} of {tried}:\n{}", complaints.len(), complaints.join("\n"));
}

#[test]
fn the_amount_of_routine_output_above_a_wrapped_fault_changes_nothing() {
    let wrapped = |text: String| {
        each_line(&text, |line| {
            pieces(line, 60).iter().map(|piece| format!("[rank5]: {piece}")).collect::<Vec<_>>().join("\n")
        })
    };
    let differs = |sample: &Sample| {
        let [few, many] = [20, 300].map(|lines| wrapped(format!("{}{}", routine(lines), sample.text)));
        complaint("a long log", sample, &many, &ids(&few))
    };
    let complaints: Vec<String> = SAMPLES.iter().step_by(3).filter_map(differs).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn an_encoded_mail_is_named() {
    let mail = |encoding: &str| {
        report(format!("Subject: job\nContent-Transfer-Encoding: {encoding}\n\nS2lsbGVk\n").as_bytes())
    };
    for encoding in ["base64", "Quoted-Printable"] {
        let limits = mail(encoding).limits;
        assert_eq!((limits[0].kind, limits[0].line), (LimitKind::EncodedMail, 2));
    }
    assert!(mail("7bit").limits.is_empty());
}
