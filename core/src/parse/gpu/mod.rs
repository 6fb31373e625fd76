//! The output of NVIDIA's kernel driver, `nvidia-smi` and DCGM, and of AMD's monitoring tools.

pub(super) mod amd_errors;
pub(super) mod csv;
pub(super) mod dcgmi;
pub(super) mod driver;
pub(super) mod exporter;
pub(super) mod list;
pub(super) mod mode;
pub(super) mod nvlink;
pub(super) mod query;
mod reading;
pub(super) mod table;
pub(super) mod topology;
pub(super) mod xid;
