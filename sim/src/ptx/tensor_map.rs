//! The simulator's own form of a tensor map, which is opaque on a GPU. Each field holds what `tensormap.replace` sets.

use std::ops::Range;

use gpu_opt_objects::nvidia::{TensorElement, TensorMap};

use crate::memory::little_endian;

pub(super) const SIZE: usize = 128;
/// No tile is larger than a block's workgroup memory.
const MAX_TILE_SIZE: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) struct Field {
    offset: usize,
    pub size: usize,
    /// How many of them there are in a row.
    pub count: usize,
}

const fn field(offset: usize, size: usize, count: usize) -> Field {
    Field { offset, size, count }
}

const ADDRESS: Field = field(0, 8, 1);
const STRIDES: Field = field(8, 8, 4);
const SIZES: Field = field(40, 4, 5);
const TILE: Field = field(60, 4, 5);
const STEPS: Field = field(80, 4, 5);
/// One less than the rank.
const RANK: Field = field(100, 4, 1);
const ELEMENT: Field = field(104, 4, 1);
const INTERLEAVE: Field = field(108, 4, 1);
const SWIZZLE: Field = field(112, 4, 1);
const FILL: Field = field(116, 4, 1);

/// In PTX's numbering, which is not the driver's.
const ELEMENTS: [TensorElement; 13] = {
    use TensorElement::*;
    [U8, U16, U32, I32, U64, I64, F16, F32, F32Flushed, F64, BF16, Tf32, Tf32Flushed]
};

impl Field {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "global_address" => ADDRESS,
            "global_stride" => STRIDES,
            "global_dim" => SIZES,
            "box_dim" => TILE,
            "element_stride" => STEPS,
            "rank" => RANK,
            "elemtype" => ELEMENT,
            "interleave_layout" => INTERLEAVE,
            "swizzle_mode" => SWIZZLE,
            "fill_mode" => FILL,
            _ => return None,
        })
    }

    pub fn range(self, index: usize) -> Range<usize> {
        self.offset + index * self.size..self.offset + (index + 1) * self.size
    }
}

/// The bytes that a kernel on the simulator takes for `map`.
pub fn encode_tensor_map(map: &TensorMap) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    let mut set = |field: Field, values: &[u64]| {
        for (index, value) in values.iter().enumerate().take(field.count) {
            bytes[field.range(index)].copy_from_slice(&value.to_le_bytes()[..field.size]);
        }
    };
    let widen = |values: &[u32]| Vec::from_iter(values.iter().map(|&value| u64::from(value)));
    set(ADDRESS, &[map.address]);
    set(STRIDES, &map.strides);
    set(SIZES, &map.sizes);
    set(TILE, &widen(&map.tile));
    set(STEPS, &widen(&map.steps));
    set(RANK, &[map.sizes.len().wrapping_sub(1) as u64]);
    set(ELEMENT, &[ELEMENTS.iter().position(|element| *element == map.element).map_or(u64::MAX, |it| it as u64)]);
    set(INTERLEAVE, &[(map.interleave / 16).into()]);
    set(SWIZZLE, &[(map.swizzle / 16).checked_ilog2().unwrap_or(0).into()]);
    set(FILL, &[map.fills_with_nan.into()]);
    bytes
}

/// The error says what is wrong with the map.
pub(super) fn decode(bytes: &[u8]) -> Result<TensorMap, String> {
    let get = |field: Field, index: usize| little_endian(&bytes[field.range(index)]);
    let rank = get(RANK, 0) as usize + 1;
    let element = ELEMENTS.get(get(ELEMENT, 0) as usize);
    let Some(&element) = element.filter(|_| rank <= SIZES.count && get(SWIZZLE, 0) <= 3) else {
        return Err("its rank, type or swizzle is unknown".into());
    };
    let list = |field: Field, count: usize| Vec::from_iter((0..count).map(|index| get(field, index)));
    let narrow = |field: Field| Vec::from_iter(list(field, rank).into_iter().map(|value| value as u32));
    let mut map = TensorMap::new(get(ADDRESS, 0), element, &list(SIZES, rank), &narrow(TILE));
    map.strides = list(STRIDES, rank - 1);
    map.steps = narrow(STEPS);
    map.fills_with_nan = get(FILL, 0) != 0;
    map.swizzle = if get(SWIZZLE, 0) == 0 { 0 } else { 16 << get(SWIZZLE, 0) };
    map.check().map_err(|error| error.to_string())?;
    if get(INTERLEAVE, 0) != 0 {
        return Err("interleaved tensors are not modelled".into());
    }
    let counts = map.tile.iter().zip(&map.steps).skip(1).map(|(size, step)| u64::from(size.div_ceil(*step)));
    if counts.product::<u64>() * u64::from(map.tile[0]) * element.size() > MAX_TILE_SIZE {
        return Err("its tile is larger than workgroup memory".into());
    }
    Ok(map)
}
