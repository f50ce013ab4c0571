//! Launches of a kernel.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_opt::Source;
use gpu_opt::runtime::call::{Packed, Signature};
use gpu_opt::runtime::{self, Dispatch};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};

use crate::arguments::Arguments;
use crate::device::{Device, Queue};
use crate::errors::{in_source, usage};
use crate::process::flush_prints;
use crate::program::Program;
use crate::waiting::interruptibly;

type Given<'a, 'py> = &'a Bound<'py, PyAny>;

#[pyclass(frozen, subclass, module = "gpu_opt._native")]
pub struct Kernel {
    kernel: runtime::Kernel,
    source: Arc<Source>,
    device: Py<Device>,
}

fn sizes(what: &str, given: Given<'_, '_>) -> PyResult<[u32; 3]> {
    let refuse = || usage(format!("`{what}` is one to three whole numbers below 2^32, and not {given:?}"));
    let is_one = given.is_instance_of::<PyInt>() || given.len().is_err();
    if is_one {
        return Ok([given.extract().map_err(|_| refuse())?, 1, 1]);
    }
    let count = given.len().ok().filter(|count| (1..=3).contains(count)).ok_or_else(refuse)?;
    let mut sizes = [1; 3];
    for (axis, size) in sizes.iter_mut().enumerate().take(count) {
        *size = given.get_item(axis).and_then(|size| size.extract()).map_err(|_| refuse())?;
    }
    Ok(sizes)
}

fn dispatch(
    grid: Given<'_, '_>,
    block: Given<'_, '_>,
    shared: Option<Given<'_, '_>>,
    cluster: Option<Given<'_, '_>>,
) -> PyResult<Dispatch> {
    let mut dispatch = Dispatch::new(sizes("grid", grid)?, sizes("block", block)?);
    if let Some(shared) = shared {
        let refuse = |_| usage(format!("`shared` is a number of bytes, and not {shared:?}"));
        dispatch.dynamic_shared_memory = shared.extract().map_err(refuse)?;
    }
    if let Some(cluster) = cluster {
        dispatch.cluster = Some(sizes("cluster", cluster)?);
    }
    Ok(dispatch)
}

impl Kernel {
    fn raise(&self, error: runtime::Error) -> PyErr {
        in_source(&error, &self.source)
    }

    fn signature(&self) -> PyResult<&Signature> {
        self.kernel.signature().map_err(|error| self.raise(error))
    }

    fn queue(&self, py: Python<'_>, stream: Option<Given<'_, '_>>) -> PyResult<Queue<'_>> {
        match stream {
            Some(stream) => self.device.get().foreign_queue(stream),
            None => self.device.get().own_queue(py),
        }
    }

    fn pack(&self, py: Python<'_>, arguments: &Arguments, queue: &Queue<'_>) -> PyResult<Packed> {
        let signature = self.signature()?;
        // SAFETY: the arguments hold the owners of their arrays.
        py.detach(|| unsafe { Packed::new(signature, &arguments.list, &queue.stream) })
            .map_err(|error| self.raise(error))
    }

    /// Does `work`, which waits for launches, until Ctrl-C interrupts the device. A GPU then goes on with them, so
    /// `work` must own what they use.
    fn wait_for<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> runtime::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let outcome = interruptibly(py, work, || self.device.get().device.interrupt());
        flush_prints();
        outcome?.map_err(|error| self.raise(error))
    }
}

#[pymethods]
impl Kernel {
    /// The kernel `name` of the program's module at `position`.
    #[new]
    fn new(py: Python<'_>, program: &Program, position: usize, name: &str) -> PyResult<Self> {
        let (_, module) = program.program.modules.get(position).ok_or_else(|| usage("there is no such module"))?;
        let kernel = module.kernel(name).map_err(|error| in_source(&error, &program.source))?;
        Ok(Self { kernel, source: program.source.clone(), device: program.device.clone_ref(py) })
    }

    /// Runs `grid` blocks of `block` threads, with `shared` bytes of dynamic workgroup memory, and waits for them.
    ///
    /// The arguments are those of the source. A memref or a pointer takes a numpy array, a `Buffer`, or anything with
    /// DLPack. The host's arrays are copied in, and what the kernel changed is copied back. Memory on the device is
    /// used in place.
    ///
    /// On a GPU, `stream` orders the launch on a `torch.cuda.Stream`, or on a driver's handle. The call then returns
    /// at once, unless something must be copied back.
    #[pyo3(signature = (grid, block, *arguments, shared = None, cluster = None, stream = None))]
    fn launch(
        &self,
        grid: Given<'_, '_>,
        block: Given<'_, '_>,
        arguments: &Bound<'_, PyTuple>,
        shared: Option<Given<'_, '_>>,
        cluster: Option<Given<'_, '_>>,
        stream: Option<Given<'_, '_>>,
    ) -> PyResult<()> {
        let py = grid.py();
        let dispatch = dispatch(grid, block, shared, cluster)?;
        let queue = self.queue(py, stream)?;
        let signature = self.signature()?;
        let arguments = Arguments::read(signature, arguments, &queue)?;
        let packed = self.pack(py, &arguments, &queue)?;
        // SAFETY: the arguments have been checked, and running the user's kernel on them is what they asked for.
        let launched = py.detach(|| unsafe { self.kernel.launch_packed(&queue.stream, &dispatch, packed.blob()) });
        launched.map_err(|error| self.raise(error))?;
        if !queue.is_own && !packed.has_copies() {
            queue.device.has_pending_work.store(true, Ordering::Relaxed);
            return Ok(());
        }
        let stream = queue.stream.clone();
        let (packed, _owners) = self.wait_for(py, move || stream.synchronize().map(|()| (packed, arguments.owners)))?;
        // SAFETY: the owners keep the arrays, which have said whether they are read-only.
        py.detach(|| unsafe { packed.copy_back(signature, &queue.stream) }).map_err(|error| self.raise(error))
    }

    /// The median seconds of `repeat` launches, by the device's own events and without the copies.
    ///
    /// The host's arrays are left as they were. Only a GPU's time says anything about a kernel: on a simulator, compare
    /// `Device.stats`.
    #[pyo3(signature = (grid, block, *arguments, shared = None, cluster = None, stream = None, repeat = None))]
    #[allow(clippy::too_many_arguments)]
    fn time(
        &self,
        grid: Given<'_, '_>,
        block: Given<'_, '_>,
        arguments: &Bound<'_, PyTuple>,
        shared: Option<Given<'_, '_>>,
        cluster: Option<Given<'_, '_>>,
        stream: Option<Given<'_, '_>>,
        repeat: Option<Given<'_, '_>>,
    ) -> PyResult<f64> {
        let py = grid.py();
        let repeat = match repeat {
            Some(given) => given
                .extract::<std::num::NonZeroUsize>()
                .map_err(|_| usage(format!("`repeat` is a whole number from 1 on, and not {given:?}")))?
                .get(),
            None => 10,
        };
        let dispatch = dispatch(grid, block, shared, cluster)?;
        let queue = self.queue(py, stream)?;
        let arguments = Arguments::read(self.signature()?, arguments, &queue)?;
        let in_use = Arc::new((self.pack(py, &arguments, &queue)?, arguments, dispatch));
        let mut seconds = Vec::new();
        for _ in 0..repeat {
            let kernel = self.kernel.clone();
            let stream = queue.stream.clone();
            let in_use = in_use.clone();
            seconds.push(self.wait_for(py, move || {
                let (packed, _arguments, dispatch) = &*in_use;
                let start = stream.record()?;
                // SAFETY: as for a launch.
                unsafe { kernel.launch_packed(&stream, dispatch, packed.blob()) }?;
                let end = stream.record()?;
                stream.synchronize()?;
                Ok(end.since(&start)?.as_secs_f64())
            })?);
        }
        seconds.sort_by(f64::total_cmp);
        Ok(seconds[(repeat - 1) / 2].midpoint(seconds[repeat / 2]))
    }

    fn __repr__(&self) -> String {
        self.kernel.signature().map_or_else(|_| format!("{}(…)", self.kernel.info().name), Signature::to_string)
    }
}
