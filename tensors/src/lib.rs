//! Compiles functions on tensors to `gpu.module`s and host functions, which the rest of `gpu-opt` then compiles as it
//! would a user's. Knows no vendor, only the facts in a [`Chip`].
//!
//! ```text
//! import → graph → fuse → emit (a schedule, or tiles, for each kernel) → host (memory and launches)
//! ```
//!
//! This crate is a part of `gpu-opt`, which pins its exact version. Use what `gpu-opt` re-exports: the hidden items
//! here can change in any release.

mod chip;
mod combiner;
mod converters;
mod emit;
mod expr;
mod fuse;
mod graph;
mod host;
mod import;
mod kernel;
mod module;
mod plan;
mod requests;
mod tiling;
mod ty;

use gpu_opt_passes::Result;
use gpu_opt_passes::host::functions::INDEX_BITS;
use gpu_opt_passes::mlir::Ir;
use gpu_opt_passes::runner::lowering::Lowering;

#[doc(hidden)]
pub use self::chip::{Chip, Family, Instruction};
#[doc(hidden)]
pub use self::converters::converter_for;
pub use self::plan::{Plan, PlannedLaunch};

/// Upstream's conversion of TOSA, without its check of a profile.
const FROM_TOSA: &str = "tosa-optional-decompositions,tosa-infer-shapes,tosa-make-broadcastable,\
                         func.func(tosa-to-linalg-named),func.func(tosa-to-scf),func.func(tosa-to-linalg),\
                         tosa-to-arith{include-apply-rescale},tosa-to-tensor,cse";

/// Whether [`lower`] has anything to do in `ir`.
#[doc(hidden)]
pub fn is_needed(ir: &Ir<'_>) -> bool {
    !module::functions_on_tensors(ir.root()).is_empty() || requests::asks_for_products(ir.root())
}

/// Replaces each function on tensors in `ir` with code for all of `chips`, and says what it has become. `chosen` gets
/// upstream's passes that ran.
#[doc(hidden)]
pub fn lower(ir: &mut Ir<'_>, chips: &[Chip], chosen: &mut Vec<String>) -> Result<Vec<Plan>> {
    requests::move_into_bodies(ir);
    let preparation = Lowering::new().when(&["tosa.*"], FROM_TOSA).when(&["linalg.*"], "linalg-generalize-named-ops");
    preparation.run(ir, INDEX_BITS, chosen)?;
    let plans = module::replace_functions(ir, chips)?;
    ir.verify()?;
    Ok(plans)
}
