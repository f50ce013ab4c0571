//! Says of a variable that is all zeros just that. Upstream's translation would make a constant for each element.

use crate::Result;
use crate::build::Builder;
use crate::mlir::{Attribute, AttributeExt, Ir, NewOp, NewRegion};
use crate::pipeline::PassOptions;

fn is_all_zeros(value: Attribute<'_>) -> bool {
    value
        .as_splat()
        .is_some_and(|element| element.as_integer() == Some(0) || element.as_float().map(f64::to_bits) == Some(0))
}

pub(crate) fn zero_globals(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for old in
        ir.root().find("llvm.mlir.global").into_iter().filter(|op| op.attribute("value").is_some_and(is_all_zeros))
    {
        let Some(ty) = old.attribute("global_type").and_then(AttributeExt::as_type) else { continue };
        let all = old.attributes();
        let kept: Vec<_> =
            all.iter().filter(|(name, _)| name != "value").map(|(name, value)| (name.as_str(), *value)).collect();
        let (_, ends) = Builder::before(ir, old).op_with_regions(
            NewOp { name: old.name(), attributes: &kept, ..NewOp::default() },
            &[NewRegion { arguments: &[], terminator: "llvm.return" }],
        );
        ends[0].set_operands(&[Builder::before(ir, ends[0]).value("llvm.mlir.zero", &[], ty, &[])]);
        ir.erase(old);
    }
    Ok(())
}
