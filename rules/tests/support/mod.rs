//! What the tests of the catalogue share.

#![allow(dead_code, reason = "each test program uses a part")]

use std::sync::LazyLock;

use whyfail_core::{Analysis, Catalogue, Lang, Options, Report, Sample};

pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(whyfail_rules::catalogue);

/// Every sample and near miss.
pub static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| whyfail_core::samples(&whyfail_rules::sources()).unwrap());

pub fn report(input: &(impl AsRef<[u8]> + ?Sized)) -> Report {
    report_in(Lang::En, input)
}

pub fn report_in(lang: Lang, input: &(impl AsRef<[u8]> + ?Sized)) -> Report {
    let mut analysis = Analysis::new(&CATALOGUE);
    analysis.feed(input.as_ref());
    let mut options = Options::default();
    options.lang = lang;
    analysis.finish().report(&options)
}

/// The report when every template and parser is tried on every line.
pub fn report_without_scan(text: &str) -> Report {
    let mut analysis = Analysis::without_scan(&CATALOGUE);
    analysis.feed(text.as_bytes());
    analysis.finish().report(&Options::default())
}

/// An analysis of these names and texts.
pub fn analysis(files: &[(&str, &str)]) -> Analysis<'static> {
    let mut analysis = Analysis::new(&CATALOGUE);
    for (name, text) in files {
        analysis.begin(name);
        analysis.feed(text.as_bytes());
    }
    analysis
}

pub fn report_of(files: &[(&str, &str)]) -> Report {
    analysis(files).finish().report(&Options::default())
}

pub fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.id.as_str()).collect()
}

/// The output of a healthy job.
pub fn routine(lines: usize) -> String {
    (0..lines).map(|step| format!("step {step}: loss 0.25, 0 errors\n")).collect()
}
