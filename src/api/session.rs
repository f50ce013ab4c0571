//! Compiles for the device that is present, and loads the result on it.

use std::path::PathBuf;

use gpu_opt_passes::{Cause, Kind, Result};
use gpu_opt_runtime::{Backend, Device};

use super::compiler::{Compiler, Output};
use super::diagnostics::device_diagnostic;
use super::program::{HostSide, Program};
use crate::driver::Pipeline;
use crate::options::{Options, Payload, ProgramForm};
use crate::source::Source;
use crate::target::Object;

/// Turns MLIR into kernels that can be launched, wholly in memory. Any number of threads may share one.
///
/// The manual has an example, in `docs/running.md`.
pub struct Session {
    device: Device,
    /// The ways to compile for it, the best first.
    preferred: Vec<Compiler>,
    /// The way that serves where none of those can.
    last_resort: Compiler,
    pipeline: Pipeline,
    libraries: Vec<PathBuf>,
}

impl Compiler {
    /// A [`Session`] with these options, which shares this compiler's threads, libraries and kinds of target.
    pub fn session(&self, device: Device) -> Session {
        let compiler = self.with_options(|options| {
            let usual = if device.needs_assembly() { Payload::Isa } else { Payload::Bin };
            let payload = options.code.payload.unwrap_or(usual);
            let line_tables = options.code.line_tables || device.backend() == Backend::Simulator;
            let mut options = options.payload(payload).line_tables(line_tables);
            options.code.checking_builds = device.wants_checking_builds();
            options
        });
        let mut preferred = compiler.for_device(device.target());
        let last_resort = preferred.pop().unwrap_or(compiler);
        Session { device, preferred, last_resort, pipeline: Pipeline::new().compiling(), libraries: Vec::new() }
    }
}

impl Session {
    /// A session that compiles for `device`, unless `options` name targets. For a simulator it adds line tables,
    /// and the second builds that its check `source` runs.
    pub fn new(device: Device, options: Options) -> Self {
        Compiler::new(options).session(device)
    }

    /// Runs `pipeline` on each source, and then `gpu-compile` unless one of its passes serializes.
    #[must_use]
    pub fn pipeline(self, pipeline: Pipeline) -> Self {
        Self { pipeline: pipeline.compiling(), ..self }
    }

    /// Takes what host code declares and does not define from these libraries, before the C library and MLIR's runner
    /// utilities.
    #[must_use]
    pub fn shared_libraries(self, libraries: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { libraries: libraries.into_iter().map(Into::into).collect(), ..self }
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Compiles a whole program for the device, as [`Compiler::compile`] does, without loading it.
    pub fn compile(&self, source: &Source) -> Result<Output> {
        self.first_to_succeed(|compiler| compiler.run(source, &self.pipeline))
    }

    /// The assembly of each module of `source`, by the module's name. It is compiled again for this.
    pub fn assembly(&self, source: &Source) -> Result<Vec<(String, String)>> {
        let output = self.first_to_succeed(|compiler| {
            let as_text = |mut options: Options| {
                options.code.checking_builds = false;
                options.payload(Payload::Isa).program_form(ProgramForm::Omitted)
            };
            compiler.with_options(as_text).run(source, &self.pipeline)
        })?;
        let text = |object: Object| (object.module, String::from_utf8_lossy(&object.bytes).into_owned());
        Ok(output.objects.into_iter().map(text).collect())
    }

    fn compile_as(&self, form: ProgramForm, source: &Source) -> Result<Output> {
        self.first_to_succeed(|compiler| {
            compiler.with_options(|options| options.program_form(form)).run(source, &self.pipeline)
        })
    }

    fn first_to_succeed(&self, compile: impl Fn(&Compiler) -> Result<Output>) -> Result<Output> {
        for compiler in &self.preferred {
            match compile(compiler) {
                Err(error) if error.kind() == Kind::MissingTool => {}
                Err(error) if error.has_cause(Cause::ForeignOperation) || error.has_cause(Cause::DroppedChip) => {}
                Ok(output) if self.needs_later_driver(&output.objects) => {}
                outcome => return outcome,
            }
        }
        compile(&self.last_resort)
    }

    fn needs_later_driver(&self, objects: &[Object]) -> bool {
        let mut modules = Object::by_module(objects).into_iter();
        modules.any(|objects| self.device.is_too_old_for(objects.iter().map(|object| &object.bytes[..])))
    }

    /// Compiles and loads each `gpu.module` and `gpu.launch`, through the cache if the options have one. A source that
    /// has none, but is compiled already, is loaded as it is.
    pub fn add(&self, source: &Source) -> Result<Program> {
        let is_compiled = gpu_opt_objects::is_object(source.bytes());
        let Output { program, mut objects, warnings, cache_hits, functions, .. } =
            if is_compiled { Output::default() } else { self.compile_as(ProgramForm::Unlowered, source)? };
        if objects.is_empty() {
            // Host code needs no kernels, and loads by itself any binary that cannot be read here.
            objects = self.last_resort.read_objects(source).or_else(|error| match functions.is_empty() {
                true => Err(error),
                false => Ok(Vec::new()),
            })?;
        }
        let load = |objects: &[Object]| {
            let module = self.device.load_best(objects.iter().map(|object| &object.bytes[..]));
            Ok((objects[0].module.clone(), module.map_err(|error| device_diagnostic(&error, source))?))
        };
        let modules = Object::by_module(&objects).into_iter().map(load).collect::<Result<_>>()?;
        let host = HostSide {
            functions,
            unlowered: Source::new(source.name(), program),
            source: source.clone(),
            compiler: self.last_resort.clone(),
            device: self.device.clone(),
            libraries: self.libraries.clone(),
            code: Default::default(),
        };
        Ok(Program { modules, warnings, cache_hits, host: host.into() })
    }
}
