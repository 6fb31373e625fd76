//! Judges what a user names: one file, an archive, a Python environment or a folder.

mod beside;
mod copies;
mod cuda;
mod deb;
mod diagnose;
mod install;
mod instructions;
mod load;
mod postmortem;
mod render;
mod resolution;
mod summary;
mod survey;
mod target;
mod tree;
mod walk;
mod wheel;

pub use cuda::{is_from_nvidia, runtime_release};
pub use diagnose::{RESOLUTION, diagnose_resolution};
pub use postmortem::{FailedProcess, Postmortem, Remedy, interpreter_of};
pub use resolution::Resolution;
pub use summary::Summary;
pub use target::{OnDamage, Resolver, Standard, resolve_against};
pub use tree::Dependency;
