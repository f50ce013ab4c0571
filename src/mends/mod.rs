//! The table of workarounds for the faults of LLVM and MLIR, and those of LLVM's that are written in Rust. The C++ ones
//! are in `shim/mends/`, and MLIR's are in `passes/src/mends/` and `passes/shim/mends/`.
//!
//! A workaround asks [`Switches`](gpu_opt_passes::switches::Switches) whether it is on, by its name in the table.

pub(crate) mod narrowing;
mod table;
pub(crate) mod three_input_logic;

pub use self::table::{MENDS, Mend};
