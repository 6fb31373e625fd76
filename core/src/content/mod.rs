//! What a file holds and what to do with it, so that no front end takes another thing for a log that shows nothing.

mod decide;
mod names;
mod signature;

pub use decide::{Abilities, Handling, Provenance, Refusal, decide};
pub use names::age_order;
pub use signature::{Content, Document, Packing};
