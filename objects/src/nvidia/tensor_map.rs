//! What a tensor map says: how Hopper's copy engine (TMA) finds a tensor's tiles.

use crate::Error;

/// The type of a tensor's elements. The order is that of CUDA's `CUtensorMapDataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum TensorElement {
    U8,
    U16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    BF16,
    /// `f32`, with subnormals taken as zero.
    F32Flushed,
    Tf32,
    Tf32Flushed,
}

impl TensorElement {
    /// The type that CUDA gives this number.
    pub fn from_number(number: u32) -> Option<Self> {
        use TensorElement::*;
        [U8, U16, U32, I32, U64, I64, F16, F32, F64, BF16, F32Flushed, Tf32, Tf32Flushed].get(number as usize).copied()
    }

    fn is_float(self) -> bool {
        !matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::I32 | Self::U64 | Self::I64)
    }

    /// In bytes.
    pub fn size(self) -> u64 {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::U64 | Self::I64 | Self::F64 => 8,
            _ => 4,
        }
    }
}

/// A tensor in global memory, and the tiles in which it is copied. Every list has the innermost dimension first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorMap {
    /// That of its first element, on the device.
    pub address: u64,
    /// The type of its elements.
    pub element: TensorElement,
    /// In elements.
    pub sizes: Vec<u64>,
    /// In bytes, for each dimension but the innermost.
    pub strides: Vec<u64>,
    /// The sizes of a tile, in elements.
    pub tile: Vec<u32>,
    /// How far apart the elements are that a copy takes.
    pub steps: Vec<u32>,
    /// The bytes that are interleaved: 0, 16 or 32.
    pub interleave: u32,
    /// The bytes within which workgroup memory is swizzled: 0, 32, 64 or 128.
    pub swizzle: u32,
    /// The bytes that the L2 cache fetches at once: 0, 64, 128 or 256.
    pub l2_promotion: u32,
    /// Whether elements outside the tensor are read as NaN, and not as zero.
    pub fills_with_nan: bool,
}

impl TensorMap {
    /// A tensor with no gaps, copied plainly.
    pub fn new(address: u64, element: TensorElement, sizes: &[u64], tile: &[u32]) -> Self {
        let stride = |axis: usize| sizes[..axis].iter().fold(element.size(), |all, size| all.saturating_mul(*size));
        Self {
            address,
            element,
            sizes: sizes.into(),
            strides: (1..sizes.len()).map(stride).collect(),
            tile: tile.into(),
            steps: vec![1; sizes.len()],
            interleave: 0,
            swizzle: 0,
            l2_promotion: 0,
            fills_with_nan: false,
        }
    }

    /// Holds it against the rules of `cuTensorMapEncodeTiled`, which would only answer "invalid value".
    pub fn check(&self) -> Result<(), Error> {
        let require =
            |holds: bool, rule: String| if holds { Ok(()) } else { Err(Error::Target(format!("a tensor map {rule}"))) };
        let Self { address, sizes, strides, tile, steps, interleave, swizzle, .. } = self;
        let rank = sizes.len();
        let alignment = u64::from(*interleave).max(16);
        require((1..=5).contains(&rank), format!("has 1 to 5 dimensions, not {rank}"))?;
        require(
            [tile.len(), steps.len(), strides.len() + 1] == [rank; 3],
            format!("needs a tile, steps and strides for {rank} dimensions"),
        )?;
        let modes_exist =
            matches!((interleave, swizzle, self.l2_promotion), (0 | 16 | 32, 0 | 32 | 64 | 128, 0 | 64 | 128 | 256));
        require(modes_exist, "has no such interleave, swizzle or L2 promotion".into())?;
        require(*interleave == 0 || rank >= 3, "that is interleaved has at least 3 dimensions".into())?;
        require(address % alignment == 0, format!("needs an address that is a multiple of {alignment}"))?;
        require(
            sizes.iter().all(|size| (1..=1 << 32).contains(size)),
            format!("has sizes of 1 to 2^32, not {sizes:?}"),
        )?;
        let is_stride = |stride: &u64| stride.is_multiple_of(alignment) && *stride < 1 << 40;
        require(
            strides.iter().all(is_stride),
            format!("has strides that are multiples of {alignment} bytes, not {strides:?}"),
        )?;
        require(
            tile.iter().all(|size| (1..=256).contains(size)),
            format!("has tiles with sizes of 1 to 256, not {tile:?}"),
        )?;
        require(steps.iter().all(|step| (1..=8).contains(step)), format!("has steps of 1 to 8, not {steps:?}"))?;
        require(*interleave != 32 || *swizzle == 32, "that is interleaved by 32 bytes has a swizzle of 32".into())?;
        require(!self.fills_with_nan || self.element.is_float(), "of integers cannot be filled with NaN".into())?;
        let row = u64::from(tile[0]) * self.element.size();
        require(
            *interleave != 0 || row.is_multiple_of(16),
            format!("has tiles whose rows are a multiple of 16 bytes, not {row}"),
        )?;
        let fits = *interleave != 0 || *swizzle == 0 || row <= u64::from(*swizzle);
        require(fits, format!("with a swizzle of {swizzle} bytes cannot have tiles with rows of {row}"))
    }
}
