//! AMD's kernel attributes.

use crate::Result;
use crate::device::MAX_BLOCK_SIZE;
use crate::device::kernels::{known_block_size, mark, thread_count};
use crate::mlir::{AttributeExt, Ir, Op};
use crate::pipeline::PassOptions;

pub(crate) fn mark_kernels(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for kernel in mark(ir, "rocdl")? {
        let op = kernel.op;
        let block = |name| op.attribute(name).and_then(AttributeExt::as_integers);
        let carried_over =
            known_block_size(op).or(block("nvvm.reqntid")).or(block("nvvm.maxntid")).map(|block| thread_count(&block));
        kernel.forget("nvvm");
        if let Some(threads) = declared_bound(op) {
            kernel.check_bound(threads)?;
            continue;
        }
        // Without a bound a kernel refuses blocks of more than 256 threads.
        if let Some(threads) =
            carried_over.or(kernel.has_dynamic_launch.then_some(MAX_BLOCK_SIZE)).or(kernel.largest_launch)
        {
            kernel.check_bound(threads)?;
            op.set("rocdl.max_flat_work_group_size", ir.attributes().parse(&format!("{threads} : i32"))?);
        }
    }
    Ok(())
}

/// The largest block that the kernel's own attributes allow.
fn declared_bound(kernel: Op<'_>) -> Option<i64> {
    let required = kernel
        .attribute("rocdl.reqd_work_group_size")
        .and_then(AttributeExt::as_integers)
        .map(|block| thread_count(&block));
    let range = kernel.attribute("rocdl.flat_work_group_size").and_then(AttributeExt::as_string);
    let range_end = range.and_then(|range| range.split_once(',')?.1.trim().parse().ok());
    let maximum = kernel.attribute("rocdl.max_flat_work_group_size").and_then(AttributeExt::as_integer);
    [required, range_end, maximum].into_iter().flatten().max()
}
