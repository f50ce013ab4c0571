//! Tells the author of a module that its target cannot take which targets would, by compiling it for some.

use gpu_opt_passes::mlir::{Ir, Op};
use gpu_opt_passes::{Cause, Diagnostic, Error, Kind};

use super::Run;
use super::schedule::{Batch, Pairing};
use super::targets::Targets;
use crate::options::ControlOptions;
use crate::target::TargetAttr;

/// A module with more operations is not tried again, so that its error stays quick.
const LARGEST_MODULE: usize = 2000;

/// Whether another chip or wave size could make a difference.
fn depends_on_the_chip(diagnostic: &Diagnostic) -> bool {
    diagnostic.has_cause(Cause::MissingInstruction)
        || diagnostic.has_cause(Cause::MissingFromChip)
        || diagnostic.kind == Kind::Unsupported && !diagnostic.has_cause(Cause::ForeignOperation)
}

impl Run<'_> {
    /// Adds a note to `error`, which is `module`'s for `target`. The module's own targets are lost.
    pub(super) fn suggest_targets<'a>(
        &self,
        error: Error,
        ir: &'a Ir<'_>,
        module: Op<'a>,
        target: &dyn TargetAttr,
        targets: &Targets,
    ) -> Error {
        let Some(target) = target.as_llvm_target() else { return error };
        if !error.diagnostics().iter().all(depends_on_the_chip)
            || ir.context().has_crashed()
            || module.walk().len() > LARGEST_MODULE
        {
            return error;
        }
        let names = target.profile.alternatives.iter().map(|&name| name.to_owned());
        let serving = self.targets_that_take(ir, module, names.collect(), targets.clone());
        if serving.is_empty() {
            return error;
        }
        error.map(|diagnostic| diagnostic.note(format!("this module compiles for {}", serving.join(", "))))
    }

    fn targets_that_take<'a>(
        &self,
        ir: &'a Ir<'_>,
        module: Op<'a>,
        names: Vec<String>,
        mut targets: Targets,
    ) -> Vec<String> {
        // These compiles are not the user's, so they are neither shown, saved nor cached.
        let ControlOptions { jobs, permits, is_cancelled, .. } = targets.options.control.clone();
        targets.options.control = ControlOptions { jobs, permits, is_cancelled, ..ControlOptions::default() };

        let mut batch = Batch { modules: vec![module], ..Batch::default() };
        for attribute in targets.attributes(ir.context(), &names).unwrap_or_default() {
            if let Ok(resolved) = targets.resolve_at(module, ir.context(), attribute) {
                let (position, _) = batch.targets.insert_full(attribute, resolved.target);
                batch.pairings.push(Pairing { module: 0, slot: position, target: position });
            }
        }
        module.set("targets", ir.attributes().array(&Vec::from_iter(batch.targets.keys().copied())));
        let mut trial = Run::new(self.registry, self.shared, self.options, self.timings);
        let outcomes = trial.finish_jobs(&targets.options.context(), &batch, &targets.options);
        let serving = batch.targets.values().zip(outcomes).filter(|(_, outcome)| outcome.object.is_ok());
        serving.map(|(target, _)| target.name()).collect()
    }
}
