//! Keeps what is known about a `gpu.launch` from being lost when it is outlined.

use crate::Result;
use crate::build::Builder;
use crate::device::interface::{CARRIER, tuning_of};
use crate::mlir::{Ir, Op, ValueExt, fold_to_integer};
use crate::pipeline::PassOptions;

/// The positions of the block's sizes among the operation's operand groups.
const BLOCK_SIZES: std::ops::Range<usize> = 4..7;

pub(crate) fn prepare_launches(ir: &mut Ir<'_>, _: &PassOptions) -> Result<()> {
    for launch in ir.root().find("gpu.launch") {
        fold_block_sizes(ir, launch);
        carry_tuning(ir, launch);
    }
    Ok(())
}

/// Outlining records a block size only if it is written as a constant.
fn fold_block_sizes<'a>(ir: &'a Ir<'_>, launch: Op<'a>) {
    let mut groups = launch.operand_groups();
    for size in groups.get_mut(BLOCK_SIZES).into_iter().flatten().flatten() {
        if let Some(folded) = fold_to_integer(*size).filter(|_| size.constant().is_none()) {
            *size = Builder::before(ir, launch).index(folded);
        }
    }
    launch.set_operands(&groups.concat());
}

/// Outlining drops the launch's attributes, but keeps those of the operations in it.
fn carry_tuning<'a>(ir: &'a Ir<'_>, launch: Op<'a>) {
    let tuning = tuning_of(launch);
    let Some(&first) = launch.children().first().filter(|_| !tuning.is_empty()) else { return };
    let Some(carrier) = Builder::before(ir, first).index(0).definition() else { return };
    carrier.set(CARRIER, ir.attributes().unit());
    for (name, value) in tuning {
        carrier.set(&name, value);
    }
}
