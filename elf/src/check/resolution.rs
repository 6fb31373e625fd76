//! The answer for one path.

use super::summary::Summary;
use crate::loader::fault::Fault;

/// How one path would load.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resolution {
    /// The whole account, with where each library comes from. The rules read it like any other input.
    pub text: String,
    /// The faults of the files that are needed. Files that look optional are left out.
    pub faults: Vec<Fault>,
    /// What the first files load, the failing ones first. It is empty for a wheel that is held to its tags.
    pub tree: Vec<super::Dependency>,
    /// What was covered, and what was not.
    pub summary: Summary,
}
