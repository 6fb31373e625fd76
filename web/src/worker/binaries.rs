//! Checks the programs, libraries and packages among the inputs, as `whyfail check` and `whyfail requires` do.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use whyfail_core::bundle::Section;
use whyfail_core::input::decode;
use whyfail_core::{Analysis, Catalogue, Options, Report};
use whyfail_elf::python::{PythonTarget, judge_wheels};
use whyfail_elf::{
    Binaries, CoreFile, RESOLUTION, Requirements, SearchPaths, Standard, Summary, System, diagnose_resolution,
    resolve_against,
};

use super::blob::BlobFile;
use super::files::DroppedFiles;
use super::read::HeldInput;
use super::text::Text;
use crate::protocol::{Check, Target};

/// No bundle is larger.
const MAX_DESCRIPTION_BYTES: u64 = 64 << 20;

pub struct DroppedBinaries<'i> {
    files: DroppedFiles,
    /// The files and folders to check.
    paths: Vec<PathBuf>,
    inputs: &'i [&'i HeldInput],
}

impl<'i> DroppedBinaries<'i> {
    pub fn new(inputs: &'i [&'i HeldInput]) -> Self {
        let mut files = DroppedFiles::default();
        let holders = || inputs.iter().filter(|input| input.outcome.has_binaries);
        holders().flat_map(|input| &input.files).for_each(|(path, blob)| files.add(path, blob));
        Self { files, paths: holders().flat_map(|input| &input.binaries).map(PathBuf::from).collect(), inputs }
    }

    /// Adds what each core file shows to the analysis, and gives those texts.
    pub fn describe_cores(&self, analysis: &mut Analysis) -> Vec<(String, Text)> {
        let search = SearchPaths { fs: &self.files, program: None, binaries: &self.paths, folder: Path::new("/") };
        let cores = self.inputs.iter().flat_map(|input| &input.cores);
        let described = cores.filter_map(|(name, blob)| {
            let text = CoreFile::open(BlobFile::new(blob).seekable()).ok()?.describe(&search);
            analysis.begin(name);
            analysis.feed(text.as_bytes());
            Some((name.clone(), Text::new(&text)))
        });
        described.collect()
    }

    /// Lets them give meaning to the addresses in the logs. A package or a folder has no part in that.
    pub fn locate(&self, analysis: &mut Analysis) {
        let mut binaries = Binaries::default();
        if self.paths.iter().filter(|path| binaries.add(&self.files, path).is_ok()).count() > 0 {
            analysis.locate(|address| binaries.look_up(address));
        }
    }

    /// None without binaries. Unless the visitor has `chosen`, logs that came apart from the binaries, or that show a
    /// fault, are diagnosed, and a bundle is the machine to check against.
    pub fn offer(&self, chosen: Option<Target>, has_findings: bool) -> Option<Check> {
        self.paths.first()?;
        let apart = || self.inputs.iter().filter(|input| !input.outcome.has_binaries);
        let described = apart().filter_map(|input| match &input.texts[..] {
            [(name, _)] => Some(Target::Described(name.clone())),
            _ => None,
        });
        let (described, has_logs) = (described.collect::<Vec<_>>(), self.inputs.iter().any(|it| it.outcome.files > 0));
        let alone = if self.wheels().len() == self.paths.len() { Target::Tags } else { Target::Nothing };
        let usual = match &described[..] {
            [bundle] if apart().all(|input| input.opening(1024).starts_with("whyfail-bundle ")) => bundle.clone(),
            _ if has_findings || apart().next().is_some() => Target::Logs,
            _ => alone.clone(),
        };
        Some(Check {
            target: chosen.unwrap_or(usual),
            targets: has_logs.then_some(Target::Logs).into_iter().chain([alone]).chain(described).collect(),
            all_clear: None,
            requirements: String::new(),
            tree: Vec::new(),
            errors: Vec::new(),
        })
    }

    /// Fills in `check`, and gives the report with the texts that it quotes.
    pub fn check(
        &self,
        check: &mut Check,
        catalogue: &Catalogue,
        options: &Options,
    ) -> (Option<Report>, Vec<(String, Text)>) {
        let sheet = Requirements::read(&self.files, catalogue, &self.paths);
        check.requirements = if sheet.files > 0 { sheet.to_markdown(options.lang) } else { String::new() };
        let machine = self.machine(&check.target, catalogue).map_err(|error| check.errors.push(format!("{error:#}")));
        let Some(machine) = machine.ok().filter(|_| check.target != Target::Nothing) else {
            check.errors.extend(sheet.errors);
            return (None, Vec::new());
        };
        let standard = machine.as_ref().map_or(Standard::Tags, |(system, _)| Standard::System(system));
        let (mut text, mut summary) = (String::new(), Summary::default());
        for path in &self.paths {
            for resolved in resolve_against(&self.files, path, &[standard]).unwrap_or_else(|error| vec![Err(error)]) {
                let Ok(resolution) = resolved.map_err(|error| check.errors.push(format!("{error:#}"))) else {
                    continue;
                };
                text += &resolution.text;
                summary.merge(resolution.summary);
                check.tree.extend(resolution.tree);
            }
        }
        if text.is_empty() {
            return (None, Vec::new());
        }
        let (system, mut sections) = machine.map_or((None, Vec::new()), |(system, sections)| (Some(system), sections));
        for wheel in self.wheels().into_iter().filter(|_| system.is_some()) {
            text += &judge_wheels(&self.files, &[wheel], None, &PythonTarget::of_bundle(&sections));
        }
        summary.keep_wanted(&mut sections);
        let quoted = sections.iter().map(|section| (section.source.as_str(), section.text.as_str()));
        let texts = [(RESOLUTION, &*text)].into_iter().chain(quoted).map(|(name, text)| (name.into(), Text::new(text)));
        let texts = texts.collect();
        let (mut report, sees_gpu) = diagnose_resolution(text, &sections, catalogue, options);
        summary.conclude(&mut report, system.as_ref().map(System::name), sees_gpu);
        check.all_clear = report.all_clear.as_ref().map(|all_clear| all_clear.headline.clone());
        (Some(report), texts)
    }

    fn machine(&self, target: &Target, catalogue: &Catalogue) -> Result<Option<(System, Vec<Section>)>> {
        Ok(match target {
            Target::System(name) => Some((System::named(catalogue, name)?, Vec::new())),
            Target::Described(name) => {
                let mut texts = self.inputs.iter().flat_map(|input| &input.texts);
                let (_, text) = texts.find(|(own, _)| own == name).with_context(|| format!("{name} is gone"))?;
                let mut bytes = Vec::new();
                text.open(0)?.take(MAX_DESCRIPTION_BYTES).read_to_end(&mut bytes)?;
                Some(System::described(catalogue, name, decode(&bytes)).with_context(|| name.clone())?)
            }
            Target::Logs | Target::Nothing | Target::Tags => None,
        })
    }

    fn wheels(&self) -> Vec<PathBuf> {
        self.paths.iter().filter(|path| path.extension().is_some_and(|ending| ending == "whl")).cloned().collect()
    }
}
