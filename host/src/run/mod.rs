//! Runs a command as if whyfail were not there, and gathers the evidence if it fails.

mod arch;
mod blocking;
mod crash;
mod ended;
mod evidence;
mod execute;
mod exempt;
mod inherited;
mod interpreter;
mod present;
mod record;
mod relay;
mod silence;
mod start;
mod supervise;
mod sys;
mod terminal;
mod tracer;
mod watch;

pub use ended::{Interrupt, Run};
pub use execute::{Tracing, execute, execute_watched};
pub use present::{name_sections, short_crash};
pub use relay::relay_for_daemons;
pub use silence::HangWatch;
pub(crate) use sys::set_variable;
