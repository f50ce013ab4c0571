//! What is particular to AMD's HIP runtime.

use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use gpu_opt_objects::CodeObject;
use gpu_opt_objects::amd::{Chip, TargetId};
use libloading::Library;

use super::api::{Api, Raw, Status, call, functions};
use super::{Vendor, error_name};
use crate::driver::{Launch, Properties};
use crate::{Backend, Error, Result};

functions!(Own {
    properties(*mut c_void, c_int) = ["hipGetDeviceProperties", "hipGetDevicePropertiesR0600"];
    set_device(c_int) = ["hipSetDevice"; 2];
    copy(Raw, Raw, usize, c_int, Raw) = ["hipMemcpyAsync"; 2];
});

const MEMCPY_DEFAULT: c_int = 4;
const LAUNCH_BUFFER_POINTER: Raw = 1;
const LAUNCH_BUFFER_SIZE: Raw = 2;
const LAUNCH_END: Raw = 3;
/// Several times the size of any version's `hipDeviceProp_t`.
pub(super) const PROPERTIES_SIZE: usize = 8192;
/// The device's name comes first in that structure.
const NAME_SIZE: usize = 256;

pub(super) struct Hip {
    own: Own,
    error_name: unsafe extern "C" fn(Status) -> *const c_char,
    device: c_int,
}

/// The target ID in a `hipDeviceProp_t`. Its offset differs between versions, so it is found by its text.
fn target_id(properties: &[u8]) -> Option<String> {
    let strings = properties.get(NAME_SIZE..)?.split(|&byte| byte == 0).map(String::from_utf8_lossy);
    let mut ids = strings.filter_map(|text| Some(text[text.find("gfx")?..].to_owned()));
    ids.rfind(|id| id.bytes().all(|byte| byte.is_ascii_graphic()))
}

impl Vendor for Hip {
    const BACKEND: Backend = Backend::Hip;
    const COLUMN: usize = 1;
    const VARIABLE: &str = "GPU_OPT_HIP_DRIVER";
    const PRODUCT: &str = "ROCm";
    const REMEDY: &str = "compile with `--code-object-version=5`";

    fn release(version: u32) -> (u32, u32) {
        (version / 10_000_000, version / 100_000 % 100)
    }

    fn check(object: &CodeObject) -> Result<()> {
        let formats = object.metadata.get("amdhsa.printf").and_then(|formats| formats.as_array());
        // HIP's own buffered `printf` lists its formats here too, all with the number 0.
        if formats.into_iter().flatten().filter_map(|format| format.as_str()).any(|format| !format.starts_with("0:0:"))
        {
            let why =
                "the object prints in OpenCL's format, which HIP cannot read; lower `gpu.printf` with `runtime=HIP`";
            return Err(Error::Invalid(why.into()));
        }
        Ok(())
    }

    fn libraries() -> Vec<PathBuf> {
        let names = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"];
        let roots = std::env::var_os("ROCM_PATH").filter(|it| !it.is_empty()).into_iter().chain(["/opt/rocm".into()]);
        let installed = roots.flat_map(|root| names.map(|name| Path::new(&root).join("lib").join(name)));
        names.into_iter().map(PathBuf::from).chain(installed).collect()
    }

    unsafe fn load(library: &Library) -> Result<Self, libloading::Error> {
        // SAFETY: the caller's promise.
        unsafe {
            let own = Own::load(library, 1).or_else(|_| Own::load(library, 0))?;
            Ok(Self { own, error_name: *library.get(b"hipGetErrorName")?, device: 0 })
        }
    }

    fn describe(&self, status: Status) -> String {
        // SAFETY: the runtime gives a static string.
        unsafe { error_name((self.error_name)(status), status) }
    }

    fn attach(&mut self, device: c_int, name: String) -> Result<Properties> {
        self.device = device;
        let mut words = [0_u64; PROPERTIES_SIZE / 8];
        // SAFETY: the buffer is larger than the structure, and as aligned.
        unsafe { call!(self, self.own.properties, words.as_mut_ptr().cast(), device)? };
        let target = target_id(bytemuck::cast_slice(&words));
        let target = target.ok_or_else(|| Error::NoDevice(Self::BACKEND, format!("{name} has no AMD target ID")))?;
        Ok(Properties {
            name,
            max_block: [1024; 3],
            max_grid: Chip::MAX_GRID,
            max_threads: u32::MAX.into(),
            max_shared_memory: target.parse::<TargetId>().ok().map(|id| id.chip.workgroup_memory_limit()),
            has_clusters: false,
            target,
        })
    }

    fn activate(&self) -> Result<()> {
        // SAFETY: it takes no pointers.
        unsafe { call!(self, self.own.set_device, self.device) }
    }

    unsafe fn copy(&self, stream: Raw, to: Raw, from: Raw, size: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!(self, self.own.copy, to, from, size, MEMCPY_DEFAULT, stream) }
    }

    unsafe fn launch(&self, api: &Api, stream: Raw, function: Raw, mut launch: Launch<'_>) -> Result<()> {
        // HIP ignores the size and reads each argument at its offset, which is why it is given the whole segment.
        let start = launch.segment.as_mut_ptr().expose_provenance();
        let size = launch.segment.len();
        let mut extra =
            [LAUNCH_BUFFER_POINTER, start, LAUNCH_BUFFER_SIZE, (&raw const size).expose_provenance(), LAUNCH_END];
        // It refuses a buffer for a kernel that has only hidden arguments.
        let has_none = size == 0 || launch.layout.parameters().is_some_and(<[_]>::is_empty);
        let extra = if has_none { null_mut() } else { extra.as_mut_ptr() };
        let [gx, gy, gz] = launch.dispatch.grid;
        let [bx, by, bz] = launch.dispatch.block;
        let shared_memory = launch.dispatch.dynamic_shared_memory;
        // SAFETY: the caller's promise.
        unsafe { call!(self, api.launch, function, gx, gy, gz, bx, by, bz, shared_memory, stream, null_mut(), extra) }
    }
}
