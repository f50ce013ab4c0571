//! Refuses what no real program needs, and MLIR or LLVM would never finish.

use std::collections::HashMap;

use gpu_opt_passes::mlir::{AffineExpr, AttributeExt, Ir, Op, Type, TypeExt, ValueExt};
use gpu_opt_passes::{Kind, Result, bail};
use melior::ir::TypeLike;

use crate::source::MAX_NESTING;

/// A few aliases can stand for a type of any size, and MLIR visits every part of it.
const MOST_PARTS: usize = 20_000;
/// A vector is unrolled, and the back ends' time grows faster than the code.
const MOST_ELEMENTS: u64 = 4096;
/// The back ends count a node's operands in 16 bits.
const MOST_TABLE_ELEMENTS: u64 = 16_384;
/// The same for operations that take many instructions for each element.
const MOST_MATH_ELEMENTS: u64 = 1024;
const MOST_PRODUCTS: u64 = 8192;
const MOST_FACTOR_BITS: u64 = 1024;
const ONE_INSTRUCTION: [&str; 4] = ["math.fma", "math.absf", "math.absi", "math.copysign"];

pub(super) fn check_aliases(ir: &Ir<'_>) -> Result<()> {
    // One level of brackets can be several levels of types and attributes.
    let depth = 4 * MAX_NESTING as u32;
    if let Some(op) = ir.find_oversized(MOST_PARTS, depth) {
        let error = op.error(Kind::Input, "with its aliases written out, a type or attribute here is past the limit");
        bail!(error.note(format!("it may have {MOST_PARTS} compound parts, nested at most {depth} deep")));
    }
    Ok(())
}

fn elements_of(vector: Type<'_>) -> u64 {
    vector.vector_shape().into_iter().fold(1, u64::saturating_mul)
}

/// `operations` are about to be lowered. A constant may be longer if it is only a table to pick from.
pub(super) fn check_vectors(operations: &[Op<'_>]) -> Result<()> {
    let picks = |user: &Op<'_>| matches!(user.name(), "vector.extract" | "llvm.extractelement");
    for op in operations {
        let is_constant = matches!(op.name(), "arith.constant" | "llvm.mlir.constant");
        for value in op.results().into_iter().chain(op.arguments()).filter(|value| value.ty().is_vector()) {
            let elements = elements_of(value.ty());
            let is_a_table = is_constant && elements > MOST_ELEMENTS && value.users().iter().all(picks);
            let limit = if is_a_table { MOST_TABLE_ELEMENTS } else { MOST_ELEMENTS };
            if elements > limit {
                let message = format!("{} has more than the limit of {limit} elements", value.ty().to_text());
                let help = if is_a_table { "put it in a `memref.global`" } else { "work on smaller vectors in a loop" };
                bail!(op.error(Kind::Input, message).help(help));
            }
        }
    }
    Ok(())
}

/// The multiplications in a `vector.contract`.
fn products_in(contraction: Op<'_>) -> u64 {
    let maps = contraction.attribute("indexing_maps").and_then(AttributeExt::as_array).unwrap_or_default();
    let mut sizes = HashMap::new();
    for (map, factor) in maps.into_iter().zip(contraction.operands()).take(2) {
        for (formula, size) in map.as_affine_map().into_iter().flatten().zip(factor.ty().vector_shape()) {
            if let AffineExpr::Operand(dimension) = formula {
                sizes.insert(dimension, size);
            }
        }
    }
    sizes.into_values().fold(1, u64::saturating_mul)
}

/// Refuses an operation that one GPU thread would need thousands of registers for.
pub(super) fn check_work(operations: &[Op<'_>]) -> Result<()> {
    for op in operations {
        let Some(ty) = op.results().first().map(|result| result.ty()) else { continue };
        let is_a_product = op.name().starts_with("arith.mul") || matches!(op.name(), "llvm.mul" | "math.ipowi");
        let (amount, limit, unit) = match op.name() {
            "vector.contract" => (products_in(*op), MOST_PRODUCTS, "multiplications"),
            _ if is_a_product && ty.element().is_integer() => {
                (ty.element().bit_width().unwrap_or(0).into(), MOST_FACTOR_BITS, "bits")
            }
            name if op.dialect() == "math" && ty.is_vector() && !ONE_INSTRUCTION.contains(&name) => {
                (elements_of(ty), MOST_MATH_ELEMENTS, "elements")
            }
            _ => continue,
        };
        if amount > limit {
            let message = format!("this `{}` has {amount} {unit}, more than the limit of {limit}", op.name());
            bail!(op.error(Kind::Input, message).help("work on smaller parts in a loop"));
        }
    }
    Ok(())
}
