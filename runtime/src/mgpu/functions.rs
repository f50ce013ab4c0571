//! The one list of the `mgpu*` functions.

/// Calls the macro `$define` with each function's C signature, and the method of [`Context`](super::Context) that does
/// its work. The types that it names must be in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! mgpu_functions {
    ($define:ident) => {
        $define! {
            mgpuModuleLoad(image: *const u8, size: usize) -> *mut Binary = load_binary;
            mgpuModuleLoadJIT(text: *const c_char, level: i32) -> *mut Binary = load_assembly;
            mgpuModuleUnload(binary: *mut Binary) -> () = unload_binary;
            mgpuModuleGetFunction(binary: *const Binary, name: *const c_char) -> *const Kernel = find_kernel;
            mgpuLaunchKernel(
                kernel: *const Kernel, gx: i64, gy: i64, gz: i64, bx: i64, by: i64, bz: i64, shared: i32,
                stream: *const Stream, arguments: *const *const u8, extra: *const c_void, count: usize
            ) -> () = launch;
            mgpuLaunchClusterKernel(
                kernel: *const Kernel, cx: i64, cy: i64, cz: i64, gx: i64, gy: i64, gz: i64, bx: i64, by: i64, bz: i64,
                shared: i32, stream: *const Stream, arguments: *const *const u8, extra: *const c_void
            ) -> () = launch_clusters;

            mgpuStreamCreate() -> *mut Stream = create_stream;
            mgpuStreamDestroy(stream: *mut Stream) -> () = destroy_stream;
            mgpuStreamSynchronize(stream: *const Stream) -> () = wait_for_stream;
            mgpuStreamWaitEvent(stream: *const Stream, event: *const EventSlot) -> () = make_stream_wait;
            mgpuEventCreate() -> *mut EventSlot = create_event;
            mgpuEventDestroy(event: *mut EventSlot) -> () = destroy_event;
            mgpuEventSynchronize(event: *const EventSlot) -> () = wait_for_event;
            mgpuEventRecord(event: *const EventSlot, stream: *const Stream) -> () = record_event;

            mgpuMemAlloc(size: usize, stream: *const Stream, is_shared: u8) -> u64 = allocate;
            mgpuMemFree(address: u64, stream: *const Stream) -> () = free;
            mgpuMemAllocAsync(size: usize, stream: *const Stream) -> u64 = allocate_in_order;
            mgpuMemFreeAsync(address: u64, stream: *const Stream) -> () = free_in_order;
            mgpuMemConstants(bytes: *const u8, size: usize) -> u64 = upload_once;
            mgpuMemcpy(to: u64, from: u64, size: usize, stream: *const Stream) -> () = copy;
            mgpuMemset32(to: u64, value: u32, count: usize, stream: *const Stream) -> () = fill_words;
            mgpuMemset16(to: u64, value: u16, count: usize, stream: *const Stream) -> () = fill_halves;
            mgpuMemHostRegister(address: u64, size: usize) -> () = register;
            mgpuMemHostUnregister(address: u64) -> () = unregister;
            mgpuMemHostRegisterMemRef(rank: usize, fields: *const i64, element_size: i64) -> () = register_memref;
            mgpuMemHostUnregisterMemRef(rank: usize, fields: *const i64, element_size: i64) -> () = unregister_memref;
            mgpuMemGetDeviceMemRef1dFloat(allocated: u64, aligned: u64, offset: u64, size: u64, stride: u64) -> Row =
                row_on_device;
            mgpuMemGetDeviceMemRef1dInt32(allocated: u64, aligned: u64, offset: u64, size: u64, stride: u64) -> Row =
                row_on_device;

            mgpuTensorMapEncodeTiled(
                encoded: *mut [u8; 128], element: u32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
                tile: *const u32, steps: *const u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32
            ) -> () = encode_tensor_map;
            mgpuTensorMapEncodeTiledMemref(
                rank: u64, fields: *const i64, element: u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32,
                tile: *const i64
            ) -> u64 = upload_tensor_map;
            mgpuSetDefaultDevice(ordinal: i32) -> () = set_device;
        }
    };
}
