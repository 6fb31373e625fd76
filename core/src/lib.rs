//! Turns logs and tool output into facts, and facts into root causes.
//!
//! The crate does no I/O and reads no clock or environment, so it runs the same natively and in WebAssembly.
//! Feed the inputs to an [`Analysis`] over a [`Catalogue`], and take its [`Report`]:
//!
//! ```
//! use whyfail_core::{Analysis, Catalogue, Options};
//!
//! let catalogue = Catalogue::default(); // `whyfail_rules::catalogue()` has the built-in causes
//! let mut analysis = Analysis::new(&catalogue);
//! analysis.begin("job.log");
//! analysis.feed(b"epoch 1 done\n");
//! assert!(analysis.finish().report(&Options::default()).findings.is_empty());
//! ```

#![warn(missing_docs)]

mod analysis;
#[cfg(feature = "compile")]
mod braces;
pub mod bundle;
pub mod code;
mod combine;
mod command;
mod content;
mod controls;
mod cpu;
pub mod cure;
mod damage;
mod detect;
pub mod diff;
mod duration;
mod engine;
mod facts;
mod follow;
mod index;
mod lang;
mod lazy;
pub mod library;
mod limits;
mod memory;
mod parse;
mod pci;
mod platform;
mod quoted;
mod redact;
pub mod report;
mod rule;
#[cfg(feature = "compile")]
mod samples;
mod scan;
mod search;
mod segment;
mod shell;
mod story;
mod summary;
mod symbol;
mod template;
mod text;
mod thin;
mod value;
mod verbatim;
mod version;
mod waits;
mod word;

pub use analysis::{Analysis, Diagnosis, Done, Options, Task};
pub use detect::Detail;
pub use duration::parse_duration;
pub use follow::Follower;
pub use lang::Lang;
pub use platform::Platform;
pub use redact::{Redactor, Replacement};
pub use report::Report;
#[cfg(feature = "compile")]
pub use rule::compile::{RuleError, RuleFile};
pub use rule::expr::is_like;
pub use rule::{Catalogue, Entry, NodeImpact, ProbeGroup, RuleKind};
#[cfg(feature = "compile")]
pub use samples::{Sample, SampleRun, samples, test_samples};
pub use search::CauseSearch;
pub use story::Landmark;
pub use summary::{SummaryError, is_summary};
pub use symbol::function_name;
pub(crate) use value::Value;
pub use version::Version;
pub use waits::Wait;

/// What comes before an [`Analysis`]: deciding what to do with a file, and turning bytes into text.
pub mod input {
    pub use crate::analysis::printable as source_name;
    pub use crate::content::{Abilities, Content, Document, Handling, Packing, Provenance, Refusal, age_order, decide};
    pub use crate::controls::mask_controls;
    pub use crate::quoted::{LineStyle, opens_a_paste};
    #[cfg(feature = "compile")]
    pub use crate::text::{TomlError, from_toml};
    pub use crate::text::{Transcoder, decode, decode_unicode, plain_line};
}
