//! The table of workarounds for the faults of LLVM and MLIR, and those of LLVM's that are written in Rust. The C++ ones
//! are in `shim/mends/`, and MLIR's are in `passes/src/mends/` and `passes/shim/mends/`.
//!
//! A workaround asks [`Switches`](gpu_opt_passes::switches::Switches) whether it is on, by its name in the table.

pub(crate) mod bfloat_extremes;
pub(crate) mod conversions;
pub(crate) mod division;
pub(crate) mod dynamic_stack;
pub(crate) mod integer_selection;
pub(crate) mod kernel_names;
pub(crate) mod last_traps;
pub(crate) mod moved_loads;
pub(crate) mod narrowing;
pub(crate) mod odd_products;
pub(crate) mod odd_vectors;
pub(crate) mod printed_variables;
pub(crate) mod sunk_products;
mod table;
pub(crate) mod three_input_logic;
pub(crate) mod tile_alignments;
pub(crate) mod workgroup_arrays;

pub use self::table::{MENDS, Mend};
