//! Looks at this machine: collects its facts, judges its health, checks whether files will load, and runs a command
//! under a tracer.
//!
//! What is seen becomes text, which passes through the same rules as any log. The crate prints nothing of its own;
//! warnings and progress go to an [`Observer`].
//!
//! ```
//! use whyfail_core::Options;
//! use whyfail_host::{Diagnoser, Silent, check};
//!
//! let diagnoser = Diagnoser::new(whyfail_rules::catalogue(), Options::default());
//! let checked = check::check(&["/bin/sh".into()], check::Against::ThisMachine, &diagnoser, &Silent);
//! assert!(checked.errors.is_empty());
//! assert!(checked.report.unwrap().findings.is_empty());
//! ```

#![warn(missing_docs)]

mod allocator;
mod bundle;
pub mod check;
pub mod collect;
mod diagnoser;
mod disk;
mod environ;
mod evidence;
mod failed;
pub mod fix;
pub mod hang;
pub mod health;
mod installed;
mod maps;
mod observer;
mod probe;
mod programs;
mod pseudonyms;
pub mod run;
mod setting;
mod stack;
mod subject;
mod this_system;

pub use allocator::ExitingAllocator;
pub use diagnoser::Diagnoser;
pub use disk::Disk;
pub use observer::{Observer, Progress, Silent};
pub use probe::gather::USUAL_TIME_LIMIT;
pub use probe::machine::Machine;
pub use programs::find_program;
pub use pseudonyms::with_redactor;
pub use setting::{setting, setting_of_files};
