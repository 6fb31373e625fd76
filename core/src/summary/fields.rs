//! Checks that each field of a summary's facts has a value that reading a log could have given it.

use std::collections::HashMap;

use crate::facts::{Fact, SCHEMAS};
use crate::rule::Pattern;
use crate::template::CaptureType;
use crate::{Catalogue, Value, Version};

/// Text fields that the parsers fill with one word, since commands take them as names.
const WORDS: &[(&str, &str)] = &[("Package", "name"), ("Package", "build")];

/// Takes out every field that lacks its type's form, and returns the kind and name of the first.
pub(super) fn remove_malformed(catalogue: &Catalogue, facts: &mut [Fact]) -> Option<(String, String)> {
    let mut patterns: HashMap<String, Vec<&Pattern>> = HashMap::new();
    let mut first = None;
    for Fact { kind, fields, .. } in facts {
        let kind: &str = kind;
        let patterns = patterns.entry(kind.to_owned()).or_insert_with(|| {
            catalogue.patterns.iter().map(|pattern| &**pattern).filter(|pattern| pattern.kind == kind).collect()
        });
        let schema = SCHEMAS.iter().flat_map(|schemas| *schemas).find(|schema| schema.0 == kind);
        fields.retain(|(name, value)| {
            let name: &str = name;
            let is_parsed = schema.is_some_and(|&(_, _, admits)| admits(name, value))
                && (!WORDS.contains(&(kind, name)) || CaptureType::Word.admits(value));
            let is_matched = |pattern: &&Pattern| {
                pattern.constants.iter().any(|constant| (constant.0.as_str(), &constant.1) == (name, value))
                    || pattern.template.may_capture(name, value, &catalogue.phrases)
            };
            let is_valid = value.items().iter().all(is_well_formed) && (is_parsed || patterns.iter().any(is_matched));
            if !is_valid {
                first.get_or_insert_with(|| (kind.to_owned(), name.to_owned()));
            }
            is_valid
        });
    }
    first
}

fn is_well_formed(item: &Value) -> bool {
    match item {
        Value::Version(version) => Version::parse(&version.to_string()).is_some(),
        Value::List(_) => false,
        _ => true,
    }
}
