//! Combiners: functions from facts to facts, for reasoning that needs loops or arithmetic.

mod attribution;
mod crash_clue;
mod cudnn;
mod hang;
mod idle_links;
mod isa_gap;
mod listed_stop;
mod nearby;
mod odd_host;
mod signal;
mod silent_rank;
mod traceback;
mod typed_command;
mod xid_action;

pub(crate) use attribution::attribute;
pub(crate) use idle_links::excuse_idle_links;
pub(crate) use xid_action::add_xid_actions;

use crate::facts::{Fact, Facts};

/// They run in this order, and each sees what the earlier ones added.
pub(crate) const COMBINERS: &[fn(&Facts) -> Vec<Fact>] = &[
    // Crashes and CPUs
    typed_command::typed_commands,
    signal::signals,
    listed_stop::instructions,
    crash_clue::clues,
    isa_gap::gaps,
    // CUDA
    cudnn::mixed_installs,
    // Packages
    traceback::tracebacks,
    // Hangs
    hang::dumps::waits,
    hang::hangs,
    hang::locks::blocked,
    hang::ranks::compare,
    hang::sequence::lagging,
    // Fleets
    silent_rank::silent_ranks,
    odd_host::odd_hosts,
];
