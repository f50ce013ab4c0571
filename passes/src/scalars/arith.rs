//! Scalar operations that upstream's conversions get wrong or lack, in terms of those that they get right.

use melior::ir::TypeLike;

use crate::build::{Builder, FloatTest, IntegerTest};
use crate::mlir::{AttributeExt, Ir, Op, Type, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// The operations that [`expand`] may rewrite.
pub(crate) const EXPANDED: &[&str] = &[
    "arith.addui_extended",
    "arith.mulsi_extended",
    "arith.mului_extended",
    "arith.scaling_truncf",
    "arith.truncf",
    "complex.bitcast",
    "index.ceildivs",
];

// Values of `arith::RoundingMode`.
const TO_NEAREST_EVEN: i64 = 0;
const DOWNWARD: i64 = 1;
const UPWARD: i64 = 2;
const TOWARD_ZERO: i64 = 3;

pub(crate) fn expand(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk().into_iter().filter(|op| EXPANDED.contains(&op.name())) {
        let build = Builder::before(ir, op);
        let operands = op.operands();
        match (op.name(), &operands[..]) {
            (_, [first, ..]) if first.ty().is_tensor() => {}
            ("arith.truncf" | "arith.scaling_truncf", _) if ir.mends("directed-roundings") => {
                honour_rounding_mode(ir, op)?
            }
            ("complex.bitcast", &[value]) => ir.replace(op, &[complex_bitcast(build, value, op.results()[0].ty())]),
            // Upstream negates the dividend, which overflows for the most negative one.
            ("index.ceildivs", &[left, right]) if ir.mends("index-ceilings") => {
                ir.replace(op, &[build.binary("arith.ceildivsi", left, right)])
            }
            // AMD's back end has no pattern for this high half, which is never set.
            ("arith.mulsi_extended" | "arith.mului_extended", &[left, right])
                if left.ty().element().bit_width() == Some(1) && ir.mends("products-of-bits") =>
            {
                ir.replace(op, &[build.and(left, right), build.integer(left.ty(), 0)]);
            }
            (name, &[left, right]) if name.ends_with("_extended") && left.ty().rank() > 1 => {
                ir.replace(op, &extended(build, name, left, right))
            }
            _ => {}
        }
    }
    Ok(())
}

/// Expands only the truncations that have a rounding mode.
pub(crate) fn expand_directed_roundings(ir: &Ir<'_>) -> Result<()> {
    let is_directed = |op: &Op<'_>| {
        let mode = op.attribute("roundingmode").and_then(AttributeExt::as_integer);
        mode.is_some_and(|mode| mode != TO_NEAREST_EVEN) && !op.operands()[0].ty().is_tensor()
    };
    ir.root().find("arith.truncf").into_iter().filter(is_directed).try_for_each(|op| honour_rounding_mode(ir, op))
}

/// The same bits as another type, where either may be complex. The real part is in the low bits.
fn complex_bitcast<'a>(build: Builder<'a>, value: Value<'a>, to: Type<'a>) -> Value<'a> {
    let pair_of = |part| build.types().vector(&[2], part);
    let bits = match value.ty().complex_part() {
        Some(part) => build.vector_of(&["complex.re", "complex.im"].map(|name| build.value(name, &[value], part, &[]))),
        None => build.vector_of(&[value]),
    };
    let Some(part) = to.complex_part() else {
        return build.extract(build.cast("vector.bitcast", bits, build.types().vector(&[1], to)), &[0]);
    };
    let parts = build.cast("vector.bitcast", bits, pair_of(part));
    build.value("complex.create", &[0, 1].map(|position| build.extract(parts, &[position])), to, &[])
}

/// Both results of an extended operation, which upstream lowers only for vectors of one dimension.
fn extended<'a>(build: Builder<'a>, name: &str, left: Value<'a>, right: Value<'a>) -> [Value<'a>; 2] {
    if name == "arith.addui_extended" {
        let sum = build.add(left, right);
        return [sum, build.compare(IntegerTest::UnsignedLess, sum, left)];
    }
    let ty = left.ty();
    let shape = left.ty().vector_shape();
    let flat = [left, right].map(|factor| build.reshape(factor, &[shape.iter().product()]));
    let halves = build.op(name, &flat, &[flat[0].ty(); 2], &[]).results();
    [halves[0], halves[1]].map(|half| build.reshape(half, &ty.vector_shape()))
}

/// LLVM's back ends take a rounding mode as a statement about the hardware's, and so round to nearest regardless.
fn honour_rounding_mode<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let mode = op.remove("roundingmode").and_then(AttributeExt::as_integer).unwrap_or(TO_NEAREST_EVEN);
    if mode == TO_NEAREST_EVEN {
        return Ok(());
    }
    let build = Builder::before(ir, op);
    let exact = op.operands()[0];
    let narrow = op.results()[0].ty();
    let is_ieee = op.name() == "arith.truncf" && narrow.element().fraction_bits().is_some();
    let Some(width) = narrow.element().bit_width().filter(|_| is_ieee) else {
        let message = format!("`{}` to {} can round only to nearest even", op.name(), narrow.element().to_text());
        bail!(op.error(Kind::Unsupported, message).help("leave the rounding mode out"));
    };
    let integers = narrow.with_element(build.types().integer(width));
    let widen = |bits| build.cast("arith.extf", build.cast("arith.bitcast", bits, narrow), exact.ty());
    let magnitude = |value| build.unary("math.absf", value);

    // The result is the value on one side of the exact one or the other, and the bits of those two differ by 1.
    let nearest = build.cast("arith.bitcast", build.cast("arith.truncf", exact, narrow), integers);
    let overshoots = build.compare_floats(FloatTest::Greater, magnitude(widen(nearest)), magnitude(exact));
    let inner = build.subtract(nearest, build.resize_unsigned(overshoots, integers));
    let outer = build.with_constant("arith.addi", inner, 1);
    let bits = match mode {
        TOWARD_ZERO => inner,
        DOWNWARD => build.select(build.compare_floats(FloatTest::Less, exact, widen(inner)), outer, inner),
        UPWARD => build.select(build.compare_floats(FloatTest::Greater, exact, widen(inner)), outer, inner),
        _ => {
            let distance = |bits| magnitude(build.binary("arith.subf", widen(bits), exact));
            build.select(build.compare_floats(FloatTest::Equal, distance(inner), distance(outer)), outer, nearest)
        }
    };
    ir.replace(op, &[build.cast("arith.bitcast", bits, narrow)]);
    Ok(())
}
