//! Reduces vector operations to the 1-D ones that convert to LLVM.

use melior::ir::TypeLike;

use crate::Result;
use crate::math::with_element;
use crate::mlir::{Code, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;

const DIALECTS: &[&str] = &["arith", "memref", "scf", "ub", "vector"];

/// Sets that take a `vector.mask` apart, and so must see it before its contents are rewritten.
const MASKED: &[&str] = &["masked-region", "multi-reduction", "permutation-map", "scan"];

const UNROLLING: &[&str] = &[
    "bitcast",
    "broadcast",
    "contract",
    "elements",
    "fma",
    "gather",
    "interleave",
    "mask",
    "mask-comparisons",
    "shape-cast",
    "shuffle",
    "step",
    "strided-slice",
    "transfer",
    "transpose",
];

/// Transfers of more than one dimension remain, for `convert-vector-to-scf`.
pub(crate) fn lower(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk() {
        if matches!(op.name(), "vector.load" | "vector.store" | "vector.maskedload" | "vector.maskedstore") {
            access_to_transfer(ir, op)?;
        } else if op.name() == "vector.contract" {
            widen_factors(ir, op)?;
        }
    }
    ir.apply_patterns(DIALECTS, MASKED)?;
    ir.apply_patterns(DIALECTS, UNROLLING)
}

/// Rewrites a load or store of several dimensions, which nothing upstream lowers, as the equivalent transfer.
fn access_to_transfer<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let mut operands = op.operands();
    let is_masked = op.name().starts_with("vector.masked");
    // The stored value, or a masked load's pass-through.
    let value = if is_masked { operands.pop() } else { (op.name() == "vector.store").then(|| operands.remove(0)) };
    let mask = operands.pop_if(|_| is_masked);
    let (Some(vector), Some((memref, indices))) =
        (value.or(op.results().pop()).map(ValueExt::ty), operands.split_first())
    else {
        return Ok(());
    };
    let rank = vector.shape().map_or(0, |shape| shape.len());
    if rank < 2 || memref.ty().element().is_vector() {
        return Ok(());
    }
    let mut code = Code::default();
    let indices: Vec<_> = indices.iter().map(|index| code.input(*index)).collect();
    let place = format!("{}[{}]", code.input(*memref), indices.join(", "));
    let (value, mask_type, mask) =
        (value.map(|it| code.input(it)), mask.map(|it| it.ty().to_text()), mask.map(|it| code.input(it)));
    let tail = format!(
        "{} {{in_bounds = [{}]}}",
        mask.as_ref().map_or(String::new(), |mask| format!(", {mask}")),
        vec!["true"; rank].join(", ")
    );
    let (memref, element, vector) = (memref.ty().to_text(), vector.element().to_text(), vector.to_text());
    if let Some(value) = value.as_ref().filter(|_| op.results().is_empty()) {
        code.line(format!("vector.transfer_write {value}, {place}{tail} : {vector}, {memref}"));
        return code.replace(ir, op, &[]);
    }
    let padding = code.value(format!("ub.poison : {element}"));
    let mut read = code.value(format!("vector.transfer_read {place}, {padding}{tail} : {memref}, {vector}"));
    if let (Some(mask), Some(mask_type), Some(value)) = (mask, mask_type, value) {
        read = code.value(format!("arith.select {mask}, {read}, {value} : {mask_type}, {vector}"));
    }
    code.replace(ir, op, &[&read])
}

/// A contraction promotes its factors to the type of its sums, but upstream lowers it only if they already have it.
fn widen_factors<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let mut operands = op.operands();
    let sums = operands[2].ty().element();
    let anchor = op.parent().filter(|parent| parent.name() == "vector.mask").unwrap_or(op);
    for factor in operands[..2].iter_mut().filter(|factor| factor.ty().element().bit_width() < sums.bit_width()) {
        let cast = match (factor.ty().element().is_float(), sums.is_float()) {
            (true, _) => "extf",
            (false, true) => "sitofp",
            (false, false) => "extsi",
        };
        let (mut code, wide) = (Code::default(), with_element(factor.ty(), &sums.to_text()));
        let narrow = code.input(*factor);
        let widened = code.value(format!("arith.{cast} {narrow} : {} to {wide}", factor.ty().to_text()));
        *factor = code.insert_before(ir, anchor, &[(&widened, &wide)])?[0];
    }
    op.set_operands(&operands);
    Ok(())
}
