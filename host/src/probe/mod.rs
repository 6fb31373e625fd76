//! Reads this machine's state. Probes only read, run side by side, and cannot hold each other up.

mod amd;
mod ascend;
pub mod cgroup;
mod cuda;
mod fabric;
pub mod gather;
pub mod gpu;
pub mod kernel;
pub mod loader;
pub mod loading;
pub mod logs;
pub mod machine;
mod mentions;
mod owner;
pub mod packages;
mod pci;
pub mod python;
pub mod read;
mod recent;
pub mod starting;
mod system;
mod trap;
