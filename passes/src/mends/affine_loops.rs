//! Upstream's optimizers of `affine` loops, which only a user names.

use melior::ir::TypeLike;

use super::{Pass, Setting};
use crate::analysis::newcomers::{mark_existing, take_new};
use crate::build::Builder;
use crate::mlir::{AffineExpr, AttributeExt, Ir, Op, TypeExt, Value, ValueExt};
use crate::{Kind, Result, bail};

/// On a call, the number of accesses that its nest of loops had before the pass.
const ACCESSES_AROUND: &str = "gpu_opt.accesses_around";

/// Fusion does not see what a call does to a buffer, and so moves other loops' accesses in beside it.
pub(super) fn refuse_fusion_around_calls(ir: &mut Ir<'_>, _: Setting, pass: Pass<'_>) -> Result<()> {
    for call in ir.root().find("func.call") {
        if let Some(count) = accesses_around(call) {
            call.set(ACCESSES_AROUND, ir.attributes().i64(count));
        }
    }
    pass(ir)?;
    for call in ir.root().find("func.call") {
        let before = call.remove(ACCESSES_AROUND).and_then(AttributeExt::as_integer);
        if accesses_around(call) > before {
            let message = "`affine-loop-fusion` would move accesses to a buffer across this call, which also takes it";
            bail!(call.error(Kind::Unsupported, message).help("run `--inline` first"));
        }
    }
    Ok(())
}

/// How many loads and stores in the outermost loop around `call` are of the buffers that it takes.
fn accesses_around(call: Op<'_>) -> Option<i64> {
    let nest = call.ancestors().filter(|op| op.name() == "affine.for").last()?;
    let buffers = call.operands().into_iter().filter(|operand| operand.ty().is_mem_ref());
    let accesses = buffers.flat_map(ValueExt::users).filter(|user| user.dialect() == "affine" && user.is_within(nest));
    Some(accesses.count() as i64)
}

/// The vectorizer writes whole vectors up to the end of the buffer, even where the loop ends sooner.
pub(super) fn mask_last_vectors(ir: &mut Ir<'_>, setting: Setting, pass: Pass<'_>) -> Result<()> {
    mark_existing(ir, "vector.transfer_write");
    pass(ir)?;
    for write in take_new(ir, "vector.transfer_write") {
        let dimensions = vectorized_dimensions(write);
        if dimensions.iter().any(|dimension| dimension.may_overrun(setting)) {
            let build = Builder::before(ir, write);
            let shape = Vec::from_iter(dimensions.iter().map(|dimension| dimension.lanes));
            let counts = Vec::from_iter(dimensions.iter().map(|dimension| dimension.iterations_left(build)));
            let flags = build.types().vector(&shape, build.types().integer(1));
            let mut operands = write.operands();
            let index_count = operands.len() as i32 - 2;
            operands.push(build.value("vector.create_mask", &counts, flags, &[]));
            write.set_operands(&operands);
            write.set("operandSegmentSizes", ir.attributes().i32s(&[1, 1, index_count, 1]));
        }
    }
    Ok(())
}

/// A dimension of a buffer along which a vector is written.
struct Dimension<'a> {
    lanes: u64,
    size: Option<u64>,
    index: Value<'a>,
    /// The loop that steps along it by whole vectors.
    stepping: Option<Op<'a>>,
}

/// In the buffer's order, which is also the mask's.
fn vectorized_dimensions(write: Op<'_>) -> Vec<Dimension<'_>> {
    let operands = write.operands();
    let map = write.attribute("permutation_map").and_then(AttributeExt::as_affine_map).unwrap_or_default();
    let vector_shape = operands[0].ty().vector_shape();
    let mut dimensions = Vec::new();
    for (number, size) in operands[1].ty().shape().unwrap_or_default().into_iter().enumerate() {
        let is_own = |result: &AffineExpr| matches!(result, AffineExpr::Operand(own) if *own == number);
        if let Some(position) = map.iter().position(is_own) {
            let lanes = vector_shape[position];
            let index = operands[2 + number];
            dimensions.push(Dimension { lanes, size, index, stepping: loop_behind(index, lanes) });
        }
    }
    dimensions
}

/// The loop whose step is a multiple of `lanes`, and from whose variable `index` is computed.
fn loop_behind(index: Value<'_>, lanes: u64) -> Option<Op<'_>> {
    match index.definition() {
        Some(apply) if apply.name() == "affine.apply" => {
            apply.operands().into_iter().find_map(|operand| loop_behind(operand, lanes))
        }
        Some(_) => None,
        None => index.owner().filter(|op| op.name() == "affine.for" && step_of(*op) % lanes as i64 == 0),
    }
}

fn step_of(affine_for: Op<'_>) -> i64 {
    affine_for.attribute("step").and_then(AttributeExt::as_integer).unwrap_or(1)
}

fn constant_bound(affine_for: Op<'_>, name: &str) -> Option<i64> {
    match affine_for.attribute(name)?.as_affine_map()?[..] {
        [AffineExpr::Constant(bound)] => Some(bound),
        _ => None,
    }
}

impl<'a> Dimension<'a> {
    /// In IR that is only to be printed, a dynamic bound is taken for the buffer's size.
    fn may_overrun(&self, setting: Setting) -> bool {
        let Some(stepping) = self.stepping else { return false };
        let bounds = constant_bound(stepping, "lowerBoundMap").zip(constant_bound(stepping, "upperBoundMap"));
        let Some((start, end)) = bounds else { return setting.index_bits.is_some() };
        let ends_with_buffer = self.index == stepping.arguments()[0] && self.size == u64::try_from(end).ok();
        end.wrapping_sub(start) % step_of(stepping) != 0 && !ends_with_buffer
    }

    fn iterations_left(&self, build: Builder<'a>) -> Value<'a> {
        let Some((stepping, map)) = self.stepping.and_then(|op| Some((op, op.attribute("upperBoundMap")?))) else {
            return build.index(self.lanes as i64);
        };
        let end = build.value("affine.min", &stepping.operand_groups()[1], build.types().index(), &[("map", map)]);
        build.subtract(end, stepping.arguments()[0])
    }
}
