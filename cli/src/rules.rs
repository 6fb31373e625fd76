//! The commands about the catalogue itself.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use whyfail_core::report::wrap;
use whyfail_core::{Entry, Lang, test_samples};

use crate::args::{Common, Format, RulesCommand};
use crate::status::Status;
use crate::{catalogue, output};

pub fn run(command: RulesCommand, mut common: Common) -> Result<Status> {
    let (RulesCommand::List { dir } | RulesCommand::Test { dir }) = &command;
    common.rules.extend(dir.clone());
    match command {
        RulesCommand::List { .. } => list(&common),
        RulesCommand::Test { .. } => test(&common),
    }
}

fn list(common: &Common) -> Result<Status> {
    let catalogue = catalogue::load(common)?;
    let entries = catalogue.entries(common.lang());
    let width = entries.iter().map(|entry| entry.id.len()).max().unwrap_or(0);
    let text = match common.format {
        Format::Text | Format::Github => {
            entries.iter().map(|entry| format!("{:width$}  {}\n", entry.id, entry.name)).collect()
        }
        Format::Markdown => {
            entries.iter().map(|entry| as_markdown(entry, common.lang())).collect::<Vec<_>>().join("\n")
        }
        Format::Json => output::json(&entries)?,
    };
    output::write(&text, common)?;
    Ok(Status::Clear)
}

fn test(common: &Common) -> Result<Status> {
    let catalogue = catalogue::load(common)?;
    let folders: Vec<&PathBuf> =
        if common.rules.is_empty() { common.catalogue.iter().collect() } else { common.rules.iter().collect() };
    let mut sets =
        folders.into_iter().map(|dir| Ok((dir.as_path(), catalogue::read_folder(dir)?))).collect::<Result<Vec<_>>>()?;
    if sets.is_empty() {
        sets.push((Path::new("rules"), whyfail_rules::sources()));
    }
    let (mut text, mut passed, mut failed) = (String::new(), 0, 0);
    for (dir, files) in sets {
        let run = test_samples(&catalogue, &files);
        let layout = "a rule is AREA/CAUSE/rule.toml, with samples.toml beside it";
        ensure!(run.passed + run.failures.len() > 0, "{} holds nothing to test; {layout}", dir.display());
        text.extend(catalogue::describe(dir, &run.failures).lines().flat_map(|line| [line, "\n"]));
        passed += run.passed;
        failed += run.failures.len();
    }
    let outcome = match common.format {
        Format::Json => {
            format!("{:#}\n", serde_json::json!({"passed": passed, "failures": text.lines().collect::<Vec<_>>()}))
        }
        _ => format!("{text}{passed} passed, {failed} failed\n"),
    };
    output::write(&outcome, common)?;
    Ok(Status::of(true, failed > 0))
}

pub fn explain(id: &str, common: &Common) -> Result<Status> {
    let (catalogue, lang) = (catalogue::load(common)?, common.lang());
    catalogue::require_id(&catalogue, id)?;
    let entry = catalogue.entry(id, lang).context("the rule is gone")?;
    let text = match common.format {
        Format::Text | Format::Github => as_text(&entry, lang, output::width(common)),
        Format::Markdown => as_markdown(&entry, lang),
        Format::Json => output::json(&entry)?,
    };
    output::write(&text, common)?;
    Ok(Status::Clear)
}

pub fn list_fact_kinds(common: &Common) -> Result<Status> {
    let kinds = catalogue::load(common)?.fact_kinds();
    output::write(
        &kinds.iter().map(|(kind, fields)| format!("{kind}: {}\n", fields.join(", "))).collect::<String>(),
        common,
    )?;
    Ok(Status::Clear)
}

fn as_text(entry: &Entry, lang: Lang, width: usize) -> String {
    let reflowed = |paragraph: &str| {
        let is_prose = !paragraph.lines().any(|line| line.starts_with(['-', '|', ' ']) || line.starts_with("```"));
        if is_prose {
            wrap(&paragraph.replace('\n', lang.pick(" ", "")), width).join("\n")
        } else {
            paragraph.to_owned()
        }
    };
    let about = entry.about.split("\n\n").map(reflowed).collect::<Vec<_>>().join("\n\n");
    format!("{}: {}\n\n{about}\n{}{}", entry.id, entry.name, values(entry, lang), sources(entry, lang))
}

fn as_markdown(entry: &Entry, lang: Lang) -> String {
    format!("## {}\n\n**{}**\n\n{}\n{}{}", entry.id, entry.name, entry.about, values(entry, lang), sources(entry, lang))
}

fn values(entry: &Entry, lang: Lang) -> String {
    if entry.values.is_empty() {
        return String::new();
    }
    format!("\n{}`{}`\n", lang.pick("Values in JSON: ", "JSON 中的 values："), entry.values.join("`, `"))
}

fn sources(entry: &Entry, lang: Lang) -> String {
    let list: String = entry.sources.iter().map(|source| format!("- {source}\n")).collect();
    if list.is_empty() { list } else { format!("\n{}\n\n{list}", lang.pick("Sources:", "来源：")) }
}
