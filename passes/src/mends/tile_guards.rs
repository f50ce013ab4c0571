//! Parallel loops that start below zero. Upstream's tiling guards the last tile with an unsigned comparison, which every
//! negative iteration fails.

use super::ranges::Ranges;
use super::{Pass, Setting};
use crate::Result;
use crate::analysis::newcomers::{mark_existing, take_new};
use crate::build::IntegerTest;
use crate::mlir::{AttributeExt, Ir, Op};

pub(super) fn compare_with_sign(ir: &mut Ir<'_>, _: Setting, pass: Pass<'_>) -> Result<()> {
    if !ir.root().find("scf.parallel").into_iter().any(may_start_below_zero) {
        return pass(ir);
    }
    mark_existing(ir, "arith.cmpi");
    pass(ir)?;
    for comparison in take_new(ir, "arith.cmpi") {
        let predicate = comparison.attribute("predicate").and_then(AttributeExt::as_integer);
        if predicate == Some(IntegerTest::UnsignedLess as i64) {
            comparison.set("predicate", ir.attributes().i64(IntegerTest::SignedLess as i64));
        }
    }
    Ok(())
}

fn may_start_below_zero(parallel: Op<'_>) -> bool {
    let starts = &parallel.operand_groups()[0];
    starts.iter().any(|&start| Ranges { index_bits: 64 }.of(start).least < 0)
}
