//! Refuses what no real program needs, and MLIR or LLVM would never finish.

use gpu_opt_passes::mlir::{Ir, Op, TypeExt, ValueExt};
use gpu_opt_passes::{Kind, Result, bail};
use melior::ir::TypeLike;

use crate::source::MAX_NESTING;

/// A few aliases can stand for a type of any size, and MLIR visits every part of it.
const MOST_PARTS: usize = 20_000;
/// A vector is unrolled, and the back ends' time grows faster than the code.
const MOST_ELEMENTS: u64 = 4096;

pub(super) fn check_aliases(ir: &Ir<'_>) -> Result<()> {
    // One level of brackets can be several levels of types and attributes.
    let depth = 4 * MAX_NESTING as u32;
    if let Some(op) = ir.find_oversized(MOST_PARTS, depth) {
        let error = op.error(Kind::Input, "with its aliases written out, a type or attribute here is past the limit");
        bail!(error.note(format!("it may have {MOST_PARTS} compound parts, nested at most {depth} deep")));
    }
    Ok(())
}

/// `operations` are about to be lowered. A constant is let through, since it may be only a table to pick from.
pub(super) fn check_vectors(operations: &[Op<'_>]) -> Result<()> {
    for op in operations.iter().filter(|op| !matches!(op.name(), "arith.constant" | "llvm.mlir.constant")) {
        let types = op.results().into_iter().chain(op.arguments()).map(ValueExt::ty);
        for vector in types.filter(|ty| ty.is_vector()) {
            let elements = vector.vector_shape().into_iter().fold(1, u64::saturating_mul);
            if elements > MOST_ELEMENTS {
                let message = format!("{} has more than the limit of {MOST_ELEMENTS} elements", vector.to_text());
                bail!(op.error(Kind::Input, message).help("work on smaller vectors in a loop"));
            }
        }
    }
    Ok(())
}
