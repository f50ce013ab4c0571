//! Tensor maps as arguments: the map of an array, and what a parameter's type requires of one.

use super::array::{Array, Place, in_parentheses};
use super::dtype::Dtype;
use super::types::Scalar;
use crate::nvidia::{TensorElement, TensorMap};
use crate::{Error, float};

/// A tensor map that a driver has encoded.
#[derive(Clone, Debug, PartialEq)]
pub struct EncodedMap {
    /// What it says.
    pub map: TensorMap,
    /// For a parameter that takes it by value.
    pub bytes: [u8; 128],
    /// Where those bytes are on the device, for a parameter that points to it.
    pub address: u64,
}

/// What `!nvgpu.tensormap.descriptor<…>` says of the maps that it takes.
#[derive(Clone, Debug, PartialEq)]
pub struct MapType {
    /// Outermost first.
    tile: Vec<u32>,
    element_bits: Option<u32>,
    swizzle: u32,
}

impl MapType {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let fields = text.strip_prefix("!nvgpu.tensormap.descriptor<")?;
        let mut rest = fields.split_once("memref<")?.1;
        let mut tile = Vec::new();
        while let Some((size, after)) = rest.split_once('x')
            && let Ok(size) = size.parse()
        {
            tile.push(size);
            rest = after;
        }
        let element = rest.split([',', '>']).next()?;
        let swizzle = [32, 64, 128].into_iter().find(|bytes| fields.contains(&format!("swizzle_{bytes}b")));
        Some(Self { tile, element_bits: Scalar::parse(element, None).map(Scalar::bits), swizzle: swizzle.unwrap_or(0) })
    }

    /// Why a kernel that is compiled for this type would misread `map`, if it would. Its tile may be of another shape,
    /// since a kernel may fill its memory with several copies, but must fit.
    pub(super) fn check(&self, map: &TensorMap) -> Result<(), String> {
        let bits = 8 * map.element.size() as u32;
        if let Some(wanted) = self.element_bits.filter(|&wanted| wanted != bits) {
            return Err(format!("its elements have {bits} bits, and must have {wanted}"));
        }
        let elements = |tile: &[u32]| tile.iter().fold(1, |all: u64, &size| all.saturating_mul(size.into()));
        if map.tile.len() != self.tile.len() || elements(&map.tile) > elements(&self.tile) {
            let given = in_parentheses(map.tile.iter().rev());
            return Err(format!("its box is {given}, which does not fit the tile of {}", in_parentheses(&self.tile)));
        }
        if map.swizzle != self.swizzle {
            return Err(format!("its swizzle is of {} bytes, and must be of {}", map.swizzle, self.swizzle));
        }
        Ok(())
    }
}

impl Array {
    /// The map that copies it in boxes of the shape `tile`, outermost first. `swizzle` is 0, 32, 64 or 128 bytes.
    pub fn tensor_map(&self, tile: &[u32], swizzle: u32) -> Result<TensorMap, Error> {
        let refuse = |why: String| Err(Error::Arguments(format!("a tensor map {why}")));
        let element = match (self.dtype, self.dtype.size()) {
            (Dtype::Float(float::F16), _) => TensorElement::F16,
            (Dtype::Float(float::BF16), _) => TensorElement::BF16,
            (Dtype::Float(float::F32), _) => TensorElement::F32,
            (Dtype::Float(float::F64), _) => TensorElement::F64,
            (Dtype::Signed(32), _) => TensorElement::I32,
            (Dtype::Signed(64), _) => TensorElement::I64,
            (_, 1) => TensorElement::U8,
            (_, 2) => TensorElement::U16,
            (_, 4) => TensorElement::U32,
            (_, 8) => TensorElement::U64,
            (dtype, _) => return refuse(format!("cannot have elements of {dtype}")),
        };
        if self.place != Place::Device {
            return refuse("needs an array in the device's memory".into());
        }
        if tile.len() != self.shape.len() {
            return refuse(format!("of an array of rank {} needs a box of as many sizes", self.shape.len()));
        }
        let has_gaps_in_rows = self.shape.last() > Some(&1) && self.strides.last() != Some(&(element.size() as i64));
        if has_gaps_in_rows || self.strides.iter().any(|&stride| stride < 0) {
            let strides = in_parentheses(&self.strides);
            return refuse(format!("needs rows without gaps and no negative stride, and these are {strides} bytes"));
        }
        let sizes: Vec<_> = self.shape.iter().rev().map(|&size| size as u64).collect();
        let tile: Vec<_> = tile.iter().rev().copied().collect();
        let mut map = TensorMap::new(self.address, element, &sizes, &tile);
        map.strides = self.strides.iter().rev().skip(1).map(|&stride| stride as u64).collect();
        map.swizzle = swizzle;
        map.check().map(|()| map)
    }
}
