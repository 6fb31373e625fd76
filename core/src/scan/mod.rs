//! Finds the few lines of a segment that matter, and hands them to templates and parsers.

mod anchors;
mod boots;
mod choice;
mod last_lines;
mod mail;
mod mentions;
mod nearby;
mod pass;
mod reader;
mod repeats;
mod runs;
mod seams;
mod select;
mod shapes;
mod skeletons;
mod window;

pub(crate) use pass::Read;
pub(crate) use reader::Reader;
