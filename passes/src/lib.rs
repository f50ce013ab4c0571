//! The MLIR-to-MLIR passes of `gpu-opt`, the order in which they and upstream's run, and the MLIR bindings that
//! they are written against. Knows nothing of LLVM IR, toolkits or objects.
//!
//! This crate is a part of `gpu-opt`, which pins its exact version. Use what `gpu-opt` re-exports: the hidden
//! items here can change in any release.

mod aliases;
mod amd;
mod atomics;
mod build;
mod combining;
#[doc(hidden)]
pub mod device;
mod diagnostic;
#[doc(hidden)]
pub mod groups;
#[doc(hidden)]
pub mod host;
mod leftovers;
mod loops;
#[doc(hidden)]
pub mod lowering;
mod math;
mod memory_spaces;
#[doc(hidden)]
pub mod mends;
#[doc(hidden)]
pub mod mlir;
mod narrow_floats;
mod nvidia;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod recipes;
#[doc(hidden)]
pub mod registry;
mod scalars;
mod stack_scopes;
mod strides;
#[doc(hidden)]
pub mod switches;
mod symbols;
#[doc(hidden)]
pub mod units;
mod vectors;

pub use diagnostic::{Cause, Diagnostic, Error, Kind, Location, Note, Result, Severity};
