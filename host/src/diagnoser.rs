//! Diagnoses texts that are already in memory.

use whyfail_core::{Analysis, Catalogue, Options, Report};

/// A catalogue, and the options that its reports are made with.
#[non_exhaustive]
pub struct Diagnoser {
    /// The rules.
    pub catalogue: Catalogue,
    /// The language, and the causes to leave out.
    pub options: Options,
}

impl Diagnoser {
    /// `whyfail_rules::catalogue()` has the built-in rules.
    pub fn new(catalogue: Catalogue, options: Options) -> Self {
        Self { catalogue, options }
    }

    /// Makes one report of several sources, each given as a name and a text.
    pub fn diagnose<'t>(&self, sources: impl IntoIterator<Item = (&'t str, &'t str)>) -> Report {
        let mut analysis = Analysis::new(&self.catalogue);
        for (name, text) in sources {
            analysis.begin(name);
            analysis.feed(text.as_bytes());
        }
        analysis.finish().report(&self.options)
    }
}
