//! `math.powf`, which upstream expands to `exp(y * log(x))`. That is a NaN for a negative base, for 0 to the power of 0,
//! and for 1 to an infinite power.

use crate::build::{Builder, FloatTest};
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, Value, ValueExt};

/// The constant exponents that upstream expands without a logarithm.
const SIMPLE_EXPONENTS: [f64; 8] = [0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0];

/// Takes the power of the base's magnitude, and settles the other cases around it.
pub(super) fn allow_any_base<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    let [base, exponent] = op.operands()[..] else { return };
    let is_simple = float_constant(exponent).is_some_and(|exponent| SIMPLE_EXPONENTS.contains(&exponent));
    if is_simple || float_constant(base).is_some_and(|base| base > 1.0) {
        return;
    }
    // A tensor of dynamic size has no constants, and upstream leaves it alone.
    if base.ty().shape().is_some_and(|sizes| sizes.contains(&None)) {
        return;
    }
    let build = Builder::before(ir, op);
    let number = |value| build.float(base.ty(), value);
    let equals = |left, right| build.compare_floats(FloatTest::Equal, left, right);
    let is_whole = |value| equals(build.unary("math.floor", value), value);

    let size = build.unary("math.absf", base);
    let is_one = build.binary("arith.ori", equals(size, number(1.0)), equals(exponent, number(0.0)));
    let magnitude = build.select(is_one, number(1.0), build.binary("math.powf", size, exponent));

    let is_even = is_whole(build.binary("arith.mulf", exponent, number(0.5)));
    let of_whole = build.select(is_even, magnitude, build.binary("math.copysign", magnitude, base));
    let has_no_roots = build.and(
        build.compare_floats(FloatTest::Less, base, number(0.0)),
        build.compare_floats(FloatTest::Less, size, number(f64::INFINITY)),
    );
    let of_fraction = build.select(has_no_roots, number(f64::NAN), magnitude);
    ir.replace(op, &[build.select(is_whole(exponent), of_whole, of_fraction)]);
}

fn float_constant(value: Value<'_>) -> Option<f64> {
    let constant = value.definition().filter(|op| op.name() == "arith.constant")?.attribute("value")?;
    constant.as_splat().unwrap_or(constant).as_float()
}
