//! Exports the runtime's `mgpu*` functions. It is a crate of its own because cargo cannot build one that is also a
//! shared library both for a build script and for its program.

pub use gpu_opt_runtime::mgpu::*;
