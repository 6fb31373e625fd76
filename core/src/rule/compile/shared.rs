//! Compiles what rules share: phrases, tables and facts.

use indexmap::IndexMap;

use super::source::{self, Str};
use super::{RuleError, RuleFile};
use crate::detect::{self, SITE_TABLE};
use crate::facts::SCHEMAS;
use crate::lazy::Lazy;
use crate::rule::{Pattern, Table};
use crate::template::{Phrase, Template};
use crate::{Catalogue, Value, Version};

pub(super) fn phrases(catalogue: &mut Catalogue, file: &RuleFile) -> Result<(), RuleError> {
    for (name, wordings) in file.toml::<IndexMap<String, Vec<Str>>>()? {
        let wordings = wordings.iter().map(|wording| template(catalogue, file, wording)).collect::<Result<_, _>>()?;
        catalogue.phrases.push(Phrase::new(name, wordings));
    }
    Ok(())
}

pub(super) fn table(catalogue: &mut Catalogue, file: &RuleFile) -> Result<(), RuleError> {
    let mut rows = (1..).zip(file.content().lines()).filter(|(_, row)| !row.starts_with('#') && !row.trim().is_empty());
    let (_, header) = rows.next().ok_or_else(|| file.error(0..0, "the table has no header"))?;
    let columns: Vec<String> = header.split('\t').map(str::to_owned).collect();
    let mut text = String::new();
    for (line, row) in rows {
        let cells = row.split('\t').count();
        if cells > columns.len() {
            let message = format!("the row has {cells} cells, but there are {} columns", columns.len());
            return Err(RuleError { file: file.path.clone(), line, message });
        }
        text.extend([row, "\n"]);
    }
    let name = file.path.trim_start_matches("tables/").trim_end_matches(".tsv");
    // A later release may give a site's name to a table about something else.
    let earlier_subject = catalogue.tables.get(name).and_then(|earlier| earlier.columns.first());
    let is_namesake = earlier_subject.is_some_and(|column| !columns.contains(column));
    catalogue.tables.remove(&namesake_key(name));
    let key = if is_namesake { namesake_key(name) } else { name.to_owned() };
    catalogue.tables.insert(key, Table { columns, text, rows: Default::default() }.into());
    Ok(())
}

fn namesake_key(name: &str) -> String {
    format!("site/{name}")
}

/// The table that a rule which is compiled now means by this name, with its key.
pub(super) fn table_named<'c>(catalogue: &'c Catalogue, name: &str) -> Option<(&'c String, &'c Lazy<Table>)> {
    catalogue.tables.get_key_value(&namesake_key(name)).or_else(|| catalogue.tables.get_key_value(name))
}

/// The rows of each folder are added to those of the folders before it.
pub(super) fn redaction(catalogue: &mut Catalogue, file: &RuleFile) -> Result<(), RuleError> {
    let earlier = catalogue.tables.get(SITE_TABLE).map_or("", |table| &table.text);
    detect::Table::check(earlier, file.content()).map_err(|(line, message)| RuleError {
        file: file.path.clone(),
        line,
        message,
    })?;
    let text = format!("{earlier}\n{}", file.content());
    catalogue
        .tables
        .insert(SITE_TABLE.to_owned(), Table { columns: Vec::new(), text, rows: Default::default() }.into());
    Ok(())
}

pub(super) fn facts(catalogue: &mut Catalogue, file: &RuleFile) -> Result<(), RuleError> {
    // A built-in file may have the same name, and this one's samples do not answer for its templates.
    for earlier in catalogue.patterns.iter_mut().filter(|pattern| pattern.file == file.path) {
        *earlier = Pattern { file: String::new(), ..(**earlier).clone() }.into();
    }
    for fact in file.toml::<source::Facts>()?.fact {
        let kind = fact.kind.get_ref();
        let mistake = |message: String| file.error(fact.kind.span(), message);
        if !kind.starts_with(|c: char| c.is_ascii_uppercase()) || !kind.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Err(mistake(format!("a kind is named like `MissingLibrary`, not `{kind}`")));
        }
        let constant = |(name, value): (&String, &toml::Value)| {
            Ok((
                name.clone(),
                constant(value)
                    .ok_or_else(|| mistake(format!("`{name}` must be text, a whole number, a truth or a list")))?,
            ))
        };
        let constants: Vec<(String, Value)> = fact.set.iter().map(constant).collect::<Result<_, _>>()?;
        let declared = SCHEMAS.iter().flat_map(|schemas| *schemas).find(|(name, ..)| name == kind);
        for line in &fact.lines {
            let pattern = Pattern {
                tool: fact.tool.clone(),
                constants: constants.clone(),
                ..pattern(catalogue, file, kind, line)?
            };
            if let Some((_, fields, _)) = declared
                && let Some(stray) =
                    pattern.fields(&catalogue.phrases).iter().find(|field| !fields.contains(&field.as_str()))
            {
                return Err(
                    file.error(line.span(), format!("`{kind}` has no field `{stray}`; it has {}", fields.join(", ")))
                );
            }
            catalogue.patterns.push(pattern.into());
        }
    }
    Ok(())
}

pub(super) fn pattern(catalogue: &Catalogue, file: &RuleFile, kind: &str, source: &Str) -> Result<Pattern, RuleError> {
    let template = template(catalogue, file, source)?;
    let anchors = template.anchors(&catalogue.phrases).map_err(|message| file.error(source.span(), message))?;
    let (kind, line) = (kind.to_owned(), file.line_at(source.span().start));
    Ok(Pattern { kind, tool: String::new(), template, anchors, constants: Vec::new(), file: file.path.clone(), line })
}

fn template(catalogue: &Catalogue, file: &RuleFile, source: &Str) -> Result<Template, RuleError> {
    Template::parse(source.get_ref(), &catalogue.phrases).map_err(|message| file.error(source.span(), message))
}

fn constant(value: &toml::Value) -> Option<Value> {
    match value {
        toml::Value::String(text) => Some(
            Version::parse(text).filter(|_| text.contains('.')).map_or_else(|| text.as_str().into(), Value::Version),
        ),
        toml::Value::Integer(number) => Some(Value::Number((*number).into())),
        toml::Value::Boolean(truth) => Some(Value::Bool(*truth)),
        toml::Value::Array(items) => items.iter().map(constant).collect::<Option<_>>().map(Value::List),
        _ => None,
    }
}
