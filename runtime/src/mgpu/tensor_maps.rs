//! Tensor maps, from the forms in which MLIR's host code describes them.

use super::state::device;
use crate::{Error, Result, TensorElement, TensorMap};

/// Checks the numbers that say how to read the rest.
pub(super) fn kind(element: u32, rank: u64) -> Result<(TensorElement, usize)> {
    let known = TensorElement::from_number(element).filter(|_| (1..=5).contains(&rank));
    let unknown =
        || Error::Invalid(format!("a tensor map cannot have {rank} dimensions of the type numbered {element}"));
    Ok((known.ok_or_else(unknown)?, rank as usize))
}

/// `descriptor` has two pointers, an offset, the sizes and the strides. Here the outermost dimension comes first.
pub(super) fn of_memref(element: TensorElement, descriptor: &[i64], tile: &[i64]) -> Result<TensorMap> {
    let (sizes, strides) = descriptor[3..].split_at(tile.len());
    if strides.last() != Some(&1) && sizes.last() != Some(&1) {
        return Err(Error::Invalid(format!(
            "a tensor map needs an innermost stride of 1, and this memref has {strides:?}"
        )));
    }
    let bytes = |elements: i64| (elements as u64).wrapping_mul(element.size());
    let sizes = Vec::from_iter(sizes.iter().rev().map(|&size| size as u64));
    let tile = Vec::from_iter(tile.iter().rev().map(|&size| size.try_into().unwrap_or(u32::MAX)));
    let mut map = TensorMap::new((descriptor[1] as u64).wrapping_add(bytes(descriptor[2])), element, &sizes, &tile);
    map.strides = strides.iter().rev().skip(1).map(|&stride| bytes(stride)).collect();
    Ok(map)
}

/// The modes are in CUDA's numbering, in which each size is twice the one before and 0 is none.
pub(super) fn encode(mut map: TensorMap, [interleave, swizzle, promotion, fill]: [u32; 4]) -> Result<[u8; 128]> {
    let bytes = |number: u32, least: u32| if number == 0 { 0 } else { least << (number - 1).min(8) };
    map.interleave = bytes(interleave, 16);
    map.swizzle = bytes(swizzle, 32);
    map.l2_promotion = bytes(promotion, 64);
    map.fills_with_nan = fill != 0;
    device()?.encode_tensor_map(&map)
}
