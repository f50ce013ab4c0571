//! Calls into the kit's own compiled code.
#![allow(unsafe_code)]

use std::path::Path;

use anyhow::Result;
use gpu_opt_runtime::{Dispatch, Kernel, Stream, Value};

use crate::contents::Example;

/// Runs the `main` of a host object that has been linked as a shared library, and flushes what it printed.
pub fn run_program(path: &Path) -> Result<()> {
    // SAFETY: the library is the kit's own, and its constructors only load modules.
    let library = unsafe { libloading::Library::new(path) }?;
    // SAFETY: each conformance program's `main` takes and returns nothing. A null stream means all of them.
    unsafe {
        library.get::<unsafe extern "C" fn()>(b"main")?();
        libc::fflush(std::ptr::null_mut());
    }
    // Unloading it would unload the runtime too, and the next program would have to start the driver again.
    std::mem::forget(library);
    Ok(())
}

pub fn launch(kernel: &Kernel, stream: &Stream, example: &Example, arguments: &[Value]) -> Result<()> {
    // SAFETY: these are the sizes and the buffers with which the simulator checks this kernel.
    Ok(unsafe { kernel.launch(stream, &Dispatch::new(example.grid, example.block), arguments) }?)
}
