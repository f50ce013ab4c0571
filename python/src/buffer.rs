//! Arrays that stay on a device. The package's `Buffer` adds what needs numpy.

#![allow(unsafe_code)]

use gpu_opt::runtime;
use gpu_opt::runtime::call::{Array, Place};
use pyo3::prelude::*;

use crate::device::{Device, Queue};
use crate::errors::{Unfit, on_device, usage};
use crate::numpy;

#[pyclass(frozen, subclass, module = "gpu_opt._native")]
pub struct Buffer {
    array: Array,
    _memory: runtime::Buffer,
    device: Py<Device>,
}

impl Buffer {
    pub fn array_for(&self, queue: &Queue<'_>) -> Result<Array, Unfit> {
        if !std::ptr::eq(self.device.get(), queue.device) {
            return Err("it is a buffer of another `Device`".to_owned().into());
        }
        Ok(self.array.clone())
    }

    /// The address of a numpy array that has its elements in the same order.
    fn twin(&self, array: &Bound<'_, PyAny>) -> PyResult<Array> {
        let twin = numpy::array_of(array).map_err(|unfit| unfit.into_error(runtime::objects::Error::Arguments))?;
        if !twin.is_dense() || twin.size() != self.array.size() {
            return Err(usage("the array does not have the buffer's layout"));
        }
        Ok(twin)
    }

    /// # Safety
    /// Both addresses must have as many bytes as it has.
    unsafe fn copy(&self, py: Python<'_>, to: u64, from: u64) -> PyResult<()> {
        let queue = self.device.get().own_queue(py)?;
        let size = self.array.size().unwrap_or(0);
        // SAFETY: the caller's promise, and the copy is waited for.
        py.detach(|| unsafe { queue.stream.copy(to, from, size) }.and(queue.stream.synchronize())).map_err(on_device)
    }
}

#[pymethods]
impl Buffer {
    #[new]
    fn new(py: Python<'_>, device: Py<Device>, shape: Vec<usize>, dtype: &Bound<'_, PyAny>) -> PyResult<Self> {
        let refuse = |why| runtime::objects::Error::Arguments(format!("cannot make a buffer: {why}"));
        let dtype = numpy::dtype_of(dtype).map_err(|unfit| unfit.into_error(refuse))?;
        let mut array = Array::new(Place::Device, 0, dtype, &shape);
        let size = array.size().ok_or_else(|| usage(format!("a buffer cannot have the shape {shape:?}")))?;
        let memory = py.detach(|| device.get().device.allocate(size)).map_err(on_device)?;
        array.address = memory.address();
        Ok(Self { array, _memory: memory, device })
    }

    /// Its address on the device.
    #[getter]
    fn address(&self) -> u64 {
        self.array.address
    }

    #[getter]
    fn _device(&self) -> &Py<Device> {
        &self.device
    }

    fn _write(&self, array: &Bound<'_, PyAny>) -> PyResult<()> {
        // SAFETY: the twin has as many bytes, and the caller holds it.
        unsafe { self.copy(array.py(), self.array.address, self.twin(array)?.address) }
    }

    /// `array` must be writable.
    fn _read_into(&self, array: &Bound<'_, PyAny>) -> PyResult<()> {
        // SAFETY: as for `_write`.
        unsafe { self.copy(array.py(), self.twin(array)?.address, self.array.address) }
    }
}
