//! Floating-point arithmetic on bits, in every format and rounding mode. A NaN's payload is left to the caller.

use half::{bf16, f16};
pub(crate) use rustc_apfloat::Round;
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::lanes::low_bits;

pub(crate) const NEAREST: Round = Round::NearestTiesToEven;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    E4M3,
    E5M2,
    F16,
    BF16,
    F32,
    F64,
}

/// Evaluates `$body` with `$soft` as the software type of `$format`, and gives the result's bits.
macro_rules! in_software {
    ($format:expr, $soft:ident => $body:expr) => {
        in_software!($format, $soft, $body, E4M3 Float8E4M3FN, E5M2 Float8E5M2, F16 Half, BF16 BFloat, F32 Single, F64 Double)
    };
    ($format:expr, $soft:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $format {
            $(Format::$name => {
                type $soft = $type;
                let result: $soft = $body.value;
                result.to_bits() as u64
            })*
        }
    };
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

impl Format {
    pub const fn bits(self) -> u32 {
        match self {
            Self::E4M3 | Self::E5M2 => 8,
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::E4M3 => 3,
            Self::E5M2 => 2,
            Self::F16 => 10,
            Self::BF16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    /// The exponent of its subnormals.
    pub fn least_exponent(self) -> i32 {
        2 - (1 << (self.bits() - self.fraction_bits() - 2))
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn magnitude(self, value: u64) -> u64 {
        value & (self.sign() - 1)
    }

    /// The greatest finite magnitude.
    pub fn largest(self) -> u64 {
        match self {
            // It has no infinity, and one NaN.
            Self::E4M3 => 0x7e,
            _ => self.magnitude(!low_bits(self.fraction_bits())) - 1,
        }
    }

    pub fn is_nan(self, value: u64) -> bool {
        self.magnitude(value) > self.largest() + u64::from(self != Self::E4M3)
    }

    pub fn is_subnormal(self, value: u64) -> bool {
        (1..1 << self.fraction_bits()).contains(&self.magnitude(value))
    }

    /// A subnormal becomes the zero of its sign.
    pub fn flush(self, value: u64) -> u64 {
        if self.is_subnormal(value) { value & self.sign() } else { value }
    }

    /// Exact, since every format fits in `f64`.
    pub fn decode(self, value: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(value),
            Self::F32 => single(value).into(),
            Self::F16 => f16::from_bits(value as u16).to_f32().into(),
            Self::BF16 => bf16::from_bits(value as u16).to_f32().into(),
            Self::E5M2 => Self::F16.decode(value << 8),
            Self::E4M3 => {
                let wide: Double = Float8E4M3FN::from_bits((value as u8).into()).convert(&mut false).value;
                f64::from_bits(wide.to_bits() as u64)
            }
        }
    }

    /// Rounds once.
    pub fn encode(self, value: f64, round: Round) -> u64 {
        let narrow = value as f32;
        let is_single = f64::from(narrow) == value;
        match self {
            Self::F64 => value.to_bits(),
            Self::F32 if round == NEAREST || is_single => narrow.to_bits().into(),
            Self::F16 if round == NEAREST && is_single => f16::from_f32(narrow).to_bits().into(),
            Self::BF16 if round == NEAREST && is_single => bf16::from_f32(narrow).to_bits().into(),
            _ => in_software!(self, Soft => Double::from_bits(value.to_bits().into()).convert_r(round, &mut false)),
        }
    }

    pub fn encode_integer(self, value: i128, round: Round) -> u64 {
        match i32::try_from(value) {
            Ok(small) => self.encode(small.into(), round),
            Err(_) => in_software!(self, Soft => Soft::from_i128_r(value, round)),
        }
    }

    // To nearest, these three may round to `f64` first, since that is over twice as precise as any other format.
    pub fn add(self, a: u64, b: u64, round: Round) -> u64 {
        if round == NEAREST {
            return self.encode(self.decode(a) + self.decode(b), round);
        }
        in_software!(self, Soft => Soft::from_bits(a.into()).add_r(Soft::from_bits(b.into()), round))
    }

    pub fn multiply(self, a: u64, b: u64, round: Round) -> u64 {
        if round == NEAREST {
            return self.encode(self.decode(a) * self.decode(b), round);
        }
        in_software!(self, Soft => Soft::from_bits(a.into()).mul_r(Soft::from_bits(b.into()), round))
    }

    pub fn divide(self, a: u64, b: u64, round: Round) -> u64 {
        if round == NEAREST {
            return self.encode(self.decode(a) / self.decode(b), round);
        }
        in_software!(self, Soft => Soft::from_bits(a.into()).div_r(Soft::from_bits(b.into()), round))
    }

    /// `a * b + c`, rounded once.
    pub fn fused(self, a: u64, b: u64, c: u64, round: Round) -> u64 {
        match self {
            Self::F32 if round == NEAREST => single(a).mul_add(single(b), single(c)).to_bits().into(),
            Self::F64 if round == NEAREST => self.decode(a).mul_add(self.decode(b), self.decode(c)).to_bits(),
            _ => in_software!(self, Soft => {
                Soft::from_bits(a.into()).mul_add_r(Soft::from_bits(b.into()), Soft::from_bits(c.into()), round)
            }),
        }
    }

    /// The lesser or the greater, with -0 below +0. A NaN loses to a number.
    pub fn extremum(self, a: u64, b: u64, is_max: bool) -> u64 {
        match (self.is_nan(a), self.is_nan(b)) {
            (true, _) => b,
            (_, true) => a,
            _ if self.decode(a).total_cmp(&self.decode(b)).is_gt() == is_max => a,
            _ => b,
        }
    }

    pub fn square_root(self, a: u64, round: Round) -> u64 {
        let value = self.decode(a);
        let nearest = self.encode(value.sqrt(), NEAREST);
        if round == NEAREST || !value.is_finite() || value <= 0.0 {
            return nearest;
        }
        // The sign of the excess says on which side the true root lies. Scaling keeps it from underflowing.
        let scale = if value < 1.0 { 2_f64.powi(100) } else { 1.0 };
        let root = self.decode(nearest) * scale;
        let excess = root.mul_add(root, -value * scale * scale);
        match round {
            Round::TowardPositive if excess < 0.0 => nearest + 1,
            Round::TowardZero | Round::TowardNegative if excess > 0.0 => nearest - 1,
            _ => nearest,
        }
    }
}

/// What its exponent field says: -1023 for a zero or a denormal, and 1024 for an infinity or a NaN.
#[inline]
pub(crate) fn exponent_of(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

pub(crate) fn round_to_integer(value: f64, round: Round) -> f64 {
    match round {
        Round::NearestTiesToEven => value.round_ties_even(),
        Round::NearestTiesToAway => value.round(),
        Round::TowardPositive => value.ceil(),
        Round::TowardNegative => value.floor(),
        Round::TowardZero => value.trunc(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directed_results_are_neighbours_around_the_nearest() {
        let mut rng = fastrand::Rng::with_seed(1);
        for format in [Format::F16, Format::BF16, Format::F32, Format::F64] {
            for _ in 0..3000 {
                let [a, b, c] = [(); 3].map(|()| rng.u64(1..=format.largest()));
                let operations: [&dyn Fn(Round) -> u64; 5] = [
                    &|round| format.add(a, b, round),
                    &|round| format.multiply(a, b, round),
                    &|round| format.divide(a, b, round),
                    &|round| format.fused(a, b, c, round),
                    &|round| format.square_root(a, round),
                ];
                for operation in operations {
                    let [down, near, up] = [Round::TowardNegative, NEAREST, Round::TowardPositive].map(operation);
                    assert!(up - down <= 1 && (down..=up).contains(&near), "{format:?} {a:x} {b:x} {c:x}");
                }
            }
        }
    }

    #[test]
    fn a_value_is_rounded_once() {
        // Just above the midpoint of 1 and its successor, by less than an `f32` can hold.
        assert_eq!(Format::F16.encode(1.0 + 2_f64.powi(-11) + 2_f64.powi(-40), NEAREST), 0x3c01);
        assert_eq!(Format::BF16.encode_integer((1 << 60) + (1 << 52) + 1, NEAREST), 0x5d81);
        assert_eq!(Format::F32.square_root(0x4000_0000, Round::TowardPositive), 0x3fb5_04f4);
    }

    #[test]
    fn the_largest_values_are_those_of_the_standards() {
        let largest = [Format::E4M3, Format::E5M2, Format::F16, Format::F64].map(|it| it.decode(it.largest()));
        assert_eq!(largest, [448.0, 57344.0, 65504.0, f64::MAX]);
    }
}
