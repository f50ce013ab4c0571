//! The functions that MLIR's lowered host code calls. That code cannot handle an error, so this is the one part of
//! the library that prints and exits.
//!
//! Every function trusts its pointers to be what MLIR's lowering passes: handles that an earlier call here returned
//! and that have not been destroyed, and memory of the sizes given.

#![allow(unsafe_code, non_snake_case)]

mod failure;
mod state;
mod tensor_maps;

use std::ffi::{CStr, c_char, c_void};
use std::slice::from_raw_parts;
use std::sync::Mutex;

pub use self::failure::show_failures_with;
use self::failure::stop;
use self::state::{BUFFERS, Binary, FIRST, ORDINAL, REGISTERED, device};
use crate::driver::{Pattern, lock};
use crate::{Device, Dispatch, Error, Event, Kernel, Result, Stream, TensorMap, Value};

/// An event that has not been recorded counts as having happened.
type EventSlot = Mutex<Option<Event>>;

/// Has the functions here use `device`, unless they have already chosen one.
pub fn use_device(device: Device) {
    FIRST.get_or_init(|| device);
}

/// Exports each function, and lists them all in [`symbols`].
macro_rules! exports {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(
            #[unsafe(no_mangle)]
            #[allow(unused_unsafe, clippy::too_many_arguments, clippy::redundant_closure_call)]
            unsafe extern "C" fn $name($($parameter: $ty),*) $(-> $result)? {
                // SAFETY: see the module's comment.
                (|| -> Result<_> { unsafe { $body } })().unwrap_or_else(|error| stop(stringify!($name), &error))
            }
        )*

        /// Each function's name and address, for a JIT.
        pub fn symbols() -> Vec<(&'static str, *const c_void)> {
            vec![$((stringify!($name), $name as *const c_void)),*]
        }
    };
}

fn leak<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

fn release<T>(_: T) -> Result<()> {
    Ok(())
}

/// Calls `work` with the stream. For null, that is one of its own, which is waited for.
unsafe fn on(stream: *const Stream, work: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
    // SAFETY: the caller's promise.
    if let Some(stream) = unsafe { stream.as_ref() } {
        return work(stream);
    }
    let own = device()?.stream()?;
    work(&own).and_then(|()| own.synchronize())
}

fn sizes(what: &str, sizes: [i64; 3]) -> Result<[u32; 3]> {
    let fits = sizes.iter().all(|&size| u32::try_from(size).is_ok());
    fits.then(|| sizes.map(|size| size as u32))
        .ok_or_else(|| Error::Invalid(format!("{sizes:?} is no size for a {what}")))
}

fn dispatch(grid: [i64; 3], block: [i64; 3], shared: i32) -> Result<Dispatch> {
    let shared = shared.try_into().map_err(|_| Error::Invalid(format!("{shared} is no size for shared memory")))?;
    Ok(Dispatch::new(sizes("grid", grid)?, sizes("block", block)?).dynamic_shared_memory(shared))
}

/// MLIR passes a pointer to each argument and no sizes, so those come from the kernel's table.
unsafe fn launch(
    kernel: &Kernel,
    dispatch: &Dispatch,
    stream: *const Stream,
    pointers: *const *const u8,
    count: Option<usize>,
) -> Result<()> {
    let refuse = |why: String| Error::Invalid(format!("`{}` {why}", kernel.info().name));
    let parameters =
        kernel.layout().parameters().ok_or_else(|| refuse("has no description of its arguments".into()))?;
    if let Some(count) = count.filter(|&count| count != parameters.len()) {
        return Err(refuse(format!("takes {} arguments, and was given {count}", parameters.len())));
    }
    // SAFETY: the caller's promise.
    unsafe {
        let value = |(n, size): (usize, u64)| Value::bytes(from_raw_parts(*pointers.add(n), size as usize), 1);
        let values: Vec<_> = parameters.iter().map(|it| it.size).enumerate().map(value).collect();
        on(stream, |stream| kernel.launch(stream, dispatch, &values))
    }
}

/// The address and the size in bytes of what a ranked memref's descriptor covers.
unsafe fn extent(rank: usize, descriptor: *const i64, element_size: i64) -> (u64, usize) {
    // SAFETY: a descriptor has two pointers, an offset, the sizes and the strides.
    let (head, shape) = unsafe { from_raw_parts(descriptor, 3 + 2 * rank) }.split_at(3);
    let (sizes, strides) = shape.split_at(rank);
    let span = |keep: fn(i64, i64) -> i64| {
        sizes.iter().zip(strides).map(|(size, stride)| keep((size - 1) * stride, 0)).sum::<i64>()
    };
    let count = if sizes.contains(&0) { 0 } else { span(i64::max) - span(i64::min) + 1 };
    ((head[1] + (head[2] + span(i64::min)) * element_size) as u64, (count * element_size) as usize)
}

unsafe fn register(address: u64, size: usize) -> Result<()> {
    let mut registered = lock(&REGISTERED);
    if size > 0 && registered.get(&address).is_none_or(|known| known.0 != size) {
        registered.remove(&address);
        // SAFETY: the caller's promise.
        let (on_device, handle) = unsafe { device()?.driver.register(address, size)? };
        registered.insert(address, (size, on_device, handle));
    }
    Ok(())
}

/// A memref of rank 1.
#[repr(C)]
struct Memref([u64; 5]);

/// The view that the device has of registered memory.
fn on_device([_, aligned, offset, size, stride]: [u64; 5]) -> Result<Memref> {
    let first = aligned.wrapping_add(offset.wrapping_mul(4));
    let registered = lock(&REGISTERED);
    let known = registered.range(..=first).next_back().filter(|(start, known)| first - *start < known.0 as u64);
    let shift = known.map(|(start, known)| known.1.wrapping_sub(*start)).or((size == 0).then_some(0));
    let shift = shift.ok_or_else(|| Error::Invalid("this memref has not been given to `gpu.host_register`".into()))?;
    Ok(Memref([aligned.wrapping_add(shift), aligned.wrapping_add(shift), offset, size, stride]))
}

exports! {
    fn mgpuModuleLoad(image: *const u8, size: usize) -> *mut Binary {
        Binary::load(from_raw_parts(image, size)).map(leak)
    }
    fn mgpuModuleLoadJIT(text: *const c_char, _level: i32) -> *mut Binary {
        Binary::load(CStr::from_ptr(text).to_bytes()).map(leak)
    }
    fn mgpuModuleUnload(binary: *mut Binary) {
        Binary::unload(*Box::from_raw(binary))
    }
    fn mgpuModuleGetFunction(binary: *const Binary, name: *const c_char) -> *const Kernel {
        (*binary).kernel(&CStr::from_ptr(name).to_string_lossy())
    }
    fn mgpuLaunchKernel(
        kernel: *const Kernel, gx: i64, gy: i64, gz: i64, bx: i64, by: i64, bz: i64, shared: i32, stream: *const Stream,
        arguments: *const *const u8, _extra: *const c_void, count: usize
    ) {
        launch(&*kernel, &dispatch([gx, gy, gz], [bx, by, bz], shared)?, stream, arguments, Some(count))
    }
    fn mgpuLaunchClusterKernel(
        kernel: *const Kernel, cx: i64, cy: i64, cz: i64, gx: i64, gy: i64, gz: i64, bx: i64, by: i64, bz: i64,
        shared: i32, stream: *const Stream, arguments: *const *const u8, _extra: *const c_void
    ) {
        let dispatch = dispatch([gx, gy, gz], [bx, by, bz], shared)?.cluster(sizes("cluster", [cx, cy, cz])?);
        launch(&*kernel, &dispatch, stream, arguments, None)
    }

    fn mgpuStreamCreate() -> *mut Stream { device()?.stream().map(leak) }
    fn mgpuStreamDestroy(stream: *mut Stream) { release(Box::from_raw(stream)) }
    fn mgpuStreamSynchronize(stream: *const Stream) { stream.as_ref().map_or_else(|| device()?.synchronize(), Stream::synchronize) }
    fn mgpuStreamWaitEvent(stream: *const Stream, event: *const EventSlot) {
        lock(&*event).clone().map_or(Ok(()), |event| on(stream, |stream| stream.wait_for(&event)))
    }
    fn mgpuEventCreate() -> *mut EventSlot { Ok(leak(EventSlot::default())) }
    fn mgpuEventDestroy(event: *mut EventSlot) { release(Box::from_raw(event)) }
    fn mgpuEventSynchronize(event: *const EventSlot) {
        let recorded = lock(&*event).clone();
        recorded.map_or(Ok(()), |event| event.synchronize())
    }
    fn mgpuEventRecord(event: *const EventSlot, stream: *const Stream) {
        on(stream, |stream| stream.record().map(|recorded| *lock(&*event) = Some(recorded)))
    }

    fn mgpuMemAlloc(size: usize, _stream: *const Stream, is_shared: u8) -> u64 {
        let buffer = if is_shared & 1 != 0 { device()?.allocate_shared(size) } else { device()?.allocate(size) }?;
        let address = buffer.address();
        lock(&BUFFERS).insert(address, buffer);
        Ok(address)
    }
    fn mgpuMemFree(address: u64, stream: *const Stream) {
        mgpuStreamSynchronize(stream);
        let is_known = lock(&BUFFERS).remove(&address).is_some() || address == 0;
        is_known.then_some(()).ok_or_else(|| Error::Invalid(format!("{address:#x} is not from `gpu.alloc`, or is already freed")))
    }
    fn mgpuMemcpy(to: u64, from: u64, size: usize, stream: *const Stream) {
        on(stream, |stream| stream.device.driver.copy(&stream.handle, to, from, size))
    }
    fn mgpuMemset32(to: u64, value: u32, count: usize, stream: *const Stream) {
        on(stream, |stream| stream.device.driver.fill(&stream.handle, to, Pattern::Word(value), count))
    }
    fn mgpuMemset16(to: u64, value: u16, count: usize, stream: *const Stream) {
        on(stream, |stream| stream.device.driver.fill(&stream.handle, to, Pattern::Half(value), count))
    }
    fn mgpuMemHostRegister(address: u64, size: usize) { register(address, size) }
    fn mgpuMemHostUnregister(address: u64) { release(lock(&REGISTERED).remove(&address)) }
    fn mgpuMemHostRegisterMemRef(rank: usize, descriptor: *const i64, element_size: i64) {
        let (address, size) = extent(rank, descriptor, element_size);
        register(address, size)
    }
    fn mgpuMemHostUnregisterMemRef(rank: usize, descriptor: *const i64, element_size: i64) {
        release(lock(&REGISTERED).remove(&extent(rank, descriptor, element_size).0))
    }
    fn mgpuMemGetDeviceMemRef1dFloat(allocated: u64, aligned: u64, offset: u64, size: u64, stride: u64) -> Memref {
        on_device([allocated, aligned, offset, size, stride])
    }
    fn mgpuMemGetDeviceMemRef1dInt32(allocated: u64, aligned: u64, offset: u64, size: u64, stride: u64) -> Memref {
        on_device([allocated, aligned, offset, size, stride])
    }
    fn mgpuTensorMapEncodeTiled(
        encoded: *mut [u8; 128], element: u32, rank: u32, address: u64, sizes: *const u64, strides: *const u64,
        tile: *const u32, steps: *const u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32
    ) {
        let (element, rank) = tensor_maps::kind(element, rank.into())?;
        let mut map = TensorMap::new(address, element, from_raw_parts(sizes, rank), from_raw_parts(tile, rank));
        map.strides = (0..rank - 1).map(|axis| *strides.add(axis)).collect();
        map.steps = from_raw_parts(steps, rank).into();
        tensor_maps::encode(map, [interleave, swizzle, promotion, fill]).map(|bytes| *encoded = bytes)
    }
    fn mgpuTensorMapEncodeTiledMemref(
        rank: u64, descriptor: *const i64, element: u32, interleave: u32, swizzle: u32, promotion: u32, fill: u32,
        tile: *const i64
    ) -> u64 {
        let (element, rank) = tensor_maps::kind(element, rank)?;
        let map = tensor_maps::of_memref(element, from_raw_parts(descriptor, 3 + 2 * rank), from_raw_parts(tile, rank))?;
        // MLIR's host code never frees it.
        let buffer = device()?.stream()?.upload(&tensor_maps::encode(map, [interleave, swizzle, promotion, fill])?)?;
        let address = buffer.address();
        lock(&BUFFERS).insert(address, buffer);
        Ok(address)
    }
    fn mgpuSetDefaultDevice(ordinal: i32) {
        ORDINAL.set(ordinal.try_into().map_err(|_| Error::Invalid(format!("no device has the number {ordinal}")))?);
        device().map(drop)
    }
}
