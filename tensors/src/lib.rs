//! Compiles functions on tensors to `gpu.module`s and host functions, which the rest of `gpu-opt` then compiles as it
//! would a user's. Knows no vendor.
//!
//! ```text
//! import → graph → fuse → emit (a schedule for each kernel) → host (memory and launches)
//! ```
//!
//! This crate is a part of `gpu-opt`, which pins its exact version. Use what `gpu-opt` re-exports: the hidden items
//! here can change in any release.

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
mod ty;

use gpu_opt_passes::Result;
use gpu_opt_passes::host::functions::INDEX_BITS;
use gpu_opt_passes::mlir::Ir;
use gpu_opt_passes::runner::lowering::Lowering;

#[doc(hidden)]
pub use self::converters::converter_for;
pub use self::plan::{Plan, PlannedLaunch};

/// Upstream's conversion of TOSA, without its check of a profile.
const FROM_TOSA: &str = "func.func(tosa-optional-decompositions,tosa-infer-shapes,tosa-make-broadcastable,\
                         tosa-to-linalg-named,tosa-to-scf,tosa-to-linalg,tosa-to-arith{include-apply-rescale},tosa-to-tensor),cse";

/// Replaces each function on tensors in `ir`, and says what it has become. `chosen` gets upstream's passes that ran.
#[doc(hidden)]
pub fn lower(ir: &mut Ir<'_>, chosen: &mut Vec<String>) -> Result<Vec<Plan>> {
    if module::functions_on_tensors(ir.root()).is_empty() {
        return Ok(Vec::new());
    }
    let preparation = Lowering::new().when(&["tosa.*"], FROM_TOSA).when(&["linalg.*"], "linalg-generalize-named-ops");
    preparation.run(ir, INDEX_BITS, chosen)?;
    let plans = module::replace_functions(ir)?;
    ir.verify()?;
    Ok(plans)
}
