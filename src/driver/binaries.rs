//! Replaces each `gpu.module` with a `gpu.binary`, with one job for each of its targets.

use gpu_opt_passes::bail;
use gpu_opt_passes::mlir::{Attribute, AttributeExt, Ir, NewOp, Op};
use indexmap::IndexMap;

use super::job::Finished;
use super::{Run, attributes};
use crate::target::{TargetAttr, unused_option_warnings};
use crate::{Kind, Options, Result};

/// The modules of one input, and the distinct targets that they have.
#[derive(Default)]
pub(super) struct Batch<'a> {
    pub targets: IndexMap<Attribute<'a>, Box<dyn TargetAttr>>,
    pub modules: Vec<Op<'a>>,
    /// By module, and then in the order of the module's targets.
    pub jobs: Vec<JobSpec>,
}

/// Positions among a batch's modules, among that module's own targets, and among the batch's targets.
#[derive(Clone, Copy)]
pub(super) struct JobSpec {
    pub module: usize,
    pub slot: usize,
    pub target: usize,
}

impl Run<'_> {
    pub(super) fn serialize_modules(&mut self, ir: &mut Ir<'_>, options: &Options) -> Result<()> {
        self.warnings.extend(ir.context().take_reported());
        let batch = self.gather(ir, options)?;
        self.warnings.extend(unused_option_warnings(batch.targets.values().map(AsRef::as_ref)));
        let (mut objects, mut errors) = (Vec::new(), Vec::new());
        for Finished { object, warnings, chosen } in self.finish_jobs(ir.context(), &batch, options) {
            self.warnings.extend(warnings);
            self.chosen.extend(chosen);
            object.map_or_else(|error| errors.extend(error.into_diagnostics()), |object| objects.push(object));
        }
        if !errors.is_empty() {
            return Err(errors.into_iter().collect());
        }
        self.input_files.extend(batch.targets.values().flat_map(|target| target.input_files()));

        let (make, mut made) = (ir.attributes(), batch.jobs.iter().zip(&objects).peekable());
        let default_handler = (!batch.modules.is_empty()).then(|| make.parse("#gpu.select_object")).transpose()?;
        for (number, &op) in batch.modules.iter().enumerate() {
            let own = std::iter::from_fn(|| made.next_if(|(job, _)| job.module == number));
            let entries = own.filter_map(|(job, object)| {
                Some(attributes::object(make, *batch.targets.get_index(job.target)?.0, object))
            });
            let entries = make.array(&entries.collect::<Result<Vec<_>>>()?);
            let attributes = [
                ("sym_name", op.attribute("sym_name")),
                ("offloadingHandler", op.attribute("offloadingHandler").or(default_handler)),
                ("objects", Some(entries)),
            ];
            let attributes: Vec<_> = attributes.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
            ir.insert_before(op, NewOp { name: "gpu.binary", attributes: &attributes, ..NewOp::default() });
            ir.erase(op);
        }
        self.objects.extend(objects);
        Ok(())
    }

    /// Finds the modules, and validates each distinct target once.
    fn gather<'a>(&mut self, ir: &'a Ir<'_>, options: &Options) -> Result<Batch<'a>> {
        let attributes_of = |names: &[String]| {
            names.iter().map(|name| self.registry.attribute(ir.context(), name, options)).collect::<Result<Vec<_>>>()
        };
        let (replacements, defaults) = (attributes_of(&options.targets)?, attributes_of(&options.default_targets)?);
        let mut batch = Batch::default();
        for op in ir.root().find("gpu.module").into_iter().filter(|op| *op != ir.root()) {
            for (slot, attribute) in attach_targets(ir, op, &replacements, &defaults)?.into_iter().enumerate() {
                let target = match batch.targets.get_index_of(&attribute) {
                    Some(known) => known,
                    None => {
                        let resolved = self.registry.resolve(ir.context(), attribute, options);
                        let (target, warnings) = resolved.map_err(|error| error.map(|it| it.at(op.location())))?;
                        self.warnings.extend(warnings.into_iter().map(|warning| warning.at(op.location())));
                        batch.targets.insert_full(attribute, target).0
                    }
                };
                batch.jobs.push(JobSpec { module: batch.modules.len(), slot, target });
            }
            batch.modules.push(op);
        }
        Ok(batch)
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
