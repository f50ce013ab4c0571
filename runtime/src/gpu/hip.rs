//! What is particular to AMD's HIP runtime.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use gpu_opt_objects::amd::{Chip, FAILURE_FLAG, TargetId};
use gpu_opt_objects::{CodeObject, Image, Kernel};
use libloading::Library;

use super::api::{Api, Raw, Status, call, functions};
use super::vendor::{Vendor, error_name};
use crate::driver::{Launch, Properties, lock};
use crate::{Backend, Error, Result};

functions!(Own {
    properties(*mut c_void, c_int) = ["hipGetDeviceProperties", "hipGetDevicePropertiesR0600"];
    device(*mut c_int) = ["hipGetDevice"; 2];
    set_device(c_int) = ["hipSetDevice"; 2];
    limit(*mut usize, c_int) = ["hipDeviceGetLimit"; 2];
    variable(*mut Raw, *mut usize, Raw, *const c_char) = ["hipModuleGetGlobal"; 2];
    allocate_on_host(*mut Raw, usize, c_uint) = ["hipHostMalloc"; 2];
    copy_now(Raw, Raw, usize, c_int) = ["hipMemcpy"; 2];
    copy(Raw, Raw, usize, c_int, Raw) = ["hipMemcpyAsync"; 2];
});

// This came with ROCm 5.3.
functions!(Limits {
    set(c_int, usize) = ["hipDeviceSetLimit"];
});

const LIMIT_STACK_SIZE: c_int = 0;
const HOST_MAPPED_AND_COHERENT: c_uint = 0x4000_0002;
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
    limits: Option<Limits>,
    device: c_int,
    /// The word that a failed assertion sets, and its address on the device. It is never freed, since that would wait.
    failure_flag: Mutex<Option<(&'static AtomicU32, Raw)>>,
}

/// The runtime that this process has loaded already, as torch does its own. A second one would not know its memory.
fn loaded_library() -> Option<PathBuf> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let mut files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let is_hip =
        |file: &&Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libamdhip64"));
    files.find(is_hip).map(Path::to_owned)
}

impl Hip {
    /// The address on the device of the word that a failed assertion sets.
    fn failure_flag(&self, api: &Api) -> Result<Raw> {
        let mut known = lock(&self.failure_flag);
        if let Some((_, on_device)) = *known {
            return Ok(on_device);
        }
        let mut on_host = 0;
        let mut on_device = 0;
        // SAFETY: each pointer is to a local of the type that the call writes, and the word is never freed.
        let flag = unsafe {
            call!(self, self.own.allocate_on_host, &raw mut on_host, size_of::<u32>(), HOST_MAPPED_AND_COHERENT)?;
            call!(self, api.device_address, &raw mut on_device, on_host, 0)?;
            AtomicU32::from_ptr(std::ptr::with_exposed_provenance_mut(on_host))
        };
        flag.store(0, Ordering::SeqCst);
        *known = Some((flag, on_device));
        Ok(on_device)
    }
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
        loaded_library().into_iter().chain(names.map(PathBuf::from)).chain(installed).collect()
    }

    unsafe fn load(library: &Library) -> Result<Self, libloading::Error> {
        // SAFETY: the caller's promise.
        unsafe {
            let own = Own::load(library, 1).or_else(|_| Own::load(library, 0))?;
            let error_name = *library.get(b"hipGetErrorName")?;
            Ok(Self {
                own,
                error_name,
                limits: Limits::load(library, 0).ok(),
                device: 0,
                failure_flag: Mutex::default(),
            })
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
            max_cluster_size: 0,
            target,
        })
    }

    fn own_place(&self) -> Raw {
        self.device as Raw
    }

    fn current(&self) -> Result<Raw> {
        let mut device = 0;
        // SAFETY: the pointer is to a local of the type that the call writes.
        unsafe { call!(self, self.own.device, &raw mut device) }.map(|()| device as Raw)
    }

    fn set_current(&self, device: Raw) -> Result<()> {
        // SAFETY: it takes no pointers.
        unsafe { call!(self, self.own.set_device, device as c_int) }
    }

    /// ROCm 6 aborts the process on a trap, so a module that asserts is told where to report in place of one.
    unsafe fn prepare_module(&self, api: &Api, module: Raw, image: &Image<'_>) -> Result<()> {
        // Asking for a variable that is not there would leave an error for the next `hipGetLastError`.
        if !image.bytes.windows(FAILURE_FLAG.len()).any(|bytes| bytes == FAILURE_FLAG.as_bytes()) {
            return Ok(());
        }
        let name = CString::new(FAILURE_FLAG).unwrap_or_default();
        let flag = self.failure_flag(api)?;
        let mut variable = 0;
        let mut size = 0;
        // SAFETY: the caller's promise, and the copy is no larger than either side.
        unsafe {
            if (self.own.variable.call)(&raw mut variable, &raw mut size, module, name.as_ptr()) != 0 {
                return Ok(());
            }
            let from = (&raw const flag).expose_provenance();
            call!(self, self.own.copy_now, variable, from, size.min(size_of_val(&flag)), MEMCPY_DEFAULT)
        }
    }

    /// HIP gives a dynamic stack 1 KiB unless it is told otherwise, and does not notice an overflow.
    unsafe fn prepare_kernel(&self, _: Raw, kernel: &Kernel) -> Result<()> {
        let most = Chip::MAX_DYNAMIC_STACK;
        if kernel.uses_dynamic_stack != Some(true) {
            return Ok(());
        }
        if let Some(fixed) = kernel.scratch().filter(|&fixed| fixed > most) {
            let why =
                format!("`{}` has a dynamic stack of at least {fixed} bytes, and HIP gives one {most}", kernel.name);
            return Err(Error::Invalid(why));
        }
        let too_old = || Error::OldDriver(format!("`{}` has a dynamic stack, which needs ROCm 5.3", kernel.name));
        let limits = self.limits.as_ref().ok_or_else(too_old)?;
        let mut size = 0;
        // SAFETY: the pointer is to a local of the type that the call writes.
        unsafe {
            call!(self, self.own.limit, &raw mut size, LIMIT_STACK_SIZE)?;
            if size < most as usize { call!(self, limits.set, LIMIT_STACK_SIZE, most as usize) } else { Ok(()) }
        }
    }

    fn take_failure(&self) -> Result<()> {
        match *lock(&self.failure_flag) {
            Some((flag, _)) if flag.swap(0, Ordering::SeqCst) != 0 => {
                Err(Error::Fault("a kernel failed an assertion, and has printed its message".into()))
            }
            _ => Ok(()),
        }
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
