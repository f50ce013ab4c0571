//! NVIDIA's kernel attributes and parameter types.

use crate::Result;
use crate::device::kernels::{known_block_size, mark, thread_count};
use crate::mlir::{AttributeExt, Ir, TypeExt};
use crate::pipeline::PassOptions;

pub(crate) fn mark_kernels(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for kernel in mark(ir, "nvvm")? {
        let op = kernel.op;
        let block = |name| op.attribute(name).and_then(AttributeExt::as_integers);
        let carried_over =
            known_block_size(op).or(block("rocdl.reqd_work_group_size")).map(|block| thread_count(&block));
        kernel.forget("rocdl");
        if let Some(declared) = block("nvvm.reqntid").or(block("nvvm.maxntid")) {
            kernel.check_bound(thread_count(&declared))?;
        } else if let Some(threads) = carried_over.or(kernel.largest_launch.filter(|_| !kernel.has_dynamic_launch)) {
            kernel.check_bound(threads)?;
            op.set("nvvm.maxntid", ir.attributes().i32s(&[threads as i32, 1, 1]));
        }
    }
    Ok(())
}

/// `convert-nvgpu-to-nvvm` makes a tensor map descriptor a pointer, but not in a signature or a launch.
pub(crate) fn erase_descriptor_types(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    let pointer = ir.types().pointer(0);
    ir.replace_types(|ty| ty.to_text().starts_with("!nvgpu.tensormap.descriptor").then_some(pointer));
    Ok(())
}
