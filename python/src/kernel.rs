//! Programs on a device, and launches of their kernels.

#![allow(unsafe_code)]

use std::sync::Arc;

use gpu_opt::Source;
use gpu_opt::runtime::{self, Dispatch, Value};
use pyo3::prelude::*;

use crate::compiling::Settings;
use crate::described::{DescribedObject, DescribedOutput, to_json};
use crate::device::{Device, Memory, Stream};
use crate::errors::{describe, in_source};
use crate::process::flush_prints;
use crate::waiting::interruptibly;

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Program {
    program: gpu_opt::Program,
    source: Arc<Source>,
    device: runtime::Device,
}

#[pymethods]
impl Program {
    /// Compiles and loads MLIR, or loads what is compiled already.
    #[new]
    fn new(py: Python<'_>, device: &Device, settings: &Settings, name: &str, contents: &[u8]) -> PyResult<Self> {
        let source = Arc::new(Source::new(name, contents));
        let own = device.0.clone();
        let program = settings
            .run(py, &source, |compiler, pipeline, source| compiler.session(own).pipeline(pipeline).add(source))?;
        Ok(Self { program, source, device: device.0.clone() })
    }

    /// Its modules and warnings, as JSON.
    fn describe(&self) -> String {
        let modules = self.program.modules.iter().map(|(name, module)| DescribedObject::new(name, module.contents()));
        let warnings = describe(&self.program.warnings, Some(&self.source));
        to_json(&DescribedOutput { objects: modules.collect(), warnings, cache_hits: self.program.cache_hits })
    }

    /// The kernel `name` of the module at `position`.
    fn kernel(&self, position: usize, name: &str) -> PyResult<Kernel> {
        let missing = || runtime::Error::Invalid(format!("there is no module {position}"));
        let kernel = self.program.modules.get(position).ok_or_else(missing).and_then(|(_, module)| module.kernel(name));
        let kernel = kernel.map_err(|error| in_source(&error, &self.source))?;
        Ok(Kernel { kernel, source: self.source.clone(), device: self.device.clone() })
    }
}

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Kernel {
    kernel: runtime::Kernel,
    source: Arc<Source>,
    device: runtime::Device,
}

/// The attributes of the package's `Launch`.
#[derive(FromPyObject)]
struct Launch {
    grid: [u32; 3],
    block: [u32; 3],
    cluster: Option<[u32; 3]>,
    shared: u32,
    values: Vec<Vec<u8>>,
    /// What it uses. After Ctrl-C a GPU goes on with that, and freeing it would wait for the GPU.
    memories: Vec<Memory>,
}

impl Launch {
    fn queue(&self, kernel: &runtime::Kernel, stream: &runtime::Stream) -> runtime::Result<()> {
        let dispatch = Dispatch::new(self.grid, self.block).dynamic_shared_memory(self.shared);
        let dispatch = self.cluster.into_iter().fold(dispatch, Dispatch::cluster);
        let values = Vec::from_iter(self.values.iter().map(|bytes| Value::bytes(bytes.as_slice(), 1)));
        // SAFETY: the package has held the arguments against the kernel's table, and keeps their memory. Running the
        // user's kernel on that is what they asked for.
        unsafe { kernel.launch(stream, &dispatch, &values) }
    }
}

impl Kernel {
    /// Does `work`, which waits for a launch, until Ctrl-C interrupts the device.
    fn wait_for<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> runtime::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let outcome = interruptibly(py, work, || self.device.interrupt());
        flush_prints();
        outcome?.map_err(|error| in_source(&error, &self.source))
    }
}

#[pymethods]
impl Kernel {
    /// Launches, and returns at once.
    fn queue(&self, py: Python<'_>, stream: &Stream, launch: Launch) -> PyResult<()> {
        py.detach(|| launch.queue(&self.kernel, &stream.0)).map_err(|error| in_source(&error, &self.source))
    }

    /// Launches, and waits.
    fn run(&self, py: Python<'_>, stream: &Stream, launch: Launch) -> PyResult<()> {
        let stream = stream.0.clone();
        py.detach(|| launch.queue(&self.kernel, &stream)).map_err(|error| in_source(&error, &self.source))?;
        self.wait_for(py, move || {
            let _in_use = launch.memories;
            stream.synchronize()
        })
    }

    /// Launches, waits, and returns the seconds that the device took.
    fn time(&self, py: Python<'_>, stream: &Stream, launch: Launch) -> PyResult<f64> {
        let kernel = self.kernel.clone();
        let stream = stream.0.clone();
        self.wait_for(py, move || {
            let start = stream.record()?;
            launch.queue(&kernel, &stream)?;
            let end = stream.record()?;
            stream.synchronize()?;
            Ok(end.since(&start)?.as_secs_f64())
        })
    }
}
