//! Options, and compiling with them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use gpu_opt::cli::{Passes, stage_writer};
use gpu_opt::{Compiler, Options, Pipeline, Setting, Source};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::described::{DescribedObject, DescribedOutput, to_json};
use crate::errors::{describe, raise};
use crate::process::Compiling;
use crate::waiting::interruptibly;

/// The process's compiler for each number of threads. They keep the libraries and machines that they have used.
static COMPILERS: Mutex<BTreeMap<usize, Compiler>> = Mutex::new(BTreeMap::new());

/// The name, the kind of value and the environment variable of each of the library's options.
pub fn option_table() -> Vec<(&'static str, String, Option<&'static str>)> {
    Setting::all().map(|setting| (setting.name, format!("{:?}", setting.takes), setting.variable)).collect()
}

/// `given` has the library's options by their names, and three that are the command's own.
fn read_options(given: Vec<(String, OsString)>) -> gpu_opt::Result<(Options, Pipeline)> {
    let mut options = Options::new();
    let mut passes = Passes { pass_pipeline: None, pass: Vec::new() };
    for (name, value) in given {
        match name.as_str() {
            "passes" => passes.pass.push(value.to_string_lossy().into()),
            "pass-pipeline" => passes.pass_pipeline = Some(value.to_string_lossy().into()),
            "save-temps" => options = options.save_stages(stage_writer(value.as_ref())?),
            _ => options = options.set(&name, value)?,
        }
    }
    Ok((options, passes.pipeline()?))
}

/// A compiler with some options, and the passes to run.
#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Settings {
    compiler: Compiler,
    pipeline: Pipeline,
}

impl Settings {
    /// Does `work` with the compiler and the pipeline, until Ctrl-C cancels it.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        source: &Arc<Source>,
        work: impl FnOnce(Compiler, Pipeline, &Source) -> gpu_opt::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let cancelled = Arc::new(AtomicBool::new(false));
        let is_cancelled = cancelled.clone();
        let compiler = self.compiler.with_options(|options| {
            options.environment(std::env::vars_os()).cancel_when(move || is_cancelled.load(Ordering::Relaxed))
        });
        let pipeline = self.pipeline.clone();
        let input = source.clone();
        let compiling = Compiling::start(py);
        let compile = move || {
            let _compiling = compiling;
            work(compiler, pipeline, &input)
        };
        let cancel = || {
            cancelled.store(true, Ordering::Relaxed);
            // One of LLVM's stages may take long to end.
            false
        };
        interruptibly(py, compile, cancel)?.map_err(|error| raise(error.diagnostics(), Some(source)))
    }
}

#[pymethods]
impl Settings {
    #[new]
    fn new(given: Vec<(String, OsString)>) -> PyResult<Self> {
        let (options, pipeline) = read_options(given).map_err(|error| raise(error.diagnostics(), None))?;
        let jobs = options.thread_limit().unwrap_or(0);
        let mut compilers = COMPILERS.lock().unwrap_or_else(PoisonError::into_inner);
        let compiler = compilers.entry(jobs).or_insert_with(|| Compiler::new(Options::default().jobs(jobs)));
        Ok(Self { compiler: compiler.with_options(|_| options), pipeline: pipeline.compiling() })
    }

    /// Returns the program, each object's bytes, and the rest of the output as JSON.
    fn compile<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        contents: &[u8],
    ) -> PyResult<(String, Vec<Bound<'py, PyBytes>>, String)> {
        let source = Arc::new(Source::new(name, contents));
        let output = self.run(py, &source, |compiler, pipeline, source| compiler.run(source, &pipeline))?;
        let rest = to_json(&DescribedOutput {
            objects: output
                .objects
                .iter()
                .map(|object| DescribedObject::new(&object.module, &object.contents))
                .collect(),
            warnings: describe(&output.warnings, Some(&source)),
            cache_hits: output.cache_hits,
        });
        let bytes = output.objects.iter().map(|object| PyBytes::new(py, &object.bytes)).collect();
        Ok((String::from_utf8_lossy(&output.program).into_owned(), bytes, rest))
    }
}
