//! The `math` operations that some conversion lacks, or has only for some types, in terms of those that all have.

use melior::ir::TypeLike;

use crate::Result;
use crate::build::{Builder, FloatTest, IntegerTest};
use crate::mlir::{Ir, Op, Type, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

/// The operations that [`expand`] may rewrite.
pub(crate) const EXPANDED: &[&str] =
    &["math.absi", "math.clampf", "math.ct*", "math.fpowi", "math.ipowi", "math.is*", "math.sincos"];

pub(crate) fn expand(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk().into_iter().filter(|op| op.dialect() == "math") {
        // The conversions have this one, but only for an exponent of `i32`.
        if op.name() != "math.fpowi" || ir.mends("large-powers") {
            expand_one(ir, op);
        }
    }
    Ok(())
}

pub(crate) fn expand_one<'a>(ir: &'a Ir<'_>, op: Op<'a>) {
    if let Some(results) = expansion(Builder::before(ir, op), op) {
        ir.replace(op, &results);
    }
}

fn expansion<'a>(build: Builder<'a>, op: Op<'a>) -> Option<Vec<Value<'a>>> {
    let operands = op.operands();
    let ty = Some(operands.first()?.ty()).filter(|ty| !ty.is_tensor())?;
    let complement = |value| build.with_constant("arith.xori", value, -1);
    let result = match (op.name(), &operands[..]) {
        ("math.absi", &[x]) => build.binary("arith.maxsi", x, build.subtract(build.integer(ty, 0), x)),
        ("math.clampf", &[x, low, high]) => {
            build.binary("arith.maximumf", build.binary("arith.minimumf", x, high), low)
        }
        ("math.ctlz", &[x]) if ty.rank() > 1 => {
            let mut smeared = x;
            for step in 0..ty.element().bit_width()?.next_power_of_two().ilog2() {
                smeared = build.binary("arith.ori", smeared, build.with_constant("arith.shrui", smeared, 1 << step));
            }
            build.unary("math.ctpop", complement(smeared))
        }
        ("math.cttz", &[x]) if ty.is_vector() => {
            build.unary("math.ctpop", build.and(build.with_constant("arith.addi", x, -1), complement(x)))
        }
        ("math.fpowi", &[base, exponent]) => float_power(build, base, exponent),
        ("math.ipowi", &[base, exponent]) => {
            integer_power(build, base, exponent, ty.element().bit_width().filter(|&bits| bits > 1)?)
        }
        ("math.isnan", &[x]) => build.compare_floats(FloatTest::Unordered, x, x),
        ("math.isinf" | "math.isfinite" | "math.isnormal", &[x]) => {
            let smallest = smallest_normal(ty.element())?;
            let magnitude = build.unary("math.absf", x);
            let infinity = build.float(ty, f64::INFINITY);
            let test = |test, bound| build.compare_floats(test, magnitude, bound);
            match op.name() {
                "math.isinf" => test(FloatTest::Equal, infinity),
                "math.isfinite" => test(FloatTest::Less, infinity),
                _ => build.and(test(FloatTest::Less, infinity), test(FloatTest::AtLeast, build.float(ty, smallest))),
            }
        }
        ("math.sincos", &[x]) if ty.is_vector() => {
            return Some(vec![build.unary("math.sin", x), build.unary("math.cos", x)]);
        }
        _ => return None,
    };
    Some(vec![result])
}

fn smallest_normal(float: Type<'_>) -> Option<f64> {
    let exponent_bits = float.bit_width()? - float.fraction_bits()? - 1;
    Some(2_f64.powi(2 - (1 << (exponent_bits - 1))))
}

/// A small constant power is a few multiplications. Any other goes through `powf`, since the vendors' integer powers
/// lose accuracy as the exponent grows, and take only 32 bits of it.
fn float_power<'a>(build: Builder<'a>, base: Value<'a>, exponent: Value<'a>) -> Value<'a> {
    let ty = base.ty();
    let types = build.types();
    let is_narrow = ty.element().bit_width() < Some(32);
    let widened = if is_narrow { build.cast("arith.extf", base, ty.with_element(types.f32())) } else { base };
    let product = |left, right| build.binary("arith.mulf", left, right);
    let power = match exponent.constant().filter(|_| exponent.ty().element().bit_width() > Some(1)) {
        Some(0) => build.float(widened.ty(), 1.0),
        Some(1) => widened,
        Some(2) => product(widened, widened),
        Some(3) => product(product(widened, widened), widened),
        Some(4) => product(product(widened, widened), product(widened, widened)),
        _ => {
            // A large exponent loses its last bit as a float, so the sign is settled separately.
            let real = build.cast("arith.sitofp", exponent, widened.ty());
            let magnitude = build.binary("math.powf", build.unary("math.absf", widened), real);
            let is_odd = build.cast("arith.trunci", exponent, ty.with_element(types.integer(1)));
            build.select(is_odd, build.binary("math.copysign", magnitude, widened), magnitude)
        }
    };
    build.cast("arith.truncf", power, ty)
}

/// Squares and multiplies, bit by bit of the exponent. A negative one gives 0, except for a base of 1 or -1.
fn integer_power<'a>(build: Builder<'a>, base: Value<'a>, exponent: Value<'a>, bits: u32) -> Value<'a> {
    let [zero, one, two] = [0, 1, 2].map(|number| build.integer(base.ty(), number));
    let flags = base.ty().with_element(build.types().integer(1));
    let power = build.count(build.index(0), build.index(bits.into()), &[one, base, exponent], |build, _, carried| {
        let product = carried[0];
        let square = carried[1];
        let rest = carried[2];
        let factor = build.select(build.cast("arith.trunci", rest, flags), square, one);
        vec![build.multiply(product, factor), build.multiply(square, square), build.binary("arith.shrui", rest, one)]
    });
    let is_large = build.compare(IntegerTest::UnsignedLess, two, build.add(base, one));
    let vanishes = build.and(is_large, build.compare(IntegerTest::SignedLess, exponent, zero));
    build.select(vanishes, zero, power[0])
}
