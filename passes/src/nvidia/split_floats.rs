//! Products of f32 matrices that keep f32's precision. WMMA reads only tf32's 10 bits of each factor's fraction, so a
//! factor is split into a high part and a low one, and three products take the place of one.

use super::matrix::Fragment;
use crate::Result;
use crate::analysis::symbols::enclosing_function;
use crate::build::{Builder, FloatTest};
use crate::device::interface::FAST_MATH;
use crate::device::matrix::Matrix;
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

/// The bits of an f32's fraction that tf32 lacks.
const DROPPED_BITS: i64 = 13;

pub(crate) fn split_f32_products(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for product in ir.root().find("gpu.subgroup_mma_compute") {
        let fast_math = enclosing_function(product).and_then(|function| function.attribute(FAST_MATH));
        if fast_math.is_none_or(|switch| switch.as_integer() == Some(0)) {
            split_product(ir, product);
        }
    }
    Ok(())
}

fn split_product<'a>(ir: &'a Ir<'_>, product: Op<'a>) -> Option<()> {
    let [a, b, c] = product.operands()[..] else { return None };
    Matrix::of(a.ty()).filter(|factor| factor.element == "f32")?;
    let build = Builder::before(ir, product);
    let sums = Fragment::of(ir.types(), c.ty())?;
    let left = Parts::of(build, a)?;
    let right = Parts::of(build, b)?;
    let multiply = |left, right, addend| build.like(product, &[left, right, addend], &[c.ty()]).results()[0];

    // The small terms are summed apart, since a matrix core cuts each term short beside a large addend.
    let zeros = sums.pack(build, build.float(sums.vector(ir.types()), 0.0), c.ty());
    let small = multiply(left.finite_high, right.low, multiply(left.low, right.finite_high, zeros));
    let large = multiply(left.high, right.high, c);
    let total = build.binary("arith.addf", sums.unpack(build, large), sums.unpack(build, small));
    ir.replace(product, &[sums.pack(build, total, c.ty())]);
    Some(())
}

/// A factor as two matrices of tf32 numbers.
struct Parts<'a> {
    high: Value<'a>,
    /// The same with zeros for infinities and NaNs, which must not meet the zeros among the other factor's low parts.
    finite_high: Value<'a>,
    low: Value<'a>,
}

impl<'a> Parts<'a> {
    fn of(build: Builder<'a>, matrix: Value<'a>) -> Option<Self> {
        let fragment = Fragment::of(build.types(), matrix.ty())?;
        let whole = fragment.unpack(build, matrix);
        let number = |value| build.float(whole.ty(), value);
        let is_finite =
            |value| build.compare_floats(FloatTest::Less, build.unary("math.absf", value), number(f64::INFINITY));

        // The largest numbers would round to infinity, so they are cut instead.
        let nearest = to_tf32(build, whole, 1 << (DROPPED_BITS - 1));
        let finite_high = build.select(is_finite(nearest), nearest, to_tf32(build, whole, 0));
        let low = to_tf32(build, build.binary("arith.subf", whole, finite_high), 1 << (DROPPED_BITS - 1));
        // The sum makes a NaN quiet, so that it stays one without its last bits.
        let special = build.binary("arith.addf", whole, whole);
        let choose = |finite, other| fragment.pack(build, build.select(is_finite(whole), finite, other), matrix.ty());
        Some(Self {
            high: choose(finite_high, special),
            finite_high: choose(finite_high, number(0.0)),
            low: choose(low, number(0.0)),
        })
    }
}

/// Drops the bits that tf32 lacks, after adding `bias` to them.
fn to_tf32<'a>(build: Builder<'a>, floats: Value<'a>, bias: i64) -> Value<'a> {
    let bits = build.cast("arith.bitcast", floats, floats.ty().with_element(build.types().integer(32)));
    let kept = build.with_constant("arith.andi", build.with_constant("arith.addi", bits, bias), -1_i64 << DROPPED_BITS);
    build.cast("arith.bitcast", kept, floats.ty())
}
