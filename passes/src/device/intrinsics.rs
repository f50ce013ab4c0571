//! LLVM's math intrinsics, which the vendors' conversions reject in code that they are converting.

use crate::Result;
use crate::mlir::{AttributeExt, Ir, NewOp, ValueExt};
use crate::pipeline::PassOptions;

/// Each intrinsic with the operation that means the same, and that the conversions turn into a library call.
const EQUIVALENTS: &[(&str, &str)] = &[
    ("llvm.frem", "arith.remf"),
    ("llvm.intr.ceil", "math.ceil"),
    ("llvm.intr.copysign", "math.copysign"),
    ("llvm.intr.cos", "math.cos"),
    ("llvm.intr.exp", "math.exp"),
    ("llvm.intr.exp2", "math.exp2"),
    ("llvm.intr.fabs", "math.absf"),
    ("llvm.intr.floor", "math.floor"),
    ("llvm.intr.log", "math.log"),
    ("llvm.intr.log10", "math.log10"),
    ("llvm.intr.log2", "math.log2"),
    ("llvm.intr.pow", "math.powf"),
    ("llvm.intr.round", "math.round"),
    ("llvm.intr.roundeven", "math.roundeven"),
    ("llvm.intr.sin", "math.sin"),
    ("llvm.intr.sqrt", "math.sqrt"),
];

pub(crate) fn raise_math_intrinsics(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().walk() {
        let Some((_, name)) = EQUIVALENTS.iter().find(|(intrinsic, _)| *intrinsic == op.name()) else { continue };
        let flags = op.attribute("fastmathFlags").map(|flags| flags.to_text().replacen("#llvm.", "#arith.", 1));
        let attributes: Vec<_> = flags
            .map(|text| ir.attributes().parse(&text))
            .transpose()?
            .map(|it| ("fastmath", it))
            .into_iter()
            .collect();
        let results: Vec<_> = op.results().into_iter().map(ValueExt::ty).collect();
        let raised =
            ir.insert_before(op, NewOp { name, operands: &op.operands(), results: &results, attributes: &attributes });
        ir.replace(op, &raised.results());
    }
    Ok(())
}
