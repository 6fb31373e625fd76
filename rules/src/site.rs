//! Reads rules from a folder, for the programs that take a site's own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use walkdir::{DirEntry, WalkDir};
use whyfail_core::input::decode_unicode;
use whyfail_core::{Catalogue, Lang, RuleError, RuleFile};

/// The largest area fits.
const MAX_SUGGESTIONS: usize = 40;

/// Adds the rules of each folder in turn.
pub fn extend(base: Catalogue, folders: &[PathBuf]) -> Result<Catalogue> {
    folders.iter().try_fold(base, |catalogue, dir| {
        catalogue.extend(&read_folder(dir)?).map_err(|errors| anyhow!(describe(dir, &errors)))
    })
}

/// The rule files in a folder, at any depth. Hidden files and folders are passed over.
pub fn read_folder(dir: &Path) -> Result<Vec<RuleFile>> {
    let mut files = Vec::new();
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    for entry in WalkDir::new(dir).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|error| {
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            anyhow!("cannot read the rules in {}: {cause}", error.path().unwrap_or(dir).display())
        })?;
        let path = entry.path().strip_prefix(dir)?.to_string_lossy().replace('\\', "/");
        if RuleFile::is_rule_path(&path) {
            let place = entry.path().display();
            let bytes = fs::read(entry.path()).with_context(|| format!("cannot read {place}"))?;
            let text = decode_unicode(&bytes).with_context(|| format!("cannot read {place}: save it as UTF-8"))?;
            files.push(RuleFile::new(path, text));
        }
    }
    ensure!(!files.is_empty(), "{} holds no rules; each lives in AREA/CAUSE/rule.toml", dir.display());
    Ok(files)
}

/// One line for each error, with the path as the user would type it.
pub fn describe(dir: &Path, errors: &[RuleError]) -> String {
    let line = |error: &RuleError| format!("{}:{}: {}", dir.join(&error.file).display(), error.line, error.message);
    errors.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Fails with the likeliest meant ids if there is no such rule.
pub fn require_id(catalogue: &Catalogue, id: &str) -> Result<()> {
    let ids: Vec<&str> = catalogue.entries(Lang::En).iter().map(|entry| entry.id).collect();
    if ids.contains(&id) {
        return Ok(());
    }
    let word = id.to_lowercase();
    let holders: Vec<&str> = ids.iter().copied().filter(|known| known.contains(&word)).collect();
    if (2..=MAX_SUGGESTIONS).contains(&holders.len()) {
        bail!("there is no cause `{id}`; did you mean one of these?\n  {}", holders.join("\n  "));
    }
    let count = holders.len();
    ensure!(count < 2, "there is no cause `{id}`, but {count} ids hold that text; `whyfail rules list` shows them all");
    let likeness = |known: &str| strsim::sorensen_dice(known, &word) + f64::from(known.contains(&word));
    match ids.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|nearest| likeness(nearest) > 0.5) {
        Some(nearest) => bail!("there is no cause `{id}`; did you mean `{nearest}`?"),
        None => bail!("there is no cause `{id}`; `whyfail rules list` shows them all"),
    }
}
