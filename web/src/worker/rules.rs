//! Adds a folder of site rules to a catalogue.

use std::io::Read;

use web_sys::Blob;
use whyfail_core::input::decode_unicode;
use whyfail_core::{Catalogue, RuleFile};

use super::blob::BlobFile;
use crate::protocol::{ReadError, ReadOutcome};

/// There is no catalogue if any of the rules has a mistake.
pub fn extend(base: &Catalogue, name: &str, paths: &[String], blobs: &[Blob]) -> (Option<Catalogue>, ReadOutcome) {
    let (mut files, mut problems) = (Vec::new(), Vec::new());
    let is_wanted = |path: &str| RuleFile::is_rule_path(path) && !path.split('/').any(|part| part.starts_with('.'));
    for (path, blob) in paths.iter().zip(blobs).filter(|(path, _)| is_wanted(path)) {
        let mut bytes = Vec::new();
        let is_read = BlobFile::new(blob).streamed().read_to_end(&mut bytes).is_ok();
        match decode_unicode(&bytes).filter(|_| is_read) {
            Some(text) => files.push(RuleFile::new(path, text)),
            None => problems.push((format!("{name}/{path}"), ReadError::Unreadable)),
        }
    }
    if files.is_empty() {
        problems.push((name.to_owned(), ReadError::HoldsNoRules));
    }
    if problems.is_empty() {
        match base.clone().extend(&files) {
            Ok(catalogue) => return (Some(catalogue), ReadOutcome { files: files.len(), ..ReadOutcome::default() }),
            Err(errors) => problems.extend(
                errors.into_iter().map(|it| (format!("{name}/{}:{}:", it.file, it.line), ReadError::Other(it.message))),
            ),
        }
    }
    (None, ReadOutcome { problems, ..ReadOutcome::default() })
}
