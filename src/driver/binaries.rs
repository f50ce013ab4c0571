//! Replaces each `gpu.module` with a `gpu.binary`, with one job for each of its targets.

use gpu_opt_passes::mlir::{Attribute, AttributeExt, Ir, NewOp, Op};
use gpu_opt_passes::{Kind, Result, bail};

use super::schedule::{Batch, Pairing};
use super::targets::{Resolved, Targets, attached_to, gpu_modules, unused_option_warnings};
use super::worker::Finished;
use super::{Run, attributes};

impl Run<'_> {
    pub(super) fn serialize_modules(&mut self, ir: &mut Ir<'_>, targets: &mut Targets) -> Result<()> {
        self.warnings.extend(ir.context().take_reported());
        let batch = self.gather(ir, targets)?;
        self.warnings.extend(unused_option_warnings(batch.targets.values().map(AsRef::as_ref)));
        let mut objects = Vec::new();
        let mut errors = Vec::new();
        let finished = self.finish_jobs(ir.context(), &batch, &targets.options);
        for (Finished { object, warnings, chosen }, pairing) in finished.into_iter().zip(&batch.pairings) {
            self.warnings.extend(warnings);
            self.chosen.extend(chosen);
            match object {
                Ok(object) => objects.push(object),
                Err(error) if errors.is_empty() => {
                    let module = batch.modules[pairing.module];
                    let target = batch.targets[pairing.target].as_ref();
                    errors.extend(self.suggest_targets(error, ir, module, target, targets).into_diagnostics());
                }
                Err(error) => errors.extend(error.into_diagnostics()),
            }
        }
        if !errors.is_empty() {
            return Err(errors.into_iter().collect());
        }
        self.input_files.extend(batch.targets.values().flat_map(|target| target.input_files()));

        let mut unplaced = objects.iter();
        for &module in &batch.modules {
            let own = attached_to(module).into_iter().zip(&mut unplaced);
            let entries = own.map(|(target, object)| attributes::object(ir.attributes(), target, object));
            replace_with_binary(ir, module, &entries.collect::<Result<Vec<_>>>()?)?;
        }
        self.objects.extend(objects);
        Ok(())
    }

    /// Finds the modules, and pairs each with its targets.
    fn gather<'a>(&mut self, ir: &'a Ir<'_>, targets: &mut Targets) -> Result<Batch<'a>> {
        let replacements = targets.attributes(ir.context(), &targets.options.program.targets)?;
        let defaults = targets.attributes(ir.context(), &targets.options.program.default_targets)?;
        let mut batch = Batch::default();
        for module in gpu_modules(ir) {
            for (slot, attribute) in attach_targets(ir, module, &replacements, &defaults)?.into_iter().enumerate() {
                let target = match batch.targets.get_index_of(&attribute) {
                    Some(known) => known,
                    None => {
                        let Resolved { target, warnings } = targets.resolve_at(module, ir.context(), attribute)?;
                        self.warnings.extend(warnings);
                        batch.targets.insert_full(attribute, target).0
                    }
                };
                batch.pairings.push(Pairing { module: batch.modules.len(), slot, target });
            }
            batch.modules.push(module);
        }
        Ok(batch)
    }
}

fn replace_with_binary<'a>(ir: &'a Ir<'_>, module: Op<'a>, objects: &[Attribute<'a>]) -> Result<()> {
    let handler = match module.attribute("offloadingHandler") {
        Some(handler) => handler,
        None => ir.attributes().parse("#gpu.select_object")?,
    };
    let mut attributes = vec![("offloadingHandler", handler), ("objects", ir.attributes().array(objects))];
    attributes.extend(module.attribute("sym_name").map(|name| ("sym_name", name)));
    ir.insert_before(module, NewOp { name: "gpu.binary", attributes: &attributes, ..NewOp::default() });
    ir.erase(module);
    Ok(())
}

/// Settles the module's targets, and checks that its offloading handler selects one of them.
fn attach_targets<'a>(
    ir: &'a Ir<'_>,
    module: Op<'a>,
    replacements: &[Attribute<'a>],
    defaults: &[Attribute<'a>],
) -> Result<Vec<Attribute<'a>>> {
    let attached = attached_to(module);
    let Some(targets) = [replacements, &attached, defaults].into_iter().find(|targets| !targets.is_empty()) else {
        let error = module.error(Kind::Target, "this `gpu.module` has no target");
        bail!(
            error.help(
                "pass `--target=CHIP`, or attach one as in `gpu.module @name [#rocdl.target<chip = \"gfx942\">]`"
            )
        );
    };
    module.set("targets", ir.attributes().array(targets));
    let handler =
        module.attribute("offloadingHandler").filter(|handler| handler.to_text().starts_with("#gpu.select_object"));
    if let Some(selected) = handler.and_then(|handler| handler.parts().pop()) {
        let exists = selected
            .as_integer()
            .map_or(targets.contains(&selected), |index| (0..targets.len() as i64).contains(&index));
        if !exists && !replacements.is_empty() {
            // It chose among the targets that were replaced.
            module.remove("offloadingHandler");
        } else if !exists {
            let wanted = selected.as_integer().map_or(selected.to_text(), |index| format!("object {index}"));
            bail!(module.error(
                Kind::Target,
                format!(
                    "`select_object` asks for {wanted}, which is not among this module's {} (counted from 0)",
                    targets.len()
                )
            ));
        }
    }
    Ok(targets.to_vec())
}
