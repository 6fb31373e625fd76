//! Wheels, tarballs and Debian packages, read as if each were unpacked into a folder of its own name.

mod container;
mod listing;
mod members;
mod skim;
mod unpacked;

pub use container::Container;
pub use listing::elf_files;
pub use unpacked::Unpacked;
