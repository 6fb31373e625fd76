//! `whyfail hang` on real hangs, and on programs that only look like them.

#![cfg(target_os = "linux")]

mod conduct;
mod files;
mod job;
mod locks;
mod python;
mod silence;
