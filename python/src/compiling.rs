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

/// `given` has the library's options by their names, and those that are the command's own.
fn read_options(given: Vec<(String, OsString)>) -> gpu_opt::Result<(Options, Pipeline, Dumps)> {
    let mut dumps = Dumps::default();
    let mut options = Options::new();
    let mut passes = Passes { pass_pipeline: None, pass: Vec::new() };
    for (name, value) in given {
        match name.as_str() {
            "passes" => passes.pass.push(value.to_string_lossy().into()),
            "pass-pipeline" => passes.pass_pipeline = Some(value.to_string_lossy().into()),
            "print-ir-before" => dumps.before.push(pattern_of(&value)),
            "print-ir-after" => dumps.after.push(pattern_of(&value)),
            "save-temps" => options = options.save_stages(stage_writer(value.as_ref())?),
            _ => options = options.set(&name, value)?,
        }
    }
    Ok((options, passes.pipeline()?, dumps))
}

/// The passes before and after which the IR is shown.
#[derive(Default)]
struct Dumps {
    before: Vec<String>,
    after: Vec<String>,
}

fn pattern_of(pass: &OsString) -> String {
    if pass == "all" { "*".into() } else { pass.to_string_lossy().into() }
}

/// Ends the compiles that it is given to, which may be on other threads.
#[pyclass(frozen, module = "gpu_opt._native")]
#[derive(Default)]
pub struct Cancellation(Arc<AtomicBool>);

#[pymethods]
impl Cancellation {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A compiler with some options, and the passes to run.
#[pyclass(frozen, module = "gpu_opt._native")]
pub struct Settings {
    compiler: Compiler,
    pipeline: Pipeline,
    dumps: Dumps,
}

impl Settings {
    /// Does `work` with the compiler and the pipeline, until Ctrl-C cancels it.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        source: &Arc<Source>,
        cancellation: Option<&Cancellation>,
        work: impl FnOnce(Compiler, Pipeline, &Source) -> gpu_opt::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let cancelled = cancellation.map_or_else(Arc::default, |given| given.0.clone());
        let shown = Arc::<Mutex<Vec<u8>>>::default();
        let is_cancelled = cancelled.clone();
        let compiler = self.compiler.with_options(|mut options| {
            let Dumps { before, after } = &self.dumps;
            if !before.is_empty() || !after.is_empty() {
                let shown = shown.clone();
                let keep = move |text: &[u8]| shown.lock().unwrap_or_else(PoisonError::into_inner).extend(text);
                options = options.dump_ir(before.clone(), after.clone(), keep);
            }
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
            // It ends before LLVM's next pass, but one pass may take long.
            false
        };
        let outcome = interruptibly(py, compile, cancel);
        let shown = std::mem::take(&mut *shown.lock().unwrap_or_else(PoisonError::into_inner));
        if !shown.is_empty() {
            py.import("sys")?.getattr("stderr")?.call_method1("write", (String::from_utf8_lossy(&shown),))?;
        }
        outcome?.map_err(|error| raise(error.diagnostics(), Some(source)))
    }
}

#[pymethods]
impl Settings {
    #[new]
    fn new(given: Vec<(String, OsString)>) -> PyResult<Self> {
        let (options, pipeline, dumps) = read_options(given).map_err(|error| raise(error.diagnostics(), None))?;
        // Several threads' dumps would be mixed together.
        let has_dumps = !dumps.before.is_empty() || !dumps.after.is_empty();
        let jobs = if has_dumps { 1 } else { options.thread_limit().unwrap_or(0) };
        let mut compilers = COMPILERS.lock().unwrap_or_else(PoisonError::into_inner);
        let compiler = compilers.entry(jobs).or_insert_with(|| Compiler::new(Options::default().jobs(jobs)));
        Ok(Self { compiler: compiler.with_options(|_| options), pipeline: pipeline.compiling(), dumps })
    }

    /// Returns the program, each object's bytes, and the rest of the output as JSON.
    fn compile<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        contents: &[u8],
        cancellation: Option<&Cancellation>,
    ) -> PyResult<(String, Vec<Bound<'py, PyBytes>>, String)> {
        let source = Arc::new(Source::new(name, contents));
        let output =
            self.run(py, &source, cancellation, |compiler, pipeline, source| compiler.run(source, &pipeline))?;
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
