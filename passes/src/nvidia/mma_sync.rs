//! `nvgpu.mma.sync` on bf16, which upstream's conversion lacks.

use crate::build::Builder;
use crate::mlir::{AttributeExt, Ir, Op, TypeExt, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

pub(crate) fn lower_bf16_products(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let mut products = ir.root().find("nvgpu.mma.sync");
    products.retain(|op| op.operands()[0].ty().element().to_text() == "bf16");
    products.into_iter().try_for_each(|op| lower(ir, op))
}

fn lower<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let build = Builder::before(ir, op);
    let types = ir.types();
    let operands = op.operands();
    let shape = op.attribute("mmaShape").and_then(AttributeExt::as_array).unwrap_or_default();
    let shape = Vec::from_iter(shape.into_iter().filter_map(AttributeExt::as_integer));
    let (&[16, 8, k @ (8 | 16)], true) = (&shape[..], operands[2].ty().element() == types.f32()) else {
        let error = op.error(Kind::Unsupported, "`nvgpu.mma.sync` has no such product of bf16");
        bail!(error.help("use the shape [16, 8, 8] or [16, 8, 16], and sums of f32"));
    };
    // Each row of a factor is one register.
    let mut arguments = Vec::new();
    for factor in &operands[..2] {
        let rows = (0..factor.ty().vector_shape()[0] as i64).map(|row| build.extract(*factor, &[row]));
        arguments.extend(rows.map(|pair| build.cast("llvm.bitcast", pair, types.integer(32))));
    }
    arguments.extend((0..4).map(|number| build.extract(operands[2], &[number / 2, number % 2])));
    let sums =
        build.intrinsic(&format!("nvvm.mma.m16n8k{k}.row.col.bf16"), &arguments, types.structure(&[types.f32(); 4]));
    let sums = build.vector_of(&[0, 1, 2, 3].map(|number| build.field(sums, number, types.f32())));
    ir.replace(op, &[build.reshape(sums, &[2, 2])]);
    Ok(())
}
