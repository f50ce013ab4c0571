//! Devices, and the streams on which their work is ordered.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gpu_opt::runtime::{self, Backend, Simulator, Stream};
use pyo3::intern;
use pyo3::prelude::*;

use crate::arguments::Owner;
use crate::errors::{on_device, usage};
use crate::waiting::{PATIENCE, interruptibly};

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Device {
    pub device: runtime::Device,
    /// Our own streams that no call is using. Each call waits for its own, so any of them serves the next.
    idle_streams: Mutex<Vec<Arc<Stream>>>,
    /// The last stream of another library's that was used, with its handle.
    last_foreign: Mutex<Option<(usize, Arc<Stream>)>>,
    /// Whether work has been left running.
    pub has_pending_work: AtomicBool,
    /// Whether another library has been given some of its buffers, and so may be writing to them at any time.
    pub is_shared: AtomicBool,
    /// What is in use by work that went on after Ctrl-C.
    abandoned: Mutex<Vec<Owner>>,
}

/// The stream on which one call works.
pub struct Queue<'a> {
    pub device: &'a Device,
    pub stream: Arc<Stream>,
    /// Whether it is ours, and so must be waited for.
    pub is_own: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        if self.is_own {
            lock(&self.device.idle_streams).push(self.stream.clone());
        }
    }
}

impl Queue<'_> {
    /// Waits for its work. The outer error is what a signal's handler has raised meanwhile. A GPU then goes on with the
    /// work, so the caller must [`Device::abandon`] what that uses.
    pub fn wait(&self, py: Python<'_>) -> PyResult<runtime::Result<()>> {
        // On a GPU even a look may block, so only the others are asked with the GIL held.
        let mut outcome = if self.device.is_gpu() { Ok(false) } else { self.stream.synchronize_within(Duration::ZERO) };
        while outcome == Ok(false) {
            outcome = py.detach(|| self.stream.synchronize_within(PATIENCE));
            if outcome == Ok(false)
                && let Err(interruption) = py.check_signals()
            {
                py.detach(|| self.device.device.interrupt().then(|| self.stream.synchronize()));
                return Err(interruption);
            }
        }
        Ok(outcome.map(drop))
    }
}

impl Device {
    pub fn is_gpu(&self) -> bool {
        matches!(self.device.backend(), Backend::Cuda | Backend::Hip)
    }

    /// Keeps `in_use` until the device is next waited for.
    pub fn abandon(&self, in_use: impl Send + Sync + 'static) {
        if self.is_gpu() {
            lock(&self.abandoned).push(Box::new(in_use));
            self.has_pending_work.store(true, Ordering::Relaxed);
        }
    }

    pub fn finish_pending_work(&self, py: Python<'_>) -> PyResult<()> {
        if self.has_pending_work.load(Ordering::Relaxed) { self.synchronize(py) } else { Ok(()) }
    }

    /// One of our own streams, after any work that may have been left running on our buffers.
    pub fn own_queue(&self, py: Python<'_>) -> PyResult<Queue<'_>> {
        if self.has_pending_work.load(Ordering::Relaxed) || self.is_shared.load(Ordering::Relaxed) {
            self.synchronize(py)?;
        }
        let idle = lock(&self.idle_streams).pop();
        let stream = match idle {
            Some(stream) => stream,
            None => self.device.stream().map_err(on_device)?.into(),
        };
        Ok(Queue { device: self, stream, is_own: true })
    }

    /// The driver's handle for `stream`, which is torch's, one with the protocol `__cuda_stream__`, or such a handle.
    pub fn handle_of(stream: &Bound<'_, PyAny>) -> PyResult<usize> {
        let py = stream.py();
        let mut handle = stream.clone();
        if let Some(attribute) = stream.getattr_opt(intern!(py, "cuda_stream"))? {
            handle = attribute;
        } else if let Some(protocol) = stream.getattr_opt(intern!(py, "__cuda_stream__"))? {
            handle = protocol.call0()?.get_item(1)?;
        }
        let unfit = |_| usage(format!("`stream` is a `torch.cuda.Stream` or a driver's handle, and not {stream:?}"));
        handle.extract().map_err(unfit)
    }

    /// The stream with the driver's `handle`.
    pub fn foreign_queue(&self, handle: usize) -> PyResult<Queue<'_>> {
        let known = lock(&self.last_foreign).as_ref().filter(|(last, _)| *last == handle).map(|(_, it)| it.clone());
        let stream = match known {
            Some(stream) => stream,
            None => {
                // SAFETY: the user has given it as a live stream of this device. It is used only when they give it.
                let stream = Arc::new(unsafe { Stream::from_raw(&self.device, handle) }.map_err(on_device)?);
                *lock(&self.last_foreign) = Some((handle, stream.clone()));
                stream
            }
        };
        Ok(Queue { device: self, stream, is_own: false })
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
        device.hold_releases();
        Ok(Self {
            device,
            idle_streams: Mutex::default(),
            last_foreign: Mutex::default(),
            has_pending_work: false.into(),
            is_shared: false.into(),
            abandoned: Mutex::default(),
        })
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
        let abandoned = std::mem::take(&mut *lock(&self.abandoned));
        let wait = move || (device.synchronize(), abandoned);
        let interrupted = |_: &PyErr| self.has_pending_work.store(true, Ordering::Relaxed);
        interruptibly(py, wait, || self.device.interrupt()).inspect_err(interrupted)?.0.map_err(on_device)
    }
}
