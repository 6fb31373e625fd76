//! What a set of native files needs of a system, as one sheet.

mod cpu;
mod gpu;
mod libraries;
mod read;
mod render;
mod sheet;
mod systems;

pub use sheet::{
    CpuNeeds, CudaNeeds, CudaRuntime, ExtensionBasis, ExtensionUse, Floor, FloorSetter, GpuTargets, OutsideLibrary,
    Requirements, SystemFit,
};
