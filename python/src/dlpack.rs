//! Reads other libraries' tensors through DLPack. A capsule is not consumed: it keeps its tensor until it is dropped.

#![allow(unsafe_code)]

use dlpark::DlpackFlags;
use dlpark::ffi::{
    self, DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLTensor,
};
use gpu_opt::objects::float::Format;
use gpu_opt::runtime::Backend;
use gpu_opt::runtime::call::{Array, Dtype, PerAxis, Place};
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::device::{Device, Queue};
use crate::errors::Unfit;

/// The formats that have codes of their own, by MLIR's names.
const NARROW_FLOATS: [(DLDataTypeCode, &str); 9] = [
    (DLDataTypeCode::BFLOAT, "bf16"),
    (DLDataTypeCode::FLOAT8_E3M4, "f8E3M4"),
    (DLDataTypeCode::FLOAT8_E4M3, "f8E4M3"),
    (DLDataTypeCode::FLOAT8_E4M3B11FNUZ, "f8E4M3B11FNUZ"),
    (DLDataTypeCode::FLOAT8_E4M3FN, "f8E4M3FN"),
    (DLDataTypeCode::FLOAT8_E4M3FNUZ, "f8E4M3FNUZ"),
    (DLDataTypeCode::FLOAT8_E5M2, "f8E5M2"),
    (DLDataTypeCode::FLOAT8_E5M2FNUZ, "f8E5M2FNUZ"),
    (DLDataTypeCode::FLOAT8_E8M0FNU, "f8E8M0FNU"),
];

pub fn is_offered_by(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    value.hasattr(intern!(value.py(), "__dlpack__"))
}

/// A view of the tensor for use on `queue`, and the capsule that keeps its memory.
pub fn import(value: &Bound<'_, PyAny>, queue: &Queue<'_>) -> Result<(Array, Py<PyAny>), Unfit> {
    let py = value.py();
    let unreadable = |error: PyErr| match error.is_instance_of::<PyException>(py) {
        true => Unfit::from(format!("it cannot be read through DLPack: {}", error.value(py))),
        false => error.into(),
    };
    let (kind, ordinal) = value
        .call_method0(intern!(py, "__dlpack_device__"))
        .and_then(|pair| pair.extract::<(u32, i32)>())
        .map_err(unreadable)?;
    let place = place_of(DLDeviceType(kind), ordinal, queue.device)?;
    refuse_lazy_signs(value, true)?;
    // torch exports no tensor that needs a gradient, such as a `Parameter`.
    let needs_gradient = value.getattr_opt("requires_grad")?.is_some_and(|flag| flag.is_truthy().unwrap_or(false));
    let value = &if needs_gradient { value.call_method0("detach")? } else { value.clone() };
    let capsule = export(value, place, queue).map_err(unreadable)?;
    Ok((read_capsule(&capsule, place)?, capsule.into_any().unbind()))
}

/// torch can mark a tensor as negated or conjugated, and leave its memory as it is. DLPack has no such mark.
pub fn refuse_lazy_signs(value: &Bound<'_, PyAny>, may_be_complex: bool) -> Result<(), Unfit> {
    let py = value.py();
    let says = |method| value.call_method0(method).is_ok_and(|answer| answer.is_truthy().unwrap_or(false));
    if says(intern!(py, "is_neg")) || may_be_complex && says(intern!(py, "is_conj")) {
        return Err("it is a negated or conjugated view; call `resolve_neg` or `resolve_conj` on it".to_owned().into());
    }
    Ok(())
}

/// DLPack's name for a GPU or the CPU device. The simulator's memory is of no kind that another library can use.
pub fn device_of(device: &Device) -> DLDevice {
    let device_type = match device.device.backend() {
        Backend::Cuda => DLDeviceType::CUDA,
        Backend::Hip => DLDeviceType::ROCM,
        Backend::Cpu => DLDeviceType::CPU,
        _ => DLDeviceType::EXTDEV,
    };
    DLDevice { device_type, device_id: device.device.ordinal() as i32 }
}

pub fn place_of(kind: DLDeviceType, ordinal: i32, device: &Device) -> Result<Place, Unfit> {
    let backend = match kind {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST | DLDeviceType::ROCMHOST => return Ok(Place::Host),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Backend::Cuda,
        DLDeviceType::ROCM => Backend::Hip,
        _ => return Err(format!("its memory is on a device of DLPack's kind {}", kind.0).into()),
    };
    if backend != device.device.backend() || u32::try_from(ordinal) != Ok(device.device.ordinal()) {
        let backend = backend.to_string().to_lowercase();
        return Err(format!("its memory is on {backend}:{ordinal}, and the kernel on {}", device.device.name()).into());
    }
    Ok(Place::Device)
}

fn export<'py>(value: &Bound<'py, PyAny>, place: Place, queue: &Queue<'_>) -> PyResult<Bound<'py, PyCapsule>> {
    let py = value.py();
    let request = PyDict::new(py);
    if place == Place::Device {
        // The producer orders its own work before what this stream is given next. CUDA's default one is 1 here.
        let handle = queue.stream.as_raw().unwrap_or(0);
        let is_cuda = queue.device.device.backend() == Backend::Cuda;
        request.set_item(intern!(py, "stream"), if handle == 0 && is_cuda { 1 } else { handle })?;
    }
    let versioned = request.copy()?;
    versioned.set_item(intern!(py, "max_version"), (ffi::DLPACK_MAJOR_VERSION, ffi::DLPACK_MINOR_VERSION))?;
    let method = intern!(py, "__dlpack__");
    let capsule = match value.call_method(method, (), Some(&versioned)) {
        // This is how DLPack has a producer say that it knows no versions.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => value.call_method(method, (), Some(&request)),
        outcome => outcome,
    };
    Ok(capsule?.cast_into()?)
}

fn read_capsule(capsule: &Bound<'_, PyCapsule>, place: Place) -> Result<Array, Unfit> {
    // SAFETY: DLPack says which structure a capsule of each name holds, and that it lives as long as the capsule. Every
    // version starts with its number.
    unsafe {
        let Ok(pointer) = capsule.pointer_checked(Some(c"dltensor_versioned")) else {
            let managed = capsule.pointer_checked(Some(c"dltensor"))?.cast::<DLManagedTensor>().as_ref();
            return array_of(&managed.dl_tensor, place);
        };
        if pointer.cast::<ffi::DLPackVersion>().read().major != ffi::DLPACK_MAJOR_VERSION {
            return Err("it is of a DLPack later than version 1".to_owned().into());
        }
        let managed = pointer.cast::<DLManagedTensorVersioned>().as_ref();
        let mut array = array_of(&managed.dl_tensor, place)?;
        array.is_read_only = managed.flags.contains(DlpackFlags::READ_ONLY);
        Ok(array)
    }
}

/// # Safety
/// The tensor's lists must have a number for each dimension. Only the strides may be null.
pub unsafe fn array_of(tensor: &DLTensor, place: Place) -> Result<Array, Unfit> {
    let DLDataType { code, bits, lanes } = tensor.dtype;
    let Some(dtype) = dtype_of(tensor.dtype) else {
        let code = code.0;
        return Err(format!(
            "its elements are packed, or of an unknown type (DLPack's {code}, with {lanes} x {bits} bits)"
        )
        .into());
    };
    // SAFETY: the caller's promise.
    let list = |numbers: *mut i64| (0..tensor.ndim).map(move |axis| unsafe { *numbers.add(axis as usize) });
    let shape: PerAxis<_> = list(tensor.shape).map(|size| size as usize).collect();
    let address = (tensor.data.expose_provenance() as u64).wrapping_add(tensor.byte_offset);
    let mut array = Array::new(place, address, dtype, &shape);
    if !tensor.strides.is_null() {
        for (stride, elements) in array.strides.iter_mut().zip(list(tensor.strides)) {
            *stride = elements.saturating_mul(dtype.size() as i64);
        }
    }
    Ok(array)
}

fn dtype_of(DLDataType { code, bits, lanes }: DLDataType) -> Option<Dtype> {
    use gpu_opt::objects::float::{F16, F32, F64};
    let dtype = match (code, bits) {
        (DLDataTypeCode::BOOL, _) => Dtype::Bool,
        (DLDataTypeCode::INT, 8 | 16 | 32 | 64) => Dtype::Signed(bits.into()),
        (DLDataTypeCode::UINT, 8 | 16 | 32 | 64) => Dtype::Unsigned(bits.into()),
        (DLDataTypeCode::FLOAT, 16) => Dtype::Float(F16),
        (DLDataTypeCode::FLOAT, 32) => Dtype::Float(F32),
        (DLDataTypeCode::FLOAT, 64) => Dtype::Float(F64),
        (DLDataTypeCode::COMPLEX, 32) => Dtype::Complex(F16),
        (DLDataTypeCode::COMPLEX, 64) => Dtype::Complex(F32),
        (DLDataTypeCode::COMPLEX, 128) => Dtype::Complex(F64),
        _ => Dtype::Float(Format::named(NARROW_FLOATS.iter().find(|(known, _)| *known == code)?.1)?),
    };
    (lanes == 1 && usize::from(bits) == 8 * dtype.size()).then_some(dtype)
}

/// DLPack's name for `dtype`, if it has one.
pub fn data_type_of(dtype: Dtype) -> Option<DLDataType> {
    use DLDataTypeCode as Code;
    let plain = [Code::BOOL, Code::INT, Code::UINT, Code::FLOAT, Code::COMPLEX];
    let bits = u8::try_from(8 * dtype.size()).ok()?;
    let codes = plain.into_iter().chain(NARROW_FLOATS.map(|(code, _)| code));
    codes.map(|code| DLDataType { code, bits, lanes: 1 }).find(|&candidate| dtype_of(candidate) == Some(dtype))
}
