//! Looks a word up in a list, or among the variants of an enum.

use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

/// Whether `word` is one of the space-separated `names`. A name that ends in `*` is a prefix.
pub(crate) fn is_among(word: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|name| match name.strip_suffix('*') {
        Some(prefix) => word.starts_with(prefix),
        None => word == name,
    })
}

/// The variant that serde spells as `word`.
pub(crate) fn parse_variant<T: DeserializeOwned>(word: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(word)).ok()
}
