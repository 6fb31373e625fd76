//! The story that the inputs tell: who printed each line, when it was true, and what came of it.
//!
//! Reading collects [`Boundaries`]. They divide each input into nested parts, in which the facts are then placed, and
//! the endings inside a part say how its run went.

mod boots;
mod boundaries;
mod command;
mod ending;
mod outcome;
mod outline;
mod parts;
mod subject;
mod views;

pub(crate) use boots::unannounced_boots;
pub(crate) use boundaries::Boundaries;
pub(crate) use ending::RunEnd;
pub(crate) use outcome::{Outcome, Story};
pub use outline::Landmark;
pub(crate) use outline::outline;
pub(crate) use parts::Parts;
pub(crate) use subject::Subjects;
