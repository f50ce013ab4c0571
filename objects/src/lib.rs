//! Reads AMD and NVIDIA code objects and their kernel tables.
//!
//! Needs no LLVM, no driver and no file system. Every input may be malformed: readers return an [`Error`] that
//! names the structure and its offset, and report an absent field as `None`.

#![forbid(unsafe_code)]

pub mod amd;
mod bytes;
mod code_object;
mod elf;
mod error;
mod kernel;
pub mod nvidia;

pub use code_object::{CodeObject, Format};
pub use error::Error;
pub use kernel::{Argument, Kernel};
