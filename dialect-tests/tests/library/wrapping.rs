//! A target whose code generator is the user's own, around the built-in one.

use std::sync::Arc;

use gpu_opt::Result;
use gpu_opt::target::{CodeGenerator, Isa, Job, LlvmModule, LlvmTarget, Role, TargetAttr};

type Optimize<'a> = &'a mut dyn FnMut() -> Result<()>;

/// `target`, with `around` called in place of its optimizer, which it is given to run.
pub fn around_optimizer(
    target: LlvmTarget,
    around: impl Fn(Optimize<'_>) -> Result<()> + Send + Sync + 'static,
) -> Box<dyn TargetAttr> {
    let inner = target.code_generator().clone();
    Box::new(target.with_code_generator(Wrapped { inner, around }))
}

struct Wrapped<F> {
    inner: Arc<dyn CodeGenerator>,
    around: F,
}

impl<F: Send + Sync> Role for Wrapped<F> {}

impl<F: Fn(Optimize<'_>) -> Result<()> + Send + Sync> CodeGenerator for Wrapped<F> {
    fn optimize(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        (self.around)(&mut || self.inner.optimize(target, module, job))
    }

    fn mend(&self, target: &LlvmTarget, module: &mut LlvmModule, job: &Job<'_>) -> Result<()> {
        self.inner.mend(target, module, job)
    }

    fn emit_isa(&self, target: &LlvmTarget, module: LlvmModule, job: &Job<'_>) -> Result<Isa> {
        self.inner.emit_isa(target, module, job)
    }
}
