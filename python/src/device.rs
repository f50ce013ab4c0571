//! Devices, their streams and their memory.

#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gpu_opt::runtime::{self, Backend, Buffer, Simulator};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::on_device;
use crate::waiting::interruptibly;

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Device(pub runtime::Device);

fn open(name: &str, ordinal: u32, checks: &str, stats: bool) -> runtime::Result<runtime::Device> {
    if let Some(simulator) = Simulator::named(name) {
        return simulator.checks(checks.parse().map_err(runtime::Error::Invalid)?).stats(stats).open();
    }
    if name == "auto" {
        return Ok(runtime::Device::first_gpu().unwrap_or_else(|_| runtime::Device::cpu()));
    }
    runtime::Device::open(name.parse::<Backend>()?, ordinal)
}

#[pymethods]
impl Device {
    #[new]
    fn new(py: Python<'_>, name: &str, ordinal: u32, checks: &str, stats: bool) -> PyResult<Self> {
        py.detach(|| open(name, ordinal, checks, stats)).map(Self).map_err(on_device)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn target(&self) -> &str {
        self.0.target()
    }

    #[getter]
    fn backend(&self) -> String {
        self.0.backend().to_string().to_lowercase()
    }

    /// What each kernel has done, as JSON.
    fn stats(&self) -> String {
        serde_json::json!(self.0.stats()).to_string()
    }

    fn allocate(&self, py: Python<'_>, size: usize) -> PyResult<Memory> {
        let buffer = py.detach(|| self.0.allocate(size)).map_err(on_device)?;
        Ok(Memory { address: buffer.address(), buffer: Arc::new(Mutex::new(buffer)) })
    }

    fn stream(&self) -> PyResult<Stream> {
        self.0.stream().map(|stream| Stream(stream.into())).map_err(on_device)
    }

    fn foreign_stream(&self, handle: usize) -> PyResult<Stream> {
        // SAFETY: the user has given it as a live stream of this device, and it is used only for their launch.
        unsafe { runtime::Stream::from_raw(&self.0, handle) }.map(|stream| Stream(stream.into())).map_err(on_device)
    }

    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        let device = self.0.clone();
        interruptibly(py, move || device.synchronize(), || self.0.interrupt())?.map_err(on_device)
    }
}

#[pyclass(frozen, from_py_object, module = "gpu_opt._native")]
#[derive(Clone)]
pub struct Memory {
    #[pyo3(get)]
    address: u64,
    buffer: Arc<Mutex<Buffer>>,
}

impl Memory {
    fn lock(&self) -> MutexGuard<'_, Buffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Stream(pub Arc<runtime::Stream>);

#[pymethods]
impl Stream {
    /// The driver's handle, on a GPU.
    #[getter]
    fn handle(&self) -> Option<usize> {
        self.0.as_raw()
    }

    fn write(&self, py: Python<'_>, memory: &Memory, contents: PyBuffer<u8>) -> PyResult<()> {
        let bytes = contents.to_vec(py)?;
        py.detach(|| self.0.write(&mut memory.lock(), &bytes)).map_err(on_device)
    }

    fn read<'py>(&self, py: Python<'py>, memory: &Memory) -> PyResult<Bound<'py, PyByteArray>> {
        let bytes = py.detach(|| self.0.read::<u8>(&memory.lock())).map_err(on_device)?;
        Ok(PyByteArray::new(py, &bytes))
    }
}
