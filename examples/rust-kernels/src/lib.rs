//! Kernels for both vendors that use `core`: slices with bounds checks, iterators, and math.

#![no_std]
#![feature(abi_gpu_kernel, core_intrinsics, link_llvm_intrinsics)]
#![allow(internal_features)]

mod gpu;

use core::intrinsics::{cosf64, expf32, sinf32, sqrtf64};
use core::slice;

/// `out[i] = a * sin(x[i]) + exp(x[i])`. It panics if `out` is shorter than `x`.
///
/// # Safety
/// The pointers must be to that many elements.
#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn wave(a: f32, x: *const f32, count: usize, out: *mut f32, room: usize) {
    // SAFETY: the caller's promise. Each thread writes its own element.
    let (x, out) = unsafe { (slice::from_raw_parts(x, count), slice::from_raw_parts_mut(out, room)) };
    let i = gpu::global_id();
    if let Some(&x) = x.get(i) {
        out[i] = a * sinf32(x) + expf32(x);
    }
}

/// The length of each row's vector of cosines.
///
/// # Safety
/// `rows` must be to `count * width` elements, and `out` to `count`.
#[unsafe(no_mangle)]
pub unsafe extern "gpu-kernel" fn norms(rows: *const f64, count: u32, width: u16, out: *mut f64) {
    let count = count as usize;
    let width = usize::from(width);
    let i = gpu::global_id();
    // SAFETY: the caller's promise.
    let rows = unsafe { slice::from_raw_parts(rows, count * width) };
    if let Some(row) = rows.chunks_exact(width).nth(i) {
        // SAFETY: there is a row `i`, so there is an element `i`.
        unsafe { *out.add(i) = sqrtf64(row.iter().map(|&x| cosf64(x)).map(|x| x * x).sum()) };
    }
}

/// A device function, which a kernel in another language can call.
#[unsafe(no_mangle)]
pub extern "C" fn smoothstep(x: f32) -> f32 {
    let x = if x < 0.0 { 0.0 } else { x.min(1.0) };
    x * x * (3.0 - 2.0 * x)
}

/// Prints where the panic was, and stops the launch with an error. `loop {}` here would hang the GPU.
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    if let Some(place) = info.location() {
        gpu::print(c"panicked at line %u, column %u\n", [place.line(), place.column()]);
    }
    core::intrinsics::abort()
}
