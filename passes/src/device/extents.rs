//! How much memory a kernel can reach through a memref.

use melior::ir::TypeLike;

use crate::mlir::{Op, Type, TypeExt, Value, ValueExt};

/// The operations whose result has only elements of their first operand.
const VIEWS: &[&str] = &[
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.subview",
    "memref.transpose",
];
/// Those outside `affine` and `vector` that touch only a memref's own elements.
const ACCESSES: &[&str] = &[
    "gpu.subgroup_mma_load_matrix",
    "gpu.subgroup_mma_store_matrix",
    "memref.atomic_rmw",
    "memref.copy",
    "memref.dim",
    "memref.generic_atomic_rmw",
    "memref.load",
    "memref.prefetch",
    "memref.store",
    "nvgpu.device_async_copy",
];

/// The bytes between two of `ty` in an array, where that is the same on every target.
pub(super) fn size_in_memory(ty: Type<'_>) -> Option<u64> {
    if let Some(part) = ty.complex_part() {
        return Some(2 * size_in_memory(part)?);
    }
    let bits = u64::from(ty.element().bit_width()?);
    if ty.is_vector() {
        let bits = ty.vector_shape().into_iter().try_fold(bits, u64::checked_mul)?;
        return (bits.is_power_of_two() && ty.element().bit_width()? >= 8).then_some(bits / 8);
    }
    (bits <= 128 && !ty.is_shaped()).then(|| bits.div_ceil(8).next_power_of_two())
}

/// Whether every access through `memref` is within `limit` bytes after its pointer. Its type alone does not show that:
/// `memref<1xf32>` may be a bare pointer that the kernel gives a real shape.
pub(super) fn stays_within(memref: Value<'_>, limit: u64) -> bool {
    if extent(memref.ty()).is_none_or(|bytes| bytes > limit) {
        return false;
    }
    let mut views = vec![memref];
    while let Some(view) = views.pop() {
        for user in view.users() {
            if VIEWS.contains(&user.name()) {
                views.extend(user.results());
            } else if !is_access(user, view) {
                return false;
            }
        }
    }
    true
}

/// The bytes from a static memref's pointer to the end of its last element.
fn extent(ty: Type<'_>) -> Option<u64> {
    let (strides, offset) = ty.strides_and_offset()?;
    let mut last = u64::try_from(offset).ok()?;
    for (size, stride) in ty.shape()?.into_iter().zip(strides) {
        last = last.checked_add(size?.checked_sub(1)?.checked_mul(u64::try_from(stride).ok()?)?)?;
    }
    let element = if ty.element().is_index() { 8 } else { size_in_memory(ty.element())? };
    last.checked_add(1)?.checked_mul(element)
}

fn is_access<'a>(op: Op<'a>, memref: Value<'a>) -> bool {
    let is_known = ACCESSES.contains(&op.name()) || matches!(op.dialect(), "affine" | "vector") && !op.has_body();
    let is_stored = op.name().ends_with(".store") && op.operands()[0] == memref;
    let passes_it_on = op.name() == "affine.yield" || op.results().iter().any(|result| result.ty().is_mem_ref());
    is_known && !is_stored && !passes_it_on
}
