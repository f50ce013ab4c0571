//! Programs on a device, and launches of their kernels.

use std::collections::HashMap;
use std::ffi::c_char;
use std::sync::{Arc, Mutex, PoisonError};

use gpu_opt::runtime::call::{Argument, Signature};
use gpu_opt::runtime::{self, Device, Dispatch, Kernel};
use gpu_opt::{Program, Source};

use crate::arguments::GpuOptArgument;
use crate::compiling::GpuOptCompiler;
use crate::devices::{GpuOptDevice, Memory};
use crate::failure::{note, note_of_device};
use crate::text::{self, list, text};

/// One source's kernels and host functions, on a device. Threads may share one.
pub struct GpuOptProgram {
    pub(crate) program: Program,
    /// Those that have been launched, by name.
    kernels: Mutex<HashMap<String, Kernel>>,
    pub(crate) source: Source,
    device: Device,
    _memory: Arc<Memory>,
}

/// The sizes of a launch.
#[repr(C)]
pub struct GpuOptLaunch {
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// The threads of a block along each.
    pub block: [u32; 3],
    /// The blocks of a cluster along each, or zeros for no clusters.
    pub cluster: [u32; 3],
    /// The bytes of dynamic workgroup memory for each block.
    pub shared: u32,
}

impl GpuOptProgram {
    fn kernel(&self, name: String) -> gpu_opt::Result<Kernel> {
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if !kernels.contains_key(&name) {
            kernels.insert(name.clone(), self.program.kernel(&name)?);
        }
        Ok(kernels[&name].clone())
    }
}

/// # Safety
/// Each argument's pointers must be what their comments say.
pub(crate) unsafe fn read_all(signature: &Signature, given: &[GpuOptArgument]) -> runtime::Result<Vec<Argument>> {
    let mut arguments = Vec::new();
    for (position, argument) in given.iter().enumerate() {
        // SAFETY: the caller's promise.
        arguments.push(unsafe { argument.read() }.map_err(|why| signature.blame(position, why))?);
    }
    Ok(arguments)
}

/// Compiles `size` bytes of MLIR for the device, and loads the result. An object that is compiled already is loaded as
/// it is. Null if that fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_load(
    compiler: &GpuOptCompiler,
    device: &GpuOptDevice,
    name: *const c_char,
    source: *const u8,
    size: usize,
) -> Option<Box<GpuOptProgram>> {
    // SAFETY: the caller passes a C string, and that many bytes.
    let source = note(unsafe { text::source(name, source, size) }, None)?;
    let program = note(compiler.0.session(device.device.clone()).add(&source), Some(&source))?;
    Some(Box::new(GpuOptProgram {
        program,
        kernels: Mutex::default(),
        source,
        device: device.device.clone(),
        _memory: device.memory.clone(),
    }))
}

/// Unloads a program. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_unload(program: Option<Box<GpuOptProgram>>) {
    drop(program);
}

/// Launches a kernel with the `count` arguments of its source, and waits for it. False if that fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_launch(
    program: &GpuOptProgram,
    kernel: *const c_char,
    sizes: &GpuOptLaunch,
    arguments: *const GpuOptArgument,
    count: usize,
) -> bool {
    // SAFETY: the caller passes a C string.
    let Some(kernel) = note(program.kernel(unsafe { text(kernel) }), None) else { return false };
    let mut dispatch = Dispatch::new(sizes.grid, sizes.block).dynamic_shared_memory(sizes.shared);
    if sizes.cluster != [0; 3] {
        dispatch = dispatch.cluster(sizes.cluster);
    }
    let outcome = program.device.stream().and_then(|stream| {
        // SAFETY: the caller passes that many arguments, and running the kernel on them is what they have asked for.
        unsafe { kernel.call(&stream, &dispatch, &read_all(kernel.signature()?, list(arguments, count))?) }?;
        stream.synchronize()
    });
    note_of_device(outcome, Some(&program.source)).is_some()
}
