//! The formats of floats, and the one codec that turns a number into any of them.
//!
//! The compiler builds its conversions from the same table. The simulator has arithmetic of its own, so that it can
//! judge the compiler's.

/// What a format has in place of its greatest numbers, or of its negative zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Specials {
    /// Infinities and NaNs, as in IEEE 754.
    Ieee,
    /// Only a NaN, with every bit set.
    NanOnTop,
    /// Only a NaN, where the negative zero would be.
    NanForNegativeZero,
    /// Every pattern of bits is a number.
    None,
}

/// One of MLIR's float types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Format {
    /// As MLIR spells it, such as `f8E4M3FN`.
    pub name: &'static str,
    /// Its width.
    pub bits: u32,
    /// The bits after the binary point.
    pub fraction_bits: u32,
    /// What is added to an exponent.
    pub bias: i64,
    /// Its infinities and NaNs.
    pub specials: Specials,
}

const fn format(name: &'static str, bits: u32, fraction_bits: u32, bias: i64, specials: Specials) -> Format {
    Format { name, bits, fraction_bits, bias, specials }
}

/// `f64`.
pub const F64: Format = format("f64", 64, 52, 1023, Specials::Ieee);
/// `f32`.
pub const F32: Format = format("f32", 32, 23, 127, Specials::Ieee);
/// `f16`.
pub const F16: Format = format("f16", 16, 10, 15, Specials::Ieee);
/// `bf16`.
pub const BF16: Format = format("bf16", 16, 7, 127, Specials::Ieee);
/// `f8E5M2`.
pub const E5M2: Format = format("f8E5M2", 8, 2, 15, Specials::Ieee);
/// `f8E4M3FN`.
pub const E4M3FN: Format = format("f8E4M3FN", 8, 3, 7, Specials::NanOnTop);
/// `f8E5M2FNUZ`.
pub const E5M2FNUZ: Format = format("f8E5M2FNUZ", 8, 2, 16, Specials::NanForNegativeZero);
/// `f8E4M3FNUZ`.
pub const E4M3FNUZ: Format = format("f8E4M3FNUZ", 8, 3, 8, Specials::NanForNegativeZero);
/// `f4E2M1FN`.
pub const E2M1FN: Format = format("f4E2M1FN", 4, 1, 1, Specials::None);
/// `f8E8M0FNU`, a power of two. It alone has no sign and no zero.
pub const E8M0: Format = format("f8E8M0FNU", 8, 0, 127, Specials::NanOnTop);

const ALL: [Format; 15] = [
    F32,
    F16,
    BF16,
    F64,
    E5M2,
    E4M3FN,
    E5M2FNUZ,
    E4M3FNUZ,
    E2M1FN,
    E8M0,
    format("f8E4M3", 8, 3, 7, Specials::Ieee),
    format("f8E3M4", 8, 4, 3, Specials::Ieee),
    format("f8E4M3B11FNUZ", 8, 3, 11, Specials::NanForNegativeZero),
    format("f6E2M3FN", 6, 3, 1, Specials::None),
    format("f6E3M2FN", 6, 2, 3, Specials::None),
];

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        ALL.into_iter()
    }

    /// The format that MLIR calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name == name)
    }

    /// The bytes that one takes in memory.
    pub fn size(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    /// Its sign bit.
    pub fn sign(self) -> i64 {
        1 << (self.bits - 1)
    }

    /// The bits of its greatest number.
    pub fn largest(self) -> i64 {
        let all_ones = self.sign().wrapping_sub(1);
        match self.specials {
            Specials::Ieee => all_ones - (1 << self.fraction_bits),
            Specials::NanOnTop => all_ones - 1,
            Specials::NanForNegativeZero | Specials::None => all_ones,
        }
    }

    /// What a magnitude that is too great becomes: an infinity, or else a NaN, or else the greatest number.
    pub fn overflow(self) -> i64 {
        self.largest() + i64::from(self.specials != Specials::None)
    }

    /// The bits of its quiet NaN, if it has one.
    pub fn nan(self) -> i64 {
        self.overflow() | if self.specials == Specials::Ieee { 1 << (self.fraction_bits - 1) } else { 0 }
    }

    /// The bits of the number that is nearest to `number`, with a tie going to the even one. `None` if `number` is out
    /// of its range, or is an infinity or a NaN that it lacks.
    pub fn encode(self, number: f64) -> Option<u64> {
        if self.bits == F64.bits {
            return Some(number.to_bits());
        }
        if self.fraction_bits == E8M0.fraction_bits {
            return power_of_two(number);
        }
        let magnitude = if number.is_nan() {
            (self.specials != Specials::None).then(|| self.nan())?
        } else if number.is_infinite() {
            (self.specials == Specials::Ieee).then(|| self.overflow())?
        } else {
            Some(self.round(number.abs())).filter(|&bits| bits <= self.largest())?
        };
        let has_sign = number.is_sign_negative() && (magnitude != 0 || self.specials != Specials::NanForNegativeZero);
        Some(if has_sign { magnitude | self.sign() } else { magnitude } as u64)
    }

    /// The number in little-endian `bytes`.
    pub fn decode(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().rev().fold(0, |high: u64, &byte| high << 8 | u64::from(byte));
        if self == F64 {
            return f64::from_bits(bits);
        }
        if self == E8M0 {
            return if bits == 0xff { f64::NAN } else { two_to(bits as i64 - self.bias) };
        }
        let magnitude = bits as i64 & (self.sign() - 1);
        let is_negative = bits as i64 & self.sign() != 0;
        let field = magnitude >> self.fraction_bits;
        let steps = magnitude - ((field - 1).max(0) << self.fraction_bits);
        let value = match self.specials {
            Specials::Ieee if magnitude == self.overflow() => f64::INFINITY,
            Specials::NanForNegativeZero if magnitude == 0 && is_negative => f64::NAN,
            _ if magnitude > self.largest() => f64::NAN,
            _ => steps as f64 * two_to(field.max(1) - self.bias - i64::from(self.fraction_bits)),
        };
        if is_negative { -value } else { value }
    }

    /// The bits of a finite magnitude, as if the exponent had no upper limit.
    fn round(self, magnitude: f64) -> i64 {
        let least_exponent = 1 - self.bias;
        let exponent = exponent_of(magnitude).max(least_exponent);
        let steps = (magnitude * two_to(i64::from(self.fraction_bits) - exponent)).round_ties_even() as i64;
        // A normal number's leading 1 is among the steps, and so adds 1 to the exponent's field.
        ((exponent - least_exponent) << self.fraction_bits) + steps
    }
}

fn exponent_of(magnitude: f64) -> i64 {
    (magnitude.to_bits() >> F64.fraction_bits) as i64 - F64.bias
}

fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + F64.bias) as u64) << F64.fraction_bits)
}

/// The bits of the nearest [`E8M0`]. Halfway between two, that is the greater.
fn power_of_two(number: f64) -> Option<u64> {
    const NAN: u64 = 0xff;
    if number.is_nan() {
        return Some(NAN);
    }
    if number <= 0.0 || number.is_infinite() {
        return None;
    }
    let rounds_up = number.to_bits() >> (F64.fraction_bits - 1) & 1;
    let bits = (exponent_of(number) + rounds_up as i64 + E8M0.bias).max(0) as u64;
    (bits < NAN).then_some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `python/tests` holds the narrower formats against ml_dtypes.
    #[test]
    fn singles_round_as_the_processor_rounds_them() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..100_000 {
            // Few low bits make ties common.
            let exponent = rng.u64(1023 - 160..1023 + 135);
            let number = f64::from_bits(rng.u64(..2) << 63 | exponent << 52 | rng.u64(..1 << 26) << 26);
            let single = number as f32;
            assert_eq!(F32.encode(number), single.is_finite().then_some(single.to_bits().into()), "{number:e}");
        }
    }
}
