//! Arrays that stay on a device. The package's `Buffer` adds what needs numpy.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering;

use gpu_opt::runtime;
use gpu_opt::runtime::call::{Array, DeviceArray, Place, copy_array};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device::Device;
use crate::errors::{Unfit, on_device, usage};
use crate::{dlpack, export, numpy};

#[pyclass(frozen, subclass, module = "gpu_opt._native")]
pub struct Buffer {
    pub owned: DeviceArray,
    pub device: Py<Device>,
}

impl Buffer {
    pub fn array_for(&self, device: &Device) -> Result<Array, Unfit> {
        if !std::ptr::eq(self.device.get(), device) {
            return Err("it is a buffer of another `Device`".to_owned().into());
        }
        Ok(self.owned.array().clone())
    }

    /// A view of a numpy array of its shape and dtype.
    fn twin(&self, array: &Bound<'_, PyAny>) -> PyResult<Array> {
        let twin = numpy::array_of(array).map_err(|unfit| unfit.into_error(runtime::objects::Error::Arguments))?;
        if twin.shape != self.owned.array().shape || twin.dtype.size() != self.owned.array().dtype.size() {
            return Err(usage("the array does not have the buffer's shape and dtype"));
        }
        Ok(twin)
    }

    /// # Safety
    /// Both must describe valid memory.
    unsafe fn copy(&self, py: Python<'_>, to: &Array, from: &Array) -> PyResult<()> {
        let queue = self.device.get().own_queue(py)?;
        // SAFETY: the caller's promise.
        py.detach(|| unsafe { copy_array(&queue.stream, to, from) }).map_err(on_device)
    }

    fn with_array(&self, py: Python<'_>, array: Array) -> PyResult<Self> {
        let owned = DeviceArray::new(self.owned.buffer().clone(), array);
        Ok(Self {
            owned: owned.ok_or_else(|| usage("the view is not within its buffer"))?,
            device: self.device.clone_ref(py),
        })
    }
}

#[pymethods]
impl Buffer {
    /// The same view as `other`. This is how the package's class wraps one of these.
    #[new]
    #[pyo3(signature = (other, _dtype = None))]
    fn new(py: Python<'_>, other: &Self, _dtype: Option<&Bound<'_, PyAny>>) -> Self {
        Self { owned: other.owned.clone(), device: other.device.clone_ref(py) }
    }

    #[staticmethod]
    fn _allocate(py: Python<'_>, device: Py<Device>, shape: Vec<usize>, dtype: &Bound<'_, PyAny>) -> PyResult<Self> {
        let refuse = |why| runtime::objects::Error::Arguments(format!("cannot make a buffer: {why}"));
        let dtype = numpy::dtype_of(dtype).map_err(|unfit| unfit.into_error(refuse))?;
        let too_large = || usage(format!("a buffer cannot have the shape {shape:?}"));
        let size = Array::new(Place::Device, 0, dtype, &shape).size().ok_or_else(too_large)?;
        let memory = py.detach(|| device.get().device.allocate(size)).map_err(on_device)?;
        let array = memory.array(dtype, &shape).map_err(on_device)?;
        Ok(Self { owned: DeviceArray::new(memory.into(), array).ok_or_else(too_large)?, device })
    }

    /// Another view of its memory. `offset` and `strides` are in bytes.
    fn _view(&self, py: Python<'_>, offset: i64, shape: Vec<usize>, strides: Vec<i64>) -> PyResult<Self> {
        let mut array = self.owned.array().clone();
        array.address = array.address.wrapping_add_signed(offset);
        array.shape = shape.into();
        array.strides = strides.into();
        self.with_array(py, array)
    }

    /// The address of its first element, on the device.
    #[getter]
    fn address(&self) -> u64 {
        self.owned.array().address
    }

    /// Its sizes, outermost first.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.owned.array().shape)
    }

    /// Its strides, in bytes.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.owned.array().strides)
    }

    /// The name and the size of its dtype.
    #[getter]
    fn _element(&self) -> (String, usize) {
        (self.owned.array().dtype.to_string(), self.owned.array().dtype.size())
    }

    #[getter]
    fn _device(&self) -> &Py<Device> {
        &self.device
    }

    fn _write(&self, array: &Bound<'_, PyAny>) -> PyResult<()> {
        // SAFETY: the caller holds the twin.
        unsafe { self.copy(array.py(), self.owned.array(), &self.twin(array)?) }
    }

    /// `array` must be writable.
    fn _read_into(&self, array: &Bound<'_, PyAny>) -> PyResult<()> {
        // SAFETY: as for `_write`.
        unsafe { self.copy(array.py(), &self.twin(array)?, self.owned.array()) }
    }

    /// Makes it ready for another library, which may then write to it on any stream.
    fn _share(&self, py: Python<'_>) -> PyResult<()> {
        self.device.get().finish_pending_work(py)?;
        self.device.get().is_shared.store(self.device.get().is_gpu(), Ordering::Relaxed);
        Ok(())
    }

    fn _capsule<'py>(&self, py: Python<'py>, is_versioned: bool) -> PyResult<Bound<'py, PyAny>> {
        export::capsule(py, &self.owned, self.device.get(), is_versioned)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        let device = dlpack::device_of(self.device.get());
        (device.device_type.0, device.device_id)
    }
}
