//! Applies the fixes that were written from needs, after checking them against this machine.

mod apply;
mod vet;

pub use apply::{Applied, PackageChange, StepStatus, apply};
pub use vet::{Refusal, vet};
