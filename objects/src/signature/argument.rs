//! What a caller gives for one parameter.

use std::sync::Arc;

use super::array::Array;
use super::dtype::{Dtype, HasDtype};
use super::tensor_map::EncodedMap;

/// An argument, before it has been held against its parameter. Numbers and arrays convert with `into`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// It takes its parameter's type, if it fits. MLIR's integers have no sign, so an `i8` may be from -128 to 255.
    Integer(i128),
    /// It is rounded to its parameter's type, if it is within the range of that.
    Float(f64),
    /// A real part and an imaginary one.
    Complex(f64, f64),
    /// A number with a type of its own, as little-endian bytes. Its parameter must have that type.
    Typed(Dtype, Vec<u8>),
    /// A vector's elements, or its rows.
    List(Vec<Argument>),
    /// The parameter's bytes as they are, such as a structure's.
    Bytes(Vec<u8>),
    /// A null pointer.
    Null,
    /// For a memref or a pointer.
    Array(Array),
    /// For a tensor map, whether its parameter holds it or points to it.
    TensorMap(Arc<EncodedMap>),
}

impl Argument {
    /// What it is, for a message that says it is the wrong thing.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Integer(_) => "an integer".into(),
            Self::Float(_) => "a float".into(),
            Self::Complex(..) => "a complex number".into(),
            Self::Typed(dtype, _) => format!("of type {dtype}"),
            Self::List(elements) => format!("a list of {}", elements.len()),
            Self::Bytes(_) => "bytes".into(),
            Self::Null => "null".into(),
            Self::Array(_) => "an array".into(),
            Self::TensorMap(_) => "a tensor map".into(),
        }
    }
}

impl From<Array> for Argument {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

macro_rules! typed_numbers {
    ($($number:ty)*) => {$(
        impl From<$number> for Argument {
            fn from(number: $number) -> Self {
                Self::Typed(<$number>::DTYPE, number.to_le_bytes().into())
            }
        }
    )*};
}

typed_numbers!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

/// It suits an `index` of either width.
impl From<usize> for Argument {
    fn from(number: usize) -> Self {
        Self::Integer(number as i128)
    }
}

impl From<bool> for Argument {
    fn from(flag: bool) -> Self {
        Self::Typed(Dtype::Bool, vec![flag.into()])
    }
}
