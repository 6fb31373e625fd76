//! From a resolution's text to a report, in the same way for the command and the page.

use anyhow::Result;
use whyfail_core::bundle::{Bundle, BundleError, ProbeStatus, Section};
use whyfail_core::{Analysis, Catalogue, Options, Report};

use super::summary::Summary;
use crate::loader::system::System;

/// The name by which evidence calls a resolution's text.
pub const RESOLUTION: &str = "resolution";

/// `rules/facts/live.toml` reads this line.
const SUBJECT: &str = "this report is about nothing but whether these files will load\n";

/// The sources of a bundle's sections that show the driver and the GPUs.
const GPU_SOURCES: [&str; 2] = ["/proc/driver/nvidia/version", "nvidia-smi -q"];

impl System {
    /// The machine on which `bundle` was collected, with its sections. It fails without a usable list of libraries.
    fn of_bundle(bundle: Bundle) -> Result<(System, Vec<Section>)> {
        let text: String = bundle.sections.iter().map(|section| section.text.as_str()).collect();
        Ok((System::from_inventory(&text, bundle.host)?, bundle.sections))
    }

    /// The same for the machine that printed `text`: a bundle, or the output of `ldd --version`, `lscpu` and the like.
    pub fn described(catalogue: &Catalogue, name: &str, text: String) -> Result<(System, Vec<Section>)> {
        match Bundle::parse(&text) {
            Err(BundleError::NotABundle) => {
                let system = System::from_text(catalogue, &text, name.to_owned())?;
                Ok((system, vec![Section::new("cpu", name, ProbeStatus::Complete, text)]))
            }
            bundle => Self::of_bundle(bundle?),
        }
    }
}

impl Summary {
    /// Whether the rules need the section with this name and source, to know the CPU, the driver or the GPU.
    pub fn wants(&self, name: &str, source: &str) -> bool {
        name == "cpu" && self.exceeds_cpu || self.has_gpu_code && GPU_SOURCES.contains(&source)
    }

    /// Keeps the sections that it [wants](Self::wants), and that could be read.
    pub fn keep_wanted(&self, sections: &mut Vec<Section>) {
        sections.retain(|section| {
            self.wants(&section.name, &section.source)
                && matches!(section.outcome, ProbeStatus::Complete | ProbeStatus::Cut)
                && !section.text.trim().is_empty()
        });
    }

    /// Makes a report without findings say what was checked.
    pub fn conclude(&self, report: &mut Report, elsewhere: Option<&str>, sees_gpu: bool) {
        if report.findings.is_empty() {
            let all_clear = self.all_clear(elsewhere, sees_gpu, report.lang);
            report.summary = Some(all_clear.detail.clone());
            report.all_clear = Some(all_clear);
        }
    }
}

/// The report on the text of one or more resolutions, and whether the sections show a GPU or its driver.
pub fn diagnose_resolution(
    text: String,
    sections: &[Section],
    catalogue: &Catalogue,
    options: &Options,
) -> (Report, bool) {
    let (mut analysis, asked) = (Analysis::new(catalogue), format!("{text}{SUBJECT}"));
    let described = sections.iter().map(|section| (&*section.source, &*section.text));
    for (name, text) in [(RESOLUTION, &*asked)].into_iter().chain(described) {
        analysis.begin(name);
        analysis.feed(text.as_bytes());
    }
    let mut report = analysis.finish().report(options);
    (report.next, report.ending) = Default::default();
    report.resolution = Some(text);
    (report, sections.iter().any(|section| section.name != "cpu"))
}
