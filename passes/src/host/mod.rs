//! Passes over the host's side of a program.

pub mod constants;
mod contexts;
mod copies;
mod device_copies;
pub mod functions;
mod imports;
mod launch;
mod launch_bounds;
mod modules;
mod outlining;
mod signatures;
mod streams;

pub use contexts::{Hooks, name_context};
pub(crate) use copies::expand_copies;
pub(crate) use device_copies::copy_by_device;
pub(crate) use imports::import_symbols;
pub(crate) use launch_bounds::infer_launch_bounds;
pub(crate) use modules::flatten_modules;
pub(crate) use outlining::prepare_launches;
pub(crate) use signatures::fit_launch_arguments;
pub use signatures::{Convention, check_index_widths, check_launches};
pub(crate) use streams::sequence_async;

/// The operations besides the LLVM dialect's that may remain in host code that translates to LLVM IR.
pub const TRANSLATABLE: &[&str] = &["builtin.module", "gpu.binary", "gpu.launch_func", "omp.*"];
