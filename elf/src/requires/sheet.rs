//! The sheet as data, which is also its JSON form.

use serde::{Deserialize, Serialize};

/// What programs and libraries need of a system. Every file counts, even a plug-in that most users never load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Requirements {
    /// The version of the JSON form. It stays 1 while fields are only added.
    pub schema: u32,
    /// The paths that were read.
    pub paths: Vec<String>,
    /// How many programs and libraries they hold.
    pub files: usize,
    /// As `uname -m` prints them.
    pub architectures: Vec<String>,
    /// The oldest releases that serve of glibc, libstdc++ and libgcc, as far as those are not among the files.
    pub floors: Vec<Floor>,
    /// The files that are linked against musl.
    pub musl: Vec<String>,
    /// None if there is no x86-64 code, which is the only kind that is decoded.
    pub cpu: Option<CpuNeeds>,
    /// The libraries that are neither among the files nor part of the C library.
    pub libraries: Vec<OutsideLibrary>,
    /// None if no file has GPU code or links the CUDA runtime.
    pub cuda: Option<CudaNeeds>,
    /// Each system that is known by name, judged by the floors alone.
    pub systems: Vec<SystemFit>,
    /// One message for each path or file that could not be read. The sheet leaves those out.
    pub errors: Vec<String>,
}

/// The newest version that is needed of one family of symbol versions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Floor {
    /// `glibc`, `libstdc++` or `libgcc`.
    pub runtime: String,
    /// Such as `GLIBC_2.34` or `CXXABI_1.3.13`.
    pub tag: String,
    /// The number in the tag.
    pub version: String,
    /// The first GCC whose library has the tag. None for glibc.
    pub gcc: Option<String>,
    /// The files that need this very version.
    pub set_by: Vec<FloorSetter>,
}

/// A file that sets a floor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FloorSetter {
    /// A program or a library; or a wheel, whose tag makes pip refuse an older glibc.
    pub file: String,
    /// The symbols of that version which it uses, as the file spells them.
    pub symbols: Vec<String>,
}

/// What x86-64 code needs of the CPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CpuNeeds {
    /// The lowest x86-64 level that covers what is needed, from 1 to 4.
    pub level: u8,
    /// The extensions that are needed, such as `AVX2`, the newest first.
    pub extensions: Vec<String>,
    /// What each file uses, needed or not.
    pub uses: Vec<ExtensionUse>,
}

/// Extensions that one file uses in the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExtensionUse {
    /// The program or library.
    pub file: String,
    /// Their names, the newest first.
    pub extensions: Vec<String>,
    /// Why they are needed, or may not be.
    pub basis: ExtensionBasis,
    /// The mnemonic of an instruction of the first extension.
    pub instruction: Option<String>,
    /// That instruction's address in the file.
    pub address: Option<u64>,
}

/// What shows whether an extension is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExtensionBasis {
    /// Needed: a note in the file declares the level.
    Marked,
    /// Needed: an initialiser or `main` runs it before it decides anything.
    AtStart,
    /// Needed: the whole file was built for it, and never asks the CPU what it has.
    Throughout,
    /// The file needs it, but is one of several builds among which a loader chooses.
    Variant,
    /// Run-time dispatch may guard it. Of a large file, only a sample is decoded.
    Guardable,
}

/// A library that the system must supply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutsideLibrary {
    /// As the loader is asked for it.
    pub name: String,
    /// The symbol versions that it must define; of a numbered family, the newest.
    pub versions: Vec<String>,
    /// The files that ask for it.
    pub needed_by: Vec<String>,
}

/// What the files need of NVIDIA's driver and GPUs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CudaNeeds {
    /// The runtimes that are linked as shared libraries.
    pub runtimes: Vec<CudaRuntime>,
    /// The GPUs that the files have code for. NVIDIA's own libraries are left out.
    pub code: Vec<GpuTargets>,
}

/// One release of the CUDA runtime.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CudaRuntime {
    /// Such as `10.2` or `12`. From CUDA 11 on, the library's name gives only the major release.
    pub release: String,
    /// The oldest driver that runs it.
    pub driver: Option<String>,
    /// The files that link it.
    pub linked_by: Vec<String>,
}

/// Files that have code for the same GPUs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuTargets {
    /// As `nvcc` names them: `sm_80` for machine code, and `compute_90` for PTX.
    pub targets: Vec<String>,
    /// The programs and libraries.
    pub files: Vec<String>,
}

/// Whether one system's C and C++ runtimes serve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SystemFit {
    /// Such as `Ubuntu 22.04`.
    pub name: String,
    /// None if its glibc serves, and its libstdc++ is not known.
    pub serves: Option<bool>,
    /// The tags of the floors that it does not reach, or `musl`.
    pub lacks: Vec<String>,
}
