//! Makes the answer to one question from the inputs that are held.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use whyfail_core::cure::{Conda, Installer, Privilege, Python, PythonInstaller};
use whyfail_core::report::{Limit, LimitKind};
use whyfail_core::{Analysis, Catalogue, Landmark, Options, Report};

use super::binaries::DroppedBinaries;
use super::read::{HeldInput, LEARNT_BYTES};
use super::share::shareable;
use super::text::Text;
use crate::protocol::{Answer, Choices, Question, Source, Target};

/// Also gives the texts that the viewer may ask for. Each input keeps its own facts, so adding a command's output
/// does not read a large log again.
pub fn answer(
    catalogue: &'static Catalogue,
    question: Question,
    mut inputs: Vec<&mut HeldInput>,
    salt: &[u8],
) -> (Answer, Vec<(String, Text)>) {
    let options = options(&question);
    let mut analysis = Analysis::new(catalogue);
    inputs.iter_mut().for_each(|input| analysis.append(input.analysis.copy()));
    let inputs: Vec<&HeldInput> = inputs.into_iter().map(|input| &*input).collect();
    let binaries = DroppedBinaries::new(&inputs);
    let mut texts: Vec<(String, Text)> = inputs.iter().flat_map(|input| input.texts.iter().cloned()).collect();
    texts.extend(binaries.describe_cores(&mut analysis));
    binaries.locate(&mut analysis);
    let diagnosis = analysis.finish();

    let (mut report, mut landmarks) = (Some(diagnosis.report(&options)), diagnosis.outline());
    let has_findings = report.as_ref().is_some_and(|report| !report.findings.is_empty());
    let mut check = binaries.offer(question.choices.target.clone(), has_findings);
    if let Some(check) = check.as_mut().filter(|check| check.target != Target::Logs) {
        (report, texts) = binaries.check(check, catalogue, &options);
        landmarks.clear();
    }

    let openings: Vec<String> = inputs.iter().map(|input| input.opening(LEARNT_BYTES / inputs.len())).collect();
    let answer = Answer {
        limits: report.as_ref().map(|report| untold_limits(report, &inputs)).unwrap_or_default(),
        shareable: report.as_ref().map(|report| Rc::new(shareable(report, &openings, salt))).unwrap_or_default(),
        sources: sources(&texts, landmarks).into(),
        report: report.map(Rc::new),
        check: check.map(Rc::new),
        question,
    };
    (answer, texts)
}

fn options(Question { lang, choices, .. }: &Question) -> Options {
    let Choices { installer, privilege, python, is_closed, .. } = choices;
    let mut options = Options::default();
    options.lang = *lang;
    let setting = &mut options.setting;
    setting.is_closed = *is_closed;
    setting.installer = Installer::deserialize(StrDeserializer::<Error>::new(installer)).ok();
    setting.privilege = match privilege.as_str() {
        "root" => Some(Privilege::Root),
        "sudo" => Some(Privilege::Sudo),
        "none" => Some(Privilege::Unprivileged),
        _ => None,
    };
    setting.conda = (python == "conda").then(Conda::default);
    setting.python = (!python.is_empty()).then(Python::default);
    if let Some(chosen) = setting.python.as_mut().filter(|_| python == "uv") {
        chosen.installer = PythonInstaller::Uv;
    }
    options
}

fn untold_limits(report: &Report, inputs: &[&HeldInput]) -> Vec<Limit> {
    let told: HashSet<&String> =
        inputs.iter().flat_map(|input| &input.outcome.problems).map(|(name, _)| name).collect();
    let is_untold = |limit: &&Limit| limit.kind != LimitKind::Unread || !told.contains(&limit.source);
    report.limits.iter().filter(is_untold).cloned().collect()
}

fn sources(texts: &[(String, Text)], landmarks: Vec<Landmark>) -> Vec<Source> {
    let mut outlines = HashMap::<String, Vec<Landmark>>::new();
    landmarks.into_iter().for_each(|landmark| outlines.entry(landmark.source.clone()).or_default().push(landmark));
    let source = |(name, text): &(String, Text)| Source {
        name: name.clone(),
        lines: text.index.lines(),
        outline: outlines.remove(name).unwrap_or_default(),
    };
    texts.iter().map(source).collect()
}
