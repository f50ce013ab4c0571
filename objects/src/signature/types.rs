//! The types that a parameter can have, read from the text that MLIR or LLVM prints for them.

use super::dtype::Dtype;
use super::memref::ArrayType;
use super::tensor_map::MapType;
use crate::float::{self, Format};

/// A parameter's type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Type {
    /// One number.
    Scalar(Scalar),
    /// With its shape, outermost first.
    Vector(Vec<usize>, Scalar),
    /// An address. What lies behind it, the callee alone knows.
    Pointer,
    /// A memref, ranked or not.
    Memref(ArrayType),
    /// The address of a tensor map.
    TensorMap(MapType),
    /// Something that is given as bytes, such as a structure that is passed by value.
    Opaque,
    /// The object gives only its size.
    Unknown,
}

/// The type of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalar {
    /// With its bits. It may be taken with a sign or without.
    Integer(u32),
    /// With its bits, if they are known.
    Index(Option<u32>),
    /// A real number.
    Float(Format),
    /// With the format of each part.
    Complex(Format),
}

impl Scalar {
    /// Reads MLIR's name for it, or LLVM's. `index_size` is in bytes.
    pub fn parse(text: &str, index_size: Option<usize>) -> Option<Self> {
        if let Some(part) = between(text, "complex<", ">") {
            return Format::named(part).map(Self::Complex);
        }
        let integer = ["i", "si", "ui"].into_iter().find_map(|prefix| text.strip_prefix(prefix)?.parse().ok());
        match text {
            "index" => Some(Self::Index(index_size.map(|size| 8 * size.min(8) as u32))),
            "half" => Some(Self::Float(float::F16)),
            "bfloat" => Some(Self::Float(float::BF16)),
            "float" => Some(Self::Float(float::F32)),
            "double" => Some(Self::Float(float::F64)),
            _ if let Some(bits @ 1..=128) = integer => Some(Self::Integer(bits)),
            _ => Format::named(text).map(Self::Float),
        }
    }

    /// Its width. An `index` has 64 bits unless it is known to have others.
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Index(bits) => bits.unwrap_or(64),
            Self::Float(format) => format.bits,
            Self::Complex(part) => 16 * part.size() as u32,
        }
    }

    /// The dtypes whose bits it can take as they are, the usual one first. Unsigned integers stand for the floats that
    /// numpy lacks.
    pub fn dtypes(self) -> impl Iterator<Item = Dtype> {
        let either_sign = |bits: u32| [Some(Dtype::Signed(bits)), Some(Dtype::Unsigned(bits))];
        let none = [None, None];
        let (first, second) = match self {
            Self::Integer(1) => ([Some(Dtype::Bool), None], either_sign(8)),
            Self::Integer(bits @ (2 | 4)) => (either_sign(8), either_sign(bits)),
            Self::Integer(65..) => (none, none),
            Self::Integer(bits) | Self::Index(Some(bits)) => (either_sign(bits.next_power_of_two().max(8)), none),
            Self::Index(None) => (either_sign(64), either_sign(32)),
            Self::Float(format) => {
                let as_bits = is_foreign_to_numpy(format).then_some(Dtype::Unsigned(format.bits.max(8)));
                ([Some(Dtype::Float(format)), as_bits], none)
            }
            Self::Complex(part) => ([(part.bits >= 32).then_some(Dtype::Complex(part)), None], none),
        };
        first.into_iter().chain(second).flatten()
    }

    /// Whether it can take the bits of a `dtype` as they are.
    pub fn takes(self, dtype: Dtype) -> bool {
        // numpy saves the types of ml_dtypes as raw bytes.
        let is_saved_raw = match self {
            Self::Float(format) => is_foreign_to_numpy(format) && dtype == Dtype::Raw(format.size()),
            Self::Integer(2 | 4) => dtype == Dtype::Raw(1),
            _ => false,
        };
        is_saved_raw || self.dtypes().any(|known| known == dtype)
    }
}

fn is_foreign_to_numpy(format: Format) -> bool {
    format.bits < 16 || format == float::BF16
}

/// The type of a memref's elements.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Element {
    /// `None` if numpy has nothing for it, and any dtype of its size serves.
    pub scalar: Option<Scalar>,
    /// If it is a vector: the last dimensions of an array of them.
    pub lanes: Vec<usize>,
    /// In bytes, if that is known.
    pub size: Option<usize>,
    /// Whether its type says that it has no sign, as `ui8` does.
    pub is_unsigned: bool,
}

impl Element {
    /// `size` is what the kernel's table gives, and `index_size` the bytes of an `index`.
    pub(super) fn parse(text: &str, size: Option<usize>, index_size: Option<usize>) -> Self {
        let (mut lanes, scalar) = match parse_vector(text, index_size) {
            Some((lanes, scalar)) => (lanes, Some(scalar)),
            None => (Vec::new(), Scalar::parse(text, size.or(index_size))),
        };
        let Some(usual) = scalar.and_then(|scalar| scalar.dtypes().next()) else {
            return Self { scalar: None, lanes: Vec::new(), size, is_unsigned: false };
        };
        if let (Some(last), Some(scalar)) = (lanes.last_mut(), scalar) {
            // A row of three is stored as one of four, and a row of narrow numbers is packed.
            let row_size = last.saturating_mul(scalar.bits() as usize).div_ceil(8).checked_next_power_of_two();
            *last = row_size.unwrap_or(usize::MAX) / usual.size();
        }
        Self { scalar, lanes, size, is_unsigned: text.contains("ui") }
    }

    /// The dtype of a new array of it.
    pub fn usual_dtype(&self) -> Option<Dtype> {
        match self.scalar.and_then(|scalar| scalar.dtypes().next()) {
            Some(Dtype::Signed(bits)) if self.is_unsigned => Some(Dtype::Unsigned(bits)),
            None => self.size.map(Dtype::Raw),
            known => known,
        }
    }

    /// Why an array of `dtype` cannot hold it, if it cannot.
    pub(super) fn check(&self, dtype: Dtype) -> Result<(), String> {
        match (self.scalar, self.size) {
            (Some(scalar), _) if !scalar.takes(dtype) => {
                let names: Vec<_> = scalar.dtypes().map(|known| known.to_string()).collect();
                Err(format!("its dtype is {dtype}, and must be {}", names.join(" or ")))
            }
            (None, Some(size)) if size != dtype.size() => {
                Err(format!("its elements have {} bytes, and must have {size}", dtype.size()))
            }
            _ => Ok(()),
        }
    }
}

impl Type {
    /// The type of something that is passed as one argument, and is no address.
    pub(super) fn of_value(text: &str, index_size: Option<usize>) -> Self {
        if let Some((shape, scalar)) = parse_vector(text, index_size) {
            return Self::Vector(shape, scalar);
        }
        Scalar::parse(text, index_size).map_or(Self::Opaque, Self::Scalar)
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.strip_prefix(start)?.strip_suffix(end)
}

/// MLIR's `vector<2x4xf32>`, or LLVM's `<4 x float>`.
fn parse_vector(text: &str, index_size: Option<usize>) -> Option<(Vec<usize>, Scalar)> {
    let mut rest = between(text, "vector<", ">").or_else(|| between(text, "<", ">"))?;
    let mut shape = Vec::new();
    while let Some((size, after)) = rest.split_once('x')
        && let Ok(size @ 1..) = size.trim().parse()
    {
        shape.push(size);
        rest = after.trim();
    }
    Some((shape, Scalar::parse(rest, index_size)?))
}

/// The text of the element's type in `memref<*xf32, 1>`.
pub(super) fn unranked_element(text: &str) -> Option<&str> {
    let inside = between(text, "memref<*x", ">")?;
    let mut depth = 0;
    let end = inside.find(|letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        letter == ',' && depth == 0
    });
    Some(&inside[..end.unwrap_or(inside.len())])
}
