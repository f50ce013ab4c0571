//! Holds a `gpu.module` against its target before it is lowered, while errors can still name what the user wrote.

use gpu_opt_passes::device::{check_bare_pointers, is_kernel};
use gpu_opt_passes::mlir::{Op, TypeExt, ValueExt};
use gpu_opt_passes::{Cause, Kind, Result, bail};
use melior::ir::TypeLike;

use super::limits;
use crate::options::Options;
use crate::target::TargetAttr;

/// `vendor_dialects` are those that belong to some kind of target.
pub(super) fn check_module(
    module: Op<'_>,
    target: &dyn TargetAttr,
    vendor_dialects: &[&str],
    options: &Options,
) -> Result<()> {
    let operations = module.walk();
    limits::check_vectors(&operations)?;
    if target.as_llvm_target().is_some() {
        check_fixed_sizes(&operations)?;
        limits::check_work(&operations)?;
    }
    let is_foreign =
        |op: &Op<'_>| vendor_dialects.contains(&op.dialect()) && !target.dialects().contains(&op.dialect());
    if let Some(op) = operations.into_iter().find(is_foreign) {
        let error = op.error(
            Kind::Unsupported,
            format!("`{}` is for another vendor's GPUs, so {} cannot run it", op.name(), target.name()),
        );
        bail!(
            error
                .because(Cause::ForeignOperation)
                .help("use the `gpu` dialect's equivalent, or give this module only targets of that vendor")
        );
    }
    if let Some(kernel) =
        module.children().into_iter().find(|op| is_kernel(*op) && op.symbol().is_none_or(|name| name.is_empty()))
    {
        bail!(kernel.error(Kind::Input, "a kernel needs a name, by which to be launched"));
    }
    if options.code.bare_pointers { check_bare_pointers(module) } else { Ok(()) }
}

/// No GPU has scalable vectors, and LLVM's back ends crash on them.
fn check_fixed_sizes(operations: &[Op<'_>]) -> Result<()> {
    for op in operations {
        let mut types = op.results().into_iter().chain(op.arguments()).map(ValueExt::ty);
        if let Some(ty) = types.find(|ty| ty.is_vector() && ty.is_scalable_vector()) {
            let message = format!("`{}` cannot be lowered with {}, which is scalable", op.name(), ty.to_text());
            bail!(op.error(Kind::Input, message).help("give the vector a fixed size"));
        }
    }
    Ok(())
}
