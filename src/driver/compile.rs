//! `gpu-compile` and `gpu-module-to-binary`: the steps around the serializing of the modules.

use gpu_opt_passes::host::constants::Detached;
use gpu_opt_passes::host::functions::{INDEX_BITS as HOST_INDEX_BITS, describe_functions};
use gpu_opt_passes::host::{self, Convention};
use gpu_opt_passes::mlir::{Ir, Op};
use gpu_opt_passes::runner::lowering::{Lowering, check_lowered};
use gpu_opt_passes::runner::recipes;
use gpu_opt_passes::{Diagnostic, Kind, Result};

use super::targets::Targets;
use super::{Run, limits};
use crate::llvm::LlvmModule;
use crate::options::ProgramForm;

/// Applies `edit` to each `builtin.module`, the innermost first. Upstream's host passes expect one module.
fn for_each_module<'c>(ir: &mut Ir<'c>, edit: &mut dyn FnMut(&mut Ir<'c>) -> Result<()>) -> Result<()> {
    ir.for_each_child(|op| op.name() == "builtin.module", |child| for_each_module(child, edit))?;
    edit(ir)
}

fn has_host_code(ir: &Ir<'_>) -> bool {
    ir.root().children().iter().any(|op| !matches!(op.name(), "gpu.module" | "gpu.binary" | "builtin.module"))
}

impl Run<'_> {
    fn lower_host(&mut self, ir: &mut Ir<'_>, lowering: &Lowering) -> Result<()> {
        let mut passes = Vec::new();
        let outcome = for_each_module(ir, &mut |module| {
            if has_host_code(module) {
                self.timings.time("host side", || lowering.run(module, HOST_INDEX_BITS, &mut passes))
            } else {
                Ok(())
            }
        });
        self.chosen.extend((!passes.is_empty()).then(|| format!("host: {}", passes.join(","))));
        outcome
    }

    fn lower_tensors(&mut self, ir: &mut Ir<'_>, targets: &mut Targets) -> Result<()> {
        let mut passes = Vec::new();
        for_each_module(ir, &mut |module| {
            if !gpu_opt_tensors::is_needed(module) {
                return Ok(());
            }
            let chips = targets.chips_for_products(module.context())?;
            self.plans.extend(self.timings.time("tensors", || gpu_opt_tensors::lower(module, &chips, &mut passes))?);
            Ok(())
        })?;
        self.chosen.extend((!passes.is_empty()).then(|| format!("tensors: {}", passes.join(","))));
        Ok(())
    }

    /// Serializes, and then checks the launches, which may use any of `conventions`.
    fn serialize_and_check(
        &mut self,
        ir: &mut Ir<'_>,
        targets: &mut Targets,
        conventions: &[Convention],
    ) -> Result<()> {
        self.lower_host(ir, &Lowering::new().when(&["gpu.launch_func"], "gpu-infer-launch-bounds"))?;
        host::check_index_widths(ir.root(), targets.options.code.index_bitwidth)?;
        self.serialize_modules(ir, targets)?;
        host::check_launches(ir.root(), conventions)
    }

    pub(super) fn module_to_binary(&mut self, ir: &mut Ir<'_>, planned: &Targets) -> Result<()> {
        let mut targets = planned.with_those_in(ir)?;
        // A later pass lowers the launches, and may choose either convention.
        self.serialize_and_check(ir, &mut targets, &[Convention::Descriptor, Convention::BarePointer])
    }

    pub(super) fn compile(&mut self, ir: &mut Ir<'_>, planned: &Targets) -> Result<()> {
        let mut targets = planned.with_those_in(ir)?;
        let options = &planned.options;
        if ir.root().children().iter().any(|op| op.name() == "builtin.module") {
            Lowering::new().always("gpu-flatten-modules").run(ir, HOST_INDEX_BITS, &mut Vec::new())?;
        }
        self.lower_tensors(ir, &mut targets)?;
        self.lower_host(ir, &recipes::outlining())?;
        if options.program.program_form == ProgramForm::Plan {
            return Ok(());
        }
        let is_device_code = |op: &Op<'_>| matches!(op.name(), "gpu.module" | "gpu.binary");
        if !options.program.targets.is_empty() && self.plans.is_empty() && !ir.root().walk().iter().any(is_device_code)
        {
            let warning =
                Diagnostic::warning(Kind::Input, "there is no kernel to compile, so everything runs on the host");
            let help = "use tensors or `gpu.launch`, or map loops with `--convert-linalg-to-parallel-loops --gpu-map-parallel-loops`";
            self.warnings.push(warning.at(ir.root().children().first().and_then(|op| op.location())).help(help));
        }
        if options.program.program_form == ProgramForm::Unlowered {
            describe_functions(ir, options.program.host_bare_pointers);
        }
        let convention = if options.code.bare_pointers { Convention::BarePointer } else { Convention::Descriptor };
        self.serialize_and_check(ir, &mut targets, &[convention])?;
        if matches!(options.program.program_form, ProgramForm::Omitted | ProgramForm::Unlowered) {
            return Ok(());
        }
        limits::check_vectors(&ir.root().walk())?;
        self.lower_host(ir, &recipes::host_lowering(options.code.bare_pointers, options.program.host_bare_pointers))?;
        check_lowered(ir.root(), host::TRANSLATABLE, "the host")?;
        ir.verify()?;
        // Some faults show only in translation, so find them here and not in the user's next tool.
        for_each_module(ir, &mut |module| {
            if !has_host_code(module) {
                return Ok(());
            }
            let constants = Detached::from(module)?;
            LlvmModule::translate(module.context(), module.root())?;
            if let Some(constants) = constants {
                constants.restore();
            }
            Ok(())
        })
    }
}
