//! Holds a wheel's files to what its name promises. It needs nothing of the machine that it runs on.

mod audit;
mod breach;
mod native;
mod policy;
mod python;

pub use audit::audit;
pub use native::Native;
