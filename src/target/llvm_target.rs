//! A target that goes through LLVM: some facts, and three roles.

use std::path::PathBuf;
use std::sync::Arc;

use gpu_opt_passes::mlir::Attributes;
use gpu_opt_passes::mlir::lockstep::{self, Phase};
use gpu_opt_passes::runner::lowering::check_lowered;
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::{CodeGenerator, Controls, GpuModule, Job, Linker, Lowering, Packager, Role};
use crate::bitcode::Library;
use crate::llvm::{FileKind, LineTables, LlvmModule, MachineSpec};

/// A validated `#rocdl.target` or `#nvvm.target`, made by [`Rocdl`](crate::target::Rocdl) or
/// [`Nvvm`](crate::target::Nvvm). It is a [`TargetAttr`](super::TargetAttr), also once its roles have been replaced.
#[derive(Clone)]
pub struct LlvmTarget {
    pub(crate) profile: Profile,
    pub(crate) linker: Arc<dyn Linker>,
    pub(crate) code_generator: Arc<dyn CodeGenerator>,
    pub(crate) packager: Arc<dyn Packager>,
}

/// What the shared stages need to know about a target.
#[derive(Clone)]
pub(crate) struct Profile {
    /// The chip or target ID.
    pub name: String,
    /// One target of each generation of its kind, to try on a module that it cannot take.
    pub alternatives: &'static [&'static str],
    /// Its dialects, the one that translates to LLVM IR first.
    pub dialects: &'static [&'static str],
    pub lowering: Lowering,
    /// What starts the triple of bitcode that may be linked.
    pub architecture: &'static str,
    /// What follows `llvm.` in the names of its intrinsics.
    pub intrinsic_prefix: &'static str,
    /// The name of its library's routine for a C function on floats of 32 or 64 bits.
    pub math_routine: fn(&str, u32) -> String,
    pub subgroup_size: u32,
    /// The most static workgroup memory for one kernel.
    pub workgroup_memory_limit: u64,
    /// What to do about needing more.
    pub workgroup_memory_remedy: &'static str,
    pub controls: Controls,
    /// What the products of tensor programs may use.
    pub products: gpu_opt_tensors::Chip,
    pub machine: MachineSpec,
    pub fallback: Fallback,
    /// Its own passes among those of the short list; `None` if it always takes LLVM's whole pipeline.
    pub passes: Option<&'static OwnPasses>,
    /// The back end's own passes over LLVM IR that its results depend on.
    pub back_end_passes: Option<&'static str>,
    /// Whether a machine goes on numbering calls where its last module left off, so that it may emit only one.
    pub numbers_calls: bool,
    /// What LLVM emits on the way to a binary.
    pub direct_output: FileKind,
    /// Whether linking turns the kernels into plain functions, which only a table of the object describes.
    pub hides_kernels: bool,
    /// Whether a large module may be compiled in parts.
    pub can_split: bool,
    /// If each kernel may be lowered and compiled alone: the names that lowering or a library may come to refer to. One that
    /// ends in `*` is a prefix.
    pub implied_names: Option<&'static [&'static str]>,
    /// Whether its jobs may take turns on one thread. A user's role could hold a lock while it calls ours.
    pub allows_lockstep: bool,
    /// Whether its objects hold source positions.
    pub records_positions: bool,
    /// The form in which it takes line tables, if it does.
    pub line_tables: Option<LineTables>,
    /// The user's bitcode.
    pub link: Vec<Arc<Library>>,
    /// The files that were read for that.
    pub link_files: Vec<PathBuf>,
    /// The options that were given and have no effect on it.
    pub unused_options: Vec<&'static str>,
}

/// What a back end adds to the short list of passes, and what it can do without. Passes are in `opt`'s syntax, and those
/// that come before others end with a comma.
pub(crate) struct OwnPasses {
    /// Module passes that run first.
    pub first: &'static str,
    /// Function passes that run on what is inlined.
    pub after_inlining: &'static str,
    /// Function passes that move variables from the stack to registers.
    pub on_stack: &'static str,
    /// Module passes that run last.
    pub last: &'static str,
    /// The level at whose thresholds a loop is unrolled whole.
    pub unroll_level: u8,
    /// The passes of its code generator that would only repeat the list's work, or find none on a GPU.
    pub omitted: &'static [&'static str],
    /// Whether its code generator's passes may serve one module after another.
    pub is_reusable: bool,
}

/// The machines to try, in order, while the code has an instruction that the last one lacks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fallback {
    pub machines: Vec<MachineSpec>,
    /// The phrases by which this back end says so, where it does not simply fail to select the instruction.
    pub signs: &'static [&'static str],
}

impl LlvmTarget {
    /// The role that completes a module.
    pub fn linker(&self) -> &Arc<dyn Linker> {
        &self.linker
    }

    /// The role that optimizes and generates code.
    pub fn code_generator(&self) -> &Arc<dyn CodeGenerator> {
        &self.code_generator
    }

    /// The role that makes the object.
    pub fn packager(&self) -> &Arc<dyn Packager> {
        &self.packager
    }

    /// The same target with another linker.
    #[must_use]
    pub fn with_linker(self, linker: impl Linker + 'static) -> Self {
        // It may need to see the whole module.
        let profile = Profile { implied_names: None, allows_lockstep: false, ..self.profile };
        Self { linker: Arc::new(linker), profile, ..self }
    }

    /// The same target with another code generator.
    #[must_use]
    pub fn with_code_generator(self, code_generator: impl CodeGenerator + 'static) -> Self {
        let profile = Profile { allows_lockstep: false, ..self.profile };
        Self { code_generator: Arc::new(code_generator), profile, ..self }
    }

    /// The same target with another packager.
    #[must_use]
    pub fn with_packager(self, packager: impl Packager + 'static) -> Self {
        let profile = Profile { allows_lockstep: false, ..self.profile };
        Self { packager: Arc::new(packager), profile, ..self }
    }

    pub(crate) fn roles(&self) -> [&dyn Role; 3] {
        [self.linker.as_ref(), self.code_generator.as_ref(), self.packager.as_ref()]
    }

    /// The machine that `job` is trying.
    pub(crate) fn machine(&self, job: &Job<'_>) -> &MachineSpec {
        job.fallback().and_then(|number| self.profile.fallback.machines.get(number)).unwrap_or(&self.profile.machine)
    }

    /// Translates the lowered module to LLVM IR.
    pub(crate) fn translate(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<LlvmModule> {
        lockstep::enter(Phase::Translate);
        module.context.check_usable("translation to LLVM IR")?;
        let Profile { dialects, name, .. } = &self.profile;
        check_lowered(module.op, &[&format!("{}.*", dialects[0])], name)?;
        // Translation takes default alignments from the layout, so it has to be the real one from the start.
        module.op.set("llvm.data_layout", Attributes(module.context).string(self.data_layout(job)?));
        let translated = LlvmModule::translate_with_positions(module.context, module.op)?;
        // Another fiber may use the context next.
        for warning in module.context.take_reported() {
            job.warn(warning);
        }
        self.adopt(translated, job)
    }

    /// Gives `module` this target's triple and data layout.
    pub(crate) fn adopt(&self, mut module: LlvmModule, job: &Job<'_>) -> Result<LlvmModule> {
        module.set_target(&self.machine(job).triple, &self.data_layout(job)?);
        Ok(module)
    }

    fn data_layout(&self, job: &Job<'_>) -> Result<String> {
        job.shared.machines.data_layout(self.machine(job)).map_err(|failure| {
            let message = format!("LLVM cannot compile for {}: {}", self.profile.name, failure.first_line());
            Diagnostic::error(Kind::Target, message).into()
        })
    }
}
