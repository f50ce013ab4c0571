//! Walks two arrays of one shape together, in the longest runs of bytes that are unbroken in both.

use super::Array;

/// Calls `visit` with the address of each run in `one`, its address in `other`, and its length.
pub(super) fn for_each_run(one: &Array, other: &Array, mut visit: impl FnMut(u64, u64, usize)) {
    if one.is_empty() {
        return;
    }
    let mut length = one.dtype.size();
    let mut rank = one.shape.len();
    while let Some(axis) = rank.checked_sub(1)
        && (one.shape[axis] == 1 || one.strides[axis] == length as i64 && other.strides[axis] == length as i64)
    {
        length *= one.shape[axis];
        rank = axis;
    }

    let mut indices = vec![0; rank];
    let mut addresses = [one.address, other.address];
    let advance = |addresses: &mut [u64; 2], axis: usize, steps: i64| {
        addresses[0] = addresses[0].wrapping_add_signed(steps.wrapping_mul(one.strides[axis]));
        addresses[1] = addresses[1].wrapping_add_signed(steps.wrapping_mul(other.strides[axis]));
    };
    loop {
        visit(addresses[0], addresses[1], length);
        let Some(axis) = (0..rank).rfind(|&axis| indices[axis] + 1 < one.shape[axis]) else { return };
        indices[axis] += 1;
        advance(&mut addresses, axis, 1);
        for (inner, index) in indices.iter_mut().enumerate().skip(axis + 1) {
            advance(&mut addresses, inner, -(std::mem::take(index) as i64));
        }
    }
}

/// Copies to `to` each element of `after` that differs from that of `before`, and writes no other byte.
///
/// # Safety
/// `to` must be writable for as many bytes as `after` has.
pub(super) unsafe fn copy_changes(before: &[u8], after: &[u8], to: *mut u8, element_size: usize) {
    // With a size that is known here, the comparison and the copy are one instruction each.
    #[inline(always)]
    unsafe fn copy(before: &[u8], after: &[u8], to: *mut u8, size: usize) {
        for (position, (old, new)) in before.chunks_exact(size).zip(after.chunks_exact(size)).enumerate() {
            if old != new {
                // SAFETY: the caller's promise.
                unsafe { to.add(position * size).copy_from_nonoverlapping(new.as_ptr(), size) };
            }
        }
    }
    if before == after {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        match element_size {
            1 => copy(before, after, to, 1),
            2 => copy(before, after, to, 2),
            4 => copy(before, after, to, 4),
            8 => copy(before, after, to, 8),
            size => copy(before, after, to, size),
        }
    }
}
