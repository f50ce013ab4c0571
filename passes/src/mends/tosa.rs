//! Where upstream's conversions of TOSA to `linalg` depart from TOSA's specification.

use melior::ir::TypeLike;

use super::{Pass, Setting};
use crate::analysis::newcomers::{mark_existing, take_new};
use crate::build::{Builder, FloatTest};
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::matches;
use crate::{Kind, Result, bail};

const TYPES_WITH_INFINITY: &[&str] = &["f8E5M2", "bf16", "f16", "f32", "f64"];

/// The operations that upstream lowers as if unsigned operands were signed, or not at all. A `*` ends a prefix.
const ONLY_SIGNED: &[&str] = &[
    "tosa.abs",
    "tosa.argmax",
    "tosa.arithmetic_right_shift",
    "tosa.avg_pool2d",
    "tosa.conv*",
    "tosa.depthwise_conv2d",
    "tosa.equal",
    "tosa.greater*",
    "tosa.matmul",
    "tosa.maximum",
    "tosa.minimum",
    "tosa.mul",
    "tosa.negate",
    "tosa.reduce_max",
    "tosa.reduce_min",
    "tosa.resize",
    "tosa.table",
    "tosa.transpose_conv2d",
];

/// Upstream starts a maximum or a minimum, and pads its pool, with the largest finite number, which an infinity among
/// the operands should replace and does not.
pub(super) fn start_from_infinity(ir: &mut Ir<'_>, _: Setting, pass: Pass<'_>) -> Result<()> {
    mark_existing(ir, "arith.constant");
    pass(ir)?;
    for constant in take_new(ir, "arith.constant") {
        let ty = constant.results()[0].ty();
        // The other starts are 0, 1 and NaN.
        let extreme = constant.attribute("value").and_then(AttributeExt::as_float).filter(|start| start.abs() > 1.0);
        let Some((extreme, reduction)) = extreme.zip(reduction_started_by(constant)) else { continue };
        if is_pool_that_ignores_nans(reduction) {
            constant.set("value", ir.attributes().float(ty, f64::NAN));
            for maximum in reduction.find("arith.maximumf") {
                let operands = maximum.operands();
                ir.replace(maximum, &[Builder::before(ir, maximum).binary("arith.maxnumf", operands[0], operands[1])]);
            }
        } else if let Some(comparison) = comparison_that_ignores_nans(reduction) {
            constant.set("value", ir.attributes().float(ty, f64::NAN));
            let [new, best] = comparison.operands()[..] else { continue };
            let build = Builder::before(ir, comparison);
            let is_first_number = build.and(
                build.compare_floats(FloatTest::Unordered, best, best),
                build.compare_floats(FloatTest::Equal, new, new),
            );
            let is_greater = build.compare_floats(FloatTest::Greater, new, best);
            ir.replace(comparison, &[build.binary("arith.ori", is_greater, is_first_number)]);
        } else if TYPES_WITH_INFINITY.contains(&ty.to_text().as_str()) {
            constant.set("value", ir.attributes().float(ty, f64::INFINITY.copysign(extreme)));
        }
    }
    Ok(())
}

/// The operation that takes the tensor which `constant` fills or pads.
fn reduction_started_by(constant: Op<'_>) -> Option<Op<'_>> {
    let [user] = constant.results()[0].users()[..] else { return None };
    let maker = match user.name() {
        "linalg.fill" => user,
        "tensor.yield" => user.parent()?,
        _ => return None,
    };
    maker.results().first()?.users().pop()
}

/// Such a pool gives a NaN if its window has nothing else. The only other `linalg.generic` that starts from an extreme
/// is `argmax`, which has two results.
fn is_pool_that_ignores_nans(reduction: Op<'_>) -> bool {
    reduction.name() == "linalg.generic" && reduction.results().len() == 1
}

/// That of an `argmax` in which any number, even the least, must win over a NaN before it.
fn comparison_that_ignores_nans(reduction: Op<'_>) -> Option<Op<'_>> {
    let predicate = |op: &Op<'_>| op.attribute("predicate").and_then(AttributeExt::as_integer);
    reduction.find("arith.cmpf").into_iter().find(|op| predicate(op) == Some(FloatTest::Greater as i64))
}

/// A resize of integers with a negative offset rounds its positions toward zero, and so extrapolates at its edge.
pub(super) fn round_positions_down(ir: &mut Ir<'_>, _: Setting, pass: Pass<'_>) -> Result<()> {
    if ir.root().find("tosa.resize").is_empty() {
        return pass(ir);
    }
    mark_existing(ir, "arith.divsi");
    pass(ir)?;
    for division in take_new(ir, "arith.divsi") {
        let [position, scale] = division.operands()[..] else { continue };
        let sum = position.definition().filter(|op| op.name() == "arith.addi");
        if sum.and_then(|sum| sum.operands()[1].constant()).is_some_and(|offset| offset < 0) {
            ir.replace(division, &[Builder::before(ir, division).binary("arith.floordivsi", position, scale)]);
        }
    }
    Ok(())
}

/// The specification has no unsigned types, but front ends use them. Upstream takes them for signed ones. Casts and
/// clamps are mended, and other arithmetic that depends on the sign is refused.
pub(super) fn keep_unsigned(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    let mut operations = ir.root().walk();
    operations.retain(|op| op.dialect() == "tosa");
    for op in &operations {
        let has_unsigned_input = op.operands().first().is_some_and(|input| input.ty().element().is_unsigned());
        if has_unsigned_input && ONLY_SIGNED.iter().any(|pattern| matches(pattern, op.name())) {
            let error =
                op.error(Kind::Unsupported, format!("TOSA does not define `{}` on unsigned integers", op.name()));
            bail!(error.help("widen the operands to `i32` with `tosa.cast` first"));
        }
    }
    for op in operations.into_iter().filter(|op| matches!(op.name(), "tosa.cast" | "tosa.clamp")) {
        let input = op.operands()[0];
        let result = op.results()[0].ty();
        let (from, to) = (input.ty().element(), result.element());
        let build = Builder::before(ir, op);
        let mended = match op.name() {
            "tosa.cast" if from.is_unsigned() && to.is_integer() && to.bit_width() > from.bit_width() => {
                let wide = build.types().integer(to.bit_width().unwrap_or(64));
                build.cast("arith.extui", signless(build, input), result.with_element(wide))
            }
            "tosa.cast" if from.is_float() && to.is_unsigned() => {
                let long = build.cast("tosa.cast", input, result.with_element(build.types().integer(64)));
                clamp_and_narrow(build, op, long, [0, -1])?
            }
            "tosa.clamp" if from.is_unsigned() => {
                let long = result.with_element(build.types().integer(64));
                let bound = |name| op.attribute(name).and_then(AttributeExt::as_integer).unwrap_or_default();
                let extended = build.cast("arith.extui", signless(build, input), long);
                clamp_and_narrow(build, op, extended, [bound("min_val"), bound("max_val")])?
            }
            _ => continue,
        };
        ir.replace(op, &[build.relabel(mended, result)]);
    }
    Ok(())
}

fn signless<'a>(build: Builder<'a>, tensor: Value<'a>) -> Value<'a> {
    let bits = tensor.ty().element().bit_width().unwrap_or(64);
    build.relabel(tensor, tensor.ty().with_element(build.types().integer(bits)))
}

/// Gives `long`, which is a tensor of `i64`, the width of `op`'s result. Only so many bits of the `bounds` count.
fn clamp_and_narrow<'a>(build: Builder<'a>, op: Op<'a>, long: Value<'a>, bounds: [i64; 2]) -> Result<Value<'a>> {
    let Some(bits) = op.results()[0].ty().element().bit_width().filter(|&bits| bits < 64) else {
        let message = format!("`{}` cannot give unsigned integers of 64 bits or more", op.name());
        bail!(op.error(Kind::Unsupported, message).help("use `i64`"));
    };
    let [least, greatest] = bounds.map(|bound| build.attributes().i64(bound & (i64::MAX >> (63 - bits))));
    let clamped = build.value("tosa.clamp", &[long], long.ty(), &[("min_val", least), ("max_val", greatest)]);
    Ok(build.cast("tosa.cast", clamped, long.ty().with_element(build.types().integer(bits))))
}
