//! Writes the tables of GPUs and their faults from copies of the makers' sources. Only facts are taken, never sentences.

mod models;
mod npu_faults;
mod xids;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// A table, and the file that it is made from.
struct Table {
    name: &'static str,
    source: &'static str,
    /// Comments, and the names of the columns.
    head: &'static str,
    rows: fn(&str) -> Result<Vec<String>>,
}

const TABLES: [Table; 6] =
    [xids::ACTIONS, xids::SUBCODES, xids::BITS_OF_74, xids::STEPS_OF_154, models::CAPABILITIES, npu_faults::ACTIONS];

pub fn write(folder: &str) -> Result<()> {
    let mut tables = Vec::new();
    for Table { name, source, head, rows } in TABLES {
        let source = Path::new(folder).join(source);
        let text = fs::read_to_string(&source).with_context(|| format!("cannot read {}", source.display()))?;
        let rows = rows(&text).with_context(|| format!("in {}", source.display()))?;
        ensure!(!rows.is_empty(), "{} holds nothing for the table {name}", source.display());
        tables.push((format!("rules/tables/{name}.tsv"), head, rows));
    }
    tables.iter().try_for_each(|(path, head, rows)| super::save(path, "gpus", head, rows))
}
