//! Where each input's parts and boots start, for a viewer.

use serde::{Deserialize, Serialize};

use super::Story;
use crate::facts::boot::Boot;
use crate::facts::{Facts, Place};

/// Characters of a heading that are kept.
const HEADING_CHARS: usize = 80;

/// The start of a part of an input, such as a command's output, or of a boot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Landmark {
    /// The input's name.
    pub source: String,
    /// Counts from 1 in that input.
    pub line: u64,
    /// The part's command, or the start of the line.
    pub heading: String,
    /// Whether the machine started here.
    pub is_boot: bool,
}

pub(crate) fn outline(story: &Story, facts: &Facts, sources: &[String]) -> Vec<Landmark> {
    let spans = story.parts.spans.iter();
    let parts = spans.filter_map(|span| Some((span.heading.as_ref()?, span.part.command.as_ref(), false)));
    let mut starts: Vec<(&Place, Option<&String>, bool)> =
        facts.of::<Boot>().map(|(_, boot)| (&boot.place, None, true)).chain(parts).collect();
    starts.sort_by_key(|(place, ..)| (place.source, place.quote.line));
    starts.dedup_by_key(|(place, ..)| (place.source, place.quote.line));
    let landmark = |(place, command, is_boot): (&Place, Option<&String>, bool)| Landmark {
        source: sources[place.source].clone(),
        line: place.quote.line,
        heading: command.unwrap_or(&place.quote.text).trim().chars().take(HEADING_CHARS).collect(),
        is_boot,
    };
    starts.into_iter().map(landmark).collect()
}
