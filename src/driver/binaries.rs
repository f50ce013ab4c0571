//! Replaces each `gpu.module` with a `gpu.binary`, running one job for each of its targets.

use std::cmp::Reverse;

use gpu_opt_passes::bail;
use gpu_opt_passes::mlir::{Attribute, AttributeExt, Context, Ir, NewOp, Op};
use indexmap::IndexMap;

use super::job::{Finished, Work};
use super::{Run, attributes};
use crate::target::TargetAttr;
use crate::{Diagnostic, Kind, Options, Result, Severity};

/// A module with its targets, as positions among the distinct ones.
struct Module<'a> {
    op: Op<'a>,
    targets: Vec<usize>,
    bytecode: Vec<u8>,
}

impl Run<'_> {
    pub(super) fn serialize_modules(&mut self, ir: &mut Ir<'_>, options: &Options) -> Result<()> {
        let context = ir.context();
        self.warnings.extend(context.take_reported());
        let mut targets = IndexMap::<Attribute<'_>, Box<dyn TargetAttr>>::new();
        let mut modules = Vec::new();
        let attributes_of = |names: &[String]| {
            names.iter().map(|name| self.registry.attribute(context, name, options)).collect::<Result<Vec<_>>>()
        };
        let (replacements, defaults) = (attributes_of(&options.targets)?, attributes_of(&options.default_targets)?);
        for op in ir.root().find("gpu.module").into_iter().filter(|op| *op != ir.root()) {
            let mut positions = Vec::new();
            for attribute in attach_targets(ir, op, &replacements, &defaults)? {
                if !targets.contains_key(&attribute) {
                    let (target, warnings) = self
                        .registry
                        .resolve(context, attribute, options)
                        .map_err(|error| error.map(|it| it.at(op.location())))?;
                    self.warnings.extend(warnings.into_iter().map(|warning| warning.at(op.location())));
                    targets.insert(attribute, target);
                }
                positions.extend(targets.get_index_of(&attribute));
            }
            modules.push(Module { op, targets: positions, bytecode: op.to_bytecode() });
        }

        let foreign: Vec<_> = self.registry.kinds().flat_map(|kind| kind.dialects()).copied().collect();
        let mut work = Vec::new();
        for module in &modules {
            let for_target = |(slot, &target): (usize, &usize)| Work {
                bytecode: &module.bytecode,
                slot,
                target: targets[target].as_ref(),
                vendor_dialects: &foreign,
                options,
                shared: self.shared,
            };
            work.extend(module.targets.iter().enumerate().map(for_target));
        }
        // The largest start first, so that no thread is left with one at the end.
        let mut order = Vec::from_iter(0..work.len());
        order.sort_by_key(|&job| Reverse(work[job].bytecode.len()));
        let fresh = || Context::new(options.allow_unregistered_dialects);
        let mut results: Vec<_> = order
            .iter()
            .zip(self.shared.pool.map_with(&order, context, fresh, |context, &job| Ok(work[job].run(context))))
            .collect();
        results.sort_by_key(|(job, _)| **job);

        let (mut objects, mut errors) = (Vec::new(), Vec::new());
        for (_, result) in results {
            let Finished { object, warnings, chosen } = result?;
            self.warnings.extend(warnings);
            self.chosen.extend(chosen);
            object.map_or_else(|error| errors.extend(error.into_diagnostics()), |object| objects.push(object));
        }
        if errors.iter().any(|diagnostic: &Diagnostic| diagnostic.severity == Severity::Error) {
            return Err(errors.into_iter().collect());
        }
        let mut made = objects.iter();
        for Module { op, targets: positions, .. } in modules {
            let pairs = positions.iter().filter_map(|&position| targets.get_index(position)).zip(made.by_ref());
            let entries = pairs
                .map(|((attribute, _), object)| attributes::object(ir.attributes(), *attribute, object))
                .collect::<Result<Vec<_>>>()?;
            let (make, name) = (ir.attributes(), op.attribute("sym_name").map(|name| ("sym_name", name)));
            let handler = op.attribute("offloadingHandler").map_or_else(|| make.parse("#gpu.select_object"), Ok)?;
            let attributes: Vec<_> =
                name.into_iter().chain([("offloadingHandler", handler), ("objects", make.array(&entries))]).collect();
            ir.insert_before(op, NewOp { name: "gpu.binary", attributes: &attributes, ..NewOp::default() });
            ir.erase(op);
        }
        self.objects.extend(objects);
        Ok(())
    }
}

/// Settles the module's targets, and checks that its offloading handler selects one of them.
fn attach_targets<'a>(
    ir: &'a Ir<'_>,
    module: Op<'a>,
    replacements: &[Attribute<'a>],
    defaults: &[Attribute<'a>],
) -> Result<Vec<Attribute<'a>>> {
    let attached = module.attribute("targets").and_then(AttributeExt::as_array).unwrap_or_default();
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
