//! Reads numpy's arrays through their Python interface, which also serves for the types of ml_dtypes.

use gpu_opt::runtime::call::{Array, Dtype, HostArray, Place};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use crate::errors::Unfit;

pub fn is_array(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    static ARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    value.get_type().is_subclass(ARRAY.import(value.py(), "numpy", "ndarray")?)
}

pub fn is_scalar(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    static SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    value.get_type().is_subclass(SCALAR.import(value.py(), "numpy", "generic")?)
}

/// Whether it is a scalar of raw bytes, or of several fields.
pub fn is_structure(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    static STRUCTURE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    value.get_type().is_subclass(STRUCTURE.import(value.py(), "numpy", "void")?)
}

pub fn dtype_of(dtype: &Bound<'_, PyAny>) -> Result<Dtype, Unfit> {
    let py = dtype.py();
    let size: usize = dtype.getattr(intern!(py, "itemsize"))?.extract()?;
    let has_objects = dtype.getattr(intern!(py, "hasobject"))?.is_truthy()?;
    if has_objects || size == 0 || !dtype.getattr(intern!(py, "isnative"))?.is_truthy()? {
        return Err(format!("its dtype is {dtype}, which no kernel can read").into());
    }
    let name: String = dtype.getattr(intern!(py, "name"))?.extract()?;
    Ok(Dtype::named(&name).filter(|known| known.size() == size).unwrap_or(Dtype::Raw(size)))
}

/// A view of the array's memory, which lasts as long as the array does.
pub fn array_of(value: &Bound<'_, PyAny>) -> Result<Array, Unfit> {
    let py = value.py();
    let dtype = dtype_of(&value.getattr(intern!(py, "dtype"))?)?;
    let interface = value.getattr(intern!(py, "__array_interface__"))?;
    let (address, is_read_only) = interface.get_item(intern!(py, "data"))?.extract()?;
    let shape: Vec<usize> = interface.get_item(intern!(py, "shape"))?.extract()?;
    let mut array = Array::new(Place::Host, address, dtype, &shape);
    array.is_read_only = is_read_only;
    if let Some(strides) = interface.get_item(intern!(py, "strides"))?.extract::<Option<Vec<i64>>>()? {
        array.strides = strides.into();
    }
    Ok(array)
}

/// A new array with a copy of `elements`.
#[allow(unsafe_code)]
pub fn array_from<'py>(py: Python<'py>, elements: &HostArray) -> PyResult<Bound<'py, PyAny>> {
    let request = (&elements.shape, elements.dtype.to_string(), elements.dtype.size());
    let array = py.import("gpu_opt._dtypes")?.call_method1("empty", request)?;
    let (address, _): (usize, bool) = array.getattr("__array_interface__")?.get_item("data")?.extract()?;
    // SAFETY: the array is new and row-major, with elements of that size and number.
    unsafe { elements.bytes.as_ptr().copy_to(std::ptr::with_exposed_provenance_mut(address), elements.bytes.len()) };
    Ok(array)
}
