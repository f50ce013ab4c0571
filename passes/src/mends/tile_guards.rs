//! Parallel loops that start below zero. Upstream's tiling guards the last tile with an unsigned comparison, which every
//! negative iteration fails.

use super::ranges::Ranges;
use super::{Pass, Setting};
use crate::Result;
use crate::build::IntegerTest;
use crate::mlir::{AttributeExt, Ir, Op};

/// On each comparison that was there before the pass.
const USERS_OWN: &str = "gpu_opt.users_own";

pub(super) fn compare_with_sign(ir: &mut Ir<'_>, _: Setting, pass: Pass<'_>) -> Result<()> {
    if !ir.root().find("scf.parallel").into_iter().any(may_start_below_zero) {
        return pass(ir);
    }
    for comparison in ir.root().find("arith.cmpi") {
        comparison.set(USERS_OWN, ir.attributes().unit());
    }
    pass(ir)?;
    for comparison in ir.root().find("arith.cmpi") {
        let predicate = comparison.attribute("predicate").and_then(AttributeExt::as_integer);
        if comparison.has(USERS_OWN) {
            comparison.remove(USERS_OWN);
        } else if predicate == Some(IntegerTest::UnsignedLess as i64) {
            comparison.set("predicate", ir.attributes().i64(IntegerTest::SignedLess as i64));
        }
    }
    Ok(())
}

fn may_start_below_zero(parallel: Op<'_>) -> bool {
    let starts = &parallel.operand_groups()[0];
    starts.iter().any(|&start| Ranges { index_bits: 64 }.of(start).least < 0)
}
