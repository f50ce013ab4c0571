//! The narrow floats that have no infinity, and the scales that go with them.

use crate::float::{Round, exponent_of, round_to_integer};

/// A format in which every exponent is a number's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Finite {
    pub bits: u32,
    fraction_bits: i32,
    /// Whether what would be a negative zero is a NaN, which an overflow gives. If not, an overflow saturates.
    is_fnuz: bool,
}

impl Finite {
    pub const E2M1: Self = Self::new(4, 1, false);
    pub const E2M3: Self = Self::new(6, 3, false);
    pub const E3M2: Self = Self::new(6, 2, false);

    pub const fn new(bits: u32, fraction_bits: u32, is_fnuz: bool) -> Self {
        Self { bits, fraction_bits: fraction_bits as i32, is_fnuz }
    }

    fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    fn bias(self) -> i32 {
        (1 << (self.bits as i32 - self.fraction_bits - 2)) - i32::from(!self.is_fnuz)
    }

    /// The exponent of its subnormals.
    pub fn least_exponent(self) -> i32 {
        1 - self.bias()
    }

    /// The value of the low bits.
    pub fn decode(self, bits: u64) -> f64 {
        let magnitude = (bits % self.sign()) as i32;
        let exponent = (magnitude >> self.fraction_bits).max(1);
        let steps = magnitude - ((exponent - 1) << self.fraction_bits);
        let value = f64::from(steps) * 2_f64.powi(exponent - self.bias() - self.fraction_bits);
        match bits & self.sign() {
            0 => value,
            _ if self.is_fnuz && magnitude == 0 => f64::NAN,
            _ => -value,
        }
    }

    pub fn encode(self, value: f64, round: Round) -> u64 {
        let sign = self.sign();
        let exponent = exponent_of(value).clamp(self.least_exponent(), 64);
        let steps = round_to_integer(value.abs() * 2_f64.powi(self.fraction_bits - exponent), round);
        let magnitude = (f64::from((exponent + self.bias() - 1) << self.fraction_bits) + steps).min(sign as f64) as u64;
        match magnitude {
            _ if self.is_fnuz && magnitude.is_multiple_of(sign) => magnitude,
            _ => magnitude.min(sign - 1) | if value.is_sign_negative() { sign } else { 0 },
        }
    }
}

/// The value of a scale of E8M0, which is an exponent alone.
pub(crate) fn scale_of(exponent: u8) -> f64 {
    if exponent == u8::MAX { f64::NAN } else { 2_f64.powi(i32::from(exponent) - 127) }
}
