//! An [`LlvmTarget`]'s roles as one trait.

use super::{GpuModule, Isa, Job, LlvmTarget, Serialized};
use crate::Result;
use crate::llvm::LlvmModule;

/// The steps of [`serialize`](super::serialize). Each calls a role of the base target, unless it is overridden.
///
/// Prefer to replace a role, as with [`LlvmTarget::with_code_generator`]: a type that implements this must also
/// implement all of [`TargetAttr`](super::TargetAttr).
///
/// A large module is cut into parts after linking, so `optimize` and `emit_isa` may be called several times at
/// once, each with some of the kernels.
pub trait Steps: Sync {
    /// The target that this one is based on.
    fn base(&self) -> &LlvmTarget;

    /// Translates the lowered module to LLVM IR.
    fn translate(&self, module: &GpuModule<'_>, job: &Job<'_>) -> Result<LlvmModule> {
        self.base().translate_module(module, job)
    }

    /// Links in the user's bitcode and the device libraries, and applies the target's flags.
    fn link(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        self.base().linker().link(self.base(), module, job)
    }

    /// Runs LLVM's optimizer.
    fn optimize(&self, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        self.base().code_generator().optimize(self.base(), module, job)
    }

    /// Generates code.
    fn emit_isa(&self, mut module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        let generator = self.base().code_generator();
        generator.mend(self.base(), &mut module, job)?;
        generator.emit_isa(self.base(), module, job)
    }

    /// Assembles and links the parts' code into the payload that the job asks for, and reads its kernels back.
    fn make_binary(&self, parts: Vec<Isa>, job: &Job<'_>) -> Result<Serialized> {
        self.base().packager().make_binary(self.base(), parts, job)
    }
}

impl Steps for LlvmTarget {
    fn base(&self) -> &LlvmTarget {
        self
    }
}
