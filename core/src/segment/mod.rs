//! The input as overlapping [`Segment`]s of whole lines, and a [`Cursor`] among a segment's lines.
//!
//! Reading a segment depends on nothing else, so segments can be read in any order or side by side.

mod cursor;
mod neighbourhood;
mod opening;
mod plain;
mod readings;
mod rows;
mod splitter;
mod wraps;

pub(crate) use cursor::Cursor;
pub(crate) use opening::has_shape_of;
pub(crate) use readings::Reading;
pub(crate) use rows::Rows;
pub(crate) use splitter::{AHEAD_BYTES, BEHIND_BYTES, Segment, Splitter};
