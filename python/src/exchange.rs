//! DLPack's exchange API: a table of C functions on a tensor's type, which is far quicker than `__dlpack__`.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, PoisonError};

use dlpark::DlpackFlags;
use dlpark::ffi::{self, DLDataType, DLDataTypeCode, DLManagedTensorVersioned, DLPackExchangeAPI, DLTensor};
use gpu_opt::runtime::call::{Array, Dtype};
use gpu_opt::runtime::{self, Buffer};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyType};

use crate::arguments::Owner;
use crate::device::Device;
use crate::dlpack;
use crate::errors::Unfit;

/// One library's table, which lasts as long as the process.
#[derive(Clone, Copy, PartialEq)]
pub struct Exchange {
    table: NonNull<DLPackExchangeAPI>,
    pub is_torch: bool,
}

// SAFETY: the table is never written.
unsafe impl Send for Exchange {}
// SAFETY: as above.
unsafe impl Sync for Exchange {}

/// What has been found for the last few types. Each is held, so that no other can take its address.
static KNOWN: Mutex<Vec<(Py<PyType>, Option<Exchange>)>> = Mutex::new(Vec::new());
const MOST_KNOWN: usize = 32;

/// A tensor that is ours to release.
pub struct Managed(pub NonNull<DLManagedTensorVersioned>);

// SAFETY: DLPack lets any thread call a deleter, and nothing else is done with it.
unsafe impl Send for Managed {}
// SAFETY: as above.
unsafe impl Sync for Managed {}

impl Drop for Managed {
    fn drop(&mut self) {
        // SAFETY: this is its only owner.
        unsafe { self.0.as_ref().deleter.map(|delete| delete(self.0.as_ptr())) };
    }
}

fn look_up(ty: &Bound<'_, PyType>) -> PyResult<Option<Exchange>> {
    let capsule = ty.getattr_opt(intern!(ty.py(), "__dlpack_c_exchange_api__"))?;
    let pointer =
        capsule.and_then(|it| it.cast::<PyCapsule>().ok()?.pointer_checked(Some(c"dlpack_exchange_api")).ok());
    let mut header = pointer.map(NonNull::cast::<ffi::DLPackExchangeAPIHeader>);
    while let Some(pointer) = header {
        // SAFETY: a capsule of that name points to a header, which may lead to those of earlier versions.
        let candidate = unsafe { pointer.as_ref() };
        if candidate.version.major == ffi::DLPACK_MAJOR_VERSION {
            break;
        }
        header = NonNull::new(candidate.prev_api);
    }
    let Some(header) = header else { return Ok(None) };
    let is_torch = ty.py().import("gpu_opt._frameworks")?.call_method1("is_torch", (ty,))?.is_truthy()?;
    Ok(Some(Exchange { table: header.cast(), is_torch }))
}

impl Exchange {
    /// That of `value`'s type, if it has one.
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let address = value.get_type_ptr().cast();
        if let Some((_, exchange)) = known().iter().find(|(ty, _)| ty.as_ptr() == address) {
            return Ok(*exchange);
        }
        let exchange = look_up(&value.get_type())?;
        let mut known = known();
        let oldest = (known.len() == MOST_KNOWN).then(|| known.remove(0));
        known.push((value.get_type().unbind(), exchange));
        // Dropping a type may run Python's code, which may come here.
        drop(known);
        drop(oldest);
        Ok(exchange)
    }

    fn table(&self) -> &DLPackExchangeAPI {
        // SAFETY: the library keeps it for good, and its version has been checked.
        unsafe { self.table.as_ref() }
    }

    /// A view of `value`, which must be of this library's type, with what keeps its memory if `value` may not.
    pub fn import(self, value: &Bound<'_, PyAny>, device: &Device) -> Result<(Array, Option<Owner>), Unfit> {
        let py = value.py();
        let unreadable = || Unfit::from(format!("it cannot be read through DLPack: {}", PyErr::fetch(py).value(py)));
        // SAFETY: the caller's promise. Each function fills what it is given, or else fails with an exception.
        let array_of = |tensor: &DLTensor| unsafe {
            dlpack::array_of(tensor, dlpack::place_of(tensor.device.device_type, tensor.device.device_id, device)?)
        };
        let owning = self.table().managed_tensor_from_py_object_no_sync;
        // Only the owning form says whether a tensor is read-only, which torch's never are.
        let borrowing = self.table().dltensor_from_py_object_no_sync.filter(|_| self.is_torch || owning.is_none());
        // SAFETY: as above.
        unsafe {
            if let Some(borrow) = borrowing {
                let mut tensor = MaybeUninit::zeroed();
                if borrow(value.as_ptr().cast(), tensor.as_mut_ptr()) != 0 {
                    return Err(unreadable());
                }
                let array = array_of(tensor.assume_init_ref())?;
                if self.is_torch {
                    dlpack::refuse_lazy_signs(value, matches!(array.dtype, Dtype::Complex(_)))?;
                }
                return Ok((array, None));
            }
            let mut tensor = null_mut();
            let is_made = owning.is_some_and(|own| own(value.as_ptr().cast(), &raw mut tensor) == 0);
            let managed = Managed(NonNull::new(tensor).filter(|_| is_made).ok_or_else(unreadable)?);
            let mut array = array_of(&managed.0.as_ref().dl_tensor)?;
            array.is_read_only = managed.0.as_ref().flags.contains(DlpackFlags::READ_ONLY);
            Ok((array, Some(Box::new(managed))))
        }
    }

    pub fn current_stream(self, py: Python<'_>, device: &Device) -> PyResult<usize> {
        let place = dlpack::device_of(device);
        let mut stream = null_mut();
        let Some(ask) = self.table().current_work_stream else { return Ok(0) };
        // SAFETY: the pointer is to a local of the type that the call writes.
        let status = unsafe { ask(place.device_type, place.device_id, &raw mut stream) };
        if status == 0 { Ok(stream.expose_provenance()) } else { Err(PyErr::fetch(py)) }
    }

    /// Memory from the library's own allocator, for use on its current stream. That allocator knows its graphs.
    pub fn allocate(self, device: &Device, size: usize) -> runtime::Result<Buffer> {
        unsafe extern "C" fn note_error(why: *mut c_void, _kind: *const c_char, message: *const c_char) {
            // SAFETY: the first is the string below, and the last a C string.
            unsafe { *why.cast::<String>() = CStr::from_ptr(message).to_string_lossy().into_owned() };
        }
        let mut count = i64::try_from(size.max(1)).unwrap_or(i64::MAX);
        let mut stride = 1;
        let mut prototype = DLTensor {
            data: null_mut(),
            device: dlpack::device_of(device),
            ndim: 1,
            dtype: DLDataType { code: DLDataTypeCode::UINT, bits: 8, lanes: 1 },
            shape: &raw mut count,
            strides: &raw mut stride,
            byte_offset: 0,
        };
        let mut tensor = null_mut();
        let mut why = String::from("the library has no allocator");
        // SAFETY: each pointer is to a local that outlives the call, and the tensor owns as many bytes as were asked for.
        unsafe {
            let allocator = self.table().managed_tensor_allocator;
            let status = allocator
                .map(|call| call(&raw mut prototype, &raw mut tensor, (&raw mut why).cast(), Some(note_error)));
            let managed = NonNull::new(tensor).filter(|_| status == Some(0)).map(Managed);
            let managed = managed.ok_or(runtime::Error::Call("allocation", why))?;
            let DLTensor { data, byte_offset, .. } = managed.0.as_ref().dl_tensor;
            Ok(Buffer::from_raw(&device.device, data.expose_provenance() as u64 + byte_offset, size, managed))
        }
    }

    /// One of the library's own tensors, which takes `tensor` over.
    pub fn adopt<'py>(self, py: Python<'py>, tensor: Managed) -> PyResult<Bound<'py, PyAny>> {
        let mut object = null_mut();
        // SAFETY: the tensor is given away, and the result is a new reference, or null with an exception.
        unsafe {
            if let Some(convert) = self.table().managed_tensor_to_py_object_no_sync {
                convert(std::mem::ManuallyDrop::new(tensor).0.as_ptr(), &raw mut object);
            }
            Bound::from_owned_ptr_or_err(py, object.cast())
        }
    }
}
