//! One source's modules, on a device.

use std::sync::Arc;

use gpu_opt::Source;
use gpu_opt::objects::Format;
use pyo3::prelude::*;

use crate::compiling::Settings;
use crate::described::{DescribedObject, DescribedOutput, to_json};
use crate::device::Device;
use crate::errors::{describe, usage};

#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Program {
    pub program: gpu_opt::Program,
    pub source: Arc<Source>,
    pub device: Py<Device>,
    settings: Py<Settings>,
}

#[pymethods]
impl Program {
    /// Compiles and loads MLIR, or loads what is compiled already.
    #[new]
    fn new(py: Python<'_>, device: Py<Device>, settings: Py<Settings>, name: &str, contents: &[u8]) -> PyResult<Self> {
        let source = Arc::new(Source::new(name, contents));
        let own = device.get().device.clone();
        let program = settings.get().run(py, &source, None, |compiler, pipeline, source| {
            compiler.session(own).pipeline(pipeline).add(source)
        })?;
        Ok(Self { program, source, device, settings })
    }

    /// The names of its public host functions.
    fn functions(&self) -> Vec<&str> {
        self.program.functions().collect()
    }

    /// The assembly of the module at `position`.
    fn assembly(&self, py: Python<'_>, position: usize) -> PyResult<String> {
        let (name, module) = self.program.modules.get(position).ok_or_else(|| usage("there is no such module"))?;
        if module.contents().format == Format::Ptx {
            return Ok(String::from_utf8_lossy(module.bytes()).into_owned());
        }
        let device = self.device.get().device.clone();
        let all = self.settings.get().run(py, &self.source, None, |compiler, pipeline, source| {
            if gpu_opt::objects::is_object(source.bytes()) {
                Ok(Vec::new())
            } else {
                compiler.session(device).pipeline(pipeline).assembly(source)
            }
        })?;
        let found = all.into_iter().find(|(module, _)| module == name).map(|(_, text)| text);
        found.ok_or_else(|| {
            usage("this kernel was loaded as machine code, which `llvm-objdump` or `cuobjdump` can show")
        })
    }

    /// Its modules and warnings, as JSON.
    fn describe(&self) -> String {
        let modules = self.program.modules.iter().map(|(name, module)| DescribedObject::new(name, module.contents()));
        let warnings = describe(&self.program.warnings, Some(&self.source));
        to_json(&DescribedOutput { objects: modules.collect(), warnings, cache_hits: self.program.cache_hits })
    }
}
