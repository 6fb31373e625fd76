//! A template as the catalogue holds it.

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::template::{Anchors, Phrase, Template};

/// A line template and the fact that it yields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pattern {
    pub kind: String,
    pub tool: String,
    pub template: Template,
    pub anchors: Anchors,
    pub constants: Vec<(String, Value)>,
    pub file: String,
    pub line: usize,
}

impl Pattern {
    /// A template written inside a rule yields a kind of its own, named `ID#N`.
    pub const PRIVATE_MARK: char = '#';

    pub fn is_private(kind: &str) -> bool {
        kind.contains(Self::PRIVATE_MARK)
    }

    pub fn fields(&self, phrases: &[Phrase]) -> Vec<String> {
        let constants = self.constants.iter().map(|(name, _)| name.clone());
        self.template.capture_names(phrases).into_iter().chain(constants).collect()
    }
}
