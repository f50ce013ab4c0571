//! Complex sines and cosines. Upstream takes `sinh(y)` as a difference of two exponentials, which loses all of a small
//! `y`, and it overflows where the result does not.

use super::Setting;
use crate::Result;
use crate::build::{Builder, FloatTest};
use crate::mlir::{Ir, TypeExt, Value, ValueExt};

/// From here on `cosh(y)` and `sinh(y)` are `exp(y) / 2`, even in f64.
const LARGE: f64 = 20.0;

pub(super) fn expand_sines(ir: &mut Ir<'_>, _: Setting) -> Result<()> {
    for op in ir.root().walk().into_iter().filter(|op| matches!(op.name(), "complex.sin" | "complex.cos")) {
        let build = Builder::before(ir, op);
        let angle = op.operands()[0];
        let Some(part) = angle.ty().complex_part() else { continue };
        let working = if part.bit_width() < Some(32) { ir.types().f32() } else { part };
        let widened = |name| build.cast("arith.extf", build.value(name, &[angle], part, &[]), working);
        let x = widened("complex.re");
        let y = widened("complex.im");
        let sin = build.unary("math.sin", x);
        let cos = build.unary("math.cos", x);
        let (real_factor, imaginary_factor) =
            if op.name() == "complex.sin" { (sin, cos) } else { (cos, build.unary("arith.negf", sin)) };
        let real = scale(build, real_factor, build.unary("math.cosh", y), y);
        let imaginary = scale(build, imaginary_factor, build.unary("math.sinh", y), y);
        let parts = [real, imaginary].map(|value| build.cast("arith.truncf", value, part));
        ir.replace(op, &[build.value("complex.create", &parts, angle.ty(), &[])]);
    }
    Ok(())
}

/// `factor * hyperbolic`, where that is `cosh(y)` or `sinh(y)` and may have overflowed.
fn scale<'a>(build: Builder<'a>, factor: Value<'a>, hyperbolic: Value<'a>, y: Value<'a>) -> Value<'a> {
    let number = |value| build.float(y.ty(), value);
    let product = |left, right| build.binary("arith.mulf", left, right);
    let size = build.unary("math.absf", y);
    let root = build.unary("math.exp", product(size, number(0.5)));
    let halved = product(factor, build.binary("math.copysign", number(0.5), hyperbolic));
    let large = product(product(halved, root), root);
    let is_large = build.compare_floats(FloatTest::Greater, size, number(LARGE));
    let scaled = build.select(is_large, large, product(factor, hyperbolic));
    // A zero stays one, even beside an infinity.
    build.select(build.compare_floats(FloatTest::Equal, factor, number(0.0)), halved, scaled)
}
