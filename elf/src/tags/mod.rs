//! Holds a wheel's files to what its name promises. It needs nothing of the machine that it runs on.

mod audit;
mod breach;
mod native;
mod policy;
mod python;

pub use audit::{TAG_LEVEL, audit};
pub use native::{Libc, Native};
