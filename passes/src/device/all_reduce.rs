//! Expands `gpu.all_reduce` early, so that the shuffles in it get this crate's lowering and not upstream's.

use super::is_kernel;
use super::subgroup::thread_number;
use crate::analysis::newcomers::{mark_existing, take_new};
use crate::build::Builder;
use crate::mlir::{Ir, Nesting, Op, ValueExt};
use crate::pipeline::PassOptions;
use crate::{Kind, Result, bail};

/// On a shuffle: its width is at most 32, though not constant. The expansion works in groups of 32 lanes.
pub(crate) const WITHIN_32_LANES: &str = "gpu_opt.within_32_lanes";
const PREPARED: &str = "gpu_opt.prepared";

/// This must see the structured control flow. A lowering runs it apart, so as to turn that into branches itself.
pub(crate) fn prepare_all_reduce(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for op in ir.root().find("gpu.all_reduce").into_iter().filter(|op| !op.has(PREPARED)) {
        op.set(PREPARED, ir.attributes().unit());
        prepare(ir, op)?;
    }
    Ok(())
}

/// The expansion splits blocks, so the structured control flow around each reduction must have become branches.
pub(crate) fn expand_all_reduce(ir: &mut Ir<'_>) -> Result<()> {
    let mut operands = ir.root().find("gpu.all_reduce").into_iter().flat_map(Op::operands);
    let reduces_a_constant = operands.any(|operand| operand.constant().is_some());
    mark_existing(ir, "gpu.shuffle");
    mark_existing(ir, "memref.store");
    ir.apply_patterns(&["arith", "cf", "memref"], &["all-reduce"])?;
    for shuffle in take_new(ir, "gpu.shuffle") {
        shuffle.set(WITHIN_32_LANES, ir.attributes().unit());
    }
    for store in take_new(ir, "memref.store") {
        if ir.mends("partial-reductions") {
            separate_results(ir, store)?;
        }
    }
    // A constant may fold through every step. A conversion would take a round for each, and fails after ten.
    if reduces_a_constant && ir.mends("reduced-constants") {
        ir.run_upstream("sccp", Nesting::Implicit, false)?;
    }
    Ok(())
}

/// The expansion ends with several threads storing to element 0, though only the first is sure to have the whole
/// result. Each stores to the element that it has just read instead.
fn separate_results<'a>(ir: &'a Ir<'_>, store: Op<'a>) -> Result<()> {
    if let [value, buffer, index] = store.operands()[..]
        && index.constant() == Some(0)
    {
        store.set_operands(&[value, buffer, thread_number(Builder::before(ir, store))?]);
    }
    Ok(())
}

fn prepare<'a>(ir: &'a Ir<'_>, op: Op<'a>) -> Result<()> {
    let Some(kernel) = op.ancestors().find(|ancestor| ancestor.name() == "gpu.func") else {
        let error =
            op.error(Kind::Unsupported, "`gpu.all_reduce` needs workgroup memory, so it must be in a `gpu.func`");
        bail!(error.help("move it into the kernel, as with `--inline`"));
    };
    if is_kernel(kernel) && kernel.children().contains(&op) {
        // Every thread runs a kernel's first block, once.
        op.set("uniform", ir.attributes().unit());
    } else if !op.has("uniform") {
        let error = op.error(Kind::Unsupported, "`gpu.all_reduce` under control flow must be `uniform`");
        bail!(error.help("have every thread of the block reach it, and mark it `uniform`"));
    } else if let Some(next) = op.next()
        && ir.mends("repeated-reductions")
    {
        // If it runs again, a fast thread must not overwrite the result before a slow one has read it.
        Builder::before(ir, next).barrier();
    }
    Ok(())
}
