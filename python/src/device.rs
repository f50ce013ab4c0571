//! Devices, and the streams on which their work is ordered.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use gpu_opt::runtime::{self, Simulator, Stream};
use pyo3::prelude::*;

use crate::errors::{on_device, usage};
use crate::waiting::interruptibly;

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Device {
    pub device: runtime::Device,
    /// Our own streams that no call is using. Each call waits for its own, so any of them serves the next.
    idle_streams: Mutex<Vec<Arc<Stream>>>,
    /// Whether a launch has been left running on a stream of the user's.
    pub has_pending_work: AtomicBool,
}

/// The stream on which one call works.
pub struct Queue<'a> {
    pub device: &'a Device,
    pub stream: Arc<Stream>,
    /// Whether it is ours, and so must be waited for.
    pub is_own: bool,
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        // After Ctrl-C, a thread may still be waiting for it.
        if self.is_own && Arc::strong_count(&self.stream) == 1 {
            self.device.idle_streams.lock().unwrap_or_else(PoisonError::into_inner).push(self.stream.clone());
        }
    }
}

impl Device {
    /// One of our own streams, after any launch that was left running.
    pub fn own_queue(&self, py: Python<'_>) -> PyResult<Queue<'_>> {
        if self.has_pending_work.load(Ordering::Relaxed) {
            self.synchronize(py)?;
        }
        let idle = self.idle_streams.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let stream = match idle {
            Some(stream) => stream,
            None => self.device.stream().map_err(on_device)?.into(),
        };
        Ok(Queue { device: self, stream, is_own: true })
    }

    /// `stream` is torch's, one with the protocol `__cuda_stream__`, or a driver's handle.
    pub fn foreign_queue(&self, stream: &Bound<'_, PyAny>) -> PyResult<Queue<'_>> {
        let mut handle = stream.clone();
        if let Some(attribute) = stream.getattr_opt("cuda_stream")? {
            handle = attribute;
        } else if let Some(protocol) = stream.getattr_opt("__cuda_stream__")? {
            handle = protocol.call0()?.get_item(1)?;
        }
        let Ok(handle) = handle.extract() else {
            return Err(usage(format!("`stream` is a `torch.cuda.Stream` or a driver's handle, and not {stream:?}")));
        };
        // SAFETY: the user has given it as a live stream of this device, and it is used only for their call.
        let stream = unsafe { Stream::from_raw(&self.device, handle) }.map_err(on_device)?;
        Ok(Queue { device: self, stream: stream.into(), is_own: false })
    }
}

fn open(name: &str, checks: &str, stats: bool) -> runtime::Result<runtime::Device> {
    if let Some(simulator) = Simulator::named(name) {
        return simulator.checks(checks.parse().map_err(runtime::Error::Invalid)?).stats(stats).open();
    }
    runtime::Device::named(name)
}

#[pymethods]
impl Device {
    #[new]
    fn new(py: Python<'_>, name: &str, checks: &str, stats: bool) -> PyResult<Self> {
        let device = py.detach(|| open(name, checks, stats)).map_err(on_device)?;
        Ok(Self { device, idle_streams: Mutex::default(), has_pending_work: false.into() })
    }

    #[getter]
    fn name(&self) -> &str {
        self.device.name()
    }

    #[getter]
    fn target(&self) -> &str {
        self.device.target()
    }

    #[getter]
    fn backend(&self) -> String {
        self.device.backend().to_string().to_lowercase()
    }

    /// What each kernel has done, as JSON.
    fn stats(&self) -> String {
        serde_json::json!(self.device.stats()).to_string()
    }

    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        self.has_pending_work.store(false, Ordering::Relaxed);
        let device = self.device.clone();
        interruptibly(py, move || device.synchronize(), || self.device.interrupt())?.map_err(on_device)
    }
}
