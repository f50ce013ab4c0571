//! One source's modules, on a device.

use std::sync::Arc;

use gpu_opt::Source;
use pyo3::prelude::*;

use crate::compiling::Settings;
use crate::described::{DescribedObject, DescribedOutput, to_json};
use crate::device::Device;
use crate::errors::describe;

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Program {
    pub program: gpu_opt::Program,
    pub source: Arc<Source>,
    pub device: Py<Device>,
}

#[pymethods]
impl Program {
    /// Compiles and loads MLIR, or loads what is compiled already.
    #[new]
    fn new(py: Python<'_>, device: Py<Device>, settings: &Settings, name: &str, contents: &[u8]) -> PyResult<Self> {
        let source = Arc::new(Source::new(name, contents));
        let own = device.get().device.clone();
        let program = settings
            .run(py, &source, |compiler, pipeline, source| compiler.session(own).pipeline(pipeline).add(source))?;
        Ok(Self { program, source, device })
    }

    /// Its modules and warnings, as JSON.
    fn describe(&self) -> String {
        let modules = self.program.modules.iter().map(|(name, module)| DescribedObject::new(name, module.contents()));
        let warnings = describe(&self.program.warnings, Some(&self.source));
        to_json(&DescribedOutput { objects: modules.collect(), warnings, cache_hits: self.program.cache_hits })
    }
}
