//! Reaches the lines of evidence in a report, in order to say where they came from.

use whyfail_core::report::{Evidence, Finding};

/// The finding's own lines, and those of its symptoms.
pub fn lines_mut(finding: &mut Finding) -> impl Iterator<Item = &mut Evidence> {
    finding.evidence.iter_mut().chain(finding.explains.iter_mut().flat_map(|symptom| &mut symptom.evidence))
}
