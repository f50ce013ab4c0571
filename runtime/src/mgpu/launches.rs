//! A program's launches.

#![allow(clippy::too_many_arguments)]

use std::ffi::c_void;

use super::context::Context;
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
            let blob = gather(&*kernel, arguments, Some(count))?;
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
            let blob = gather(&*kernel, arguments, None)?;
            self.on(stream, |stream| (*kernel).launch_packed(stream, &dispatch, &blob))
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
