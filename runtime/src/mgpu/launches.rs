//! A program's launches.

#![allow(clippy::too_many_arguments)]

use std::ffi::c_void;

use gpu_opt_objects::Argument;

use super::context::Context;
use crate::driver::lock;
use crate::{Dispatch, Error, Kernel, Result, Stream};

impl Context {
    #[rustfmt::skip]
    pub unsafe fn launch(
        &self, kernel: *const Kernel, gx: i64, gy: i64, gz: i64, bx: i64, by: i64, bz: i64, shared: i32,
        stream: *const Stream, arguments: *const *const u8, _extra: *const c_void, count: usize,
    ) -> Result<()> {
        let dispatch = dispatch([gx, gy, gz], [bx, by, bz], shared)?;
        // SAFETY: see the module's comment.
        unsafe {
            let mut blob = gather(&*kernel, arguments, Some(count))?;
            self.use_device_addresses(&*kernel, &mut blob);
            self.on(stream, |stream| (*kernel).launch_packed(stream, &dispatch, &blob))
        }
    }

    #[rustfmt::skip]
    pub unsafe fn launch_clusters(
        &self, kernel: *const Kernel, cx: i64, cy: i64, cz: i64, gx: i64, gy: i64, gz: i64, bx: i64, by: i64, bz: i64,
        shared: i32, stream: *const Stream, arguments: *const *const u8, _extra: *const c_void,
    ) -> Result<()> {
        let dispatch = dispatch([gx, gy, gz], [bx, by, bz], shared)?.cluster(sizes("cluster", [cx, cy, cz])?);
        // SAFETY: see the module's comment.
        unsafe {
            let mut blob = gather(&*kernel, arguments, None)?;
            self.use_device_addresses(&*kernel, &mut blob);
            self.on(stream, |stream| (*kernel).launch_packed(stream, &dispatch, &blob))
        }
    }

    /// A HIP device may know registered memory by another address than the host's, which is what the code passes.
    fn use_device_addresses(&self, kernel: &Kernel, blob: &mut [u8]) {
        if lock(&self.registered).is_empty() {
            return;
        }
        let arguments = kernel.info().args.as_deref().unwrap_or_default();
        let read = |blob: &[u8], argument: &Argument| {
            let bytes = blob.get(argument.offset as usize..)?.get(..argument.size as usize)?;
            let narrow = || Some(i32::from_le_bytes(bytes.try_into().ok()?) as u64);
            bytes.try_into().map(u64::from_le_bytes).ok().or_else(narrow)
        };
        for (position, argument) in arguments.iter().enumerate().filter(|(_, it)| it.is_pointer() && it.size == 8) {
            let Some(pointer) = read(blob, argument) else { continue };
            // What is registered starts at a view's first element, which may be far past its pointer.
            let memref = argument.source.as_ref().and_then(|source| source.memref.as_ref());
            let passed = || read(blob, arguments.get(position + 1)?);
            let offset = memref.and_then(|memref| memref.offset.map(|offset| offset as u64).or_else(passed));
            let element_size = memref.and_then(|memref| memref.element_size).unwrap_or(0);
            if let Some(shift) = self.shift_of(pointer.wrapping_add(offset.unwrap_or(0).wrapping_mul(element_size))) {
                blob[argument.offset as usize..][..8].copy_from_slice(&pointer.wrapping_add(shift).to_le_bytes());
            }
        }
    }
}

fn sizes(what: &str, sizes: [i64; 3]) -> Result<[u32; 3]> {
    if sizes.iter().any(|&size| u32::try_from(size).is_err()) {
        return Err(Error::Invalid(format!("{sizes:?} is no size for a {what}")));
    }
    Ok(sizes.map(|size| size as u32))
}

fn dispatch(grid: [i64; 3], block: [i64; 3], shared: i32) -> Result<Dispatch> {
    let shared = shared.try_into().map_err(|_| Error::Invalid(format!("{shared} is no size for shared memory")))?;
    Ok(Dispatch::new(sizes("grid", grid)?, sizes("block", block)?).dynamic_shared_memory(shared))
}

/// The arguments as a C structure. MLIR passes a pointer to each and no sizes, so those come from the kernel's table.
unsafe fn gather(kernel: &Kernel, pointers: *const *const u8, count: Option<usize>) -> Result<Vec<u8>> {
    let refuse = |why: String| Error::Invalid(format!("`{}` {why}", kernel.info().name));
    let parameters =
        kernel.layout().parameters().ok_or_else(|| refuse("has no description of its arguments".into()))?;
    if let Some(count) = count.filter(|&count| count != parameters.len()) {
        return Err(refuse(format!("takes {} arguments, and was given {count}", parameters.len())));
    }
    let mut blob = Vec::new();
    for (position, parameter) in parameters.iter().enumerate() {
        blob.resize(parameter.offset as usize, 0);
        // SAFETY: the caller's promise.
        blob.extend(unsafe { std::slice::from_raw_parts(*pointers.add(position), parameter.size as usize) });
    }
    Ok(blob)
}
