//! Compiles for the device that is present, and loads the result on it.

use std::path::PathBuf;

use gpu_opt_passes::{Cause, Diagnostic, Kind, Result, bail};
use gpu_opt_runtime::{Backend, Device, Kernel, Module};

use super::compiler::{Compiler, Output};
use super::diagnostics::device_diagnostic;
use super::host::HostProgram;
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
}

impl Compiler {
    /// A [`Session`] with these options, which shares this compiler's threads, libraries and kinds of target.
    pub fn session(&self, device: Device) -> Session {
        let compiler = self.with_options(|options| {
            let usual = if device.needs_assembly() { Payload::Isa } else { Payload::Bin };
            let payload = options.code.payload.unwrap_or(usual);
            let line_tables = options.code.line_tables || device.backend() == Backend::Simulator;
            options.payload(payload).line_tables(line_tables)
        });
        let mut preferred = compiler.for_device(device.target());
        let last_resort = preferred.pop().unwrap_or(compiler);
        Session { device, preferred, last_resort, pipeline: Pipeline::new().compiling() }
    }
}

impl Session {
    /// A session that compiles for `device`, unless `options` name targets. For a simulator it adds line tables.
    pub fn new(device: Device, options: Options) -> Self {
        Compiler::new(options).session(device)
    }

    /// Runs `pipeline` on each source, and then `gpu-compile` unless one of its passes serializes.
    #[must_use]
    pub fn pipeline(self, pipeline: Pipeline) -> Self {
        Self { pipeline: pipeline.compiling(), ..self }
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Compiles a whole program for the device, as [`Compiler::compile`] does, without loading it.
    pub fn compile(&self, source: &Source) -> Result<Output> {
        self.first_to_succeed(|compiler| compiler.run(source, &self.pipeline))
    }

    /// Compiles a whole program, and links its host code into this process. What that declares and does not define
    /// comes from `libraries`, the C library, or MLIR's runner utilities. Also returns the compile's warnings.
    pub fn host_program(&self, source: &Source, libraries: &[PathBuf]) -> Result<(HostProgram, Vec<Diagnostic>)> {
        let output = self.compile_as(ProgramForm::Bytecode, source)?;
        Ok((HostProgram::new(source, &output.program, &self.device, libraries)?, output.warnings))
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
        let Output { mut objects, warnings, cache_hits, .. } =
            if is_compiled { Output::default() } else { self.compile_as(ProgramForm::Omitted, source)? };
        if objects.is_empty() {
            objects = self.last_resort.read_objects(source)?;
        }
        let load = |objects: &[Object]| {
            let module = self.device.load_best(objects.iter().map(|object| &object.bytes[..]));
            Ok((objects[0].module.clone(), module.map_err(|error| device_diagnostic(&error, source))?))
        };
        let modules = Object::by_module(&objects).into_iter().map(load).collect::<Result<_>>()?;
        Ok(Program { modules, warnings, cache_hits })
    }
}

/// One source's modules, on a device. They are unloaded once this and their kernels are dropped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// Each module, with its name.
    pub modules: Vec<(String, Module)>,
    /// The compile's warnings.
    pub warnings: Vec<Diagnostic>,
    /// How many of the modules came from the cache.
    pub cache_hits: usize,
}

impl Program {
    /// The kernel called `name`. If several modules have one, take it from [`modules`](Self::modules).
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let owners: Vec<_> =
            self.modules.iter().filter(|(_, module)| module.contents().kernel(name).is_some()).collect();
        match owners[..] {
            [(_, module)] => {
                module.kernel(name).map_err(|error| Diagnostic::error(Kind::Device, error.to_string()).into())
            }
            [] => {
                let known = self.modules.iter().flat_map(|(_, module)| &module.contents().kernels).map(|it| &it.name);
                bail!(Diagnostic::error(Kind::Input, format!("there is no kernel `{name}`")).suggest(name, known))
            }
            _ => bail!(Diagnostic::error(Kind::Input, format!("{} modules have a kernel `{name}`", owners.len()))),
        }
    }
}
