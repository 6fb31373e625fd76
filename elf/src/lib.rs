//! Reads ELF files, and works out by the loader's rules whether programs, libraries, wheels and environments will load.
//!
//! Nothing is run, and every file is read through a [`FileSystem`]. The crate `whyfail-host` has one for the real disk.
//!
//! ```
//! use std::path::Path;
//!
//! use whyfail_elf::{Fault, MemoryFileSystem, OnDamage, Resolver, System};
//!
//! let mut files = MemoryFileSystem::default();
//! files.add("/app/libmesh.so", b"version https://git-lfs.github.com/spec/v1\n");
//! let system = System::named(&whyfail_rules::catalogue(), "centos7")?;
//!
//! let resolution = Resolver::new(&files, system).resolve(Path::new("/app/libmesh.so"), OnDamage::Describe)?;
//! assert!(matches!(resolution.faults[..], [Fault::Damaged { .. }]));
//! assert!(resolution.text.contains("it is a Git LFS pointer"));
//! # anyhow::Ok(())
//! ```

#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod archive;
mod check;
mod core_file;
mod format;
mod fs;
mod inventory;
mod loader;
mod locate;
mod memory;
mod module;
mod named;
mod paths;
pub mod python;
mod requires;
pub mod stack;
mod sysroot;
mod tags;
mod variant;

pub use archive::Container;
pub use check::{
    Dependency, FailedProcess, OnDamage, Postmortem, RESOLUTION, Remedy, Resolution, Resolver, Standard, Summary,
    diagnose_resolution, interpreter_of, resolve_against,
};
pub use core_file::{CoreFile, SearchPaths, describe_library};
pub use format::Damage;
pub use fs::{DirEntry, FileKind, FileSystem, Metadata, ReadSeek, Scratch};
pub use inventory::inventory;
pub use loader::fault::{Fault, ProductPart, Provider};
pub use loader::local::Environment;
pub use loader::system::System;
pub use locate::Binaries;
pub use memory::MemoryFileSystem;
pub use module::{CodeSegment, Module};
pub use requires::{
    CpuNeeds, CudaNeeds, CudaRuntime, ExtensionBasis, ExtensionUse, Floor, FloorSetter, GpuTargets, OutsideLibrary,
    Requirements, SystemFit,
};
