//! One source on a device: its kernels, and its host functions, which are compiled when the first is asked for.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use gpu_opt_passes::{Diagnostic, Kind, Result, bail};
use gpu_opt_runtime::{Device, Kernel, Module};

use super::compiler::Compiler;
use super::host::{Function, HostCode, no_such_function};
use crate::options::ProgramForm;
use crate::source::Source;

/// What it takes to compile a program's host code, and then that code.
pub(super) struct HostSide {
    /// Each with whether it is public.
    pub functions: Vec<(String, bool)>,
    /// The program with its `gpu.binary`s.
    pub unlowered: Source,
    pub source: Source,
    pub compiler: Compiler,
    pub device: Device,
    pub libraries: Vec<PathBuf>,
    pub code: OnceLock<Result<Arc<HostCode>>>,
}

impl fmt::Debug for HostSide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.functions.fmt(f)
    }
}

impl HostSide {
    fn compile(&self, modules: &[(String, Module)]) -> Result<Arc<HostCode>> {
        let compiler = self.compiler.with_options(|mut options| {
            // These were for the compile that has ended.
            options.program.targets.clear();
            options.control.is_cancelled = None;
            options.program_form(ProgramForm::Bytecode)
        });
        let lowered = compiler.compile(&self.unlowered)?.program;
        HostCode::new(&self.source, &lowered, &self.device, modules, &self.libraries).map(Arc::new)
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
    pub(super) host: Arc<HostSide>,
}

impl Program {
    /// The names of its public host functions.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.host.functions.iter().filter(|(_, is_public)| *is_public).map(|(name, _)| name.as_str())
    }

    /// The host function called `name`. The first use compiles all the host code.
    pub fn function(&self, name: &str) -> Result<Function> {
        let names = || self.host.functions.iter().map(|(name, _)| name);
        if !names().any(|known| known == name) {
            bail!(no_such_function(name, names()));
        }
        self.host.code.get_or_init(|| self.host.compile(&self.modules)).as_ref().map_err(Clone::clone)?.function(name)
    }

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
