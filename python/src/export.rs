//! Gives our arrays to other libraries, through DLPack.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr::{NonNull, null_mut};

use dlpark::DlpackFlags;
use dlpark::ffi::{self, DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor};
use gpu_opt::runtime::call::DeviceArray;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use crate::device::Device;
use crate::dlpack;
use crate::exchange::Managed;

const VERSIONED: &CStr = c"dltensor_versioned";
const LEGACY: &CStr = c"dltensor";

/// One of DLPack's structures, with what it points to. It comes first, so its address is that of the whole.
#[repr(C)]
struct Exported<T> {
    managed: T,
    _shape_and_strides: Vec<i64>,
    _array: DeviceArray,
}

unsafe extern "C" fn delete<T>(managed: *mut T) {
    // SAFETY: `export` has made it, and a consumer deletes it once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<T>>()) });
}

fn export<T>(owned: &DeviceArray, device: &Device, wrap: impl FnOnce(DLTensor) -> T) -> PyResult<NonNull<T>> {
    let array = owned.array();
    let unknown = || PyBufferError::new_err(format!("DLPack has no type for {}", array.dtype));
    let dtype = dlpack::data_type_of(array.dtype).ok_or_else(unknown)?;
    let sizes = array.shape.iter().map(|&size| size as i64);
    let mut numbers: Vec<_> =
        sizes.chain(array.strides.iter().map(|stride| stride / array.dtype.size() as i64)).collect();
    let tensor = DLTensor {
        data: std::ptr::with_exposed_provenance_mut(array.address as usize),
        device: dlpack::device_of(device),
        ndim: array.shape.len() as i32,
        dtype,
        shape: numbers.as_mut_ptr(),
        strides: numbers.as_mut_ptr().wrapping_add(array.shape.len()),
        byte_offset: 0,
    };
    let exported = Exported { managed: wrap(tensor), _shape_and_strides: numbers, _array: owned.clone() };
    Ok(NonNull::from(Box::leak(Box::new(exported))).cast())
}

pub fn versioned(array: &DeviceArray, device: &Device) -> PyResult<Managed> {
    let wrap = |dl_tensor| DLManagedTensorVersioned {
        version: DLPackVersion { major: ffi::DLPACK_MAJOR_VERSION, minor: ffi::DLPACK_MINOR_VERSION },
        manager_ctx: null_mut(),
        deleter: Some(delete),
        flags: DlpackFlags::empty(),
        dl_tensor,
    };
    export(array, device, wrap).map(Managed)
}

/// A consumer renames the capsule that it takes over. One that still has its name is ours to delete.
unsafe extern "C" fn delete_if_unused(capsule: *mut pyo3::ffi::PyObject) {
    use pyo3::ffi::{PyCapsule_GetPointer, PyCapsule_IsValid};
    // SAFETY: Python passes the capsule, whose name says what it holds.
    unsafe {
        if PyCapsule_IsValid(capsule, VERSIONED.as_ptr()) != 0 {
            delete(PyCapsule_GetPointer(capsule, VERSIONED.as_ptr()).cast::<DLManagedTensorVersioned>());
        } else if PyCapsule_IsValid(capsule, LEGACY.as_ptr()) != 0 {
            delete(PyCapsule_GetPointer(capsule, LEGACY.as_ptr()).cast::<DLManagedTensor>());
        }
    }
}

pub fn capsule<'py>(
    py: Python<'py>,
    array: &DeviceArray,
    device: &Device,
    is_versioned: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (pointer, name) = if is_versioned {
        (std::mem::ManuallyDrop::new(versioned(array, device)?).0.cast(), VERSIONED)
    } else {
        let wrap = |dl_tensor| DLManagedTensor { dl_tensor, manager_ctx: null_mut(), deleter: Some(delete) };
        (export(array, device, wrap)?.cast(), LEGACY)
    };
    // SAFETY: the name is static, and the result is a new reference, or null with an exception.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            pyo3::ffi::PyCapsule_New(pointer.as_ptr(), name.as_ptr(), Some(delete_if_unused)),
        )
    }
}
