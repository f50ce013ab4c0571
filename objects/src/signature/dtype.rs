//! The types of arrays' elements, as numpy and DLPack know them.

use std::fmt;

use crate::float::{self, Format};

/// The type of an array's elements. It is shown, and looked up, by the name that numpy or ml_dtypes has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dtype {
    /// A byte that is 0 or 1.
    Bool,
    /// With its bits. One of fewer than 8 has a byte to itself.
    Signed(u32),
    /// The same without a sign.
    Unsigned(u32),
    /// One of fewer than 8 bits has a byte to itself.
    Float(Format),
    /// With the format of each part.
    Complex(Format),
    /// This many bytes, of no type that is known here.
    Raw(usize),
}

impl Dtype {
    /// The bytes that one takes.
    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Signed(bits) | Self::Unsigned(bits) => bits.div_ceil(8) as usize,
            Self::Float(format) => format.size(),
            Self::Complex(part) => 2 * part.size(),
            Self::Raw(size) => size,
        }
    }

    /// The value of one in little-endian `bytes`, if it is an integer.
    pub fn integer(self, bytes: &[u8]) -> Option<i128> {
        let at_top =
            |bits: u32| bytes.iter().rev().fold(0, |high: u128, &byte| high << 8 | u128::from(byte)) << (128 - bits);
        match self {
            Self::Signed(bits) => Some(at_top(bits) as i128 >> (128 - bits)),
            Self::Unsigned(bits) => Some((at_top(bits) >> (128 - bits)) as i128),
            _ => None,
        }
    }

    /// The one with a name such as `float32` or `float8_e4m3fn`.
    pub fn named(name: &str) -> Option<Self> {
        let bits_after = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|bits: &u32| bits.is_power_of_two());
        match name {
            "bool" => Some(Self::Bool),
            "float16" => Some(Self::Float(float::F16)),
            "float32" => Some(Self::Float(float::F32)),
            "float64" => Some(Self::Float(float::F64)),
            "complex64" => Some(Self::Complex(float::F32)),
            "complex128" => Some(Self::Complex(float::F64)),
            _ if let Some(bits @ ..=64) = bits_after("int") => Some(Self::Signed(bits)),
            _ if let Some(bits @ ..=64) = bits_after("uint") => Some(Self::Unsigned(bits)),
            _ => Format::all().map(Self::Float).find(|dtype| dtype.to_string() == name),
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool => f.write_str("bool"),
            Self::Signed(bits) => write!(f, "int{bits}"),
            Self::Unsigned(bits) => write!(f, "uint{bits}"),
            Self::Float(float::BF16) => f.write_str("bfloat16"),
            Self::Float(Format { bits: bits @ 16.., .. }) => write!(f, "float{bits}"),
            // MLIR's `f8E5M2` is `float8_e5m2`.
            Self::Float(Format { name, bits, .. }) => write!(f, "float{bits}_{}", name[2..].to_lowercase()),
            Self::Complex(part) => write!(f, "complex{}", 2 * part.bits),
            Self::Raw(size) => write!(f, "void{}", 8 * size),
        }
    }
}

/// A Rust type that arrays can be made of.
pub trait HasDtype: Copy {
    /// What it is as an element.
    const DTYPE: Dtype;
}

macro_rules! have_dtypes {
    ($($number:ty => $dtype:expr),*) => {$(
        impl HasDtype for $number {
            const DTYPE: Dtype = $dtype;
        }
    )*};
}

have_dtypes!(i8 => Dtype::Signed(8), i16 => Dtype::Signed(16), i32 => Dtype::Signed(32), i64 => Dtype::Signed(64));
have_dtypes!(u8 => Dtype::Unsigned(8), u16 => Dtype::Unsigned(16), u32 => Dtype::Unsigned(32));
have_dtypes!(u64 => Dtype::Unsigned(64), f32 => Dtype::Float(float::F32), f64 => Dtype::Float(float::F64));
