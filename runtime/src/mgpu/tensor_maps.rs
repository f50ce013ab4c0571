//! Tensor maps, from the forms in which MLIR's host code describes them.

#![allow(clippy::too_many_arguments)]

use std::slice::from_raw_parts;

use super::calls::{Made, note_made};
use super::context::Context;
use crate::driver::lock;
use crate::{Error, Result, TensorElement, TensorMap};

impl Context {
    #[rustfmt::skip]
    pub unsafe fn encode_tensor_map(
        &self, encoded: *mut [u8; 128], element: u32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
        tile: *const u32, steps: *const u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32,
    ) -> Result<()> {
        let (element, rank) = kind(element, rank.into())?;
        // SAFETY: see the module's comment.
        unsafe {
            let mut map = TensorMap::new(address, element, from_raw_parts(sizes, rank), from_raw_parts(tile, rank));
            map.strides = (0..rank - 1).map(|axis| *strides.add(axis)).collect();
            map.steps = from_raw_parts(steps, rank).into();
            *encoded = self.device()?.encode_tensor_map(&with_modes(map, [interleave, swizzle, promotion, fill]))?;
        }
        Ok(())
    }

    /// Returns the map's address on the device. MLIR's host code never frees it.
    #[rustfmt::skip]
    pub unsafe fn upload_tensor_map(
        &self, rank: u64, fields: *const i64, element: u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32,
        tile: *const i64,
    ) -> Result<u64> {
        let (element, rank) = kind(element, rank)?;
        // SAFETY: see the module's comment.
        let map = unsafe { of_memref(element, from_raw_parts(fields, 3 + 2 * rank), from_raw_parts(tile, rank)) }?;
        let device = self.device()?;
        let encoded = device.encode_tensor_map(&with_modes(map, [interleave, swizzle, promotion, fill]))?;
        let buffer = device.stream()?.upload(&encoded)?;
        let address = buffer.address();
        lock(&self.buffers).insert(address, buffer);
        note_made(Made::Buffer(address));
        Ok(address)
    }
}

/// Checks the numbers that say how to read the rest.
fn kind(element: u32, rank: u64) -> Result<(TensorElement, usize)> {
    let known = TensorElement::from_number(element).filter(|_| (1..=5).contains(&rank));
    let unknown =
        || Error::Invalid(format!("a tensor map cannot have {rank} dimensions of the type numbered {element}"));
    Ok((known.ok_or_else(unknown)?, rank as usize))
}

/// `descriptor` has two pointers, an offset, the sizes and the strides. Here the outermost dimension comes first.
fn of_memref(element: TensorElement, descriptor: &[i64], tile: &[i64]) -> Result<TensorMap> {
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
fn with_modes(mut map: TensorMap, [interleave, swizzle, promotion, fill]: [u32; 4]) -> TensorMap {
    let bytes = |number: u32, least: u32| if number == 0 { 0 } else { least << (number - 1).min(8) };
    map.interleave = bytes(interleave, 16);
    map.swizzle = bytes(swizzle, 32);
    map.l2_promotion = bytes(promotion, 64);
    map.fills_with_nan = fill != 0;
    map
}
