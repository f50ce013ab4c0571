//! Converts narrow floats with integer arithmetic. A narrow float's bits are in an `i32`, or in a vector of them.

use gpu_opt_objects::float::{E5M2, E8M0, Format, Specials};

use crate::build::{Builder, IntegerTest};
use crate::mlir::{TypeExt, Value, ValueExt};

const SINGLE_FRACTION_BITS: u32 = 23;
const SINGLE_BIAS: i64 = 127;
const SINGLE_INFINITY: i64 = 0x7f80_0000;
const SINGLE_NAN: i64 = 0x7fc0_0000;

/// The value as an `f32`, which holds it exactly.
pub(super) fn widen<'a>(build: Builder<'a>, format: Format, code: Value<'a>) -> Value<'a> {
    let words = code.ty();
    let types = build.types();
    let singles = words.with_element(types.f32());
    let with = |name, value, constant: i64| build.with_constant(name, value, constant);
    let unless = |key, special: i64, bits: i64, otherwise| {
        build.select(build.compare_with(IntegerTest::Equal, key, special), build.integer(words, bits), otherwise)
    };
    if format == E5M2 {
        // It is the high byte of a half.
        let high = build.resize_unsigned(with("arith.shli", code, 8), words.with_element(types.integer(16)));
        return build.cast("arith.extf", build.cast("arith.bitcast", high, words.with_element(types.f16())), singles);
    }
    let shift = i64::from(SINGLE_FRACTION_BITS - format.fraction_bits);
    if format == E8M0 {
        let power = unless(code, 0, 1 << (SINGLE_FRACTION_BITS - 1), with("arith.shli", code, shift));
        return build.cast("arith.bitcast", unless(code, 255, SINGLE_NAN, power), singles);
    }
    let magnitude = with("arith.andi", code, format.sign() - 1);
    let shifted = with("arith.shli", magnitude, shift);
    let normal = with("arith.addi", shifted, (SINGLE_BIAS - format.bias) << SINGLE_FRACTION_BITS);
    let least = build.float(singles, 2_f64.powi(1 - format.bias as i32 - format.fraction_bits as i32));
    let subnormal = build.binary("arith.mulf", build.cast("arith.uitofp", magnitude, singles), least);
    let is_subnormal = build.compare_with(IntegerTest::UnsignedLess, magnitude, 1 << format.fraction_bits);
    let finite = build.select(is_subnormal, build.cast("arith.bitcast", subnormal, words), normal);
    let unsigned = match format.specials {
        Specials::Ieee => {
            let is_finite = build.compare_with(IntegerTest::UnsignedLess, magnitude, format.overflow());
            build.select(is_finite, finite, with("arith.ori", shifted, SINGLE_INFINITY))
        }
        Specials::NanOnTop => unless(magnitude, format.nan(), SINGLE_NAN, finite),
        Specials::NanForNegativeZero => unless(code, format.nan(), SINGLE_NAN, finite),
        Specials::None => finite,
    };
    let sign = with("arith.shli", with("arith.andi", code, format.sign()), (32 - format.bits).into());
    build.cast("arith.bitcast", build.binary("arith.ori", unsigned, sign), singles)
}

/// An `f32` or an `f64` that is to be narrowed, taken apart.
pub(super) struct Wide<'a> {
    build: Builder<'a>,
    value: Value<'a>,
    bits: Value<'a>,
    /// The bits without the sign.
    magnitude: Value<'a>,
    width: u32,
    fraction_bits: u32,
    bias: i64,
}

impl<'a> Wide<'a> {
    pub fn new(build: Builder<'a>, value: Value<'a>) -> Self {
        let is_double = value.ty().element() == build.types().f64();
        let (width, fraction_bits, bias) =
            if is_double { (64, 52, 1023) } else { (32, SINGLE_FRACTION_BITS, SINGLE_BIAS) };
        let bits = build.cast("arith.bitcast", value, value.ty().with_element(build.types().integer(width)));
        let magnitude = build.with_constant("arith.andi", bits, i64::MAX >> (64 - width));
        Self { build, value, bits, magnitude, width, fraction_bits, bias }
    }

    fn is_below(&self, bits: i64) -> Value<'a> {
        self.build.compare_with(IntegerTest::UnsignedLess, self.magnitude, bits)
    }

    /// The bits of the wide float that equals the normal number of `format` whose bits are `code`.
    fn equal_of(&self, format: Format, code: i64) -> i64 {
        (code << (self.fraction_bits - format.fraction_bits)) + ((self.bias - format.bias) << self.fraction_bits)
    }

    fn to_word(&self, integer: Value<'a>) -> Value<'a> {
        self.build.resize_unsigned(integer, integer.ty().with_element(self.build.types().integer(32)))
    }

    fn sign_in(&self, format: Format) -> Value<'a> {
        let moved = self.build.with_constant("arith.shrui", self.bits, self.width - format.bits);
        self.build.with_constant("arith.andi", self.to_word(moved), format.sign())
    }

    /// The nearest value of `format`, with ties to even, if that is finite. Otherwise the bits mean nothing.
    pub fn round(&self, format: Format) -> Value<'a> {
        let build = self.build;
        let shift = self.fraction_bits - format.fraction_bits;
        let with = |name, value, constant: i64| build.with_constant(name, value, constant);
        let rebiased = with("arith.subi", self.magnitude, self.equal_of(format, 0));
        let half = 1 << (shift - 1);
        if format == E8M0 {
            // With no fraction, the last place is the leading 1, and so a tie goes up.
            let code = self.to_word(with("arith.shrui", with("arith.addi", rebiased, half), shift.into()));
            let least_tie = if self.width == 64 { self.equal_of(format, 0) + half } else { half + half / 2 };
            return build.select(self.is_below(least_tie), build.integer(code.ty(), 0), code);
        }
        let is_odd = with("arith.andi", with("arith.shrui", rebiased, shift.into()), 1);
        let normal = with("arith.shrui", build.add(with("arith.addi", rebiased, half - 1), is_odd), shift.into());
        // Beside this power of two, the wide format's last place is the narrow one's least, so the sum rounds there.
        let anchor = build.float(self.value.ty(), 2_f64.powi(1 - format.bias as i32 + shift as i32));
        let sum = build.binary("arith.addf", build.cast("arith.bitcast", self.magnitude, self.value.ty()), anchor);
        let [sum, anchor] = [sum, anchor].map(|float| build.cast("arith.bitcast", float, self.bits.ty()));
        let is_subnormal = self.is_below(self.equal_of(format, 1 << format.fraction_bits));
        let code = self.to_word(build.select(is_subnormal, build.subtract(sum, anchor), normal));
        let signed = build.binary("arith.ori", code, self.sign_in(format));
        match format.specials {
            Specials::NanForNegativeZero => build.select(build.compare_with(IntegerTest::Equal, code, 0), code, signed),
            _ => signed,
        }
    }

    /// `rounded` where the value fits `format`, and elsewhere what stands for an overflow or a NaN.
    pub fn mend_overflow(&self, format: Format, rounded: Value<'a>) -> Value<'a> {
        let build = self.build;
        let half = 1 << (self.fraction_bits - format.fraction_bits - 1);
        let constant = |code| build.integer(rounded.ty(), code);
        if format == E8M0 {
            return build.select(self.is_below(self.equal_of(format, 254) + half), rounded, constant(255));
        }
        // The tie above the greatest number goes down to it only if that is even.
        let first_overflow = self.equal_of(format, format.largest()) + half + (1 - format.largest() % 2);
        let is_number = self.is_below(((2 * self.bias + 1) << self.fraction_bits) + 1);
        let special = build.select(is_number, constant(format.overflow()), constant(format.nan()));
        build.select(self.is_below(first_overflow), rounded, build.binary("arith.ori", special, self.sign_in(format)))
    }
}
