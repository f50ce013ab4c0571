//! The order of the stages: translate, link, optimize, generate code, make the binary, verify.

use std::sync::{Mutex, PoisonError};

use gpu_opt_objects::{CodeObject, Format, Kernel};
use gpu_opt_passes::mlir::lockstep::{self, Phase};
use gpu_opt_passes::{Cause, Result};

use super::{checks, for_simulator, interface, split, tuning, verify};
use crate::llvm::{FileKind, LlvmModule};
use crate::options::Payload;
use crate::target::{GpuModule, Isa, Job, LlvmTarget, Serialized};

/// Takes a lowered module through the roles of `target`, checking it between them and verifying the result.
pub(super) fn serialize(target: &LlvmTarget, module: &GpuModule<'_>, job: &Job<'_>) -> Result<Serialized> {
    let kernels: Vec<_> = module.kernels().into_keys().collect();
    if job.shared.pool.has_spare_thread() {
        target.packager().get_ready(target, job);
    }
    let serializer = Serializer::new(target, job, &kernels);
    with_fallbacks(target, job, || serializer.finish(job.time("translate", || target.translate(module, job))?))
}

/// Makes `attempt` on each of the target's machines in turn, for as long as an instruction is missing. If none
/// serves, the error is the first one.
pub(crate) fn with_fallbacks<T>(target: &LlvmTarget, job: &Job<'_>, attempt: impl Fn() -> Result<T>) -> Result<T> {
    let first_error = match attempt() {
        Err(error) if error.has_cause(Cause::MissingInstruction) => error,
        outcome => return outcome,
    };
    for number in 0..target.profile.fallback.machines.len() {
        job.fall_back_to(number);
        match attempt() {
            Ok(value) => return Ok(value),
            Err(error) if error.has_cause(Cause::MissingInstruction) => continue,
            Err(_) => break,
        }
    }
    Err(first_error)
}

/// One object in the making, from MLIR or from bitcode.
pub(crate) struct Serializer<'a> {
    pub target: &'a LlvmTarget,
    pub job: &'a Job<'a>,
    /// The kernels that it must end up with.
    pub kernels: &'a [String],
    /// Relocatable objects to put beside the module's code.
    pub natives: &'a [Isa],
    /// The symbols that it may leave for another object to define.
    pub defined_elsewhere: &'a [String],
    /// Is shown each part once that is optimized.
    pub inspect: &'a (dyn Fn(&LlvmModule) + Sync),
}

impl<'a> Serializer<'a> {
    pub fn new(target: &'a LlvmTarget, job: &'a Job<'a>, kernels: &'a [String]) -> Self {
        Self { target, job, kernels, natives: &[], defined_elsewhere: &[], inspect: &|_| {} }
    }

    /// The stages from linking on.
    pub fn finish(&self, mut module: LlvmModule) -> Result<Serialized> {
        self.link(&mut module)?;
        let serialized = if self.job.payload() == Payload::Llvm {
            self.to_bitcode(module)?
        } else {
            let mut parts = self.generate_parts(module)?;
            parts.extend_from_slice(self.natives);
            self.target.packager().make_binary(self.target, parts, self.job)?
        };
        self.verify(serialized)
    }

    pub(super) fn link(&self, module: &mut LlvmModule) -> Result<()> {
        let Self { target, job, .. } = *self;
        lockstep::enter(Phase::Link);
        job.stage_done("2-input.ll", || module.to_text().into())?;
        tuning::apply(target, module, job)?;
        job.time("link libraries", || target.linker().link(target, module, job))?;
        if let Some(form) = target.profile.line_tables.filter(|_| job.options().code.line_tables) {
            module.keep_line_tables(form);
        } else if module.has_debug_info() {
            // What is emitted for a library's code must not refer to positions that are only tracked.
            module.forget_positions();
        }
        job.stage_done("3-linked.ll", || module.to_text().into())
    }

    pub(super) fn verify(&self, serialized: Serialized) -> Result<Serialized> {
        let Self { target, job, .. } = *self;
        job.stage_done(&format!("6-object.{}", serialized.contents.format.extension()), || serialized.bytes.clone())?;
        verify::verify(target, self.kernels, &serialized.contents, job)?;
        Ok(serialized)
    }

    /// `suffix` tells a part's saved stages from the other parts'.
    fn optimize(&self, module: &mut LlvmModule, suffix: &str) -> Result<()> {
        let Self { target, job, .. } = *self;
        lockstep::enter(Phase::Optimize);
        job.time("optimize (LLVM)", || target.code_generator().optimize(target, module, job))?;
        job.stage_done(&format!("4-optimized{suffix}.ll"), || module.to_text().into())?;
        checks::check_optimized(target, module, self.defined_elsewhere, job)?;
        (self.inspect)(module);
        Ok(())
    }

    fn to_bitcode(&self, mut module: LlvmModule) -> Result<Serialized> {
        module.forget_positions();
        self.optimize(&mut module, "")?;
        let mut contents = CodeObject::new(&self.target.profile.name, Format::Bitcode);
        let kernels = module.functions().into_iter().filter(|function| function.is_kernel());
        contents.kernels = kernels.map(|kernel| Kernel::new(kernel.name())).collect();
        if self.target.profile.hides_kernels {
            contents.kernels = self.kernels.iter().map(Kernel::new).collect();
        }
        contents.kernels.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Serialized::new(module.to_bitcode(), Payload::Llvm, contents))
    }

    /// Generates the code of the whole module, or of its parts side by side if it is large.
    fn generate_parts(&self, module: LlvmModule) -> Result<Vec<Isa>> {
        let target = self.target;
        let job = self.job;
        let Some(parts) = split::plan(&module).filter(|_| target.profile.can_split && job.payload() != Payload::Isa)
        else {
            return Ok(vec![self.generate(module, "")?]);
        };
        let whole = Mutex::new(module);
        let outcomes = job.shared.pool.map(&parts, |part| {
            let module = job.time("split", || {
                let bitcode = part.extract(&mut whole.lock().unwrap_or_else(PoisonError::into_inner))?;
                part.load(&bitcode)
            })?;
            self.generate(module, &format!(".{}", part.number))
        });
        outcomes.into_iter().collect()
    }

    pub(super) fn generate(&self, mut module: LlvmModule, suffix: &str) -> Result<Isa> {
        let Self { target, job, .. } = *self;
        let for_simulator = for_simulator::gather(target, &mut module, job);
        self.optimize(&mut module, suffix)?;
        // In text the facts go last, where they are in no reader's way.
        let facts = interface::assembly(target, &module, for_simulator, job);
        let is_text = job.payload() == Payload::Isa || target.profile.direct_output == FileKind::Assembly;
        if !is_text {
            module.append_assembly(&facts);
        }
        let mut isa = job.time("generate code (LLVM)", || {
            let generator = target.code_generator();
            generator.mend(target, &mut module, job)?;
            generator.emit_isa(target, module, job)
        })?;
        if let (true, Isa::Assembly(text)) = (is_text, &mut isa) {
            text.extend(facts.bytes());
        }
        let (code, extension) = match &isa {
            Isa::Assembly(code) => (code, "s"),
            Isa::Object(code) => (code, "o"),
        };
        job.stage_done(&format!("5-code{suffix}.{extension}"), || code.clone())?;
        Ok(isa)
    }
}
