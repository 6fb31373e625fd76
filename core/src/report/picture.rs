//! What a front end can draw, as data.

use serde::{Deserialize, Serialize};

/// The heart of a finding, where a drawing says it better than words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", tag = "kind")]
#[non_exhaustive]
pub enum Picture {
    /// The version of something that is needed, against the one that is there.
    #[non_exhaustive]
    Versions {
        /// What has the versions, such as `glibc`.
        of: String,
        /// The least that would do.
        needed: String,
        /// What is there.
        installed: String,
    },
    /// The notable instruction-set extensions, oldest first.
    #[non_exhaustive]
    Extensions {
        /// Present and absent ones.
        extensions: Vec<Extension>,
    },
    /// The NVLinks of a host's GPUs.
    #[non_exhaustive]
    Links {
        /// One for each GPU.
        gpus: Vec<GpuLinks>,
        /// The host, if the input names it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        host: Option<String>,
    },
    /// Threads, each of which waits for the next.
    #[non_exhaustive]
    Waits {
        /// At least one.
        threads: Vec<Waiter>,
        /// Whether the last waits for the first.
        cycle: bool,
    },
}

/// A thread in a chain of waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Waiter {
    /// Its id.
    pub thread: u64,
    /// Its process's id.
    pub process: Option<u32>,
    /// Its process's name.
    pub program: Option<String>,
    /// The kind of wait, as the catalogue's table `waits` names it.
    pub waits: String,
    /// What it waits for, such as a mutex's name or a file's path.
    pub object: Option<String>,
    /// The function that waits.
    pub site: Option<String>,
}

/// An instruction-set extension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Extension {
    /// As `/proc/cpuinfo` spells it.
    pub flag: String,
    /// Whether the CPU offers it.
    pub present: bool,
    /// Whether its absence is what the finding is about.
    pub needed: bool,
}

/// One GPU's NVLinks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuLinks {
    /// Its number in `nvidia-smi`.
    pub index: Option<u32>,
    /// Whether each NVLink is up. Empty when the driver says only that all are down.
    pub links: Vec<bool>,
}

/// The first time that a finding or one of its symptoms showed on a host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The rule.
    pub id: String,
    /// What happened, in one line.
    pub title: String,
    /// A finding, as opposed to a symptom of one.
    pub root: bool,
    /// Where, if the input says.
    pub host: Option<String>,
    /// As the log has it, in the log's own zone unless it says UTC.
    pub time: String,
    /// Seconds since the timeline's first event.
    pub seconds: i64,
    /// The input's name.
    pub source: String,
    /// Counts from 1 in that input.
    pub line: u64,
}

impl Event {
    /// A timeline stops after this many. The earliest show the cause, and a cluster's later ones would bury them.
    pub const MAX_IN_TIMELINE: usize = 12;
}
