//! The MLIR-to-MLIR passes of `gpu-opt`, the order in which they and upstream's run, and the MLIR bindings that
//! they are written against. Knows nothing of LLVM IR, toolkits or objects.
//!
//! This crate is a part of `gpu-opt`, which pins its exact version. Use what `gpu-opt` re-exports: the hidden
//! items here can change in any release.

// The passes, by what they lower.
mod amd;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod host;
mod loops;
#[doc(hidden)]
pub mod mends;
mod nvidia;
mod scalars;
mod vectors;

// What runs them.
#[doc(hidden)]
pub mod runner;

// What they are written with.
#[doc(hidden)]
pub mod analysis;
mod build;
mod diagnostic;
#[doc(hidden)]
pub mod mlir;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod switches;

pub use diagnostic::{Cause, Diagnostic, Error, Kind, Location, Note, Result, Severity};
