//! The drivers' functions. CUDA's and HIP's module APIs are twins, so one table of signatures serves for most.

use std::ffi::{c_char, c_int, c_uint, c_void};

/// A context, stream, event, module or function of the driver's, or an address on its device.
pub(super) type Raw = usize;
pub(super) type Status = c_int;

/// A function of the driver's, with its name for messages.
#[derive(Clone, Copy)]
pub(super) struct Function<F> {
    pub name: &'static str,
    pub call: F,
}

/// Declares a table of functions, each with its name in every library that has it.
macro_rules! functions {
    ($table:ident { $($field:ident($($parameter:ty),*) = $names:expr;)* }) => {
        pub(super) struct $table {
            $(pub $field: $crate::gpu::api::Function<unsafe extern "C" fn($($parameter),*) -> $crate::gpu::api::Status>,)*
        }

        impl $table {
            /// Takes the name at `column` from each list of names.
            ///
            /// # Safety
            /// The library's functions must have these signatures, and it must stay loaded.
            pub(super) unsafe fn load(library: &libloading::Library, column: usize) -> Result<Self, libloading::Error> {
                // SAFETY: the caller's promise.
                unsafe {
                    Ok(Self {$($field: $crate::gpu::api::Function {
                        name: $names[column],
                        call: *library.get($names[column].as_bytes())?,
                    },)*})
                }
            }

            /// Each function's name, and its parameters' types.
            #[cfg(test)]
            #[allow(dead_code, reason = "the headers at hand lack the newest functions")]
            pub(super) fn signatures(column: usize) -> Vec<(&'static str, Vec<&'static str>)> {
                vec![$(($names[column], vec![$(stringify!($parameter)),*])),*]
            }
        }
    };
}
pub(super) use functions;

functions!(Api {
    init(c_uint) = ["cuInit", "hipInit"];
    version(*mut c_int) = ["cuDriverGetVersion", "hipRuntimeGetVersion"];
    device_count(*mut c_int) = ["cuDeviceGetCount", "hipGetDeviceCount"];
    device(*mut c_int, c_int) = ["cuDeviceGet", "hipDeviceGet"];
    device_name(*mut c_char, c_int, c_int) = ["cuDeviceGetName", "hipDeviceGetName"];
    synchronize() = ["cuCtxSynchronize", "hipDeviceSynchronize"];
    allocate(*mut Raw, usize) = ["cuMemAlloc_v2", "hipMalloc"];
    allocate_shared(*mut Raw, usize, c_uint) = ["cuMemAllocManaged", "hipMallocManaged"];
    free(Raw) = ["cuMemFree_v2", "hipFree"];
    register(Raw, usize, c_uint) = ["cuMemHostRegister_v2", "hipHostRegister"];
    unregister(Raw) = ["cuMemHostUnregister", "hipHostUnregister"];
    device_address(*mut Raw, Raw, c_uint) = ["cuMemHostGetDevicePointer_v2", "hipHostGetDevicePointer"];
    fill_8(Raw, u8, usize, Raw) = ["cuMemsetD8Async", "hipMemsetD8Async"];
    fill_16(Raw, u16, usize, Raw) = ["cuMemsetD16Async", "hipMemsetD16Async"];
    fill_32(Raw, u32, usize, Raw) = ["cuMemsetD32Async", "hipMemsetD32Async"];
    stream_create(*mut Raw, c_uint) = ["cuStreamCreate", "hipStreamCreateWithFlags"];
    stream_destroy(Raw) = ["cuStreamDestroy_v2", "hipStreamDestroy"];
    stream_synchronize(Raw) = ["cuStreamSynchronize", "hipStreamSynchronize"];
    stream_query(Raw) = ["cuStreamQuery", "hipStreamQuery"];
    stream_is_capturing(Raw, *mut c_int) = ["cuStreamIsCapturing", "hipStreamIsCapturing"];
    stream_wait(Raw, Raw, c_uint) = ["cuStreamWaitEvent", "hipStreamWaitEvent"];
    event_create(*mut Raw, c_uint) = ["cuEventCreate", "hipEventCreateWithFlags"];
    event_destroy(Raw) = ["cuEventDestroy_v2", "hipEventDestroy"];
    event_record(Raw, Raw) = ["cuEventRecord", "hipEventRecord"];
    event_synchronize(Raw) = ["cuEventSynchronize", "hipEventSynchronize"];
    event_elapsed(*mut f32, Raw, Raw) = ["cuEventElapsedTime", "hipEventElapsedTime"];
    module_load(*mut Raw, *const c_void) = ["cuModuleLoadData", "hipModuleLoadData"];
    module_unload(Raw) = ["cuModuleUnload", "hipModuleUnload"];
    function(*mut Raw, Raw, *const c_char) = ["cuModuleGetFunction", "hipModuleGetFunction"];
    launch(Raw, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Raw, *mut Raw, *mut Raw) =
        ["cuLaunchKernel", "hipModuleLaunchKernel"];
});

// These came with CUDA 11.2 and ROCm 5.2.
functions!(Pools {
    allocate(*mut Raw, usize, Raw) = ["cuMemAllocAsync", "hipMallocAsync"];
    free(Raw, Raw) = ["cuMemFreeAsync", "hipFreeAsync"];
});

// Statuses that have the same value for both.
pub(super) const NOT_READY: Status = 600;
pub(super) const NOT_SUPPORTED: Status = 801;

// Flags that have the same value for both.
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const ATTACH_GLOBAL: c_uint = 1;
pub(super) const REGISTER_PORTABLE_AND_MAPPED: c_uint = 3;

/// Calls a [`Function`], and turns its status into a result through `$vendor`.
macro_rules! call {
    ($vendor:expr, $function:expr $(, $argument:expr)*) => {
        match ($function.call)($($argument),*) {
            0 => Ok(()),
            status => Err($crate::Error::Call($function.name, $vendor.describe(status))),
        }
    };
}
pub(super) use call;
