//! The types of numbers. An `index` is an `i64` here, and no integer has a sign.

use std::fmt;

use gpu_opt_objects::float::{self, Format};
use gpu_opt_objects::signature::Scalar;

/// The widest access to memory, in bytes. Every tensor starts at a multiple of this.
pub const WIDEST: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Integer(u32),
    Float(Format),
    Complex(Format),
    /// A value of the host's that is no number, such as a memref. It is only passed on.
    Other,
}

impl Ty {
    pub const BOOL: Self = Self::Integer(1);
    pub const I32: Self = Self::Integer(32);
    pub const INDEX: Self = Self::Integer(64);
    pub const F32: Self = Self::Float(float::F32);
    pub const F64: Self = Self::Float(float::F64);

    /// The type that MLIR prints as `text`.
    pub fn parse(text: &str) -> Self {
        match Scalar::parse(text, Some(8)) {
            Some(Scalar::Float(format)) => Self::Float(format),
            Some(Scalar::Complex(part)) => Self::Complex(part),
            Some(integer) => Self::Integer(integer.bits()),
            None => Self::Other,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float(format) => format.bits,
            Self::Complex(part) => 2 * part.bits,
            Self::Other => 64,
        }
    }

    /// The bytes that one takes in memory.
    pub fn size(self) -> i64 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// Whether the number whose bits are all 0 is zero.
    pub fn has_zero(self) -> bool {
        self != Self::Float(float::E8M0)
    }

    /// The bits of the float `value`.
    pub fn pattern_of(self, value: f64) -> u64 {
        if let Self::Float(format) = self { format.encode(value).unwrap_or(0) } else { 0 }
    }

    /// The type that holds it in memory, where LLVM has none for the type itself.
    pub fn stored_as(self) -> Self {
        match self {
            Self::Float(Format { bits: 16.., .. }) => self,
            _ => Self::Integer(8 * self.size() as u32),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(f, "i{bits}"),
            Self::Float(format) => f.write_str(format.name),
            Self::Complex(part) => write!(f, "complex<{}>", part.name),
            Self::Other => f.write_str("none"),
        }
    }
}
