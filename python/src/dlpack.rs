//! Reads what a DLPack capsule describes. The capsule is not consumed: it keeps its tensor until it is dropped.

#![allow(unsafe_code)]

use std::ffi::c_void;

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

const READ_ONLY: u64 = 1;

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// The form of version 1. Before that, a capsule's structure started with the tensor.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: Tensor,
}

/// The tensor's fields by name. `strides` is `None` for one that is row-major.
#[pyfunction]
pub fn describe_capsule<'py>(capsule: &Bound<'py, PyCapsule>) -> PyResult<Bound<'py, PyDict>> {
    // SAFETY: DLPack says which structure a capsule of each name holds, and that it lives as long as the capsule.
    // Every version starts with its number.
    let (tensor, flags) = unsafe {
        match capsule.pointer_checked(Some(c"dltensor_versioned")) {
            Ok(pointer) if pointer.cast::<u32>().read() != 1 => {
                return Err(PyBufferError::new_err("it is of a DLPack later than version 1"));
            }
            Ok(pointer) => {
                let versioned = pointer.cast::<Versioned>().as_ref();
                (&versioned.tensor, versioned.flags)
            }
            Err(_) => (capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref(), 0),
        }
    };
    let list = |numbers: *const i64| {
        // SAFETY: a list that is not null has a number for each dimension.
        (!numbers.is_null()).then(|| Vec::from_iter((0..tensor.rank).map(|n| unsafe { *numbers.add(n as usize) })))
    };
    let fields = PyDict::new(capsule.py());
    fields.set_item("address", (tensor.data.expose_provenance() as u64).wrapping_add(tensor.byte_offset))?;
    fields.set_item("type", (tensor.code, tensor.bits, tensor.lanes))?;
    fields.set_item("shape", list(tensor.shape).unwrap_or_default())?;
    fields.set_item("strides", list(tensor.strides))?;
    fields.set_item("read_only", flags & READ_ONLY != 0)?;
    Ok(fields)
}
