//! Devices and their memory.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gpu_opt::runtime::{Buffer, Device, Error};

use crate::failure::note_of_device;
use crate::text::text;

/// A GPU, the simulator or the CPU. Threads may share one.
pub struct GpuOptDevice {
    pub device: Device,
    pub memory: Arc<Memory>,
}

/// What has been allocated and not yet freed, by its addresses.
#[derive(Default)]
pub struct Memory(Mutex<HashMap<u64, Buffer>>);

impl Memory {
    fn lock(&self) -> MutexGuard<'_, HashMap<u64, Buffer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Holds `buffer` until the caller frees it, and returns its address.
    pub fn keep(&self, buffer: Buffer) -> *mut c_void {
        let address = buffer.address();
        self.lock().insert(address, buffer);
        std::ptr::with_exposed_provenance_mut(address as usize)
    }
}

/// Opens "auto", "cuda", "hip", "cuda:1", "cpu" or "sim:CHIP". Null if that fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_device_open(name: *const c_char) -> Option<Box<GpuOptDevice>> {
    // SAFETY: the caller passes a C string.
    let device = note_of_device(Device::named(&unsafe { text(name) }), None)?;
    Some(Box::new(GpuOptDevice { device, memory: Arc::default() }))
}

/// Closes a device. What was allocated on it is freed, once its programs are. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_device_close(device: Option<Box<GpuOptDevice>>) {
    drop(device);
}

/// The address of `size` bytes on the device, with any contents; null if there is no room.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_allocate(device: &GpuOptDevice, size: usize) -> *mut c_void {
    note_of_device(device.device.allocate(size), None).map_or(std::ptr::null_mut(), |buffer| device.memory.keep(buffer))
}

/// Frees memory on the device. Null is ignored. False if the address is not that of an allocation.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_opt_free(device: &GpuOptDevice, address: *mut c_void) -> bool {
    let buffer = device.memory.lock().remove(&(address.addr() as u64));
    let unknown = || Error::Invalid(format!("{address:?} was not allocated on this device, or is already freed"));
    address.is_null() || note_of_device(buffer.ok_or_else(unknown), None).is_some()
}

/// Copies `size` bytes, and waits for that. Either address may be the device's or the host's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_opt_copy(
    device: &GpuOptDevice,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
) -> bool {
    let outcome = device.device.stream().and_then(|stream| {
        // SAFETY: the caller passes two ranges of that size, and the copy is waited for.
        unsafe { stream.copy(to.expose_provenance() as u64, from.expose_provenance() as u64, size) }?;
        stream.synchronize()
    });
    note_of_device(outcome, None).is_some()
}
