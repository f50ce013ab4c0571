//! Launches of a kernel.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_opt::Source;
use gpu_opt::runtime::call::{Argument, Packed, Place, Signature};
use gpu_opt::runtime::{self, Dispatch};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};

use crate::arguments::Arguments;
use crate::described::describe_parameters;
use crate::device::Device;
use crate::errors::{in_source, usage};
use crate::process::flush_prints;
use crate::program::Program;

type Given<'a, 'py> = &'a Bound<'py, PyAny>;

#[pyclass(frozen, subclass, module = "gpu_opt._native")]
pub struct Kernel {
    pub kernel: runtime::Kernel,
    pub source: Arc<Source>,
    pub device: Py<Device>,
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

pub fn dispatch(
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

    pub fn signature(&self) -> PyResult<&Signature> {
        self.kernel.signature().map_err(|error| self.raise(error))
    }

    fn pack(&self, py: Python<'_>, arguments: &Arguments<'_>) -> PyResult<Packed> {
        let signature = self.signature()?;
        // SAFETY: the call's own values, and the owners, keep the arrays.
        let pack = || unsafe { Packed::new(signature, &arguments.list, &arguments.queue.stream) };
        let is_on_host = |argument: &Argument| matches!(argument, Argument::Array(array) if array.place == Place::Host);
        if arguments.list.iter().any(is_on_host) { py.detach(pack) } else { pack() }.map_err(|error| self.raise(error))
    }

    fn start(&self, py: Python<'_>, arguments: &Arguments<'_>, dispatch: &Dispatch, packed: &Packed) -> PyResult<()> {
        // SAFETY: the arguments have been checked, and running the user's kernel on them is what they asked for.
        let launch = || unsafe { self.kernel.launch_packed(&arguments.queue.stream, dispatch, packed.blob()) };
        // A driver blocks once its queue is full. The other devices never do.
        if self.device.get().is_gpu() { py.detach(launch) } else { launch() }.map_err(|error| self.raise(error))
    }

    /// Waits for the launches that use `packed`, until Ctrl-C.
    fn wait(&self, given: &Bound<'_, PyTuple>, arguments: &mut Arguments<'_>, packed: Packed) -> PyResult<Packed> {
        let outcome = arguments.queue.wait(given.py());
        flush_prints();
        match outcome {
            Ok(outcome) => outcome.map(|()| packed).map_err(|error| self.raise(error)),
            Err(interruption) => {
                self.device.get().abandon((packed, std::mem::take(&mut arguments.owners), given.clone().unbind()));
                Err(interruption)
            }
        }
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
    /// With a framework's tensors on a GPU, the launch goes on that framework's current stream. `stream` names a
    /// `torch.cuda.Stream` or a driver's handle in place of that. On either, the call returns at once, unless something
    /// must be copied back.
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
        let signature = self.signature()?;
        let given = arguments;
        let mut arguments = Arguments::read(signature, given, self.device.get(), stream)?;
        let packed = self.pack(py, &arguments)?;
        self.start(py, &arguments, &dispatch, &packed)?;
        if !arguments.queue.is_own && !packed.has_copies() {
            self.device.get().has_pending_work.store(true, Ordering::Relaxed);
            return Ok(());
        }
        let packed = self.wait(given, &mut arguments, packed)?;
        if !packed.has_copies() {
            return Ok(());
        }
        // SAFETY: the call's own values, and the owners, keep the arrays, which have said whether they are read-only.
        py.detach(|| unsafe { packed.copy_back(signature, &arguments.queue.stream) }).map_err(|error| self.raise(error))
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
        let given = arguments;
        let mut arguments = Arguments::read(self.signature()?, given, self.device.get(), stream)?;
        let mut packed = self.pack(py, &arguments)?;
        let stream = arguments.queue.stream.clone();
        let record = || stream.record().map_err(|error| self.raise(error));
        let mut seconds = Vec::new();
        for _ in 0..repeat {
            let start = record()?;
            self.start(py, &arguments, &dispatch, &packed)?;
            let end = record()?;
            packed = self.wait(given, &mut arguments, packed)?;
            seconds.push(end.since(&start).map_err(|error| self.raise(error))?.as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        Ok(seconds[(repeat - 1) / 2].midpoint(seconds[repeat / 2]))
    }

    /// Its parameters and its results, as JSON.
    fn _describe(&self) -> PyResult<String> {
        Ok(describe_parameters(self.signature()?.parameters(), &[]))
    }

    #[getter]
    fn _device(&self) -> &Py<Device> {
        &self.device
    }

    fn __repr__(&self) -> String {
        self.kernel.signature().map_or_else(|_| format!("{}(…)", self.kernel.info().name), Signature::to_string)
    }
}
