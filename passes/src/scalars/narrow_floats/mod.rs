//! Lowers the operations on floats of eight bits and fewer, which LLVM knows only as integers.
//!
//! Results have APFloat's bits, whether a chip's instruction or integer arithmetic makes them.

mod software;

use gpu_opt_objects::float::{E8M0, Format};
use melior::ir::TypeLike;

use self::software::Wide;
use crate::Result;
use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, Op, Type, TypeExt, Value, ValueExt};
use crate::pipeline::PassOptions;

/// The operations that may call for this lowering.
pub(crate) const USERS: &[&str] = &["arith.*", "math.*"];

/// These only move bits.
const UNTOUCHED: &[&str] = &["arith.bitcast", "arith.constant", "arith.select"];

/// A chip's instructions that convert two numbers at a time. Both codes are in one `i32`, the first in the low bits.
pub(crate) trait PairInstructions {
    fn has(&self, format: Format) -> bool;
    /// Gives a `vector<2xf32>`.
    fn widen<'a>(&self, build: Builder<'a>, format: Format, codes: Value<'a>) -> Value<'a>;
    /// Rounds to nearest even. What it makes of an overflow or a NaN is not used.
    fn narrow<'a>(&self, build: Builder<'a>, format: Format, singles: [Value<'a>; 2]) -> Value<'a>;
}

pub(crate) fn expand(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    lower(ir, None)
}

pub(crate) fn lower(ir: &mut Ir<'_>, instructions: Option<&dyn PairInstructions>) -> Result<()> {
    for op in ir.root().walk().into_iter().filter(|op| is_candidate(*op)) {
        let results = Converter { build: Builder::before(ir, op), instructions }.lower(op);
        ir.replace(op, &results);
    }
    Ok(())
}

fn is_candidate(op: Op<'_>) -> bool {
    if !matches!(op.dialect(), "arith" | "math") || UNTOUCHED.contains(&op.name()) {
        return false;
    }
    let types = Vec::from_iter(op.operands().into_iter().chain(op.results()).map(ValueExt::ty));
    let is_narrow = op.name().starts_with("arith.scaling_") || types.iter().any(|&ty| narrow_format(ty).is_some());
    // What is left is refused later.
    let is_odd = |ty: &Type<'_>| {
        ty.is_tensor()
            || ty.is_vector() && ty.is_scalable_vector()
            || ty.element().is_float() && ty.element().bit_width() > Some(64)
    };
    is_narrow
        && !types.iter().any(is_odd)
        && op.attribute("roundingmode").and_then(AttributeExt::as_integer).unwrap_or(0) == 0
}

#[derive(Clone, Copy)]
struct Converter<'a, 'i> {
    build: Builder<'a>,
    instructions: Option<&'i dyn PairInstructions>,
}

impl<'a> Converter<'a, '_> {
    fn lower(self, op: Op<'a>) -> Vec<Value<'a>> {
        let build = self.build;
        let operands = op.operands();
        let result = op.results()[0].ty();
        let exact = match (op.name(), &operands[..]) {
            ("arith.extf" | "arith.truncf", &[value]) => self.widen(value),
            ("arith.scaling_extf" | "arith.scaling_truncf", &[value, scale]) => {
                let value = self.widen(value);
                let wide = if result.element() == build.types().f64() { result } else { value.ty() };
                let mut exponent = match narrow_format(scale.ty()) {
                    Some(E8M0) => self.bits_of(scale, E8M0),
                    _ => self.code_of(self.widen(scale), E8M0),
                };
                if op.name() == "arith.scaling_truncf" {
                    let negated = build.subtract(build.integer(exponent.ty(), 2 * E8M0.bias), exponent);
                    exponent = build.with_constant("arith.andi", negated, 255);
                }
                let factors =
                    [value, software::widen(build, E8M0, exponent)].map(|it| build.cast("arith.extf", it, wide));
                build.binary("arith.mulf", factors[0], factors[1])
            }
            // An `f32` is over twice as precise as these formats, so rounding to it first changes no result.
            _ => {
                let widen =
                    |value: Value<'a>| if narrow_format(value.ty()).is_some() { self.widen(value) } else { value };
                let wide =
                    |ty: Type<'a>| if narrow_format(ty).is_some() { ty.with_element(build.types().f32()) } else { ty };
                let operands = Vec::from_iter(operands.into_iter().map(widen));
                let types = Vec::from_iter(op.results().into_iter().map(ValueExt::ty));
                let results = build.like(op, &operands, &Vec::from_iter(types.iter().copied().map(wide))).results();
                return results.into_iter().zip(types).map(|(value, ty)| self.convert(value, ty)).collect();
            }
        };
        vec![self.convert(exact, result)]
    }

    fn bits_of(self, narrow: Value<'a>, format: Format) -> Value<'a> {
        let integers = |bits| narrow.ty().with_element(self.build.types().integer(bits));
        self.build.resize_unsigned(self.build.cast("arith.bitcast", narrow, integers(format.bits)), integers(32))
    }

    /// Any float as an `f32`, unless it is an `f64`.
    fn widen(self, value: Value<'a>) -> Value<'a> {
        let build = self.build;
        let singles = value.ty().with_element(self.build.types().f32());
        let Some(format) = narrow_format(value.ty()) else {
            return if value.ty().element().bit_width() < Some(32) {
                build.cast("arith.extf", value, singles)
            } else {
                value
            };
        };
        let code = self.bits_of(value, format);
        let Some(instructions) = self.instructions.filter(|it| it.has(format)) else {
            return software::widen(build, format, code);
        };
        by_pairs(build, code, singles, |[low, high]| {
            let codes = build.binary("arith.ori", low, build.with_constant("arith.shli", high, format.bits));
            let pair = instructions.widen(build, format, codes);
            [0, 1].map(|position| build.extract(pair, &[position]))
        })
    }

    /// The bits in `format` of an `f32` or an `f64`.
    fn code_of(self, value: Value<'a>, format: Format) -> Value<'a> {
        let build = self.build;
        let wide = Wide::new(self.build, value);
        let is_single = value.ty().element() == build.types().f32();
        let rounded = match self.instructions.filter(|it| is_single && it.has(format)) {
            Some(instructions) => {
                by_pairs(build, value, value.ty().with_element(build.types().integer(32)), |singles| {
                    let codes = instructions.narrow(build, format, singles);
                    [codes, build.with_constant("arith.shrui", codes, format.bits)]
                })
            }
            None => wide.round(format),
        };
        wide.mend_overflow(format, rounded)
    }

    /// An `f32` or an `f64` as a value of `ty`.
    fn convert(self, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        let build = self.build;
        match narrow_format(ty) {
            Some(format) => {
                let bits = build
                    .resize_unsigned(self.code_of(value, format), ty.with_element(build.types().integer(format.bits)));
                build.cast("arith.bitcast", bits, ty)
            }
            None if ty.element().bit_width() > value.ty().element().bit_width() => build.cast("arith.extf", value, ty),
            None => build.cast("arith.truncf", value, ty),
        }
    }
}

/// Applies `convert` to each two elements of `value`. One that is left over is paired with itself.
fn by_pairs<'a>(
    build: Builder<'a>,
    value: Value<'a>,
    result: Type<'a>,
    convert: impl Fn([Value<'a>; 2]) -> [Value<'a>; 2],
) -> Value<'a> {
    if !result.is_vector() {
        return convert([value; 2])[0];
    }
    let mut positions = vec![Vec::new()];
    for size in result.vector_shape() {
        let extend = |outer: Vec<i64>| (0..size as i64).map(move |inner| [&outer[..], &[inner]].concat());
        positions = positions.into_iter().flat_map(extend).collect();
    }
    let mut converted = build.value("ub.poison", &[], result, &[]);
    for pair in positions.chunks(2) {
        let elements = convert([&pair[0], &pair[pair.len() - 1]].map(|position| build.extract(value, position)));
        for (element, position) in elements.into_iter().zip(pair) {
            converted = build.insert(element, converted, position);
        }
    }
    converted
}

/// The format of a scalar, or of a vector's elements, if it has eight bits or fewer.
fn narrow_format(ty: Type<'_>) -> Option<Format> {
    let element = ty.element();
    if ty.is_mem_ref() || ty.is_tensor() || !element.is_float() || element.bit_width()? > 8 {
        return None;
    }
    Format::named(&element.to_text())
}
