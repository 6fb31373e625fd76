//! Compares the packages that a failure passes through with what they declare, and runs none of them.
//!
//! `rules/facts/packages.toml` reads the sentences, and bundles keep them: add wordings, but change none.

mod builds;
pub(crate) mod environment;
mod node;
mod python;
mod traceback;

use std::path::PathBuf;
use std::sync::Arc;

use super::gather::Probe;
use super::read;
use crate::failed::FailedRun;

/// `interpreter` is the Python that the run used, if that is known.
pub fn requirements(run: Arc<FailedRun>, interpreter: Option<PathBuf>) -> Probe {
    Probe::new("requirements", "what the packages in the failure declare", move |deadline| {
        let of_node = || run.failures.iter().find_map(|failed| node::describe(&run, failed, deadline));
        let text = python::describe(&run, interpreter).or_else(of_node);
        read::finish(read::absent_if_empty(text.unwrap_or_default()))
    })
}
